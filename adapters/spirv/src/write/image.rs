//! An operation on an image as a statement, and images and samplers as a kernel's parameters.
//!
//! CUDA C++ calls a helper with the handle. OpenCL C can name an image only as an argument of the
//! kernel, so there the handle is compared with each argument that it could be.

use super::function::Body;
use crate::image::SAMPLER_OF_TEXTURE;
use crate::ir::*;

const CHANNELS: [&str; 4] = ["x", "y", "z", "w"];
const NO_PIXEL: &str = "(uint4)(0)";

/// The name of an image's shape in PTX and in the library.
fn shape(ty: ImageType) -> String {
    let array = if ty.is_array { "a" } else { "" };
    format!("{array}{}d", ty.dimensions)
}

fn channel_kind(is_float: bool) -> &'static str {
    if is_float { "f32" } else { "s32" }
}

/// The declaration in OpenCL C of the kernel's argument with this number.
pub fn image_parameter(ty: ImageType, number: usize) -> String {
    let access = match ty.access {
        ImageAccess::Read => "read_only",
        ImageAccess::Write => "write_only",
        ImageAccess::ReadWrite => "read_write",
    };
    let array = if ty.is_array { "_array" } else { "" };
    format!("{access} image{}d{array}_t image{number}", ty.dimensions)
}

pub fn sampler_parameter(number: usize) -> String {
    format!("sampler_t sampler{number}")
}

/// The declaration in OpenCL C of the sampler with this word.
pub fn literal_sampler(word: u32) -> String {
    let coordinates = ["FALSE", "TRUE"][word as usize & 1];
    let filter = ["NEAREST", "LINEAR"][word as usize >> 1 & 1];
    let addressing = [
        "NONE",
        "CLAMP_TO_EDGE",
        "CLAMP",
        "REPEAT",
        "MIRRORED_REPEAT",
    ][word as usize >> 2];
    format!(
        "const sampler_t literal{word} = CLK_NORMALIZED_COORDS_{coordinates} | \
         CLK_ADDRESS_{addressing} | CLK_FILTER_{filter};"
    )
}

/// A number that a handle may be, and the name of the object that it then stands for.
struct Candidate {
    number: u64,
    name: String,
}

impl Body<'_> {
    pub fn image(&mut self, ty: ImageType, op: ImageOp, instruction: &Instruction) {
        let expression = if self.around.options.is_cuda() {
            self.in_cuda(ty, op, &instruction.operands)
        } else {
            self.in_opencl(ty, op, &instruction.operands)
        };
        if instruction.results.len() < CHANNELS.len() {
            return self.assign(&instruction.results, &expression);
        }
        let mut statement = format!("{{ uint4 pixel = {expression};");
        for (&result, channel) in instruction.results.iter().zip(CHANNELS) {
            statement += &format!(" {} = pixel.{channel};", self.name(result));
        }
        self.statement(&(statement + " }"));
    }

    fn in_cuda(&mut self, ty: ImageType, op: ImageOp, operands: &[Value]) -> String {
        let shape = shape(ty);
        let helper = match op {
            ImageOp::Read(texel) => format!("ur_read_image__{shape}__{}", texel.layout),
            ImageOp::Write(texel) => format!("ur_write_image__{shape}__{}", texel.layout),
            ImageOp::Sample {
                is_float,
                is_whole,
                level,
            } => {
                let form = format!(
                    "{shape}__{}__{}__{}",
                    channel_kind(is_float),
                    channel_kind(!is_whole),
                    match level {
                        MipLevel::First => "first",
                        MipLevel::Given => "level",
                        MipLevel::FromGradients => "grad",
                    }
                );
                if self.function.constant_bits(operands[1]) == Some(SAMPLER_OF_TEXTURE) {
                    format!("ur_sample_texture__{form}")
                } else {
                    format!("ur_sample_image__{form}")
                }
            }
            ImageOp::Size(axis) if axis == ty.dimensions => "ur_image_layers".into(),
            ImageOp::Size(axis) => {
                format!("ur_image_size__{}", ["width", "height", "depth"][axis])
            }
            ImageOp::Order => "ur_image_order".into(),
            ImageOp::ChannelType => "ur_image_channel_type".into(),
        };
        self.call(&helper, operands)
    }

    fn in_opencl(&mut self, ty: ImageType, op: ImageOp, operands: &[Value]) -> String {
        let axes = ty.axes();
        let images = self.images_of_type(ty);
        let with_image = |body: &mut Self, otherwise, use_it: &dyn Fn(&str) -> String| {
            body.choose(operands[0], &images, otherwise, use_it)
        };
        match op {
            ImageOp::Read(texel) => {
                let place = self.call(&format!("ur_place__s32__{axes}"), &operands[1..]);
                let kind = channel_kind(texel.is_float);
                with_image(self, NO_PIXEL, &|image| {
                    format!("ur_read_image__{kind}({image}, {place})")
                })
            }
            ImageOp::Write(texel) => {
                let place = self.call(&format!("ur_place__s32__{axes}"), &operands[1..4]);
                let pixel = self.call("(uint4)", &operands[4..]);
                let kind = channel_kind(texel.is_float);
                with_image(self, "(void)0", &|image| {
                    format!("ur_write_image__{kind}({image}, {place}, {pixel})")
                })
            }
            // The API makes no image with more than one level.
            ImageOp::Sample {
                is_float, is_whole, ..
            } => {
                let helper = format!("ur_place__{}__{axes}", channel_kind(!is_whole));
                let place = self.call(&helper, &operands[2..5]);
                let kind = channel_kind(is_float);
                let samplers = self.samplers();
                // The samplers' choice is written once, with a gap for each image's name.
                let sampling = self.choose(operands[1], &samplers, NO_PIXEL, &|sampler| {
                    format!("ur_sample_image__{kind}(@, {sampler}, {place})")
                });
                with_image(self, NO_PIXEL, &|image| sampling.replace('@', image))
            }
            ImageOp::Size(axis) => {
                let extent = if axis == ty.dimensions {
                    "array_size"
                } else {
                    ["width", "height", "depth"][axis]
                };
                with_image(self, "0", &|image| format!("get_image_{extent}({image})"))
            }
            ImageOp::Order => with_image(self, "0", &|image| {
                format!("get_image_channel_order({image}) - CLK_R")
            }),
            ImageOp::ChannelType => with_image(self, "0", &|image| {
                format!("get_image_channel_data_type({image}) - CLK_SNORM_INT8")
            }),
        }
    }

    fn images_of_type(&self, wanted: ImageType) -> Vec<Candidate> {
        let mut images = Vec::new();
        for (number, parameter) in (0..).zip(&self.around.unit.parameters) {
            if matches!(parameter, &Parameter::Image(ty) if ty == wanted) {
                let name = format!("image{number}");
                images.push(Candidate { number, name });
            }
        }
        images
    }

    fn samplers(&self) -> Vec<Candidate> {
        let unit = self.around.unit;
        let mut samplers = Vec::new();
        for (number, parameter) in (0..).zip(&unit.parameters) {
            if matches!(parameter, Parameter::Sampler) {
                let name = format!("sampler{number}");
                samplers.push(Candidate { number, name });
            }
        }
        for &word in &unit.literal_samplers {
            samplers.push(Candidate {
                number: LITERAL_SAMPLER + u64::from(word),
                name: format!("literal{word}"),
            });
        }
        samplers
    }

    /// An expression that uses whichever candidate the handle stands for. Nearly always the handle
    /// is a constant, and there is nothing to compare.
    fn choose(
        &mut self,
        handle: Value,
        candidates: &[Candidate],
        otherwise: &str,
        use_it: &dyn Fn(&str) -> String,
    ) -> String {
        if let Some(number) = self.function.constant_bits(handle) {
            let found = candidates.iter().find(|each| each.number == number);
            return found.map_or(otherwise.into(), |found| use_it(&found.name));
        }
        let handle = self.value(handle);
        let mut expression = String::from("(");
        for Candidate { number, name } in candidates {
            expression += &format!("{handle} == {number}ul ? {} : ", use_it(name));
        }
        format!("{expression}{otherwise})")
    }
}
