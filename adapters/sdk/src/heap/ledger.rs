//! What each queue's pending commands may touch.
//!
//! A queue's [`Ledger`] notes the addresses that its commands name. A note starts *open*, which costs no driver
//! call. It gets a fence only when someone needs to wait for it: a marker is then queued behind all open notes.
//!
//! A command is noted after it is submitted, and the filter of open notes is cleared before a marker is
//! submitted. So a command that finds its address in the filter lies ahead of the marker that will close it.

use super::fence::{Fence, Fences};
use super::sync::{AtomicUsize, Mutex};
use crate::Result;
use crate::command::Address;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use ur_api::*;

/// Every command is noted under this name, because a kernel can reach memory that it does not name.
pub const ANY_WORK: Address = Address(1);
/// The name for a command that counts as naming every block.
pub const ANY_BLOCK: Address = Address(2);
/// No memory lies below this, so a smaller word in a kernel's argument is not an address.
pub const LOWEST_ADDRESS: Address = Address(1 << 16);

const FILTER_SLOTS: usize = 64;
/// This many open notes get a fence unasked, so that they can be dropped once it has passed.
const MOST_OPEN: usize = 256;
const FIRST_SWEEP: usize = 64;

/// The queue that a ledger is about.
pub trait MarkerQueue: Send + Sync {
    /// Queues a fence behind everything that the queue has been given.
    fn queue_marker(&self) -> Result<Arc<dyn Fence>>;
}

pub struct Ledger {
    /// Some of the open addresses, which a launch finds without a lock.
    filter: [AtomicUsize; FILTER_SLOTS],
    notes: Mutex<Notes>,
    queue: Weak<dyn MarkerQueue>,
    busy: Arc<BusyLedgers>,
}

/// An address, and how many notes the ledger had taken before this one.
type Note = (Address, u64);

#[derive(Default)]
struct Notes {
    taken: u64,
    open: Vec<Note>,
    fenced: BTreeMap<Note, Arc<dyn Fence>>,
    /// The size of `fenced` after the last sweep.
    swept: usize,
    is_listed: bool,
    /// The program has the native queue, so there may always be work that we have not seen.
    is_exposed: bool,
}

#[inline(always)]
fn slot(address: Address) -> usize {
    const GOLDEN_RATIO: usize = 0x9e37_79b9_7f4a_7c15;
    match address {
        ANY_WORK => 0,
        ANY_BLOCK => 1,
        _ => 2 + (address.0.wrapping_mul(GOLDEN_RATIO) >> 32) % (FILTER_SLOTS - 2),
    }
}

impl Ledger {
    pub fn new(queue: Weak<dyn MarkerQueue>, busy: &Arc<BusyLedgers>) -> Arc<Self> {
        let filter = std::array::from_fn(|_| AtomicUsize::new(0));
        Arc::new(Self {
            filter,
            notes: Mutex::default(),
            queue,
            busy: busy.clone(),
        })
    }

    /// Notes that a command, which has just been submitted, names this address.
    #[inline(always)]
    pub fn note(self: &Arc<Self>, address: Address) {
        if self.filter[slot(address)].load(SeqCst) != address.0 {
            self.note_open(address);
        }
    }

    #[inline(never)]
    fn note_open(self: &Arc<Self>, address: Address) {
        let mut notes = self.notes.lock();
        let note = self.next_note(&mut notes, address);
        notes.open.push(note);
        self.filter[slot(address)].store(address.0, SeqCst);
        if notes.open.len() >= MOST_OPEN {
            // If the marker is refused, the notes stay open and the next one tries again.
            let _ = self.close(&mut notes);
        }
    }

    /// How many notes have been taken. Their commands lie ahead of any that is submitted from now on.
    pub fn position(&self) -> u64 {
        self.notes.lock().taken
    }

    /// Notes the addresses of a command that has a fence of its own. The command ends after those of the notes before
    /// position `follows`, so it takes their place.
    pub fn note_fenced(
        self: &Arc<Self>,
        addresses: &[Address],
        fence: Arc<dyn Fence>,
        follows: u64,
    ) {
        let mut notes = self.notes.lock();
        for &address in addresses {
            notes
                .fenced
                .extract_if((address, 0)..(address, follows), |_, _| true)
                .for_each(drop);
            let note = self.next_note(&mut notes, address);
            notes.fenced.insert(note, fence.clone());
        }
        notes.sweep_if_grown();
    }

    fn next_note(self: &Arc<Self>, notes: &mut Notes, address: Address) -> Note {
        if !std::mem::replace(&mut notes.is_listed, true) {
            self.busy.add(self);
        }
        notes.taken += 1;
        (address, notes.taken - 1)
    }

    fn clear_filter(&self, notes: &Notes) {
        for &(address, _) in &notes.open {
            self.filter[slot(address)].store(0, SeqCst);
        }
    }

    /// Gives all open notes a fence.
    fn close(&self, notes: &mut Notes) -> Result {
        self.clear_filter(notes);
        let Some(queue) = self.queue.upgrade() else {
            return Ok(());
        };
        let fence = match queue.queue_marker() {
            Ok(fence) => fence,
            Err(error) if error.code() == UR_RESULT_ERROR_DEVICE_LOST => {
                notes.open.clear();
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        // The marker lies behind all earlier work, so it alone stands for that from now on.
        notes
            .fenced
            .extract_if((ANY_WORK, 0)..(ANY_BLOCK, 0), |_, _| true)
            .for_each(drop);
        let all_work = (ANY_WORK, notes.taken);
        notes.taken += 1;
        let named = notes.open.drain(..).filter(|note| note.0 != ANY_WORK);
        notes
            .fenced
            .extend(named.chain([all_work]).map(|note| (note, fence.clone())));
        notes.sweep_if_grown();
        Ok(())
    }

    /// To be called ahead of a command that may wait for the host. A free must not have to wait for that.
    pub fn close_named(&self) {
        let mut notes = self.notes.lock();
        if notes.open.iter().any(|note| note.0 != ANY_WORK) {
            let _ = self.close(&mut notes);
        }
    }

    /// The fences of the pending commands that name one of these addresses.
    fn pending(&self, addresses: Range<Address>) -> Result<Fences> {
        let mut notes = self.notes.lock();
        let is_unseen = notes.is_exposed && addresses.contains(&ANY_WORK);
        if is_unseen || notes.open.iter().any(|note| addresses.contains(&note.0)) {
            self.close(&mut notes)?;
        }
        let range = (addresses.start, 0)..(addresses.end, 0);
        notes
            .fenced
            .extract_if(range.clone(), |_, fence| fence.is_passed())
            .for_each(drop);
        Ok(notes
            .fenced
            .range(range)
            .map(|(_, fence)| fence.clone())
            .collect())
    }

    fn pending_work(&self) -> Result<Fences> {
        self.pending(ANY_WORK..ANY_BLOCK)
    }

    /// Runs `wait`, which ends after all that the queue has been given, and drops the notes of that work.
    pub fn finish<T>(&self, wait: impl FnOnce() -> Result<T>) -> Result<T> {
        let notes = self.notes.lock();
        // A command that comes during the wait gets a note of its own, which stays.
        self.clear_filter(&notes);
        let first_to_stay = notes.taken;
        drop(notes);
        let outcome = wait()?;
        let mut notes = self.notes.lock();
        notes.open.retain(|note| note.1 >= first_to_stay);
        notes.fenced.retain(|note, _| note.1 >= first_to_stay);
        Ok(outcome)
    }

    pub fn expose(self: &Arc<Self>) {
        self.notes.lock().is_exposed = true;
        self.note(ANY_WORK);
    }

    /// For a queue that is about to go away, while its work may still be running. `finish` waits for that.
    pub fn retire(self: &Arc<Self>, finish: impl FnOnce()) {
        let is_fenced = self.pending_work().is_ok() && {
            let mut notes = self.notes.lock();
            notes.is_exposed = false;
            notes.open.is_empty() || self.close(&mut notes).is_ok()
        };
        if !is_fenced {
            finish();
            let mut notes = self.notes.lock();
            notes.is_exposed = false;
            notes.open.clear();
        }
        self.delist_if_idle();
    }

    fn delist_if_idle(self: &Arc<Self>) {
        let mut notes = self.notes.lock();
        if notes.is_listed && notes.open.is_empty() && !notes.is_exposed {
            let is_working = notes
                .fenced
                .range(..(ANY_BLOCK, 0))
                .any(|(_, fence)| !fence.is_passed());
            if !is_working {
                notes.fenced.retain(|_, fence| !fence.is_passed());
            }
            if notes.fenced.is_empty() {
                notes.is_listed = false;
                self.busy.remove(self);
            }
        }
    }
}

impl Notes {
    /// Drops the notes whose fences have passed, whenever their number has doubled.
    fn sweep_if_grown(&mut self) {
        if self.fenced.len() >= FIRST_SWEEP.max(2 * self.swept) {
            self.fenced.retain(|_, fence| !fence.is_passed());
            self.swept = self.fenced.len();
        }
    }
}

/// Where no marker can be queued, the ledger itself is the fence: it has passed once the queue is seen idle.
impl Fence for Ledger {
    fn is_passed(&self) -> bool {
        self.pending_work().is_ok_and(|fences| fences.is_empty())
    }

    fn wait(&self) {
        self.pending_work()
            .unwrap_or_default()
            .iter()
            .for_each(|fence| fence.wait());
    }
}

/// The ledgers that may have notes. A free beside idle queues looks at nothing but their number.
#[derive(Default)]
pub struct BusyLedgers {
    count: AtomicUsize,
    by_address: Mutex<BTreeMap<usize, Arc<Ledger>>>,
}

impl BusyLedgers {
    fn add(&self, ledger: &Arc<Ledger>) {
        let mut all = self.by_address.lock();
        all.insert(Arc::as_ptr(ledger).addr(), ledger.clone());
        self.count.store(all.len(), SeqCst);
    }

    fn remove(&self, ledger: &Arc<Ledger>) {
        let mut all = self.by_address.lock();
        all.remove(&Arc::as_ptr(ledger).addr());
        self.count.store(all.len(), SeqCst);
    }

    fn all(&self) -> smallvec::SmallVec<[Arc<Ledger>; 4]> {
        self.by_address.lock().values().cloned().collect()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count.load(SeqCst) == 0
    }

    /// Waits for the commands that name one of these addresses.
    pub fn wait_for_users(&self, addresses: Range<Address>) {
        let users = self
            .all()
            .into_iter()
            .flat_map(|ledger| ledger.pending(addresses.clone()));
        // All markers are queued before the first wait, so that none falls behind later work.
        users
            .flatten()
            .collect::<Fences>()
            .iter()
            .for_each(|fence| fence.wait());
    }

    /// Fences behind all pending work.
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
