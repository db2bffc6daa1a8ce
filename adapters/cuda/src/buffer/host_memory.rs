//! The program's own memory as a buffer's storage, for `USE_HOST_POINTER`.

use crate::prelude::*;
use crate::usm;
use std::ops::Range;
use std::sync::Weak;

/// Host memory that every GPU reaches directly.
pub struct HostMemory {
    pub on_gpu: Address,
    _registration: Option<Arc<Registration>>,
}

/// Memory that we have pinned. Buffers over the same memory share it, since the driver pins a byte only once.
struct Registration {
    start: Address,
    sites: Sites,
}

static REGISTERED: Mutex<Vec<(Range<Address>, Weak<Registration>)>> = Mutex::new(Vec::new());

impl HostMemory {
    /// `None` if the driver will not have the memory: it is read-only, or only a part of it is pinned already.
    pub fn new(sites: &Sites, start: Address, bytes: usize) -> Option<Self> {
        let (_entered, end) = (sites.0[0].enter().ok()?, start.offset(bytes));
        let mut registered = REGISTERED.lock();
        let ours = registered
            .iter()
            .find(|(range, _)| range.start < end && start < range.end);
        let registration = match (ours, usm::describe(start)) {
            (Some((range, ours)), _) if range.start <= start && end <= range.end => {
                Some(ours.upgrade()?)
            }
            (Some(_), _) => return None,
            // It is USM, or the program has pinned it.
            (None, Some(found)) if end <= found.base.offset(found.bytes) => {
                if found.kind != UR_USM_TYPE_HOST {
                    return Some(Self {
                        on_gpu: start,
                        _registration: None,
                    });
                }
                None
            }
            (None, _) => {
                let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
                cu!(cuMemHostRegister_v2(start, bytes, flags)).ok()?;
                let registration = Arc::new(Registration {
                    start,
                    sites: sites.clone(),
                });
                registered.push((start..end, Arc::downgrade(&registration)));
                Some(registration)
            }
        };
        drop(registered);
        Some(Self {
            on_gpu: get!(cuMemHostGetDevicePointer_v2(start, 0)).ok()?,
            _registration: registration,
        })
    }
}

impl Drop for Registration {
    /// The program may unmap the memory next, and the driver would go on copying from the pages that it has
    /// pinned. So this release cannot be left for later.
    fn drop(&mut self) {
        let (start, sites) = (self.start, self.sites.clone());
        ur_adapter_sdk::memory::release_now(move || {
            sites.0[1..].iter().for_each(|site| site.release(|| Ok(())));
            sites.0[0].release(|| cu!(cuMemHostUnregister(start)));
            REGISTERED.lock().retain(|(range, _)| range.start != start);
        });
    }
}
