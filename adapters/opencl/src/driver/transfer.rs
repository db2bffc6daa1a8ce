//! The commands that copy, fill and map memory. None of them blocks.
//!
//! The host's memory and USM come as regions, which are valid until the command completes. The
//! driver checks the bounds of buffers and images.

use super::enqueue::Enqueue;
use super::functions::core;
use super::memory::Memory;
use super::usm::{UsmApi, no_usm};
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::null_mut;
use ur_adapter_sdk::prelude::*;

/// A rectangle's side in a buffer. The origin is in bytes, rows and slices.
pub struct BufferRect<'a> {
    pub buffer: &'a Memory,
    pub origin: [usize; 3],
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

/// A rectangle's side on the host, which starts where the region does.
pub struct HostRect {
    pub region: Region,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

const HOST_ORIGIN: &[usize; 3] = &[0; 3];

impl HostRect {
    /// Fails unless the region holds a rectangle of this size.
    fn checked_start(&self, [width, rows, slices]: [usize; 3]) -> Result<*mut c_void> {
        // To the driver a pitch of 0 means packed.
        let row_pitch = self.row_pitch.max(width);
        let slice_pitch = self.slice_pitch.max(row_pitch.saturating_mul(rows));
        let last_slice = slices.saturating_sub(1).saturating_mul(slice_pitch);
        let last_row = rows.saturating_sub(1).saturating_mul(row_pitch);
        let extent = last_slice.saturating_add(last_row).saturating_add(width);
        Ok(self.region.slice(0, extent)?.start().as_ptr())
    }
}

/// An image and the first pixel of a transfer.
pub struct ImagePosition<'a> {
    pub image: &'a Memory,
    pub origin: [usize; 3],
}

/// The host's side of an image transfer, as the program gave it. A pitch of 0 means packed.
pub struct HostPixels {
    start: Address,
    row_pitch: usize,
    slice_pitch: usize,
}

impl HostPixels {
    /// Fails unless `grant` is that of an image transfer with this address. Only such a grant has
    /// no end, since the size of a pixel is the driver's to know.
    pub fn new(grant: &Grant, start: Address, pitches: [usize; 2]) -> Result<Self> {
        let [row_pitch, slice_pitch] = pitches;
        Ok(Self {
            start: grant.region(start, usize::MAX)?.start(),
            row_pitch,
            slice_pitch,
        })
    }
}

impl Enqueue<'_> {
    /// Copies all of `from`. Either side may be USM or ordinary host memory.
    #[inline]
    pub fn copy_usm(self, to: Region, from: Region) -> Result {
        let to = to.slice(0, from.bytes())?;
        let function = match self.queue().usm {
            UsmApi::Intel => &self.queue().extensions.clEnqueueMemcpyINTEL,
            UsmApi::Svm { .. } => &core()?.clEnqueueSVMMemcpy,
            UsmApi::Absent => return Err(no_usm()),
        };
        // SAFETY: both regions have the size that is copied.
        self.call(function, |copy, raw| unsafe {
            copy(
                raw.queue,
                CL_FALSE,
                to.start().as_ptr(),
                from.start().as_ptr(),
                from.bytes(),
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }

    pub fn fill_usm(self, to: Region, pattern: &[u8]) -> Result {
        let function = match self.queue().usm {
            UsmApi::Intel => &self.queue().extensions.clEnqueueMemFillINTEL,
            UsmApi::Svm { .. } => &core()?.clEnqueueSVMMemFill,
            UsmApi::Absent => return Err(no_usm()),
        };
        // SAFETY: the driver writes only the region, and copies the pattern during the call.
        self.call(function, |fill, raw| unsafe {
            fill(
                raw.queue,
                to.start().as_ptr(),
                pattern.as_ptr().cast(),
                pattern.len(),
                to.bytes(),
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }

    pub fn read_buffer(self, buffer: &Memory, offset: usize, to: Region) -> Result {
        // SAFETY: the buffer is live, and the driver writes only the region.
        self.call(&core()?.clEnqueueReadBuffer, |read, raw| unsafe {
            read(
                raw.queue,
                buffer.raw(),
                CL_FALSE,
                offset,
                to.bytes(),
                to.start().as_ptr(),
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }

    pub fn write_buffer(self, buffer: &Memory, offset: usize, from: Region) -> Result {
        // SAFETY: the buffer is live, and the driver reads only the region.
        self.call(&core()?.clEnqueueWriteBuffer, |write, raw| unsafe {
            write(
                raw.queue,
                buffer.raw(),
                CL_FALSE,
                offset,
                from.bytes(),
                from.start().as_ptr(),
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }

    pub fn copy_buffer(
        self,
        to: &Memory,
        to_offset: usize,
        from: &Memory,
        from_offset: usize,
        bytes: usize,
    ) -> Result {
        // SAFETY: both buffers are live, and the other arguments are numbers.
        self.call(&core()?.clEnqueueCopyBuffer, |copy, raw| unsafe {
            copy(
                raw.queue,
                from.raw(),
                to.raw(),
                from_offset,
                to_offset,
                bytes,
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }

    pub fn fill_buffer(
        self,
        buffer: &Memory,
        offset: usize,
        bytes: usize,
        pattern: &[u8],
    ) -> Result {
        // SAFETY: the buffer is live, and the driver copies the pattern during the call.
        self.call(&core()?.clEnqueueFillBuffer, |fill, raw| unsafe {
            fill(
                raw.queue,
                buffer.raw(),
                pattern.as_ptr().cast(),
                pattern.len(),
                offset,
                bytes,
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }

    pub fn read_buffer_rect(self, to: HostRect, from: BufferRect, size: [usize; 3]) -> Result {
        let host = to.checked_start(size)?;
        // SAFETY: each array has three sizes, and the host's region holds the rectangle.
        self.call(&core()?.clEnqueueReadBufferRect, |read, raw| unsafe {
            read(
                raw.queue,
                from.buffer.raw(),
                CL_FALSE,
                from.origin.as_ptr(),
                HOST_ORIGIN.as_ptr(),
                size.as_ptr(),
                from.row_pitch,
                from.slice_pitch,
                to.row_pitch,
                to.slice_pitch,
                host,
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }

    pub fn write_buffer_rect(self, to: BufferRect, from: HostRect, size: [usize; 3]) -> Result {
        let host = from.checked_start(size)?;
        // SAFETY: each array has three sizes, and the host's region holds the rectangle.
        self.call(&core()?.clEnqueueWriteBufferRect, |write, raw| unsafe {
            write(
                raw.queue,
                to.buffer.raw(),
                CL_FALSE,
                to.origin.as_ptr(),
                HOST_ORIGIN.as_ptr(),
                size.as_ptr(),
                to.row_pitch,
                to.slice_pitch,
                from.row_pitch,
                from.slice_pitch,
                host,
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }

    pub fn copy_buffer_rect(self, to: BufferRect, from: BufferRect, size: [usize; 3]) -> Result {
        // SAFETY: both buffers are live, and each array has three sizes.
        self.call(&core()?.clEnqueueCopyBufferRect, |copy, raw| unsafe {
            copy(
                raw.queue,
                from.buffer.raw(),
                to.buffer.raw(),
                from.origin.as_ptr(),
                to.origin.as_ptr(),
                size.as_ptr(),
                from.row_pitch,
                from.slice_pitch,
                to.row_pitch,
                to.slice_pitch,
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }

    /// Returns the address at which the host sees the bytes once the command has completed.
    pub fn map_buffer(
        self,
        buffer: &Memory,
        offset: usize,
        bytes: usize,
        flags: cl_map_flags,
    ) -> Result<Address> {
        let mut mapped = null_mut();
        self.call(&core()?.clEnqueueMapBuffer, |map, raw| {
            let mut status = CL_SUCCESS;
            // SAFETY: the buffer is live, and the call only writes `status` and the event.
            mapped = unsafe {
                map(
                    raw.queue,
                    buffer.raw(),
                    CL_FALSE,
                    flags,
                    offset,
                    bytes,
                    raw.wait_count,
                    raw.wait_list,
                    raw.event,
                    &mut status,
                )
            };
            status
        })?;
        Ok(Address::of(mapped))
    }

    /// Ends the mapping that starts where `mapped` does.
    pub fn unmap(self, memory: &Memory, mapped: Region) -> Result {
        // SAFETY: the object is live, and the driver looks the address up among its mappings.
        self.call(&core()?.clEnqueueUnmapMemObject, |unmap, raw| unsafe {
            unmap(
                raw.queue,
                memory.raw(),
                mapped.start().as_ptr(),
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }

    pub fn read_image(self, to: HostPixels, from: ImagePosition, size: [usize; 3]) -> Result {
        // SAFETY: each array has three sizes, and the program gave `to` for this transfer.
        self.call(&core()?.clEnqueueReadImage, |read, raw| unsafe {
            read(
                raw.queue,
                from.image.raw(),
                CL_FALSE,
                from.origin.as_ptr(),
                size.as_ptr(),
                to.row_pitch,
                to.slice_pitch,
                to.start.as_ptr(),
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }

    pub fn write_image(self, to: ImagePosition, from: HostPixels, size: [usize; 3]) -> Result {
        // SAFETY: each array has three sizes, and the program gave `from` for this transfer.
        self.call(&core()?.clEnqueueWriteImage, |write, raw| unsafe {
            write(
                raw.queue,
                to.image.raw(),
                CL_FALSE,
                to.origin.as_ptr(),
                size.as_ptr(),
                from.row_pitch,
                from.slice_pitch,
                from.start.as_ptr(),
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }

    pub fn copy_image(self, to: ImagePosition, from: ImagePosition, size: [usize; 3]) -> Result {
        // SAFETY: both images are live, and each array has three sizes.
        self.call(&core()?.clEnqueueCopyImage, |copy, raw| unsafe {
            copy(
                raw.queue,
                from.image.raw(),
                to.image.raw(),
                from.origin.as_ptr(),
                to.origin.as_ptr(),
                size.as_ptr(),
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host_rect(bytes: usize, row_pitch: usize, slice_pitch: usize) -> HostRect {
        HostRect {
            // SAFETY: the region is only measured, and no command is given it.
            region: unsafe { Region::new(Address(0x1000), bytes) },
            row_pitch,
            slice_pitch,
        }
    }

    #[test]
    fn a_rectangle_must_fit_its_region() {
        let size = [4, 3, 2];
        assert!(
            host_rect(40 + 2 * 10 + 4, 10, 40)
                .checked_start(size)
                .is_ok()
        );
        assert!(
            host_rect(40 + 2 * 10 + 3, 10, 40)
                .checked_start(size)
                .is_err()
        );
    }

    #[test]
    fn a_pitch_of_zero_counts_as_packed() {
        let size = [4, 3, 2];
        assert!(host_rect(24, 0, 0).checked_start(size).is_ok());
        assert!(host_rect(23, 0, 0).checked_start(size).is_err());
    }

    #[test]
    fn pixels_need_the_grant_of_an_image_transfer() {
        assert!(HostPixels::new(Grant::NONE, Address(0), [0, 0]).is_err());
    }
}
