//! The commands that move memory.
//!
//! Most are one command of the driver's. A rectangle of USM is a copy for each row, and a copy
//! between two devices' memory passes through the host. Those two return the event of their first
//! part.

use crate::OpenCl;
use crate::context_state::ContextState;
use crate::driver::convert::MAP_FLAGS;
use crate::driver::{
    BufferRect, DeviceRegion, Enqueue, Event, EventId, HostPixels, HostRect, ImagePosition,
};
use crate::program::Program;
use crate::variables::Direction;
use smallvec::SmallVec;
use std::ffi::CStr;
use ur_adapter_sdk::prelude::Place::{Buffer, Pointer};
use ur_adapter_sdk::prelude::*;

/// Returns the event of the first of the driver's commands, if there are several.
pub fn enqueue(
    context: &ContextState,
    command: Command<OpenCl>,
    grant: &Grant,
    enqueue: Enqueue,
) -> Result<Option<Event>> {
    match command {
        Command::Copy { to, from, bytes } => copy(context, to, from, bytes, grant, enqueue),
        Command::CopyRect { to, from, size } => copy_rect(context, to, from, size, grant, enqueue),
        _ => {
            enqueue_single(command, grant, enqueue)?;
            Ok(None)
        }
    }
}

/// The transfers that are always one command of the driver's.
fn enqueue_single(command: Command<OpenCl>, grant: &Grant, enqueue: Enqueue) -> Result {
    match command {
        Command::Fill { to, pattern, bytes } => match to {
            Pointer(start) => enqueue.fill_usm(grant.region(start, bytes)?, pattern),
            Buffer(buffer, offset) => enqueue.fill_buffer(buffer, offset, bytes, pattern),
        },
        Command::Map {
            buffer,
            offset,
            bytes,
            flags,
            mapped,
        } => {
            let flags = MAP_FLAGS.to_opencl(flags.0);
            mapped.set(enqueue.map_buffer(buffer, offset, bytes, flags)?);
            Ok(())
        }
        Command::Unmap { buffer, mapped } => enqueue.unmap(buffer, grant.region(mapped, 0)?),
        Command::ImageTransfer {
            image,
            size,
            host,
            pitches,
            to_host,
        } => {
            let host = HostPixels::new(grant, host, pitches)?;
            if to_host {
                enqueue.read_image(host, image_position(image), size)
            } else {
                enqueue.write_image(image_position(image), host, size)
            }
        }
        Command::ImageCopy { to, from, size } => {
            enqueue.copy_image(image_position(to), image_position(from), size)
        }
        Command::Variable {
            program,
            name,
            offset,
            bytes,
            host,
            to_host,
        } => {
            let host = grant.region(host, bytes)?;
            let direction = if to_host {
                Direction::ToHost
            } else {
                Direction::FromHost
            };
            copy_variable(program, name, offset, host, direction, enqueue)
        }
        Command::Pipe {
            program,
            name,
            bytes,
            host,
            to_host,
        } => {
            let program = &program.native_program()?.handle;
            let host = grant.region(host, bytes)?;
            if to_host {
                enqueue.read_pipe(program, name, host)
            } else {
                enqueue.write_pipe(program, name, host)
            }
        }
        _ => Err(command.unsupported()),
    }
}

fn image_position(Pixels(image, origin): Pixels<OpenCl>) -> ImagePosition {
    ImagePosition { image, origin }
}

#[inline]
fn copy(
    context: &ContextState,
    to: Place<OpenCl>,
    from: Place<OpenCl>,
    bytes: usize,
    grant: &Grant,
    enqueue: Enqueue,
) -> Result<Option<Event>> {
    match (to, from) {
        (Pointer(to), Pointer(from)) => {
            let to = grant.region(to, bytes)?;
            let from = grant.region(from, bytes)?;
            return copy_usm(context, to, from, enqueue);
        }
        (Pointer(to), Buffer(buffer, offset)) => {
            enqueue.read_buffer(buffer, offset, grant.region(to, bytes)?)?;
        }
        (Buffer(buffer, offset), Pointer(from)) => {
            enqueue.write_buffer(buffer, offset, grant.region(from, bytes)?)?;
        }
        (Buffer(to, to_offset), Buffer(from, from_offset)) => {
            enqueue.copy_buffer(to, to_offset, from, from_offset, bytes)?;
        }
    }
    Ok(None)
}

/// A queue may only copy the device memory of its own device, so a copy between two devices passes
/// through the host.
#[inline]
fn copy_usm(
    context: &ContextState,
    to: Region,
    from: Region,
    enqueue: Enqueue,
) -> Result<Option<Event>> {
    if context.has_several_devices {
        let to_device = context.handle.device_of(to.start());
        let from_device = context.handle.device_of(from.start());
        if let Some(to_device) = to_device
            && let Some(from_device) = from_device
            && to_device.native() != from_device.native()
        {
            let to = DeviceRegion {
                device: &to_device,
                region: to,
            };
            let from = DeviceRegion {
                device: &from_device,
                region: from,
            };
            let first = enqueue.copy_through_host(&context.handle, to, from)?;
            return Ok(Some(first));
        }
    }
    enqueue.copy_usm(to, from)?;
    Ok(None)
}

fn copy_rect(
    context: &ContextState,
    to: Rect<OpenCl>,
    from: Rect<OpenCl>,
    size: [usize; 3],
    grant: &Grant,
    enqueue: Enqueue,
) -> Result<Option<Event>> {
    match (
        RectSide::of(to, size, grant)?,
        RectSide::of(from, size, grant)?,
    ) {
        (RectSide::Buffer(to), RectSide::Buffer(from)) => {
            enqueue.copy_buffer_rect(to, from, size)?
        }
        (RectSide::Host(to), RectSide::Buffer(from)) => enqueue.read_buffer_rect(to, from, size)?,
        (RectSide::Buffer(to), RectSide::Host(from)) => {
            enqueue.write_buffer_rect(to, from, size)?
        }
        (RectSide::Host(target), RectSide::Host(source)) => {
            let [width, _, _] = size;
            let mut rows = Vec::new();
            for (to_offset, from_offset) in to.rows(size).zip(from.rows(size)) {
                rows.push(Row {
                    to: target.region.slice(to_offset, width)?,
                    from: source.region.slice(from_offset, width)?,
                });
            }
            return copy_rows(context, &rows, enqueue);
        }
    }
    Ok(None)
}

enum RectSide<'a> {
    Buffer(BufferRect<'a>),
    /// Ordinary host memory or USM.
    Host(HostRect),
}

impl<'a> RectSide<'a> {
    fn of(rect: Rect<'a, OpenCl>, size: [usize; 3], grant: &Grant) -> Result<Self> {
        let row_pitch = rect.row_pitch;
        let slice_pitch = rect.slice_pitch;
        Ok(match rect.start {
            Buffer(buffer, offset) => Self::Buffer(BufferRect {
                buffer,
                origin: [
                    offset % row_pitch,
                    offset % slice_pitch / row_pitch,
                    offset / slice_pitch,
                ],
                row_pitch,
                slice_pitch,
            }),
            Pointer(start) => Self::Host(HostRect {
                region: grant.region(start, rect.extent(size))?,
                row_pitch,
                slice_pitch,
            }),
        })
    }
}

struct Row {
    to: Region,
    from: Region,
}

/// OpenCL has no rectangles of USM. The other rows wait for the first, so that the copy starts with
/// it, and the last waits for them all. A row ends the command, and not a marker, since not every
/// driver times a marker.
fn copy_rows(context: &ContextState, rows: &[Row], enqueue: Enqueue) -> Result<Option<Event>> {
    let (first_row, middle_rows, last_row) = match rows {
        [] => return Ok(None),
        [only] => return copy_usm(context, only.to, only.from, enqueue),
        [first, middle @ .., last] => (first, middle, last),
    };
    let copy_row = |row: &Row, enqueue: Enqueue| {
        copy_usm(context, row.to, row.from, enqueue)?;
        Ok(())
    };

    let first = enqueue.with_event(|enqueue| copy_row(first_row, enqueue))?;
    let after_first = [first.id()];
    let mut middle = Vec::new();
    for row in middle_rows {
        let enqueue = enqueue.after(&after_first);
        middle.push(enqueue.with_event(|enqueue| copy_row(row, enqueue))?);
    }

    let mut wait_list: SmallVec<[EventId; 16]> = middle.iter().map(Event::id).collect();
    wait_list.push(first.id());
    copy_row(last_row, enqueue.after(&wait_list))?;
    drop(wait_list);
    Ok(Some(first))
}

/// The variables of a translated program are in memory of ours, and others are the driver's.
fn copy_variable(
    program: &Program,
    name: &CStr,
    offset: usize,
    host: Region,
    direction: Direction,
    enqueue: Enqueue,
) -> Result {
    let device = enqueue.queue().device()?;
    if let Some(variable) = program.translated_variable(&device, name)? {
        let size = variable.bytes;
        let end = offset.checked_add(host.bytes());
        ensure!(
            end.is_some_and(|end| end <= size),
            UR_RESULT_ERROR_INVALID_VALUE,
            "the variable {name:?} has only {size} bytes"
        );
        let offset = variable.offset + offset;
        return variable.storage.copy(offset, host, direction, enqueue);
    }
    let program = &program.native_program()?.handle;
    match direction {
        Direction::ToHost => enqueue.read_variable(program, name, offset, host),
        Direction::FromHost => enqueue.write_variable(program, name, offset, host),
    }
}
