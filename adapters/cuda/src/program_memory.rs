//! The program's own memory as a buffer's storage, for `UR_MEM_FLAG_USE_HOST_POINTER`, or prepared
//! for copies by `urUSMImportExp`.
//!
//! The memory is pinned, and kernels reach it over the bus. The driver pins a byte only once, so
//! buffers over the same memory share one registration, which ends with the last of them.

use crate::device_context::DeviceContexts;
use crate::driver::{Allocation, Registration, Span};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::{Arc, Weak};
use ur_adapter_sdk::memory;
use ur_adapter_sdk::prelude::*;

/// Memory of the program's that every GPU reaches directly.
pub struct ProgramMemory {
    pub on_gpu: Span<'static>,
    /// There is none for USM, or for memory that the program has pinned itself.
    _pinning: Option<Arc<Pinning>>,
}

struct Pinning {
    start: Address,
    /// Only `drop` takes this out, to end it once the GPUs are idle.
    registration: Option<Registration>,
    contexts: DeviceContexts,
}

struct PinnedRange {
    range: Range<Address>,
    pinning: Weak<Pinning>,
}

/// What we have pinned. A range stays listed until the driver has unpinned it.
static PINNED: Mutex<Vec<PinnedRange>> = Mutex::new(Vec::new());

/// Whether we have pinned any of these addresses.
pub fn is_any_pinned(range: Range<Address>) -> bool {
    let overlaps =
        |ours: &PinnedRange| ours.range.start < range.end && range.start < ours.range.end;
    PINNED.lock().iter().any(overlaps)
}

impl ProgramMemory {
    /// Returns `None` if the driver will not have the memory: it is read-only, or only a part of it
    /// is pinned already.
    pub fn new(contexts: &DeviceContexts, region: Region) -> Option<Self> {
        let _current = contexts.first().enter().ok()?;
        let start = region.start();
        let end = start.offset(region.bytes());

        let mut pinned = PINNED.lock();
        let overlapping = pinned
            .iter()
            .find(|ours| ours.range.start < end && start < ours.range.end);
        let allocation =
            Allocation::containing(start).filter(|found| end <= found.start.offset(found.bytes));
        let pinning = match (overlapping, allocation) {
            (Some(ours), _) if ours.range.start <= start && end <= ours.range.end => {
                Some(ours.pinning.upgrade()?)
            }
            (Some(_), _) => return None,
            (None, Some(allocation)) if allocation.kind == UR_USM_TYPE_HOST => None,
            // Device and shared memory have the same address for everyone.
            (None, Some(_)) => {
                return Some(Self {
                    on_gpu: region.into(),
                    _pinning: None,
                });
            }
            (None, None) => {
                let registration = Registration::new(&contexts.first().handle, region).ok()?;
                let pinning = Arc::new(Pinning {
                    start,
                    registration: Some(registration),
                    contexts: contexts.clone(),
                });
                pinned.push(PinnedRange {
                    range: start..end,
                    pinning: Arc::downgrade(&pinning),
                });
                Some(pinning)
            }
        };
        // A failure below drops the pinning, which takes this lock.
        drop(pinned);
        Some(Self {
            on_gpu: Span::on_gpu(region).ok()?,
            _pinning: pinning,
        })
    }
}

impl Drop for Pinning {
    /// The program may unmap the memory next, and the driver would go on copying from the pages
    /// that it has pinned. So this release cannot be left for later.
    fn drop(&mut self) {
        let Some(registration) = self.registration.take() else {
            return;
        };
        let start = self.start;
        let contexts = self.contexts.clone();
        memory::release_now(move || {
            for other in &contexts[1..] {
                other.enter_when_idle();
            }
            match contexts.first().enter_when_idle() {
                Some(_current) => drop(registration),
                None => registration.leak(),
            }
            PINNED.lock().retain(|ours| ours.range.start != start);
        });
    }
}
