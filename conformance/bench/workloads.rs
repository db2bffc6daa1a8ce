//! The work that both runtimes and the bare driver do, each through [`DeviceApi`].
//!
//! A workload is a function that runs one round and gives the nanoseconds for one operation. What
//! it does outside [`timed`] is not counted.

use crate::table::{Columns, Round, Table, Unit, timed};
use crate::{DeviceApi, Replay};
use std::sync::Mutex;
use ur_conformance::prelude::*;

/// Few enough commands that no driver's queue fills up.
const BATCH: usize = 500;
const LARGE_BYTES: usize = 256 << 20;

struct Bench<'a> {
    table: &'a Table<'a>,
    apis: Columns<&'a dyn DeviceApi>,
}

pub fn measure(table: &Table, apis: Columns<&dyn DeviceApi>, backend: ur_backend_t) {
    let bench = Bench { table, apis };
    bench.calls();
    let host = Pointer::leak(vec![1u8; LARGE_BYTES]);
    bench.small_copies(host);
    bench.allocations("4 KiB", 4 << 10, 2000);
    bench.allocations("64 MiB", 64 << 20, 50);
    if backend == UR_BACKEND_CUDA {
        bench.large_copies(host);
        bench.threads_and_replays();
    }
}

/// The time to queue a command. The wait for the batch is not counted.
fn time_to_queue(api: &dyn DeviceApi, command: impl Fn()) -> f64 {
    let each = timed(BATCH, command);
    api.finish();
    each
}

impl Bench<'_> {
    fn row(&self, work: &str, workload: &dyn Fn(&dyn DeviceApi) -> f64) {
        let round_of = |api| Some(Box::new(move || workload(api)) as Round);
        self.table
            .row(work, Unit::Nanoseconds, self.apis.filter_map(round_of));
    }

    /// A row whose workload gets a new block of device memory in each round.
    fn row_with_block(
        &self,
        work: &str,
        bytes: usize,
        workload: &dyn Fn(&dyn DeviceApi, Pointer) -> f64,
    ) {
        self.row(work, &|api| {
            let block = api.allocate(bytes);
            let figure = workload(api, block);
            api.free(block);
            figure
        });
    }

    fn calls(&self) {
        const QUERIES: usize = 100_000;
        self.row("device query", &|api| {
            timed(1, || api.query(QUERIES)) / QUERIES as f64
        });
        self.row("launch", &|api| time_to_queue(api, || api.launch()));
        self.row("launch with an event", &|api| {
            time_to_queue(api, || api.launch_with_event())
        });
        self.row("launch and wait", &|api| {
            timed(BATCH, || {
                api.launch();
                api.finish();
            })
        });
    }

    fn small_copies(&self, host: Pointer) {
        self.row_with_block("128-byte copy from the host", 128, &|api, block| {
            time_to_queue(api, || api.copy(block, host, 128))
        });
        self.row_with_block("128-byte copy on the device", 256, &|api, block| {
            time_to_queue(api, || api.copy(block, block.plus(128), 128))
        });
    }

    fn allocations(&self, size: &str, bytes: usize, times: usize) {
        let allocate_and_free = |api: &dyn DeviceApi, before_each: &dyn Fn()| {
            // A live neighbour keeps a driver from giving its whole page back each time.
            let neighbour = api.allocate(4 << 10);
            let figure = timed(times, || {
                before_each();
                api.free(api.allocate(bytes));
            });
            api.finish();
            api.free(neighbour);
            figure
        };
        let work = format!("allocate and free {size}");
        self.row(&work, &|api| allocate_and_free(api, &|| ()));

        // The kernel does not use the block. It is in flight at the free, and its launch is part of
        // the figure.
        let work = format!("launch, allocate and free {size}");
        self.row(&work, &|api| allocate_and_free(api, &|| api.launch()));
    }

    fn large_copies(&self, host: Pointer) {
        let copy_and_wait = |api: &dyn DeviceApi, to, from| {
            timed(1, || {
                api.copy(to, from, LARGE_BYTES);
                api.finish();
            })
        };
        let work = "256 MiB from ordinary host memory";
        self.row_with_block(work, LARGE_BYTES, &|api, block| {
            copy_and_wait(api, block, host)
        });
        let work = "256 MiB to ordinary host memory";
        self.row_with_block(work, LARGE_BYTES, &|api, block| {
            copy_and_wait(api, host, block)
        });
    }

    fn threads_and_replays(&self) {
        let rounds = self.apis.filter_map(launch_from_threads);
        self.table
            .row("launch, from eight threads", Unit::Nanoseconds, rounds);

        self.replays("replay 100 launches and wait", |api| api.record(100));
        self.replays("replay 100 captured launches and wait", |api| {
            api.capture(100)
        });
        self.replays("replay 1 captured launch and wait", |api| api.capture(1));
    }

    /// The recording is made before the row, and so is left out here if the row is not wanted.
    fn replays(&self, work: &str, record: fn(&dyn DeviceApi) -> Option<Replay<'_>>) {
        if self.table.wants(work) {
            let rounds = self
                .apis
                .filter_map(|api| Some(replay_and_wait(api, record(api)?)));
            self.table.row(work, Unit::Nanoseconds, rounds);
        }
    }
}

/// The figure is the whole time, with the threads' start and their waits, over all their launches.
fn launch_from_threads(api: &dyn DeviceApi) -> Option<Round<'_>> {
    const THREADS: usize = 8;
    const BATCHES: usize = 4;
    let mut per_thread = Vec::new();
    for _ in 0..THREADS {
        per_thread.push(api.for_thread()?);
    }
    // A `DeviceApi` is not `Sync`, so a thread must borrow its own one exclusively.
    let per_thread = Mutex::new(per_thread);
    let run_threads = move || {
        let mut per_thread = per_thread.lock().unwrap();
        std::thread::scope(|scope| {
            for own in per_thread.iter_mut() {
                scope.spawn(move || {
                    own.adopt_thread();
                    for _ in 0..BATCHES {
                        time_to_queue(&**own, || own.launch());
                    }
                });
            }
        });
    };
    let launches = THREADS * BATCHES * BATCH;
    Some(Box::new(move || timed(1, &run_threads) / launches as f64))
}

fn replay_and_wait<'a>(api: &'a dyn DeviceApi, replay: Replay<'a>) -> Round<'a> {
    Box::new(move || {
        timed(50, || {
            replay();
            api.finish();
        })
    })
}
