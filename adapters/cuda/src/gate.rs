//! A gate stops a stream until the host lets it go on, and holds up no other stream.
//!
//! It is two words of pinned memory. Each stop has a number, and is one command of the stream: that
//! writes the number to the first word, and then waits for it in the second. Both words only count
//! up, also when they pass to another stream. Freeing pinned memory waits for the whole GPU, so
//! they stay in their pool until the context ends.

use crate::driver::{Context, PinnedWord, Stream};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use ur_adapter_sdk::Result;

#[derive(Clone)]
struct Words {
    /// The stream writes the number of the stop that it has come to.
    reached: PinnedWord,
    /// The host writes the number of the last stop that the stream may pass.
    opened: PinnedWord,
}

#[derive(Default)]
pub struct GatePool {
    unused: Mutex<Vec<Words>>,
}

impl GatePool {
    /// Takes a gate for one stream of `context`, which is current.
    pub fn take(self: &Arc<Self>, context: &Context) -> Result<Gate> {
        let mut unused = self.unused.lock();
        if unused.is_empty() {
            let page = PinnedWord::page(context)?;
            let (pairs, _) = page.as_chunks();
            unused.extend(
                pairs
                    .iter()
                    .cloned()
                    .map(|[reached, opened]| Words { reached, opened }),
            );
        }
        let words = unused.pop().expect("a page has many words");
        let last_stop = Mutex::new(words.opened.load(SeqCst));
        Ok(Gate {
            words,
            last_stop,
            pool: self.clone(),
        })
    }
}

pub struct Gate {
    words: Words,
    /// The number of the last stop that was queued.
    last_stop: Mutex<u32>,
    pool: Arc<GatePool>,
}

impl Gate {
    /// Queues a stop in `stream`. Returns `None` if the GPU has no command for that.
    pub fn stop(self: Arc<Self>, stream: &Stream) -> Result<Option<Stop>> {
        let mut last_stop = self.last_stop.lock();
        let number = last_stop.wrapping_add(1);
        if !stream.signal_and_wait(&self.words.reached, &self.words.opened, number)? {
            return Ok(None);
        }
        *last_stop = number;
        drop(last_stop);
        Ok(Some(Stop { gate: self, number }))
    }
}

impl Drop for Gate {
    /// Each stop holds its gate until it is opened, so no stream waits at these words any more.
    fn drop(&mut self) {
        self.pool.unused.lock().push(self.words.clone());
    }
}

/// A place at which a stream waits until [`Self::open`] is called.
#[derive(Clone)]
pub struct Stop {
    gate: Arc<Gate>,
    number: u32,
}

impl Stop {
    pub fn is_reached(&self) -> bool {
        self.gate.words.reached.load(SeqCst) == self.number
    }

    pub fn open(&self) {
        self.gate.words.opened.store(self.number, SeqCst);
    }
}
