//! Images that kernels take as arguments. Each is a CUDA array, which kernels reach as a surface.
//!
//! In a context of several GPUs, each gets an array when it first uses the image, and pixels move as
//! a buffer's bytes do. For that they are numbered along rows, then slices.

pub mod limits;
mod sampler;

pub use sampler::Sampler;

use crate::copy::{CopyMode, copy_pixels};
use crate::device_context::{DeviceContext, DeviceContexts};
use crate::driver::{
    Array, HostMemory, Pitched, PixelCopy, PixelEnd, Rows, Span, StreamOptions, Surface, Surfaces,
};
use crate::residence::{Access, Residence, Source};
use crate::stream::Stream;
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use ur_adapter_sdk::backend::{ImageRequest, ImageShape, ImageUse, NativeHandle};
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::{memory, spirv};

pub struct Image {
    pub contexts: DeviceContexts,
    pub shape: ImageShape,
    /// There is one for each of the contexts.
    copies: Vec<OnceLock<OnGpu>>,
    /// Two threads must not both allocate, since freeing the spare would wait for the whole GPU.
    allocating: Mutex<()>,
    residence: Mutex<Residence>,
}

struct OnGpu {
    surface: Surface,
    array: Array,
}

impl OnGpu {
    fn of(array: Array) -> Result<Self> {
        let surface = Surface::new(&array)?;
        Ok(Self { surface, array })
    }
}

/// A box of pixels in CUDA's terms, where the layers of every array are along the third axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PixelBox {
    pub origin: [usize; 3],
    pub size: [usize; 3],
}

/// How the pixels of a box lie in host memory.
#[derive(Clone, Copy)]
pub struct HostLayout {
    pub row_pitch: usize,
    pub slice_pitch: usize,
    /// The distance from the first byte to the end of the last row.
    pub bytes: usize,
}

impl HostLayout {
    pub fn end(self, span: Span) -> PixelEnd {
        PixelEnd::Linear {
            span,
            row_pitch: self.row_pitch,
            slice_pitch: self.slice_pitch,
        }
    }
}

impl Image {
    fn empty(contexts: &DeviceContexts, shape: ImageShape, home: Option<usize>) -> Self {
        Self {
            contexts: contexts.clone(),
            shape,
            copies: contexts.iter().map(|_| OnceLock::new()).collect(),
            allocating: Mutex::new(()),
            residence: Mutex::new(Residence::new(shape.extent().iter().product(), home)),
        }
    }

    /// Nothing maps an image, so the program's memory is copied even if it asks for it to be used.
    pub fn new(contexts: &DeviceContexts, request: &ImageRequest) -> Result<Self> {
        let shape = ImageShape::new(request.format, request.shape)?;
        for context in contexts.iter() {
            limits::check(context.gpu(), &shape, ImageUse::Access)?;
        }
        let mut image = Self::empty(contexts, shape, None);
        let pitches = [request.shape.rowPitch, request.shape.slicePitch];
        let layout = image
            .host_layout(shape.extent(), pitches)
            .map_err(|error| error.with_code(UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR))?;
        let pixels = request.host_region(layout.bytes).map(Span::from);
        if contexts.len() == 1 {
            image.allocate(0)?;
            if let Some(pixels) = pixels {
                image.fill_first_copy(layout.end(pixels))?;
            }
        } else if let Some(pixels) = pixels {
            // Which GPU will use the image is not known yet.
            image.residence.get_mut().first_contents = Some(image.packed(pixels, layout)?);
        }
        Ok(image)
    }

    /// Wraps an array of the first GPU. It has the format that the program says, if that has pixels
    /// of its size.
    pub fn import(
        contexts: &DeviceContexts,
        native: NativeHandle<ur_mem_handle_t>,
        shape: ImageShape,
    ) -> Result<Self> {
        let context = contexts.first();
        let _current = context.enter()?;
        let is_as_said = |found: &ImageShape| {
            ensure!(
                (found.kind, found.extent(), found.pixel_bytes)
                    == (shape.kind, shape.extent(), shape.pixel_bytes),
                UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                "the array is a {:?} of {:?} pixels of {} bytes, which is not what the call says",
                found.kind,
                found.extent(),
                found.pixel_bytes
            );
            Ok(())
        };
        // The surface comes first, so that a failure leaves the program its array.
        let borrowed = Array::import(&context.handle, native.borrowed(), is_as_said)?;
        let surface = Surface::new(&borrowed)?;
        let array = Array::import(&context.handle, native, is_as_said)?;
        let mut image = Self::empty(contexts, shape, Some(0));
        image.copies[0] = OnGpu { surface, array }.into();
        Ok(image)
    }

    fn fill_first_copy(&self, pixels: PixelEnd) -> Result {
        let context = self.contexts.first();
        let _current = context.enter()?;
        let stream = Stream::new(context, StreamOptions::default())?;
        let target = PixelEnd::Array(&self.copy_at(0)?.array, [0; 3]);
        let size = self.in_bytes(self.shape.extent());
        copy_pixels(
            &stream,
            PixelCopy::new(target, pixels, size)?,
            CopyMode::Blocking,
        )?;
        stream.handle.synchronize()
    }

    /// A copy of all of the program's pixels, without their gaps.
    fn packed(&self, pixels: Span, layout: HostLayout) -> Result<HostMemory> {
        let [width, rows, slices] = self.in_bytes(self.shape.extent());
        let packed = HostMemory::ordinary(self.shape.bytes())?;
        for slice in 0..slices {
            let offset = slice * layout.slice_pitch;
            let to = Pitched {
                span: packed.span().slice(slice * width * rows, width * rows)?,
                pitch: width,
            };
            let from = Pitched {
                span: pixels.slice(offset, layout.bytes - offset)?,
                pitch: layout.row_pitch,
            };
            let mut copy = Rows::pitched(to, from, width, rows)?;
            copy.locate();
            copy.on_host()?.copy();
        }
        Ok(packed)
    }

    fn copy_at(&self, device: usize) -> Result<&OnGpu> {
        match self.copies[device].get() {
            Some(copy) => Ok(copy),
            None => memory::with_retry(|| self.allocate(device)),
        }
    }

    fn allocate(&self, device: usize) -> Result<&OnGpu> {
        let _one_at_a_time = self.allocating.lock();
        if let Some(copy) = self.copies[device].get() {
            return Ok(copy);
        }
        let context = &self.contexts[device];
        let _current = context.enter()?;
        let copy = OnGpu::of(Array::new(&context.handle, &self.shape, Surfaces::Allowed)?)?;
        Ok(self.copies[device].get_or_init(|| copy))
    }

    fn copy_on(&self, context: &DeviceContext) -> Result<&OnGpu> {
        self.copy_at(self.contexts.index_of(context.gpu())?)
    }

    /// What a kernel from SPIR-V takes for the image.
    pub fn for_translated_kernel(&self, context: &DeviceContext) -> Result<u64> {
        spirv::image::surface(self.copy_on(context)?.surface.raw, &self.shape)
    }

    /// What a kernel for NVIDIA's target takes for the image. SYCL's read and write it as it is.
    pub fn for_native_kernel(&self, context: &DeviceContext) -> Result<u64> {
        let ImageShape {
            order,
            channel_type,
            ..
        } = self.shape;
        let is_plain =
            self.shape.pixel_bytes == 16 || channel_type == UR_IMAGE_CHANNEL_TYPE_HALF_FLOAT;
        if order != UR_IMAGE_CHANNEL_ORDER_RGBA || !is_plain {
            return Err(ur_adapter_sdk::show_to_libsycl(error!(
                UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT,
                "a kernel for NVIDIA's target cannot convert pixels of {order:?} and \
                 {channel_type:?}; use RGBA with 32 bits or halves, or build it as SPIR-V"
            )));
        }
        Ok(self.copy_on(context)?.surface.raw)
    }

    /// The API has the layers of an array of lines along its second axis.
    pub fn pixel_box(&self, origin: [usize; 3], size: [usize; 3]) -> PixelBox {
        let in_cuda = |[x, y, z]: [usize; 3]| match self.shape.kind {
            UR_MEM_TYPE_IMAGE1D_ARRAY => [x, z, y],
            _ => [x, y, z],
        };
        PixelBox {
            origin: in_cuda(origin),
            size: in_cuda(size),
        }
    }

    pub fn in_bytes(&self, [x, y, z]: [usize; 3]) -> [usize; 3] {
        [x * self.shape.pixel_bytes, y, z]
    }

    /// Where a box starts in the array of a GPU. [`Self::bring_to`] puts the pixels there.
    pub fn end_on(&self, context: &DeviceContext, origin: [usize; 3]) -> Result<PixelEnd<'_>> {
        Ok(PixelEnd::Array(
            &self.copy_on(context)?.array,
            self.in_bytes(origin),
        ))
    }

    /// Works out the host's pitches, of which 0 means packed.
    pub fn host_layout(&self, size: [usize; 3], pitches: [usize; 2]) -> Result<HostLayout> {
        let [width, rows, slices] = self.in_bytes(size);
        let or = |given: usize, packed: usize| if given == 0 { packed } else { given };
        let row_pitch = or(pitches[0], width);
        let packed_slice = row_pitch.saturating_mul(rows);
        let slice_pitch = or(pitches[1], packed_slice);
        ensure!(
            row_pitch >= width && (slices == 1 || slice_pitch >= packed_slice),
            UR_RESULT_ERROR_INVALID_SIZE,
            "the pitches {pitches:?} leave no room for {rows} rows of {width} bytes"
        );
        let last_slice = slice_pitch.saturating_mul(slices - 1);
        let bytes = last_slice.saturating_add(packed_slice - row_pitch + width);
        ensure!(
            isize::try_from(bytes).is_ok(),
            UR_RESULT_ERROR_INVALID_SIZE,
            "with the pitches {pitches:?}, the region is larger than any memory"
        );
        Ok(HostLayout {
            row_pitch,
            slice_pitch,
            bytes,
        })
    }

    /// The numbers of the pixels of a box, in as few ranges as possible.
    pub fn ranges(&self, PixelBox { origin, size }: PixelBox) -> Vec<Range<usize>> {
        let [width, height, _] = self.shape.extent();
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for slice in origin[2]..origin[2] + size[2] {
            for row in origin[1]..origin[1] + size[1] {
                let start = (slice * height + row) * width + origin[0];
                match ranges.last_mut() {
                    Some(last) if last.end == start => last.end += size[0],
                    _ => ranges.push(start..start + size[0]),
                }
            }
        }
        ranges
    }

    /// Queues whatever gives the GPU of `stream` the current pixels with these numbers.
    pub fn bring_to(&self, stream: &Arc<Stream>, range: Range<usize>, access: Access) -> Result {
        if self.contexts.len() == 1 {
            return Ok(());
        }
        let here = self.contexts.index_of(stream.context.gpu())?;
        let target = &self.copy_at(here)?.array;
        let extent = self.shape.extent();
        let packed = self.host_layout(extent, [0; 2])?;
        let queue_copy = |source: Source, pixels: Range<usize>| {
            for part in boxes(pixels, extent) {
                let origin = self.in_bytes(part.origin);
                let from = match source {
                    Source::Gpu(device) => PixelEnd::Array(&self.copy_at(device)?.array, origin),
                    Source::Host(all) => {
                        let [x, y, z] = origin;
                        let offset = z * packed.slice_pitch + y * packed.row_pitch + x;
                        packed.end(all.span().slice(offset, packed.bytes - offset)?)
                    }
                };
                let to = PixelEnd::Array(target, origin);
                let copy = PixelCopy::new(to, from, self.in_bytes(part.size))?;
                copy_pixels(stream, copy, CopyMode::NonBlocking)?;
            }
            Ok(())
        };
        let mut residence = self.residence.lock();
        residence.bring_to(stream, here, range, access, queue_copy)
    }

    /// The driver's handle for the array of a GPU. [`Self::bring_to`] puts the pixels there.
    pub fn native_array_on(&self, context: &DeviceContext) -> Result<usize> {
        Ok(self.copy_on(context)?.array.native())
    }
}

/// The boxes that hold just the pixels with these numbers. There are at most five.
fn boxes(mut pixels: Range<usize>, [width, height, _]: [usize; 3]) -> Vec<PixelBox> {
    let area = width * height;
    let mut boxes = Vec::new();
    while !pixels.is_empty() {
        let left = pixels.len();
        let origin = [
            pixels.start % width,
            pixels.start % area / width,
            pixels.start / area,
        ];
        let size = match origin {
            [0, 0, _] if left >= area => [width, height, left / area],
            [0, row, _] if left >= width => [width, (left / width).min(height - row), 1],
            [column, ..] => [left.min(width - column), 1, 1],
        };
        boxes.push(PixelBox { origin, size });
        pixels.start += size.iter().product::<usize>();
    }
    boxes
}

impl Drop for Image {
    fn drop(&mut self) {
        let mut copies = Vec::new();
        for (context, copy) in self.contexts.iter().zip(&mut self.copies) {
            copies.extend(copy.take().map(|copy| (context.clone(), copy)));
        }
        memory::release(move || {
            // A GPU may be reading another's array, so all are idle before any is freed.
            for (context, _) in &copies {
                context.enter_when_idle();
            }
            for (context, copy) in copies {
                context.drop_when_idle(copy);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_boxes_of_any_range_hold_just_its_pixels() {
        let extent = [3, 4, 3];
        for end in 0..=36 {
            for start in 0..=end {
                let parts = boxes(start..end, extent);
                assert!(parts.len() <= 5);
                let mut numbers = Vec::new();
                for PixelBox { origin, size } in parts {
                    assert!(check::image_region(origin, size, extent).is_ok());
                    for index in 0..size.iter().product() {
                        let x = origin[0] + index % size[0];
                        let y = origin[1] + index / size[0] % size[1];
                        let z = origin[2] + index / (size[0] * size[1]);
                        numbers.push((z * 4 + y) * 3 + x);
                    }
                }
                assert_eq!(numbers, Vec::from_iter(start..end));
            }
        }
    }
}
