//! `urinfo`: lists the devices that the loader finds.
//!
//! It opens the installed loader as any program would, and takes a [`Survey`] of it. The listing,
//! `--doctor` and `--inspect` are three views of that survey, each of which can also be JSON.

mod doctor;
mod images;
mod inspect;
mod linkage;
mod onemkl;
mod query;
mod survey;
mod translation;

use anyhow::Result;
use clap::Parser;
use doctor::Diagnosis;
use inspect::Inspection;
use std::io::{self, Write};
use std::path::PathBuf;
use survey::{Properties, Survey};

/// Lists the devices that the Unified Runtime finds, and the adapters that it had to skip.
#[derive(Parser)]
#[command(name = "urinfo", version)]
struct Options {
    /// Print every property of each adapter, platform and device
    #[arg(short, long)]
    verbose: bool,
    /// Number devices within their platform, not as ONEAPI_DEVICE_SELECTOR does
    #[arg(long)]
    no_linear_ids: bool,
    /// List all devices, whatever ONEAPI_DEVICE_SELECTOR says
    #[arg(long)]
    ignore_device_selector: bool,
    /// Say why a device is missing, and what to do next
    #[arg(long, conflicts_with = "inspect")]
    doctor: bool,
    /// List the device images and kernels of an executable or library, and the devices that can run
    /// them
    #[arg(long, value_name = "FILE")]
    inspect: Option<PathBuf>,
    /// Print everything as one JSON object
    #[arg(long)]
    json: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    // Like any filter, the tool ends quietly when its reader does.
    // SAFETY: the default action runs no code of ours.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    if options.ignore_device_selector {
        // SAFETY: no driver is loaded yet, so there is no other thread to read the environment.
        unsafe { std::env::remove_var(ur_loader::selector::VARIABLE) };
    }

    let out = &mut io::stdout().lock();
    if options.doctor {
        // SAFETY: no driver is loaded yet, so there is no other thread.
        let diagnosis = unsafe { Diagnosis::make() }?;
        if options.json {
            print_json(&diagnosis, out)?;
        } else {
            diagnosis.print(out)?;
        }
    } else if let Some(file) = &options.inspect {
        let inspection = Inspection::of(file)?;
        if options.json {
            print_json(&inspection, out)?;
        } else {
            inspection.print(out)?;
        }
    } else {
        let mut survey = Survey::take()?;
        survey.remove_unselected();
        if options.json {
            print_json(&survey, out)?;
        } else {
            print_listing(&survey, &options, out)?;
        }
    }
    Ok(())
}

fn print_json(value: &impl serde::Serialize, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{}", serde_json::to_string_pretty(value)?)
}

/// Devices go to `out`. What is missing goes to stderr, so that a script can count the lines.
fn print_listing(survey: &Survey, options: &Options, out: &mut impl Write) -> io::Result<()> {
    let devices = survey.devices();
    if devices.is_empty() {
        eprintln!("no devices found; `urinfo --doctor` says why");
    }
    for found in devices {
        let id = if options.no_linear_ids {
            found.nested_id()
        } else {
            found.linear_id()
        };
        let device = found.device;
        writeln!(
            out,
            "{id} {}, {} {} [{}]",
            found.platform.name, device.name, device.version, device.driver_version
        )?;
    }
    if options.verbose {
        print_all_properties(survey, out)?;
    }
    for file in &survey.discovery.candidates {
        if let Some(sentence) = &file.skipped {
            eprintln!("skipped {}: {sentence}", file.path);
        }
    }
    Ok(())
}

fn print_all_properties(survey: &Survey, out: &mut impl Write) -> io::Result<()> {
    for (index, adapter) in survey.adapters.iter().enumerate() {
        let title = format!("adapter[{index}]");
        print_properties(&title, &adapter.properties, out)?;
        for (index, platform) in adapter.platforms.iter().enumerate() {
            let title = format!("{title}.platform[{index}]");
            print_properties(&title, &platform.properties, out)?;
            for (index, device) in platform.devices.iter().enumerate() {
                let title = format!("{title}.device[{index}]");
                print_properties(&title, &device.properties, out)?;
            }
        }
    }
    Ok(())
}

fn print_properties(title: &str, properties: &Properties, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "\n{title}:")?;
    for (name, value) in properties {
        writeln!(out, "  {name}: {value}")?;
    }
    Ok(())
}
