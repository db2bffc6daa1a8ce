//! Where things are, and running programs in a known environment.

use std::ffi::OsStr;
use std::io::Seek;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use wait_timeout::ChildExt;

pub use std::fs;
pub use std::path::{Path, PathBuf};
pub use tempfile::TempDir;
pub use ur_conformance::prelude::*;

/// A program that runs for this long counts as hung.
const TIME_LIMIT: Duration = Duration::from_secs(600);
const CHILD: &str = "SYSTEM_TEST_CHILD";

/// The reason why a test cannot run.
pub struct Missing(pub String);

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .unwrap()
        .join(path)
}

/// Ends a test that cannot run here. The harness ignores it, or fails it if tools are required.
pub fn missing(reason: String) -> ! {
    std::panic::resume_unwind(Box::new(Missing(reason)))
}

/// Ends the test if the file is not there.
pub fn need(path: PathBuf, remedy: &str) -> PathBuf {
    if !path.exists() {
        let shown = path.strip_prefix(repository("")).unwrap_or(&path).display();
        missing(format!("{shown} is missing: {remedy}"));
    }
    path
}

pub fn dist(path: &str) -> PathBuf {
    need(repository("target/dist"), "run `cargo xtask test`").join(path)
}

pub fn xtask() -> PathBuf {
    need(repository("target/debug/xtask"), "run `cargo xtask test`")
}

pub fn loader() -> PathBuf {
    dist("lib/libur_loader.so.0")
}

/// A file of a oneAPI release that `cargo xtask test` installs.
pub fn oneapi(release: &str, path: &str) -> PathBuf {
    let remedy = if release == "2025.3" {
        "run `cargo xtask test --sycl`"
    } else {
        "run `cargo xtask test`"
    };
    need(
        repository(&format!("target/tools/oneapi-{release}")),
        remedy,
    )
    .join(path)
}

pub fn scratch() -> TempDir {
    tempfile::tempdir().unwrap()
}

#[derive(Clone, Copy)]
pub enum Driver {
    Host,
    Intel,
    /// Intel's, given OpenCL C in place of SPIR-V.
    Translated,
    Pocl3,
    Pocl7,
}

#[must_use]
pub struct Run(pub Command);

pub struct Output {
    pub status: ExitStatus,
    pub out: String,
    pub err: String,
}

/// Starts with none of the runtime's settings, and with no driver in sight.
pub fn run(program: impl AsRef<OsStr>) -> Run {
    let mut command = Command::new(program);
    let prefixes = [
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
    for (name, _) in std::env::vars_os() {
        if prefixes
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            command.env_remove(name);
        }
    }
    Run(command)
        .env("CUDA_VISIBLE_DEVICES", "")
        .env("OCL_ICD_VENDORS", repository("conformance/system"))
}

pub fn tool(name: &str) -> Run {
    run(dist("bin").join(name))
}

/// Runs `body` in a new process, which finds it by its distance from this function.
pub fn child(body: fn()) -> Run {
    let distance = (body as *const ())
        .addr()
        .wrapping_sub((child as *const ()).addr());
    dist("");
    run(std::env::current_exe().unwrap()).env(CHILD, distance.to_string())
}

pub fn be_the_child_if_asked() {
    if let Ok(distance) = std::env::var(CHILD) {
        let address = (child as *const ()).wrapping_byte_add(distance.parse().unwrap());
        // SAFETY: the parent is the same program, and measured the distance to a `fn()`.
        unsafe { std::mem::transmute::<*const (), fn()>(address)() };
        std::process::exit(0);
    }
}

/// In a child: opens our loader, and gives its devices.
pub fn open() -> Vec<Target> {
    ur_conformance::calls::open(&loader()).unwrap();
    Target::all()
}

impl Run {
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.0.arg(argument);
        self
    }

    pub fn args(self, words: &str) -> Self {
        self.args_of(words.split_whitespace())
    }

    pub fn args_of(self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        arguments.into_iter().fold(self, Self::arg)
    }

    /// The same program and settings, as the last arguments of `outer`.
    pub fn under(self, mut outer: Self) -> Self {
        outer.0.envs(
            self.0
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        outer.arg(self.0.get_program()).args_of(self.0.get_args())
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn on(self, driver: Driver) -> Self {
        let (name, remedy) = match driver {
            Driver::Host => return self.env("UR_ADAPTERS_FORCE_LOAD", "host"),
            Driver::Translated => {
                return self.on(Driver::Intel).env("UR_OPENCL_SPIRV", "translate");
            }
            Driver::Intel => ("intel", "run `cargo xtask test`"),
            Driver::Pocl3 => ("pocl", "install pocl-opencl-icd"),
            Driver::Pocl7 => ("pocl-7.1", "run `cargo xtask test --sycl`"),
        };
        self.env(
            "OCL_ICD_VENDORS",
            need(repository("target/tools/icd").join(name), remedy),
        )
        .env("LD_LIBRARY_PATH", repository("target/tools/icd-loader"))
    }

    pub fn output(mut self) -> Output {
        let files = [(); 2].map(|()| tempfile::tempfile().unwrap());
        self.0
            .stdin(Stdio::null())
            .stdout(files[0].try_clone().unwrap())
            .stderr(files[1].try_clone().unwrap());
        let mut process = self
            .0
            .spawn()
            .unwrap_or_else(|error| panic!("{:?}: {error}", self.0));
        if process.wait_timeout(TIME_LIMIT).unwrap().is_none() {
            eprintln!(
                "killing a program that has not ended after {TIME_LIMIT:?}: {:?}",
                self.0
            );
            process.kill().unwrap();
        }
        let [out, err] = files.map(|mut file| {
            file.rewind()
                .and_then(|()| std::io::read_to_string(file))
                .unwrap()
        });
        Output {
            status: process.wait().unwrap(),
            out,
            err,
        }
    }

    #[track_caller]
    pub fn succeeds(self) -> Output {
        let (command, output) = (format!("{:?}", self.0), self.output());
        assert!(
            output.status.success(),
            "{command}: {}\n{}\n{}",
            output.status,
            end(&output.out),
            end(&output.err)
        );
        output
    }

    /// With an exit status, not a signal.
    #[track_caller]
    pub fn fails(self) -> Output {
        let output = self.output();
        assert!(
            output.status.code().is_some_and(|code| code != 0),
            "{}\n{}",
            output.status,
            end(&output.err)
        );
        output
    }
}

fn end(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(3000))..]
}

#[track_caller]
pub fn contains(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{}", end(text));
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{}", end(text));
}

/// Compiles C text. Our header is on the include path.
pub fn compile(output: PathBuf, flags: &str, source: &str) -> PathBuf {
    let file = output.with_extension("c");
    fs::write(&file, source).unwrap();
    run("cc")
        .arg("-I")
        .arg(dist("include"))
        .arg(file)
        .args(flags)
        .arg("-o")
        .arg(&output)
        .succeeds();
    output
}

/// `examples/vector_add.c`, compiled in `folder` against the header in `headers`, ready to run on `loader`.
pub fn vector_add(folder: &Path, headers: &Path, loader: &Path) -> Run {
    let (program, kernels) = (folder.join("vector_add"), folder.join("add_on_host.so"));
    run("cc")
        .arg("-I")
        .arg(headers)
        .arg(repository("examples/vector_add.c"))
        .args("-ldl -o")
        .arg(&program)
        .succeeds();
    compile(
        kernels.clone(),
        "-shared -fPIC",
        include_str!("../../examples/add_on_host.c"),
    );
    run(program).arg(loader).arg(kernels)
}

pub const SUMS_ARE_RIGHT: &str = "all 4096 sums are right";
