//! Images and samplers.

use super::*;

cases!(images_exist_only_where_claimed, images_are_written_copied_and_read, kernels_sample_images);

const FORMAT: ur_image_format_t = ur_image_format_t {
    channelOrder: UR_IMAGE_CHANNEL_ORDER_RGBA,
    channelType: UR_IMAGE_CHANNEL_TYPE_SIGNED_INT32,
};
const ORIGIN: ur_rect_offset_t = ur_rect_offset_t { x: 0, y: 0, z: 0 };
const WHOLE: ur_rect_region_t = ur_rect_region_t { width: 3, height: 2, depth: 1 };

fn shape() -> ur_image_desc_t {
    ur_image_desc_t {
        r#type: UR_MEM_TYPE_IMAGE2D,
        width: 3,
        height: 2,
        depth: 1,
        arraySize: 1,
        ..ur_image_desc_t::empty()
    }
}

/// Three pixels by two, each of whose channels holds the pixel's number plus `first`.
fn image(rig: &Rig, first: i32) -> ur_mem_handle_t {
    rig.need(UR_DEVICE_INFO_IMAGE_SUPPORT);
    let image = make!(urMemImageCreate(rig.context, UR_MEM_FLAG_READ_WRITE, &FORMAT, &shape(), null_mut()));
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
            &FORMAT,
            &shape(),
            null_mut(),
            &mut Default::default()
        )
    );
    fails!(expected, urSamplerCreate(rig.context, &sampling(), &mut Default::default()));
    assert!(
        !rig.has(UR_DEVICE_INFO_BINDLESS_IMAGES_SUPPORT_EXP),
        "the suite has no cases for bindless images"
    );
}

fn images_are_written_copied_and_read(rig: &Rig) {
    let (from, to, mut pixels) = (image(rig, 10), image(rig, 20), [[0; 4]; 6]);
    ask!(urMemImageGetInfo(to, UR_IMAGE_INFO_WIDTH)).is(3usize);
    ask!(urMemImageGetInfo(to, UR_IMAGE_INFO_FORMAT)).is([FORMAT.channelOrder.0, FORMAT.channelType.0]);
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

fn sampling() -> ur_sampler_desc_t {
    ur_sampler_desc_t {
        addressingMode: UR_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE,
        filterMode: UR_SAMPLER_FILTER_MODE_NEAREST,
        ..ur_sampler_desc_t::empty()
    }
}

fn kernels_sample_images(rig: &Rig) {
    let (image, out) = (image(rig, 10), rig.buffer(&[0; 6]));
    let sampler = make!(urSamplerCreate(rig.context, &sampling()));
    let mut program = rig.program_from(&rig.image(Module::Image));
    // Where SPIR-V is translated, only OpenCL C reaches images.
    if call!(urProgramBuild(rig.context, program, null())) != UR_RESULT_SUCCESS {
        mentions(
            ur_conformance::calls::last_error().0,
            "the kernel \"sample\": OpTypeImage is not supported",
        );
        program = rig.build(&Module::Image.source());
    }
    let kernel = make!(urKernelCreate(program, c"sample".as_ptr()));
    rig.launch(kernel, [Arg::Buffer(out), Arg::Buffer(image), Arg::Sampler(sampler)]).over(&[3, 2]).run();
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
