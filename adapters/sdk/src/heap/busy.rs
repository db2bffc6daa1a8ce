//! The ledgers whose queues may have pending work, which are all that a free has to look at.
//!
//! A ledger adds itself with its first note, and is removed when a free finds it idle. The list
//! keeps a ledger alive after its queue is gone, for as long as that queue's work may be running.

use super::Ledger;
use super::fence::Fences;
use super::sync::{AtomicUsize, Mutex};
use crate::command::Address;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

#[derive(Default)]
pub struct BusyLedgers {
    /// A free beside idle queues reads nothing but this number, and takes no lock here.
    count: AtomicUsize,
    by_address: Mutex<BTreeMap<usize, Arc<Ledger>>>,
}

impl BusyLedgers {
    pub fn add(&self, ledger: &Arc<Ledger>) {
        let mut all = self.by_address.lock();
        all.insert(Arc::as_ptr(ledger).addr(), ledger.clone());
        self.count.store(all.len(), SeqCst);
    }

    pub fn remove(&self, ledger: &Arc<Ledger>) {
        let mut all = self.by_address.lock();
        all.remove(&Arc::as_ptr(ledger).addr());
        self.count.store(all.len(), SeqCst);
    }

    /// A copy of the list. A ledger takes this list's lock under its own, so none is locked here.
    fn all(&self) -> SmallVec<[Arc<Ledger>; 4]> {
        self.by_address.lock().values().cloned().collect()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count.load(SeqCst) == 0
    }

    /// Waits for the commands that name one of these addresses.
    pub fn wait_for_users(&self, addresses: Range<Address>) {
        // All markers are queued before the first wait, so that none falls behind later work.
        let mut fences = Fences::new();
        for ledger in self.all() {
            fences.extend(ledger.pending(addresses.clone()).unwrap_or_default());
        }
        for fence in fences {
            fence.wait();
        }
    }

    /// Returns fences that lie behind all pending work.
    pub fn fence_all(&self) -> Fences {
        let mut fences = Fences::new();
        for ledger in self.all() {
            match ledger.pending_work() {
                Ok(pending) if pending.is_empty() => ledger.delist_if_idle(),
                Ok(pending) => fences.extend(pending),
                Err(_) => fences.push(ledger),
            }
        }
        fences
    }
}
