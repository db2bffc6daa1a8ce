//! Turns a command into driver calls on one stream.

use super::copy::{Rows, Side, copy};
use super::{Lane, host_step};
use crate::graph::Graph;
use crate::prelude::*;
use crate::usm;
use sys::CUmem_advise::*;

/// CUDA's name for the host, where it expects a device.
const HOST: i32 = -1;

/// The advice that CUDA has, and whether it is about the host.
const ADVICE: &[(ur_usm_advice_flags_t, sys::CUmem_advise, bool)] = &[
    (
        UR_USM_ADVICE_FLAG_DEFAULT,
        CU_MEM_ADVISE_UNSET_READ_MOSTLY,
        false,
    ),
    (
        UR_USM_ADVICE_FLAG_DEFAULT,
        CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
        false,
    ),
    (
        UR_USM_ADVICE_FLAG_DEFAULT,
        CU_MEM_ADVISE_UNSET_ACCESSED_BY,
        false,
    ),
    (
        UR_USM_ADVICE_FLAG_SET_READ_MOSTLY,
        CU_MEM_ADVISE_SET_READ_MOSTLY,
        false,
    ),
    (
        UR_USM_ADVICE_FLAG_CLEAR_READ_MOSTLY,
        CU_MEM_ADVISE_UNSET_READ_MOSTLY,
        false,
    ),
    (
        UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION,
        CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
        false,
    ),
    (
        UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION,
        CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
        false,
    ),
    (
        UR_USM_ADVICE_FLAG_SET_ACCESSED_BY_DEVICE,
        CU_MEM_ADVISE_SET_ACCESSED_BY,
        false,
    ),
    (
        UR_USM_ADVICE_FLAG_CLEAR_ACCESSED_BY_DEVICE,
        CU_MEM_ADVISE_UNSET_ACCESSED_BY,
        false,
    ),
    (
        UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION_HOST,
        CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
        true,
    ),
    (
        UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION_HOST,
        CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
        true,
    ),
    (
        UR_USM_ADVICE_FLAG_SET_ACCESSED_BY_HOST,
        CU_MEM_ADVISE_SET_ACCESSED_BY,
        true,
    ),
    (
        UR_USM_ADVICE_FLAG_CLEAR_ACCESSED_BY_HOST,
        CU_MEM_ADVISE_UNSET_ACCESSED_BY,
        true,
    ),
];

#[inline]
pub fn address_of(place: Place<Cuda>, site: &Site) -> Result<Address> {
    match place {
        Place::Pointer(address) => Ok(address),
        Place::Buffer(buffer, offset) => Ok(buffer.address(site)?.offset(offset)),
    }
}

/// The rows of each slice of a rectangle copy.
pub fn rows_of(
    to: Rect<Cuda>,
    from: Rect<Cuda>,
    [width, count, slices]: [usize; 3],
    site: &Site,
) -> Result<impl Iterator<Item = Rows>> {
    let (to_start, from_start) = (address_of(to.start, site)?, address_of(from.start, site)?);
    Ok((0..slices).map(move |slice| {
        let side = |start: Address, rect: Rect<Cuda>| Side {
            start: start.offset(slice * rect.slice_pitch),
            pitch: rect.row_pitch,
        };
        Rows {
            to: side(to_start, to),
            from: side(from_start, from),
            width,
            count,
        }
    }))
}

/// Whether the GPU may write memory from `malloc` when it runs this command.
pub fn writes_ordinary_memory(site: &Site, command: Command<Cuda>) -> bool {
    let is_ordinary = |address| address != Address(0) && usm::describe(address).is_none();
    match command {
        Command::Copy {
            to: Place::Pointer(to),
            ..
        }
        | Command::CopyRect {
            to: Rect {
                start: Place::Pointer(to),
                ..
            },
            ..
        } => is_ordinary(to),
        Command::Launch(launch) if site.reaches_ordinary_memory => launch
            .arguments
            .iter()
            .any(|argument| matches!(argument.1, Argument::Pointer(to) if is_ordinary(to))),
        _ => false,
    }
}

/// `may_block` says that the caller waits for the command anyway.
#[inline(always)]
pub fn issue(lane: &Arc<Lane>, command: Command<Cuda>, may_block: bool) -> Result {
    let site = &*lane.site;
    match command {
        Command::Launch(launch) => {
            launch.kernel.launch(site, lane.stream, launch)?;
            if site.reaches_ordinary_memory && writes_ordinary_memory(site, command) {
                lane.add_device_hazard()?;
            }
            Ok(())
        }
        Command::Copy { to, from, bytes } => copy(
            lane,
            Rows::plain(address_of(to, site)?, address_of(from, site)?, bytes),
            may_block,
        ),
        _ => issue_rare(lane, command, may_block),
    }
}

#[inline(never)]
fn issue_rare(lane: &Arc<Lane>, command: Command<Cuda>, may_block: bool) -> Result {
    let (site, stream) = (&*lane.site, lane.stream);
    let is_shared =
        |start| usm::describe(start).is_some_and(|found| found.kind == UR_USM_TYPE_SHARED);
    let device = |is_host| if is_host { HOST } else { site.ordinal };
    match command {
        Command::CopyRect { to, from, size } => {
            rows_of(to, from, size, site)?.try_for_each(|rows| copy(lane, rows, may_block))
        }
        Command::Fill { to, pattern, bytes } => {
            fill(stream, address_of(to, site)?, pattern, bytes / pattern.len())
        }
        // Both are hints, which a GPU that cannot migrate pages on demand rejects.
        Command::Prefetch { start, bytes, to_host } if is_shared(start) => {
            cu!(cuMemPrefetchAsync(start, bytes, device(to_host), stream) unless CUDA_ERROR_INVALID_DEVICE)
                .map(drop)
        }
        Command::Advise { start, bytes, advice } if is_shared(start) => {
            ADVICE.iter().filter(|row| advice.contains(row.0)).try_for_each(|row| {
                cu!(cuMemAdvise(start, bytes, row.1, device(row.2)) unless CUDA_ERROR_INVALID_DEVICE)
                    .map(drop)
            })
        }
        Command::Map { buffer, offset, bytes, flags, mapped } => {
            mapped.set(buffer.map(lane, offset..offset + bytes, flags, may_block)?);
            Ok(())
        }
        Command::Unmap { buffer, mapped } => buffer.unmap(lane, mapped),
        Command::Variable { program, name, offset, bytes, host, to_host } => {
            let (start, size) = program.find_variable(site.ordinal, name)?;
            ensure!(
                offset.saturating_add(bytes) <= size,
                UR_RESULT_ERROR_INVALID_VALUE,
                "{bytes} bytes from {offset} exceed the {size} of {name:?}"
            );
            let (to, from) =
                if to_host { (host, start.offset(offset)) } else { (start.offset(offset), host) };
            copy(lane, Rows::plain(to, from, bytes), may_block)
        }
        Command::HostTask(task) => host_step::queue(lane, move || task.run()),
        Command::Native { enqueue, .. } => {
            enqueue();
            Ok(())
        }
        Command::Marker
        | Command::Barrier
        | Command::Timestamp
        | Command::Prefetch { .. }
        | Command::Advise { .. } => Ok(()),
        _ => Graph::of(command).ok_or_else(|| command.unsupported())?.launch(lane),
    }
}

fn fill(stream: Id, to: Address, pattern: &[u8], count: usize) -> Result {
    match *pattern {
        [byte] => cu!(cuMemsetD8Async(to, byte, count, stream)),
        [low, high] => cu!(cuMemsetD16Async(
            to,
            u16::from_ne_bytes([low, high]),
            count,
            stream
        )),
        [a, b, c, d] => cu!(cuMemsetD32Async(
            to,
            u32::from_ne_bytes([a, b, c, d]),
            count,
            stream
        )),
        // Each word of a longer pattern is a column.
        _ => pattern
            .as_chunks()
            .0
            .iter()
            .enumerate()
            .try_for_each(|(column, &word)| {
                cu!(cuMemsetD2D32Async(
                    to.offset(4 * column),
                    pattern.len(),
                    u32::from_ne_bytes(word),
                    1,
                    count,
                    stream
                ))
            }),
    }
}
