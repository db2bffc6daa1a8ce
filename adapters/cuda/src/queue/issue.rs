//! Turns a command into driver calls on one stream, whose context is current.
//!
//! The stream has already been made to wait for the command's events, and has its buffers. Launches
//! and plain copies are inlined into the caller, and all other commands share one call.

use super::advice;
use crate::Cuda;
use crate::copy::{CopyMode, copy, copy_pixels};
use crate::driver::Location;
use crate::external;
use crate::graph::Graph;
use crate::operands::{Operands, writes_ordinary_memory};
use crate::spirv::preload;
use crate::stream::Stream;
use std::sync::Arc;
use ur_adapter_sdk::prelude::*;

#[inline(always)]
pub fn issue(stream: &Arc<Stream>, command: Command<Cuda>, submission: Submission<Cuda>) -> Result {
    let context = &*stream.context;
    let operands = Operands {
        context,
        grant: submission.grant,
    };
    let mode = if submission.blocking {
        CopyMode::Blocking
    } else {
        CopyMode::NonBlocking
    };
    match command {
        Command::Launch(launch) => {
            launch.kernel.launch(context, &stream.handle, launch)?;
            if context.reaches_ordinary_memory && writes_ordinary_memory(context, command) {
                stream.add_device_hazard()?;
            }
            Ok(())
        }
        Command::Copy { to, from, bytes } => copy(stream, operands.copy(to, from, bytes)?, mode),
        _ => issue_rare(stream, command, operands, mode),
    }
}

#[inline(never)]
fn issue_rare(
    stream: &Arc<Stream>,
    command: Command<Cuda>,
    operands: Operands,
    mode: CopyMode,
) -> Result {
    let gpu = stream.context.gpu();
    match command {
        Command::Marker | Command::Barrier | Command::Timestamp => Ok(()),
        Command::CopyRect { to, from, size } => {
            for rows in operands.slices(to, from, size)? {
                copy(stream, rows?, mode)?;
            }
            Ok(())
        }
        Command::Fill { to, pattern, bytes } => {
            stream.handle.fill(operands.span(to, bytes)?, pattern)
        }
        Command::Prefetch {
            start,
            bytes,
            to_host,
        } => {
            let to = if to_host {
                Location::Host
            } else {
                Location::Gpu(gpu)
            };
            advice::prefetch(stream, start, bytes, to)
        }
        Command::Advise {
            start,
            bytes,
            advice,
        } => advice::advise(stream, start, bytes, advice),
        Command::Map {
            buffer,
            offset,
            bytes,
            flags,
            mapped,
        } => {
            mapped.set(
                buffer
                    .buffer()?
                    .map(stream, offset..offset + bytes, flags, mode)?,
            );
            Ok(())
        }
        Command::Unmap { buffer, mapped } => buffer.buffer()?.unmap(stream, mapped),
        Command::Variable { .. } => copy(stream, operands.variable(command)?, mode),
        Command::ImageTransfer { .. }
        | Command::ImageCopy { .. }
        | Command::BindlessCopy { .. } => copy_pixels(stream, operands.pixels(command)?, mode),
        Command::Semaphore {
            semaphore,
            action,
            value,
        } => {
            if action == SemaphoreAction::Wait {
                preload::load_all();
            }
            external::use_semaphore(stream, semaphore, action, value)
        }
        Command::Routine(routine) => stream.handle.run_routine(routine),
        Command::Signal(event) => stream.handle.record(event.end()),
        Command::HostTask(task) => {
            preload::load_all();
            stream.run_on_host(move || task.run())
        }
        Command::Native { enqueue, .. } => {
            preload::load_all();
            enqueue();
            Ok(())
        }
        _ => match Graph::of(command) {
            Some(graph) => graph.run(stream),
            None => Err(command.unsupported()),
        },
    }
}
