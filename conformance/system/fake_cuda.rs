//! The CUDA adapter on `fixtures/fake_cuda`, for what one healthy GPU with today's driver cannot show.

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

/// A folder with the fake driver in it.
pub struct Fake(TempDir);

impl Fake {
    pub fn compile(flags: &str) -> Self {
        let folder = scratch();
        let files = repository("conformance/system/fixtures/fake_cuda")
            .read_dir()
            .unwrap();
        let sources = files
            .map(|file| file.unwrap().path())
            .filter(|file| file.extension() == Some("c".as_ref()));
        let compiler = run("cc")
            .args("-O1 -shared -fPIC -pthread")
            .args(flags)
            .arg("-I")
            .arg(dist("include"));
        compiler
            .args_of(sources)
            .arg("-o")
            .arg(folder.path().join("libcuda.so.1"))
            .succeeds();
        Self(folder)
    }

    pub fn runs(&self, run: Run) -> Output {
        run.env("LD_LIBRARY_PATH", self.0.path()).succeeds()
    }
}

/// Runs `run` on the fake driver, compiled with these flags.
pub fn faked(flags: &str, run: Run) -> Output {
    Fake::compile(flags).runs(run)
}

/// The driver's objects and bytes that are alive.
pub fn live() -> i64 {
    bare!(cuFakeLive() -> i64)
}

/// Makes a driver call fail, after this many have succeeded.
pub fn fail_after(calls: i32, status: i32) {
    bare!(cuFakeFailAfter(calls, status));
}

fn a_driver_that_cannot_start_is_named() {
    contains(
        &faked("-DINIT=100", tool("urinfo")).err,
        "CUDA_ERROR_NO_DEVICE (fake); check nvidia-smi and CUDA_VISIBLE_DEVICES",
    );
    contains(
        &faked("-DVERSION=11080", tool("urinfo")).err,
        "has CUDA 11.8; update it to CUDA 12 or later",
    );
}

/// The fake has only what CUDA 12.0 has, and not all of that.
fn a_missing_function_turns_its_feature_off() {
    let body = || {
        let rig = Rig::new(open()[0]);
        rig.ask(UR_DEVICE_INFO_KERNEL_LAUNCH_CAPABILITIES)
            .is(UR_KERNEL_LAUNCH_PROPERTIES_FLAG_WORK_GROUP_MEMORY);
        let sentence = fails!(
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            urProgramGetInfo(
                rig.program(),
                UR_PROGRAM_INFO_KERNEL_NAMES,
                0,
                null_mut(),
                &mut 0
            )
        );
        contains(
            &sentence,
            "has no cuModuleGetFunctionCount; a newer one does",
        );
        let data = rig.upload(&[20]);
        rig.affine(data, 1, 2, 2).run();
        rig.holds(data, &[42]);
    };
    faked("", child(body));
}

fn an_unheard_of_error_keeps_its_number() {
    let body = || {
        let rig = Rig::new(open()[0]);
        fail_after(0, 12345);
        contains(
            &fails!(UR_RESULT_ERROR_ADAPTER_SPECIFIC, urQueueFinish(rig.queue)),
            "error 12345",
        );
        assert_eq!(ur_conformance::calls::last_error().1, 12345);
        rig.finish();
    };
    faked("", child(body));
}

fn a_failed_build_carries_the_log() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let sentence = fails!(
            UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
            urProgramBuild(rig.context, rig.program_from(b".version 99"), null())
        );
        contains(
            &sentence,
            "CUDA_ERROR_UNSUPPORTED_PTX_VERSION (fake); update the driver, or use an older toolkit; ptxas: too new",
        );
    };
    faked("", child(body));
}

fn after_a_fault_calls_say_so() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let data = rig.allocate(4);
        rig.slow(Pointer(16), 1).run();
        (0..2).for_each(|_| {
            contains(
                &fails!(UR_RESULT_ERROR_DEVICE_LOST, urQueueFinish(rig.queue)),
                "a kernel has faulted",
            )
        });
        rig.free(data);
        ok!(urQueueRelease(rig.queue));
    };
    assert_eq!(
        faked("", child(body))
            .err
            .matches("<CUDA>[ERROR]: ")
            .count(),
        1
    );
}

fn listing_devices_creates_no_context() {
    let body = || {
        for target in open() {
            ur_device_info_t::KNOWN
                .iter()
                .filter(|&&query| query != UR_DEVICE_INFO_GLOBAL_MEM_FREE)
                .for_each(|&query| _ = target.ask(query).bytes());
        }
        assert_eq!(live(), 0);
    };
    faked("", child(body));
}

fn a_crowd_takes_calls_in_proportion() {
    let body = || {
        let rig = Rig::new(open()[0]);
        rig.program();
        for crowd in ObjectKind::ALL {
            let [few, many] = crowd.sizes().map(|count| {
                let before = bare!(cuFakeCalls() -> i64);
                crowd.with_live(&rig, count, || ());
                bare!(cuFakeCalls() -> i64) - before
            });
            assert!(many < 20 * few, "{crowd:?}: {few} calls grow to {many}");
        }
    };
    // A free asks about each queue that is busy, so the driver must keep up.
    faked("", child(body).env("FAKE_CUDA_EAGER", "1"));
}
