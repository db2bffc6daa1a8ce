//! Changing the launches of a finalized command buffer.

use super::super::kernel::{self, Kernel};
use super::super::launch;
use super::super::prelude::*;
use super::{CommandBuffer, CommandHandle};
use crate::arguments::{self, Owned};
use crate::recording::RecordedLaunch;

type Update = ur_exp_command_buffer_update_kernel_launch_desc_t;

pub unsafe fn launches<B: Backend>(a: urCommandBufferUpdateKernelLaunchExp) -> Result {
    let buffer = Object::<CommandBuffer<B>>::get(a.hCommandBuffer)?;
    ensure!(
        a.numKernelUpdates != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "there are no updates"
    );
    ensure!(
        buffer.is_updatable(),
        UR_RESULT_ERROR_INVALID_OPERATION,
        "create the command buffer with isUpdatable"
    );
    let mut state = buffer.lock(true)?;
    // Nothing changes unless every update is valid.
    let mut changed = std::collections::BTreeMap::new();
    for update in items(a.pUpdateKernelLaunch, a.numKernelUpdates) {
        let command = Object::<CommandHandle>::get(update.hCommand)?;
        let place = state.commands.binary_search_by_key(&command.0, |own| own.0);
        let launch = state
            .recording
            .launch_at(command.0)
            .filter(|_| place.is_ok_and(|at| state.commands[at].is(command)));
        let Some(launch) = launch else {
            let code = UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_COMMAND_HANDLE_EXP;
            return Err(error!(
                code,
                "hCommand is not a kernel launch of this command buffer"
            ));
        };
        apply(
            changed.entry(command.0).or_insert_with(|| launch.clone()),
            update,
        )?;
    }
    changed
        .into_iter()
        .try_for_each(|(index, launch)| state.recording.replace_launch(index, launch))
}

unsafe fn apply<B: Backend>(launch: &mut RecordedLaunch<B>, update: &Update) -> Result {
    if let Some(kernel) =
        Object::<Kernel<B>>::optional(update.hNewKernel)?.filter(|new| !new.is(&launch.kernel))
    {
        let is_choice = launch.choices.iter().any(|choice| choice.is(kernel));
        ensure!(
            is_choice,
            UR_RESULT_ERROR_INVALID_VALUE,
            "hNewKernel was not among the command's alternatives"
        );
        launch.kernel = kernel.share();
        launch.arguments.clear();
    }
    launch.range = updated_range(launch.range, update)?;
    for new in items(update.pNewMemObjArgList, update.numNewMemObjArgs) {
        let buffer = launch
            .kernel
            .buffer_argument(new.hNewMemObjArg, kernel::access(new.pProperties))?;
        arguments::put(&mut launch.arguments, new.argIndex, buffer);
    }
    for new in items(update.pNewPointerArgList, update.numNewPointerArgs) {
        // Unlike everywhere else, this is the address of the pointer.
        let address = new
            .pNewPointerArg
            .cast::<Address>()
            .as_ref()
            .copied()
            .unwrap_or_default();
        arguments::put(&mut launch.arguments, new.argIndex, Owned::Pointer(address));
    }
    for new in items(update.pNewValueArgList, update.numNewValueArgs) {
        let argument = match new.pNewValueArg {
            value if value.is_null() => Owned::Local(new.argSize),
            value => Owned::Value(launch::value(new.argIndex, value, new.argSize)?.into()),
        };
        arguments::put(&mut launch.arguments, new.argIndex, argument);
    }
    launch
        .arguments
        .iter()
        .try_for_each(|(index, argument)| launch.kernel.check(*index, argument))
}

unsafe fn updated_range(old: Range, update: &Update) -> Result<Range> {
    let [offset, global, local] = [
        update.pNewGlobalWorkOffset,
        update.pNewGlobalWorkSize,
        update.pNewLocalWorkSize,
    ];
    let or = |new: *mut usize, old: *const usize| if new.is_null() { old } else { new };
    // A new global size without a local one leaves the choice to the adapter again.
    let old_local = old
        .local
        .as_ref()
        .filter(|_| global.is_null())
        .map_or(std::ptr::null(), |local| local.as_ptr());
    let new = launch::range(
        update.newWorkDim,
        or(offset, old.offset.as_ptr()),
        or(global, old.global.as_ptr()),
        or(local, old_local),
    )?;
    ensure!(
        new.dimensions == old.dimensions || !(offset.is_null() || global.is_null()),
        UR_RESULT_ERROR_INVALID_VALUE,
        "a new number of dimensions needs a new global size and offset"
    );
    ensure!(
        !new.global.contains(&0),
        UR_RESULT_ERROR_INVALID_VALUE,
        "an update cannot make a launch empty"
    );
    Ok(new)
}
