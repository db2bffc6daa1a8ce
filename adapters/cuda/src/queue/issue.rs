//! Turns a command into driver calls on one stream.

use super::{Lane, staging};
use crate::driver::in_stream;
use crate::graph::Graph;
use crate::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use sys::CUmem_advise::*;

/// CUDA's name for the host, where it expects a device.
const HOST: i32 = -1;

/// The advice that CUDA has, and whether it is about the host.
const ADVICE: &[(ur_usm_advice_flags_t, sys::CUmem_advise, bool)] = &[
    (UR_USM_ADVICE_FLAG_DEFAULT, CU_MEM_ADVISE_UNSET_READ_MOSTLY, false),
    (UR_USM_ADVICE_FLAG_DEFAULT, CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, false),
    (UR_USM_ADVICE_FLAG_DEFAULT, CU_MEM_ADVISE_UNSET_ACCESSED_BY, false),
    (UR_USM_ADVICE_FLAG_SET_READ_MOSTLY, CU_MEM_ADVISE_SET_READ_MOSTLY, false),
    (UR_USM_ADVICE_FLAG_CLEAR_READ_MOSTLY, CU_MEM_ADVISE_UNSET_READ_MOSTLY, false),
    (UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, false),
    (UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION, CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, false),
    (UR_USM_ADVICE_FLAG_SET_ACCESSED_BY_DEVICE, CU_MEM_ADVISE_SET_ACCESSED_BY, false),
    (UR_USM_ADVICE_FLAG_CLEAR_ACCESSED_BY_DEVICE, CU_MEM_ADVISE_UNSET_ACCESSED_BY, false),
    (UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION_HOST, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, true),
    (UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION_HOST, CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, true),
    (UR_USM_ADVICE_FLAG_SET_ACCESSED_BY_HOST, CU_MEM_ADVISE_SET_ACCESSED_BY, true),
    (UR_USM_ADVICE_FLAG_CLEAR_ACCESSED_BY_HOST, CU_MEM_ADVISE_UNSET_ACCESSED_BY, true),
];

static HOST_WORK: AtomicUsize = AtomicUsize::new(0);

/// Whether a stream has yet to run code on the host, which may write host memory or wait for the caller.
#[inline]
pub fn host_tasks_are_pending() -> bool {
    HOST_WORK.load(SeqCst) != 0
}

/// Runs `work` on the host, in its place in the stream.
pub fn on_host(stream: Id, work: impl FnOnce() + Send + 'static) -> Result {
    struct Pending;

    impl Drop for Pending {
        fn drop(&mut self) {
            HOST_WORK.fetch_sub(1, SeqCst);
        }
    }
    HOST_WORK.fetch_add(1, SeqCst);
    let pending = Pending;
    in_stream(stream, move || {
        work();
        drop(pending);
    })
}

#[inline]
fn address(place: Place<Cuda>, site: &Site) -> Result<Address> {
    match place {
        Place::Pointer(address) => Ok(address),
        Place::Buffer(buffer, offset) => Ok(buffer.address(site)?.offset(offset)),
    }
}

#[inline(always)]
pub fn issue(lane: &Lane, command: Command<Cuda>) -> Result {
    match command {
        Command::Launch(launch) => launch.kernel.launch(&lane.site, lane.stream, launch),
        Command::Copy { to, from, bytes } => {
            staging::copy(lane, address(to, &lane.site)?, address(from, &lane.site)?, bytes)
        }
        _ => issue_rare(lane, command),
    }
}

fn issue_rare(lane: &Lane, command: Command<Cuda>) -> Result {
    let (site, stream) = (&*lane.site, lane.stream);
    let is_shared = |start| crate::usm::describe(start).is_some_and(|found| found.kind == UR_USM_TYPE_SHARED);
    let device = |is_host| if is_host { HOST } else { site.ordinal };
    match command {
        Command::CopyRect { to, from, size } if host_tasks_are_pending() => {
            let (to_start, from_start) = (address(to.start, site)?, address(from.start, site)?);
            let mut rows = to.rows(size).zip(from.rows(size));
            rows.try_for_each(|(to, from)| {
                staging::copy(lane, to_start.offset(to), from_start.offset(from), size[0])
            })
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
            let discards = flags.contains(UR_MAP_FLAG_WRITE_INVALIDATE_REGION);
            mapped.set(buffer.map(offset, bytes, discards || flags.contains(UR_MAP_FLAG_WRITE))?);
            if discards {
                Ok(())
            } else {
                staging::copy(lane, mapped.get(), buffer.address(site)?.offset(offset), bytes)
            }
        }
        Command::Unmap { buffer, mapped } => {
            let (mapping, mirrored) = buffer.unmap(mapped, site)?;
            if mapping.writes {
                staging::copy(lane, mirrored, mapping.start, mapping.bytes)?;
            }
            in_stream(stream, move || drop(mapping))
        }
        Command::Variable { program, name, offset, bytes, host, to_host } => {
            let (start, size) = program.find_variable(site.ordinal, name)?;
            ensure!(
                offset.saturating_add(bytes) <= size,
                UR_RESULT_ERROR_INVALID_VALUE,
                "{bytes} bytes from {offset} exceed the {size} of {name:?}"
            );
            let (to, from) =
                if to_host { (host, start.offset(offset)) } else { (start.offset(offset), host) };
            staging::copy(lane, to, from, bytes)
        }
        Command::HostTask(task) => on_host(stream, move || task.run()),
        Command::Native { enqueue, .. } => {
            enqueue();
            Ok(())
        }
        _ => Graph::of(command)
            .map_or_else(|| issue_directly(site, stream, command), |graph| graph.launch(stream)),
    }
}

/// The commands that need nothing from the host when they run, so that a graph can hold them.
#[inline(never)]
pub fn issue_directly(site: &Site, stream: Id, command: Command<Cuda>) -> Result {
    match command {
        Command::Launch(launch) => launch.kernel.launch(site, stream, launch),
        Command::Copy { to, from, bytes } => {
            let (to, from) = (address(to, site)?, address(from, site)?);
            cu!(cuMemcpyAsync(to, from, bytes, stream))
        }
        Command::CopyRect { to, from, size: [width, rows, slices] } => {
            let (to_start, from_start) = (address(to.start, site)?, address(from.start, site)?);
            (0..slices).try_for_each(|slice| {
                let sides = [(to_start, to), (from_start, from)]
                    .map(|(start, rect)| (start.offset(slice * rect.slice_pitch), rect.row_pitch));
                cu!(cuMemcpy2DAsync_v2(&rectangle(sides, width, rows), stream))
            })
        }
        Command::Fill { to, pattern, bytes } => {
            fill(stream, address(to, site)?, pattern, bytes / pattern.len())
        }
        Command::Marker
        | Command::Barrier
        | Command::Timestamp
        | Command::Prefetch { .. }
        | Command::Advise { .. } => Ok(()),
        other => Err(other.unsupported()),
    }
}

/// `to` and `from` are each an address and a pitch.
fn rectangle([to, from]: [(Address, usize); 2], width: usize, rows: usize) -> sys::CUDA_MEMCPY2D {
    sys::CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: sys::CUmemorytype::CU_MEMORYTYPE_UNIFIED,
        srcHost: null(),
        srcDevice: from.0.0 as u64,
        srcArray: null_mut(),
        srcPitch: from.1,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: sys::CUmemorytype::CU_MEMORYTYPE_UNIFIED,
        dstHost: null_mut(),
        dstDevice: to.0.0 as u64,
        dstArray: null_mut(),
        dstPitch: to.1,
        WidthInBytes: width,
        Height: rows,
    }
}

fn fill(stream: Id, to: Address, pattern: &[u8], count: usize) -> Result {
    match *pattern {
        [byte] => cu!(cuMemsetD8Async(to, byte, count, stream)),
        [low, high] => cu!(cuMemsetD16Async(to, u16::from_ne_bytes([low, high]), count, stream)),
        [a, b, c, d] => cu!(cuMemsetD32Async(to, u32::from_ne_bytes([a, b, c, d]), count, stream)),
        // Each word of a longer pattern is a column.
        _ => pattern.as_chunks().0.iter().enumerate().try_for_each(|(column, &word)| {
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
