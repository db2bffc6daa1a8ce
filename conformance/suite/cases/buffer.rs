use super::*;

cases!(
    buffers_are_written_copied_and_read,
    fills_take_any_pattern,
    rectangles_move_between_host_and_buffers,
    mappings_read_and_write,
    a_buffer_may_use_host_memory,
    host_memory_is_the_buffer,
    buffers_may_share_host_memory,
    sub_buffers_share_their_parent_s_bytes,
    a_released_buffer_serves_queued_work,
    ranges_past_the_end_are_refused,
    buffers_describe_themselves
);

fn buffers_are_written_copied_and_read(rig: &Rig) {
    let (from, to) = (rig.buffer(&[0; 4]), rig.buffer(&[9; 4]));
    enqueue!(urEnqueueMemBufferWrite(
        rig.queue,
        from,
        true.into(),
        4,
        12,
        [1, 2, 3].as_ptr().cast()
    ));
    enqueue!(urEnqueueMemBufferCopy(rig.queue, from, to, 8, 4, 8));
    assert_eq!(rig.read::<i32>(to), [9, 2, 3, 9]);
}

fn fills_take_any_pattern(rig: &Rig) {
    for length in [1, 2, 3, 4, 8, 12, 16, 128, 1000] {
        let (pattern, buffer) = (random_bytes(length), rig.buffer(&vec![0u8; 102 * length]));
        enqueue!(urEnqueueMemBufferFill(
            rig.queue,
            buffer,
            pattern.as_ptr().cast(),
            length,
            length,
            100 * length
        ));
        assert!(
            rig.read::<u8>(buffer)
                == [vec![0; length], pattern.repeat(100), vec![0; length]].concat(),
            "{length}"
        );
    }
}

fn rectangles_move_between_host_and_buffers(rig: &Rig) {
    let (at, region) = (
        |x, y, z| ur_rect_offset_t { x, y, z },
        ur_rect_region_t {
            width: 3,
            height: 2,
            depth: 2,
        },
    );
    let (mut source, mut result) = (random_bytes(8 * 4 * 3), [0u8; 12]);
    let (one, other) = (
        rig.buffer(&[0u8; 16 * 4 * 4]),
        rig.buffer(&[0u8; 5 * 3 * 3]),
    );
    let (queue, from, to) = (
        rig.queue,
        source.as_mut_ptr().cast(),
        result.as_mut_ptr().cast(),
    );
    enqueue!(urEnqueueMemBufferWriteRect(
        queue,
        one,
        false.into(),
        at(2, 1, 2),
        at(4, 2, 1),
        region,
        16,
        64,
        8,
        32,
        from
    ));
    enqueue!(urEnqueueMemBufferCopyRect(
        queue,
        one,
        other,
        at(2, 1, 2),
        at(1, 1, 1),
        region,
        16,
        64,
        5,
        15
    ));
    enqueue!(urEnqueueMemBufferReadRect(
        queue,
        other,
        true.into(),
        at(1, 1, 1),
        at(0, 0, 0),
        region,
        5,
        15,
        0,
        0,
        to
    ));
    assert_eq!(
        result[..],
        [52, 60, 84, 92].map(|row| &source[row..row + 3]).concat()
    );
    assert_eq!(rig.read::<u8>(other)[21..24], result[..3]);
}

fn map(rig: &Rig, buffer: ur_mem_handle_t, flags: ur_map_flags_t) -> Pointer {
    let start: *mut c_void = make!(urEnqueueMemBufferMap(
        rig.queue,
        buffer,
        true.into(),
        flags,
        4,
        8,
        0,
        null(),
        null_mut()
    ));
    Pointer::of(start)
}

fn mappings_read_and_write(rig: &Rig) {
    let buffer = rig.buffer(&[1, 2, 3, 4]);
    let mapped = map(rig, buffer, UR_MAP_FLAG_READ | UR_MAP_FLAG_WRITE);
    assert_eq!(mapped.on_host::<i32>(2), [2, 3]);
    mapped.on_host(2)[1] = 30;
    enqueue!(urEnqueueMemUnmap(rig.queue, buffer, mapped.raw()));
    assert_eq!(rig.read::<i32>(buffer), [1, 2, 30, 4]);
    let mapped = map(rig, buffer, UR_MAP_FLAG_WRITE_INVALIDATE_REGION);
    mapped.on_host(2).fill(7);
    enqueue!(urEnqueueMemUnmap(rig.queue, buffer, mapped.raw()));
    assert_eq!(rig.read::<i32>(buffer), [1, 7, 7, 4]);
}

fn a_buffer_may_use_host_memory(rig: &Rig) {
    let host = Pointer::of(vec![1, 2, 3, 4].leak().as_ptr());
    let properties = ur_buffer_properties_t {
        pHost: host.raw(),
        ..ur_buffer_properties_t::empty()
    };
    let buffer = make!(urMemBufferCreate(
        rig.context,
        UR_MEM_FLAG_USE_HOST_POINTER,
        16,
        &properties
    ));
    rig.launch(
        rig.kernel(c"affine"),
        [Arg::Buffer(buffer), 10.into(), 0.into()],
    )
    .over(&[4])
    .run();
    assert_eq!(map(rig, buffer, UR_MAP_FLAG_READ), host.plus(4));
    assert_eq!(host.plus(4).on_host::<i32>(2), [20, 30]);
    fails!(
        UR_RESULT_ERROR_INVALID_HOST_PTR,
        urMemBufferCreate(
            rig.context,
            UR_MEM_FLAG_USE_HOST_POINTER,
            16,
            null(),
            &mut Default::default()
        )
    );
}

fn sub_buffers_share_their_parent_s_bytes(rig: &Rig) {
    let (whole, kind) = (rig.buffer(&[1; 3072]), UR_BUFFER_CREATE_TYPE_REGION);
    let region = |origin| ur_buffer_region_t {
        origin,
        size: 4096,
        ..ur_buffer_region_t::empty()
    };
    let part = make!(urMemBufferPartition(
        whole,
        UR_MEM_FLAG_READ_WRITE,
        kind,
        &region(4096)
    ));
    rig.launch(
        rig.kernel(c"affine"),
        [Arg::Buffer(part), 1.into(), 1.into()],
    )
    .over(&[1024])
    .run();
    assert!(rig.read::<i32>(whole) == [[1; 1024], [2; 1024], [1; 1024]].concat());
    fails!(
        UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
        urMemBufferPartition(
            whole,
            UR_MEM_FLAG_READ_WRITE,
            kind,
            &region(12288),
            &mut Default::default()
        )
    );
    ok!(urMemRelease(whole));
    assert!(rig.read::<i32>(part) == [2; 1024]);
}

fn a_released_buffer_serves_queued_work(rig: &Rig) {
    let (term, sum) = (rig.buffer(&[21; 4096]), rig.allocate(4 * 4096));
    let add = rig
        .launch(
            rig.kernel(c"add"),
            [sum.into(), Arg::Buffer(term), Arg::Buffer(term)],
        )
        .over(&[4096]);
    rig.slow(sum, 0).run();
    add.run();
    ok!(urMemRelease(term));
    rig.buffer(&[-1; 4096]);
    rig.holds(sum, &[42; 4096]);
}

fn ranges_past_the_end_are_refused(rig: &Rig) {
    let (buffer, mut host) = (rig.buffer(&[0; 4]), [0u8; 32]);
    for (offset, size) in [(0, 17), (16, 1), (usize::MAX, 2)] {
        let (queue, to) = (rig.queue, host.as_mut_ptr().cast());
        let sentence = fails!(
            UR_RESULT_ERROR_INVALID_SIZE,
            urEnqueueMemBufferRead(
                queue,
                buffer,
                true.into(),
                offset,
                size,
                to,
                0,
                null(),
                null_mut()
            )
        );
        mentions(sentence, "16");
    }
    fails!(
        UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
        urMemBufferCreate(
            rig.context,
            UR_MEM_FLAG_READ_WRITE,
            0,
            null(),
            &mut Default::default()
        )
    );
}

fn buffers_describe_themselves(rig: &Rig) {
    let buffer = rig.buffer(&[0; 5]);
    ask!(urMemGetInfo(buffer, UR_MEM_INFO_SIZE)).is(20usize);
    ask!(urMemGetInfo(buffer, UR_MEM_INFO_CONTEXT)).is(rig.context);
    counts_references!(
        buffer,
        urMemRetain,
        urMemRelease,
        urMemGetInfo,
        UR_MEM_INFO_REFERENCE_COUNT
    );
}

fn over(rig: &Rig, host: Pointer, bytes: usize) -> ur_mem_handle_t {
    let properties = ur_buffer_properties_t {
        pHost: host.raw(),
        ..ur_buffer_properties_t::empty()
    };
    make!(urMemBufferCreate(
        rig.context,
        UR_MEM_FLAG_USE_HOST_POINTER,
        bytes,
        &properties
    ))
}

fn whole_pages(count: usize) -> Pointer {
    Pointer(
        Pointer::of(vec![0u8; (count + 1) << 12].leak().as_mut_ptr())
            .0
            .next_multiple_of(1 << 12),
    )
}

fn host_memory_is_the_buffer(rig: &Rig) {
    if rig.backend == UR_BACKEND_OPENCL && rig.is_gpu() {
        skip("OpenCL lets a GPU keep a copy");
    }
    let host = whole_pages(1);
    let buffer = over(rig, host, 4096);
    host.on_host(1024).fill(20);
    rig.launch(
        rig.kernel(c"affine"),
        [Arg::Buffer(buffer), 2.into(), 2.into()],
    )
    .over(&[1024])
    .run();
    rig.finish();
    assert_eq!(host.on_host::<i32>(1024), [42; 1024]);
}

/// The second lies inside the first, the third shares only a page with it, and the last overlaps both.
fn buffers_may_share_host_memory(rig: &Rig) {
    let (host, values) = (whole_pages(4), counting(4096));
    host.on_host(4096).copy_from_slice(&values);
    let ranges = [0..1500, 32..64, 1600..2000, 1024..3000];
    let buffers = ranges
        .clone()
        .map(|range| over(rig, host.plus(4 * range.start), 4 * range.len()));
    for (buffer, range) in buffers.into_iter().zip(ranges) {
        assert!(
            rig.read::<i32>(buffer) == values[range.clone()],
            "{range:?}"
        );
        ok!(urMemRelease(buffer));
    }
}
