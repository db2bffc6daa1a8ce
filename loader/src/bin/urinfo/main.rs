//! `urinfo`: lists the devices that the loader finds.

mod survey;

use anyhow::Result;
use clap::Parser;
use std::collections::HashMap;
use std::io::Write;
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
    let survey = Survey::take()?;
    let mut out = std::io::stdout().lock();
    if options.json {
        serde_json::to_writer_pretty(&mut out, &survey)?;
        return Ok(writeln!(out)?);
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

fn list_devices(survey: &Survey, options: &Options, out: &mut impl Write) -> Result<()> {
    let mut counts = HashMap::new();
    for (adapter, a) in survey.adapters.iter().zip(0..) {
        for (platform, p) in adapter.platforms.iter().zip(0..) {
            for (device, d) in platform.devices.iter().zip(0..) {
                let (backend, kind) = (&platform.backend, &device.r#type);
                let linear = *counts.entry(backend).and_modify(|count| *count += 1).or_insert(0);
                let id = match options.no_linear_ids {
                    true => format!("[adapter({a},{backend}):platform({p}):device({d},{kind})]"),
                    false => format!("[{backend}:{kind}][{backend}:{linear}]"),
                };
                writeln!(
                    out,
                    "{id} {}, {} {} [{}]",
                    platform.name, device.name, device.version, device.driver_version
                )?;
            }
        }
    }
    if counts.is_empty() {
        eprintln!("no devices found; UR_TRACE=1 shows where the loader looked");
    }
    Ok(())
}

fn list_properties(survey: &Survey, out: &mut impl Write) -> std::io::Result<()> {
    let mut section = |title: String, properties: &Properties| {
        writeln!(out, "\n{title}:")?;
        properties.iter().try_for_each(|(name, value)| writeln!(out, "  {name}: {value}"))
    };
    for (adapter, a) in survey.adapters.iter().zip(0..) {
        section(format!("adapter[{a}]"), &adapter.properties)?;
        for (platform, p) in adapter.platforms.iter().zip(0..) {
            section(format!("adapter[{a}].platform[{p}]"), &platform.properties)?;
            for (device, d) in platform.devices.iter().zip(0..) {
                section(format!("adapter[{a}].platform[{p}].device[{d}]"), &device.properties)?;
            }
        }
    }
    Ok(())
}
