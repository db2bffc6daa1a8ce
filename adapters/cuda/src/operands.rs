//! The memory that a command works on, for queues and graphs alike.
//!
//! A pointer becomes a span only through the command's grant, and a buffer's offset only through a
//! bounds check. The rest of this file tells what must be done around a command: which parts of
//! buffers and images must first be on its GPU, and whether it writes ordinary host memory.

use crate::Cuda;
use crate::bindless::ImageMemory;
use crate::device_context::DeviceContext;
use crate::downcast::own;
use crate::driver::{Allocation, Pitched, PixelCopy, PixelEnd, Rows, Span};
use crate::memory::{Memory, MemoryUse};
use crate::residence::Access;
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
            Place::Buffer(buffer, offset) => {
                buffer.buffer()?.span_on(self.context)?.slice(offset, bytes)
            }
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

    /// The copy that a command makes between a global variable and the host.
    pub fn variable(self, command: Command<'a, Cuda>) -> Result<Rows<'a>> {
        let Command::Variable {
            program,
            name,
            offset,
            bytes,
            host,
            to_host,
        } = command
        else {
            return Err(command.unsupported());
        };
        let variable = program.global(self.context.gpu(), name)?;
        let size = variable.bytes();
        ensure!(
            offset.saturating_add(bytes) <= size,
            UR_RESULT_ERROR_INVALID_VALUE,
            "{bytes} bytes from {offset} exceed the {size} of {name:?}"
        );
        let on_gpu = variable.slice(offset, bytes)?;
        let on_host = self.span(Place::Pointer(host), bytes)?;
        if to_host {
            Rows::contiguous(on_host, on_gpu)
        } else {
            Rows::contiguous(on_gpu, on_host)
        }
    }

    /// The copy that a command makes to or from an image.
    pub fn pixels(self, command: Command<'a, Cuda>) -> Result<PixelCopy<'a>> {
        match command {
            Command::ImageTransfer {
                image: Pixels(image, origin),
                size,
                host,
                pitches,
                to_host,
            } => {
                let image = image.image()?;
                let part = image.pixel_box(origin, size);
                let layout = image.host_layout(part.size, pitches)?;
                let on_host = layout.end(self.span(Place::Pointer(host), layout.bytes)?);
                let on_gpu = image.end_on(self.context, part.origin)?;
                let size = image.in_bytes(part.size);
                if to_host {
                    PixelCopy::new(on_host, on_gpu, size)
                } else {
                    PixelCopy::new(on_gpu, on_host, size)
                }
            }
            Command::ImageCopy { to, from, size } => self.between_images(to, from, size),
            Command::BindlessCopy { to, from, size } => {
                PixelCopy::new(self.image_end(to, size)?, self.image_end(from, size)?, size)
            }
            _ => Err(command.unsupported()),
        }
    }

    fn between_images(
        self,
        Pixels(to, target_origin): Pixels<'a, Cuda>,
        Pixels(from, source_origin): Pixels<'a, Cuda>,
        size: [usize; 3],
    ) -> Result<PixelCopy<'a>> {
        let to = to.image()?;
        let from = from.image()?;
        let target = to.pixel_box(target_origin, size);
        let source = from.pixel_box(source_origin, size);
        ensure!(
            to.shape.pixel_bytes == from.shape.pixel_bytes,
            UR_RESULT_ERROR_INVALID_MEM_OBJECT,
            "the images have pixels of {} and of {} bytes",
            from.shape.pixel_bytes,
            to.shape.pixel_bytes
        );
        ensure!(
            target.size == source.size,
            UR_RESULT_ERROR_INVALID_SIZE,
            "CUDA cannot copy between the rows of a picture and the layers of an array of lines at \
             once; copy one at a time"
        );
        PixelCopy::new(
            to.end_on(self.context, target.origin)?,
            from.end_on(self.context, source.origin)?,
            to.in_bytes(target.size),
        )
    }

    fn image_end(self, end: ImageEnd<'a, Cuda>, size: [usize; 3]) -> Result<PixelEnd<'a>> {
        Ok(match end {
            ImageEnd::Image(memory, origin) => {
                PixelEnd::Array(own::<ImageMemory>(memory).array()?, origin)
            }
            ImageEnd::Linear(rect) => PixelEnd::Linear {
                span: self.span(rect.start, rect.extent(size))?,
                row_pitch: rect.row_pitch,
                slice_pitch: rect.slice_pitch,
            },
        })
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

fn is_ordinary(address: Address) -> bool {
    address != Address(0) && Allocation::containing(address).is_none()
}

/// Whether this command is a copy whose source is memory from `malloc`.
pub fn uploads_ordinary_memory(command: Command<Cuda>) -> bool {
    let source = match command {
        Command::Copy { from, .. } => from,
        Command::CopyRect { from, .. }
        | Command::BindlessCopy {
            from: ImageEnd::Linear(from),
            ..
        } => from.start,
        Command::ImageTransfer {
            host,
            to_host: false,
            ..
        }
        | Command::Variable {
            host,
            to_host: false,
            ..
        } => Place::Pointer(host),
        _ => return false,
    };
    matches!(source, Place::Pointer(address) if is_ordinary(address))
}

/// Whether the GPU may write memory from `malloc` when it runs this command.
pub fn writes_ordinary_memory(context: &DeviceContext, command: Command<Cuda>) -> bool {
    let target = match command {
        Command::Copy { to, .. } => to,
        Command::CopyRect { to, .. }
        | Command::BindlessCopy {
            to: ImageEnd::Linear(to),
            ..
        } => to.start,
        Command::ImageTransfer {
            host,
            to_host: true,
            ..
        }
        | Command::Variable {
            host,
            to_host: true,
            ..
        } => Place::Pointer(host),
        Command::Launch(launch) if context.reaches_ordinary_memory => {
            return launch.arguments.iter().any(|(_, argument)| {
                matches!(*argument, Argument::Pointer(address) if is_ordinary(address))
            });
        }
        _ => return false,
    };
    matches!(target, Place::Pointer(address) if is_ordinary(address))
}

/// The parts of buffers and images that a command touches. A copy's source comes before its
/// target. Mapping and unmapping see to their own bytes.
pub fn memory_uses(command: Command<Cuda>) -> Vec<MemoryUse> {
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
        Command::ImageTransfer {
            image,
            size,
            to_host,
            ..
        } => {
            let access = if to_host {
                Access::Read
            } else {
                Access::Overwrite
            };
            uses.extend(uses_of_pixels(image, size, access));
        }
        Command::ImageCopy { to, from, size } => {
            uses.extend(uses_of_pixels(from, size, Access::Read));
            uses.extend(uses_of_pixels(to, size, Access::Overwrite));
        }
        Command::Native { buffers, .. } => {
            for buffer in buffers {
                uses.push(MemoryUse::whole(buffer, Access::Update));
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
                    uses.push(MemoryUse::whole(buffer, access));
                }
            }
        }
        _ => {}
    }
    uses
}

/// The use of `bytes` from `offset` past `place`, if that is in a buffer.
fn use_at(place: Place<Cuda>, offset: usize, bytes: usize, access: Access) -> Option<MemoryUse> {
    let Place::Buffer(buffer, place_offset) = place else {
        return None;
    };
    let start = place_offset + offset;
    Some(MemoryUse {
        memory: buffer.clone(),
        range: start..start + bytes,
        access,
    })
}

/// One use for each run of adjacent rows. The gaps are left out, since another GPU may be writing
/// them.
fn uses_of_rows(rect: Rect<Cuda>, size: [usize; 3], access: Access) -> Vec<MemoryUse> {
    let [width, ..] = size;
    let mut runs: Vec<MemoryUse> = Vec::new();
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

fn uses_of_pixels(
    Pixels(memory, origin): Pixels<Cuda>,
    size: [usize; 3],
    access: Access,
) -> Vec<MemoryUse> {
    let Memory::Image(image) = memory else {
        return Vec::new();
    };
    let use_of = |range| MemoryUse {
        memory: memory.clone(),
        range,
        access,
    };
    let ranges = image.ranges(image.pixel_box(origin, size));
    ranges.into_iter().map(use_of).collect()
}
