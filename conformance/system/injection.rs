//! A failure at each driver call in turn leaks nothing, and the next calls work.
//!
//! A small program runs many times. Each time the driver fails one call later than before, and then
//! the program runs once more undisturbed. The driver counts its live objects, so a leak on any
//! error path shows. CUDA's driver is the fake one, and OpenCL's is PoCL behind a shim.

use crate::fake_cuda::{self, on_fake_cuda};
use crate::support::*;

tests!(on_a_fake_cuda_driver, on_a_real_opencl_driver);

/// A driver that can be told to fail, in a child.
struct FailingDriver {
    /// Makes one call fail with a status, after a number of calls have succeeded. A negative number
    /// takes the failure back.
    fail_after: fn(call_count: i32, status: i32),
    /// The status to fail with.
    status: i32,
    live_resources: fn() -> i64,
}

/// The release of each object that a run has created.
type Releases = Vec<Box<dyn Fn()>>;

/// Computes 42 in a new context. It gives up at the first failure.
fn compute(target: Target, image: &[u8], releases: &mut Releases) -> Result<i32, ur_result_t> {
    /// Makes a call whose last argument receives an object, and notes how to release that.
    macro_rules! create {
        ($release:ident, $function:ident($($argument:expr),*)) => {{
            let mut object = Default::default();
            call!($function($($argument,)* &raw mut object)).ok()?;
            releases.push(Box::new(move || ok!($release(object))));
            object
        }};
    }
    let mut device = target.device;
    let context = create!(urContextRelease, urContextCreate(1, &device, null()));
    let queue = create!(urQueueRelease, urQueueCreate(context, device, null()));

    let mut length = image.len();
    let mut start = image.as_ptr();
    let program = create!(
        urProgramRelease,
        urProgramCreateWithBinary(context, 1, &mut device, &mut length, &mut start, null())
    );
    call!(urProgramBuild(context, program, null())).ok()?;
    let kernel = create!(urKernelRelease, urKernelCreate(program, c"affine".as_ptr()));

    let buffer = create!(
        urMemRelease,
        urMemBufferCreate(context, UR_MEM_FLAG_READ_WRITE, 4, null())
    );
    // The program never frees this block, so the context's release must.
    let pool = Default::default();
    call!(urUSMDeviceAlloc(
        context,
        device,
        null(),
        pool,
        4,
        &mut null_mut()
    ))
    .ok()?;

    let blocking = ur_bool_t::from(true);
    let input = [20].as_ptr().cast();
    create!(
        urEventRelease,
        urEnqueueMemBufferWrite(queue, buffer, blocking, 0, 4, input, 0, null())
    );
    let launch = Launch {
        queue,
        kernel,
        arguments: vec![Arg::Buffer(buffer), 2.into(), 2.into()],
        offset: vec![],
        global: vec![1],
        local: vec![],
        after: vec![],
    };
    launch.try_run().ok()?;
    let mut result = 0;
    let output = (&raw mut result).cast();
    call!(urEnqueueMemBufferRead(
        queue,
        buffer,
        blocking,
        0,
        4,
        output,
        0,
        null(),
        null_mut()
    ))
    .ok()?;
    Ok(result)
}

fn survives_each_failure(target: Target, image: &[u8], driver: FailingDriver) {
    let attempt = || {
        let mut releases = Releases::new();
        let outcome = compute(target, image, &mut releases);
        // A failure that has not happened yet must not hit the releases.
        (driver.fail_after)(-1, 0);
        for release in releases {
            release();
        }
        outcome
    };
    // The first run creates what the adapter keeps for good.
    attempt().unwrap();
    let live_before = (driver.live_resources)();

    let mut failed_at = Vec::new();
    for call in 0..60 {
        (driver.fail_after)(call, driver.status);
        if attempt().is_err() {
            failed_at.push(call);
        }
        assert_eq!(attempt(), Ok(42), "after a failure at call {call}");
        let live = (driver.live_resources)();
        assert_eq!(live, live_before, "after a failure at call {call}");
    }
    // The failures have reached the program, and the loop has gone past its last driver call.
    assert!(failed_at.len() > 12, "{failed_at:?}");
    assert!(failed_at.iter().all(|&call| call < 55), "{failed_at:?}");
}

fn on_a_fake_cuda_driver() {
    const CUDA_ERROR_UNKNOWN: i32 = 999;
    on_fake_cuda(child(|| {
        let target = open()[0];
        let driver = FailingDriver {
            fail_after: fake_cuda::fail_after,
            status: CUDA_ERROR_UNKNOWN,
            live_resources: fake_cuda::live_resources,
        };
        survives_each_failure(target, &Rig::new(target).image(Module::Basic), driver);
    }));
}

/// In a child: the library that is built from `fixtures/failing_opencl.c`.
fn opencl_shim() -> libloading::os::unix::Library {
    release::loaded_library(std::env::var("OPENCL_DYLIB_PATH").unwrap()).unwrap()
}

fn fail_opencl_after(call_count: i32, status: i32) {
    let shim = opencl_shim();
    // SAFETY: the shim defines `void clFakeFailAfter(int, int)`.
    let fail_after = unsafe { shim.get::<extern "C" fn(i32, i32)>("clFakeFailAfter") };
    fail_after.unwrap()(call_count, status);
}

fn live_opencl_resources() -> i64 {
    let shim = opencl_shim();
    // SAFETY: the shim defines `long clFakeLive(void)`.
    let live = unsafe { shim.get::<extern "C" fn() -> i64>("clFakeLive") };
    live.unwrap()()
}

fn on_a_real_opencl_driver() {
    const CL_OUT_OF_RESOURCES: i32 = -5;
    let body = || {
        let driver = FailingDriver {
            fail_after: fail_opencl_after,
            status: CL_OUT_OF_RESOURCES,
            live_resources: live_opencl_resources,
        };
        survives_each_failure(open()[0], &Module::Basic.source(), driver);
    };
    let folder = scratch();
    let shim = include_str!("fixtures/failing_opencl.c");
    with_opencl_shim(child(body).on(Driver::Pocl3), folder.path(), shim).succeeds();
}
