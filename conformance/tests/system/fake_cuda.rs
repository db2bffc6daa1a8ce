//! The CUDA adapter on `fixtures/fake_cuda.c`, for what one healthy GPU with today's driver cannot show.

use crate::support::*;

tests!(
    a_driver_that_cannot_start_is_named,
    a_missing_function_turns_its_feature_off,
    an_unheard_of_error_keeps_its_number,
    a_failed_build_carries_the_log,
    after_a_fault_calls_say_so,
    listing_devices_creates_no_context,
    cached_memory_goes_back_before_an_allocation_fails,
    shared_memory_beyond_the_free_memory_needs_an_opt_in,
    buffers_follow_their_kernels_between_gpus
);

/// Each of the two fake GPUs has this much.
const MEMORY: usize = 64 << 20;

/// Runs `run` on the fake driver, compiled with these flags.
pub fn faked(flags: &str, run: Run) -> Output {
    let folder = scratch();
    compile(
        folder.path().join("libcuda.so.1"),
        &format!("-shared -fPIC {flags}"),
        include_str!("../fixtures/fake_cuda.c"),
    );
    run.env("LD_LIBRARY_PATH", folder.path()).succeeds()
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
    contains(&faked("-DVERSION=11080", tool("urinfo")).err, "has CUDA 11.8; update it to CUDA 12 or later");
}

/// The fake has only what CUDA 12.0 has, and not all of that.
fn a_missing_function_turns_its_feature_off() {
    let body = || {
        let rig = Rig::new(open()[0]);
        rig.ask(UR_DEVICE_INFO_KERNEL_LAUNCH_CAPABILITIES)
            .is(UR_KERNEL_LAUNCH_PROPERTIES_FLAG_WORK_GROUP_MEMORY);
        let sentence = fails!(
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            urProgramGetInfo(rig.program(), UR_PROGRAM_INFO_KERNEL_NAMES, 0, null_mut(), &mut 0)
        );
        contains(&sentence, "has no cuModuleGetFunctionCount; a newer one does");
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
        contains(&fails!(UR_RESULT_ERROR_ADAPTER_SPECIFIC, urQueueFinish(rig.queue)), "error 12345");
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
        rig.affine(Pointer(16), 1, 1, 1).run();
        (0..2).for_each(|_| {
            contains(&fails!(UR_RESULT_ERROR_DEVICE_LOST, urQueueFinish(rig.queue)), "a kernel has faulted")
        });
        rig.free(data);
        ok!(urQueueRelease(rig.queue));
    };
    assert_eq!(faked("", child(body)).err.matches("<CUDA>[ERROR]: ").count(), 1);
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

fn cached_memory_goes_back_before_an_allocation_fails() {
    let body = || {
        let [rig, other] = [open()[0]; 2].map(Rig::new);
        let before = live();
        other.free(other.allocate(MEMORY / 2));
        assert!(live() >= before + MEMORY as i64 / 2, "the block is cached");
        rig.allocate(MEMORY / 4 * 3);
        let sentence = fails!(
            UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
            urUSMDeviceAlloc(
                rig.context,
                rig.device,
                null(),
                Default::default(),
                MEMORY / 2,
                &mut null_mut()
            )
        );
        contains(&sentence, "CUDA_ERROR_OUT_OF_MEMORY");
    };
    faked("", child(body));
}

fn shared_memory_beyond_the_free_memory_needs_an_opt_in() {
    let body = || {
        let rig = Rig::new(open()[0]);
        for _ in 0..2 {
            let result = call!(urUSMSharedAlloc(
                rig.context,
                rig.device,
                null(),
                Default::default(),
                MEMORY / 4 * 3,
                &mut null_mut()
            ));
            println!("{result:?} {}", ur_conformance::calls::last_error().0);
        }
    };
    let refused = faked("", child(body)).out;
    ["UR_RESULT_SUCCESS", "\nUR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY", "set UR_CUDA_OVERSUBSCRIBE=1"]
        .iter()
        .for_each(|part| contains(&refused, part));
    lacks(&faked("", child(body).env("UR_CUDA_OVERSUBSCRIBE", "Yes")).out, "ERROR");
}

/// A fake kernel faults on memory of the other GPU.
fn buffers_follow_their_kernels_between_gpus() {
    let body = || {
        let targets = open();
        let context = make!(urContextCreate(2, [targets[0].device, targets[1].device].as_ptr(), null()));
        let rigs = [0, 1].map(|index| Rig::within(targets[index], context));
        let buffer = rigs[0].buffer(&[0, 1]);
        for (rig, digit) in [1, 0, 0, 1].map(|index| &rigs[index]).into_iter().zip(1..) {
            rig.launch(rig.kernel(c"affine"), [Arg::Buffer(buffer), 10.into(), digit.into()])
                .over(&[2])
                .run();
        }
        rigs.iter().for_each(|rig| assert_eq!(rig.read::<i32>(buffer), [1234, 11234]));
    };
    faked("", child(body));
}
