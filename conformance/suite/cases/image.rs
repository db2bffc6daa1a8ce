//! Images and samplers.
//!
//! Every image here is three pixels by two, with four `i32` channels.

use super::*;

cases!(
    images_exist_only_where_claimed,
    impossible_images_are_refused,
    images_are_written_copied_and_read,
    kernels_sample_images,
    kernels_from_opencl_c_sample_images,
    regions_past_the_edge_are_refused,
    srgb_is_answered
);

const ORIGIN: ur_rect_offset_t = ur_rect_offset_t { x: 0, y: 0, z: 0 };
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
    assert!(
        !rig.has(UR_DEVICE_INFO_BINDLESS_IMAGES_SUPPORT_EXP),
        "the suite has no cases for bindless images"
    );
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
    let mut pixels = [[0; 4]; 6];
    let host = pixels.as_mut_ptr().cast();
    enqueue!(urEnqueueMemImageRead(
        rig.queue, to, BLOCKING, ORIGIN, WHOLE, 0, 0, host
    ));
    assert_eq!(pixels, [20, 10, 11, 23, 13, 14].map(|value| [value; 4]));
}

/// The program is SPIR-V if the device takes that.
fn kernels_sample_images(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_IMAGE_SUPPORT);
    let program = rig.program_from(&rig.image(Module::Image));
    if call!(urProgramBuild(rig.context, program, null())) != UR_RESULT_SUCCESS {
        let refusal = "the kernel \"sample\": OpSampledImage is not supported";
        mentions(last_message(), refusal);
        skip("the device's SPIR-V is translated, and the translator has no images");
    }
    samples_an_image(rig, program);
}

fn kernels_from_opencl_c_sample_images(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_IMAGE_SUPPORT);
    samples_an_image(rig, rig.build(&Module::Image.source()));
}

fn samples_an_image(rig: &Rig, program: ur_program_handle_t) {
    // The kernel reads each pixel's right neighbour, and the sampler repeats the edge.
    const SHIFTED: [i32; 6] = [11, 12, 12, 14, 15, 15];
    let image = numbered_image(rig, 10);
    let out = rig.buffer(&[0; 6]);
    let sampler = make!(urSamplerCreate(rig.context, &sampling()));
    let kernel = make!(urKernelCreate(program, c"sample".as_ptr()));
    let arguments = [out.into(), image.into(), Arg::Sampler(sampler)];
    rig.launch(kernel, arguments).over(&[3, 2]).run();
    assert_eq!(rig.read::<i32>(out), SHIFTED);

    // The second launch has objects that have been out to the driver and back, and the kernel
    // stores its sampler.
    let native_image = make!(urMemGetNativeHandle(image, rig.device));
    let out = rig.buffer(&[0; 6]);
    let imported_image: ur_mem_handle_t = make!(urMemImageCreateWithNativeHandle(
        native_image,
        rig.context,
        &IMAGE_FORMAT,
        &image_shape(),
        null()
    ));
    let native_sampler = make!(urSamplerGetNativeHandle(sampler));
    let imported_sampler = make!(urSamplerCreateWithNativeHandle(
        native_sampler,
        rig.context,
        null()
    ));
    ok!(urKernelSetArgSampler(kernel, 2, null(), imported_sampler));
    let arguments = [out.into(), imported_image.into()];
    rig.launch(kernel, arguments).over(&[3, 2]).run();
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
