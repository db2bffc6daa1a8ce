//! The `urEnqueue*` functions that copy, fill or map memory.

use super::enqueue::{Enqueue, enqueue};
use super::prelude::*;
use super::program::Program;
use crate::heap::Heap;
use crate::transfer::{Location, Transfer};
use std::cell::Cell;

pub const ORIGIN: ur_rect_offset_t = ur_rect_offset_t { x: 0, y: 0, z: 0 };

pub fn extent(region: ur_rect_region_t) -> [usize; 3] {
    [region.width, region.height, region.depth].map(|n| n as usize)
}

impl<'a, B: Backend> Enqueue<'a, B> {
    unsafe fn buffer(&self, handle: ur_mem_handle_t, offset: usize) -> Result<Location<B>> {
        Location::buffer(self.memory(handle)?, offset)
    }

    #[inline]
    unsafe fn transfer(&self, kind: ur_command_t, steps: &[Transfer<B>]) -> Result {
        let outcome = self.run_with(kind, |whole| {
            self.queue
                .submit_chain(steps.iter().map(Transfer::command), whole)
        });
        steps
            .iter()
            .filter_map(Transfer::source)
            .for_each(|source| Heap::get().keep(source));
        outcome
    }

    unsafe fn pixels(
        &self,
        handle: ur_mem_handle_t,
        at: ur_rect_offset_t,
        size: [usize; 3],
    ) -> Result<Pixels<'a, B>> {
        let image = self.memory(handle)?;
        ensure!(
            image.is_image,
            UR_RESULT_ERROR_INVALID_MEM_OBJECT,
            "this call takes an image, not a buffer"
        );
        ensure!(
            !size.contains(&0),
            UR_RESULT_ERROR_INVALID_SIZE,
            "the region {size:?} is empty; skip the call instead"
        );
        let origin = [at.x, at.y, at.z].map(|n| n as usize);
        image
            .image_extent()
            .map_or(Ok(()), |extent| check::image_region(origin, size, extent))?;
        Ok(Pixels(&image.backend, origin))
    }

    unsafe fn program(&self, handle: ur_program_handle_t) -> Result<&'a B::Program> {
        let program = Object::<Program<B>>::get(handle)?;
        self.queue
            .context
            .ensure_owns("program", &program.context)?;
        Ok(&program.backend)
    }
}

pub unsafe fn buffer_read<B: Backend>(a: urEnqueueMemBufferRead) -> Result {
    let on = enqueue!(a).blocking(a.blockingRead);
    let copy = Transfer::buffer_copy(
        Location::pointer(a.pDst),
        on.buffer(a.hBuffer, a.offset)?,
        a.size,
    )?;
    on.transfer(UR_COMMAND_MEM_BUFFER_READ, copy.as_slice())
}

pub unsafe fn buffer_write<B: Backend>(a: urEnqueueMemBufferWrite) -> Result {
    let on = enqueue!(a).blocking(a.blockingWrite);
    let copy = Transfer::buffer_copy(
        on.buffer(a.hBuffer, a.offset)?,
        Location::pointer(a.pSrc),
        a.size,
    )?;
    on.transfer(UR_COMMAND_MEM_BUFFER_WRITE, copy.as_slice())
}

pub unsafe fn buffer_copy<B: Backend>(a: urEnqueueMemBufferCopy) -> Result {
    let on = enqueue!(a);
    let copy = Transfer::buffer_copy(
        on.buffer(a.hBufferDst, a.dstOffset)?,
        on.buffer(a.hBufferSrc, a.srcOffset)?,
        a.size,
    )?;
    on.transfer(UR_COMMAND_MEM_BUFFER_COPY, copy.as_slice())
}

pub unsafe fn buffer_read_rect<B: Backend>(a: urEnqueueMemBufferReadRect) -> Result {
    let (on, size) = (enqueue!(a).blocking(a.blockingRead), extent(a.region));
    let from = on.buffer(a.hBuffer, 0)?.pitched(
        a.bufferOrigin,
        size,
        [a.bufferRowPitch, a.bufferSlicePitch],
    )?;
    let to = Location::pointer(a.pDst).pitched(
        a.hostOrigin,
        size,
        [a.hostRowPitch, a.hostSlicePitch],
    )?;
    on.transfer(
        UR_COMMAND_MEM_BUFFER_READ_RECT,
        &[Transfer::Rect { to, from, size }],
    )
}

pub unsafe fn buffer_write_rect<B: Backend>(a: urEnqueueMemBufferWriteRect) -> Result {
    let (on, size) = (enqueue!(a).blocking(a.blockingWrite), extent(a.region));
    let to = on.buffer(a.hBuffer, 0)?.pitched(
        a.bufferOrigin,
        size,
        [a.bufferRowPitch, a.bufferSlicePitch],
    )?;
    let from = Location::pointer(a.pSrc).pitched(
        a.hostOrigin,
        size,
        [a.hostRowPitch, a.hostSlicePitch],
    )?;
    on.transfer(
        UR_COMMAND_MEM_BUFFER_WRITE_RECT,
        &[Transfer::Rect { to, from, size }],
    )
}

pub unsafe fn buffer_copy_rect<B: Backend>(a: urEnqueueMemBufferCopyRect) -> Result {
    let (on, size) = (enqueue!(a), extent(a.region));
    let to =
        on.buffer(a.hBufferDst, 0)?
            .pitched(a.dstOrigin, size, [a.dstRowPitch, a.dstSlicePitch])?;
    let from =
        on.buffer(a.hBufferSrc, 0)?
            .pitched(a.srcOrigin, size, [a.srcRowPitch, a.srcSlicePitch])?;
    on.transfer(
        UR_COMMAND_MEM_BUFFER_COPY_RECT,
        &[Transfer::Rect { to, from, size }],
    )
}

pub unsafe fn buffer_fill<B: Backend>(a: urEnqueueMemBufferFill) -> Result {
    let (on, pattern) = (enqueue!(a), items(a.pPattern.cast(), a.patternSize));
    let steps = Transfer::fill(
        &on.queue.context,
        on.buffer(a.hBuffer, a.offset)?,
        pattern,
        a.size,
    )?;
    on.transfer(UR_COMMAND_MEM_BUFFER_FILL, &steps)
}

pub unsafe fn buffer_map<B: Backend>(a: urEnqueueMemBufferMap) -> Result {
    let on = enqueue!(a).blocking(a.blockingMap);
    on.buffer(a.hBuffer, a.offset)?.check(a.size)?;
    let (buffer, mapped) = (&on.memory(a.hBuffer)?.backend, &Cell::default());
    let command = Command::Map {
        buffer,
        offset: a.offset,
        bytes: a.size,
        flags: a.mapFlags,
        mapped,
    };
    on.run(UR_COMMAND_MEM_BUFFER_MAP, command)?;
    put(a.ppRetMap, mapped.get().as_ptr())
}

pub unsafe fn unmap<B: Backend>(a: urEnqueueMemUnmap) -> Result {
    let on = enqueue!(a);
    on.run(
        UR_COMMAND_MEM_UNMAP,
        Command::Unmap {
            buffer: &on.memory(a.hMem)?.backend,
            mapped: Address::of(a.pMappedPtr),
        },
    )
}

pub unsafe fn image_read<B: Backend>(a: urEnqueueMemImageRead) -> Result {
    let (on, size) = (enqueue!(a).blocking(a.blockingRead), extent(a.region));
    let (image, host, pitches) = (
        on.pixels(a.hImage, a.origin, size)?,
        Address::of(a.pDst),
        [a.rowPitch, a.slicePitch],
    );
    on.run(
        UR_COMMAND_MEM_IMAGE_READ,
        Command::ImageTransfer {
            image,
            size,
            host,
            pitches,
            to_host: true,
        },
    )
}

pub unsafe fn image_write<B: Backend>(a: urEnqueueMemImageWrite) -> Result {
    let (on, size) = (enqueue!(a).blocking(a.blockingWrite), extent(a.region));
    let (image, host, pitches) = (
        on.pixels(a.hImage, a.origin, size)?,
        Address::of(a.pSrc),
        [a.rowPitch, a.slicePitch],
    );
    on.run(
        UR_COMMAND_MEM_IMAGE_WRITE,
        Command::ImageTransfer {
            image,
            size,
            host,
            pitches,
            to_host: false,
        },
    )
}

pub unsafe fn image_copy<B: Backend>(a: urEnqueueMemImageCopy) -> Result {
    let (on, size) = (enqueue!(a), extent(a.region));
    let (to, from) = (
        on.pixels(a.hImageDst, a.dstOrigin, size)?,
        on.pixels(a.hImageSrc, a.srcOrigin, size)?,
    );
    on.run(
        UR_COMMAND_MEM_IMAGE_COPY,
        Command::ImageCopy { to, from, size },
    )
}

pub unsafe fn usm_memcpy<B: Backend>(a: urEnqueueUSMMemcpy) -> Result {
    let (to, from) = (Address::of(a.pDst), Address::of(a.pSrc));
    Location::<B>::Pointer(to.max(from)).check(a.size)?;
    let copy = Command::Copy {
        to: Place::Pointer(to),
        from: Place::Pointer(from),
        bytes: a.size,
    };
    enqueue!(a)
        .blocking(a.blocking)
        .run_inlined(UR_COMMAND_USM_MEMCPY, copy)
}

pub unsafe fn usm_memcpy_2d<B: Backend>(a: urEnqueueUSMMemcpy2D) -> Result {
    ensure!(
        a.dstPitch != 0 && a.srcPitch != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "a pitch is 0; pass at least the width"
    );
    let size = [a.width, a.height, 1];
    let to = Location::pointer(a.pDst).pitched(ORIGIN, size, [a.dstPitch, 0])?;
    let from = Location::pointer(a.pSrc).pitched(ORIGIN, size, [a.srcPitch, 0])?;
    enqueue!(a).blocking(a.blocking).transfer(
        UR_COMMAND_USM_MEMCPY_2D,
        &[Transfer::Rect { to, from, size }],
    )
}

pub unsafe fn usm_fill<B: Backend>(a: urEnqueueUSMFill) -> Result {
    let (on, pattern) = (enqueue!(a), items(a.pPattern.cast(), a.patternSize));
    on.transfer(
        UR_COMMAND_USM_FILL,
        &Transfer::fill(
            &on.queue.context,
            Location::pointer(a.pMem),
            pattern,
            a.size,
        )?,
    )
}

pub unsafe fn usm_fill_2d<B: Backend>(a: urEnqueueUSMFill2D) -> Result {
    let (on, pattern) = (enqueue!(a), items(a.pPattern.cast(), a.patternSize));
    let steps = Transfer::fill_2d(
        &on.queue.context,
        Address::of(a.pMem),
        a.pitch,
        pattern,
        [a.width, a.height],
    )?;
    on.transfer(UR_COMMAND_USM_FILL_2D, &steps)
}

/// Checks a hint's pointer, and says whether there is nothing to do. SYCL programs give hints about empty arrays,
/// whose pointers are null, and Intel's OpenCL adapter lets those pass.
fn is_empty_hint(start: *const c_void, bytes: usize) -> Result<bool> {
    let is_empty = bytes == 0 && crate::serves_libsycl();
    ensure!(
        is_empty || !start.is_null(),
        UR_RESULT_ERROR_INVALID_NULL_POINTER,
        "pMem is null; pass USM"
    );
    Ok(is_empty)
}

pub unsafe fn usm_prefetch<B: Backend>(a: urEnqueueUSMPrefetch) -> Result {
    if is_empty_hint(a.pMem, a.size)? {
        return enqueue!(a).run(UR_COMMAND_USM_PREFETCH, Command::Marker);
    }
    enqueue!(a).transfer(
        UR_COMMAND_USM_PREFETCH,
        &[Transfer::prefetch(Address::of(a.pMem), a.size, a.flags)?],
    )
}

pub unsafe fn usm_advise<B: Backend>(a: urEnqueueUSMAdvise) -> Result {
    let on = Enqueue::<B>::new(a.hQueue, &[], a.phEvent)?;
    if is_empty_hint(a.pMem, a.size)? {
        return on.run(UR_COMMAND_USM_ADVISE, Command::Marker);
    }
    on.transfer(
        UR_COMMAND_USM_ADVISE,
        &[Transfer::advise(Address::of(a.pMem), a.size, a.advice)?],
    )
}

pub unsafe fn variable_write<B: Backend>(a: urEnqueueDeviceGlobalVariableWrite) -> Result {
    let on = enqueue!(a).blocking(a.blockingWrite);
    let (program, name, host) = (
        on.program(a.hProgram)?,
        CStr::from_ptr(a.name),
        Address::of(a.pSrc),
    );
    let command = Command::Variable {
        program,
        name,
        offset: a.offset,
        bytes: a.count,
        host,
        to_host: false,
    };
    on.run(UR_COMMAND_DEVICE_GLOBAL_VARIABLE_WRITE, command)
}

pub unsafe fn variable_read<B: Backend>(a: urEnqueueDeviceGlobalVariableRead) -> Result {
    let on = enqueue!(a).blocking(a.blockingRead);
    let (program, name, host) = (
        on.program(a.hProgram)?,
        CStr::from_ptr(a.name),
        Address::of(a.pDst),
    );
    let command = Command::Variable {
        program,
        name,
        offset: a.offset,
        bytes: a.count,
        host,
        to_host: true,
    };
    on.run(UR_COMMAND_DEVICE_GLOBAL_VARIABLE_READ, command)
}

pub unsafe fn pipe_write<B: Backend>(a: urEnqueueWriteHostPipe) -> Result {
    let on = enqueue!(a).blocking(a.blocking);
    let (program, name, host) = (
        on.program(a.hProgram)?,
        CStr::from_ptr(a.pipe_symbol),
        Address::of(a.pSrc),
    );
    on.run(
        UR_COMMAND_WRITE_HOST_PIPE,
        Command::Pipe {
            program,
            name,
            bytes: a.size,
            host,
            to_host: false,
        },
    )
}

pub unsafe fn pipe_read<B: Backend>(a: urEnqueueReadHostPipe) -> Result {
    let on = enqueue!(a).blocking(a.blocking);
    let (program, name, host) = (
        on.program(a.hProgram)?,
        CStr::from_ptr(a.pipe_symbol),
        Address::of(a.pDst),
    );
    on.run(
        UR_COMMAND_READ_HOST_PIPE,
        Command::Pipe {
            program,
            name,
            bytes: a.size,
            host,
            to_host: true,
        },
    )
}
