//! Fourier transforms on cuFFT.
//!
//! oneMKL's own descriptor holds the settings, since it needs no device until it is committed. A
//! commit to one of our GPUs copies them, and the copy is kept under the descriptor's identity.

mod placement;
mod settings;
mod transform;

use crate::cxx::descriptor::{Descriptor, NUMBERS};
use crate::cxx::sycl::Queue;
use crate::error::{Error, Result};
use crate::job::{Job, work};
use crate::nvidia::CUFFT;
use crate::reader::Named;
use parking_lot::Mutex;
use settings::Settings;
use smallvec::smallvec;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Arc;

pub struct Committed {
    pub queue: Queue,
    settings: Settings,
}

/// Dropping an entry may end its queue, which waits, so that is never done under the lock.
static COMMITTED: Mutex<BTreeMap<usize, Arc<Committed>>> = Mutex::new(BTreeMap::new());

pub fn commit(descriptor: Descriptor, queue: &Queue) -> Result {
    let settings = Settings::of(descriptor)?;
    settings.check()?;
    CUFFT.load()?;
    let committed = Arc::new(Committed {
        queue: queue.clone(),
        settings,
    });
    let _earlier = COMMITTED.lock().insert(descriptor.identity(), committed);
    Ok(())
}

pub fn find(descriptor: Descriptor) -> Option<Arc<Committed>> {
    COMMITTED.lock().get(&descriptor.identity()).cloned()
}

pub fn forget(descriptor: Descriptor) {
    let _earlier = COMMITTED.lock().remove(&descriptor.identity());
}

impl Committed {
    /// As in oneMKL, a descriptor stops being committed when a setting changes.
    pub fn status(&self, descriptor: Descriptor) -> Result<c_int> {
        if Settings::of(descriptor)? == self.settings {
            Ok(NUMBERS.committed)
        } else {
            Ok(NUMBERS.uncommitted)
        }
    }

    pub fn job(&self, entry: u16, is_forward: bool, from: usize, to: usize) -> Result<Job> {
        if from == 0 || to == 0 {
            return Err(Error::invalid("a pointer to the data is null"));
        }
        let transform = self.settings.transform(is_forward, from, to);
        Ok(Job {
            entry,
            parts: smallvec![work(transform::run, transform)],
            named: Named {
                addresses: vec![from, to],
                has_tables: false,
            },
            is_batch: false,
            waits: false,
        })
    }
}
