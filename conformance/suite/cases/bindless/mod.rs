//! Bindless images: their memory, copies, and the handles that kernels take.
//!
//! The kernels are PTX, so `programs/sycl/bindless.cpp` stands in for them on a platform that takes
//! SPIR-V.

pub mod pixels;

use super::*;
use pixels::*;

cases!(
    bindless_images_exist_only_where_claimed,
    every_shape_is_copied_in_and_out,
    regions_are_copied_between_images_and_usm,
    a_kernel_changes_an_unsampled_image,
    every_shape_is_sampled,
    each_axis_has_its_own_addressing,
    mipmaps_have_levels,
    usm_is_sampled,
    bad_shapes_and_formats_are_refused,
    bad_copies_are_refused,
    stale_handles_are_refused,
    freed_memory_serves_its_pending_commands
);

const KERNELS: &[u8] = include_bytes!("../../../programs/kernels/generated/bindless.ptx");

const VALUE: ur_result_t = UR_RESULT_ERROR_INVALID_VALUE;
const IMAGE_SIZE: ur_result_t = UR_RESULT_ERROR_INVALID_IMAGE_SIZE;

/// Builds the kernels, or skips the case.
fn build(rig: &Rig) -> ur_program_handle_t {
    rig.need(UR_DEVICE_INFO_BINDLESS_IMAGES_SUPPORT_EXP);
    rig.need_backend(UR_BACKEND_CUDA);
    rig.build(KERNELS)
}

fn handle_argument(handle: ur_exp_image_native_handle_t) -> Arg {
    Arg::Value(handle.0.to_ne_bytes().into())
}

/// What a kernel finds at one set of coordinates.
fn look_up(
    rig: &Rig,
    program: ur_program_handle_t,
    name: &CStr,
    handle: ur_exp_image_native_handle_t,
    [x, y, z]: [f32; 3],
) -> Vec<f32> {
    let data = rig.upload(&[x, y, z, 0.0]);
    let kernel = make!(urKernelCreate(program, name.as_ptr()));
    rig.launch(kernel, [data.into(), handle_argument(handle)])
        .run();
    rig.download(data, 4)
}

fn filtering() -> ur_sampler_desc_t {
    ur_sampler_desc_t {
        filterMode: UR_SAMPLER_FILTER_MODE_LINEAR,
        ..sampling()
    }
}

fn try_allocate(rig: &Rig, format: ur_image_format_t, shape: ur_image_desc_t) -> ur_result_t {
    call!(urBindlessImagesImageAllocateExp(
        rig.context,
        rig.device,
        &format,
        &shape,
        &mut Default::default()
    ))
}

fn bindless_images_exist_only_where_claimed(rig: &Rig) {
    let expected = if rig.has(UR_DEVICE_INFO_BINDLESS_IMAGES_SUPPORT_EXP) {
        UR_RESULT_SUCCESS
    } else {
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE
    };
    assert_eq!(try_allocate(rig, FORMAT, image_shape()), expected);
}

fn every_shape_is_copied_in_and_out(rig: &Rig) {
    for (kind, size) in [
        (UR_MEM_TYPE_IMAGE1D, [5, 1, 1]),
        (UR_MEM_TYPE_IMAGE1D_ARRAY, [5, 1, 4]),
        (UR_MEM_TYPE_IMAGE2D, [5, 3, 1]),
        (UR_MEM_TYPE_IMAGE2D_ARRAY, [5, 3, 4]),
        (UR_MEM_TYPE_IMAGE3D, [5, 3, 4]),
        (UR_MEM_TYPE_IMAGE_CUBEMAP_EXP, [5, 5, 6]),
        (UR_MEM_TYPE_IMAGE_GATHER_EXP, [5, 3, 1]),
        (UR_MEM_TYPE_IMAGE2D, [2500, 1000, 1]),
    ] {
        let image = Pixels::numbered(rig, kind, size);
        let expected = numbers(size.iter().product());
        assert!(image.read(rig) == expected, "{kind:?} of {size:?}");

        let mut width = 0usize;
        let answer_bytes = make!(urBindlessImagesImageGetInfoExp(
            rig.context,
            image.memory,
            UR_IMAGE_INFO_WIDTH,
            (&raw mut width).cast()
        ));
        assert_eq!((width, answer_bytes), (size[0], size_of::<usize>()));
        let is_supported: ur_bool_t = make!(urBindlessImagesGetImageSampledHandleSupportExp(
            rig.context,
            rig.device,
            &image.shape,
            &FORMAT,
            UR_EXP_IMAGE_MEM_TYPE_OPAQUE_HANDLE
        ));
        assert!(bool::from(is_supported));
        image.free(rig);
    }
}

/// Rows of USM for an image of this size, which are further apart than they are long.
fn pitched(rig: &Rig, size: [usize; 3]) -> Pixels {
    let mut start = null_mut();
    let pitch = make!(urUSMPitchedAllocExp(
        rig.context,
        rig.device,
        null(),
        NO_POOL,
        size[0] * PIXEL,
        size[1],
        PIXEL,
        &mut start
    ));
    assert!(pitch > size[0] * PIXEL);
    let mut rows = Pixels::of_image(Default::default(), UR_MEM_TYPE_IMAGE2D, size);
    rows.shape.rowPitch = pitch;
    rows.at(Pointer::of(start))
}

/// Four pixels go from an image to USM, on to other USM and an image, and then to a second image.
fn regions_are_copied_between_images_and_usm(rig: &Rig) {
    const SIZE: [usize; 3] = [4, 3, 1];
    let first = Pixels::numbered(rig, UR_MEM_TYPE_IMAGE2D, SIZE);
    let [second, last] = [(); 2].map(|()| Pixels::allocate(rig, UR_MEM_TYPE_IMAGE2D, SIZE));
    last.write(rig, vec![0.0; 12]);
    let stops = [
        (first, [2, 1, 0]),
        (pitched(rig, SIZE), [1, 0, 0]),
        (pitched(rig, SIZE), [0, 1, 0]),
        (second, [2, 0, 0]),
        (last, [1, 1, 0]),
    ];
    for pair in stops.windows(2) {
        let ((from, source), (to, target)) = (pair[0], pair[1]);
        let result = try_copy(rig, to, from, region(target, source, [2, 2, 1]));
        assert_eq!(result, UR_RESULT_SUCCESS, "{}", last_message());
    }
    let expected = [0, 0, 0, 0, 0, 7, 8, 0, 0, 11, 12, 0].map(|value| value as f32);
    assert_eq!(last.read(rig), expected);
}

/// Queues a kernel that negates the pixels of a plane.
fn negate(rig: &Rig, image: Pixels) -> ur_exp_image_native_handle_t {
    let kernel = make!(urKernelCreate(build(rig), c"negate".as_ptr()));
    let handle = image.unsampled(rig);
    let launch = rig.launch(kernel, [handle_argument(handle)]);
    launch.over(&image.size[..2]).run();
    handle
}

fn a_kernel_changes_an_unsampled_image(rig: &Rig) {
    let image = Pixels::numbered(rig, UR_MEM_TYPE_IMAGE2D, [3, 2, 1]);
    let handle = negate(rig, image);
    assert_eq!(image.read(rig), [-1.0, -2.0, -3.0, -4.0, -5.0, -6.0]);
    // The memory may go before its handle.
    image.free(rig);
    ok!(urBindlessImagesUnsampledImageHandleDestroyExp(
        rig.context,
        rig.device,
        handle
    ));
}

fn every_shape_is_sampled(rig: &Rig) {
    let program = build(rig);
    let sample = |kind, size, name, sampler, point| {
        let handle = Pixels::numbered(rig, kind, size).sampled(rig, sampler);
        let found = look_up(rig, program, name, handle, point);
        ok!(urBindlessImagesSampledImageHandleDestroyExp(
            rig.context,
            rig.device,
            handle
        ));
        found
    };
    // The point is halfway between pixels along each axis, and its third number is also a layer.
    let between = |kind, size, name| sample(kind, size, name, filtering(), [1.0; 3])[0];
    assert_eq!(between(UR_MEM_TYPE_IMAGE1D, [4, 1, 1], c"sample_line"), 1.5);
    assert_eq!(
        between(UR_MEM_TYPE_IMAGE2D, [4, 2, 1], c"sample_plane"),
        3.5
    );
    assert_eq!(
        between(UR_MEM_TYPE_IMAGE3D, [4, 2, 2], c"sample_volume"),
        7.5
    );
    let layers = UR_MEM_TYPE_IMAGE2D_ARRAY;
    assert_eq!(between(layers, [4, 2, 2], c"sample_layer"), 11.5);

    let gather = UR_MEM_TYPE_IMAGE_GATHER_EXP;
    let corners = sample(gather, [4, 2, 1], c"gather", filtering(), [1.0; 3]);
    assert_eq!(corners, [5.0, 6.0, 2.0, 1.0]);

    // The fourth face looks along the second axis, backwards.
    let cube = UR_MEM_TYPE_IMAGE_CUBEMAP_EXP;
    let normalized = ur_sampler_desc_t {
        normalizedCoords: true.into(),
        ..sampling()
    };
    let face = sample(
        cube,
        [1, 1, 6],
        c"sample_cube",
        normalized,
        [0.0, -1.0, 0.0],
    );
    assert_eq!(face[0], 4.0);
}

fn each_axis_has_its_own_addressing(rig: &Rig) {
    let program = build(rig);
    let image = Pixels::numbered(rig, UR_MEM_TYPE_IMAGE2D, [4, 2, 1]);
    // The point is in the second pixel past the end of each axis.
    for (along_rows, along_columns, expected) in [
        (
            UR_SAMPLER_ADDRESSING_MODE_REPEAT,
            UR_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT,
            2.0,
        ),
        (
            UR_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT,
            UR_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE,
            7.0,
        ),
        (
            UR_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE,
            UR_SAMPLER_ADDRESSING_MODE_REPEAT,
            8.0,
        ),
        (
            UR_SAMPLER_ADDRESSING_MODE_REPEAT,
            UR_SAMPLER_ADDRESSING_MODE_CLAMP,
            0.0,
        ),
    ] {
        let axes = ur_exp_sampler_addr_modes_t {
            addrModes: [along_rows, along_columns, UR_SAMPLER_ADDRESSING_MODE_NONE],
            ..ur_exp_sampler_addr_modes_t::empty()
        };
        let sampler = ur_sampler_desc_t {
            pNext: (&raw const axes).cast(),
            normalizedCoords: true.into(),
            ..sampling()
        };
        let handle = image.sampled(rig, sampler);
        let found = look_up(rig, program, c"sample_plane", handle, [1.375, 1.75, 0.0]);
        assert_eq!(found[0], expected, "{along_rows:?} and {along_columns:?}");
    }
}

fn mipmaps_have_levels(rig: &Rig) {
    let program = build(rig);
    let mut mipmap = Pixels::of_image(Default::default(), UR_MEM_TYPE_IMAGE2D, [8, 4, 1]);
    mipmap.shape.numMipLevel = 3;
    let (context, device) = (rig.context, rig.device);
    mipmap.memory = make!(urBindlessImagesImageAllocateExp(
        context,
        device,
        &FORMAT,
        &mipmap.shape
    ));
    for (index, value) in [(0, 10.0), (1, 20.0), (2, 40.0)] {
        let memory = make!(urBindlessImagesMipmapGetLevelExp(
            context,
            device,
            mipmap.memory,
            index
        ));
        let level = Pixels::of_image(memory, UR_MEM_TYPE_IMAGE2D, [8 >> index, 4 >> index, 1]);
        level.write(rig, vec![value; 32]);
        if index == 1 {
            negate(rig, level);
        }
    }
    let no_level = &mut Default::default();
    fails!(
        VALUE,
        urBindlessImagesMipmapGetLevelExp(context, device, mipmap.memory, 3, no_level)
    );

    let levels = ur_exp_sampler_mip_properties_t {
        maxMipmapLevelClamp: 2.0,
        mipFilterMode: UR_SAMPLER_FILTER_MODE_LINEAR,
        ..ur_exp_sampler_mip_properties_t::empty()
    };
    let sampler = ur_sampler_desc_t {
        pNext: (&raw const levels).cast(),
        normalizedCoords: true.into(),
        ..sampling()
    };
    let handle = mipmap.sampled(rig, sampler);
    let at_level = |level| look_up(rig, program, c"sample_level", handle, [0.5, 0.5, level])[0];
    assert_eq!(
        [0.0, 1.0, 1.5, 7.0].map(at_level),
        [10.0, -20.0, 10.0, 40.0]
    );
    ok!(urBindlessImagesMipmapFreeExp(
        context,
        device,
        mipmap.memory
    ));
}

fn usm_is_sampled(rig: &Rig) {
    let program = build(rig);
    let rows = pitched(rig, [4, 2, 1]);
    let mut packed = rows.at(Pointer::leak(numbers(8)));
    packed.shape.rowPitch = 0;
    assert_eq!(
        try_copy(rig, rows, packed, whole(rows.size)),
        UR_RESULT_SUCCESS
    );
    let handle = rows.sampled(rig, filtering());
    assert_eq!(
        look_up(rig, program, c"sample_plane", handle, [1.0; 3])[0],
        3.5
    );

    let line = Pixels::of_image(Default::default(), UR_MEM_TYPE_IMAGE1D, [4, 1, 1]);
    let handle = line.at(Pointer(rows.memory.0)).sampled(rig, sampling());
    assert_eq!(
        look_up(rig, program, c"fetch_line", handle, [2.0; 3])[0],
        3.0
    );

    let mut taller = rows;
    taller.shape.height = 1000;
    fails!(
        IMAGE_SIZE,
        urBindlessImagesSampledImageCreateExp(
            rig.context,
            rig.device,
            taller.memory,
            &FORMAT,
            &taller.shape,
            &sampling(),
            &mut Default::default()
        )
    );
}

/// The functions that say what is supported agree with the refusals.
fn bad_shapes_and_formats_are_refused(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_BINDLESS_IMAGES_SUPPORT_EXP);
    let refuses = |format, shape: ur_image_desc_t, code, words: &str| {
        assert_eq!(try_allocate(rig, format, shape), code, "{words}");
        mentions(last_message(), words);
        let opaque = UR_EXP_IMAGE_MEM_TYPE_OPAQUE_HANDLE;
        let (context, device) = (rig.context, rig.device);
        let answers: [ur_bool_t; 2] = [
            make!(urBindlessImagesGetImageMemoryHandleTypeSupportExp(
                context, device, &shape, &format, opaque
            )),
            make!(urBindlessImagesGetImageUnsampledHandleSupportExp(
                context, device, &shape, &format, opaque
            )),
        ];
        assert_eq!(answers.map(bool::from), [false; 2], "{words}");
    };
    for (kind, size, words) in [
        (UR_MEM_TYPE_IMAGE2D, [4, 0, 1], "that is 0"),
        (UR_MEM_TYPE_IMAGE2D, [1 << 30, 1, 1], "too large"),
        (UR_MEM_TYPE_IMAGE3D, [1, 1, usize::MAX], "too large"),
        (UR_MEM_TYPE_IMAGE_CUBEMAP_EXP, [4, 5, 6], "square"),
    ] {
        refuses(FORMAT, describe(kind, size), IMAGE_SIZE, words);
    }
    let too_many_levels = ur_image_desc_t {
        numMipLevel: 3,
        ..image_shape()
    };
    refuses(FORMAT, too_many_levels, IMAGE_SIZE, "at most 2 levels");
    let unknown_type = describe(ur_mem_type_t(UNKNOWN_ENUMERATOR as u32), [1; 3]);
    let result = try_allocate(rig, FORMAT, unknown_type);
    assert_eq!(result, UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    let three_floats = ur_image_format_t {
        channelOrder: UR_IMAGE_CHANNEL_ORDER_RGB,
        ..FORMAT
    };
    let unsupported = UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT;
    refuses(three_floats, image_shape(), unsupported, "add a fourth");

    let image = Pixels::allocate(rig, UR_MEM_TYPE_IMAGE2D, [3, 2, 1]);
    fails!(
        UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        urBindlessImagesUnsampledImageCreateExp(
            rig.context,
            rig.device,
            image.memory,
            &IMAGE_FORMAT,
            &image.shape,
            &mut Default::default()
        )
    );
}

fn bad_copies_are_refused(rig: &Rig) {
    const SIZE: [usize; 3] = [4, 3, 1];
    let image = Pixels::numbered(rig, UR_MEM_TYPE_IMAGE2D, SIZE);
    let host = image.at(Pointer::leak(vec![0f32; 100]));
    for origin in [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, usize::MAX, 0]] {
        let past_the_edge = region(origin, [0; 3], SIZE);
        assert_eq!(try_copy(rig, image, host, past_the_edge), IMAGE_SIZE);
    }
    let mut part_of_a_pixel = whole(SIZE);
    part_of_a_pixel.copyExtent.width = 3;
    assert_eq!(try_copy(rig, image, host, part_of_a_pixel), VALUE);
    let mut unknown_type = host;
    unknown_type.shape.r#type = ur_mem_type_t(UNKNOWN_ENUMERATOR as u32);
    let result = try_copy(rig, image, unknown_type, whole(SIZE));
    assert_eq!(result, UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    let small = image.at(rig.allocate(PIXEL));
    assert_eq!(try_copy(rig, small, image, whole(SIZE)), IMAGE_SIZE);
    assert_eq!(image.read(rig), numbers(12));
}

fn stale_handles_are_refused(rig: &Rig) {
    let (context, device) = (rig.context, rig.device);
    let image = Pixels::allocate(rig, UR_MEM_TYPE_IMAGE2D, [3, 2, 1]);
    let (query, no_size) = (UR_IMAGE_INFO_WIDTH, null_mut());
    fails!(
        UR_RESULT_ERROR_INVALID_NULL_POINTER,
        urBindlessImagesImageGetInfoExp(context, image.memory, query, null_mut(), no_size)
    );
    let handle = image.unsampled(rig);
    let destroy = || {
        call!(urBindlessImagesUnsampledImageHandleDestroyExp(
            context, device, handle
        ))
    };
    fails!(
        VALUE,
        urBindlessImagesSampledImageHandleDestroyExp(context, device, handle)
    );
    assert_eq!([destroy(), destroy()], [UR_RESULT_SUCCESS, VALUE]);

    image.free(rig);
    let message = fails!(
        VALUE,
        urBindlessImagesImageFreeExp(context, device, image.memory)
    );
    mentions(message, "freed already");
    let host = image.at(zeroes());
    assert_eq!(try_copy(rig, host, image, whole(image.size)), VALUE);
}

fn freed_memory_serves_its_pending_commands(rig: &Rig) {
    let image = Pixels::numbered(rig, UR_MEM_TYPE_IMAGE2D, [3, 2, 1]);
    let out = rig.upload(&[0f32; 6]);
    let gate = Gate::close(rig, rig.queue);
    let result = try_copy(rig, image.at(out), image, whole(image.size));
    assert_eq!(result, UR_RESULT_SUCCESS);
    image.free(rig);
    gate.open();
    rig.holds(out, &numbers(6));
}
