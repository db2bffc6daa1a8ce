//! The heap's fences under loom, which tries the interleavings of a few threads.
//!
//! A queue is two counters here: the commands that it has been given, and those that have run. Work runs only when
//! a thread waits for it or a test says so, so a block that is reused too early is always seen.

use super::*;
use crate::Error;
use loom::thread;
use sync::AtomicUsize;

const BYTES: usize = 256;
const PLACEMENT: Placement = Placement {
    context: 1,
    kind: UR_USM_TYPE_DEVICE,
    device: 1,
};

#[derive(Default)]
struct Progress {
    given: AtomicUsize,
    run: Arc<AtomicUsize>,
    /// As inside a driver's callback.
    refuses_markers: std::sync::atomic::AtomicBool,
}

impl Progress {
    fn has_run(&self, command: usize) -> bool {
        self.run.load(SeqCst) >= command
    }
}

/// The place behind this many commands.
struct Place {
    run: Arc<AtomicUsize>,
    commands: usize,
}

impl Fence for Place {
    fn is_passed(&self) -> bool {
        self.run.load(SeqCst) >= self.commands
    }

    fn wait(&self) {
        self.run.fetch_max(self.commands, SeqCst);
    }
}

impl MarkerQueue for Progress {
    fn queue_marker(&self) -> Result<Arc<dyn Fence>> {
        if self.refuses_markers.load(SeqCst) {
            return Err(Error::unsupported("markers"));
        }
        // Unlike a load, this is sure to see the latest command, as a driver's lock is.
        Ok(Arc::new(Place {
            run: self.run.clone(),
            commands: self.given.fetch_add(0, SeqCst),
        }))
    }
}

struct Memory(Address);

impl DriverMemory for Memory {
    fn start(&self) -> Address {
        self.0
    }

    fn free_waits(&self) -> FreeWaits {
        FreeWaits::Never
    }

    fn gpu(&self) -> Option<usize> {
        None
    }

    fn free(self: Box<Self>) {}
}

/// A heap with one queue.
struct World {
    heap: Heap,
    account: Arc<Account>,
    queue: Arc<Progress>,
    ledger: Arc<Ledger>,
    allocations: std::sync::atomic::AtomicUsize,
}

impl World {
    fn allocate(&self) -> Address {
        let request = Request {
            placement: PLACEMENT,
            account: &self.account,
            bytes: BYTES,
            alignment: 0,
            granule: 1,
            ordered_on: None,
        };
        let next = || LOWEST_ADDRESS.offset(BYTES * self.allocations.fetch_add(1, SeqCst));
        self.heap
            .allocate(request, |_| Ok(Box::new(Memory(next()))))
            .unwrap()
    }

    /// Submits a command as a stream does, and returns its number.
    fn submit(&self, names: Option<Address>) -> usize {
        let command = self.queue.given.fetch_add(1, SeqCst) + 1;
        self.ledger.note(ANY_WORK);
        names
            .into_iter()
            .for_each(|address| self.ledger.note(address));
        command
    }

    /// As [`Self::submit`], for a back end whose commands have events of their own.
    fn submit_with_fence(&self, names: Address) -> usize {
        let follows = self.ledger.position();
        let command = self.submit(None);
        let fence = Arc::new(Place {
            run: self.queue.run.clone(),
            commands: command,
        });
        self.ledger.note_fenced(&[names], fence, follows);
        command
    }

    fn finish(&self) {
        let wait = || self.queue.queue_marker().map(|fence| fence.wait());
        self.ledger.finish(wait).unwrap();
        self.heap.after_wait();
    }

    fn free(&self, block: Address, how: Free) {
        assert!(self.heap.free(block, how, |_| true));
    }

    /// Frees a block that a pending command may reach, and checks the block that comes next.
    fn check_reuse(&self, block: Address, how: Free) {
        let command = self.submit(None);
        self.free(block, how);
        assert!(
            self.allocate() != block || self.queue.has_run(command),
            "a block is reused under a command"
        );
    }
}

/// Runs `beside` on a second thread during `test`. Both get a block of their own that a pending command names.
fn check(test: fn(&World, Address), beside: fn(&World, Address)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(3);
    model.check(move || {
        let (heap, queue) = (
            Heap {
                limit: 1 << 20,
                ..Heap::default()
            },
            Arc::default(),
        );
        let ledger = heap.new_ledger(Arc::<Progress>::downgrade(&queue));
        let world = Arc::new(World {
            heap,
            account: Arc::default(),
            queue,
            ledger,
            allocations: 0.into(),
        });
        let [own, other] = [world.allocate(), world.allocate()];
        world.submit(Some(own));
        world.submit(Some(other));
        let shared = world.clone();
        let thread = thread::spawn(move || beside(&shared, other));
        test(&world, own);
        thread.join().unwrap();
        // This also ends the cycle between the heap's list and a busy ledger.
        world.finish();
        assert!(world.heap.busy.fence_all().is_empty() && world.heap.busy.is_empty());
        assert!(
            !world.heap.state.lock().blocks.has_parked(),
            "a block stays parked beside an idle queue"
        );
    });
}

fn free_waits_for_a_command(world: &World, block: Address) {
    let command = world.submit(Some(block));
    world.free(block, Free::Now);
    assert!(
        world.queue.has_run(command),
        "a free returns before a command that names its block"
    );
}

#[test]
fn a_free_waits_while_another_thread_frees() {
    check(free_waits_for_a_command, free_waits_for_a_command);
}

#[test]
fn a_free_waits_while_another_thread_finishes() {
    check(free_waits_for_a_command, |world, _| world.finish());
}

#[test]
fn a_block_waits_while_another_thread_finds_the_queue_idle() {
    check(
        |world, block| world.check_reuse(block, Free::Now),
        |world, other| {
            world.finish();
            world.free(other, Free::Now);
        },
    );
}

#[test]
fn a_queued_free_holds_its_block_while_another_thread_frees() {
    check(
        |world, block| world.check_reuse(block, Free::Queued(None)),
        |world, other| world.free(other, Free::Now),
    );
}

#[test]
fn a_note_takes_the_place_only_of_earlier_commands() {
    // This is neither thread's block. Those have open notes, whose marker would hide a lost fence.
    const SHARED: Address = Address(LOWEST_ADDRESS.0 + 2 * BYTES);
    check(
        |world, _| {
            let command = world.submit_with_fence(SHARED);
            world.heap.busy.wait_for_users(SHARED..SHARED.offset(BYTES));
            assert!(
                world.queue.has_run(command),
                "an earlier command's fence stands for a later one"
            );
        },
        |world, _| _ = world.submit_with_fence(SHARED),
    );
}

#[test]
fn a_block_waits_while_markers_are_refused() {
    check(
        |world, block| {
            world.queue.refuses_markers.store(true, SeqCst);
            world.check_reuse(block, Free::Now);
            world.queue.refuses_markers.store(false, SeqCst);
        },
        |world, other| world.free(other, Free::Now),
    );
}

#[test]
fn two_threads_never_get_one_block() {
    fn take_and_give_back(world: &World, block: Address) {
        world.free(block, Free::Now);
        // The free asserts that the block is live, which it is not if the other thread had it too.
        world.free(world.allocate(), Free::Now);
    }
    check(take_and_give_back, take_and_give_back);
}
