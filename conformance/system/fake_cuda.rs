//! The CUDA adapter on a fake driver, for what one healthy GPU with today's driver cannot show.
//!
//! The driver is `fixtures/fake_cuda`, and `fake.h` there describes it. A test compiles it as
//! `libcuda.so.1` and puts it on a program's library path. This module has the helpers that other
//! subjects use for that, and the tests of old drivers, failing drivers and faulting kernels.

use crate::support::*;
use ur_conformance::scaling::ObjectKind;

tests!(
    a_driver_that_cannot_start_is_named,
    a_missing_function_turns_its_feature_off,
    an_unheard_of_error_keeps_its_number,
    a_failed_build_carries_the_log,
    after_a_fault_calls_say_so,
    listing_devices_creates_no_context,
    a_crowd_takes_calls_in_proportion
);

/// A build of the fake driver.
pub struct FakeDriver {
    folder: TempDir,
}

impl FakeDriver {
    /// `flags` may define the macros at the head of `calls.c`.
    pub fn compile(flags: &str) -> Self {
        let folder = scratch();
        run("cc")
            .args("-O1 -shared -fPIC -pthread")
            .args(flags)
            .arg("-I")
            .arg(dist("include"))
            .args_of(fixture_sources("fake_cuda"))
            .arg("-o")
            .arg(folder.path().join("libcuda.so.1"))
            .succeeds();
        Self { folder }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs a program on this driver. It must succeed.
    #[track_caller]
    pub fn runs(&self, program: Run) -> Output {
        program.env("LD_LIBRARY_PATH", self.folder()).succeeds()
    }
}

/// Runs a program on the fake driver as it is by default. It must succeed.
#[track_caller]
pub fn on_fake_cuda(program: Run) -> Output {
    FakeDriver::compile("").runs(program)
}

/// In a child: opens our loader, and returns the fake driver's GPUs.
pub fn open_both_gpus() -> Vec<Target> {
    let gpus = open();
    assert_eq!(gpus.len(), 2);
    gpus
}

/// In a child: the number of the driver's objects that are alive, plus its bytes of device memory.
pub fn live_resources() -> i64 {
    bare!(cuFakeLive() -> i64)
}

/// In a child: makes one driver call fail with `status`, after `call_count` more have succeeded.
/// A negative count takes the failure back.
pub fn fail_after(call_count: i32, status: i32) {
    bare!(cuFakeFailAfter(call_count, status));
}

fn a_driver_that_cannot_start_is_named() {
    for (flags, reason) in [
        (
            "-DINIT_STATUS=NO_DEVICE",
            "CUDA_ERROR_NO_DEVICE (fake); check nvidia-smi and CUDA_VISIBLE_DEVICES",
        ),
        (
            "-DDRIVER_VERSION=11080",
            "has CUDA 11.8; update it to CUDA 12 or later",
        ),
    ] {
        let output = FakeDriver::compile(flags).runs(tool("urinfo"));
        contains(&output.stderr, reason);
    }
}

/// The fake has only what CUDA 12.0 has, and not all of that.
fn a_missing_function_turns_its_feature_off() {
    on_fake_cuda(child(|| {
        let rig = Rig::new(open()[0]);
        rig.ask(UR_DEVICE_INFO_KERNEL_LAUNCH_CAPABILITIES)
            .is(UR_KERNEL_LAUNCH_PROPERTIES_FLAG_WORK_GROUP_MEMORY);
        let program = rig.program();
        let message = fails!(
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            urProgramGetInfo(program, UR_PROGRAM_INFO_KERNEL_NAMES, 0, null_mut(), &mut 0)
        );
        contains(
            &message,
            "has no cuModuleGetFunctionCount; a newer one does",
        );
        // Everything else still works.
        let data = rig.upload(&[20]);
        rig.affine(data, 1, 2, 2).run();
        rig.holds(data, &[42]);
    }));
}

fn an_unheard_of_error_keeps_its_number() {
    on_fake_cuda(child(|| {
        let rig = Rig::new(open()[0]);
        fail_after(0, 12345);
        let message = fails!(UR_RESULT_ERROR_ADAPTER_SPECIFIC, urQueueFinish(rig.queue));
        contains(&message, "error 12345");
        assert_eq!(ur_conformance::calls::last_error().driver_code, 12345);
        rig.finish();
    }));
}

fn a_failed_build_carries_the_log() {
    on_fake_cuda(child(|| {
        let rig = Rig::new(open()[0]);
        let message = fails!(
            UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
            urProgramBuild(rig.context, rig.program_from(b".version 99"), null())
        );
        contains(
            &message,
            "CUDA_ERROR_UNSUPPORTED_PTX_VERSION (fake); \
             update the driver, or use an older toolkit; ptxas: too new",
        );
    }));
}

fn after_a_fault_calls_say_so() {
    let output = on_fake_cuda(child(|| {
        let rig = Rig::new(open()[0]);
        let data = rig.allocate(4);
        let unmapped = Pointer(16);
        rig.slow(unmapped, 1).run();
        for _ in 0..2 {
            let message = fails!(UR_RESULT_ERROR_DEVICE_LOST, urQueueFinish(rig.queue));
            contains(&message, "a kernel has faulted");
        }
        // The program can still release what it holds.
        rig.free(data);
        ok!(urQueueRelease(rig.queue));
    }));
    // The log reports the fault once, however many calls meet it.
    assert_eq!(output.stderr.matches("<CUDA>[ERROR]: ").count(), 1);
}

fn listing_devices_creates_no_context() {
    on_fake_cuda(child(|| {
        for gpu in open_both_gpus() {
            for &query in ur_device_info_t::KNOWN {
                // The driver tells the free memory only to a context.
                if query != UR_DEVICE_INFO_GLOBAL_MEM_FREE {
                    let _ = gpu.ask(query).bytes();
                }
            }
        }
        assert_eq!(live_resources(), 0);
    }));
}

/// The driver calls must grow with the number of live objects, and not with its square.
fn a_crowd_takes_calls_in_proportion() {
    let body = || {
        let rig = Rig::new(open()[0]);
        // The rig builds its program at the first use, and those calls must not be counted.
        rig.program();
        for kind in ObjectKind::ALL {
            let [few, many] = kind.sizes().map(|count| {
                let before = bare!(cuFakeCalls() -> i64);
                kind.with_live(&rig, count, || ());
                bare!(cuFakeCalls() -> i64) - before
            });
            assert!(many < 20 * few, "{kind:?}: {few} calls grow to {many}");
        }
    };
    // A free asks about each queue that is busy, so the driver must keep up.
    on_fake_cuda(child(body).env("FAKE_CUDA_EAGER", "1"));
}
