//! Images and samplers.
//!
//! Every image here has four `i32` channels, and most are three pixels by two. [`super::sampling`]
//! has the other formats.

use super::*;

cases!(
    images_exist_only_where_claimed,
    impossible_images_are_refused,
    images_are_written_copied_and_read,
    kernels_sample_images,
    kernels_from_opencl_c_sample_images,
    an_image_comes_back_from_the_driver,
    a_sampler_comes_back_from_the_driver,
    released_images_and_samplers_serve_their_launches,
    every_type_of_image_is_copied_and_read,
    regions_past_the_edge_are_refused,
    srgb_is_answered
);

pub const ORIGIN: ur_rect_offset_t = ur_rect_offset_t { x: 0, y: 0, z: 0 };
const WHOLE: ur_rect_region_t = ur_rect_region_t {
    width: 3,
    height: 2,
    depth: 1,
};

/// A new image, in which every channel of a pixel holds the pixel's number plus `first`.
fn numbered_image(rig: &Rig, first: i32) -> ur_mem_handle_t {
    rig.need(UR_DEVICE_INFO_IMAGE_SUPPORT);
    let flags = UR_MEM_FLAG_READ_WRITE;
    let shape = image_shape();
    let image = make!(urMemImageCreate(
        rig.context,
        flags,
        &IMAGE_FORMAT,
        &shape,
        null_mut()
    ));
    let mut pixels = [0, 1, 2, 3, 4, 5].map(|number| [first + number; 4]);
    let from = pixels.as_mut_ptr().cast();
    enqueue!(urEnqueueMemImageWrite(
        rig.queue, image, BLOCKING, ORIGIN, WHOLE, 0, 0, from
    ));
    image
}

fn try_create(
    rig: &Rig,
    flags: ur_mem_flags_t,
    format: ur_image_format_t,
    shape: ur_image_desc_t,
) -> ur_result_t {
    let mut image = Default::default();
    call!(urMemImageCreate(
        rig.context,
        flags,
        &format,
        &shape,
        null_mut(),
        &mut image
    ))
}

fn images_exist_only_where_claimed(rig: &Rig) {
    let expected = if rig.has(UR_DEVICE_INFO_IMAGE_SUPPORT) {
        UR_RESULT_SUCCESS
    } else {
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE
    };
    let image_result = try_create(rig, UR_MEM_FLAG_READ_WRITE, IMAGE_FORMAT, image_shape());
    assert_eq!(image_result, expected);
    let sampler_result = call!(urSamplerCreate(
        rig.context,
        &sampling(),
        &mut Default::default()
    ));
    assert_eq!(sampler_result, expected);
}

fn impossible_images_are_refused(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_IMAGE_SUPPORT);
    let multisampled = ur_image_desc_t {
        numSamples: 1,
        ..image_shape()
    };
    let pitch_without_host_memory = ur_image_desc_t {
        rowPitch: 48,
        ..image_shape()
    };
    for shape in [multisampled, pitch_without_host_memory] {
        let result = try_create(rig, UR_MEM_FLAG_READ_WRITE, IMAGE_FORMAT, shape);
        assert_eq!(result, UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    }

    let widest = rig.ask(UR_DEVICE_INFO_IMAGE2D_MAX_WIDTH).number() as usize;
    for width in [0, widest + 1, usize::MAX] {
        let shape = ur_image_desc_t {
            width,
            ..image_shape()
        };
        let result = try_create(rig, UR_MEM_FLAG_READ_WRITE, IMAGE_FORMAT, shape);
        assert_eq!(result, UR_RESULT_ERROR_INVALID_IMAGE_SIZE, "{width}");
    }

    let packed_with_alpha = ur_image_format_t {
        channelType: UR_IMAGE_CHANNEL_TYPE_UNORM_SHORT_565,
        ..IMAGE_FORMAT
    };
    let result = try_create(
        rig,
        UR_MEM_FLAG_READ_WRITE,
        packed_with_alpha,
        image_shape(),
    );
    assert_eq!(result, UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT);
}

fn images_are_written_copied_and_read(rig: &Rig) {
    let from = numbered_image(rig, 10);
    let to = numbered_image(rig, 20);
    ask!(urMemImageGetInfo(to, UR_IMAGE_INFO_WIDTH)).is(3usize);
    ask!(urMemImageGetInfo(to, UR_IMAGE_INFO_HEIGHT)).is(2usize);
    ask!(urMemImageGetInfo(to, UR_IMAGE_INFO_ELEMENT_SIZE)).is(16usize);
    let format = [IMAGE_FORMAT.channelOrder.0, IMAGE_FORMAT.channelType.0];
    ask!(urMemImageGetInfo(to, UR_IMAGE_INFO_FORMAT)).is(format);

    let second_column = ur_rect_offset_t { x: 1, ..ORIGIN };
    let two_columns = ur_rect_region_t { width: 2, ..WHOLE };
    enqueue!(urEnqueueMemImageCopy(
        rig.queue,
        from,
        to,
        ORIGIN,
        second_column,
        two_columns
    ));
    assert_eq!(first_channels(rig, to), [20, 10, 11, 23, 13, 14]);
}

/// Reads an image whose pixels have the same value in every channel.
fn first_channels(rig: &Rig, image: ur_mem_handle_t) -> [i32; 6] {
    let mut pixels = [[0; 4]; 6];
    let host = pixels.as_mut_ptr().cast();
    enqueue!(urEnqueueMemImageRead(
        rig.queue, image, BLOCKING, ORIGIN, WHOLE, 0, 0, host
    ));
    assert_eq!(pixels, pixels.map(|pixel| [pixel[0]; 4]));
    pixels.map(|pixel| pixel[0])
}

/// The program is SPIR-V if the device takes that.
fn kernels_sample_images(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_IMAGE_SUPPORT);
    samples_an_image(rig, rig.build(&rig.image(Module::Image)));
}

fn kernels_from_opencl_c_sample_images(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_IMAGE_SUPPORT);
    need_an_opencl_driver(rig);
    samples_an_image(rig, rig.build(&Module::Image.source()));
}

fn need_an_opencl_driver(rig: &Rig) {
    if rig.adapter_backend() != UR_BACKEND_OPENCL {
        skip("it is about the opencl driver's own API");
    }
}

/// What the kernel `sample` finds in `numbered_image(10)`. It reads each pixel's right neighbour,
/// and the sampler repeats the edge.
const SHIFTED: [i32; 6] = [11, 12, 12, 14, 15, 15];

fn sample_launch(rig: &Rig, program: ur_program_handle_t, arguments: &[Arg]) -> Launch {
    let kernel = make!(urKernelCreate(program, c"sample".as_ptr()));
    rig.launch(kernel, arguments).over(&[3, 2])
}

fn samples_an_image(rig: &Rig, program: ur_program_handle_t) {
    let image = numbered_image(rig, 10);
    let out = rig.buffer(&[0; 6]);
    let sampler = make!(urSamplerCreate(rig.context, &sampling()));
    let arguments = [out.into(), image.into(), Arg::Sampler(sampler)];
    sample_launch(rig, program, &arguments).run();
    assert_eq!(rig.read::<i32>(out), SHIFTED);

    // This kernel stores its sampler.
    let out = rig.buffer(&[0; 6]);
    let launch = sample_launch(rig, program, &[out.into(), image.into()]);
    ok!(urKernelSetArgSampler(launch.kernel, 2, null(), sampler));
    launch.run();
    assert_eq!(rig.read::<i32>(out), SHIFTED);

    ask!(urSamplerGetInfo(sampler, UR_SAMPLER_INFO_ADDRESSING_MODE))
        .is(UR_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE);
    counts_references!(
        sampler,
        urSamplerRetain,
        urSamplerRelease,
        urSamplerGetInfo,
        UR_SAMPLER_INFO_REFERENCE_COUNT
    );
}

fn an_image_comes_back_from_the_driver(rig: &Rig) {
    let image = numbered_image(rig, 10);
    let mut native = Default::default();
    let result = call!(urMemGetNativeHandle(image, rig.device, &mut native));
    if result == UR_RESULT_ERROR_UNSUPPORTED_FEATURE {
        skip("the platform gives out no native handles");
    }
    let imported: ur_mem_handle_t = make!(urMemImageCreateWithNativeHandle(
        native,
        rig.context,
        &IMAGE_FORMAT,
        &image_shape(),
        null()
    ));
    assert_eq!(first_channels(rig, imported), [10, 11, 12, 13, 14, 15]);
    ok!(urMemRelease(imported));
    assert_eq!(first_channels(rig, image), [10, 11, 12, 13, 14, 15]);
}

fn a_sampler_comes_back_from_the_driver(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_IMAGE_SUPPORT);
    need_an_opencl_driver(rig);
    let sampler = make!(urSamplerCreate(rig.context, &sampling()));
    let native = make!(urSamplerGetNativeHandle(sampler));
    let imported = make!(urSamplerCreateWithNativeHandle(native, rig.context, null()));
    let out = rig.buffer(&[0; 6]);
    let image = numbered_image(rig, 10);
    let arguments = [out.into(), image.into(), Arg::Sampler(imported)];
    sample_launch(rig, rig.build(&rig.image(Module::Image)), &arguments).run();
    assert_eq!(rig.read::<i32>(out), SHIFTED);
}

/// A pending launch keeps its image and its sampler, and so does a recorded one.
fn released_images_and_samplers_serve_their_launches(rig: &Rig) {
    let image = numbered_image(rig, 10);
    let sampler = make!(urSamplerCreate(rig.context, &sampling()));
    let program = rig.build(&rig.image(Module::Image));
    let [queued, recorded] = [(); 2].map(|()| rig.buffer(&[0; 6]));
    let launch_into = |out: ur_mem_handle_t| {
        let arguments = [out.into(), image.into(), Arg::Sampler(sampler)];
        sample_launch(rig, program, &arguments)
    };
    let commands = command_buffer::create(rig, command_buffer::Recording::InOrder);
    launch_into(recorded).append(commands);
    ok!(urCommandBufferFinalizeExp(commands));
    let launch = launch_into(queued);

    rig.slow(rig.buffer(&[0]), 1).run();
    launch.run();
    ok!(urMemRelease(image));
    ok!(urSamplerRelease(sampler));
    // This may take the place of an image that has gone too early.
    numbered_image(rig, 50);
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    assert_eq!(rig.read::<i32>(queued), SHIFTED);
    assert_eq!(rig.read::<i32>(recorded), SHIFTED);
}

/// The five types of image, and the size of each along the axes of a region.
pub const TYPES: [(ur_mem_type_t, [usize; 3]); 5] = [
    (UR_MEM_TYPE_IMAGE1D, [5, 1, 1]),
    (UR_MEM_TYPE_IMAGE1D_ARRAY, [5, 3, 1]),
    (UR_MEM_TYPE_IMAGE2D, [5, 3, 1]),
    (UR_MEM_TYPE_IMAGE2D_ARRAY, [5, 3, 2]),
    (UR_MEM_TYPE_IMAGE3D, [5, 3, 2]),
];

pub fn shape_of(kind: ur_mem_type_t, [width, rows, slices]: [usize; 3]) -> ur_image_desc_t {
    let (height, depth, layers) = match kind {
        UR_MEM_TYPE_IMAGE1D_ARRAY => (1, 1, rows),
        UR_MEM_TYPE_IMAGE2D_ARRAY => (rows, 1, slices),
        _ => (rows, slices, 1),
    };
    ur_image_desc_t {
        r#type: kind,
        width,
        height,
        depth,
        arraySize: layers,
        ..ur_image_desc_t::empty()
    }
}

pub fn region_of(size: [usize; 3]) -> ur_rect_region_t {
    let [width, height, depth] = size.map(|length| length as u64);
    ur_rect_region_t {
        width,
        height,
        depth,
    }
}

/// Each image starts from host memory, gets its twin's last pixel as its first, and is read into
/// rows and slices that have gaps.
fn every_type_of_image_is_copied_and_read(rig: &Rig) {
    const PIXEL: usize = 16;
    const UNTOUCHED: [i32; 4] = [-1; 4];
    rig.need(UR_DEVICE_INFO_IMAGE_SUPPORT);
    for (kind, size) in TYPES {
        let [width, rows, slices] = size;
        let count = width * rows * slices;
        let mut pixels: Vec<_> = (0..count as i32).map(|number| [number; 4]).collect();
        let [image, twin] = [(); 2].map(|()| {
            make!(urMemImageCreate(
                rig.context,
                UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER,
                &IMAGE_FORMAT,
                &shape_of(kind, size),
                pixels.as_mut_ptr().cast()
            ))
        });
        let [x, y, z] = size.map(|length| length as u64 - 1);
        enqueue!(urEnqueueMemImageCopy(
            rig.queue,
            twin,
            image,
            ur_rect_offset_t { x, y, z },
            ORIGIN,
            region_of([1; 3])
        ));
        pixels[0] = pixels[count - 1];

        let per_row = width + 2;
        let per_slice = per_row * (rows + 1);
        let (row_pitch, slice_pitch) = match kind {
            UR_MEM_TYPE_IMAGE1D | UR_MEM_TYPE_IMAGE2D => (per_row, 0),
            UR_MEM_TYPE_IMAGE1D_ARRAY => (per_row, per_row),
            _ => (per_row, per_slice),
        };
        let mut found = vec![UNTOUCHED; per_slice * slices];
        let mut expected = found.clone();
        for (index, row) in pixels.chunks(width).enumerate() {
            let start = index / rows * per_slice + index % rows * per_row;
            expected[start..start + width].copy_from_slice(row);
        }
        enqueue!(urEnqueueMemImageRead(
            rig.queue,
            image,
            BLOCKING,
            ORIGIN,
            region_of(size),
            row_pitch * PIXEL,
            slice_pitch * PIXEL,
            found.as_mut_ptr().cast()
        ));
        assert_eq!(found, expected, "{kind:?}");
        ok!(urMemRelease(image));
    }
}

fn regions_past_the_edge_are_refused(rig: &Rig) {
    let from = numbered_image(rig, 0);
    let to = numbered_image(rig, 10);
    let host = zeroes().raw();
    let queue = rig.queue;
    let code = UR_RESULT_ERROR_INVALID_SIZE;
    for (x, y, z) in [(1, 0, 0), (0, 1, 0), (0, 0, 1), (u64::MAX, 0, 0)] {
        let at = ur_rect_offset_t { x, y, z };
        enqueue_fails!(
            code,
            urEnqueueMemImageRead(queue, from, BLOCKING, at, WHOLE, 0, 0, host)
        );
        enqueue_fails!(
            code,
            urEnqueueMemImageWrite(queue, to, BLOCKING, at, WHOLE, 0, 0, host)
        );
        enqueue_fails!(
            code,
            urEnqueueMemImageCopy(queue, from, to, at, ORIGIN, WHOLE)
        );
        enqueue_fails!(
            code,
            urEnqueueMemImageCopy(queue, from, to, ORIGIN, at, WHOLE)
        );
    }
}

/// An sRGB image can be made exactly if the device claims them.
fn srgb_is_answered(rig: &Rig) {
    let is_claimed = rig.ask(UR_DEVICE_INFO_IMAGE_SRGB).number() != 0;
    let srgb = ur_image_format_t {
        channelOrder: UR_IMAGE_CHANNEL_ORDER_SRGBA,
        channelType: UR_IMAGE_CHANNEL_TYPE_UNORM_INT8,
    };
    let result = try_create(rig, UR_MEM_FLAG_READ_ONLY, srgb, image_shape());
    assert_eq!(result == UR_RESULT_SUCCESS, is_claimed, "{result:?}");
}
