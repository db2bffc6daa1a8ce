//! Each way to install, used from outside the checkout.
//!
//! A test installs into a scratch folder, builds or runs a client as its user would, and checks
//! from the loader's log that the adapters come from that folder.

use crate::support::*;

tests!(
    a_prefix_serves_pkg_config_and_cmake,
    the_tarball_serves_a_c_host,
    the_wheel_serves_dpctl_and_overwrites_nothing
);

/// The file with this extension that `cargo xtask dist` has packed.
pub fn package(extension: &str) -> PathBuf {
    let folder = need(repository("target/packages"), "run `cargo xtask test`");
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .find(|path| path.extension() == Some(extension.as_ref()))
        .unwrap()
}

/// Runs a client, which must load an adapter from `prefix` and nothing from the checkout. Returns
/// what it prints.
fn run_installed(client: Run, prefix: &Path) -> String {
    let output = client.env("UR_TRACE", "1").succeeds();
    contains(&output.stderr, &format!("loaded {}", prefix.display()));
    lacks(&output.stderr, "target/dist");
    output.stdout
}

fn a_prefix_serves_pkg_config_and_cmake() {
    const HOST: &str = "
        #include <ur_print.h>
        #include <stdio.h>
        int main(void) {
          char text[64];
          urPrintResult(urLoaderInit(0, 0), text, sizeof text, 0);
          puts(text);
        }";
    const PROJECT: &str = "
        cmake_minimum_required(VERSION 3.16)
        project(host CXX)
        find_package(unified-runtime-rs 1.0 REQUIRED)
        add_executable(host host.cpp)
        target_link_libraries(host unified-runtime-rs::loader)";
    let cmake = need("/usr/bin/cmake".into(), "install cmake");
    let pkg_config = need("/usr/bin/pkg-config".into(), "install pkg-config");
    let project = scratch();
    let folder = project.path();
    fs::write(folder.join("host.cpp"), HOST).unwrap();
    fs::write(folder.join("CMakeLists.txt"), PROJECT).unwrap();

    // An installation may replace an earlier one of ours, but not Intel's.
    let install = |prefix: &Path| run(xtask()).args("install --no-build --prefix").arg(prefix);
    let prefix = folder.join("a prefix");
    install(&prefix).succeeds();
    install(&prefix).succeeds();
    let refusal = install(&oneapi("2026.1", "")).fails();
    contains(&refusal.stderr, "holds another Unified Runtime");

    let cmake = || run(&cmake).current_dir(folder);
    cmake()
        .args("-S . -B build")
        .env("CMAKE_PREFIX_PATH", &prefix)
        .succeeds();
    cmake().args("--build build").succeeds();
    let host = run(folder.join("build/host")).on(Driver::Host);
    assert_eq!(run_installed(host, &prefix), "UR_RESULT_SUCCESS\n");

    // The .pc file finds the tree by its own place, so the prefix may move.
    let moved = folder.join("moved");
    fs::rename(prefix, &moved).unwrap();
    let flags = run(pkg_config)
        .args("--cflags --libs unified-runtime-rs")
        .env("PKG_CONFIG_PATH", moved.join("lib/pkgconfig"))
        .succeeds();
    run("cc")
        .current_dir(folder)
        .args("-std=c99 -xc host.cpp -o host")
        .args(&flags.stdout)
        .succeeds();
    let host = run(folder.join("host"))
        .on(Driver::Host)
        .env("LD_LIBRARY_PATH", moved.join("lib"));
    assert_eq!(run_installed(host, &moved), "UR_RESULT_SUCCESS\n");
}

fn the_tarball_serves_a_c_host() {
    let folder = scratch();
    let prefix = folder.path();
    run("tar")
        .args("--strip-components=1 -xzf")
        .arg(package("gz"))
        .current_dir(prefix)
        .succeeds();
    let installed_loader = prefix.join("lib/libur_loader.so.0");
    let host = vector_add(prefix, &prefix.join("include"), &installed_loader).on(Driver::Intel);
    contains(&run_installed(host, prefix), SUMS_ARE_RIGHT);
}

fn the_wheel_serves_dpctl_and_overwrites_nothing() {
    let folder = scratch();
    let prefix = folder.path();
    let python = oneapi("2026.1", "bin/python");
    run(&python)
        .args("-m pip install --no-index --prefix")
        .arg(prefix)
        .arg(package("whl"))
        .succeeds();

    // Users install the wheel into the environment that holds Intel's.
    let files = run("find")
        .arg(prefix)
        .args(r"-type f -printf %P\n")
        .succeeds()
        .stdout;
    contains(&files, "bin/urrun");
    for file in files.lines() {
        for release in ["2026.1", "2026.2"] {
            assert!(!oneapi(release, file).exists(), "{release} has {file} too");
        }
    }

    let script = run(prefix.join("bin/urrun"))
        .arg("--")
        .arg(python)
        .arg("-c")
        .arg("import dpctl; print(dpctl.SyclQueue().backend)")
        .on(Driver::Intel);
    contains(&run_installed(script, prefix), "opencl");
}
