//! Memory stays level, and comes back.
//!
//! These cases run one at a time, because they measure the device's free memory or fault it.

use super::bindless::pixels::Pixels;
use super::*;
use std::ffi::c_char;

cases!(
    a_million_events_leave_memory_level,
    a_thousand_contexts_leave_memory_level,
    images_and_their_refusals_leave_memory_level,
    graphs_leave_memory_level,
    soak_of_ten_million_launches,
    cached_memory_is_bounded,
    cached_memory_comes_back_before_an_allocation_fails,
    a_released_buffer_s_memory_is_back,
    a_faulting_kernel_is_named_and_exit_is_clean;
    listing_creates_no_context
);

const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;

/// Less than a leak of 16 bytes an event, or of 16 KiB a context.
const SLACK: usize = 15 * MIB;

fn free_on_device(rig: &Rig) -> usize {
    rig.ask(UR_DEVICE_INFO_GLOBAL_MEM_FREE).number() as usize
}

/// Asserts that `count` rounds take no more of the host's memory, after a tenth as many to warm up.
///
/// It also checks the device's memory, if the device tells how much is free. Where it does not,
/// `device::free_memory_is_known_before_any_context` shows as a skip.
fn stays_level(rig: &Rig, count: usize, round: impl Fn(usize)) {
    for index in 0..count / 10 {
        round(index);
    }
    let resident_before = resident_bytes();
    let knows_free_memory = rig.has(UR_DEVICE_INFO_GLOBAL_MEM_FREE);
    let free_before = knows_free_memory.then(|| free_on_device(rig));
    for index in 0..count {
        round(index);
    }
    let growth = resident_bytes().saturating_sub(resident_before);
    assert!(growth < SLACK, "the host's use grows by {growth} bytes");
    if let Some(free_before) = free_before {
        let growth = free_before.saturating_sub(free_on_device(rig));
        assert!(growth < SLACK, "the device's use grows by {growth} bytes");
    }
}

/// Keeps pending commands, which rightly take memory, from piling up.
fn finish_now_and_then(rig: &Rig, round: usize) {
    if round % 1000 == 999 {
        rig.finish();
    }
}

fn a_million_events_leave_memory_level(rig: &Rig) {
    stays_level(rig, 1_000_000, |round| {
        let marker = event!(urEnqueueEventsWait(rig.queue));
        ok!(urEventRelease(marker));
        finish_now_and_then(rig, round);
    });
}

/// Memory stays level, and no launch is lost.
fn soak_of_ten_million_launches(rig: &Rig) {
    let data = rig.upload(&[0]);
    let launch = rig.affine(data, 1, 1, 1);
    stays_level(rig, 10_000_000, |round| {
        launch.run();
        finish_now_and_then(rig, round);
    });
    // The count includes the million that warm up.
    rig.holds(data, &[11_000_000]);
}

/// Each round would lose a MiB with any image that is not freed, or that goes only with its context.
fn images_and_their_refusals_leave_memory_level(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_IMAGE_SUPPORT);
    let has_bindless = rig.has(UR_DEVICE_INFO_BINDLESS_IMAGES_SUPPORT_EXP);
    let size = [256, 256, 1];
    let shape = image::shape_of(UR_MEM_TYPE_IMAGE2D, size);
    let pixels = Pointer::leak(vec![1u8; MIB]).raw();
    let flags = UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER;
    let short_rows = ur_image_desc_t {
        rowPitch: 16,
        ..shape
    };
    stays_level(rig, 100, |_| {
        let context = rig.context;
        let mut image = make!(urMemImageCreate(
            context,
            flags,
            &IMAGE_FORMAT,
            &shape,
            pixels
        ));
        ok!(urMemRelease(image));
        fails!(
            UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            urMemImageCreate(
                context,
                flags,
                &IMAGE_FORMAT,
                &short_rows,
                pixels,
                &mut image
            )
        );
        if has_bindless {
            let size = [512, 512, 1];
            Pixels::allocate(rig, UR_MEM_TYPE_IMAGE2D, size).free(rig);
            let own = Rig::new(rig.target());
            Pixels::allocate(&own, UR_MEM_TYPE_IMAGE2D, size);
            ok!(urQueueRelease(own.queue));
            ok!(urContextRelease(own.context));
        }
    });
}

/// Each graph holds a buffer of 64 KiB, and so would any of its events or executables.
fn graphs_leave_memory_level(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_GRAPH_RECORD_AND_REPLAY_SUPPORT_EXP);
    stays_level(rig, 1000, |_| {
        let buffer = rig.buffer(&[1; 16384]);
        ok!(urQueueBeginGraphCaptureExp(rig.queue));
        let first = rig.affine(buffer, 1, 1, 1).event();
        rig.affine(buffer, 1, 1, 1).after(first).run();
        let graph = make!(urQueueEndGraphCaptureExp(rig.queue));
        let executable = make!(urGraphInstantiateGraphExp(graph));
        enqueue!(urEnqueueGraphExp(rig.queue, executable));
        rig.finish();
        ok!(urEventRelease(first));
        ok!(urMemRelease(buffer));
        ok!(urGraphDestroyExp(graph));
        ok!(urGraphExecutableGraphDestroyExp(executable));
    });
}

fn a_thousand_contexts_leave_memory_level(rig: &Rig) {
    stays_level(rig, 1000, |_| {
        let own = Rig::new(rig.target());
        own.free(own.upload(&[1; 16384]));
        ok!(urMemRelease(own.buffer(&[1; 16384])));
        ok!(urQueueRelease(own.queue));
        ok!(urContextRelease(own.context));
    });
}

/// Allocates about this much in blocks, and frees them, so that the adapter may cache them.
fn fill_the_cache(rig: &Rig, bytes: usize) {
    const BLOCK: usize = 64 * MIB;
    let blocks: Vec<_> = (0..bytes / BLOCK).map(|_| rig.allocate(BLOCK)).collect();
    for block in blocks {
        rig.free(block);
    }
}

/// What the driver itself says. Asking it takes no native handle, which would end the caching.
fn free_for_cuda() -> usize {
    let mut free = 0;
    bare!(cuMemGetInfo_v2(&mut free, &mut 0usize));
    free
}

/// The adapter keeps at most 1 GiB from the driver, and reports even that as free.
fn cached_memory_is_bounded(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let free = free_on_device(rig);
    fill_the_cache(rig, (free / 2).min(4 * GIB));
    let cached = free.saturating_sub(free_for_cuda());
    assert!(cached <= GIB + SLACK, "{cached} bytes are cached");
    assert!(
        free_on_device(rig) + SLACK >= free,
        "cached memory does not count as free"
    );
}

/// No two of the buffers fit at once, and each is released while a kernel still uses it.
fn a_released_buffer_s_memory_is_back(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_GLOBAL_MEM_FREE);
    let bytes = free_on_device(rig) / 3 * 2;
    let mut slow = rig.slow(Pointer::NULL, 1);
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

/// This holds even if another context has freed the memory.
fn cached_memory_comes_back_before_an_allocation_fails(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_GLOBAL_MEM_FREE);
    let free = free_on_device(rig);
    fill_the_cache(&Rig::new(rig.target()), (free / 2).min(GIB));
    rig.free(rig.allocate(free - 256 * MIB));
    assert!(free_on_device(rig) + SLACK >= free);
}

/// After a fault each call says so, the logger hears of it, and every object can still be released.
fn a_faulting_kernel_is_named_and_exit_is_clean(rig: &Rig) {
    extern "C" fn keep_level(level: ur_logger_level_t, _: *const c_char, logged: *mut c_void) {
        Pointer::of(logged).on_host(1)[0] = level;
    }
    rig.need_backend(UR_BACKEND_CUDA);
    let quiet = UR_LOGGER_LEVEL_QUIET;
    let logged = Pointer::leak(vec![quiet]);
    let logger = ur_logger_callback_t(Some(keep_level));
    ok!(urAdapterSetLoggerCallback(
        rig.adapter,
        logger,
        logged.raw(),
        quiet
    ));
    ok!(urAdapterSetLoggerCallbackLevel(
        rig.adapter,
        UR_LOGGER_LEVEL_ERROR
    ));

    let data = rig.allocate(4);
    let buffer = rig.buffer(&[0]);
    let unmapped = Pointer(16);
    let launch = rig.affine(unmapped, 1, 1, 1);
    let event = launch.event();

    let lost = UR_RESULT_ERROR_DEVICE_LOST;
    let message = fails!(lost, urQueueFinish(rig.queue));
    mentions(message, "CUDA_ERROR_ILLEGAL_ADDRESS");
    mentions(launch.fails(lost), "a kernel has faulted");
    fails!(lost, urEventWait(1, &event));
    assert_eq!(
        logged.on_host::<ur_logger_level_t>(1),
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

/// No query starts the GPU's primary context, but for that of free memory, which needs one.
fn listing_creates_no_context(target: Target) {
    target.need_backend(UR_BACKEND_CUDA);
    for &query in ur_device_info_t::KNOWN {
        if query != UR_DEVICE_INFO_GLOBAL_MEM_FREE {
            let _ = target.ask(query).bytes();
        }
    }
    let ordinal: ur_native_handle_t = make!(urDeviceGetNativeHandle(target.device));
    let mut is_active = -1i32;
    bare!(cuDevicePrimaryCtxGetState(
        ordinal.0 as i32,
        &mut 0u32,
        &mut is_active
    ));
    assert_eq!(is_active, 0);
}
