//! Each way to install, used from outside the checkout.

use crate::support::*;

tests!(
    a_prefix_serves_pkg_config_and_cmake,
    the_tarball_serves_a_c_host,
    the_wheel_serves_dpctl_and_overwrites_nothing
);

fn package(extension: &str) -> PathBuf {
    let packages = need(repository("target/packages"), "run `cargo xtask test`")
        .read_dir()
        .unwrap();
    packages
        .map(|entry| entry.unwrap().path())
        .find(|path| path.extension() == Some(extension.as_ref()))
        .unwrap()
}

/// Also shows that no library comes from the checkout.
fn loads_only_from(run: Run, prefix: &Path) -> String {
    let output = run.env("UR_TRACE", "1").succeeds();
    contains(&output.err, &format!("loaded {}", prefix.display()));
    lacks(&output.err, "target/dist");
    output.out
}

fn a_prefix_serves_pkg_config_and_cmake() {
    const HOST: &str = "#include <ur_print.h>\n#include <stdio.h>\n\
        int main(void) { char text[64]; urPrintResult(urLoaderInit(0, 0), text, sizeof text, 0); puts(text); }";
    const PROJECT: &str = "cmake_minimum_required(VERSION 3.16)\nproject(host CXX)\nfind_package(unified-runtime-rs 1.0 REQUIRED)\n\
        add_executable(host host.cpp)\ntarget_link_libraries(host unified-runtime-rs::loader)";
    let folder = scratch();
    let at = |name| folder.path().join(name);
    let install = |prefix| run(xtask()).args("install --no-build --prefix").arg(prefix);
    (0..2).for_each(|_| _ = install(at("a prefix")).succeeds());
    contains(
        &install(oneapi("2026.1", "")).fails().err,
        "holds another Unified Runtime",
    );
    [("host.cpp", HOST), ("CMakeLists.txt", PROJECT)]
        .iter()
        .for_each(|(name, text)| fs::write(at(name), text).unwrap());
    let cmake = || run(need("/usr/bin/cmake".into(), "install cmake"));
    cmake()
        .arg("-S")
        .arg(at(""))
        .arg("-B")
        .arg(at("build"))
        .env("CMAKE_PREFIX_PATH", at("a prefix"))
        .succeeds();
    cmake().arg("--build").arg(at("build")).succeeds();
    assert_eq!(
        loads_only_from(run(at("build/host")).on(Driver::Host), &at("a prefix")),
        "UR_RESULT_SUCCESS\n"
    );

    fs::rename(at("a prefix"), at("moved")).unwrap();
    let flags = run(need("/usr/bin/pkg-config".into(), "install pkg-config"))
        .args("--cflags --libs unified-runtime-rs");
    let flags = flags
        .env("PKG_CONFIG_PATH", at("moved/lib/pkgconfig"))
        .succeeds()
        .out;
    run("cc")
        .args("-std=c99 -xc")
        .arg(at("host.cpp"))
        .args(&flags)
        .arg("-o")
        .arg(at("host"))
        .succeeds();
    loads_only_from(
        run(at("host"))
            .on(Driver::Host)
            .env("LD_LIBRARY_PATH", at("moved/lib")),
        &at("moved"),
    );
}

fn the_tarball_serves_a_c_host() {
    let folder = scratch();
    run("tar")
        .args("--strip-components=1 -xzf")
        .arg(package("gz"))
        .arg("-C")
        .arg(folder.path())
        .succeeds();
    let host = vector_add(
        folder.path(),
        &folder.path().join("include"),
        &folder.path().join("lib/libur_loader.so.0"),
    );
    contains(
        &loads_only_from(host.on(Driver::Intel), folder.path()),
        SUMS_ARE_RIGHT,
    );
}

fn the_wheel_serves_dpctl_and_overwrites_nothing() {
    let (folder, python) = (scratch(), oneapi("2026.1", "bin/python"));
    run(&python)
        .args("-m pip install --no-index --prefix")
        .arg(folder.path())
        .arg(package("whl"))
        .succeeds();
    let files = run("find")
        .arg(folder.path())
        .args("-type f -printf %P\\n")
        .succeeds()
        .out;
    contains(&files, "bin/urrun");
    assert!(files.lines().all(|file| {
        ["2026.1", "2026.2"]
            .iter()
            .all(|release| !oneapi(release, file).exists())
    }));
    let script = run(folder.path().join("bin/urrun"))
        .arg("--")
        .arg(python)
        .arg("-c")
        .arg("import dpctl; print(dpctl.SyclQueue().backend)");
    contains(
        &loads_only_from(script.on(Driver::Intel), folder.path()),
        "opencl",
    );
}
