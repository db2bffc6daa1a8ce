//! Images and samplers, both those that are arguments and those of bindless handles.
//!
//! A sampled image is two values, the image and its sampler. A pixel is read as four words whatever
//! the kernel asks for, and then cut down to that.

use super::prelude::*;
use super::types::Handle;
use crate::image::{SAMPLER_OF_TEXTURE, plain_layout, sampler_word};
use crate::ir::{
    ImageAccess, ImageOp, ImageType, LITERAL_SAMPLER, MipLevel, Parameter, Rounding, Texel,
};
use spirv::{AccessQualifier, Dim, ImageOperands, SamplerAddressingMode};

const EXACTLY: Conversion = Conversion::FloatToFloat(Rounding::NearestEven);

/// These operands only say how to extend integers, or are hints.
const WITHOUT_VALUES: ImageOperands = ImageOperands::SIGN_EXTEND
    .union(ImageOperands::ZERO_EXTEND)
    .union(ImageOperands::NONTEMPORAL);

/// Reads the operands of an `OpTypeImage`.
pub fn image_type(declaration: Instruction) -> Result<ImageType> {
    let dimensions = match Dim::from_u32(declaration.word(1)?) {
        Some(Dim::Dim1D) => 1,
        Some(Dim::Dim2D) => 2,
        Some(Dim::Dim3D) => 3,
        _ => bail!("an image of other than 1, 2 or 3 dimensions is not supported"),
    };
    let is_depth = declaration.word(2)? == 1;
    let is_array = declaration.word(3)? != 0;
    let is_multisampled = declaration.word(4)? != 0;
    let is_array_of_volumes = is_array && dimensions == 3;
    ensure!(
        !(is_depth || is_multisampled || is_array_of_volumes),
        "depth images, multisampled images and arrays of volumes are not supported"
    );
    let qualifier = declaration.word(7).ok();
    let access = match qualifier.and_then(AccessQualifier::from_u32) {
        Some(AccessQualifier::WriteOnly) => ImageAccess::Write,
        Some(AccessQualifier::ReadWrite) => ImageAccess::ReadWrite,
        _ => ImageAccess::Read,
    };
    Ok(ImageType {
        dimensions,
        is_array,
        access,
    })
}

/// What a kernel takes a pixel for if its type has these components.
fn texel_of(instruction: Instruction, types: &[Type]) -> Result<Texel> {
    match *types {
        [ty @ (Type::Int(8 | 16 | 32) | F16 | F32), ..]
            if types.len() <= 4 && types.iter().all(|&each| each == ty) =>
        {
            Ok(Texel {
                is_float: ty.is_float(),
                layout: plain_layout(types.len(), ty.bits(), ty == F16),
            })
        }
        _ => bail!(
            "{} is supported only with up to four channels of up to 32 bits",
            instruction.name()
        ),
    }
}

/// The optional operands that start at `index`, of which only those in `allowed` may have values.
fn image_operands(
    instruction: Instruction,
    index: usize,
    allowed: ImageOperands,
) -> Result<ImageOperands> {
    let given = ImageOperands::from_bits_retain(instruction.word(index).unwrap_or(0));
    let refused = given - allowed - WITHOUT_VALUES;
    ensure!(
        refused.is_empty(),
        "{} is not supported with {refused:?}",
        instruction.name()
    );
    Ok(given)
}

impl Reader<'_, '_> {
    pub fn handle_parameter(&mut self, handle: Handle) -> Result<Value> {
        let plain = Parameter::Scalar { is_restrict: false };
        let is_cuda = self.context.options.is_cuda();
        let parameter = match handle {
            Handle::SampledImage(_) => bail!("a kernel cannot take a sampled image"),
            Handle::Image(_) if is_cuda => return Ok(self.argument(plain, U64)),
            Handle::Sampler if is_cuda => {
                let word = self.argument(plain, U32);
                return Ok(self.builder.resize(word, U64, false));
            }
            Handle::Image(ty) => Parameter::Image(ty),
            Handle::Sampler => Parameter::Sampler,
        };
        let parameters = &mut self.context.unit.parameters;
        let number = parameters.len() as u64;
        parameters.push(parameter);
        Ok(self.builder.constant(U64, number))
    }

    pub fn literal_sampler(&mut self, constant: Instruction) -> Result<Values> {
        let Some(addressing) = SamplerAddressingMode::from_u32(constant.word(0)?) else {
            return Err(constant.malformed());
        };
        let is_normalized = constant.word(1)? != 0;
        let is_linear = constant.word(2)? != 0;
        let word = sampler_word(addressing, is_normalized, is_linear);
        if self.context.options.is_cuda() {
            return Ok(vec![self.builder.constant(U64, word.into())]);
        }
        self.context.unit.literal_samplers.insert(word);
        let number = LITERAL_SAMPLER + u64::from(word);
        Ok(vec![self.builder.constant(U64, number)])
    }

    pub fn bindless_image(&mut self, conversion: Instruction) -> Result<Values> {
        ensure!(
            self.context.options.is_cuda(),
            "bindless images are not supported in OpenCL C"
        );
        let mut values = vec![self.unsigned(conversion, 0, U64)?];
        if conversion.op == Op::ConvertHandleToSampledImageINTEL {
            values.push(self.builder.constant(U64, SAMPLER_OF_TEXTURE));
        }
        Ok(values)
    }

    pub fn image_of_sampled_image(&mut self, instruction: Instruction) -> Result<Values> {
        let mut values = self.values(instruction, 0)?;
        values.truncate(1);
        Ok(values)
    }

    /// The type of the image or the sampled image that is the first operand.
    fn type_of_image(&self, instruction: Instruction) -> Result<ImageType> {
        let ty = self.type_of(instruction.id(0)?)?;
        match self.linked.layout(ty)?.handle {
            Some(Handle::Image(ty) | Handle::SampledImage(ty)) => Ok(ty),
            _ => Err(instruction.malformed()),
        }
    }

    /// The bits of the first `count` components of an operand, and zeroes up to three.
    fn three_words(
        &mut self,
        instruction: Instruction,
        index: usize,
        count: usize,
    ) -> Result<Values> {
        let given = self.values(instruction, index)?;
        ensure!(given.len() >= count, "{}", instruction.malformed());
        let mut words = self.builder.zeros(&[U32; 3]);
        for (word, &value) in words.iter_mut().zip(&given[..count]) {
            *word = self.as_word(value, true);
        }
        Ok(words)
    }

    /// The bits of a number as a `float` or as a 32-bit integer.
    fn as_word(&mut self, value: Value, is_signed: bool) -> Value {
        match self.builder.ty(value) {
            F32 => self.builder.bits_of(value),
            Type::Float(_) => {
                let single = self.builder.convert(EXACTLY, value, F32);
                self.builder.bits_of(single)
            }
            _ => self.builder.resize(value, U32, is_signed),
        }
    }

    /// Emits an operation that gives a pixel, and cuts that down to the instruction's type.
    fn pixel(&mut self, instruction: Instruction, op: Ir, operands: &[Value]) -> Result<Values> {
        let words = self.builder.emit(op, operands, &[U32; 4]);
        let mut channels = Vec::new();
        for (word, ty) in words.into_iter().zip(self.types(instruction)?) {
            channels.push(match ty {
                F32 => self.builder.reinterpret(word, F32),
                F16 => {
                    let single = self.builder.reinterpret(word, F32);
                    self.builder.convert(EXACTLY, single, F16)
                }
                _ => self.builder.resize(word, ty, false),
            });
        }
        Ok(channels)
    }

    pub fn read_image(&mut self, read: Instruction) -> Result<Values> {
        let ty = self.type_of_image(read)?;
        ensure!(ty.access != ImageAccess::Write, "{}", read.malformed());
        image_operands(read, 2, ImageOperands::NONE)?;
        let texel = texel_of(read, &self.types(read)?)?;
        let mut operands = vec![self.scalar(read, 0)?];
        operands.extend(self.three_words(read, 1, ty.axes())?);
        self.pixel(read, Ir::Image(ty, ImageOp::Read(texel)), &operands)
    }

    pub fn write_image(&mut self, write: Instruction) -> Result<Values> {
        let ty = self.type_of_image(write)?;
        ensure!(ty.access != ImageAccess::Read, "{}", write.malformed());
        let given = image_operands(write, 3, ImageOperands::NONE)?;
        let channels = self.values(write, 2)?;
        let types = self.builder.function.types_of(&channels);
        let texel = texel_of(write, &types)?;
        // icpx leaves the operand out for `signed char`.
        let is_signed = !given.contains(ImageOperands::ZERO_EXTEND);

        let mut operands = vec![self.scalar(write, 0)?];
        operands.extend(self.three_words(write, 1, ty.axes())?);
        let mut words = self.builder.zeros(&[U32; 4]);
        for (word, channel) in words.iter_mut().zip(channels) {
            *word = self.as_word(channel, is_signed);
        }
        operands.extend(words);
        self.builder
            .perform(Ir::Image(ty, ImageOp::Write(texel)), &operands);
        Ok(Vec::new())
    }

    pub fn sample_image(&mut self, sample: Instruction) -> Result<Values> {
        let ty = self.type_of_image(sample)?;
        ensure!(ty.access == ImageAccess::Read, "{}", sample.malformed());
        let given = image_operands(sample, 2, ImageOperands::LOD | ImageOperands::GRAD)?;
        let texel = texel_of(sample, &self.types(sample)?)?;
        let coordinates = self.values(sample, 1)?;
        let is_whole = coordinates
            .iter()
            .all(|&each| self.builder.ty(each).is_int());

        let mut operands = self.values(sample, 0)?;
        operands.extend(self.three_words(sample, 1, ty.axes())?);
        let level = if given.contains(ImageOperands::GRAD) {
            operands.extend(self.three_words(sample, 3, ty.dimensions)?);
            operands.extend(self.three_words(sample, 4, ty.dimensions)?);
            MipLevel::FromGradients
        } else {
            let level = self.scalar(sample, 3)?;
            if self.builder.function.constant_bits(level) == Some(0) {
                MipLevel::First
            } else {
                operands.push(self.as_word(level, true));
                MipLevel::Given
            }
        };
        let op = ImageOp::Sample {
            is_float: texel.is_float,
            is_whole,
            level,
        };
        self.pixel(sample, Ir::Image(ty, op), &operands)
    }

    /// An image that is an argument has one level, so the level of a size does not matter.
    pub fn query_image(&mut self, query: Instruction) -> Result<Values> {
        let ty = self.type_of_image(query)?;
        let image = self.scalar(query, 0)?;
        let types = self.types(query)?;
        let ops = match query.op {
            Op::ImageQueryOrder => vec![ImageOp::Order],
            Op::ImageQueryFormat => vec![ImageOp::ChannelType],
            _ => (0..ty.axes()).map(ImageOp::Size).collect(),
        };
        let mut answers = self.builder.zeros(&types);
        for ((answer, result_type), op) in answers.iter_mut().zip(types).zip(ops) {
            let word = self.builder.compute(Ir::Image(ty, op), &[image], U32);
            *answer = self.builder.resize(word, result_type, false);
        }
        Ok(answers)
    }
}
