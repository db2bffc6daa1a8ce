//! The work that every side does.

use crate::Side;
use crate::race::{Contender, Race, timed};
use ur_conformance::prelude::*;

/// Few enough that no driver's queue fills up.
const BATCH: usize = 500;
const LARGE: usize = 256 << 20;
const THREADS: usize = 8;

type Sides<'a> = [Option<&'a dyn Side>; 3];

/// The time to queue a command. The wait for the batch is not counted.
fn queued(side: &dyn Side, command: impl Fn()) -> f64 {
    let each = timed(BATCH, command);
    side.finish();
    each
}

pub fn measure(race: &Race, sides: Sides, backend: ur_backend_t) {
    let each = |work: &str, round: &dyn Fn(&dyn Side) -> f64| {
        race.run(
            work,
            "ns",
            sides.map(|side| side.map(|side| Box::new(move || round(side)) as Contender)),
        );
    };
    each("device query", &|side| {
        timed(1, || side.query(100_000)) / 1e5
    });
    each("launch", &|side| queued(side, || side.launch()));
    each("launch with an event", &|side| {
        queued(side, || side.launch_with_event())
    });
    each("launch and wait", &|side| {
        timed(BATCH, || {
            side.launch();
            side.finish();
        })
    });
    let host = Pointer::of(vec![1u8; LARGE].leak().as_ptr());
    let copying = |work, bytes, round: &dyn Fn(&dyn Side, Pointer) -> f64| {
        each(work, &|side| {
            let memory = side.allocate(bytes);
            let figure = round(side, memory);
            side.free(memory);
            figure
        });
    };
    copying("128-byte copy from the host", 128, &|side, memory| {
        queued(side, || side.copy(memory, host, 128))
    });
    copying("128-byte copy on the device", 256, &|side, memory| {
        queued(side, || side.copy(memory, memory.plus(128), 128))
    });
    for (size, bytes, times) in [("4 KiB", 4 << 10, 2000), ("64 MiB", 64 << 20, 50)] {
        let allocating = |side: &dyn Side, before_each: &dyn Fn()| {
            // A live neighbour keeps a driver from giving its whole page back each time.
            let neighbour = side.allocate(4 << 10);
            let figure = timed(times, || {
                before_each();
                side.free(side.allocate(bytes));
            });
            side.finish();
            side.free(neighbour);
            figure
        };
        each(&format!("allocate and free {size}"), &|side| {
            allocating(side, &|| ())
        });
        // The kernel does not use the block. It is in flight at the free, and its launch is part of the figure.
        each(&format!("launch, allocate and free {size}"), &|side| {
            allocating(side, &|| side.launch())
        });
    }
    if backend != UR_BACKEND_CUDA {
        return;
    }
    let whole = |side: &dyn Side, to, from| {
        timed(1, || {
            side.copy(to, from, LARGE);
            side.finish();
        })
    };
    copying(
        "256 MiB from ordinary host memory",
        LARGE,
        &|side, memory| whole(side, memory, host),
    );
    copying("256 MiB to ordinary host memory", LARGE, &|side, memory| {
        whole(side, host, memory)
    });
    race.run(
        "launch, from eight threads",
        "ns",
        sides.map(|side| side.and_then(threaded)),
    );
    let replay = "replay 100 launches and wait";
    race.run(
        replay,
        "ns",
        sides.map(|side| side.filter(|_| race.wants(replay)).and_then(replayed)),
    );
}

fn threaded(side: &dyn Side) -> Option<Contender<'_>> {
    let own = std::sync::Mutex::new(
        (0..THREADS)
            .map(|_| side.for_thread())
            .collect::<Option<Vec<_>>>()?,
    );
    let all = move || {
        let mut own = own.lock().unwrap();
        std::thread::scope(|scope| {
            for side in own.iter_mut() {
                scope.spawn(move || {
                    side.adopt_thread();
                    (0..4).for_each(|_| _ = queued(&**side, || side.launch()));
                });
            }
        });
    };
    Some(Box::new(move || {
        timed(1, &all) / (4 * THREADS * BATCH) as f64
    }))
}

fn replayed(side: &dyn Side) -> Option<Contender<'_>> {
    let replay = side.record(100)?;
    Some(Box::new(move || {
        timed(50, || {
            replay();
            side.finish();
        })
    }))
}
