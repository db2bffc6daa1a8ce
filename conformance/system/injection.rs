//! A failure at each driver call in turn leaks nothing, and the next calls work.

use crate::fake_cuda::{fail_after, faked, live};
use crate::support::*;

tests!(on_a_fake_cuda_driver, on_a_real_opencl_driver);

/// Gives up at the first failure, and releases what it has.
fn work(target: Target, image: &[u8], disarm: impl Fn()) -> Result<i32, ur_result_t> {
    let (mut releases, mut result) = (Vec::<Box<dyn Fn()>>::new(), 0);
    macro_rules! hold {
            ($release:ident, $function:ident($($argument:expr),*)) => {{
                let mut made = Default::default();
                call!($function($($argument,)* &raw mut made)).ok()?;
                releases.push(Box::new(move || ok!($release(made))));
                made
            }};
        }
    let mut steps = || {
        let (mut device, mut length, mut start) = (target.device, image.len(), image.as_ptr());
        let context = hold!(urContextRelease, urContextCreate(1, &device, null()));
        let queue = hold!(urQueueRelease, urQueueCreate(context, device, null()));
        let program = hold!(
            urProgramRelease,
            urProgramCreateWithBinary(context, 1, &mut device, &mut length, &mut start, null())
        );
        call!(urProgramBuild(context, program, null())).ok()?;
        let kernel = hold!(urKernelRelease, urKernelCreate(program, c"affine".as_ptr()));
        let buffer = hold!(
            urMemRelease,
            urMemBufferCreate(context, UR_MEM_FLAG_READ_WRITE, 4, null())
        );
        call!(urUSMDeviceAlloc(
            context,
            device,
            null(),
            Default::default(),
            4,
            &mut null_mut()
        ))
        .ok()?;
        hold!(
            urEventRelease,
            urEnqueueMemBufferWrite(
                queue,
                buffer,
                true.into(),
                0,
                4,
                [20].as_ptr().cast(),
                0,
                null()
            )
        );
        let arguments = vec![Arg::Buffer(buffer), 2.into(), 2.into()];
        Launch {
            queue,
            kernel,
            arguments,
            offset: vec![],
            global: vec![1],
            local: vec![],
            after: vec![],
        }
        .try_run()
        .ok()?;
        call!(urEnqueueMemBufferRead(
            queue,
            buffer,
            true.into(),
            0,
            4,
            (&raw mut result).cast(),
            0,
            null(),
            null_mut()
        ))
        .ok()
    };
    let outcome = steps();
    disarm();
    releases.iter().for_each(|release| release());
    outcome.map(|()| result)
}

fn survives_each(
    target: Target,
    image: &[u8],
    status: i32,
    fail_after: impl Fn(i32, i32),
    live: impl Fn() -> i64,
) {
    let attempt = || work(target, image, || fail_after(-1, 0));
    attempt().unwrap();
    let before = live();
    let fails_at = |call| {
        fail_after(call, status);
        let outcome = attempt();
        assert_eq!(
            (attempt(), live()),
            (Ok(42), before),
            "after a failure at call {call}"
        );
        outcome.is_err()
    };
    let failures = Vec::from_iter((0..60).filter(|&call| fails_at(call)));
    assert!(
        failures.len() > 12 && failures.last() < Some(&55),
        "{failures:?}"
    );
}

fn on_a_fake_cuda_driver() {
    let body = || {
        let target = open()[0];
        survives_each(
            target,
            &Rig::new(target).image(Module::Basic),
            999,
            fail_after,
            live,
        );
    };
    faked("", child(body));
}

fn on_a_real_opencl_driver() {
    const OUT_OF_RESOURCES: i32 = -5;
    let body = || {
        let (target, shim) = (
            open()[0],
            release::loaded_library(std::env::var("OPENCL_DYLIB_PATH").unwrap()).unwrap(),
        );
        // SAFETY: these are the signatures in the fixture.
        let (arm, live) = unsafe {
            (
                *shim
                    .get::<extern "C" fn(i32, i32)>("clFakeFailAfter")
                    .unwrap(),
                *shim.get::<extern "C" fn() -> i64>("clFakeLive").unwrap(),
            )
        };
        survives_each(
            target,
            &Module::Basic.source(),
            OUT_OF_RESOURCES,
            |calls, status| arm(calls, status),
            || live(),
        );
    };
    let (folder, run) = (scratch(), child(body).on(Driver::Pocl3));
    let flags = format!(
        "-shared -fPIC -Wl,--no-as-needed -L{} -l:libOpenCL.so.1",
        repository("target/tools/icd-loader").display()
    );
    run.env(
        "OPENCL_DYLIB_PATH",
        compile(
            folder.path().join("shim.so"),
            &flags,
            include_str!("fixtures/failing_opencl.c"),
        ),
    )
    .succeeds();
}
