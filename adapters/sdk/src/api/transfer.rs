//! The `urEnqueue*` functions that copy, fill or map buffers and USM, or reach a program's
//! variables and pipes.

use super::enqueue::{Enqueue, enqueue_of};
use super::prelude::*;
use super::program::Program;
use crate::owned_command::{OwnedCommand, OwnedPlace};
use crate::transfer::{self, RectSide};
use smallvec::smallvec;
use std::cell::Cell;
use ur_api::routine::Ticket;

impl<'a, B: Backend> Enqueue<'a, B> {
    fn buffer(&self, handle: Input<'a, ur_mem_handle_t>, offset: usize) -> Result<OwnedPlace<B>> {
        OwnedPlace::buffer(self.memory(handle)?, offset)
    }

    fn program(&self, handle: Input<'a, ur_program_handle_t>) -> Result<&'a Object<Program<B>>> {
        let program = handle.object::<B>()?;
        let context = &self.queue.context;
        context.ensure_owns("program", &program.context)?;
        Ok(program)
    }
}

pub fn buffer_read<B: Backend>(call: &Checked<urEnqueueMemBufferRead>) -> Result {
    let enqueue = enqueue_of!(call)?.blocking(call.blockingRead);
    let to = OwnedPlace::Pointer(call.pDst().memory());
    let from = enqueue.buffer(call.hBuffer(), call.offset)?;
    let copy = transfer::buffer_copy(to, from, call.size)?;
    enqueue.submit_chain(UR_COMMAND_MEM_BUFFER_READ, &[copy])
}

pub fn buffer_write<B: Backend>(call: &Checked<urEnqueueMemBufferWrite>) -> Result {
    let enqueue = enqueue_of!(call)?.blocking(call.blockingWrite);
    let to = enqueue.buffer(call.hBuffer(), call.offset)?;
    let from = OwnedPlace::Pointer(call.pSrc().memory());
    let copy = transfer::buffer_copy(to, from, call.size)?;
    enqueue.submit_chain(UR_COMMAND_MEM_BUFFER_WRITE, &[copy])
}

pub fn buffer_copy<B: Backend>(call: &Checked<urEnqueueMemBufferCopy>) -> Result {
    let enqueue = enqueue_of!(call)?;
    let to = enqueue.buffer(call.hBufferDst(), call.dstOffset)?;
    let from = enqueue.buffer(call.hBufferSrc(), call.srcOffset)?;
    let copy = transfer::buffer_copy(to, from, call.size)?;
    enqueue.submit_chain(UR_COMMAND_MEM_BUFFER_COPY, &[copy])
}

pub fn buffer_read_rect<B: Backend>(call: &Checked<urEnqueueMemBufferReadRect>) -> Result {
    let enqueue = enqueue_of!(call)?.blocking(call.blockingRead);
    let size = transfer::region_size(call.region);
    let buffer = RectSide {
        base: enqueue.buffer(call.hBuffer(), 0)?,
        origin: call.bufferOrigin,
        row_pitch: call.bufferRowPitch,
        slice_pitch: call.bufferSlicePitch,
    };
    let host = RectSide {
        base: OwnedPlace::Pointer(call.pDst().memory()),
        origin: call.hostOrigin,
        row_pitch: call.hostRowPitch,
        slice_pitch: call.hostSlicePitch,
    };
    let copy = OwnedCommand::CopyRect {
        from: buffer.resolve(size)?,
        to: host.resolve(size)?,
        size,
    };
    enqueue.submit_chain(UR_COMMAND_MEM_BUFFER_READ_RECT, &[copy])
}

pub fn buffer_write_rect<B: Backend>(call: &Checked<urEnqueueMemBufferWriteRect>) -> Result {
    let enqueue = enqueue_of!(call)?.blocking(call.blockingWrite);
    let size = transfer::region_size(call.region);
    let buffer = RectSide {
        base: enqueue.buffer(call.hBuffer(), 0)?,
        origin: call.bufferOrigin,
        row_pitch: call.bufferRowPitch,
        slice_pitch: call.bufferSlicePitch,
    };
    let host = RectSide {
        base: OwnedPlace::Pointer(call.pSrc().memory()),
        origin: call.hostOrigin,
        row_pitch: call.hostRowPitch,
        slice_pitch: call.hostSlicePitch,
    };
    let copy = OwnedCommand::CopyRect {
        to: buffer.resolve(size)?,
        from: host.resolve(size)?,
        size,
    };
    enqueue.submit_chain(UR_COMMAND_MEM_BUFFER_WRITE_RECT, &[copy])
}

pub fn buffer_copy_rect<B: Backend>(call: &Checked<urEnqueueMemBufferCopyRect>) -> Result {
    let enqueue = enqueue_of!(call)?;
    let size = transfer::region_size(call.region);
    let target = RectSide {
        base: enqueue.buffer(call.hBufferDst(), 0)?,
        origin: call.dstOrigin,
        row_pitch: call.dstRowPitch,
        slice_pitch: call.dstSlicePitch,
    };
    let to = target.resolve(size)?;
    let source = RectSide {
        base: enqueue.buffer(call.hBufferSrc(), 0)?,
        origin: call.srcOrigin,
        row_pitch: call.srcRowPitch,
        slice_pitch: call.srcSlicePitch,
    };
    let from = source.resolve(size)?;
    let copy = OwnedCommand::CopyRect { to, from, size };
    enqueue.submit_chain(UR_COMMAND_MEM_BUFFER_COPY_RECT, &[copy])
}

pub fn buffer_fill<B: Backend>(call: &Checked<urEnqueueMemBufferFill>) -> Result {
    let enqueue = enqueue_of!(call)?;
    let to = enqueue.buffer(call.hBuffer(), call.offset)?;
    let pattern = call.pPattern().bytes();
    let chain = transfer::fill(&enqueue.queue.context, to, pattern, call.size)?;
    enqueue.submit_chain(UR_COMMAND_MEM_BUFFER_FILL, &chain)
}

pub fn buffer_map<B: Backend>(call: &Checked<urEnqueueMemBufferMap>) -> Result {
    let enqueue = enqueue_of!(call)?.blocking(call.blockingMap);
    let buffer = enqueue.memory(call.hBuffer())?;
    OwnedPlace::buffer(buffer, call.offset)?.check(call.size)?;
    let mapped = Cell::default();
    let command = Command::Map {
        buffer: &buffer.backend,
        offset: call.offset,
        bytes: call.size,
        flags: call.mapFlags,
        mapped: &mapped,
    };
    enqueue.submit(UR_COMMAND_MEM_BUFFER_MAP, command)?;
    call.ppRetMap().set(mapped.get().as_ptr());
    Ok(())
}

pub fn unmap<B: Backend>(call: &Checked<urEnqueueMemUnmap>) -> Result {
    let enqueue = enqueue_of!(call)?;
    let command = Command::Unmap {
        buffer: &enqueue.memory(call.hMem())?.backend,
        mapped: Address::of(call.pMappedPtr),
    };
    // SAFETY: the program says that it is done with the mapping at this address.
    let grant = unsafe { Grant::of(command) };
    enqueue.submit_granted(UR_COMMAND_MEM_UNMAP, command, &grant)
}

#[inline]
pub fn usm_memcpy<B: Backend>(call: &Checked<urEnqueueUSMMemcpy>) -> Result {
    let to = Address::of(call.pDst);
    let from = Address::of(call.pSrc);
    transfer::check_pointer_range(to.max(from), call.size)?;
    let copy = Command::Copy {
        to: Place::Pointer(to),
        from: Place::Pointer(from),
        bytes: call.size,
    };
    // SAFETY: the program keeps `size` bytes at `pDst` and `pSrc` valid until the copy has run.
    let grant = unsafe { Grant::of(copy) };
    let enqueue = enqueue_of!(call)?.blocking(call.blocking);
    if enqueue.is_captured() {
        let copy = OwnedCommand::Copy {
            to: OwnedPlace::Pointer(call.pDst().memory()),
            from: OwnedPlace::Pointer(call.pSrc().memory()),
            bytes: call.size,
        };
        return enqueue.capture(UR_COMMAND_USM_MEMCPY, smallvec![copy]);
    }
    enqueue.submit_inlined(UR_COMMAND_USM_MEMCPY, copy, &grant)
}

pub fn usm_memcpy_2d<B: Backend>(call: &Checked<urEnqueueUSMMemcpy2D>) -> Result {
    ensure!(
        call.dstPitch != 0 && call.srcPitch != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "a pitch is 0; pass at least the width"
    );
    let size = [call.width, call.height, 1];
    let side = |start, row_pitch| RectSide {
        base: OwnedPlace::Pointer(start),
        origin: ur_rect_offset_t::default(),
        row_pitch,
        slice_pitch: 0,
    };
    let copy = OwnedCommand::CopyRect {
        to: side(call.pDst().memory(), call.dstPitch).resolve(size)?,
        from: side(call.pSrc().memory(), call.srcPitch).resolve(size)?,
        size,
    };
    let enqueue = enqueue_of!(call)?.blocking(call.blocking);
    enqueue.submit_chain(UR_COMMAND_USM_MEMCPY_2D, &[copy])
}

pub fn usm_fill<B: Backend>(call: &Checked<urEnqueueUSMFill>) -> Result {
    let enqueue = enqueue_of!(call)?;
    if let Some(ticket) = Ticket::at(call.pMem.addr()) {
        return super::routine::enqueue(&enqueue, ticket);
    }
    let to = OwnedPlace::Pointer(call.pMem().memory());
    let pattern = call.pPattern().bytes();
    let chain = transfer::fill(&enqueue.queue.context, to, pattern, call.size)?;
    enqueue.submit_chain(UR_COMMAND_USM_FILL, &chain)
}

pub fn usm_fill_2d<B: Backend>(call: &Checked<urEnqueueUSMFill2D>) -> Result {
    let enqueue = enqueue_of!(call)?;
    let chain = transfer::fill_2d(
        &enqueue.queue.context,
        call.pMem().memory(),
        call.pitch,
        call.pPattern().bytes(),
        [call.width, call.height],
    )?;
    enqueue.submit_chain(UR_COMMAND_USM_FILL_2D, &chain)
}

/// Checks a hint's pointer, and says whether there is nothing to do. SYCL programs give hints about
/// empty arrays, whose pointers are null, and Intel's OpenCL adapter lets those pass.
fn is_empty_hint(start: *const c_void, bytes: usize) -> Result<bool> {
    let is_empty = bytes == 0 && crate::serves_libsycl();
    ensure!(
        is_empty || !start.is_null(),
        UR_RESULT_ERROR_INVALID_NULL_POINTER,
        "pMem is null; pass USM"
    );
    Ok(is_empty)
}

pub fn usm_prefetch<B: Backend>(call: &Checked<urEnqueueUSMPrefetch>) -> Result {
    if is_empty_hint(call.pMem, call.size)? {
        return enqueue_of!(call)?.submit(UR_COMMAND_USM_PREFETCH, Command::Marker);
    }
    let enqueue = enqueue_of!(call)?;
    let hint = transfer::prefetch(call.pMem().memory(), call.size, call.flags)?;
    enqueue.submit_chain(UR_COMMAND_USM_PREFETCH, &[hint])
}

pub fn usm_advise<B: Backend>(call: &Checked<urEnqueueUSMAdvise>) -> Result {
    let enqueue = Enqueue::<B>::new(call.hQueue(), InputList::empty(), call.phEvent())?;
    if is_empty_hint(call.pMem, call.size)? {
        return enqueue.submit(UR_COMMAND_USM_ADVISE, Command::Marker);
    }
    let hint = transfer::advise(call.pMem().memory(), call.size, call.advice)?;
    enqueue.submit_chain(UR_COMMAND_USM_ADVISE, &[hint])
}

pub fn variable_write<B: Backend>(call: &Checked<urEnqueueDeviceGlobalVariableWrite>) -> Result {
    let enqueue = enqueue_of!(call)?.blocking(call.blockingWrite);
    let command = OwnedCommand::Variable {
        program: enqueue.program(call.hProgram())?.share(),
        name: call.name().text().into(),
        offset: call.offset,
        bytes: call.count,
        host: call.pSrc().memory(),
        to_host: false,
    };
    enqueue.submit_chain(UR_COMMAND_DEVICE_GLOBAL_VARIABLE_WRITE, &[command])
}

pub fn variable_read<B: Backend>(call: &Checked<urEnqueueDeviceGlobalVariableRead>) -> Result {
    let enqueue = enqueue_of!(call)?.blocking(call.blockingRead);
    let command = OwnedCommand::Variable {
        program: enqueue.program(call.hProgram())?.share(),
        name: call.name().text().into(),
        offset: call.offset,
        bytes: call.count,
        host: call.pDst().memory(),
        to_host: true,
    };
    enqueue.submit_chain(UR_COMMAND_DEVICE_GLOBAL_VARIABLE_READ, &[command])
}

pub fn pipe_write<B: Backend>(call: &Checked<urEnqueueWriteHostPipe>) -> Result {
    let enqueue = enqueue_of!(call)?.blocking(call.blocking);
    let command = Command::Pipe {
        program: enqueue.program(call.hProgram())?.use_backend(),
        name: call.pipe_symbol().text(),
        bytes: call.size,
        host: Address::of(call.pSrc),
        to_host: false,
    };
    // SAFETY: the program keeps `size` bytes at `pSrc` valid until the write has run.
    let grant = unsafe { Grant::of(command) };
    enqueue.submit_granted(UR_COMMAND_WRITE_HOST_PIPE, command, &grant)
}

pub fn pipe_read<B: Backend>(call: &Checked<urEnqueueReadHostPipe>) -> Result {
    let enqueue = enqueue_of!(call)?.blocking(call.blocking);
    let command = Command::Pipe {
        program: enqueue.program(call.hProgram())?.use_backend(),
        name: call.pipe_symbol().text(),
        bytes: call.size,
        host: Address::of(call.pDst),
        to_host: true,
    };
    // SAFETY: the program keeps `size` bytes at `pDst` valid until the read has run.
    let grant = unsafe { Grant::of(command) };
    enqueue.submit_granted(UR_COMMAND_READ_HOST_PIPE, command, &grant)
}
