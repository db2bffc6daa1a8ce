//! What each queue's pending commands may touch.
//!
//! A queue's [`Ledger`] notes each use of an address by its commands. A use starts *open*, which
//! costs no driver call. It gets a fence only when someone needs to wait for it: a marker is then
//! queued behind all open uses.
//!
//! A command is noted after it is submitted, and the filter of open uses is cleared before a marker
//! is submitted. So a command that finds its address in the filter lies ahead of the marker that
//! will close it.

use super::busy::BusyLedgers;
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

/// The range that holds [`ANY_WORK`] alone.
const ONLY_ANY_WORK: Range<Address> = ANY_WORK..ANY_BLOCK;

const FILTER_SLOTS: usize = 64;
/// This many open uses get a fence unasked, so that they can be dropped once it has passed.
const MOST_OPEN: usize = 256;
/// Fewer fenced uses than this are not worth a sweep for those that are over.
const FIRST_SWEEP: usize = 64;

/// The queue that a ledger is about.
pub trait MarkerQueue: Send + Sync {
    /// Queues a fence behind everything that the queue has been given.
    fn queue_marker(&self) -> Result<Arc<dyn Fence>>;
}

pub struct Ledger {
    /// Some of the open addresses, by their hashes, which a launch finds without a lock.
    filter: [AtomicUsize; FILTER_SLOTS],
    uses: Mutex<Uses>,
    queue: Weak<dyn MarkerQueue>,
    busy: Arc<BusyLedgers>,
}

/// One or more commands' use of an address. Uses sort by address, so a block's lie side by side.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Use {
    address: Address,
    /// How many uses the ledger had noted before this one.
    position: u64,
}

impl Use {
    /// The range of all uses of these addresses.
    fn all_of(addresses: Range<Address>) -> Range<Self> {
        let first_of = |address| Self {
            address,
            position: 0,
        };
        first_of(addresses.start)..first_of(addresses.end)
    }
}

#[derive(Default)]
struct Uses {
    /// How many uses have been noted so far.
    noted: u64,
    open: Vec<Use>,
    fenced: BTreeMap<Use, Arc<dyn Fence>>,
    /// The size of `fenced` after the last sweep.
    swept: usize,
    /// Whether the ledger is among the busy ones.
    is_listed: bool,
    /// Whether the program has the native queue, so that there may always be work that we have not
    /// seen.
    is_exposed: bool,
}

/// The filter's slot for an address. The two names that are no addresses have a slot each, and the
/// rest are spread by a multiplicative hash.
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
        Arc::new(Self {
            filter: std::array::from_fn(|_| AtomicUsize::new(0)),
            uses: Mutex::default(),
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
        let mut uses = self.uses.lock();
        self.list_as_busy(&mut uses);
        let new = uses.next(address);
        uses.open.push(new);
        self.filter[slot(address)].store(address.0, SeqCst);
        if uses.open.len() >= MOST_OPEN {
            // If the marker is refused, the uses stay open and the next one tries again.
            let _ = self.close(&mut uses);
        }
    }

    /// How many uses have been noted. Their commands lie ahead of any that is submitted from now
    /// on.
    pub fn position(&self) -> u64 {
        self.uses.lock().noted
    }

    /// Notes the addresses of a command that has a fence of its own. The command ends after the
    /// uses before the position `follows`, so it takes their place.
    pub fn note_fenced(
        self: &Arc<Self>,
        addresses: &[Address],
        fence: Arc<dyn Fence>,
        follows: u64,
    ) {
        let mut uses = self.uses.lock();
        self.list_as_busy(&mut uses);
        for &address in addresses {
            let at = |position| Use { address, position };
            uses.forget_fenced(at(0)..at(follows));
            let new = uses.next(address);
            uses.fenced.insert(new, fence.clone());
        }
        uses.sweep_if_grown();
    }

    fn list_as_busy(self: &Arc<Self>, uses: &mut Uses) {
        if !uses.is_listed {
            uses.is_listed = true;
            self.busy.add(self);
        }
    }

    fn clear_filter(&self, uses: &Uses) {
        for open in &uses.open {
            self.filter[slot(open.address)].store(0, SeqCst);
        }
    }

    /// Gives all open uses a fence.
    fn close(&self, uses: &mut Uses) -> Result {
        self.clear_filter(uses);
        let Some(queue) = self.queue.upgrade() else {
            return Ok(());
        };
        let fence = match queue.queue_marker() {
            Ok(fence) => fence,
            // A lost device touches no memory any more.
            Err(error) if error.code() == UR_RESULT_ERROR_DEVICE_LOST => {
                uses.open.clear();
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        // The marker lies behind all earlier work, so it alone stands for that from now on.
        uses.forget_fenced(Use::all_of(ONLY_ANY_WORK));
        let all_work = uses.next(ANY_WORK);
        for open in uses.open.drain(..) {
            if open.address != ANY_WORK {
                uses.fenced.insert(open, fence.clone());
            }
        }
        uses.fenced.insert(all_work, fence);
        uses.sweep_if_grown();
        Ok(())
    }

    /// Fences the open uses ahead of a command that may wait for the host, so that a free does not
    /// have to wait for that command.
    pub fn close_named(&self) {
        let mut uses = self.uses.lock();
        if uses.open.iter().any(|open| open.address != ANY_WORK) {
            let _ = self.close(&mut uses);
        }
    }

    /// The fences of the pending commands that name one of these addresses.
    pub(super) fn pending(&self, addresses: Range<Address>) -> Result<Fences> {
        let mut uses = self.uses.lock();
        let may_have_unseen = uses.is_exposed && addresses.contains(&ANY_WORK);
        let is_wanted = |open: &Use| addresses.contains(&open.address);
        if may_have_unseen || uses.open.iter().any(is_wanted) {
            self.close(&mut uses)?;
        }
        let wanted = Use::all_of(addresses);
        let passed = uses
            .fenced
            .extract_if(wanted.clone(), |_, fence| fence.is_passed());
        passed.for_each(drop);
        let fences = uses.fenced.range(wanted).map(|(_, fence)| fence.clone());
        Ok(fences.collect())
    }

    pub(super) fn pending_work(&self) -> Result<Fences> {
        self.pending(ONLY_ANY_WORK)
    }

    /// Runs `wait`, which ends after all that the queue has been given, and forgets that work.
    pub fn finish<T>(&self, wait: impl FnOnce() -> Result<T>) -> Result<T> {
        let uses = self.uses.lock();
        // A command that comes during the wait is then noted anew, and stays.
        self.clear_filter(&uses);
        let first_to_stay = uses.noted;
        drop(uses);

        let outcome = wait()?;
        let mut uses = self.uses.lock();
        uses.open.retain(|open| open.position >= first_to_stay);
        uses.fenced
            .retain(|fenced, _| fenced.position >= first_to_stay);
        Ok(outcome)
    }

    /// Notes that the program has the native queue.
    pub fn expose(self: &Arc<Self>) {
        self.uses.lock().is_exposed = true;
        self.note(ANY_WORK);
    }

    /// Fences the work of a queue that is about to go away, and takes no more markers then. If the
    /// queue refuses one even now, `finish` waits for its work instead.
    pub fn retire(self: &Arc<Self>, finish: impl FnOnce()) {
        if self.close_for_good().is_err() {
            finish();
            let mut uses = self.uses.lock();
            uses.is_exposed = false;
            uses.open.clear();
        }
        self.delist_if_idle();
    }

    fn close_for_good(&self) -> Result {
        // This also fences the work that the program has put on the native queue.
        self.pending_work()?;
        let mut uses = self.uses.lock();
        uses.is_exposed = false;
        if !uses.open.is_empty() {
            self.close(&mut uses)?;
        }
        Ok(())
    }

    pub(super) fn delist_if_idle(self: &Arc<Self>) {
        let mut uses = self.uses.lock();
        if !uses.is_listed || !uses.open.is_empty() || uses.is_exposed {
            return;
        }
        let mut all_work = uses.fenced.range(Use::all_of(ONLY_ANY_WORK));
        if all_work.all(|(_, fence)| fence.is_passed()) {
            uses.forget_passed();
        }
        if uses.fenced.is_empty() {
            uses.is_listed = false;
            self.busy.remove(self);
        }
    }
}

impl Uses {
    fn next(&mut self, address: Address) -> Use {
        let position = self.noted;
        self.noted += 1;
        Use { address, position }
    }

    fn forget_fenced(&mut self, range: Range<Use>) {
        self.fenced.extract_if(range, |_, _| true).for_each(drop);
    }

    fn forget_passed(&mut self) {
        self.fenced.retain(|_, fence| !fence.is_passed());
    }

    /// Forgets the uses whose fences have passed, whenever their number has doubled.
    fn sweep_if_grown(&mut self) {
        if self.fenced.len() >= FIRST_SWEEP.max(2 * self.swept) {
            self.forget_passed();
            self.swept = self.fenced.len();
        }
    }
}

/// Where no marker can be queued, the ledger itself is the fence: it has passed once the queue is
/// seen to be idle.
impl Fence for Ledger {
    fn is_passed(&self) -> bool {
        self.pending_work().is_ok_and(|fences| fences.is_empty())
    }

    fn wait(&self) {
        for fence in self.pending_work().unwrap_or_default() {
            fence.wait();
        }
    }
}
