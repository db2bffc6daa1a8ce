//! Tests of the installed tree, `target/dist`, with real drivers and clients.
//!
//! `cargo xtask test` prepares both. Each module is one subject, and lists its tests with
//! [`tests!`]. A test starts the installed programs, or runs a function in a process of its own
//! with [`support::child`], so that no loader, driver or setting is shared between tests.
//!
//! The harness is `libtest-mimic`, because a test only finds out while it runs that a driver or a
//! tool is missing. It is then listed as ignored, with the reason. With [`REQUIRE_TOOLS`] set it
//! fails instead. CI sets that, and is able to run every test, so no test is exempt.

/// Lists a module's tests.
macro_rules! tests {
    ($($name:ident),*) => {
        pub const TESTS: &[$crate::Test] = &[$(
            $crate::Test { module: module_path!(), name: stringify!($name), body: $name }
        ),*];
    };
}

mod abi;
mod coverage;
mod differential;
mod discovery;
mod doctor;
mod dpctl;
mod exceptions;
mod fake_cuda;
mod formats;
mod frozen;
mod fuzz;
mod harmless;
mod injection;
mod install;
mod loader;
mod mishaps;
mod mkl;
mod nvrtc;
mod outside;
mod python;
mod reference;
mod refusals;
mod schedules;
mod sdk;
mod small_gpus;
mod spirv;
mod spirv_kernels;
mod stored;
mod suite;
mod support;
mod sycl;
mod trace;
mod translated_sycl;
mod urrun;
mod validation;
mod workers;

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use std::process::ExitCode;
use support::Missing;

/// `cargo xtask test --require-tools` sets this variable.
const REQUIRE_TOOLS: &str = "SYSTEM_TEST_REQUIRE_TOOLS";

/// The slowest subjects come first, so that no core is idle at the end. `frozen` and `sdk` lie
/// apart because they share a build folder, and a test that waits for its lock holds up a thread.
const SUBJECTS: &[&[Test]] = &[
    frozen::TESTS,
    dpctl::TESTS,
    suite::TESTS,
    mkl::TESTS,
    sycl::TESTS,
    fuzz::TESTS,
    translated_sycl::TESTS,
    sdk::TESTS,
    python::TESTS,
    urrun::TESTS,
    refusals::TESTS,
    coverage::TESTS,
    schedules::TESTS,
    differential::TESTS,
    spirv::TESTS,
    spirv_kernels::TESTS,
    nvrtc::TESTS,
    abi::TESTS,
    discovery::TESTS,
    doctor::TESTS,
    exceptions::TESTS,
    fake_cuda::TESTS,
    small_gpus::TESTS,
    formats::TESTS,
    injection::TESTS,
    install::TESTS,
    loader::TESTS,
    reference::TESTS,
    mishaps::TESTS,
    harmless::TESTS,
    stored::TESTS,
    trace::TESTS,
    validation::TESTS,
    workers::TESTS,
];

pub struct Test {
    module: &'static str,
    name: &'static str,
    body: fn(),
}

impl Test {
    fn full_name(&self) -> String {
        let subject = self.module.trim_start_matches("system::");
        format!("{subject}::{}", self.name)
    }

    fn run(&self) -> Result<Completion, Failed> {
        let Err(panic) = std::panic::catch_unwind(self.body) else {
            return Ok(Completion::Completed);
        };
        let Some(Missing(reason)) = panic.downcast_ref() else {
            std::panic::resume_unwind(panic);
        };
        if std::env::var_os(REQUIRE_TOOLS).is_some() {
            return Err(format!("every tool is required, and {reason}").into());
        }
        Ok(Completion::ignored_with(reason))
    }
}

fn main() -> ExitCode {
    // SAFETY: the variable is private to the tests, and only `support::child` sets it.
    unsafe { support::be_the_child_if_asked() };
    let mut trials = Vec::new();
    for test in SUBJECTS.iter().copied().flatten() {
        trials.push(Trial::ignorable_test(test.full_name(), || test.run()));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
