//! What a free waits for, and what the tracking of commands costs the driver.

use super::*;

#[test]
fn a_free_waits_for_a_command_that_names_any_byte_of_its_block() {
    on(ROOMY, |world| {
        let block = world.allocate();
        let command = world.submit(Some(block.offset(BYTES - 1)));
        world.free(block, Free::Now);
        assert!(world.queue.has_run(command));
    });
}

#[test]
fn a_free_waits_for_no_other_command() {
    on(ROOMY, |world| {
        let block = world.allocate();
        let command = world.submit(Some(block.offset(BYTES)));
        world.free(block, Free::Now);
        assert!(!world.queue.has_run(command));
    });
}

#[test]
fn a_free_waits_for_a_kernel_that_may_use_any_block() {
    on(ROOMY, |world| {
        let block = world.allocate();
        let command = world.submit(Some(ANY_BLOCK));
        world.free(block, Free::Now);
        assert!(world.queue.has_run(command));
    });
}

#[test]
fn a_queued_free_never_waits() {
    on(ROOMY, |world| {
        let block = world.allocate();
        let command = world.submit(Some(block));
        world.free(block, Free::Queued(None));
        assert!(!world.queue.has_run(command));
    });
}

#[test]
fn a_free_does_not_wait_behind_uses_that_were_closed_early() {
    on(ROOMY, |world| {
        let block = world.allocate();
        let user = world.submit(Some(block));
        world.ledger.close_named();
        let host_task = world.submit(None);
        world.free(block, Free::Now);
        assert!(world.queue.has_run(user));
        assert!(!world.queue.has_run(host_task));
    });
}

#[test]
fn commands_cost_no_marker_until_many_addresses_are_open() {
    on(ROOMY, |world| {
        let markers = || world.queue.markers.load(SeqCst);
        world.submit(None);
        world.ledger.close_named();
        for _ in 0..300 {
            world.submit(Some(LOWEST_ADDRESS));
        }
        assert_eq!(markers(), 0);
        for index in 1..300 {
            world.submit(Some(LOWEST_ADDRESS.offset(index)));
        }
        assert_eq!(markers(), 1);
    });
}

#[test]
fn a_finished_queue_needs_no_marker() {
    on(ROOMY, |world| {
        let block = world.allocate();
        world.submit(Some(block));
        world.finish();
        let markers = world.queue.markers.load(SeqCst);
        world.free(block, Free::Now);
        assert_eq!(world.allocate(), block);
        assert_eq!(world.queue.markers.load(SeqCst), markers);
    });
}

#[test]
fn fences_that_have_passed_are_dropped_without_a_free() {
    on(ROOMY, |world| {
        let passed = world.queue.fence_behind(0);
        for index in 0..500 {
            let address = LOWEST_ADDRESS.offset(index);
            world.ledger.note_fenced(&[address], passed.clone(), 0);
        }
        assert!(Arc::strong_count(&passed) <= 65);
    });
}

#[test]
fn a_later_command_replaces_the_fence_of_an_earlier_one() {
    on(ROOMY, |world| {
        world.submit(None);
        let earlier = world.queue.fence_behind(1);
        world
            .ledger
            .note_fenced(&[LOWEST_ADDRESS], earlier.clone(), 0);
        world.submit_with_fence(LOWEST_ADDRESS);
        assert_eq!(Arc::strong_count(&earlier), 1);
    });
}

#[test]
fn a_block_waits_for_work_on_a_native_queue() {
    on(ROOMY, |world| {
        world.ledger.expose();
        world.finish();
        world.submit(None);
        world.queue.drain();
        let first = world.allocate();
        world.free(first, Free::Now);

        // The program queues this behind our back.
        world.queue.given.fetch_add(1, SeqCst);
        let block = world.allocate();
        world.free(block, Free::Now);
        assert_ne!(world.allocate(), block);
    });
}

#[test]
fn a_block_waits_for_the_work_of_a_released_queue() {
    on(ROOMY, |world| {
        let block = world.allocate();
        world.submit(None);
        world.ledger.retire(|| panic!("a marker is enough"));
        world.free(block, Free::Now);
        assert_ne!(world.allocate(), block);
    });
}

#[test]
fn a_queue_that_refuses_markers_is_finished_when_it_is_released() {
    on(ROOMY, |world| {
        let command = world.submit(None);
        let code = UR_RESULT_ERROR_INVALID_OPERATION;
        world.queue.refuse_markers(Some(code));
        world.ledger.retire(|| world.queue.drain());
        assert!(world.queue.has_run(command));
        assert!(world.heap.busy.is_empty());
    });
}

#[test]
fn a_lost_device_holds_no_block() {
    on(ROOMY, |world| {
        let block = world.allocate();
        world.submit(Some(block));
        let code = UR_RESULT_ERROR_DEVICE_LOST;
        world.queue.refuse_markers(Some(code));
        world.free(block, Free::Now);
        assert_eq!(world.allocate(), block);
    });
}

#[test]
fn the_source_of_a_copy_is_kept_until_the_copy_has_run() {
    on(ROOMY, |world| {
        let source: Arc<[u8]> = Arc::new([0]);
        world.submit(None);
        world.heap.keep(source.clone());
        assert_eq!(Arc::strong_count(&source), 2);
        world.finish();
        assert_eq!(Arc::strong_count(&source), 1);
    });
}

#[test]
fn a_queue_that_is_seen_to_be_idle_is_not_asked_again() {
    on(ROOMY, |world| {
        world.submit(None);
        world.free(world.allocate(), Free::Now);
        assert!(!world.heap.busy.is_empty());
        world.queue.drain();
        world.free(world.allocate(), Free::Now);
        assert!(world.heap.busy.is_empty());
    });
}

#[test]
fn a_free_waits_for_a_command_with_its_own_fence_and_for_no_later_one() {
    on(ROOMY, |world| {
        let block = world.allocate();
        let user = world.submit_with_fence(block);
        let later = world.submit(None);
        world.free(block, Free::Now);
        assert!(world.queue.has_run(user));
        assert!(!world.queue.has_run(later));
    });
}

#[test]
fn a_command_that_comes_during_a_finish_is_still_waited_for() {
    on(ROOMY, |world| {
        let block = world.allocate();
        let submit_meanwhile = || Ok(world.submit_with_fence(block));
        let command = world.ledger.finish(submit_meanwhile).unwrap();
        world.free(block, Free::Now);
        assert!(world.queue.has_run(command));
    });
}

#[test]
fn a_released_queue_fences_a_use_that_was_noted_after_its_last_marker() {
    on(ROOMY, |world| {
        world.ledger.note(LOWEST_ADDRESS);
        world.ledger.retire(|| panic!("a marker is enough"));
        assert_eq!(world.queue.markers.load(SeqCst), 1);
    });
}

#[test]
fn a_block_that_got_no_marker_waits_until_its_queue_is_seen_to_be_idle() {
    on(ROOMY, |world| {
        let block = world.allocate();
        let command = world.submit(None);
        let code = UR_RESULT_ERROR_INVALID_OPERATION;
        world.queue.refuse_markers(Some(code));
        world.free(block, Free::Now);
        assert_ne!(world.allocate(), block);
        world.queue.refuse_markers(None);
        assert_ne!(world.allocate(), block);

        Fence::wait(&*world.ledger);
        assert!(world.queue.has_run(command));
        assert_eq!(world.allocate(), block);
    });
}
