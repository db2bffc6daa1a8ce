//! The heap's fences under loom, which tries the interleavings of two threads.

use super::*;
use loom::thread;

/// Frees a block that a pending command may reach, and checks the block that comes next.
fn check_reuse(world: &World, block: Address, how: Free) {
    let command = world.submit(None);
    world.free(block, how);
    assert!(
        world.allocate() != block || world.queue.has_run(command),
        "a block is reused under a command"
    );
}

/// Runs `beside` on a second thread during `test`. Each gets a block of its own that a pending
/// command names.
fn check(test: fn(&World, Address), beside: fn(&World, Address)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(3);
    model.check(move || {
        let world = Arc::new(World::new(ROOMY));
        let own = world.allocate();
        let other = world.allocate();
        world.submit(Some(own));
        world.submit(Some(other));
        let shared = world.clone();
        let thread = thread::spawn(move || beside(&shared, other));
        test(&world, own);
        thread.join().unwrap();
        world.end();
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
        |world, block| check_reuse(world, block, Free::Now),
        |world, other| {
            world.finish();
            world.free(other, Free::Now);
        },
    );
}

#[test]
fn a_queued_free_holds_its_block_while_another_thread_frees() {
    check(
        |world, block| check_reuse(world, block, Free::Queued(None)),
        |world, other| world.free(other, Free::Now),
    );
}

#[test]
fn a_use_takes_the_place_only_of_earlier_commands() {
    // This is neither thread's block. Those have open uses, whose marker would hide a lost fence.
    const SHARED: Address = LOWEST_ADDRESS;
    check(
        |world, _| {
            let command = world.submit_with_fence(SHARED);
            world.heap.busy.wait_for_users(SHARED..SHARED.offset(BYTES));
            assert!(
                world.queue.has_run(command),
                "an earlier command's fence stands for a later one"
            );
        },
        |world, _| {
            world.submit_with_fence(SHARED);
        },
    );
}

#[test]
fn a_block_waits_while_markers_are_refused() {
    check(
        |world, block| {
            let code = UR_RESULT_ERROR_INVALID_OPERATION;
            world.queue.refuse_markers(Some(code));
            check_reuse(world, block, Free::Now);
            world.queue.refuse_markers(None);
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
