//! Letting built programs call each other, on drivers whose linkers only make new programs.
//!
//! The programs are linked into one executable, which then stands in for each of them, so that they
//! share their global variables. A program that is complete and already in use keeps its own code
//! and variables, and only lends a copy of them.

use super::Program;
use crate::api::device;
use crate::api::prelude::*;
use backend::{Context as _, Linked, Program as _};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

/// An executable that stands in for a program. Earlier ones are kept for the kernels made of them.
pub struct StandIn<B: Backend> {
    executable: Arc<B::Program>,
    next: OnceLock<Box<Self>>,
}

impl<B: Backend> Program<B> {
    /// What stands for the program now.
    pub fn backend(&self) -> &B::Program {
        let first = self.stand_in.get();
        let all = std::iter::successors(first, |stand_in| stand_in.next.get());
        all.last().map_or(&self.own, |latest| &latest.executable)
    }

    fn replace_by(&self, executable: Arc<B::Program>) {
        let mut new = Box::new(StandIn {
            executable,
            next: OnceLock::new(),
        });
        let mut place = &self.stand_in;
        while let Err(refused) = place.set(new) {
            new = refused;
            place = &place.get().expect("the place is taken").next;
        }
    }

    /// Builds a program that may lack functions which a dynamic link will bring. If it lacks none,
    /// it is ready at once.
    pub(super) fn build_incomplete(&self, devices: &[&B::Device], options: &CStr) -> Result {
        let linker = self.context.backend().linker();
        let (Ok(linker), Ok(())) = (linker, self.own.compile(devices, options)) else {
            return self.own.build(devices, options);
        };
        self.awaits_link.store(true, Relaxed);
        if let Ok(Linked {
            program,
            outcome: Ok(()),
        }) = linker.link(devices, &[&self.own], c"")
        {
            self.replace_by(Arc::new(program));
        }
        Ok(())
    }

    /// A driver may link only what is compiled and not yet built. So a built program is compiled
    /// again, if it has its IL.
    fn compiled_again(&self) -> Result<Option<B::Program>> {
        if self.recipe.lock().is_only_compiled {
            return Ok(None);
        }
        let Some(copy) = self.unbuilt_copy()? else {
            return Ok(None);
        };
        let options = self.recipe.lock().options.clone();
        copy.compile(&device::backends(&self.devices), &options)?;
        Ok(Some(copy))
    }
}

pub fn link<B: Backend>(call: &Checked<urProgramDynamicLinkExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    ensure!(
        call.count != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "there are no programs to link"
    );
    let mut programs: Vec<&Object<Program<B>>> = Vec::new();
    for handle in call.phPrograms().inputs() {
        let program = handle.object::<B>()?;
        context.ensure_owns("program", &program.context)?;
        if !programs.iter().any(|listed| listed.is(program)) {
            programs.push(program);
        }
    }
    let mut devices = programs[0].devices.clone();
    for program in &programs {
        devices.retain(|device| program.devices.iter().any(|its| its.is(device)));
    }
    ensure!(
        !devices.is_empty(),
        UR_RESULT_ERROR_PROGRAM_LINK_FAILURE,
        "the programs have no device in common"
    );

    let mut copies = Vec::new();
    for program in &programs {
        copies.push(program.compiled_again()?);
    }
    let parts = programs.iter().zip(&copies);
    let parts = parts.map(|(program, copy)| copy.as_ref().unwrap_or(&program.own));
    let linker = context.backend().linker()?;
    let linked = linker.link(&device::backends(&devices), &Vec::from_iter(parts), c"")?;
    linked.outcome?;

    let executable = Arc::new(linked.program);
    for program in programs {
        let was_incomplete = program.awaits_link.swap(false, Relaxed);
        let was_in_use = program.is_in_use.swap(true, Relaxed);
        if was_incomplete || !was_in_use {
            program.replace_by(executable.clone());
        }
    }
    Ok(())
}
