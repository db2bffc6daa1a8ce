//! Buffers: their transfers, mappings and sub-buffers, and buffers over the program's own memory.
//!
//! Offsets and sizes in the calls are in bytes, and most buffers hold `i32`s.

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
    let from = rig.buffer(&[0; 4]);
    let to = rig.buffer(&[9; 4]);
    let values = [1, 2, 3].as_ptr().cast();
    enqueue!(urEnqueueMemBufferWrite(
        rig.queue, from, BLOCKING, 4, 12, values
    ));
    enqueue!(urEnqueueMemBufferCopy(rig.queue, from, to, 8, 4, 8));
    assert_eq!(rig.read::<i32>(to), [9, 2, 3, 9]);
}

/// A fill takes a pattern of any length, and leaves the bytes on both sides alone.
fn fills_take_any_pattern(rig: &Rig) {
    for length in [1, 2, 3, 4, 8, 12, 16, 128, 1000] {
        let pattern = random_bytes(length);
        let margin = vec![0; length];
        let buffer = rig.buffer(&vec![0u8; 102 * length]);
        enqueue!(urEnqueueMemBufferFill(
            rig.queue,
            buffer,
            pattern.as_ptr().cast(),
            length,
            margin.len(),
            100 * length
        ));
        let expected = [&margin[..], &pattern.repeat(100), &margin].concat();
        assert!(rig.read::<u8>(buffer) == expected, "{length}");
    }
}

/// A box of bytes goes from the host through two buffers and back, with other pitches in each.
fn rectangles_move_between_host_and_buffers(rig: &Rig) {
    let at = |x, y, z| ur_rect_offset_t { x, y, z };
    let region = ur_rect_region_t {
        width: 3,
        height: 2,
        depth: 2,
    };
    // Each size is the bytes of a row, times the rows of a slice, times the slices.
    let mut source = random_bytes(8 * 4 * 3);
    let one = rig.buffer(&[0u8; 16 * 4 * 4]);
    let other = rig.buffer(&[0u8; 5 * 3 * 3]);
    let mut result = [0u8; 3 * 2 * 2];
    enqueue!(urEnqueueMemBufferWriteRect(
        rig.queue,
        one,
        NON_BLOCKING,
        at(2, 1, 2),
        at(4, 2, 1),
        region,
        16,
        16 * 4,
        8,
        8 * 4,
        source.as_mut_ptr().cast()
    ));
    enqueue!(urEnqueueMemBufferCopyRect(
        rig.queue,
        one,
        other,
        at(2, 1, 2),
        at(1, 1, 1),
        region,
        16,
        16 * 4,
        5,
        5 * 3
    ));
    // Pitches of 0 pack the rows.
    enqueue!(urEnqueueMemBufferReadRect(
        rig.queue,
        other,
        BLOCKING,
        at(1, 1, 1),
        at(0, 0, 0),
        region,
        5,
        5 * 3,
        0,
        0,
        result.as_mut_ptr().cast()
    ));
    let source_rows = [52, 60, 84, 92].map(|start| &source[start..start + 3]);
    assert_eq!(result[..], source_rows.concat());
    assert_eq!(rig.read::<u8>(other)[21..24], result[..3]);
}

/// Maps the second and the third `i32`.
fn map_middle(rig: &Rig, buffer: ur_mem_handle_t, flags: ur_map_flags_t) -> Pointer {
    let start: *mut c_void = make!(urEnqueueMemBufferMap(
        rig.queue,
        buffer,
        BLOCKING,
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
    let mapped = map_middle(rig, buffer, UR_MAP_FLAG_READ | UR_MAP_FLAG_WRITE);
    assert_eq!(mapped.on_host::<i32>(2), [2, 3]);
    mapped.on_host(2)[1] = 30;
    enqueue!(urEnqueueMemUnmap(rig.queue, buffer, mapped.raw()));
    assert_eq!(rig.read::<i32>(buffer), [1, 2, 30, 4]);

    let mapped = map_middle(rig, buffer, UR_MAP_FLAG_WRITE_INVALIDATE_REGION);
    mapped.on_host(2).fill(7);
    enqueue!(urEnqueueMemUnmap(rig.queue, buffer, mapped.raw()));
    assert_eq!(rig.read::<i32>(buffer), [1, 7, 7, 4]);
}

fn buffer_over(rig: &Rig, host: Pointer, bytes: usize) -> ur_mem_handle_t {
    let properties = ur_buffer_properties_t {
        pHost: host.raw(),
        ..ur_buffer_properties_t::empty()
    };
    let flags = UR_MEM_FLAG_USE_HOST_POINTER;
    make!(urMemBufferCreate(rig.context, flags, bytes, &properties))
}

/// Mapping such a buffer gives the program's own memory, with a kernel's results in it.
fn a_buffer_may_use_host_memory(rig: &Rig) {
    let host = Pointer::leak(vec![1, 2, 3, 4]);
    let buffer = buffer_over(rig, host, 16);
    rig.affine(buffer, 4, 10, 0).run();
    assert_eq!(map_middle(rig, buffer, UR_MAP_FLAG_READ), host.plus(4));
    assert_eq!(host.plus(4).on_host::<i32>(2), [20, 30]);

    let flags = UR_MEM_FLAG_USE_HOST_POINTER;
    fails!(
        UR_RESULT_ERROR_INVALID_HOST_PTR,
        urMemBufferCreate(rig.context, flags, 16, null(), &mut Default::default())
    );
}

/// A kernel and the host see each other's writes with no mapping.
fn host_memory_is_the_buffer(rig: &Rig) {
    if rig.backend == UR_BACKEND_OPENCL && rig.is_gpu() {
        skip("OpenCL lets a GPU keep a copy");
    }
    let host = host_pages(1);
    let buffer = buffer_over(rig, host, 4096);
    host.on_host(1024).fill(20);
    rig.affine(buffer, 1024, 2, 2).run();
    rig.finish();
    assert_eq!(host.on_host::<i32>(1024), [42; 1024]);
}

/// Buffers over overlapping memory each hold its values, and outlive each other.
fn buffers_may_share_host_memory(rig: &Rig) {
    let host = host_pages(4);
    let values = counting(4096);
    host.on_host(4096).copy_from_slice(&values);
    // The second lies inside the first, the third shares only a page with it, and the last overlaps
    // both of those.
    let ranges = [0..1500, 32..64, 1600..2000, 1024..3000];
    let mut buffers = Vec::new();
    for range in &ranges {
        let start = host.plus(4 * range.start);
        buffers.push(buffer_over(rig, start, 4 * range.len()));
    }
    for (buffer, range) in buffers.into_iter().zip(ranges) {
        let expected = &values[range.clone()];
        assert!(rig.read::<i32>(buffer) == expected, "{range:?}");
        ok!(urMemRelease(buffer));
    }
}

/// A sub-buffer also must lie inside its parent, and keeps it alive.
fn sub_buffers_share_their_parent_s_bytes(rig: &Rig) {
    let whole = rig.buffer(&[1; 3072]);
    let middle = rig.sub_buffer(whole, 4096, 4096);
    rig.affine(middle, 1024, 1, 1).run();
    assert!(rig.read::<i32>(whole) == [[1; 1024], [2; 1024], [1; 1024]].concat());

    let past_the_end = ur_buffer_region_t {
        origin: 3 * 4096,
        size: 4096,
        ..ur_buffer_region_t::empty()
    };
    fails!(
        UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
        urMemBufferPartition(
            whole,
            UR_MEM_FLAG_READ_WRITE,
            UR_BUFFER_CREATE_TYPE_REGION,
            &past_the_end,
            &mut Default::default()
        )
    );

    ok!(urMemRelease(whole));
    assert!(rig.read::<i32>(middle) == [2; 1024]);
}

fn a_released_buffer_serves_queued_work(rig: &Rig) {
    let term = rig.buffer(&[21; 4096]);
    let sum = rig.allocate(4 * 4096);
    let add = rig.launch(rig.kernel(c"add"), [sum.into(), term.into(), term.into()]);
    rig.slow(sum, 0).run();
    add.over(&[4096]).run();
    ok!(urMemRelease(term));
    // If the memory had gone back too early, this buffer could take it.
    rig.buffer(&[-1; 4096]);
    rig.holds(sum, &[42; 4096]);
}

/// The message gives the buffer's size. An empty buffer is refused too.
fn ranges_past_the_end_are_refused(rig: &Rig) {
    let buffer = rig.buffer(&[0; 4]);
    let to = zeroes().raw();
    for (offset, size) in [(0, 17), (16, 1), (usize::MAX, 2)] {
        let message = enqueue_fails!(
            UR_RESULT_ERROR_INVALID_SIZE,
            urEnqueueMemBufferRead(rig.queue, buffer, BLOCKING, offset, size, to)
        );
        mentions(message, "16");
    }

    let flags = UR_MEM_FLAG_READ_WRITE;
    fails!(
        UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
        urMemBufferCreate(rig.context, flags, 0, null(), &mut Default::default())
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
