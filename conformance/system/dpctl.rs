//! dpctl's own suite, on two oneAPI releases that reach our runtime by different ways.
//!
//! On 2026.1 our loader takes the place of Intel's. On 2026.2 Intel's loader stays, and loads our
//! adapters. On both, Intel's OpenCL adapter must stay out of the process.

use crate::support::*;

tests!(
    passes_its_suite_on_2026_1,
    passes_its_suite_on_2026_2,
    is_traced_and_checked_on_both
);

/// Runs the suite, then prints the runtime's libraries that are loaded. A test that hangs is named
/// on stderr, with its stack.
const SUITE: &str = "
import pytest, sys
options = ['-q', '-p', 'no:cacheprovider', '-o', 'faulthandler_timeout=300']
status = pytest.main(['--pyargs', 'dpctl', *options])
print(*{line.split(maxsplit=5)[5] for line in open('/proc/self/maps') if 'libur_' in line})
sys.exit(status)";

fn python(release: &str, script: &str) -> Run {
    tool("urrun")
        .arg("--")
        .arg(oneapi(release, "bin/python"))
        .arg("-c")
        .arg(script)
}

/// Returns what [`SUITE`] prints.
fn passes_its_suite(release: &str) -> String {
    let folder = scratch();
    let driver = oneapi(release, "lib/libintelocl.so");
    fs::write(folder.path().join("intel.icd"), driver.to_str().unwrap()).unwrap();
    let report = python(release, SUITE)
        .env("OCL_ICD_VENDORS", folder.path())
        .current_dir(folder.path())
        .succeeds()
        .stdout;
    contains(&report, "\n1425 passed");
    contains(&report, "dist/lib/libur_adapter_opencl.so.0");
    let intel_s_adapter = format!("oneapi-{release}/lib/libur_adapter_opencl");
    lacks(&report, &intel_s_adapter);
    report
}

fn passes_its_suite_on_2026_1() {
    let report = passes_its_suite("2026.1");
    lacks(&report, "oneapi-2026.1/lib/libur_loader");
}

fn passes_its_suite_on_2026_2() {
    passes_its_suite("2026.2");
}

/// Every device that dpctl sees is one that we traced, so no other adapter serves it.
fn is_traced_and_checked_on_both() {
    const SCRIPT: &str = "
import dpctl, dpctl.memory
memory = dpctl.memory.MemoryUSMDevice(4)
memory.copy_from_host(b'abcd')
platform = memory.sycl_device.sycl_platform
print(len(dpctl.get_devices()), platform.name, bytes(memory.copy_to_host()))";
    for release in ["2026.1", "2026.2"] {
        // With no folder of drivers given, urrun registers the release's own CPU driver.
        let output = python(release, SCRIPT)
            .env_remove("OCL_ICD_VENDORS")
            .env("ONEAPI_DEVICE_SELECTOR", "opencl:0")
            .env("UR_TRACE", "2")
            .succeeds();
        assert_eq!(output.stdout, "1 Intel(R) OpenCL b'abcd'\n");
        contains(&output.stderr, "---> urUSMDeviceAlloc(.hContext = 0x");
        contains(&output.stderr, "---> urEnqueueUSMMemcpy(");
    }

    // Under Intel's loader, an adapter makes the checks that our loader would.
    let adapter = dist("lib/optional/libur_adapter_host.so.0");
    let output = tool("ur-conformance")
        .args("null_pointers unknown_enumerations bad_wait_lists --loader")
        .arg(oneapi("2026.2", "lib/libur_loader.so.0"))
        .env("UR_ADAPTERS_FORCE_LOAD", adapter)
        .succeeds();
    contains(&output.stdout, "3 passed");
}
