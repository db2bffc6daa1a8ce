//! The commands that move memory.

use crate::event::Event;
use crate::prelude::*;
use crate::queue::{Order, Queue};
use backend::Event as _;
use ur_adapter_sdk::prelude::Place::{Buffer, Pointer};

const MAP_BITS: &[(u64, u32)] = &[
    (CL_MAP_READ, UR_MAP_FLAG_READ.0),
    (CL_MAP_WRITE, UR_MAP_FLAG_WRITE.0),
    (
        CL_MAP_WRITE_INVALIDATE_REGION,
        UR_MAP_FLAG_WRITE_INVALIDATE_REGION.0,
    ),
];

/// The position of a rectangle in its buffer.
fn origin(rect: Rect<OpenCl>) -> [usize; 3] {
    let offset = if let Buffer(_, offset) = rect.start {
        offset
    } else {
        0
    };
    [
        offset % rect.row_pitch,
        offset % rect.slice_pitch / rect.row_pitch,
        offset / rect.slice_pitch,
    ]
}

impl Queue {
    /// Returns the event of the first of the driver's commands, if there are several.
    pub fn transfer(&self, command: Command<OpenCl>, order: Order) -> Result<Option<Event>> {
        match command {
            Command::Copy {
                to: Pointer(to),
                from: Pointer(from),
                bytes,
            } => self.copy_usm(to, from, bytes, order),
            Command::CopyRect {
                to:
                    to @ Rect {
                        start: Pointer(to_start),
                        ..
                    },
                from:
                    from @ Rect {
                        start: Pointer(from_start),
                        ..
                    },
                size,
            } => {
                let rows = to.rows(size).zip(from.rows(size));
                self.copy_rows(
                    rows.map(|(to, from)| (to_start.offset(to), from_start.offset(from))),
                    size[0],
                    order,
                )
            }
            _ => self.transfer_at_once(command, order).map(|()| None),
        }
    }

    fn transfer_at_once(&self, command: Command<OpenCl>, order: Order) -> Result {
        let (
            table,
            Order {
                queue,
                count,
                after,
                event,
            },
        ) = (&self.context.extensions, order);
        match command {
            Command::Copy {
                to: Pointer(to),
                from: Pointer(from),
                bytes,
            } => self.context.copy(to, from, bytes, order),
            Command::Copy {
                to: Pointer(to),
                from: Buffer(from, offset),
                bytes,
            } => {
                cl!(clEnqueueReadBuffer(
                    queue,
                    from.raw(),
                    CL_FALSE,
                    offset,
                    bytes,
                    to.as_ptr(),
                    count,
                    after,
                    event
                ))
            }
            Command::Copy {
                to: Buffer(to, offset),
                from: Pointer(from),
                bytes,
            } => {
                cl!(clEnqueueWriteBuffer(
                    queue,
                    to.raw(),
                    CL_FALSE,
                    offset,
                    bytes,
                    from.as_ptr(),
                    count,
                    after,
                    event
                ))
            }
            Command::Copy {
                to: Buffer(to, to_offset),
                from: Buffer(from, from_offset),
                bytes,
            } => {
                cl!(clEnqueueCopyBuffer(
                    queue,
                    from.raw(),
                    to.raw(),
                    from_offset,
                    to_offset,
                    bytes,
                    count,
                    after,
                    event
                ))
            }
            Command::CopyRect { to, from, size } => self.copy_rect(to, from, size, order),
            Command::Fill {
                to: Pointer(to),
                pattern,
                bytes,
            } => self.context.fill(to, pattern, bytes, order),
            Command::Fill {
                to: Buffer(to, offset),
                pattern,
                bytes,
            } => {
                cl!(clEnqueueFillBuffer(
                    queue,
                    to.raw(),
                    pattern.as_ptr().cast(),
                    pattern.len(),
                    offset,
                    bytes,
                    count,
                    after,
                    event
                ))
            }
            Command::Map {
                buffer,
                offset,
                bytes,
                flags,
                mapped,
            } => {
                let flags = crate::driver::to_bits(flags.0, MAP_BITS);
                let start = create!(clEnqueueMapBuffer(
                    queue,
                    buffer.raw(),
                    CL_FALSE,
                    flags,
                    offset,
                    bytes,
                    count,
                    after,
                    event
                ))?;
                mapped.set(Address::of(start));
                Ok(())
            }
            Command::Unmap { buffer, mapped } => {
                cl!(clEnqueueUnmapMemObject(
                    queue,
                    buffer.raw(),
                    mapped.as_ptr(),
                    count,
                    after,
                    event
                ))
            }
            Command::ImageTransfer {
                image: Pixels(image, at),
                size,
                host,
                pitches: [row, slice],
                to_host,
            } => {
                let (image, at, size, host) =
                    (image.raw(), at.as_ptr(), size.as_ptr(), host.as_ptr());
                match to_host {
                    true => cl!(clEnqueueReadImage(
                        queue, image, CL_FALSE, at, size, row, slice, host, count, after, event
                    )),
                    false => cl!(clEnqueueWriteImage(
                        queue, image, CL_FALSE, at, size, row, slice, host, count, after, event
                    )),
                }
            }
            Command::ImageCopy { to, from, size } => {
                cl!(clEnqueueCopyImage(
                    queue,
                    from.0.raw(),
                    to.0.raw(),
                    from.1.as_ptr(),
                    to.1.as_ptr(),
                    size.as_ptr(),
                    count,
                    after,
                    event
                ))
            }
            Command::Variable {
                program,
                name,
                offset,
                bytes,
                host,
                to_host,
            } => {
                if let Some((variables, variable)) =
                    program.find_variable(self.ask(CL_QUEUE_DEVICE).value()?, name)?
                {
                    let size = variable.bytes;
                    ensure!(
                        offset.checked_add(bytes).is_some_and(|end| end <= size),
                        UR_RESULT_ERROR_INVALID_VALUE,
                        "the variable {name:?} has only {size} bytes"
                    );
                    let place = variables.place(variable.offset + offset);
                    let (to, from) = if to_host {
                        (Pointer(host), place)
                    } else {
                        (place, Pointer(host))
                    };
                    return variables.lend(order, |order| {
                        self.transfer_at_once(Command::Copy { to, from, bytes }, order)
                    });
                }
                let (program, name, host) =
                    (program.driver_s()?.raw(), name.as_ptr(), host.as_ptr());
                match to_host {
                    true => cl!(table.clEnqueueReadGlobalVariableINTEL(
                        queue, program, name, CL_FALSE, bytes, offset, host, count, after, event
                    )),
                    false => cl!(table.clEnqueueWriteGlobalVariableINTEL(
                        queue, program, name, CL_FALSE, bytes, offset, host, count, after, event
                    )),
                }
            }
            Command::Pipe {
                program,
                name,
                bytes,
                host,
                to_host,
            } => {
                let (program, name, host) =
                    (program.driver_s()?.raw(), name.as_ptr(), host.as_ptr());
                match to_host {
                    true => cl!(table.clEnqueueReadHostPipeINTEL(
                        queue, program, name, CL_FALSE, host, bytes, count, after, event
                    )),
                    false => cl!(table.clEnqueueWriteHostPipeINTEL(
                        queue, program, name, CL_FALSE, host, bytes, count, after, event
                    )),
                }
            }
            other => Err(other.unsupported()),
        }
    }

    fn copy_rect(
        &self,
        to: Rect<OpenCl>,
        from: Rect<OpenCl>,
        size: [usize; 3],
        order: Order,
    ) -> Result {
        let Order {
            queue,
            count,
            after,
            event,
        } = order;
        let origins = [origin(to), origin(from)];
        let (to_at, from_at, region) = (origins[0].as_ptr(), origins[1].as_ptr(), size.as_ptr());
        let (to_row, to_slice, from_row, from_slice) = (
            to.row_pitch,
            to.slice_pitch,
            from.row_pitch,
            from.slice_pitch,
        );
        match (to.start, from.start) {
            (Buffer(to, _), Buffer(from, _)) => cl!(clEnqueueCopyBufferRect(
                queue,
                from.raw(),
                to.raw(),
                from_at,
                to_at,
                region,
                from_row,
                from_slice,
                to_row,
                to_slice,
                count,
                after,
                event
            )),
            (Pointer(to), Buffer(from, _)) => cl!(clEnqueueReadBufferRect(
                queue,
                from.raw(),
                CL_FALSE,
                from_at,
                to_at,
                region,
                from_row,
                from_slice,
                to_row,
                to_slice,
                to.as_ptr(),
                count,
                after,
                event
            )),
            (Buffer(to, _), Pointer(from)) => cl!(clEnqueueWriteBufferRect(
                queue,
                to.raw(),
                CL_FALSE,
                to_at,
                from_at,
                region,
                to_row,
                to_slice,
                from_row,
                from_slice,
                from.as_ptr(),
                count,
                after,
                event
            )),
            (Pointer(_), Pointer(_)) => {
                Err(Error::unsupported("a rectangle of USM as one command"))
            }
        }
    }

    /// OpenCL has no rectangles of USM. The other rows wait for the first, so that the copy starts with it.
    fn copy_rows(
        &self,
        rows: impl Iterator<Item = (Address, Address)>,
        width: usize,
        order: Order,
    ) -> Result<Option<Event>> {
        let copy = |(to, from), order: Order| self.copy_usm(to, from, width, order).map(drop);
        let rows: Vec<_> = rows.collect();
        let [first_row, ref middle @ .., last_row] = rows[..] else {
            return rows.first().map_or(Ok(None), |&(to, from)| {
                self.copy_usm(to, from, width, order)
            });
        };
        let first = order.step(|order| copy(first_row, order))?;
        let behind_first =
            |row| order.behind([&first], |order| order.step(|order| copy(row, order)));
        let others = middle
            .iter()
            .copied()
            .map(behind_first)
            .collect::<Result<Vec<_>>>()?;
        // A row ends the command, since not every driver times a marker.
        order.behind(others.iter().chain([&first]), |order| copy(last_row, order))?;
        Ok(Some(first))
    }

    /// A queue may only copy the device memory of its own device, so other copies pass through the host.
    #[inline]
    fn copy_usm(
        &self,
        to: Address,
        from: Address,
        bytes: usize,
        order: Order,
    ) -> Result<Option<Event>> {
        let context = &self.context;
        let owner = |address| {
            context
                .describe(address)
                .filter(|found| found.kind == UR_USM_TYPE_DEVICE)?
                .native_device
        };
        let owners = context
            .has_several_devices
            .then(|| owner(to).zip(owner(from)))
            .flatten();
        let Some((to_device, from_device)) = owners.filter(|(to, from)| to != from) else {
            return context.copy(to, from, bytes, order).map(|()| None);
        };
        let mut stage = Vec::<u8>::new();
        let reserved = stage.try_reserve_exact(bytes);
        ensure!(
            reserved.is_ok(),
            UR_RESULT_ERROR_OUT_OF_HOST_MEMORY,
            "a copy between devices needs {bytes} bytes on the host"
        );
        let through = Address::of(stage.as_mut_ptr());
        let hop = |device, to, from, order: Order| {
            let queue = Owned::<Self>::new(create!(clCreateCommandQueue(
                context.raw(),
                Id(device).raw(),
                0
            ))?);
            Order {
                queue: queue.raw(),
                ..order
            }
            .step(|order| context.copy(to, from, bytes, order))
        };
        let ready = order.step(Order::marker)?;
        cl!(clFlush(self.raw()))?;
        let staged = order.behind([&ready], |order| hop(from_device, through, from, order))?;
        let copied = order.behind([&staged], |order| hop(to_device, to, through, order));
        // Freeing plain host memory is safe on the driver's thread; freeing USM there would hang it.
        copied
            .as_ref()
            .unwrap_or(&staged)
            .notify(UR_EXECUTION_INFO_COMPLETE, Box::new(move || drop(stage)))?;
        order
            .behind([&copied?], Order::marker)
            .map(|()| Some(ready))
    }
}
