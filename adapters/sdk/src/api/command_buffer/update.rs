//! Changing the launches of a finalized command buffer.
//!
//! The updates are applied to copies first, so nothing changes unless every one of them is valid.

use super::{CommandHandle, State};
use crate::api::launch;
use crate::api::prelude::*;
use crate::arguments::{OwnedArgument, set_at_index};
use crate::owned_command::OwnedLaunch;
use std::collections::BTreeMap;

/// One update as the program gives it, with pointers and handles that are valid during the call.
type Update<'a> = Input<'a, &'a ur_exp_command_buffer_update_kernel_launch_desc_t>;

pub fn launches<B: Backend>(call: &Checked<urCommandBufferUpdateKernelLaunchExp>) -> Result {
    let buffer = call.hCommandBuffer().object::<B>()?;
    ensure!(
        call.numKernelUpdates != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "there are no updates"
    );
    ensure!(
        buffer.is_updatable(),
        UR_RESULT_ERROR_INVALID_OPERATION,
        "create the command buffer with isUpdatable"
    );
    let mut state = buffer.lock_finalized()?;
    let mut changed = BTreeMap::new();
    for update in call.pUpdateKernelLaunch().structs() {
        // SAFETY: the handles of an update live during the call.
        let command = unsafe { Input::new(update.raw().hCommand) }.object::<B>()?;
        let recorded = state.launch_of(command)?;
        let launch = changed
            .entry(command.node)
            .or_insert_with(|| recorded.clone());
        update_kernel(launch, update)?;
        launch.range = updated_range(launch.range, update)?;
        update_arguments(launch, update)?;
    }
    for (node, launch) in changed {
        state.recording.replace_launch(node, launch)?;
    }
    Ok(())
}

impl<B: Backend> State<B> {
    fn launch_of(&self, command: &Object<CommandHandle>) -> Result<&OwnedLaunch<B>> {
        let position = self
            .commands
            .binary_search_by_key(&command.node, |own| own.node);
        let is_own = position.is_ok_and(|position| self.commands[position].is(command));
        match self.recording.launch_at(command.node) {
            Some(launch) if is_own => Ok(launch),
            _ => Err(error!(
                UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_COMMAND_HANDLE_EXP,
                "hCommand is not a kernel launch of this command buffer"
            )),
        }
    }
}

/// Another kernel starts with no arguments.
fn update_kernel<B: Backend>(launch: &mut OwnedLaunch<B>, update: Update) -> Result {
    // SAFETY: the handles of an update are null or live during the call.
    let handle = unsafe { Input::new(update.raw().hNewKernel) };
    if let Some(kernel) = handle.optional_object::<B>()?
        && !kernel.is(&launch.kernel)
    {
        ensure!(
            launch.choices.iter().any(|choice| choice.is(kernel)),
            UR_RESULT_ERROR_INVALID_VALUE,
            "hNewKernel was not among the command's alternatives"
        );
        launch.kernel = kernel.share();
        launch.arguments.clear();
    }
    Ok(())
}

fn update_arguments<B: Backend>(launch: &mut OwnedLaunch<B>, update: Update) -> Result {
    let update = update.raw();
    let count = update.numNewMemObjArgs as usize;
    // SAFETY: the table says that `pNewMemObjArgList` has `numNewMemObjArgs` items.
    for new in unsafe { InputList::new(update.pNewMemObjArgList, count) }.items() {
        // SAFETY: an item's handle is null or lives during the call.
        let memory = unsafe { Input::new(new.hNewMemObjArg) };
        // SAFETY: an item's properties are null or one struct.
        let properties = unsafe { Input::new(new.pProperties) }.optional();
        let argument = launch.kernel.owned_memory_argument(memory, properties)?;
        set_at_index(&mut launch.arguments, new.argIndex, argument);
    }

    let count = update.numNewPointerArgs as usize;
    // SAFETY: the table says that `pNewPointerArgList` has `numNewPointerArgs` items.
    for new in unsafe { InputList::new(update.pNewPointerArgList, count) }.items() {
        // SAFETY: unlike everywhere else, this is null or the address of the pointer.
        let address = unsafe { Input::new(new.pNewPointerArg.cast::<Address>()) }.optional();
        let argument = OwnedArgument::Pointer(address.copied().unwrap_or_default());
        set_at_index(&mut launch.arguments, new.argIndex, argument);
    }

    let count = update.numNewValueArgs as usize;
    // SAFETY: the table says that `pNewValueArgList` has `numNewValueArgs` items.
    for new in unsafe { InputList::new(update.pNewValueArgList, count) }.items() {
        // SAFETY: an item's value is null or has `argSize` bytes.
        let value = unsafe { InputList::new(new.pNewValueArg, new.argSize) };
        let argument = if value.is_null() {
            OwnedArgument::Local(new.argSize)
        } else {
            OwnedArgument::Value(launch::value_bytes(new.argIndex, value)?.into())
        };
        set_at_index(&mut launch.arguments, new.argIndex, argument);
    }

    for (index, argument) in &launch.arguments {
        launch.kernel.check_argument(*index, argument)?;
    }
    Ok(())
}

fn updated_range(old: Range, update: Update) -> Result<Range> {
    let update = update.raw();
    let dimensions = update.newWorkDim.min(3) as usize;
    let read = |sizes: *mut usize| {
        // SAFETY: each of an update's sizes is null or has `newWorkDim` entries, of at most three.
        let sizes = unsafe { InputList::new(sizes, dimensions) };
        (!sizes.is_null()).then(|| sizes.items())
    };
    let offset = read(update.pNewGlobalWorkOffset);
    let global = read(update.pNewGlobalWorkSize);
    let local = read(update.pNewLocalWorkSize);

    // A new global size without a local one leaves the choice to the adapter again.
    let kept_local = match &old.local {
        Some(old_local) if global.is_none() => &old_local[..dimensions],
        _ => &[],
    };
    let new = launch::range(
        update.newWorkDim,
        offset.unwrap_or(&old.offset[..dimensions]),
        global.unwrap_or(&old.global[..dimensions]),
        local.unwrap_or(kept_local),
    )?;
    ensure!(
        new.dimensions == old.dimensions || (offset.is_some() && global.is_some()),
        UR_RESULT_ERROR_INVALID_VALUE,
        "a new number of dimensions needs a new global size and offset"
    );
    ensure!(
        !new.is_empty(),
        UR_RESULT_ERROR_INVALID_VALUE,
        "an update cannot make a launch empty"
    );
    Ok(new)
}
