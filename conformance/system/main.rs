//! Tests of the installed tree, `target/dist`, with real drivers and clients. `cargo xtask test` prepares both.

/// Lists a file's tests.
macro_rules! tests {
    ($($name:ident),*) => {
        pub const TESTS: &[(&str, fn())] = &[$((stringify!($name), $name)),*];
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
mod injection;
mod install;
mod loader;
mod mishaps;
mod schedules;
mod small_gpus;
mod spirv;
mod suite;
mod support;
mod sycl;
mod trace;
mod urrun;
mod validation;
mod workers;

use libtest_mimic::{Arguments, Completion, Trial};
use std::process::ExitCode;

macro_rules! subjects {
    ($($subject:ident),*) => {
        [$((stringify!($subject), $subject::TESTS)),*]
    };
}

fn main() -> ExitCode {
    support::be_the_child_if_asked();
    let mut trials = Vec::new();
    // The slowest subjects come first, so that no core is idle at the end.
    for (subject, tests) in subjects!(
        frozen,
        dpctl,
        suite,
        sycl,
        coverage,
        schedules,
        differential,
        spirv,
        abi,
        discovery,
        doctor,
        exceptions,
        fake_cuda,
        small_gpus,
        formats,
        injection,
        install,
        loader,
        mishaps,
        trace,
        urrun,
        validation,
        workers
    ) {
        trials.extend(tests.iter().map(|&(name, test)| {
            Trial::ignorable_test(format!("{subject}::{name}"), move || {
                match std::panic::catch_unwind(test) {
                    Ok(()) => Ok(Completion::Completed),
                    Err(panic) => match panic.downcast::<support::Missing>() {
                        Ok(missing) => Ok(Completion::ignored_with(missing.0)),
                        Err(panic) => std::panic::resume_unwind(panic),
                    },
                }
            })
        }));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
