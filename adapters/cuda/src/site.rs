//! A CUDA context: one GPU, as one of our contexts sees it.

use crate::clock::Clock;
use crate::device::attribute;
use crate::kernel::Limits;
use crate::prelude::*;
use crate::queue::{GatePool, SlotPool};
use sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS;

pub struct Site {
    pub context: Id,
    pub ordinal: i32,
    pub limits: Limits,
    /// Kernels can use memory from `malloc`.
    pub reaches_ordinary_memory: bool,
    pub slots: Mutex<SlotPool>,
    pub gates: Mutex<GatePool>,
    pub clock: Clock,
    owned: bool,
}

/// Puts the thread's own context back.
pub struct Entered(bool);

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        if self.0 {
            let _ = get!(cuCtxPopCurrent_v2());
        }
    }
}

impl Site {
    pub fn new(context: Id, ordinal: i32, owned: bool) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            context,
            ordinal,
            limits: Limits::of(ordinal)?,
            reaches_ordinary_memory: attribute(
                ordinal,
                CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
            )? != 0,
            slots: Mutex::default(),
            gates: Mutex::default(),
            clock: Clock::default(),
            owned,
        }))
    }

    pub fn device_of(context: Id) -> Result<i32> {
        cu!(cuCtxPushCurrent_v2(context))?;
        let _entered = Entered(true);
        get!(cuCtxGetDevice())
    }

    /// Makes this context the thread's current one until the result is dropped.
    #[inline(always)]
    pub fn enter(&self) -> Result<Entered> {
        match get!(cuCtxGetCurrent())? {
            current if current == self.context => Ok(Entered(false)),
            current => self.switch_from(current),
        }
    }

    #[inline(never)]
    fn switch_from(&self, current: Id) -> Result<Entered> {
        // The CUDA runtime would choose the first GPU for this thread too, so it can stay.
        if current == Id(0) && self.ordinal == 0 && !self.owned {
            cu!(cuCtxSetCurrent(self.context)).map(|()| Entered(false))
        } else {
            cu!(cuCtxPushCurrent_v2(self.context)).map(|()| Entered(true))
        }
    }

    #[inline]
    pub fn run<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _entered = self.enter()?;
        work()
    }

    /// Waits for all of the GPU's work, and then runs `release`. No host task is pending.
    ///
    /// The driver's functions that free would wait by themselves, but they stall every other thread meanwhile.
    pub fn release(&self, release: impl FnOnce() -> Result) {
        let outcome = self.run(|| cu!(cuCtxSynchronize()).and_then(|()| release()));
        let _ = outcome.inspect_err(|error| tracing::debug!("{error}"));
    }

    /// Calls [`Self::release`] now, or else once no host task is pending.
    pub fn release_when_idle(self: &Arc<Self>, release: impl FnOnce() -> Result + Send + 'static) {
        let site = self.clone();
        ur_adapter_sdk::memory::release(move || site.release(release));
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        // What lies in the context goes before it does.
        (self.slots, self.gates, self.clock) = Default::default();
        if self.owned {
            let _ = cu!(cuCtxDestroy_v2(self.context));
        }
    }
}

/// The sites of one context, in the order of its devices.
#[derive(Clone)]
pub struct Sites(pub Arc<[Arc<Site>]>);

impl Sites {
    #[inline]
    pub fn index_of(&self, ordinal: i32) -> Result<usize> {
        let index = self.0.iter().position(|site| site.ordinal == ordinal);
        index.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_DEVICE,
                "GPU {ordinal} is not in this context"
            )
        })
    }

    /// The site of a device, or for `None` the first.
    pub fn of(&self, device: Option<&Device>) -> Result<&Arc<Site>> {
        Ok(&self.0[device.map_or(Ok(0), |device| self.index_of(device.ordinal))?])
    }
}
