//! The memory that a command works on, for queues and graphs alike.
//!
//! A pointer becomes a span only through the command's grant, and a buffer's offset only through a
//! bounds check. The rest of this file tells what must be done around a command: which bytes of
//! buffers must first be on its GPU, and whether it writes ordinary host memory.

use crate::Cuda;
use crate::buffer::{Access, BufferUse};
use crate::device_context::DeviceContext;
use crate::driver::{Allocation, Pitched, Rows, Span};
use ur_adapter_sdk::prelude::*;

/// Finds the operands of one command on one GPU.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub context: &'a DeviceContext,
    pub grant: &'a Grant,
}

impl<'a> Operands<'a> {
    #[inline(always)]
    pub fn span(self, place: Place<'a, Cuda>, bytes: usize) -> Result<Span<'a>> {
        match place {
            Place::Pointer(start) => Ok(self.grant.region(start, bytes)?.into()),
            Place::Buffer(buffer, offset) => buffer.span_on(self.context)?.slice(offset, bytes),
        }
    }

    #[inline(always)]
    pub fn copy(
        self,
        to: Place<'a, Cuda>,
        from: Place<'a, Cuda>,
        bytes: usize,
    ) -> Result<Rows<'a>> {
        Rows::contiguous(self.span(to, bytes)?, self.span(from, bytes)?)
    }

    /// The rows of each slice of a rectangle copy.
    pub fn slices(
        self,
        to: Rect<'a, Cuda>,
        from: Rect<'a, Cuda>,
        size: [usize; 3],
    ) -> Result<impl Iterator<Item = Result<Rows<'a>>>> {
        let [width, row_count, slice_count] = size;
        let target = self.span(to.start, to.extent(size))?;
        let source = self.span(from.start, from.extent(size))?;
        Ok((0..slice_count).map(move |index| {
            let target = slice_of(target, to, index)?;
            let source = slice_of(source, from, index)?;
            Rows::pitched(target, source, width, row_count)
        }))
    }
}

/// The slice with this index of a rectangle that takes up `whole`.
fn slice_of<'a>(whole: Span<'a>, rect: Rect<Cuda>, index: usize) -> Result<Pitched<'a>> {
    let offset = index * rect.slice_pitch;
    let span = whole.slice(offset, whole.bytes().saturating_sub(offset))?;
    Ok(Pitched {
        span,
        pitch: rect.row_pitch,
    })
}

/// Whether the GPU may write memory from `malloc` when it runs this command.
pub fn writes_ordinary_memory(context: &DeviceContext, command: Command<Cuda>) -> bool {
    let is_ordinary = |address| address != Address(0) && Allocation::containing(address).is_none();
    let target = match command {
        Command::Copy { to, .. } => to,
        Command::CopyRect { to, .. } => to.start,
        Command::Launch(launch) if context.reaches_ordinary_memory => {
            return launch.arguments.iter().any(|(_, argument)| {
                matches!(*argument, Argument::Pointer(address) if is_ordinary(address))
            });
        }
        _ => return false,
    };
    matches!(target, Place::Pointer(address) if is_ordinary(address))
}

/// The bytes of buffers that a command touches. A copy's source comes before its target. Mapping
/// and unmapping see to their own bytes.
pub fn buffer_uses(command: Command<Cuda>) -> Vec<BufferUse> {
    let mut uses = Vec::new();
    match command {
        Command::Copy { to, from, bytes } => {
            uses.extend(use_at(from, 0, bytes, Access::Read));
            uses.extend(use_at(to, 0, bytes, Access::Overwrite));
        }
        Command::CopyRect { to, from, size } => {
            uses.extend(uses_of_rows(from, size, Access::Read));
            uses.extend(uses_of_rows(to, size, Access::Overwrite));
        }
        Command::Fill { to, bytes, .. } => uses.extend(use_at(to, 0, bytes, Access::Overwrite)),
        Command::Native { buffers, .. } => {
            for buffer in buffers {
                uses.push(BufferUse::whole(buffer, Access::Update));
            }
        }
        Command::Launch(launch) => {
            for (_, argument) in launch.arguments {
                if let Argument::Buffer(Some(buffer), flags) = *argument {
                    let is_read_only = flags == UR_MEM_FLAG_READ_ONLY;
                    let access = if is_read_only {
                        Access::Read
                    } else {
                        Access::Update
                    };
                    uses.push(BufferUse::whole(buffer, access));
                }
            }
        }
        _ => {}
    }
    uses
}

/// The use of `bytes` from `offset` past `place`, if that is in a buffer.
fn use_at(place: Place<Cuda>, offset: usize, bytes: usize, access: Access) -> Option<BufferUse> {
    let Place::Buffer(buffer, place_offset) = place else {
        return None;
    };
    let start = place_offset + offset;
    Some(BufferUse {
        buffer: buffer.clone(),
        range: start..start + bytes,
        access,
    })
}

/// One use for each run of adjacent rows. The gaps are left out, since another GPU may be writing
/// them.
fn uses_of_rows(rect: Rect<Cuda>, size: [usize; 3], access: Access) -> Vec<BufferUse> {
    let [width, ..] = size;
    let mut runs: Vec<BufferUse> = Vec::new();
    for offset in rect.rows(size) {
        let Some(row) = use_at(rect.start, offset, width, access) else {
            break;
        };
        match runs.last_mut() {
            Some(run) if run.range.end == row.range.start => run.range.end = row.range.end,
            _ => runs.push(row),
        }
    }
    runs
}
