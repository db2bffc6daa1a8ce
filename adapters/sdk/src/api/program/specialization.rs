//! Specialization constants, of a whole program before its build and of one kernel after it.
//!
//! No driver can change a constant in code that is built. So such a kernel gets a private program,
//! which is built from the same IL and options.

use super::Program;
use crate::api::device;
use crate::api::kernel::Kernel;
use crate::api::prelude::*;
use crate::spirv;
use backend::{Context as _, Image, Kernel as _, Program as _};
use std::collections::BTreeMap;
use std::ffi::CString;

/// The values of constants, by their ids.
pub type Constants = BTreeMap<u32, Vec<u8>>;

/// What a program has been given since it was made.
#[derive(Clone, Default)]
pub struct Recipe {
    pub constants: Constants,
    /// The options of the last build or compilation.
    pub options: CString,
    pub is_only_compiled: bool,
}

fn read_constants(given: InputList<ur_specialization_constant_info_t>) -> Result<Constants> {
    ensure!(
        given.length() != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "there are no constants to set"
    );
    let mut constants = Constants::new();
    for constant in given.items() {
        ensure!(
            !constant.pValue.is_null(),
            UR_RESULT_ERROR_INVALID_VALUE,
            "constant {} has no value",
            constant.id
        );
        // SAFETY: the program has `size` bytes at a constant's `pValue`.
        let value = unsafe { InputList::new(constant.pValue, constant.size) };
        constants.insert(constant.id, value.bytes().into());
    }
    Ok(constants)
}

impl<B: Backend> Program<B> {
    /// A new program from the same IL with the same constants, if this one has IL.
    pub(super) fn unbuilt_copy(&self) -> Result<Option<B::Program>> {
        let il = self.own.il()?;
        if il.is_empty() {
            return Ok(None);
        }
        let devices = device::backends(&self.devices);
        let context = self.context.backend();
        let copy = context.create_program(&devices, Image::Il(&il), &[])?;
        for (&id, value) in &self.recipe.lock().constants {
            copy.specialize(id, value)?;
        }
        Ok(Some(copy))
    }
}

pub fn set_on_program<B: Backend>(call: &Checked<urProgramSetSpecializationConstants>) -> Result {
    let program = call.hProgram().object::<B>()?;
    for (id, value) in read_constants(call.pSpecConstants())? {
        program.own.specialize(id, &value)?;
        program.recipe.lock().constants.insert(id, value);
    }
    Ok(())
}

pub fn set_on_kernel<B: Backend>(call: &Checked<urKernelSetSpecializationConstants>) -> Result {
    let kernel = call.hKernel().object::<B>()?;
    let constants = read_constants(call.pSpecConstants())?;
    let _one_at_a_time = kernel.specializing.lock();
    // The constants of earlier calls are in the recipe of the kernel that they made.
    let latest = kernel.specialized();
    let base = latest.as_ref().map_or(&kernel.program, |own| &own.program);
    let mut recipe = base.recipe.lock().clone();
    let is_unchanged = |(id, value): (&u32, &Vec<u8>)| recipe.constants.get(id) == Some(value);
    if constants.iter().all(is_unchanged) {
        return Ok(());
    }

    let is_linked = base.stand_in.get().is_some();
    let Some(copy) = base.unbuilt_copy()?.filter(|_| !is_linked) else {
        return Err(error!(
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "a kernel takes specialization constants only if its program is one module of IL; set \
             them on the modules before they are linked"
        ));
    };
    ensure!(
        !spirv::has_mutable_variables(&base.own.il()?),
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "the kernel would no longer share its program's global variables; set the constants on the \
         program before its build"
    );
    for (id, value) in constants {
        copy.specialize(id, &value)?;
        recipe.constants.insert(id, value);
    }
    copy.build(&device::backends(&base.devices), &recipe.options)?;

    let program = Program::new(&base.context, copy, base.devices.clone());
    *program.recipe.lock() = recipe;
    let specialized = Kernel::create(&program, kernel.backend.name())?;
    kernel.replace_by(specialized)
}
