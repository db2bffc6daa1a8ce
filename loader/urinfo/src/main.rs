//! `urinfo`: lists the devices that the loader finds.

mod doctor;
mod images;
mod inspect;
mod survey;

use anyhow::Result;
use clap::Parser;
use std::io::Write;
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
    /// List the device images and kernels of an executable or library, and the devices that can run them
    #[arg(long, value_name = "FILE")]
    inspect: Option<PathBuf>,
    /// Print everything as one JSON object
    #[arg(long)]
    json: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    // SAFETY: no other thread runs yet. Like any filter, the tool ends quietly when its reader does.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        if options.ignore_device_selector {
            std::env::remove_var(ur_loader::selector::VARIABLE);
        }
    }
    let mut out = std::io::stdout().lock();
    if options.doctor {
        // SAFETY: no other thread runs yet.
        let diagnosis = unsafe { doctor::Diagnosis::make()? };
        return if options.json {
            print_json(&diagnosis)
        } else {
            Ok(diagnosis.print(&mut out)?)
        };
    }
    if let Some(file) = &options.inspect {
        let inspection = inspect::Inspection::of(file, Survey::take)?;
        return if options.json {
            print_json(&inspection)
        } else {
            Ok(inspection.print(&mut out)?)
        };
    }
    let survey = Survey::take()?.selected();
    if options.json {
        return print_json(&survey);
    }
    list_devices(&survey, &options, &mut out)?;
    if options.verbose {
        list_properties(&survey, &mut out)?;
    }
    for candidate in &survey.discovery.candidates {
        if let Some(reason) = &candidate.skipped {
            eprintln!("skipped {}: {reason}", candidate.path);
        }
    }
    Ok(())
}

fn print_json(value: &impl serde::Serialize) -> Result<()> {
    Ok(writeln!(
        std::io::stdout(),
        "{}",
        serde_json::to_string_pretty(value)?
    )?)
}

fn list_devices(survey: &Survey, options: &Options, out: &mut impl Write) -> Result<()> {
    let mut devices = survey.devices(!options.no_linear_ids).peekable();
    if devices.peek().is_none() {
        eprintln!("no devices found; `urinfo --doctor` says why");
    }
    for (id, platform, device) in devices {
        writeln!(
            out,
            "{id} {}, {} {} [{}]",
            platform.name, device.name, device.version, device.driver_version
        )?;
    }
    Ok(())
}

fn list_properties(survey: &Survey, out: &mut impl Write) -> std::io::Result<()> {
    let mut section = |title: String, properties: &Properties| {
        writeln!(out, "\n{title}:")?;
        properties
            .iter()
            .try_for_each(|(name, value)| writeln!(out, "  {name}: {value}"))
    };
    for (adapter, a) in survey.adapters.iter().zip(0..) {
        section(format!("adapter[{a}]"), &adapter.properties)?;
        for (platform, p) in adapter.platforms.iter().zip(0..) {
            section(format!("adapter[{a}].platform[{p}]"), &platform.properties)?;
            for (device, d) in platform.devices.iter().zip(0..) {
                section(
                    format!("adapter[{a}].platform[{p}].device[{d}]"),
                    &device.properties,
                )?;
            }
        }
    }
    Ok(())
}
