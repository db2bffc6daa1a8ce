//! `urrun`: starts a program on this runtime.

mod client;
mod environment;

use anyhow::{Context, Result, bail};
use clap::Parser;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use ur_loader::release::Release;

/// Runs a SYCL, Python or C program on this Unified Runtime instead of Intel's.
#[derive(Parser)]
#[command(
    name = "urrun",
    version,
    override_usage = "urrun [OPTIONS] -- COMMAND..."
)]
struct Options {
    /// The oneAPI release that the command uses, if urrun cannot tell: 2025.3, 2026.0, 2026.1 or 2026.2
    #[arg(long, value_name = "RELEASE", value_parser = Release::parse)]
    oneapi: Option<Release>,
    /// Print the settings as shell commands, and run nothing
    #[arg(long)]
    print_env: bool,
    #[arg(trailing_var_arg = true, required_unless_present = "print_env")]
    command: Vec<OsString>,
}

fn main() -> ExitCode {
    let Err(error) = run(Options::parse()) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("urrun: {error:#}");
    // The codes of `env` and the shells.
    ExitCode::from(
        match error
            .downcast_ref::<std::io::Error>()
            .map(std::io::Error::kind)
        {
            Some(std::io::ErrorKind::NotFound) => 127,
            Some(_) => 126,
            None => 125,
        },
    )
}

fn run(options: Options) -> Result<()> {
    let libsycl = client::find_libsycl(&options.command, options.oneapi)?;
    let release = options
        .oneapi
        .or_else(|| Release::of_libsycl(libsycl.as_ref()?));
    if let (Some(Release::Unserved), Some(libsycl)) = (release, &libsycl) {
        bail!(
            "{} is from oneAPI {}; this runtime serves 2025.3 and later",
            libsycl.display(),
            Release::Unserved
        );
    }
    let settings = environment::settings(release, libsycl.as_deref())?;
    if options.print_env {
        println!(
            "# {}",
            release.map_or("no libsycl found".into(), |release| format!(
                "oneAPI {release}"
            ))
        );
        for (name, value) in settings {
            println!(
                "export {name}={}",
                shlex::try_quote(&value.to_string_lossy())?
            );
        }
        return Ok(());
    }
    let (program, arguments) = options.command.split_first().context("no command")?;
    Err(Command::new(program).args(arguments).envs(settings).exec())
        .context(format!("cannot run {program:?}"))
}
