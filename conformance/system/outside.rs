//! Builds outside this workspace, as an adapter's author makes them, and the released sources.
//!
//! Every such build has a scratch folder of its own, but all keep their intermediate files in
//! `target/outside`. They use the same profile, so cargo compiles a dependency once for all of
//! them.

use crate::support::*;

/// A release of this project.
pub struct Release {
    pub name: &'static str,
    commit: &'static str,
}

impl Release {
    pub fn all() -> Vec<Self> {
        let mut releases = Vec::new();
        for line in include_str!("../frozen/releases.txt").lines() {
            if !line.starts_with('#') {
                let (name, commit) = line.split_once(' ').expect("a name and a commit");
                releases.push(Self { name, commit });
            }
        }
        assert_eq!(releases[0].name, "1.0", "no release ever leaves the list");
        releases
    }

    /// Writes these paths of the released commit into `folder`, or all of it if there are none.
    pub fn extract(&self, paths: &[&str], folder: &Path) {
        let Self { name, commit } = self;
        let git = || run("git").arg("-C").arg(repository(""));
        let look_up = git().args("cat-file -e").arg(commit).output();
        if !look_up.status.success() {
            missing(format!(
                "commit {commit}, release {name}, is missing: test in a git clone with the whole \
                 history, or run `git fetch --unshallow`"
            ));
        }
        let archive = folder.join("release.tar");
        git()
            .args("archive --output")
            .arg(&archive)
            .arg(commit)
            .args_of(paths)
            .succeeds();
        // With the commit's time on the files, cargo could take an earlier build for theirs.
        building("tar", folder)
            .args("--touch -xf")
            .arg(archive)
            .succeeds();
    }
}

/// Runs `program` in `folder`, with the settings that all outside builds share.
pub fn building(program: &str, folder: &Path) -> Run {
    run(program)
        .env("CARGO_BUILD_BUILD_DIR", repository("target/outside"))
        .env("CARGO_INCREMENTAL", "0")
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env_remove("CARGO_TARGET_DIR")
        .current_dir(folder)
}

/// Runs the first `block_count` shell blocks of `tree`'s manual for adapters in `folder`, and
/// returns what they print. The first block builds an adapter, and the second tries it.
pub fn follow_the_manual(tree: &Path, block_count: usize, folder: &Path) -> String {
    let manual = fs::read_to_string(tree.join("docs/adapters.md")).unwrap();
    let script: String = manual
        .split("```")
        .filter_map(|part| part.strip_prefix("sh"))
        .take(block_count)
        .collect();
    let inherited_path = std::env::var("PATH").unwrap();
    let path = format!("{}:{inherited_path}", dist("bin").display());
    building("bash", folder)
        .arg("-ec")
        .arg(script)
        .env("RUNTIME", tree)
        .env("PATH", path)
        .succeeds()
        .stdout
}

/// A release's C host, `examples/vector_add.c`, and its kernel for the reference adapter.
pub struct CHost {
    program: PathBuf,
    kernels: PathBuf,
}

impl CHost {
    /// Compiles the examples of the release in `tree` against the headers in these folders.
    pub fn compile(tree: &Path, header_folders: &[PathBuf]) -> Self {
        let compiler = || {
            let mut compiler = building("cc", tree);
            for folder in header_folders {
                compiler = compiler.arg("-I").arg(folder);
            }
            compiler
        };
        compiler()
            .args("examples/vector_add.c -ldl -o vector_add")
            .succeeds();
        compiler()
            .args("-shared -fPIC examples/add_on_host.c -o add_on_host.so")
            .succeeds();
        Self {
            program: tree.join("vector_add"),
            kernels: tree.join("add_on_host.so"),
        }
    }

    pub fn on_loader(&self, loader: &Path) -> Run {
        run(&self.program).arg(loader).arg(&self.kernels)
    }
}
