//! The reuse of freed USM, pools, and allocation in a queue's order.

use super::*;

cases!(
    freed_memory_is_not_reused_under_queued_work,
    a_free_does_not_wait_for_the_queue,
    a_pool_can_zero_its_memory,
    pools_count_and_trim,
    a_pool_keeps_to_its_threshold_and_maximum,
    allocation_follows_the_queue_s_order,
    host_and_shared_memory_are_allocated_in_order,
    a_device_s_pool_can_be_chosen
);

fn new_pool(rig: &Rig, flags: ur_usm_pool_flags_t) -> ur_usm_pool_handle_t {
    rig.need(UR_DEVICE_INFO_USM_POOL_SUPPORT);
    make!(urUSMPoolCreate(
        rig.context,
        &mut ur_usm_pool_desc_t {
            flags,
            ..ur_usm_pool_desc_t::empty()
        }
    ))
}

fn allocate_from(rig: &Rig, pool: ur_usm_pool_handle_t, bytes: usize) -> Pointer {
    let start: *mut c_void = make!(urUSMDeviceAlloc(
        rig.context,
        rig.device,
        null(),
        pool,
        bytes
    ));
    Pointer::of(start)
}

fn freed_memory_is_not_reused_under_queued_work(rig: &Rig) {
    for (order, is_released) in ORDERS
        .into_iter()
        .flat_map(|order| [(order, false), (order, true)])
    {
        let (queue, freed) = (rig.new_queue(order), rig.allocate(4));
        let launch = rig.slow(freed, -1).on(queue);
        launch.run();
        launch.run();
        if is_released {
            ok!(urQueueRelease(queue));
        }
        rig.free(freed);
        let fresh = rig.upload(&[42]);
        wait(launch.on(rig.queue).over(&[0]).event());
        (0..3).for_each(|_| rig.slow(rig.allocate(4), 0).run());
        rig.holds(fresh, &[42]);
    }
}

fn a_free_does_not_wait_for_the_queue(rig: &Rig) {
    let memory = rig.allocate(4096);
    let gate = Gate::close(rig, rig.queue);
    rig.free(memory);
    assert!(!is_complete(gate.event));
    gate.open();
    rig.finish();
}

fn a_pool_can_zero_its_memory(rig: &Rig) {
    let pool = new_pool(rig, UR_USM_POOL_FLAG_ZERO_INITIALIZE_BLOCK);
    for _ in 0..3 {
        let memory = allocate_from(rig, pool, 400);
        rig.holds(memory, &[0; 100]);
        rig.affine(memory, 100, 0, 7).run();
        rig.finish();
        rig.free(memory);
    }
}

fn pools_count_and_trim(rig: &Rig) {
    let pool = new_pool(rig, Default::default());
    let figures = || {
        [
            UR_USM_POOL_INFO_USED_CURRENT_EXP,
            UR_USM_POOL_INFO_USED_HIGH_EXP,
            UR_USM_POOL_INFO_RESERVED_CURRENT_EXP,
        ]
        .map(|query| {
            let mut bytes = 0usize;
            ok!(urUSMPoolGetInfoExp(
                pool,
                query,
                (&raw mut bytes).cast(),
                null_mut()
            ));
            bytes >> 20
        })
    };
    let memory = allocate_from(rig, pool, 2 << 20);
    ask!(urUSMGetMemAllocInfo(
        rig.context,
        memory.raw(),
        UR_USM_ALLOC_INFO_POOL
    ))
    .is(pool);
    ask!(urUSMPoolGetInfo(pool, UR_USM_POOL_INFO_CONTEXT)).is(rig.context);
    assert_eq!(figures(), [2, 2, 2]);
    rig.free(memory);
    assert_eq!(figures(), [0, 2, 2]);
    ok!(urUSMPoolTrimToExp(rig.context, rig.device, pool, 0));
    ok!(urUSMPoolSetInfoExp(
        pool,
        UR_USM_POOL_INFO_USED_HIGH_EXP,
        [0usize].as_mut_ptr().cast(),
        8
    ));
    assert_eq!(figures(), [0, 0, 0]);
    counts_references!(
        pool,
        urUSMPoolRetain,
        urUSMPoolRelease,
        urUSMPoolGetInfo,
        UR_USM_POOL_INFO_REFERENCE_COUNT
    );
}

fn allocate_in_order(rig: &Rig) -> Pointer {
    rig.need(UR_DEVICE_INFO_ASYNC_USM_ALLOCATIONS_SUPPORT_EXP);
    let mut start = null_mut();
    ok!(urEnqueueUSMDeviceAllocExp(
        rig.queue,
        Default::default(),
        4,
        null(),
        0,
        null(),
        &mut start,
        null_mut()
    ));
    Pointer::of(start)
}

fn host_and_shared_memory_are_allocated_in_order(rig: &Rig) {
    [
        UR_DEVICE_INFO_ASYNC_USM_ALLOCATIONS_SUPPORT_EXP,
        UR_DEVICE_INFO_USM_HOST_SUPPORT,
        UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT,
    ]
    .into_iter()
    .for_each(|query| rig.need(query));
    let (pool, mut host, mut shared) = (Default::default(), null_mut(), null_mut());
    ok!(urEnqueueUSMHostAllocExp(
        rig.queue,
        pool,
        4,
        null(),
        0,
        null(),
        &mut host,
        null_mut()
    ));
    ok!(urEnqueueUSMSharedAllocExp(
        rig.queue,
        pool,
        4,
        null(),
        0,
        null(),
        &mut shared,
        null_mut()
    ));
    for (memory, kind) in [(host, UR_USM_TYPE_HOST), (shared, UR_USM_TYPE_SHARED)] {
        ask!(urUSMGetMemAllocInfo(
            rig.context,
            memory,
            UR_USM_ALLOC_INFO_TYPE
        ))
        .is(kind);
        rig.affine(Pointer::of(memory), 1, 0, 42).run();
        rig.finish();
        assert_eq!(Pointer::of(memory).on_host::<i32>(1), [42]);
    }
}

fn allocation_follows_the_queue_s_order(rig: &Rig) {
    let results = rig.upload(&[0; 50]);
    for index in 0..50 {
        let scratch = allocate_in_order(rig);
        rig.affine(scratch, 1, 0, index as i32).run();
        enqueue!(urEnqueueUSMMemcpy(
            rig.queue,
            false.into(),
            results.plus(4 * index).raw(),
            scratch.raw(),
            4
        ));
        enqueue!(urEnqueueUSMFreeExp(
            rig.queue,
            Default::default(),
            scratch.raw()
        ));
    }
    rig.holds(results, &counting(50));
}

fn a_device_s_pool_can_be_chosen(rig: &Rig) {
    let pool_of = |memory: Pointer| {
        ask!(urUSMGetMemAllocInfo(
            rig.context,
            memory.raw(),
            UR_USM_ALLOC_INFO_POOL
        ))
        .value::<ur_usm_pool_handle_t>()
    };
    assert_eq!(
        pool_of(allocate_in_order(rig)),
        make!(urUSMPoolGetDefaultDevicePoolExp(rig.context, rig.device))
    );
    let pool = make!(urUSMPoolCreateExp(
        rig.context,
        rig.device,
        &mut ur_usm_pool_desc_t::empty()
    ));
    ok!(urUSMPoolSetDevicePoolExp(rig.context, rig.device, pool));
    assert_eq!(
        [
            pool_of(allocate_in_order(rig)),
            make!(urUSMPoolGetDevicePoolExp(rig.context, rig.device))
        ],
        [pool; 2]
    );
    ok!(urUSMPoolDestroyExp(rig.context, rig.device, pool));
}

/// libsycl's memory pools pass their threshold and maximum size this way.
fn a_pool_keeps_to_its_threshold_and_maximum(rig: &Rig) {
    const MIB: usize = 1 << 20;
    rig.need(UR_DEVICE_INFO_ASYNC_USM_ALLOCATIONS_SUPPORT_EXP);
    let limits = ur_usm_pool_limits_desc_t {
        maxPoolableSize: 8 * MIB,
        minDriverAllocSize: 2 * MIB,
        ..ur_usm_pool_limits_desc_t::empty()
    };
    let mut how = ur_usm_pool_desc_t {
        pNext: Pointer::of(&limits).raw(),
        flags: UR_USM_POOL_FLAG_USE_NATIVE_MEMORY_POOL_EXP,
        ..ur_usm_pool_desc_t::empty()
    };
    let pool = make!(urUSMPoolCreateExp(rig.context, rig.device, &mut how));
    let figure = |query| {
        let mut bytes = 0usize;
        ok!(urUSMPoolGetInfoExp(
            pool,
            query,
            (&raw mut bytes).cast(),
            null_mut()
        ));
        bytes
    };
    let allocate = |start: &mut *mut c_void| {
        call!(urEnqueueUSMDeviceAllocExp(
            rig.queue,
            pool,
            MIB,
            null(),
            0,
            null(),
            start,
            null_mut()
        ))
    };
    let mut blocks = [null_mut(); 8];
    blocks
        .iter_mut()
        .for_each(|block| assert_eq!(allocate(block), UR_RESULT_SUCCESS));
    assert_eq!(allocate(&mut null_mut()), UR_RESULT_ERROR_OUT_OF_RESOURCES);
    blocks
        .into_iter()
        .for_each(|block| enqueue!(urEnqueueUSMFreeExp(rig.queue, pool, block)));
    rig.finish();
    let queries = [
        UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP,
        UR_USM_POOL_INFO_MAXIMUM_SIZE_EXP,
        UR_USM_POOL_INFO_RESERVED_CURRENT_EXP,
    ];
    assert_eq!(queries.map(figure), [2 * MIB, 8 * MIB, 2 * MIB]);
}
