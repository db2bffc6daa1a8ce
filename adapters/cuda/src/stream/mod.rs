//! A CUDA stream, with what the adapter keeps for it: spare events, hazards and a gate.
//!
//! Any number of threads may use a stream at once. Whoever queues work in it must have entered its
//! context.

mod hazard;
mod host_step;
mod spare_events;

pub use hazard::Hazard;

use crate::device_context::DeviceContext;
use crate::driver::{self, EventKind, StreamOptions};
use hazard::Hazards;
use host_step::HostSteps;
use parking_lot::Mutex;
use spare_events::SpareEvents;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use ur_adapter_sdk::Result;

pub struct Stream {
    spare_events: SpareEvents,
    pub handle: driver::Stream,
    pub hazards: Hazards,
    host_steps: HostSteps,
    /// This lies behind the last wait for another API's semaphore.
    pub semaphore_wait: Mutex<Option<Arc<driver::Event>>>,
    /// The latest time that the clock has given to an event of this stream.
    pub latest_end: Arc<AtomicU64>,
    pub context: Arc<DeviceContext>,
}

impl Stream {
    /// Creates a stream in `context`, which is current.
    pub fn new(context: &Arc<DeviceContext>, options: StreamOptions) -> Result<Self> {
        Ok(Self::wrap(
            context,
            driver::Stream::new(&context.handle, options)?,
        ))
    }

    pub fn wrap(context: &Arc<DeviceContext>, handle: driver::Stream) -> Self {
        Self {
            spare_events: SpareEvents::default(),
            handle,
            hazards: Hazards::default(),
            host_steps: HostSteps::default(),
            semaphore_wait: Mutex::default(),
            latest_end: Arc::default(),
            context: context.clone(),
        }
    }

    /// Records a CUDA event behind everything in the stream.
    #[inline(always)]
    pub fn record(&self, kind: EventKind) -> Result<Arc<driver::Event>> {
        let event = match self.spare_events.take(kind) {
            Some(spare) => spare,
            None => self.create_event(kind)?,
        };
        self.handle.record(&event)?;
        Ok(event)
    }

    #[inline(never)]
    fn create_event(&self, kind: EventKind) -> Result<Arc<driver::Event>> {
        Ok(Arc::new(driver::Event::new(&self.context.handle, kind)?))
    }

    /// Takes back an event from [`Self::record`] that nobody else holds. It may still be pending,
    /// since a wait that is already queued keeps the record that it saw.
    #[inline]
    pub fn recycle(&self, event: Arc<driver::Event>, kind: EventKind) {
        self.spare_events.put(event, kind);
    }

    /// Whether a host task or a semaphore may be holding the stream up until the program acts.
    pub fn may_wait_for_host(&self) -> bool {
        let mut semaphore_wait = self.semaphore_wait.lock();
        semaphore_wait.take_if(|end| end.is_over());
        semaphore_wait.is_some() || self.hazards.worst() == Some(Hazard::Host)
    }

    /// Notes that the kernel or graph which has just been queued writes ordinary host memory.
    pub fn add_device_hazard(&self) -> Result {
        self.hazards
            .add(Hazard::Device, self.record(EventKind::Untimed)?);
        Ok(())
    }

    /// Runs `work` on a thread of ours, in its place in the stream, even after a kernel has
    /// faulted. The stream waits until it has ended.
    pub fn run_on_host(&self, work: impl FnOnce() + Send + 'static) -> Result {
        self.host_steps
            .queue(&self.context, &self.handle, &self.hazards, work)
    }
}
