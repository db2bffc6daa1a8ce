//! Unified shared memory: its kinds, its transfers, and memory that comes from elsewhere.
//!
//! `free.rs` and `pool.rs` have what happens to it after a free.

use super::*;

cases!(
    host_and_shared_memory_work_where_claimed,
    allocations_describe_themselves,
    allocations_are_aligned,
    bad_allocations_and_frees_are_refused,
    fills_take_any_pattern,
    rectangles_are_filled_and_copied,
    large_copies_keep_their_place_in_the_queue,
    hints_change_no_contents,
    a_context_copies_without_a_queue,
    host_memory_can_be_registered,
    virtual_memory_is_mapped_and_protected,
    another_process_opens_device_memory
);

pub fn kind_of(rig: &Rig, memory: Pointer) -> ur_usm_type_t {
    let query = UR_USM_ALLOC_INFO_TYPE;
    ask!(urUSMGetMemAllocInfo(rig.context, memory.raw(), query)).value()
}

fn size_of_allocation(rig: &Rig, memory: Pointer) -> usize {
    let query = UR_USM_ALLOC_INFO_SIZE;
    ask!(urUSMGetMemAllocInfo(rig.context, memory.raw(), query)).value()
}

fn try_allocate(rig: &Rig, bytes: usize, align: u32) -> Result<Pointer, ur_result_t> {
    let desc = ur_usm_desc_t {
        align,
        ..ur_usm_desc_t::empty()
    };
    let mut start = null_mut();
    call!(urUSMDeviceAlloc(
        rig.context,
        rig.device,
        &desc,
        NO_POOL,
        bytes,
        &mut start
    ))
    .ok()?;
    Ok(Pointer::of(start))
}

pub fn allocate_aligned(rig: &Rig, bytes: usize, align: u32) -> Pointer {
    try_allocate(rig, bytes, align).unwrap()
}

/// Where a kind is not claimed, allocating it fails with a message that says what the driver lacks.
fn host_and_shared_memory_work_where_claimed(rig: &Rig) {
    for (kind, claim) in [
        (UR_USM_TYPE_HOST, UR_DEVICE_INFO_USM_HOST_SUPPORT),
        (UR_USM_TYPE_SHARED, UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT),
    ] {
        let mut start = null_mut();
        let result = if kind == UR_USM_TYPE_HOST {
            call!(urUSMHostAlloc(
                rig.context,
                null(),
                NO_POOL,
                400,
                &mut start
            ))
        } else {
            call!(urUSMSharedAlloc(
                rig.context,
                rig.device,
                null(),
                NO_POOL,
                400,
                &mut start
            ))
        };
        if rig.has(claim) {
            assert_eq!(result, UR_RESULT_SUCCESS, "{kind:?}");
            let memory = Pointer::of(start);
            assert_eq!(kind_of(rig, memory), kind);
            memory.on_host(100).fill(20);
            wait(rig.affine(memory, 100, 2, 2).event());
            assert_eq!(memory.on_host::<i32>(100), [42; 100]);
            rig.free(memory);
        } else {
            assert_ne!(result, UR_RESULT_SUCCESS, "{kind:?}");
            mentions(last_message(), "SVM");
        }
    }
}

/// Any address inside an allocation finds it. Freed and ordinary memory are of an unknown kind.
fn allocations_describe_themselves(rig: &Rig) {
    let memory = rig.allocate(1000);
    let last_byte = memory.plus(999);
    assert_eq!(kind_of(rig, last_byte), UR_USM_TYPE_DEVICE);
    let query = UR_USM_ALLOC_INFO_BASE_PTR;
    ask!(urUSMGetMemAllocInfo(rig.context, last_byte.raw(), query)).is(memory.0);
    assert_eq!(size_of_allocation(rig, memory), 1000);
    let query = UR_USM_ALLOC_INFO_DEVICE;
    ask!(urUSMGetMemAllocInfo(rig.context, memory.raw(), query)).is(rig.device);

    rig.free(memory);
    assert_eq!(kind_of(rig, memory), UR_USM_TYPE_UNKNOWN);
    let on_the_stack = Pointer::of(&memory);
    assert_eq!(kind_of(rig, on_the_stack), UR_USM_TYPE_UNKNOWN);
}

/// A pitched allocation also has room for all its rows.
fn allocations_are_aligned(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_USM_DEVICE_SUPPORT);
    for align in [1, 16, 128, 4096, 1 << 16] {
        let memory = allocate_aligned(rig, 100, align);
        assert!(memory.0.is_multiple_of(align as usize));
        rig.affine(memory, 25, 0, 7).run();
        rig.holds(memory, &[7; 25]);
        rig.free(memory);
    }

    let width = 100;
    let rows = 3;
    let mut start = null_mut();
    let pitch: usize = make!(urUSMPitchedAllocExp(
        rig.context,
        rig.device,
        null(),
        NO_POOL,
        width,
        rows,
        4,
        &mut start
    ));
    assert!(pitch >= width);
    assert!(size_of_allocation(rig, Pointer::of(start)) >= rows * pitch);
}

fn bad_allocations_and_frees_are_refused(rig: &Rig) {
    let memory = rig.allocate(64);
    for bytes in [0, usize::MAX] {
        let result = try_allocate(rig, bytes, 0);
        assert_eq!(result, Err(UR_RESULT_ERROR_INVALID_USM_SIZE));
    }
    assert_eq!(try_allocate(rig, 64, 3), Err(UR_RESULT_ERROR_INVALID_VALUE));
    assert!(try_allocate(rig, 1 << 50, 0).is_err());

    let code = UR_RESULT_ERROR_INVALID_MEM_OBJECT;
    fails!(code, urUSMFree(rig.context, memory.plus(4).raw()));
    rig.free(memory);
    let message = fails!(code, urUSMFree(rig.context, memory.raw()));
    mentions(message, "freed already");
}

/// A fill takes a pattern of any length at any address, and leaves the bytes on both sides alone.
/// Its size must be a multiple of the pattern's.
fn fills_take_any_pattern(rig: &Rig) {
    let lengths_and_offsets = [
        (1, 1),
        (2, 2),
        (3, 1),
        (4, 4),
        (4, 1),
        (8, 8),
        (16, 16),
        (24, 8),
        (128, 128),
        (4097, 0),
    ];
    for queue in ORDERS.map(|order| rig.new_queue(order)) {
        for (length, offset) in lengths_and_offsets {
            let pattern = random_bytes(length);
            let repeats = 100_000 / length;
            let bytes = length * repeats;
            let memory = rig.upload(&vec![0u8; offset + bytes + 1]);
            let to = memory.plus(offset).raw();
            let from = pattern.as_ptr().cast();
            wait(event!(urEnqueueUSMFill(queue, to, length, from, bytes)));
            let expected = [vec![0; offset], pattern.repeat(repeats), vec![0]].concat();
            rig.holds(memory, &expected);
        }
    }

    let memory = rig.allocate(8);
    enqueue_fails!(
        UR_RESULT_ERROR_INVALID_SIZE,
        urEnqueueUSMFill(rig.queue, memory.raw(), 3, zeroes().raw(), 8)
    );
}

fn rectangles_are_filled_and_copied(rig: &Rig) {
    const ROWS: usize = 7;
    let queue = rig.queue;
    // The number in each name is the pitch.
    let pitch_10 = rig.upload(&[0u8; 10 * ROWS]);
    let pitch_8 = rig.upload(&[9u8; 8 * ROWS]);
    let mut pitch_6 = [0u8; 6 * ROWS];

    let pattern = [1u8, 2, 3].as_ptr().cast();
    enqueue!(urEnqueueUSMFill2D(
        queue,
        pitch_10.raw(),
        10,
        3,
        pattern,
        6,
        ROWS
    ));
    rig.holds(pitch_10, &[1u8, 2, 3, 1, 2, 3, 0, 0, 0, 0].repeat(ROWS));

    let from = pitch_10.plus(1).raw();
    enqueue!(urEnqueueUSMMemcpy2D(
        queue,
        NON_BLOCKING,
        pitch_8.raw(),
        8,
        from,
        10,
        5,
        ROWS
    ));
    let to = pitch_6.as_mut_ptr().cast();
    enqueue!(urEnqueueUSMMemcpy2D(
        queue,
        BLOCKING,
        to,
        6,
        pitch_8.raw(),
        8,
        6,
        ROWS
    ));
    assert_eq!(pitch_6[..], [2, 3, 1, 2, 3, 9].repeat(ROWS));
}

/// A kernel's result goes to the host, back to the device and to the host again, with no wait.
fn large_copies_keep_their_place_in_the_queue(rig: &Rig) {
    for bytes in [1 << 20, (70 << 20) + 13] {
        let mut expected = random_bytes(bytes);
        let mut between = vec![0u8; bytes];
        let mut result = vec![0u8; bytes];
        let first_block = rig.upload(&expected);
        let second_block = rig.allocate(bytes);
        let on_host = Pointer::of(between.as_mut_ptr());

        rig.slow(first_block, 7).run();
        enqueue_copy(rig.queue, on_host, first_block, bytes);
        enqueue_copy(rig.queue, second_block, on_host, bytes);
        enqueue_copy(
            rig.queue,
            Pointer::of(result.as_mut_ptr()),
            second_block,
            bytes,
        );
        rig.finish();
        expected[..4].copy_from_slice(&7i32.to_ne_bytes());
        assert!(result == expected, "{bytes} bytes");
    }
}

/// Every advice and prefetch is accepted for shared and device memory, and none for a null pointer.
fn hints_change_no_contents(rig: &Rig) {
    const BYTES: usize = 4096;
    let queue = rig.queue;
    let code = UR_RESULT_ERROR_INVALID_NULL_POINTER;
    enqueue_fails!(
        code,
        urEnqueueUSMPrefetch(queue, null(), 4, Default::default())
    );
    fails!(
        code,
        urEnqueueUSMAdvise(queue, null(), 4, UR_USM_ADVICE_FLAG_DEFAULT, null_mut())
    );

    rig.need(UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT);
    let values = [5; BYTES / 4];
    let start: *mut c_void = make!(urUSMSharedAlloc(
        rig.context,
        rig.device,
        null(),
        NO_POOL,
        BYTES
    ));
    let shared = Pointer::of(start);
    shared.on_host(values.len()).copy_from_slice(&values);
    for memory in [shared, rig.upload(&values)] {
        for &advice in ur_usm_advice_flags_t::KNOWN {
            wait(make!(urEnqueueUSMAdvise(
                queue,
                memory.raw(),
                BYTES,
                advice
            )));
        }
        for &direction in ur_usm_migration_flags_t::KNOWN {
            enqueue!(urEnqueueUSMPrefetch(queue, memory.raw(), BYTES, direction));
        }
        rig.holds(memory, &values);
    }
}

fn a_context_copies_without_a_queue(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_USM_CONTEXT_MEMCPY_SUPPORT_EXP);
    let to = rig.upload(&[0, 0]);
    let from = rig.upload(&[4, 2]);
    ok!(urUSMContextMemcpyExp(rig.context, to.raw(), from.raw(), 8));
    rig.holds(to, &[4, 2]);
}

/// A kernel can use registered memory, and it can be unregistered only once.
fn host_memory_can_be_registered(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_USM_HOST_ALLOC_REGISTER_SUPPORT_EXP);
    let host = host_pages(1);
    host.on_host(1024).fill(20);
    ok!(urUSMHostAllocRegisterExp(
        rig.context,
        host.raw(),
        4096,
        null()
    ));
    wait(rig.affine(host, 1024, 2, 2).event());
    ok!(urUSMHostAllocUnregisterExp(rig.context, host.raw()));
    fails!(
        UR_RESULT_ERROR_INVALID_VALUE,
        urUSMHostAllocUnregisterExp(rig.context, host.raw())
    );
    assert_eq!(host.on_host::<i32>(1024), [42; 1024]);
}

/// One physical page is mapped twice. What is written through one view shows in the other, which
/// has been made read-only.
fn virtual_memory_is_mapped_and_protected(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_VIRTUAL_MEMORY_SUPPORT);
    let context = rig.context;
    let page = rig.page_bytes();
    fails!(
        UR_RESULT_ERROR_INVALID_SIZE,
        urPhysicalMemCreate(
            context,
            rig.device,
            page + 1,
            null(),
            &mut Default::default()
        )
    );

    let start: *mut c_void = make!(urVirtualMemReserve(context, null(), 2 * page));
    let written = Pointer::of(start);
    let protected = written.plus(page);
    let physical = make!(urPhysicalMemCreate(context, rig.device, page, null()));
    let read_write = UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE;
    for view in [written, protected] {
        ok!(urVirtualMemMap(
            context,
            view.raw(),
            page,
            physical,
            0,
            read_write
        ));
    }
    ask!(urPhysicalMemGetInfo(physical, UR_PHYSICAL_MEM_INFO_SIZE)).is(page);
    wait(rig.affine(written, 16, 0, 42).event());

    let read_only = UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY;
    ok!(urVirtualMemSetAccess(
        context,
        protected.raw(),
        page,
        read_only
    ));
    let query = UR_VIRTUAL_MEM_INFO_ACCESS_MODE;
    ask!(urVirtualMemGetInfo(context, protected.raw(), page, query)).is(read_only);
    rig.holds(protected, &[42; 16]);

    for view in [written, protected] {
        ok!(urVirtualMemUnmap(context, view.raw(), page));
    }
    counts_references!(
        physical,
        urPhysicalMemRetain,
        urPhysicalMemRelease,
        urPhysicalMemGetInfo,
        UR_PHYSICAL_MEM_INFO_REFERENCE_COUNT
    );
    ok!(urVirtualMemFree(context, start, 2 * page));
}

/// The case starts itself again as the other process, whose kernel changes the memory.
fn another_process_opens_device_memory(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_IPC_MEMORY_SUPPORT_EXP);
    match token_from_parent() {
        Some(token) => change_shared_memory(rig, token),
        None => share_memory(rig),
    }
}

fn share_memory(rig: &Rig) {
    // With a block before it, the memory need not be at the start of the driver's own allocation.
    let _neighbour = rig.upload(&[0; 4]);
    let memory = rig.upload(&[20; 4]);
    let mut token = null_mut();
    let bytes = make!(urIPCGetMemHandleExp(rig.context, memory.raw(), &mut token));
    fails!(
        UR_RESULT_ERROR_INVALID_VALUE,
        urIPCOpenMemHandleExp(rig.context, rig.device, token, bytes - 1, &mut null_mut())
    );

    run_again_with_token(Pointer::of(token).on_host(bytes));
    ok!(urIPCPutMemHandleExp(rig.context, token));
    rig.holds(memory, &[42; 4]);
}

fn change_shared_memory(rig: &Rig, mut token: Vec<u8>) {
    let start = token.as_mut_ptr().cast();
    let opened: *mut c_void = make!(urIPCOpenMemHandleExp(
        rig.context,
        rig.device,
        start,
        token.len()
    ));
    wait(rig.affine(Pointer::of(opened), 4, 2, 2).event());
    ok!(urIPCCloseMemHandleExp(rig.context, opened));
}
