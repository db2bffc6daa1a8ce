//! Which blocks are reused, and when they go back to the driver.

use super::*;
use std::sync::atomic::AtomicUsize as PlainAtomicUsize;

/// A driver like CUDA's, whose free waits for all work.
const STALLING: Setup = Setup {
    free_waits: FreeWaits::ForAllWork,
    ..ROOMY
};

fn with_limit(blocks: usize, setup: Setup) -> Setup {
    Setup {
        limit: blocks * BYTES,
        ..setup
    }
}

fn allocate_in(world: &World, account: &Arc<Account>, bytes: usize) -> Result<Address> {
    world.try_allocate(Request {
        account,
        ..world.request(bytes)
    })
}

fn allocate_many(world: &World, account: &Arc<Account>, count: usize) -> Vec<Address> {
    (0..count)
        .map(|_| allocate_in(world, account, BYTES).unwrap())
        .collect()
}

fn free_all(world: &World, blocks: &[Address]) {
    for &block in blocks {
        world.free(block, Free::Now);
    }
}

fn pool_with_threshold(bytes: usize) -> Arc<Account> {
    Arc::new(Account {
        threshold: Some(PlainAtomicUsize::new(bytes)),
        ..Account::default()
    })
}

#[test]
fn a_freed_block_serves_requests_that_waste_at_most_an_eighth() {
    on(ROOMY, |world| {
        let block = world.allocate_bytes(900);
        world.free(block, Free::Now);
        assert_ne!(world.allocate_bytes(901), block);
        assert_ne!(world.allocate_bytes(799), block);
        assert_eq!(world.allocate_bytes(800), block);
        assert_ne!(world.allocate_bytes(800), block);
    });
}

#[test]
fn a_block_is_freed_once_and_only_by_its_start_and_its_owner() {
    on(ROOMY, |world| {
        let block = world.allocate();
        assert!(!world.heap.free(block.offset(1), Free::Now, |_| true));
        assert!(!world.heap.free(block, Free::Now, |_| false));
        world.free(block, Free::Now);
        assert!(!world.heap.free(block, Free::Now, |_| true));
    });
}

#[test]
fn an_address_is_found_inside_its_block_only() {
    on(ROOMY, |world| {
        let block = world.allocate();
        let start_of = |address| world.heap.find(address, |start, _| start);
        assert_eq!(start_of(block.offset(BYTES - 1)), Some(block));
        assert_eq!(start_of(block.offset(BYTES)), None);
        assert_eq!(start_of(Address(block.0 - 1)), None);
    });
}

#[test]
fn shared_memory_and_exported_blocks_go_back_to_the_driver() {
    on(ROOMY, |world| {
        let placement = Placement {
            kind: UR_USM_TYPE_SHARED,
            ..DEVICE_MEMORY
        };
        let shared = world.try_allocate(Request {
            placement,
            ..world.request(BYTES)
        });
        let exported = world.allocate();
        world.heap.forbid_reuse(exported);
        free_all(world, &[shared.unwrap(), exported]);
        assert_eq!(world.driver_holds(), 0);
    });
}

#[test]
fn a_large_alignment_is_padded_for_and_its_block_is_not_cached() {
    on(ROOMY, |world| {
        let request = Request {
            alignment: 4096,
            ..world.request(BYTES)
        };
        let block = world.try_allocate(request).unwrap();
        assert_eq!(block.0 % 4096, 0);
        assert_eq!(world.driver_holds(), BYTES + 4096 - USM_ALIGNMENT);
        world.free(block, Free::Now);
        assert_eq!(world.driver_holds(), 0);
    });
}

#[test]
fn a_block_with_a_granule_has_whole_pages_to_itself() {
    on(ROOMY, |world| {
        for (bytes, pages) in [(1, 1), (4096, 1), (4097, 2)] {
            let request = Request {
                granule: 4096,
                ..world.request(bytes)
            };
            let block = world.try_allocate(request).unwrap();
            assert_eq!(block.0 % 4096, 0);
            let capacity = world.heap.find(block, |_, block| block.capacity);
            assert_eq!(capacity, Some(pages * 4096));
        }
    });
}

#[test]
fn a_block_is_reused_only_after_the_work_before_its_free() {
    on(ROOMY, |world| {
        let block = world.allocate();
        world.submit(None);
        world.free(block, Free::Now);
        assert_ne!(world.allocate(), block);
        world.queue.drain();
        assert_eq!(world.allocate(), block);
        assert_eq!(world.heap.state.lock().blocks.parked_bytes, 0);
    });
}

#[test]
fn only_the_queue_that_freed_a_block_gets_it_at_once() {
    on(ROOMY, |world| {
        let allocate_on = |queue, bytes| {
            let request = Request {
                ordered_on: Some(QueueId(queue)),
                ..world.request(bytes)
            };
            world.try_allocate(request).unwrap()
        };
        let block = world.allocate();
        world.submit(Some(block));
        world.free(block, Free::Queued(Some(QueueId(1))));
        assert_ne!(world.allocate(), block);
        assert_ne!(allocate_on(2, BYTES), block);
        assert_ne!(allocate_on(1, 2 * BYTES), block);
        assert_eq!(allocate_on(1, BYTES), block);
        assert_eq!(world.heap.state.lock().blocks.parked_bytes, 0);
    });
}

#[test]
fn past_its_bound_the_cache_drops_its_oldest_quarter() {
    on(with_limit(8, ROOMY), |world| {
        // The largest is freed first, so that the order of age is not the order of size.
        let blocks: Vec<_> = (0..9)
            .map(|less| world.allocate_bytes(BYTES - less))
            .collect();
        free_all(world, &blocks[..8]);
        assert_eq!(world.allocations.lock().unwrap().len(), 9);
        free_all(world, &blocks[8..]);
        let kept: Vec<_> = world.allocations.lock().unwrap().keys().copied().collect();
        assert_eq!(kept, blocks[3..]);
    });
}

#[test]
fn a_block_larger_than_the_bound_pushes_out_no_other() {
    on(with_limit(4, ROOMY), |world| {
        let mut blocks = allocate_many(world, &world.account, 4);
        blocks.push(world.allocate_bytes(4 * BYTES + 1));
        free_all(world, &blocks);
        assert_eq!(world.driver_holds(), 4 * BYTES);
    });
}

#[test]
fn a_block_that_is_reused_leaves_room_in_the_cache() {
    on(with_limit(1, ROOMY), |world| {
        for _ in 0..3 {
            world.free(world.allocate(), Free::Now);
        }
        assert_eq!(world.driver_calls.load(SeqCst), 1);
        assert_eq!(world.driver_holds(), BYTES);
    });
}

#[test]
fn with_a_bound_of_zero_each_free_is_the_drivers() {
    on(with_limit(0, STALLING), |world| {
        let block = world.allocate();
        world.submit(None);
        world.free(block, Free::Now);
        assert_eq!(world.driver_holds(), 0);
    });
}

#[test]
fn a_free_that_stalls_is_put_off_until_the_queues_are_idle() {
    on(STALLING, |world| {
        let block = world.allocate();
        world.heap.forbid_reuse(block);
        world.submit(None);
        world.free(block, Free::Now);
        world.queue.drain();
        world.submit(None);
        world.heap.after_wait();
        assert_eq!(world.driver_holds(), BYTES);
        world.finish();
        assert_eq!(world.driver_holds(), 0);
    });
}

#[test]
fn beside_endless_work_a_free_still_shrinks_the_heap() {
    on(with_limit(4, STALLING), |world| {
        let blocks = allocate_many(world, &world.account, 6);
        for (index, &block) in blocks.iter().enumerate() {
            world.queue.drain();
            world.submit(None);
            world.free(block, Free::Now);
            // The last free finds five blocks cached, and cuts them to three.
            let held = if index < 5 { 6 } else { 4 };
            assert_eq!(world.driver_holds(), held * BYTES);
        }
    });
}

#[test]
fn past_the_bound_host_memory_is_not_parked_but_a_gpus_is() {
    for (gpu, blocks_held) in [(None, 2), (Some(GPU), 3)] {
        let setup = Setup { gpu, ..STALLING };
        on(with_limit(2, setup), move |world| {
            let blocks = allocate_many(world, &world.account, 3);
            world.submit(None);
            free_all(world, &blocks);
            assert_eq!(world.driver_holds(), blocks_held * BYTES);
        });
    }
}

#[test]
fn after_a_native_handle_a_driver_that_waits_does_the_frees() {
    for (setup, blocks_held) in [(STALLING, 0), (ROOMY, 3)] {
        on(setup, move |world| {
            let blocks = allocate_many(world, &world.account, 3);
            world.free(blocks[0], Free::Now);
            assert!(world.heap.has_only_device_work());
            world.heap.expose();
            assert!(!world.heap.has_only_device_work());
            assert_eq!(world.driver_holds(), blocks_held.max(2) * BYTES);
            world.free(blocks[1], Free::Now);
            world.free(blocks[2], Free::Queued(None));
            world.finish();
            assert_eq!(world.driver_holds(), blocks_held * BYTES);
        });
    }
}

#[test]
fn an_allocation_gets_cached_memory_first_and_then_waits_for_parked_memory() {
    let setup = Setup {
        driver_bytes: 4 * BYTES,
        ..STALLING
    };
    on(setup, |world| {
        let cached = world.allocate_bytes(2 * BYTES);
        let parked = world.allocate_bytes(2 * BYTES);
        world.free(cached, Free::Now);
        world.submit(None);
        let first = world.allocate_bytes(2 * BYTES);
        assert_eq!(first, cached);
        world.finish();
        world.free(first, Free::Now);
        let command = world.submit(None);
        world.free(parked, Free::Now);

        world.allocate();
        assert!(!world.queue.has_run(command));
        world.allocate_bytes(3 * BYTES);
        assert!(world.queue.has_run(command));

        let error = world.try_allocate(world.request(1)).unwrap_err();
        assert_eq!(error.code(), UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
        assert_eq!(world.account.used.now(), 4 * BYTES);
    });
}

#[test]
fn another_error_is_not_tried_again() {
    on(ROOMY, |world| {
        let attempts = std::cell::Cell::new(0);
        let outcome: Result = world.heap.with_retry(|| {
            attempts.set(attempts.get() + 1);
            Err(Error::unsupported("this"))
        });
        assert!(outcome.is_err());
        assert_eq!(attempts.get(), 1);
    });
}

#[test]
fn freed_memory_counts_as_free_on_its_own_gpu() {
    on(ROOMY, |world| {
        let blocks = allocate_many(world, &world.account, 3);
        world.free(blocks[0], Free::Now);
        world.submit(None);
        world.free(blocks[1], Free::Now);
        assert_eq!(world.heap.freed_bytes_on(GPU), 2 * BYTES);
        assert_eq!(world.heap.freed_bytes_on(GPU + 1), 0);
    });
}

#[test]
fn a_pool_counts_what_is_used_and_what_is_reserved() {
    on(ROOMY, |world| {
        let Account { used, reserved, .. } = &*world.account;
        let blocks = allocate_many(world, &world.account, 3);
        free_all(world, &blocks[..2]);
        assert_eq!([used.now(), used.high()], [BYTES, 3 * BYTES]);
        assert_eq!(reserved.now(), 3 * BYTES);
        world.heap.trim(&world.account, 2 * BYTES);
        assert_eq!([reserved.now(), reserved.high()], [2 * BYTES, 3 * BYTES]);
        reserved.reset_high();
        assert_eq!(reserved.high(), 2 * BYTES);
    });
}

#[test]
fn pools_share_no_block_and_a_trim_leaves_the_others_alone() {
    on(ROOMY, |world| {
        let other = Arc::default();
        let block = world.allocate();
        world.free(block, Free::Now);
        assert_ne!(allocate_in(world, &other, BYTES).unwrap(), block);
        world.heap.trim(&other, 0);
        assert_eq!(world.allocate(), block);
    });
}

#[test]
fn a_pool_holds_no_more_than_its_maximum_size() {
    on(ROOMY, |world| {
        let pool = Arc::new(Account {
            most_used: Some(4 * BYTES),
            ..Account::default()
        });
        let blocks = allocate_many(world, &pool, 4);
        let error = allocate_in(world, &pool, 1).unwrap_err();
        assert_eq!(error.code(), UR_RESULT_ERROR_OUT_OF_RESOURCES);
        free_all(world, &blocks);
        allocate_in(world, &pool, 3 * BYTES).unwrap();
        assert_eq!(pool.reserved.now(), 4 * BYTES);
    });
}

#[test]
fn a_pool_caches_no_block_above_its_poolable_size() {
    on(ROOMY, |world| {
        let pool = Arc::new(Account {
            largest_cached: Some(BYTES),
            ..Account::default()
        });
        let blocks = [BYTES, BYTES + 1].map(|bytes| allocate_in(world, &pool, bytes).unwrap());
        free_all(world, &blocks);
        assert_eq!(world.driver_holds(), BYTES);
    });
}

#[test]
fn a_pool_with_a_threshold_is_trimmed_to_it_at_a_wait_whatever_the_bound() {
    on(with_limit(1, ROOMY), |world| {
        let pool = pool_with_threshold(3 * BYTES);
        free_all(world, &allocate_many(world, &pool, 5));
        assert_eq!(pool.reserved.now(), 5 * BYTES);
        world.finish();
        assert_eq!(pool.reserved.now(), 3 * BYTES);

        free_all(world, &allocate_many(world, &world.account, 2));
        assert_eq!(pool.reserved.now(), 3 * BYTES);

        pool.threshold.as_ref().unwrap().store(0, SeqCst);
        world.heap.check_thresholds();
        assert_eq!(pool.reserved.now(), 0);
    });
}

#[test]
fn a_closed_pool_keeps_its_live_blocks_until_they_are_freed() {
    on(ROOMY, |world| {
        let pool = Arc::default();
        let blocks = allocate_many(world, &pool, 2);
        free_all(world, &[blocks[0], world.allocate()]);
        world.heap.close_account(&pool);
        assert_eq!(world.driver_holds(), 2 * BYTES);
        world.free(blocks[1], Free::Now);
        assert_eq!(world.driver_holds(), BYTES);
        assert_eq!(world.heap.state.lock().blocks.cached_bytes, BYTES);
    });
}

#[test]
fn a_closed_context_frees_its_blocks_after_the_pending_work() {
    on(ROOMY, |world| {
        let placement = Placement {
            context: 2,
            device: 2,
            ..DEVICE_MEMORY
        };
        let other = world.try_allocate(Request {
            placement,
            ..world.request(BYTES)
        });
        let blocks = allocate_many(world, &world.account, 2);
        world.free(blocks[0], Free::Now);
        world.submit(None);
        world.heap.close_context(DEVICE_MEMORY.context);
        assert_eq!(world.driver_holds(), 2 * BYTES);
        world.finish();
        assert_eq!(world.driver_holds(), BYTES);
        world.free(other.unwrap(), Free::Now);
    });
}

#[test]
fn after_a_native_handle_a_closed_context_leaves_its_live_blocks_alone() {
    on(ROOMY, |world| {
        let block = world.allocate();
        world.heap.expose();
        world.heap.close_context(DEVICE_MEMORY.context);
        assert_eq!(world.driver_holds(), BYTES);
        assert!(world.heap.find(block, |_, _| ()).is_none());
    });
}

#[test]
fn an_adopted_allocation_is_freed_and_not_cached() {
    on(ROOMY, |world| {
        let memory = world.allocate_from_driver(BYTES).unwrap();
        let start = memory.start();
        world
            .heap
            .adopt(DEVICE_MEMORY, &world.account, BYTES, memory);
        assert_eq!(world.account.used.now(), BYTES);
        world.free(start, Free::Now);
        assert_eq!(world.driver_holds(), 0);
    });
}

#[test]
fn a_release_runs_at_once_while_no_host_task_is_pending() {
    on(ROOMY, |world| {
        let (released, observer) = std::sync::mpsc::channel();
        let release = move || released.send(()).unwrap();
        world.heap.release_other(Box::new(release));
        assert_eq!(observer.try_recv(), Ok(()));
    });
}

#[test]
fn only_a_free_stalls_other_work_to_shrink_the_heap() {
    on(with_limit(1, STALLING), |world| {
        let blocks = allocate_many(world, &world.account, 2);
        for &block in &blocks {
            world.free(block, Free::Queued(None));
        }
        world.submit(None);
        world.heap.after_wait();
        assert_eq!(world.driver_holds(), 2 * BYTES);
        world.finish();
        assert_eq!(world.driver_holds(), 0);
    });
}
