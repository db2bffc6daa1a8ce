//! `urrun`: starts a program on this runtime.
//!
//! Each oneAPI release is led here by other variables. So `urrun` finds the libsycl that the
//! command will use, sets the variables for its release, and replaces itself with the command,
//! which thereby keeps its process id, signals and exit status.

mod environment;
mod libsycl;

use anyhow::{Context, Result, bail};
use clap::Parser;
use environment::Variable;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use ur_api::release::oneapi;
use ur_loader::release::Release;

/// Runs a SYCL, Python or C program on this Unified Runtime instead of Intel's.
#[derive(Parser)]
#[command(
    name = "urrun",
    version,
    override_usage = "urrun [OPTIONS] -- COMMAND..."
)]
struct Options {
    #[arg(long, value_name = "RELEASE", value_parser = Release::parse, help = release_help())]
    oneapi: Option<Release>,
    /// Print the settings as shell commands, and run nothing
    #[arg(long)]
    print_env: bool,
    #[arg(trailing_var_arg = true, required_unless_present = "print_env")]
    command: Vec<OsString>,
}

fn release_help() -> String {
    let mut names: Vec<_> = oneapi::SERVED.iter().map(|release| release.name).collect();
    let newest = names.pop().unwrap_or_default();
    let older = names.join(", ");
    format!("The oneAPI release that the command uses, if urrun cannot tell: {older} or {newest}")
}

fn main() -> ExitCode {
    let Err(error) = run(Options::parse()) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("urrun: {error:#}");
    // These are the codes of `env` and the shells, which scripts tell from the command's own.
    match error.downcast_ref::<io::Error>() {
        Some(error) if error.kind() == io::ErrorKind::NotFound => ExitCode::from(127),
        Some(_) => ExitCode::from(126),
        None => ExitCode::from(125),
    }
}

fn run(options: Options) -> Result<()> {
    let libsycl = libsycl::find(&options.command, options.oneapi)?;
    let mut release = options.oneapi;
    if release.is_none()
        && let Some(libsycl) = &libsycl
    {
        release = Release::of_libsycl(libsycl);
        if release == Some(Release::Unserved) {
            bail!(
                "{} is from oneAPI {}; this runtime serves {} and later",
                libsycl.display(),
                oneapi::UNSERVED,
                oneapi::OLDEST_SERVED.name
            );
        }
    }
    let variables = environment::variables(release, libsycl.as_deref())?;
    if options.print_env {
        return print_as_shell(release, &variables);
    }

    let (program, arguments) = options.command.split_first().context("no command")?;
    let mut command = Command::new(program);
    command.args(arguments);
    for variable in variables {
        command.env(variable.name, variable.value);
    }
    Err(command.exec()).context(format!("cannot run {program:?}"))
}

fn print_as_shell(release: Option<Release>, variables: &[Variable]) -> Result<()> {
    match release {
        Some(release) => println!("# oneAPI {release}"),
        None => println!("# no libsycl found"),
    }
    for Variable { name, value } in variables {
        let value = value.to_string_lossy();
        println!("export {name}={}", shlex::try_quote(&value)?);
    }
    Ok(())
}
