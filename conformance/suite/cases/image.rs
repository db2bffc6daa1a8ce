//! Images and samplers.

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

/// Three pixels by two, each of whose channels holds the pixel's number plus `first`.
fn image(rig: &Rig, first: i32) -> ur_mem_handle_t {
    rig.need(UR_DEVICE_INFO_IMAGE_SUPPORT);
    let image = make!(urMemImageCreate(
        rig.context,
        UR_MEM_FLAG_READ_WRITE,
        &IMAGE_FORMAT,
        &image_shape(),
        null_mut()
    ));
    let mut pixels: [_; 6] = std::array::from_fn(|index| [first + index as i32; 4]);
    enqueue!(urEnqueueMemImageWrite(
        rig.queue,
        image,
        true.into(),
        ORIGIN,
        WHOLE,
        0,
        0,
        pixels.as_mut_ptr().cast()
    ));
    image
}

fn images_exist_only_where_claimed(rig: &Rig) {
    let expected = if rig.has(UR_DEVICE_INFO_IMAGE_SUPPORT) {
        UR_RESULT_SUCCESS
    } else {
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE
    };
    fails!(
        expected,
        urMemImageCreate(
            rig.context,
            UR_MEM_FLAG_READ_WRITE,
            &IMAGE_FORMAT,
            &image_shape(),
            null_mut(),
            &mut Default::default()
        )
    );
    fails!(
        expected,
        urSamplerCreate(rig.context, &sampling(), &mut Default::default())
    );
    assert!(
        !rig.has(UR_DEVICE_INFO_BINDLESS_IMAGES_SUPPORT_EXP),
        "the suite has no cases for bindless images"
    );
}

fn impossible_images_are_refused(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_IMAGE_SUPPORT);
    for shape in [
        ur_image_desc_t {
            numSamples: 1,
            ..image_shape()
        },
        ur_image_desc_t {
            rowPitch: 48,
            ..image_shape()
        },
    ] {
        fails!(
            UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            urMemImageCreate(
                rig.context,
                UR_MEM_FLAG_READ_WRITE,
                &IMAGE_FORMAT,
                &shape,
                null_mut(),
                &mut Default::default()
            )
        );
    }
}

fn images_are_written_copied_and_read(rig: &Rig) {
    let (from, to, mut pixels) = (image(rig, 10), image(rig, 20), [[0; 4]; 6]);
    for (query, size) in [
        (UR_IMAGE_INFO_WIDTH, 3usize),
        (UR_IMAGE_INFO_HEIGHT, 2),
        (UR_IMAGE_INFO_ELEMENT_SIZE, 16),
    ] {
        ask!(urMemImageGetInfo(to, query)).is(size);
    }
    ask!(urMemImageGetInfo(to, UR_IMAGE_INFO_FORMAT))
        .is([IMAGE_FORMAT.channelOrder.0, IMAGE_FORMAT.channelType.0]);
    enqueue!(urEnqueueMemImageCopy(
        rig.queue,
        from,
        to,
        ORIGIN,
        ur_rect_offset_t { x: 1, ..ORIGIN },
        ur_rect_region_t { width: 2, ..WHOLE }
    ));
    enqueue!(urEnqueueMemImageRead(
        rig.queue,
        to,
        true.into(),
        ORIGIN,
        WHOLE,
        0,
        0,
        pixels.as_mut_ptr().cast()
    ));
    assert_eq!(pixels, [20, 10, 11, 23, 13, 14].map(|value| [value; 4]));
}

/// The program is SPIR-V if the device takes that.
fn kernels_sample_images(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_IMAGE_SUPPORT);
    let program = rig.program_from(&rig.image(Module::Image));
    if call!(urProgramBuild(rig.context, program, null())) != UR_RESULT_SUCCESS {
        mentions(
            ur_conformance::calls::last_error().0,
            "the kernel \"sample\": OpTypeImage is not supported",
        );
        skip("the device's SPIR-V is translated, and the translator has no images");
    }
    samples_an_image(rig, program);
}

fn kernels_from_opencl_c_sample_images(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_IMAGE_SUPPORT);
    samples_an_image(rig, rig.build(&Module::Image.source()));
}

fn samples_an_image(rig: &Rig, program: ur_program_handle_t) {
    let (image, out) = (image(rig, 10), rig.buffer(&[0; 6]));
    let sampler = make!(urSamplerCreate(rig.context, &sampling()));
    let kernel = make!(urKernelCreate(program, c"sample".as_ptr()));
    rig.launch(
        kernel,
        [Arg::Buffer(out), Arg::Buffer(image), Arg::Sampler(sampler)],
    )
    .over(&[3, 2])
    .run();
    assert_eq!(rig.read::<i32>(out), [11, 12, 12, 14, 15, 15]);
    // Again, with objects that have been out to the driver and back, and a stored argument.
    let (native, out) = (
        make!(urMemGetNativeHandle(image, rig.device)),
        rig.buffer(&[0; 6]),
    );
    let image = make!(urMemImageCreateWithNativeHandle(
        native,
        rig.context,
        &IMAGE_FORMAT,
        &image_shape(),
        null()
    ));
    let twin = make!(urSamplerCreateWithNativeHandle(
        make!(urSamplerGetNativeHandle(sampler)),
        rig.context,
        null()
    ));
    ok!(urKernelSetArgSampler(kernel, 2, null(), twin));
    rig.launch(kernel, [Arg::Buffer(out), Arg::Buffer(image)])
        .over(&[3, 2])
        .run();
    assert_eq!(rig.read::<i32>(out), [11, 12, 12, 14, 15, 15]);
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
    let ([from, to], host, yes) = (
        [0, 10].map(|first| image(rig, first)),
        zeroes().raw(),
        ur_bool_t(1),
    );
    let (queue, code) = (rig.queue, UR_RESULT_ERROR_INVALID_SIZE);
    for at in [(1, 0, 0), (0, 1, 0), (0, 0, 1), (u64::MAX, 0, 0)]
        .map(|(x, y, z)| ur_rect_offset_t { x, y, z })
    {
        fails!(
            code,
            urEnqueueMemImageRead(
                queue,
                from,
                yes,
                at,
                WHOLE,
                0,
                0,
                host,
                0,
                null(),
                null_mut()
            )
        );
        fails!(
            code,
            urEnqueueMemImageWrite(queue, to, yes, at, WHOLE, 0, 0, host, 0, null(), null_mut())
        );
        fails!(
            code,
            urEnqueueMemImageCopy(queue, from, to, at, ORIGIN, WHOLE, 0, null(), null_mut())
        );
        fails!(
            code,
            urEnqueueMemImageCopy(queue, from, to, ORIGIN, at, WHOLE, 0, null(), null_mut())
        );
    }
}

fn srgb_is_answered(rig: &Rig) {
    let is_claimed = rig.ask(UR_DEVICE_INFO_IMAGE_SRGB).number() != 0;
    let format = ur_image_format_t {
        channelOrder: UR_IMAGE_CHANNEL_ORDER_SRGBA,
        channelType: UR_IMAGE_CHANNEL_TYPE_UNORM_INT8,
    };
    let flags = UR_MEM_FLAG_READ_ONLY;
    let result = call!(urMemImageCreate(
        rig.context,
        flags,
        &format,
        &image_shape(),
        null_mut(),
        &mut Default::default()
    ));
    assert_eq!(result == UR_RESULT_SUCCESS, is_claimed, "{result:?}");
}
