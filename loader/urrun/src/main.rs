//! `urrun`: starts a program on this runtime.
//!
//! It sets the variables that bring `libur_preload.so` into the command and all of its descendants,
//! each of which then finds its own way. It replaces itself with the command, which thereby keeps
//! its process id, signals and exit status.

mod environment;

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use environment::Variable;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use ur_api::release::oneapi;
use ur_locate::release::Release;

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
    /// Print the settings as shell commands, as for a profile, and run nothing
    #[arg(long)]
    print_env: bool,
    #[arg(trailing_var_arg = true, required_unless_present = "print_env")]
    command: Vec<OsString>,
}

fn release_help() -> String {
    let mut names: Vec<_> = oneapi::SERVED.iter().map(|release| release.name).collect();
    let newest = names.pop().unwrap_or_default();
    let older = names.join(", ");
    format!("The oneAPI release of a program that has no libsycl to tell it: {older} or {newest}")
}

fn main() -> ExitCode {
    let Err(error) = run(Options::parse()) else {
        return ExitCode::SUCCESS;
    };
    let _ = writeln!(io::stderr(), "urrun: {error:#}");
    // These are the codes of `env` and the shells, which scripts tell from the command's own.
    match error.downcast_ref::<io::Error>() {
        Some(error) if error.kind() == io::ErrorKind::NotFound => ExitCode::from(127),
        Some(_) => ExitCode::from(126),
        None => ExitCode::from(125),
    }
}

fn run(options: Options) -> Result<()> {
    let variables = environment::variables(options.oneapi)?;
    if options.print_env {
        return print_as_shell(&variables);
    }

    let (program, arguments) = options.command.split_first().context("no command")?;
    let mut command = Command::new(program);
    command.args(arguments);
    for variable in variables {
        command.env(variable.name, variable.value);
    }
    Err(command.exec()).context(format!("cannot run {program:?}"))
}

fn print_as_shell(variables: &[Variable]) -> Result<()> {
    let mut script = Vec::new();
    for Variable { name, value } in variables {
        write!(script, "export {name}=")?;
        script.extend(&*shlex::bytes::try_quote(value.as_bytes())?);
        script.push(b'\n');
    }
    // The error is turned into text, so that it does not count as the command's.
    io::stdout()
        .write_all(&script)
        .map_err(|error| anyhow!("cannot print the settings: {error}"))
}
