//! Copies within host memory, on several threads.

use super::copy::Rows;
use rayon::prelude::*;
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver};

/// What one thread copies at a time.
pub const PIECE_BYTES: usize = 256 << 10;
const MOST_THREADS: usize = 8;

static THREADS: LazyLock<Option<rayon::ThreadPool>> = LazyLock::new(|| {
    let count = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MOST_THREADS);
    rayon::ThreadPoolBuilder::new()
        .num_threads(count)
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
    pub fn start(rows: Rows) -> Self {
        let (is_under_way, end) = mpsc::channel();
        let pieces: Vec<_> = rows.parts(PIECE_BYTES).collect();
        match (pieces.len() > 1).then(|| THREADS.as_ref()).flatten() {
            Some(threads) => threads.spawn(move || {
                pieces.into_par_iter().for_each(copy_piece);
                drop(is_under_way);
            }),
            None => pieces.into_iter().for_each(copy_piece),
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

fn copy_piece(piece: Rows) {
    for row in 0..piece.count {
        let [to, from] = [piece.to, piece.from].map(|side| side.start.offset(row * side.pitch));
        // SAFETY: each side is a slot that this copy has to itself, or memory that the program named for it.
        unsafe { to.as_ptr::<u8>().copy_from(from.as_ptr(), piece.width) };
    }
}
