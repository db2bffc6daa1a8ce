//! Memory stays level, and comes back.

use super::*;

cases!(
    a_million_events_leave_memory_level,
    a_thousand_contexts_leave_memory_level,
    soak_of_ten_million_launches,
    cached_memory_is_bounded,
    cached_memory_comes_back_before_an_allocation_fails,
    a_released_buffer_s_memory_is_back,
    a_faulting_kernel_is_named_and_exit_is_clean;
    listing_creates_no_context
);

/// Less than a leak of 16 bytes an event, or of 16 KiB a context.
const SLACK: usize = 15 << 20;

fn free_on_device(rig: &Rig) -> usize {
    if rig.has(UR_DEVICE_INFO_GLOBAL_MEM_FREE) {
        rig.ask(UR_DEVICE_INFO_GLOBAL_MEM_FREE).number() as usize
    } else {
        0
    }
}

/// Runs `round` a tenth as often to warm up, then `count` times.
fn stays_level(rig: &Rig, count: usize, round: impl Fn(usize)) {
    (0..count / 10).for_each(&round);
    let (resident, free) = (resident_bytes(), free_on_device(rig));
    (0..count).for_each(&round);
    let growth = [
        resident_bytes().saturating_sub(resident),
        free.saturating_sub(free_on_device(rig)),
    ];
    assert!(
        growth.iter().all(|&bytes| bytes < SLACK),
        "the host and the device grow by {growth:?} bytes"
    );
}

fn a_million_events_leave_memory_level(rig: &Rig) {
    stays_level(rig, 1_000_000, |round| {
        ok!(urEventRelease(event!(urEnqueueEventsWait(rig.queue))));
        if round % 1000 == 999 {
            rig.finish();
        }
    });
}

fn soak_of_ten_million_launches(rig: &Rig) {
    let data = rig.upload(&[0]);
    let launch = rig.affine(data, 1, 1, 1);
    stays_level(rig, 10_000_000, |round| {
        launch.run();
        if round % 1000 == 999 {
            rig.finish();
        }
    });
    rig.holds(data, &[11_000_000]);
}

fn a_thousand_contexts_leave_memory_level(rig: &Rig) {
    stays_level(rig, 1000, |_| {
        let own = Rig::new(**rig);
        own.free(own.upload(&[1; 16384]));
        ok!(urMemRelease(own.buffer(&[1; 16384])));
        ok!(urQueueRelease(own.queue));
        ok!(urContextRelease(own.context));
    });
}

/// What the driver itself says. Asking it takes no native handle, which would end the caching.
fn free_for_cuda() -> usize {
    let mut free = 0;
    bare!(cuMemGetInfo_v2(&mut free, &mut 0usize));
    free
}

fn cached_memory_is_bounded(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let free = free_on_device(rig);
    let blocks: Vec<_> = (0..(free / 2).min(4 << 30) >> 26)
        .map(|_| rig.allocate(64 << 20))
        .collect();
    blocks.into_iter().for_each(|block| rig.free(block));
    assert!(free.saturating_sub(free_for_cuda()) <= (1 << 30) + SLACK);
    assert!(
        free_on_device(rig) + SLACK >= free,
        "cached memory does not count as free"
    );
}

fn a_released_buffer_s_memory_is_back(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_GLOBAL_MEM_FREE);
    let (bytes, mut slow) = (free_on_device(rig) / 3 * 2, rig.slow(Pointer(0), 1));
    for _ in 0..3 {
        let buffer = make!(urMemBufferCreate(
            rig.context,
            UR_MEM_FLAG_READ_WRITE,
            bytes,
            null()
        ));
        slow.arguments[0] = Arg::Buffer(buffer);
        slow.run();
        ok!(urMemRelease(buffer));
    }
}

fn cached_memory_comes_back_before_an_allocation_fails(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_GLOBAL_MEM_FREE);
    let (free, other) = (free_on_device(rig), Rig::new(**rig));
    let blocks: Vec<_> = (0..(free / 2).min(1 << 30) >> 26)
        .map(|_| other.allocate(64 << 20))
        .collect();
    blocks.into_iter().for_each(|block| other.free(block));
    rig.free(rig.allocate(free - (256 << 20)));
    assert!(free_on_device(rig) + SLACK >= free);
}

fn a_faulting_kernel_is_named_and_exit_is_clean(rig: &Rig) {
    extern "C" fn log(level: ur_logger_level_t, _: *const std::ffi::c_char, seen: *mut c_void) {
        Pointer::of(seen).on_host(1)[0] = level;
    }
    rig.need_backend(UR_BACKEND_CUDA);
    let seen = Pointer::of(Box::leak(Box::new(UR_LOGGER_LEVEL_QUIET)));
    ok!(urAdapterSetLoggerCallback(
        rig.adapter,
        ur_logger_callback_t(Some(log)),
        seen.raw(),
        UR_LOGGER_LEVEL_QUIET
    ));
    ok!(urAdapterSetLoggerCallbackLevel(
        rig.adapter,
        UR_LOGGER_LEVEL_ERROR
    ));
    let (data, buffer, launch) = (
        rig.allocate(4),
        rig.buffer(&[0]),
        rig.affine(Pointer(16), 1, 1, 1),
    );
    let event = launch.event();
    mentions(
        fails!(UR_RESULT_ERROR_DEVICE_LOST, urQueueFinish(rig.queue)),
        "CUDA_ERROR_ILLEGAL_ADDRESS",
    );
    mentions(
        launch.fails(UR_RESULT_ERROR_DEVICE_LOST),
        "a kernel has faulted",
    );
    fails!(UR_RESULT_ERROR_DEVICE_LOST, urEventWait(1, &event));
    assert_eq!(
        seen.on_host::<ur_logger_level_t>(1),
        [UR_LOGGER_LEVEL_ERROR]
    );
    rig.free(data);
    ok!(urMemRelease(buffer));
    ok!(urEventRelease(event));
    ok!(urKernelRelease(launch.kernel));
    ok!(urProgramRelease(rig.program()));
    ok!(urQueueRelease(rig.queue));
    ok!(urContextRelease(rig.context));
}

fn listing_creates_no_context(target: Target) {
    target.need_backend(UR_BACKEND_CUDA);
    for &query in ur_device_info_t::KNOWN
        .iter()
        .filter(|&&query| query != UR_DEVICE_INFO_GLOBAL_MEM_FREE)
    {
        let _ = target.ask(query).bytes();
    }
    let (ordinal, mut is_active): (ur_native_handle_t, i32) =
        (make!(urDeviceGetNativeHandle(target.device)), -1);
    bare!(cuDevicePrimaryCtxGetState(
        ordinal.0 as i32,
        &mut 0u32,
        &mut is_active
    ));
    assert_eq!(is_active, 0);
}
