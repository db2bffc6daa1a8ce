//! The memory that holds a translated program's global variables on one device.

use crate::context::Shared;
use crate::event::Event;
use crate::memory::Memory;
use crate::prelude::*;
use crate::queue::{Order, Queue};
use crate::usm::Model;
use backend::Event as _;
use parking_lot::Mutex;

pub struct Variables {
    context: Arc<Shared>,
    storage: Storage,
}

enum Storage {
    /// Device USM, so that a variable has an address. Nothing keeps that alive but the commands listed here.
    Usm {
        start: Address,
        users: Mutex<Vec<Event>>,
    },
    /// For a driver without USM.
    Buffer(Memory),
}

impl Variables {
    pub fn new(context: &Arc<Shared>, device: Id, contents: &[u8]) -> Result<Self> {
        let (source, bytes) = (Address::of(contents.as_ptr()), contents.len());
        if context.usm == Model::Absent {
            let flags = UR_MEM_FLAG_READ_WRITE | UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER;
            let storage =
                Storage::Buffer(Memory::buffer(context.raw(), flags, bytes, Some(source))?);
            return Ok(Self {
                context: context.clone(),
                storage,
            });
        }
        let start = context.allocate(UR_USM_TYPE_DEVICE, device, bytes)?;
        let variables = Self {
            context: context.clone(),
            storage: Storage::Usm {
                start,
                users: Mutex::default(),
            },
        };
        let queue = Owned::<Queue>::new(create!(clCreateCommandQueue(
            context.raw(),
            device.raw(),
            0
        ))?);
        Order::on(queue.raw())
            .step(|order| context.copy(start, source, bytes, order))?
            .wait()?;
        Ok(variables)
    }

    pub fn address(&self) -> Result<Address> {
        match self.storage {
            Storage::Usm { start, .. } => Ok(start),
            Storage::Buffer(_) => Err(Error::unsupported(
                "the address of a variable on a driver without USM",
            )),
        }
    }

    pub fn set_as_argument(&self, kernel: cl_kernel, index: u32) -> Result {
        match &self.storage {
            Storage::Usm { start, .. } => self.context.set_pointer(kernel, index, *start),
            Storage::Buffer(buffer) => {
                let handle = buffer.raw();
                cl!(clSetKernelArg(
                    kernel,
                    index,
                    size_of::<cl_mem>(),
                    (&raw const handle).cast()
                ))
            }
        }
    }

    /// The place of the byte at `offset`, for a copy.
    pub fn place(&self, offset: usize) -> Place<'_, OpenCl> {
        match &self.storage {
            Storage::Usm { start, .. } => Place::Pointer(start.offset(offset)),
            Storage::Buffer(buffer) => Place::Buffer(buffer, offset),
        }
    }

    /// Runs `enqueue`, whose command uses the variables, and keeps them until that has completed.
    pub fn lend(&self, order: Order, enqueue: impl FnOnce(Order) -> Result) -> Result {
        let Storage::Usm { users, .. } = &self.storage else {
            return enqueue(order);
        };
        let event = order.step(enqueue)?;
        order.report(&event)?;
        let mut users = users.lock();
        if users.len() == users.capacity() {
            users.retain(|user| {
                user.status()
                    .is_ok_and(|status| status != UR_EVENT_STATUS_COMPLETE)
            });
            let pending = users.len();
            users.reserve(pending);
        }
        users.push(event);
        Ok(())
    }
}

impl Drop for Variables {
    /// Releasing a program waits for nothing, and some drivers' free waits for everything.
    fn drop(&mut self) {
        if let Storage::Usm { start, users } = &mut self.storage {
            let (context, start, users) = (
                self.context.clone(),
                *start,
                std::mem::take(users.get_mut()),
            );
            ur_adapter_sdk::background::run(move || {
                users.iter().for_each(|user| drop(user.wait()));
                ur_adapter_sdk::memory::release(move || drop(context.free(start)));
            });
        }
    }
}
