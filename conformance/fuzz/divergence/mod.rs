//! The mode `divergence`: sub-group operations and barriers in random control flow.
//!
//! SYCL programs assume that the lanes of a sub-group run in lockstep and rejoin as early as their
//! structure allows. [`generate`] makes a structured [`program`], [`model`] runs it by that rule,
//! and [`writer`] gives it as SPIR-V in which the structure is only implied, as in icpx's. No
//! compiler comes between, since an optimiser may move the points at which lanes rejoin.

mod collectives;
mod generate;
mod model;
mod program;
mod statements;
mod writer;

use crate::campaign::{Campaign, Kernel, Mode};
use crate::random::Random;
use crate::tool::output_of;
use anyhow::Result;
use std::path::Path;
use std::process::Command;

/// Adds a module with the seed's kernel.
pub fn add(campaign: &Campaign, assembler: &Path, seed: u64) -> Result<()> {
    let random = &Random::new(seed);
    let program = generate::program(random);
    let name = format!("divergence_{seed}");
    let source = format!("{name}.spvasm");
    let text = writer::module(&program, &name, random);
    std::fs::write(campaign.path(&source), text)?;

    let mut assemble = Command::new(assembler);
    assemble.args(["--target-env", "spv1.4"]);
    assemble.arg(campaign.path(&source));
    output_of(assemble.arg("-o").arg(campaign.spirv_path(&name)))?;

    let kernel = Kernel {
        mode: Mode::Divergence,
        seed,
        name: name.clone(),
        source,
        group_size: program.group_size,
        sub_group_size: Some(program.sub_group_size as u32),
        expected: model::results(&program),
    };
    campaign.add(&name, &[kernel])
}
