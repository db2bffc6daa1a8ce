//! Changing the launches and the events of a finalized command buffer.
//!
//! The updates are applied to copies first, so nothing changes unless every one of them is valid.

use super::append::awaited_events;
use super::{CommandBuffer, CommandHandle, State};
use crate::api::event::{Event, Role};
use crate::api::launch;
use crate::api::prelude::*;
use crate::arguments::{OwnedArgument, set_at_index};
use crate::owned_command::OwnedLaunch;
use crate::recording::Recorded;
use parking_lot::MutexGuard;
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
    let mut state = buffer.lock_for_update()?;
    let mut changed = BTreeMap::new();
    for update in call.pUpdateKernelLaunch().structs() {
        // SAFETY: the handles of an update live during the call.
        let command = unsafe { Input::new(update.raw().hCommand) }.object::<B>()?;
        let is_own = std::ptr::eq(command.buffer.as_ptr(), buffer);
        let recorded = state.recording.commands().get(command.index);
        let Some(recorded) = recorded.and_then(Recorded::as_launch).filter(|_| is_own) else {
            return Err(error!(
                UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_COMMAND_HANDLE_EXP,
                "hCommand is not a kernel launch of this command buffer"
            ));
        };
        let launch = changed
            .entry(command.index)
            .or_insert_with(|| recorded.clone());
        update_kernel(launch, update)?;
        launch.range = updated_range(launch.range, update)?;
        update_arguments(launch, update)?;
        update_options(launch, &buffer.device, update)?;
    }

    let context = buffer.context.backend();
    let device = &buffer.device.backend;
    let mut replaced = Vec::new();
    for (index, launch) in changed {
        let old = state.recording.commands()[index].as_launch().cloned();
        if let Err(error) = state
            .recording
            .replace_launch(index, launch, context, device)
        {
            for (index, old) in replaced {
                // The driver has taken each of these before.
                let _ = state.recording.replace_launch(index, old, context, device);
            }
            return Err(error);
        }
        replaced.extend(old.map(|old| (index, old)));
    }
    Ok(())
}

pub fn signal_event<B: Backend>(call: &Checked<urCommandBufferUpdateSignalEventExp>) -> Result {
    let command = call.hCommand().object::<B>()?;
    let buffer = command.buffer()?;
    let mut state = buffer.lock_for_update()?;
    let Some(old) = &state.recording.commands()[command.index].signal else {
        return Err(error!(
            UR_RESULT_ERROR_INVALID_OPERATION,
            "the command signals no event; pass phEvent when it is appended"
        ));
    };
    let new = Event::changing(&buffer.context, old.kind(), Role::Recorded);
    call.phSignalEvent().set(new.retained_handle());
    state.recording.replace_signal(command.index, new);
    Ok(())
}

pub fn wait_events<B: Backend>(call: &Checked<urCommandBufferUpdateWaitEventsExp>) -> Result {
    let command = call.hCommand().object::<B>()?;
    let buffer = command.buffer()?;
    let events = awaited_events(&buffer, &call.phEventWaitList())?;
    let mut state = buffer.lock_for_update()?;
    let count = state.recording.commands()[command.index].waits.len();
    ensure!(
        events.len() == count,
        UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST,
        "the command was appended with {count} events to wait for, so it takes as many now"
    );
    state.recording.replace_waits(command.index, events);
    Ok(())
}

impl<B: Backend> CommandHandle<B> {
    fn buffer(&self) -> Result<Ref<CommandBuffer<B>>> {
        self.buffer.upgrade().ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_COMMAND_HANDLE_EXP,
                "the command's command buffer has been released"
            )
        })
    }
}

impl<B: Backend> CommandBuffer<B> {
    fn lock_for_update(&self) -> Result<MutexGuard<'_, State<B>>> {
        ensure!(
            self.is_updatable(),
            UR_RESULT_ERROR_INVALID_OPERATION,
            "create the command buffer with isUpdatable"
        );
        self.lock_finalized()
    }
}

/// No function that appends a launch takes its properties, so an update's chain is their way in.
fn update_options<B: Backend>(
    launch: &mut OwnedLaunch<B>,
    device: &Object<Device<B>>,
    update: Update,
) -> Result {
    let chain = update.raw().pNext;
    // SAFETY: `pNext` of the program's struct is null or starts a chain that lives during the call.
    let found = unsafe { find_extension::<ur_kernel_launch_ext_properties_t>(chain) };
    if let Some(properties) = found {
        // SAFETY: the properties are a struct of that chain.
        let properties = unsafe { Input::new(&raw const *properties) };
        launch.options = launch::read_options(device, properties, &launch.range)?;
    }
    Ok(())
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
        launch.specialized = kernel.specialized();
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
    Ok(new)
}
