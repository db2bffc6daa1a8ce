//! What SPIR-V kernels see in images: every format, and every way to sample each type of image.
//!
//! The expected values follow OpenCL's rules for converting pixels, addressing and filtering.

use super::image::{ORIGIN, TYPES, region_of, shape_of};
use super::*;
use std::ffi::CString;

cases!(
    every_format_is_converted,
    every_mode_finds_its_pixels,
    every_mode_finds_its_layer,
    kernels_ask_about_images
);

const IMAGES: &[u8] = include_bytes!("../../programs/kernels/generated/images.spv");

const FLOATS: ur_image_format_t = ur_image_format_t {
    channelOrder: UR_IMAGE_CHANNEL_ORDER_RGBA,
    channelType: UR_IMAGE_CHANNEL_TYPE_FLOAT,
};

fn build(rig: &Rig) -> ur_program_handle_t {
    rig.need(UR_DEVICE_INFO_IMAGE_SUPPORT);
    if !rig.takes_spirv() {
        skip("the device takes no SPIR-V");
    }
    rig.build(IMAGES)
}

fn is_pocl(rig: &Rig) -> bool {
    rig.platform_name().starts_with("Portable")
}

fn kernel(program: ur_program_handle_t, name: &str) -> ur_kernel_handle_t {
    let name = CString::new(name).unwrap();
    make!(urKernelCreate(program, name.as_ptr()))
}

/// `None` if the device lacks the format.
fn create(rig: &Rig, format: ur_image_format_t, shape: ur_image_desc_t) -> Option<ur_mem_handle_t> {
    let mut image = Default::default();
    let flags = UR_MEM_FLAG_READ_WRITE;
    let result = call!(urMemImageCreate(
        rig.context,
        flags,
        &format,
        &shape,
        null_mut(),
        &mut image
    ));
    if result == UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT {
        return None;
    }
    assert_eq!(result, UR_RESULT_SUCCESS, "{}", last_message());
    Some(image)
}

/// Each order, with the colours that its channels hold. `L` goes to red, green and blue, and `I`
/// to alpha as well.
const CHANNELS: [(ur_image_channel_order_t, &str); 15] = [
    (UR_IMAGE_CHANNEL_ORDER_R, "R"),
    (UR_IMAGE_CHANNEL_ORDER_A, "A"),
    (UR_IMAGE_CHANNEL_ORDER_RG, "RG"),
    (UR_IMAGE_CHANNEL_ORDER_RA, "RA"),
    (UR_IMAGE_CHANNEL_ORDER_RGB, "RGB"),
    (UR_IMAGE_CHANNEL_ORDER_RGBA, "RGBA"),
    (UR_IMAGE_CHANNEL_ORDER_BGRA, "BGRA"),
    (UR_IMAGE_CHANNEL_ORDER_ARGB, "ARGB"),
    (UR_IMAGE_CHANNEL_ORDER_ABGR, "ABGR"),
    (UR_IMAGE_CHANNEL_ORDER_SRGBA, "RGBA"),
    (UR_IMAGE_CHANNEL_ORDER_RX, "R"),
    (UR_IMAGE_CHANNEL_ORDER_RGX, "RG"),
    (UR_IMAGE_CHANNEL_ORDER_RGBX, "RGB"),
    (UR_IMAGE_CHANNEL_ORDER_LUMINANCE, "L"),
    (UR_IMAGE_CHANNEL_ORDER_INTENSITY, "I"),
];

/// What a channel's bits mean.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Fraction,
    SignedFraction,
    Unsigned,
    Signed,
    Float,
    /// Three fractions of these widths in one number, with red in the highest bits.
    Packed([u32; 3]),
}

/// Each type, with the bytes of a channel or of a packed pixel.
const CHANNEL_TYPES: [(ur_image_channel_type_t, usize, Meaning); 15] = {
    use Meaning::*;
    [
        (UR_IMAGE_CHANNEL_TYPE_UNORM_INT8, 1, Fraction),
        (UR_IMAGE_CHANNEL_TYPE_UNORM_INT16, 2, Fraction),
        (UR_IMAGE_CHANNEL_TYPE_SNORM_INT8, 1, SignedFraction),
        (UR_IMAGE_CHANNEL_TYPE_SNORM_INT16, 2, SignedFraction),
        (UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8, 1, Unsigned),
        (UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT16, 2, Unsigned),
        (UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32, 4, Unsigned),
        (UR_IMAGE_CHANNEL_TYPE_SIGNED_INT8, 1, Signed),
        (UR_IMAGE_CHANNEL_TYPE_SIGNED_INT16, 2, Signed),
        (UR_IMAGE_CHANNEL_TYPE_SIGNED_INT32, 4, Signed),
        (UR_IMAGE_CHANNEL_TYPE_HALF_FLOAT, 2, Float),
        (UR_IMAGE_CHANNEL_TYPE_FLOAT, 4, Float),
        (UR_IMAGE_CHANNEL_TYPE_UNORM_SHORT_565, 2, Packed([5, 6, 5])),
        (UR_IMAGE_CHANNEL_TYPE_UNORM_SHORT_555, 2, Packed([5; 3])),
        (UR_IMAGE_CHANNEL_TYPE_INT_101010, 4, Packed([10; 3])),
    ]
};

/// The bits of a random channel, and the number that they stand for.
fn random_channel(random: &mut fastrand::Rng, bits: u32, meaning: Meaning) -> (u64, f64) {
    let most_unsigned = (1i64 << bits) - 1;
    let most_signed = most_unsigned / 2;
    let (integer, unit) = match meaning {
        Meaning::Fraction | Meaning::Packed(_) => (random.i64(0..=most_unsigned), most_unsigned),
        Meaning::SignedFraction => (random.i64(-most_signed..=most_signed), most_signed),
        Meaning::Unsigned => (random.i64(0..=most_unsigned), 1),
        Meaning::Signed => (random.i64(!most_signed..=most_signed), 1),
        // A number from 2 up to 4 has only the top bit of its exponent set, in any width.
        Meaning::Float => {
            let steps = if bits == 16 { 1 << 10 } else { 1 << 23 };
            let step = random.u64(0..steps);
            let value = 2.0 + 2.0 * step as f64 / steps as f64;
            return (1 << (bits - 2) | step, value);
        }
    };
    (integer as u64, integer as f64 / unit as f64)
}

/// The bytes of a random pixel, and its colour.
fn random_pixel(
    random: &mut fastrand::Rng,
    channels: &str,
    bytes: usize,
    meaning: Meaning,
) -> (Vec<u8>, [f64; 4]) {
    let mut colour = [0.0, 0.0, 0.0, 1.0];
    if let Meaning::Packed(widths) = meaning {
        let mut pixel = 0u64;
        for (index, width) in widths.into_iter().enumerate() {
            let (bits, value) = random_channel(random, width, meaning);
            pixel = pixel << width | bits;
            colour[index] = value;
        }
        return (pixel.to_le_bytes()[..bytes].into(), colour);
    }
    let mut pixel = Vec::new();
    for channel in channels.chars() {
        let (bits, value) = random_channel(random, 8 * bytes as u32, meaning);
        pixel.extend(&bits.to_le_bytes()[..bytes]);
        match channel {
            'L' => colour[..3].fill(value),
            'I' => colour.fill(value),
            _ => colour["RGBA".find(channel).unwrap()] = value,
        }
    }
    (pixel, colour)
}

/// Turns a colour from sRGB into linear light. Its alpha stays as it is.
fn undo_srgb(colour: &mut [f64; 4]) {
    for channel in &mut colour[..3] {
        *channel = match *channel {
            dark @ ..=0.04045 => dark / 12.92,
            bright => ((bright + 0.055) / 1.055).powf(2.4),
        };
    }
}

/// A kernel reads the colours that random pixels stand for. Another writes those colours, which
/// gives the same pixels again.
fn every_format_is_converted(rig: &Rig) {
    const WIDTH: usize = 32;
    let program = build(rig);
    let shape = shape_of(UR_MEM_TYPE_IMAGE2D, [WIDTH, 1, 1]);
    let row = region_of([WIDTH, 1, 1]);
    let mut random = fastrand::Rng::with_seed(1);
    let mut tried = 0;
    let mut wrong = Vec::new();
    // In formats of fewer channels, PoCL gets the missing ones wrong.
    let least_channels = if is_pocl(rig) { 4 } else { 1 };
    for (order, channels) in CHANNELS {
        if channels.len() < least_channels {
            continue;
        }
        for (channel_type, bytes, meaning) in CHANNEL_TYPES {
            let format = ur_image_format_t {
                channelOrder: order,
                channelType: channel_type,
            };
            let [Some(source), Some(target)] = [(); 2].map(|()| create(rig, format, shape)) else {
                let is_required = order == UR_IMAGE_CHANNEL_ORDER_RGBA;
                assert!(!is_required || matches!(meaning, Meaning::Packed(_)));
                continue;
            };
            tried += 1;
            println!("trying {order:?} of {channel_type:?}");
            let (pixels, mut expected): (Vec<_>, Vec<_>) = (0..WIDTH)
                .map(|_| random_pixel(&mut random, channels, bytes, meaning))
                .unzip();
            // OpenCL lets an sRGB colour be off by half a step, and need not write one at all.
            let is_srgb = order == UR_IMAGE_CHANNEL_ORDER_SRGBA;
            let tolerance = if is_srgb { 5e-3 } else { 1e-6 };
            if is_srgb {
                expected.iter_mut().for_each(undo_srgb);
            }
            let mut pixels = pixels.concat();
            let from = pixels.as_mut_ptr().cast();
            enqueue!(urEnqueueMemImageWrite(
                rig.queue, source, BLOCKING, ORIGIN, row, 0, 0, from
            ));

            let (name, as_number): (_, fn(u32) -> f64) = match meaning {
                Meaning::Unsigned => ("uint", f64::from),
                Meaning::Signed => ("int", |word| f64::from(word as i32)),
                _ => ("float", |word| f64::from(f32::from_bits(word))),
            };
            let colours = rig.buffer(&[[0u32; 4]; WIDTH]);
            for (verb, image) in [("read", source), ("write", target)] {
                let kernel = kernel(program, &format!("{verb}_{name}"));
                let launch = rig.launch(kernel, [colours.into(), image.into()]);
                launch.over(&[WIDTH]).run();
            }
            let found = rig.read::<u32>(colours).into_iter().map(as_number);
            let is_close = |(found, expected): (f64, f64)| (found - expected).abs() < tolerance;
            if !found.zip(expected.concat()).all(is_close) {
                wrong.push(("read", order, channel_type));
            }
            let mut written = vec![0u8; pixels.len()];
            let to = written.as_mut_ptr().cast();
            enqueue!(urEnqueueMemImageRead(
                rig.queue, target, BLOCKING, ORIGIN, row, 0, 0, to
            ));
            if written != pixels && !(is_srgb && rig.adapter_backend() == UR_BACKEND_OPENCL) {
                wrong.push(("write", order, channel_type));
            }
        }
    }
    assert_eq!(wrong, [], "of {tried} formats");
}

/// The pixels along one axis that a coordinate falls on, with their weights. `None` is the border.
fn neighbours(
    position: f32,
    length: usize,
    sampler: &ur_sampler_desc_t,
) -> [(Option<usize>, f32); 2] {
    let length = length as i32;
    let place = |index: i32| {
        let inside = match sampler.addressingMode {
            UR_SAMPLER_ADDRESSING_MODE_CLAMP => index,
            UR_SAMPLER_ADDRESSING_MODE_REPEAT => index.rem_euclid(length),
            UR_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT => {
                let in_period = index.rem_euclid(2 * length);
                in_period.min(2 * length - 1 - in_period)
            }
            _ => index.clamp(0, length - 1),
        };
        (0..length).contains(&inside).then_some(inside as usize)
    };
    if sampler.filterMode == UR_SAMPLER_FILTER_MODE_NEAREST {
        return [(place(position.floor() as i32), 1.0), (None, 0.0)];
    }
    let lower = (position - 0.5).floor();
    let weight = position - 0.5 - lower;
    let lower = lower as i32;
    [(place(lower), 1.0 - weight), (place(lower + 1), weight)]
}

/// The samplers that OpenCL allows. Only coordinates from 0 to 1 can repeat.
fn samplers() -> Vec<ur_sampler_desc_t> {
    let mut samplers = Vec::new();
    for (addressing, is_normalized) in [
        (UR_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE, false),
        (UR_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE, true),
        (UR_SAMPLER_ADDRESSING_MODE_CLAMP, false),
        (UR_SAMPLER_ADDRESSING_MODE_CLAMP, true),
        (UR_SAMPLER_ADDRESSING_MODE_REPEAT, true),
        (UR_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT, true),
    ] {
        for filter in [
            UR_SAMPLER_FILTER_MODE_NEAREST,
            UR_SAMPLER_FILTER_MODE_LINEAR,
        ] {
            samplers.push(ur_sampler_desc_t {
                normalizedCoords: is_normalized.into(),
                addressingMode: addressing,
                filterMode: filter,
                ..ur_sampler_desc_t::empty()
            });
        }
    }
    samplers
}

/// Random coordinates in and around an image whose pixels count from 1, and the value there. The
/// axis after the filtered ones counts layers.
fn random_point(
    random: &mut fastrand::Rng,
    size: [usize; 3],
    filtered_axes: usize,
    sampler: &ur_sampler_desc_t,
) -> ([f32; 4], f32) {
    let mut coordinates = [0.0; 4];
    let [columns, rows, slices] = [0, 1, 2].map(|axis| {
        let length = size[axis];
        // An odd sixteenth is never on the line between two pixels or layers.
        let eighths = 8 * length as i32;
        let position = (2 * random.i32(-eighths..2 * eighths) + 1) as f32 / 16.0;
        coordinates[axis] = position;
        if axis >= filtered_axes {
            let layer = (position.round().max(0.0) as usize).min(length - 1);
            return [(Some(layer), 1.0), (None, 0.0)];
        }
        if sampler.normalizedCoords.into() {
            coordinates[axis] /= length as f32;
        }
        neighbours(position, length, sampler)
    });
    let mut value = 0.0;
    for corner in 0..8 {
        let parts = [
            columns[corner & 1],
            rows[corner >> 1 & 1],
            slices[corner >> 2],
        ];
        if let [(Some(x), _), (Some(y), _), (Some(z), _)] = parts {
            let weight: f32 = parts.iter().map(|part| part.1).product();
            value += weight * ((z * size[1] + y) * size[0] + x + 1) as f32;
        }
    }
    (coordinates, value)
}

fn every_mode_finds_its_pixels(rig: &Rig) {
    sample_in_every_mode(rig, &[("1d", 1), ("2d", 2), ("3d", 3)]);
}

fn every_mode_finds_its_layer(rig: &Rig) {
    let version = rig.ask(UR_DEVICE_INFO_DRIVER_VERSION).text();
    if is_pocl(rig) && version.starts_with("3.") {
        skip("PoCL 3 scales a layer's number as it does the other coordinates");
    }
    sample_in_every_mode(rig, &[("1d_array", 1), ("2d_array", 2)]);
}

/// One kernel numbers the pixels of an image, and another samples them. Each type of image is given
/// by its name in the kernels, and the number of axes along which it is filtered.
fn sample_in_every_mode(rig: &Rig, types: &[(&str, usize)]) {
    /// The names of [`TYPES`].
    const NAMES: [&str; 5] = ["1d", "1d_array", "2d", "2d_array", "3d"];
    /// A GPU's filter may have weights of eight bits.
    const TOLERANCE: f32 = 0.1;
    let program = build(rig);
    let mut random = fastrand::Rng::with_seed(2);
    let mut wrong = Vec::new();
    for &(name, filtered_axes) in types {
        let (kind, size) = TYPES[NAMES.iter().position(|&known| known == name).unwrap()];
        let image = create(rig, FLOATS, shape_of(kind, size)).unwrap();
        let number = kernel(program, &format!("number_{name}"));
        rig.launch(number, [image.into()]).over(&size).run();
        let sample = kernel(program, &format!("sample_{name}"));
        for description in samplers() {
            let (points, expected): (Vec<_>, Vec<_>) = (0..256)
                .map(|_| random_point(&mut random, size, filtered_axes, &description))
                .unzip();
            let data = rig.buffer(&points);
            let sampler = make!(urSamplerCreate(rig.context, &description));
            let arguments = [data.into(), image.into(), Arg::Sampler(sampler)];
            rig.launch(sample, arguments).over(&[points.len()]).run();
            let found = rig.read::<[f32; 4]>(data);
            let is_close = |index: &usize| (found[*index][0] - expected[*index]).abs() < TOLERANCE;
            if let Some(index) = (0..points.len()).find(|index| !is_close(index)) {
                wrong.push(format!(
                    "{name}, {:?}, {:?}: {} at {:?}, not {}",
                    description.addressingMode,
                    description.filterMode,
                    found[index][0],
                    points[index],
                    expected[index]
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn kernels_ask_about_images(rig: &Rig) {
    let describe = kernel(build(rig), "describe");
    let layers = create(rig, FLOATS, shape_of(UR_MEM_TYPE_IMAGE2D_ARRAY, [7, 5, 3]));
    let volume = create(rig, FLOATS, shape_of(UR_MEM_TYPE_IMAGE3D, [2, 4, 6]));
    let out = rig.buffer(&[0; 6]);
    let arguments = [out, layers.unwrap(), volume.unwrap()].map(Arg::from);
    rig.launch(describe, arguments).run();
    assert_eq!(rig.read::<i32>(out), [7, 5, 3, 6, 1, 1]);
}
