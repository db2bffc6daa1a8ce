//! The bytes of buffers that a command touches.

use super::Buffer;
use crate::prelude::*;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// It may write some of the bytes, so the others must be there.
    Update,
    /// It writes every byte, so the old ones need not move.
    Overwrite,
}

#[derive(Clone)]
pub struct Use {
    pub buffer: Buffer,
    /// In the buffer or sub-buffer.
    pub range: Range<usize>,
    pub access: Access,
}

/// What it reads comes first. Mapping and unmapping see to their own bytes.
pub fn uses_of(command: Command<Cuda>) -> Vec<Use> {
    let whole = |buffer: &Buffer, access| Use {
        buffer: buffer.clone(),
        range: 0..buffer.bytes,
        access,
    };
    let part = |place, offset: usize, bytes: usize, access| match place {
        Place::<Cuda>::Buffer(buffer, start) => Some(Use {
            buffer: buffer.clone(),
            range: start + offset..start + offset + bytes,
            access,
        }),
        Place::Pointer(_) => None,
    };
    match command {
        Command::Copy { to, from, bytes } => part(from, 0, bytes, Access::Read)
            .into_iter()
            .chain(part(to, 0, bytes, Access::Overwrite))
            .collect(),
        Command::CopyRect { to, from, size } => {
            let read = from
                .rows(size)
                .map_while(|row| part(from.start, row, size[0], Access::Read));
            let written = to
                .rows(size)
                .map_while(|row| part(to.start, row, size[0], Access::Overwrite));
            let mut rows: Vec<_> = read.chain(written).collect();
            rows.dedup_by(|next, row| {
                let is_adjacent = next.access == row.access && next.range.start == row.range.end;
                if is_adjacent {
                    row.range.end = next.range.end;
                }
                is_adjacent
            });
            rows
        }
        Command::Fill { to, bytes, .. } => {
            part(to, 0, bytes, Access::Overwrite).into_iter().collect()
        }
        Command::Native { buffers, .. } => buffers
            .iter()
            .map(|buffer| whole(buffer, Access::Update))
            .collect(),
        Command::Launch(launch) => {
            let argument_use = |(_, argument): &(_, Argument<Cuda>)| match *argument {
                Argument::Buffer(buffer, UR_MEM_FLAG_READ_ONLY) => {
                    Some(whole(buffer?, Access::Read))
                }
                Argument::Buffer(buffer, _) => Some(whole(buffer?, Access::Update)),
                _ => None,
            };
            launch.arguments.iter().filter_map(argument_use).collect()
        }
        _ => Vec::new(),
    }
}
