//! Runs a program in a known environment, and collects what it prints.
//!
//! A program starts with none of the runtime's settings and with no driver in sight, whatever the
//! machine has. A test then adds what it needs, so it gives the same result on every machine.

use super::paths::{dist, need, repository};
use super::tail;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Seek;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use wait_timeout::ChildExt;

/// A program that runs for this long counts as hung.
const TIME_LIMIT: Duration = Duration::from_secs(600);

/// The variables that a program does not inherit start with one of these.
const HIDDEN_PREFIXES: [&str; 9] = [
    "UR_",
    "ONEAPI_",
    "OCL_",
    "OPENCL_",
    "SYCL_",
    "LD_",
    "CONDA_",
    "VIRTUAL_ENV",
    "NO_COLOR",
];

#[derive(Clone, Copy)]
pub enum Driver {
    /// The reference adapter, which needs no driver.
    Host,
    /// Intel's OpenCL driver for CPUs.
    Intel,
    /// Intel's driver, given OpenCL C in place of SPIR-V.
    Translated,
    /// The system's PoCL 3, which takes no SPIR-V.
    Pocl3,
    Pocl7,
}

/// A program with its arguments and settings, which has not started yet.
#[must_use]
pub struct Run {
    command: Command,
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(program: impl AsRef<OsStr>) -> Run {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if HIDDEN_PREFIXES.iter().any(|start| text.starts_with(start)) {
            command.env_remove(name);
        }
    }
    // That folder holds no .icd file, so the ICD loader finds no driver.
    Run { command }
        .env("CUDA_VISIBLE_DEVICES", "")
        .env("OCL_ICD_VENDORS", repository("conformance/system"))
}

/// One of the installed programs.
pub fn tool(name: &str) -> Run {
    run(dist("bin").join(name))
}

impl Run {
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    /// Adds each word as an argument.
    pub fn args(self, words: &str) -> Self {
        self.args_of(words.split_whitespace())
    }

    pub fn args_of(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn current_dir(mut self, folder: &Path) -> Self {
        self.command.current_dir(folder);
        self
    }

    /// Makes this program the last arguments of `launcher`, such as `mpirun`, with the same
    /// settings.
    pub fn under(self, mut launcher: Self) -> Self {
        for (name, value) in self.command.get_envs() {
            if let Some(value) = value {
                launcher.command.env(name, value);
            }
        }
        launcher
            .arg(self.command.get_program())
            .args_of(self.command.get_args())
    }

    /// Lets the program see this driver.
    pub fn on(self, driver: Driver) -> Self {
        match driver {
            Driver::Host => self.env("UR_ADAPTERS_FORCE_LOAD", "host"),
            Driver::Intel => self.on_opencl("intel", "run `cargo xtask test`"),
            Driver::Translated => self.on(Driver::Intel).env("UR_OPENCL_SPIRV", "translate"),
            Driver::Pocl3 => self.on_opencl("pocl", "install pocl-opencl-icd"),
            Driver::Pocl7 => self.on_opencl("pocl-7.1", "run `cargo xtask test --sycl`"),
        }
    }

    fn on_opencl(self, name: &str, remedy: &str) -> Self {
        let vendors = need(repository("target/tools/icd").join(name), remedy);
        self.env("OCL_ICD_VENDORS", vendors)
            .env("LD_LIBRARY_PATH", repository("target/tools/icd-loader"))
    }

    /// For a test that needs a pipe, or must watch the program while it runs.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// Runs the program to its end, whatever its status.
    pub fn output(self) -> Output {
        let mut command = self.command;
        // A pipe could fill up while this thread waits, so the output goes to files.
        let stdout = tempfile::tempfile().unwrap();
        let stderr = tempfile::tempfile().unwrap();
        command
            .stdin(Stdio::null())
            .stdout(stdout.try_clone().unwrap())
            .stderr(stderr.try_clone().unwrap());
        let mut process = command
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        if process.wait_timeout(TIME_LIMIT).unwrap().is_none() {
            eprintln!("killing a program that has not ended after {TIME_LIMIT:?}: {command:?}");
            process.kill().unwrap();
        }
        Output {
            status: process.wait().unwrap(),
            stdout: read_from_the_start(stdout),
            stderr: read_from_the_start(stderr),
        }
    }

    #[track_caller]
    pub fn succeeds(self) -> Output {
        self.must_end_with(ExitStatus::success)
    }

    /// The program must fail with an exit status. A signal would be a crash.
    #[track_caller]
    pub fn fails(self) -> Output {
        self.must_end_with(|status| status.code().is_some_and(|code| code != 0))
    }

    #[track_caller]
    fn must_end_with(self, is_expected: fn(&ExitStatus) -> bool) -> Output {
        let command = format!("{:?}", self.command);
        let output = self.output();
        assert!(
            is_expected(&output.status),
            "{command}: {}\n{}\n{}",
            output.status,
            tail(&output.stdout),
            tail(&output.stderr)
        );
        output
    }
}

fn read_from_the_start(mut file: File) -> String {
    file.rewind().unwrap();
    std::io::read_to_string(file).unwrap()
}
