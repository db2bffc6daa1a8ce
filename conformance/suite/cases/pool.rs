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

const MIB: usize = 1 << 20;

fn new_pool(rig: &Rig, flags: ur_usm_pool_flags_t) -> ur_usm_pool_handle_t {
    rig.need(UR_DEVICE_INFO_USM_POOL_SUPPORT);
    let mut desc = ur_usm_pool_desc_t {
        flags,
        ..ur_usm_pool_desc_t::empty()
    };
    make!(urUSMPoolCreate(rig.context, &mut desc))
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

fn pool_of(rig: &Rig, memory: Pointer) -> ur_usm_pool_handle_t {
    let query = UR_USM_ALLOC_INFO_POOL;
    ask!(urUSMGetMemAllocInfo(rig.context, memory.raw(), query)).value()
}

/// One of a pool's counters or limits.
fn pool_bytes(pool: ur_usm_pool_handle_t, query: ur_usm_pool_info_t) -> usize {
    let mut bytes = 0usize;
    let value = (&raw mut bytes).cast();
    ok!(urUSMPoolGetInfoExp(pool, query, value, null_mut()));
    bytes
}

/// Calls one of the functions that allocate in a queue's order, and gives the memory or the code.
macro_rules! try_allocate_in_order {
    ($function:ident($queue:expr, $pool:expr, $bytes:expr)) => {{
        let mut start = null_mut();
        let result = call!($function(
            $queue,
            $pool,
            $bytes,
            null(),
            0,
            null(),
            &mut start,
            null_mut()
        ));
        result.ok().map(|()| Pointer::of(start))
    }};
}

fn allocate_in_order(rig: &Rig, bytes: usize) -> Pointer {
    rig.need(UR_DEVICE_INFO_ASYNC_USM_ALLOCATIONS_SUPPORT_EXP);
    try_allocate_in_order!(urEnqueueUSMDeviceAllocExp(rig.queue, NO_POOL, bytes)).unwrap()
}

/// Sets `results[index]` to `index`, by way of a block that is allocated and freed in the queue's
/// order. None of the calls waits.
pub fn write_through_scratch(rig: &Rig, results: Pointer, index: usize, scratch_bytes: usize) {
    let scratch = allocate_in_order(rig, scratch_bytes);
    rig.affine(scratch, 1, 0, index as i32).run();
    enqueue_copy(rig.queue, results.plus(4 * index), scratch, 4);
    enqueue!(urEnqueueUSMFreeExp(rig.queue, NO_POOL, scratch.raw()));
}

/// This holds on both kinds of queue, and also if the queue is released before the free.
fn freed_memory_is_not_reused_under_queued_work(rig: &Rig) {
    for order in ORDERS {
        for releases_queue in [false, true] {
            let queue = rig.new_queue(order);
            let freed = rig.allocate(4);
            let launch = rig.slow(freed, -1).on(queue);
            launch.run();
            launch.run();
            if releases_queue {
                ok!(urQueueRelease(queue));
            }
            rig.free(freed);
            let fresh = rig.upload(&[42]);

            // A released queue cannot be waited for, so longer work gives its kernels time to end.
            wait(launch.on(rig.queue).over(&[0]).event());
            for _ in 0..3 {
                rig.slow(rig.allocate(4), 0).run();
            }
            rig.holds(fresh, &[42]);
        }
    }
}

/// No command of the queue names the block.
fn a_free_does_not_wait_for_the_queue(rig: &Rig) {
    let memory = rig.allocate(4096);
    let gate = Gate::close(rig, rig.queue);
    rig.free(memory);
    assert!(!is_complete(gate.event));
    gate.open();
    rig.finish();
}

/// A block that is reused is zeroed again.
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
    let used = UR_USM_POOL_INFO_USED_CURRENT_EXP;
    let most_used = UR_USM_POOL_INFO_USED_HIGH_EXP;
    let reserved = UR_USM_POOL_INFO_RESERVED_CURRENT_EXP;
    let mebibytes = || [used, most_used, reserved].map(|query| pool_bytes(pool, query) / MIB);

    let memory = allocate_from(rig, pool, 2 * MIB);
    assert_eq!(pool_of(rig, memory), pool);
    ask!(urUSMPoolGetInfo(pool, UR_USM_POOL_INFO_CONTEXT)).is(rig.context);
    assert_eq!(mebibytes(), [2, 2, 2]);

    rig.free(memory);
    assert_eq!(mebibytes(), [0, 2, 2]);

    ok!(urUSMPoolTrimToExp(rig.context, rig.device, pool, 0));
    ok!(urUSMPoolSetInfoExp(pool, most_used, zeroes().raw(), 8));
    assert_eq!(mebibytes(), [0, 0, 0]);
    counts_references!(
        pool,
        urUSMPoolRetain,
        urUSMPoolRelease,
        urUSMPoolGetInfo,
        UR_USM_POOL_INFO_REFERENCE_COUNT
    );
}

/// A pool refuses to grow past its maximum, and keeps only its threshold once all is freed.
fn a_pool_keeps_to_its_threshold_and_maximum(rig: &Rig) {
    const THRESHOLD: usize = 2 * MIB;
    const MAXIMUM: usize = 8 * MIB;
    rig.need(UR_DEVICE_INFO_ASYNC_USM_ALLOCATIONS_SUPPORT_EXP);
    // libsycl's memory pools pass the two limits in these fields.
    let limits = ur_usm_pool_limits_desc_t {
        maxPoolableSize: MAXIMUM,
        minDriverAllocSize: THRESHOLD,
        ..ur_usm_pool_limits_desc_t::empty()
    };
    let mut desc = ur_usm_pool_desc_t {
        pNext: Pointer::of(&limits).raw(),
        flags: UR_USM_POOL_FLAG_USE_NATIVE_MEMORY_POOL_EXP,
        ..ur_usm_pool_desc_t::empty()
    };
    let pool = make!(urUSMPoolCreateExp(rig.context, rig.device, &mut desc));

    let allocate = || try_allocate_in_order!(urEnqueueUSMDeviceAllocExp(rig.queue, pool, MIB));
    let blocks: Vec<_> = (0..MAXIMUM / MIB).map(|_| allocate().unwrap()).collect();
    assert_eq!(allocate(), Err(UR_RESULT_ERROR_OUT_OF_RESOURCES));
    for block in blocks {
        enqueue!(urEnqueueUSMFreeExp(rig.queue, pool, block.raw()));
    }
    rig.finish();

    let bytes = |query| pool_bytes(pool, query);
    assert_eq!(bytes(UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP), THRESHOLD);
    assert_eq!(bytes(UR_USM_POOL_INFO_MAXIMUM_SIZE_EXP), MAXIMUM);
    assert_eq!(bytes(UR_USM_POOL_INFO_RESERVED_CURRENT_EXP), THRESHOLD);
}

/// A block that one round frees may serve the next, but not before its copy has run.
fn allocation_follows_the_queue_s_order(rig: &Rig) {
    let results = rig.upload(&[0; 50]);
    for index in 0..50 {
        write_through_scratch(rig, results, index, 4);
    }
    rig.holds(results, &counting(50));
}

fn host_and_shared_memory_are_allocated_in_order(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_ASYNC_USM_ALLOCATIONS_SUPPORT_EXP);
    rig.need(UR_DEVICE_INFO_USM_HOST_SUPPORT);
    rig.need(UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT);
    let host = try_allocate_in_order!(urEnqueueUSMHostAllocExp(rig.queue, NO_POOL, 4)).unwrap();
    let shared = try_allocate_in_order!(urEnqueueUSMSharedAllocExp(rig.queue, NO_POOL, 4)).unwrap();
    for (memory, kind) in [(host, UR_USM_TYPE_HOST), (shared, UR_USM_TYPE_SHARED)] {
        assert_eq!(usm::kind_of(rig, memory), kind);
        rig.affine(memory, 1, 0, 42).run();
        rig.finish();
        assert_eq!(memory.on_host::<i32>(1), [42]);
    }
}

/// An allocation that names no pool comes from the device's default one, until another is set.
fn a_device_s_pool_can_be_chosen(rig: &Rig) {
    let first = allocate_in_order(rig, 4);
    let default = make!(urUSMPoolGetDefaultDevicePoolExp(rig.context, rig.device));
    assert_eq!(pool_of(rig, first), default);

    let mut desc = ur_usm_pool_desc_t::empty();
    let chosen = make!(urUSMPoolCreateExp(rig.context, rig.device, &mut desc));
    ok!(urUSMPoolSetDevicePoolExp(rig.context, rig.device, chosen));
    let second = allocate_in_order(rig, 4);
    assert_eq!(pool_of(rig, second), chosen);
    let current = make!(urUSMPoolGetDevicePoolExp(rig.context, rig.device));
    assert_eq!(chosen, current);
    ok!(urUSMPoolDestroyExp(rig.context, rig.device, chosen));
}
