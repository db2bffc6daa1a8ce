//! Copies within host memory, on several threads, since one alone is slower than the bus.
//!
//! The threads start with the first large copy. If they cannot, the caller's thread does the work.

use crate::driver::{HostRows, Rows};
use crate::stream::Stream;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver};
use ur_adapter_sdk::Result;

/// What one thread copies at a time.
pub const PIECE_BYTES: usize = 256 << 10;
const MAX_THREADS: usize = 8;

static THREADS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    ThreadPoolBuilder::new()
        .num_threads(cores.min(MAX_THREADS))
        .thread_name(|_| "ur-cuda-copy".into())
        .build()
        .ok()
});

/// A copy that is under way. Dropping it waits too, so it never outlives the call that began it.
pub struct HostCopy {
    /// Nothing is sent. The sender is dropped when the copy ends.
    end: Receiver<()>,
}

impl HostCopy {
    pub fn start(rows: HostRows) -> Self {
        let (is_under_way, end) = mpsc::channel();
        let pieces: Vec<_> = rows.parts(PIECE_BYTES).collect();
        if pieces.len() > 1
            && let Some(threads) = &*THREADS
        {
            threads.spawn(move || {
                pieces.into_par_iter().for_each(HostRows::copy);
                drop(is_under_way);
            });
        } else {
            for piece in pieces {
                piece.copy();
            }
        }
        Self { end }
    }

    pub fn wait(self) {
        drop(self);
    }
}

impl Drop for HostCopy {
    fn drop(&mut self) {
        let _ = self.end.recv();
    }
}

/// Makes a copy within host memory when the stream gets to it.
pub fn copy_in_order(stream: &Stream, rows: Rows) -> Result {
    let rows = rows.on_host()?;
    stream.run_on_host(move || HostCopy::start(rows).wait())
}
