//! Compiles kernels with icpx: for the host, which gives the expected results, and for the device.
//!
//! The host's build traps on undefined behaviour, so a fault of the generator's stops the build and
//! is never taken for a finding.

use super::{name, source};
use crate::buffer::{self, INPUTS_PER_ITEM, ITEMS, SCRATCH_PER_ITEM};
use crate::campaign::{Campaign, Kernel, Mode};
use crate::tool::output_of;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::Path;
use std::process::Command;

const GROUP_SIZE: usize = 32;
const LEVELS: [&str; 2] = ["-O0", "-O2"];

pub struct Compiler<'a> {
    pub icpx: &'a Path,
    pub campaign: &'a Campaign,
    /// Sources that are there already are compiled as they are.
    pub keeps_sources: bool,
}

impl Compiler<'_> {
    pub fn write_prelude(&self) -> Result<()> {
        let file = self.campaign.path("prelude.hpp");
        Ok(fs::write(file, include_str!("prelude.hpp"))?)
    }

    /// Adds a module with these kernels for each level of optimisation.
    pub fn add(&self, seeds: &[u64]) -> Result<()> {
        let mut kernels = Vec::new();
        for &seed in seeds {
            let name = name(seed);
            let file = format!("{name}.cpp");
            if !(self.keeps_sources && self.campaign.path(&file).exists()) {
                fs::write(self.campaign.path(&file), source(seed))?;
            }
            kernels.push(Kernel {
                mode: Mode::Values,
                seed,
                name: format!("_ZTS{}{name}", name.len()),
                source: file,
                group_size: GROUP_SIZE,
                sub_group_size: None,
                expected: Vec::new(),
            });
        }
        self.run_on_the_host(&mut kernels)
            .with_context(|| format!("the host cannot run the kernels of seeds {seeds:?}"))?;
        for level in LEVELS {
            self.add_module(&kernels, level)?;
        }
        Ok(())
    }

    /// A command that compiles these kernels as one file.
    fn icpx(&self, kernels: &[Kernel], output: &Path) -> Command {
        let mut command = Command::new(self.icpx);
        // Unions and copies of bytes give one object several types.
        command.args(["-std=c++20", "-w", "-fno-strict-aliasing"]);
        command.arg(format!("-DITEMS={ITEMS}"));
        command.arg(format!("-DGROUP_SIZE={GROUP_SIZE}"));
        command.arg(format!("-DINPUTS_PER_ITEM={INPUTS_PER_ITEM}"));
        command.arg(format!("-DSCRATCH_PER_ITEM={SCRATCH_PER_ITEM}"));
        let (last, others) = kernels.split_last().expect("a module has a kernel");
        for kernel in others {
            command.arg("-include");
            command.arg(self.campaign.path(&kernel.source));
        }
        command.arg(self.campaign.path(&last.source));
        command.arg("-o").arg(output);
        command
    }

    fn run_on_the_host(&self, kernels: &mut [Kernel]) -> Result<()> {
        let folder = tempfile::tempdir_in(self.campaign.path(""))?;
        let program = folder.path().join("host");
        let mut compile = self.icpx(kernels, &program);
        compile.args(["-O0", "-fsanitize=undefined", "-fsanitize-trap=undefined"]);
        output_of(compile.arg("-static-intel"))?;

        let inputs = folder.path().join("inputs");
        fs::write(&inputs, buffer::input_bytes())?;
        let printed = output_of(Command::new(program).stdin(fs::File::open(inputs)?))?;
        ensure!(
            printed.lines().count() == kernels.len(),
            "lines are missing"
        );
        for (kernel, line) in kernels.iter_mut().zip(printed.lines()) {
            let results = line.split_whitespace().map(str::parse);
            kernel.expected = results.collect::<Result<_, _>>()?;
        }
        Ok(())
    }

    /// icpx fails on a few kernels, for which it has no SPIR-V. Halving the module finds them.
    fn add_module(&self, kernels: &[Kernel], level: &str) -> Result<()> {
        let module = format!("{}{level}", name(kernels[0].seed));
        let mut compile = self.icpx(kernels, &self.campaign.spirv_path(&module));
        compile.args([
            level,
            "-fsycl",
            "-fsycl-device-only",
            "-fsycl-device-obj=spirv",
        ]);
        match (output_of(&mut compile), kernels) {
            (Ok(_), _) => self.campaign.add(&module, kernels),
            (Err(error), [kernel]) => {
                let message = error.to_string();
                let reason: Vec<_> = message.lines().skip(1).take(2).collect();
                println!(
                    "icpx {level} fails on {}: {}",
                    kernel.source,
                    reason.join(" ")
                );
                Ok(())
            }
            (Err(_), _) => {
                let (first, second) = kernels.split_at(kernels.len() / 2);
                self.add_module(first, level)?;
                self.add_module(second, level)
            }
        }
    }
}
