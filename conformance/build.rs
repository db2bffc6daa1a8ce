//! Compiles the suite's kernels for the host adapter.

fn main() {
    println!("cargo::rerun-if-changed=programs/kernels/kernels.c");
    let output = format!(
        "{}/basic.so",
        std::env::var("OUT_DIR").expect("cargo sets OUT_DIR")
    );
    let status = std::process::Command::new("cc")
        .args([
            "-O1",
            "-shared",
            "-fPIC",
            "-DMODULE_basic",
            "-I../adapters/host/include",
            "programs/kernels/kernels.c",
        ])
        .args(["-o", &output])
        .status();
    assert!(
        status.is_ok_and(|status| status.success()),
        "the build needs a C compiler named cc"
    );
}
