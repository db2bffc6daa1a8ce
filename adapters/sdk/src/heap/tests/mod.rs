//! A heap with a simulated driver and queue, for the tests of its pooling and of its fences.
//!
//! A queue is two counters here: the commands that it has been given, and those that have run. Work
//! runs only when a thread waits for it or a test says so, so a block that is reused too early is
//! always seen. The heap's locks are loom's in these tests, so each runs inside a loom model.

mod fences;
mod interleavings;
mod ledger;
mod pooling;

use super::sync::AtomicUsize;
use super::*;
use crate::backend::USM_ALIGNMENT;
use crate::{Error, Result};
use std::collections::BTreeMap;
use std::sync::Mutex as PlainMutex;

/// The size of a block, unless a test names another.
const BYTES: usize = 1024;
const GPU: usize = 7;
const DEVICE_MEMORY: Placement = Placement {
    context: 1,
    kind: UR_USM_TYPE_DEVICE,
    device: 1,
};

#[derive(Default)]
struct Queue {
    given: AtomicUsize,
    run: Arc<AtomicUsize>,
    /// The code that markers fail with, as they do inside a driver's callback.
    refusal: PlainMutex<Option<ur_result_t>>,
    markers: std::sync::atomic::AtomicUsize,
}

impl Queue {
    fn has_run(&self, command: usize) -> bool {
        self.run.load(SeqCst) >= command
    }

    fn fence_behind(&self, commands: usize) -> Arc<dyn Fence> {
        let run = self.run.clone();
        Arc::new(QueueFence { run, commands })
    }

    /// Runs all commands, without the heap learning of it.
    fn drain(&self) {
        self.fence_behind(self.given.load(SeqCst)).wait();
    }

    fn refuse_markers(&self, code: Option<ur_result_t>) {
        *self.refusal.lock().unwrap() = code;
    }
}

/// The place behind this many commands.
struct QueueFence {
    run: Arc<AtomicUsize>,
    commands: usize,
}

impl Fence for QueueFence {
    fn is_passed(&self) -> bool {
        self.run.load(SeqCst) >= self.commands
    }

    fn wait(&self) {
        self.run.fetch_max(self.commands, SeqCst);
    }
}

impl MarkerQueue for Queue {
    fn queue_marker(&self) -> Result<Arc<dyn Fence>> {
        if let Some(code) = *self.refusal.lock().unwrap() {
            return Err(Error::new(code, "no marker"));
        }
        self.markers.fetch_add(1, SeqCst);
        // Unlike a load, this is sure to see the latest command, as a driver's lock is.
        Ok(self.fence_behind(self.given.fetch_add(0, SeqCst)))
    }
}

/// What kind of heap and driver a test runs on.
#[derive(Clone, Copy)]
struct Setup {
    limit: usize,
    free_waits: FreeWaits,
    gpu: Option<usize>,
    driver_bytes: usize,
}

const ROOMY: Setup = Setup {
    limit: 1 << 20,
    free_waits: FreeWaits::Never,
    gpu: Some(GPU),
    driver_bytes: usize::MAX,
};

/// The driver's allocations: the size of each by its start.
type Allocations = Arc<PlainMutex<BTreeMap<Address, usize>>>;

struct Memory {
    start: Address,
    setup: Setup,
    allocations: Allocations,
}

impl DriverMemory for Memory {
    fn start(&self) -> Address {
        self.start
    }

    fn free_waits(&self) -> FreeWaits {
        self.setup.free_waits
    }

    fn gpu(&self) -> Option<usize> {
        self.setup.gpu
    }

    fn free(self: Box<Self>) {
        self.allocations.lock().unwrap().remove(&self.start);
    }
}

/// A heap with one queue.
struct World {
    heap: Heap,
    setup: Setup,
    account: Arc<Account>,
    queue: Arc<Queue>,
    ledger: Arc<Ledger>,
    allocations: Allocations,
    driver_calls: std::sync::atomic::AtomicUsize,
}

impl World {
    fn new(setup: Setup) -> Self {
        let heap = Heap::with_limit(setup.limit);
        let queue = Arc::<Queue>::default();
        let ledger = heap.new_ledger(Arc::<Queue>::downgrade(&queue));
        Self {
            heap,
            setup,
            account: Arc::default(),
            queue,
            ledger,
            allocations: Allocations::default(),
            driver_calls: 0.into(),
        }
    }

    /// The driver never gives out an address twice, and aligns each no more than it must.
    fn allocate_from_driver(&self, bytes: usize) -> Result<Box<dyn DriverMemory>> {
        let call = self.driver_calls.fetch_add(1, SeqCst);
        ensure!(
            self.driver_holds() + bytes <= self.setup.driver_bytes,
            UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
            "the device is full"
        );
        let start = Address(((call + 1) << 24) + USM_ALIGNMENT);
        self.allocations.lock().unwrap().insert(start, bytes);
        Ok(Box::new(Memory {
            start,
            setup: self.setup,
            allocations: self.allocations.clone(),
        }))
    }

    fn driver_holds(&self) -> usize {
        self.allocations.lock().unwrap().values().sum()
    }

    fn request(&self, bytes: usize) -> Request<'_> {
        Request {
            placement: DEVICE_MEMORY,
            account: &self.account,
            bytes,
            alignment: 0,
            granule: 1,
            ordered_on: None,
        }
    }

    fn try_allocate(&self, request: Request) -> Result<Address> {
        self.heap
            .allocate(request, |bytes| self.allocate_from_driver(bytes))
    }

    fn allocate_bytes(&self, bytes: usize) -> Address {
        self.try_allocate(self.request(bytes)).unwrap()
    }

    fn allocate(&self) -> Address {
        self.allocate_bytes(BYTES)
    }

    fn free(&self, block: Address, how: Free) {
        assert!(self.heap.free(block, how, |_| true), "the block is live");
    }

    /// Submits a command as a tracked queue does, and returns its number.
    fn submit(&self, names: Option<Address>) -> usize {
        let command = self.queue.given.fetch_add(1, SeqCst) + 1;
        self.ledger.note(ANY_WORK);
        if let Some(address) = names {
            self.ledger.note(address);
        }
        command
    }

    /// As [`Self::submit`], for a back end whose commands have events of their own.
    fn submit_with_fence(&self, names: Address) -> usize {
        let follows = self.ledger.position();
        let command = self.submit(None);
        let fence = self.queue.fence_behind(command);
        self.ledger.note_fenced(&[names], fence, follows);
        command
    }

    fn finish(&self) {
        let wait = || self.queue.queue_marker().map(|fence| fence.wait());
        self.ledger.finish(wait).unwrap();
        self.heap.after_wait();
    }

    /// Checks that an idle queue leaves nothing behind. This also ends the cycle between the heap's
    /// list and a busy ledger.
    fn end(&self) {
        self.queue.refuse_markers(None);
        self.finish();
        self.ledger.retire(|| ());
        assert!(self.heap.busy.fence_all().is_empty());
        assert!(self.heap.busy.is_empty());
        let has_parked = self.heap.state.lock().blocks.has_parked();
        assert!(!has_parked, "a block stays parked beside an idle queue");
    }
}

/// Runs a test that has only one thread.
fn on(setup: Setup, test: impl Fn(&World) + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.max_branches = 1 << 20;
    model.check(move || {
        let world = World::new(setup);
        test(&world);
        world.end();
    });
}
