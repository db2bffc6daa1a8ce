//! Teardown, exit and fork.

use super::*;
use std::sync::OnceLock;

cases!(
    objects_outlive_teardown,
    an_exit_handler_releases_objects,
    exit_with_work_queued_is_clean,
    a_forked_child_gets_a_named_error;
    a_child_forked_after_listing_works_where_the_driver_can
);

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

fn objects_outlive_teardown(rig: &Rig) {
    let data = rig.upload(&[20]);
    ok!(urLoaderTearDown());
    fails!(
        UR_RESULT_ERROR_UNINITIALIZED,
        urAdapterGet(0, null_mut(), &mut 0)
    );
    use_and_release(rig, data);
    ok!(urLoaderInit(Default::default(), Default::default()));
    assert!(
        Target::all()
            .iter()
            .any(|target| target.device == rig.device)
    );
}

fn an_exit_handler_releases_objects(rig: &Rig) {
    static HELD: OnceLock<(Rig, Pointer, ur_kernel_handle_t, ur_event_handle_t)> = OnceLock::new();
    extern "C" fn release() {
        let (rig, data, kernel, event) = HELD.get().unwrap();
        ok!(urLoaderTearDown());
        rig.free(*data);
        ok!(urEventRelease(*event));
        ok!(urKernelRelease(*kernel));
        ok!(urQueueRelease(rig.queue));
        ok!(urContextRelease(rig.context));
    }
    // SAFETY: the handler is a plain function.
    assert_eq!(unsafe { libc::atexit(release) }, 0);
    let own = Rig::new(**rig);
    let data = own.upload(&[0]);
    let launch = own.affine(data, 1, 1, 1);
    let event = launch.event();
    own.holds(data, &[1]);
    HELD.get_or_init(|| (own, data, launch.kernel, event));
}

fn exit_with_work_queued_is_clean(rig: &Rig) {
    let launch = rig.slow(rig.allocate(4), 1);
    // The first launch makes some drivers compile, on a thread that their own exit handlers do not wait for.
    wait(launch.event());
    let gate = Gate::close(rig, rig.new_queue(Default::default()));
    launch.run();
    assert!(!is_complete(gate.event));
}

fn a_forked_child_gets_a_named_error(rig: &Rig) {
    let (data, mut status) = (rig.upload(&[20]), -1);
    rig.affine(data, 1, 1, 0).run();
    rig.finish();
    // SAFETY: the child only calls the runtime, which must bear that, and exits.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            mentions(
                fails!(UR_RESULT_ERROR_INVALID_OPERATION, urQueueFinish(rig.queue)),
                "fork",
            );
            rig.free(data);
            ok!(urQueueRelease(rig.queue));
            ok!(urContextRelease(rig.context));
            ok!(urLoaderTearDown());
            libc::_exit(0);
        }
        libc::waitpid(child, &mut status, 0);
    }
    assert_eq!(status, 0);
    use_and_release(rig, data);
}

fn a_child_forked_after_listing_works_where_the_driver_can(target: Target) {
    let platform = ask!(urPlatformGetInfo(target.platform, UR_PLATFORM_INFO_NAME)).text();
    let in_child = || {
        if platform == "Intel(R) OpenCL" || target.backend == UR_BACKEND_NATIVE_CPU {
            assert!(
                Target::all()
                    .iter()
                    .any(|listed| listed.device == target.device)
            );
            let rig = Rig::new(target);
            use_and_release(&rig, rig.upload(&[20]));
        } else {
            let code = UR_RESULT_ERROR_INVALID_OPERATION;
            mentions(
                fails!(
                    code,
                    urContextCreate(1, &target.device, null(), &mut Default::default())
                ),
                "fork",
            );
        }
    };
    let mut status = -1;
    // SAFETY: the child only calls the runtime, which must bear that, and exits.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            in_child();
            libc::_exit(0);
        }
        libc::waitpid(child, &mut status, 0);
    }
    assert_eq!(status, 0);
}
