//! The wheel's Python module, in a virtual environment of its own.
//!
//! The environment borrows dpctl and Jupyter from one that `cargo xtask test` has installed. A
//! process shows that it is on our runtime by the adapter that it has loaded.

use crate::install::package;
use crate::support::*;

tests!(
    activate_serves_the_process_and_its_workers,
    activate_says_when_it_comes_too_late,
    enable_serves_scripts_and_notebooks_until_disable
);

/// Defines `runtime()`, which makes a queue and says whose adapter serves it.
const RUNTIME: &str = "
def runtime(_=None):
    import dpctl
    dpctl.SyclQueue()
    maps = open('/proc/self/maps').read()
    return 'ours' if 'unified-runtime-rs/lib/libur_adapter_opencl' in maps else 'Intel'
";

pub struct Environment {
    folder: TempDir,
}

impl Environment {
    /// The space in its path is one that `LD_PRELOAD` cannot take.
    pub fn new(release: &str) -> Self {
        let environment = Self { folder: scratch() };
        let lender = || run(oneapi(release, "bin/python"));
        lender()
            .args("-m venv --without-pip")
            .arg(environment.prefix())
            .succeeds();
        const PACKAGES: &str = "import site; print(site.getsitepackages()[0])";
        let lent = lender().args_of(["-c", PACKAGES]).succeeds().stdout;
        let own = environment.python(PACKAGES).succeeds().stdout;
        fs::write(Path::new(own.trim()).join("lent.pth"), lent).unwrap();
        environment
            .module("pip install --no-index --ignore-installed")
            .arg(package("whl"))
            .succeeds();
        environment
    }

    fn prefix(&self) -> PathBuf {
        self.folder.path().join("an environment")
    }

    fn interpreter(&self) -> Run {
        run(self.prefix().join("bin/python"))
            .on(Driver::Intel)
            .env("HOME", self.folder.path())
    }

    fn module(&self, words: &str) -> Run {
        self.interpreter().arg("-m").args(words)
    }

    /// Runs a script from a file, as `multiprocessing` needs.
    pub fn python(&self, script: &str) -> Run {
        let file = self.folder.path().join("script.py");
        fs::write(&file, format!("{RUNTIME}{script}")).unwrap();
        self.interpreter().arg(file)
    }

    #[track_caller]
    fn prints(&self, script: &str, expected: &str) {
        let output = self.python(script).succeeds();
        assert_eq!(output.stdout, expected, "{}", output.stderr);
    }
}

fn activate_serves_the_process_and_its_workers() {
    const SCRIPT: &str = "
import multiprocessing, unified_runtime
if __name__ == '__main__':
    print(unified_runtime.is_active())
    unified_runtime.activate()
    for method in 'fork', 'spawn', 'forkserver':
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.apply(runtime))
    print(runtime())
    unified_runtime.activate()";
    for release in ["2026.1", "2026.2"] {
        let environment = Environment::new(release);
        environment.prints("import unified_runtime; print(runtime())", "Intel\n");
        environment.prints(SCRIPT, "False\nours\nours\nours\nours\n");
    }
}

fn activate_says_when_it_comes_too_late() {
    let environment = Environment::new("2026.2");
    let script = "import dpctl, unified_runtime; unified_runtime.activate()";
    let parts = ["ActivationError", "too late", "before importing dpctl"];
    contains_all(&environment.python(script).fails().stderr, &parts);

    // Under `urrun` there is nothing left to do.
    let urrun = run(environment.prefix().join("bin/urrun"));
    environment.python(script).under(urrun).succeeds();
}

fn enable_serves_scripts_and_notebooks_until_disable() {
    const NOTEBOOK: &str = "
import inspect, jupyter_client.manager
manager, client = jupyter_client.manager.start_new_kernel(startup_timeout=500)
client.execute_interactive(inspect.getsource(runtime) + 'print(runtime())')
client.stop_channels()
manager.shutdown_kernel(now=True)";
    // The notebook's server is not in the environment, so it passes nothing on to the kernel.
    let notebook = |environment: &Environment| {
        let kernel = environment.folder.path().join("kernels/python3");
        let python = environment.prefix().join("bin/python");
        let command = serde_json::json!([
            python,
            "-m",
            "ipykernel_launcher",
            "-f",
            "{connection_file}"
        ]);
        let description =
            serde_json::json!({"argv": command, "display_name": "test", "language": "python"});
        fs::create_dir_all(&kernel).unwrap();
        fs::write(kernel.join("kernel.json"), description.to_string()).unwrap();
        let script = environment.folder.path().join("notebook.py");
        fs::write(&script, format!("{RUNTIME}{NOTEBOOK}")).unwrap();
        let server = run(oneapi("2026.2", "bin/python"))
            .arg(script)
            .on(Driver::Intel)
            .env("HOME", environment.folder.path())
            .env("JUPYTER_PATH", environment.folder.path());
        server.succeeds().stdout
    };
    let environment = Environment::new("2026.2");
    let switch = |action| environment.module(action).succeeds().stdout;
    assert_eq!(notebook(&environment), "Intel\n");

    contains(&switch("unified_runtime enable"), "enabled by");
    contains(&switch("unified_runtime status"), "enabled by");
    environment.prints("print(runtime())", "ours\n");
    assert_eq!(notebook(&environment), "ours\n");

    switch("unified_runtime disable");
    environment.prints("print(runtime())", "Intel\n");

    // The switch outlives the package, and must then be silent.
    switch("unified_runtime enable");
    switch("pip uninstall --yes unified-runtime-rs");
    assert_eq!(environment.python("").succeeds().stderr, "");
}
