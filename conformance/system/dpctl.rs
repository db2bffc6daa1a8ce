//! dpctl's own suite, on the releases that come in by different ways.

use crate::support::*;

tests!(
    passes_its_suite_on_2026_1,
    passes_its_suite_on_2026_2,
    is_traced_and_checked_on_both
);

/// A test that hangs is named on stderr, with its stack.
const SUITE: &str = "
import pytest, sys
status = pytest.main(['--pyargs', 'dpctl', '-q', '-p', 'no:cacheprovider', '-o', 'faulthandler_timeout=300'])
print(*{line.split(maxsplit=5)[5] for line in open('/proc/self/maps') if 'libur_' in line})
sys.exit(status)";

/// urrun registers the release's own CPU driver.
fn python(release: &str, script: &str) -> Run {
    let mut python = tool("urrun")
        .arg("--")
        .arg(oneapi(release, "bin/python"))
        .arg("-c")
        .arg(script);
    python.0.env_remove("OCL_ICD_VENDORS");
    python.env("ONEAPI_DEVICE_SELECTOR", "opencl:0")
}

fn passes_its_suite(release: &str) -> String {
    let (folder, driver) = (scratch(), oneapi(release, "lib/libintelocl.so"));
    fs::write(
        folder.path().join("intel.icd"),
        driver.as_os_str().as_encoded_bytes(),
    )
    .unwrap();
    let mut python = python(release, SUITE).env("OCL_ICD_VENDORS", folder.path());
    python
        .0
        .env_remove("ONEAPI_DEVICE_SELECTOR")
        .current_dir(folder.path());
    let out = python.succeeds().out;
    contains(&out, "\n1425 passed");
    contains(&out, "dist/lib/libur_adapter_opencl.so.0");
    lacks(&out, &format!("oneapi-{release}/lib/libur_adapter_opencl"));
    out
}

fn passes_its_suite_on_2026_1() {
    lacks(
        &passes_its_suite("2026.1"),
        "oneapi-2026.1/lib/libur_loader",
    );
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
print(len(dpctl.get_devices()), memory.sycl_device.sycl_platform.name, bytes(memory.copy_to_host()))";
    for release in ["2026.1", "2026.2"] {
        let output = python(release, SCRIPT).env("UR_TRACE", "2").succeeds();
        assert_eq!(output.out, "1 Intel(R) OpenCL b'abcd'\n");
        [
            "---> urUSMDeviceAlloc(.hContext = 0x",
            "---> urEnqueueUSMMemcpy(",
        ]
        .iter()
        .for_each(|part| contains(&output.err, part));
    }
    let suite = tool("ur-conformance")
        .args("null_pointers unknown_enumerations bad_wait_lists --loader")
        .arg(oneapi("2026.2", "lib/libur_loader.so.0"));
    contains(
        &suite
            .env(
                "UR_ADAPTERS_FORCE_LOAD",
                dist("lib/optional/libur_adapter_host.so.0"),
            )
            .succeeds()
            .out,
        "3 passed",
    );
}
