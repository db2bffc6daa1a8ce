//! Teardown, exit and fork.
//!
//! Some of this happens after a case has returned. The runner sees it in the exit status.

use super::*;
use std::sync::OnceLock;

cases!(
    objects_outlive_teardown,
    an_exit_handler_releases_objects,
    exit_with_work_queued_is_clean,
    a_forked_child_gets_a_named_error;
    a_child_forked_after_listing_works_where_the_driver_can
);

/// Runs a kernel on `data`, which holds 20, and then releases everything, parents first.
fn use_and_release(rig: &Rig, data: Pointer) {
    let launch = rig.affine(data, 1, 2, 2);
    let event = launch.event();
    rig.holds(data, &[42]);
    ok!(urContextRelease(rig.context));
    ok!(urProgramRelease(rig.program()));
    rig.free(data);
    ok!(urQueueRelease(rig.queue));
    ok!(urKernelRelease(launch.kernel));
    ok!(urEventRelease(event));
    ok!(urAdapterRelease(rig.adapter));
}

fn is_listed(device: ur_device_handle_t) -> bool {
    Target::all().iter().any(|target| target.device == device)
}

/// The loader can also start again, and then lists the same devices.
fn objects_outlive_teardown(rig: &Rig) {
    let data = rig.upload(&[20]);
    ok!(urLoaderTearDown());
    fails!(
        UR_RESULT_ERROR_UNINITIALIZED,
        urAdapterGet(0, null_mut(), &mut 0)
    );
    use_and_release(rig, data);
    ok!(urLoaderInit(Default::default(), Default::default()));
    assert!(is_listed(rig.device));
}

fn an_exit_handler_releases_objects(rig: &Rig) {
    struct Objects {
        rig: Rig,
        data: Pointer,
        kernel: ur_kernel_handle_t,
        event: ur_event_handle_t,
    }
    static OBJECTS: OnceLock<Objects> = OnceLock::new();
    extern "C" fn release() {
        let objects = OBJECTS.get().unwrap();
        ok!(urLoaderTearDown());
        objects.rig.free(objects.data);
        ok!(urEventRelease(objects.event));
        ok!(urKernelRelease(objects.kernel));
        ok!(urQueueRelease(objects.rig.queue));
        ok!(urContextRelease(objects.rig.context));
    }
    // The handler is set before the work, so it runs after any that the driver sets for that.
    // SAFETY: the handler is part of the program itself, so it is still there at exit.
    assert_eq!(unsafe { libc::atexit(release) }, 0);

    let own = Rig::new(rig.target());
    let data = own.upload(&[0]);
    let launch = own.affine(data, 1, 1, 1);
    let event = launch.event();
    own.holds(data, &[1]);
    OBJECTS.get_or_init(|| Objects {
        rig: own,
        data,
        kernel: launch.kernel,
        event,
    });
}

/// The process ends although a kernel is running and a host task never returns.
fn exit_with_work_queued_is_clean(rig: &Rig) {
    let launch = rig.slow(rig.allocate(4), 1);
    // The first launch makes some drivers compile, on a thread that their own exit handlers do not
    // wait for.
    wait(launch.event());
    let gate = Gate::close(rig, rig.new_queue(IN_ORDER));
    launch.run();
    assert!(!is_complete(gate.event));
}

/// Runs `work` in a forked child, which must neither panic nor crash.
fn in_forked_child(work: impl FnOnce()) {
    // SAFETY: the case has no other thread of its own, and the child calls only the runtime, whose
    // part it is to bear a fork.
    let child = unsafe { libc::fork() };
    assert!(child >= 0, "cannot fork");
    if child == 0 {
        work();
        // SAFETY: `_exit` has no preconditions. It runs none of the parent's exit handlers.
        unsafe { libc::_exit(0) };
    }
    let mut status = -1;
    // SAFETY: `status` is a live `int`.
    unsafe { libc::waitpid(child, &mut status, 0) };
    assert_eq!(status, 0);
}

/// The child cannot use its parent's objects. It can release them, which leaves the parent's alone.
fn a_forked_child_gets_a_named_error(rig: &Rig) {
    let data = rig.upload(&[20]);
    rig.affine(data, 1, 1, 0).run();
    rig.finish();
    in_forked_child(|| {
        let message = fails!(UR_RESULT_ERROR_INVALID_OPERATION, urQueueFinish(rig.queue));
        mentions(message, "fork");
        rig.free(data);
        ok!(urQueueRelease(rig.queue));
        ok!(urContextRelease(rig.context));
        ok!(urLoaderTearDown());
    });
    use_and_release(rig, data);
}

/// On the other drivers, the child's first context is refused with a message that names the fork.
fn a_child_forked_after_listing_works_where_the_driver_can(target: Target) {
    let bears_a_fork =
        target.platform_name() == "Intel(R) OpenCL" || target.backend == UR_BACKEND_NATIVE_CPU;
    in_forked_child(|| {
        if bears_a_fork {
            assert!(is_listed(target.device));
            let rig = Rig::new(target);
            use_and_release(&rig, rig.upload(&[20]));
        } else {
            let message = fails!(
                UR_RESULT_ERROR_INVALID_OPERATION,
                urContextCreate(1, &target.device, null(), &mut Default::default())
            );
            mentions(message, "fork");
        }
    });
}
