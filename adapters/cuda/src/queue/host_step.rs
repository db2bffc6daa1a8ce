//! Runs code on the host in its place in a stream, on a thread of ours that may call the API.
//!
//! Each step is one command of the stream, which writes the step's number to a word of pinned memory and then
//! waits for the same number in a second word. The watcher sees the first, and the step ends by writing the
//! second. A step holds up its own stream and nothing else.

use super::hazard::Hazard;
use super::lane::Lane;
use crate::event::{Mark, is_over};
use crate::prelude::*;
use crate::{driver, usm, watcher};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use sys::CUstreamBatchMemOpType::*;
use ur_adapter_sdk::background;

const PAGE_BYTES: usize = 4096;

/// The two words of one lane. Both only count up, also when the gate passes to another lane.
#[repr(C)]
struct Words {
    reached: AtomicU32,
    done: AtomicU32,
}

/// A site's words. Freeing pinned memory waits for the whole GPU, so they stay until the site ends.
#[derive(Default)]
pub struct GatePool {
    pages: Vec<Address>,
    unused: Vec<Address>,
}

impl Drop for GatePool {
    fn drop(&mut self) {
        for &page in &self.pages {
            let _ = cu!(cuMemFreeHost(page));
        }
    }
}

pub struct Gate {
    words: Address,
    /// The number of the last step that was queued.
    last: Mutex<u32>,
    site: Arc<Site>,
}

impl Gate {
    fn take(site: &Arc<Site>) -> Result<Arc<Self>> {
        let mut pool = site.gates.lock();
        if pool.unused.is_empty() {
            let page = usm::pin(PAGE_BYTES)?;
            // SAFETY: the page has just been allocated with this size.
            unsafe { page.as_ptr::<u8>().write_bytes(0, PAGE_BYTES) };
            pool.pages.push(page);
            pool.unused.extend(
                (0..PAGE_BYTES)
                    .step_by(size_of::<Words>())
                    .map(|offset| page.offset(offset)),
            );
        }
        let words = pool.unused.pop().unwrap_or_default();
        let gate = Self {
            words,
            last: Mutex::new(0),
            site: site.clone(),
        };
        *gate.last.lock() = gate.words().done.load(SeqCst);
        Ok(Arc::new(gate))
    }

    fn words(&self) -> &Words {
        // SAFETY: the words lie in a page of the site's pool, and the gate keeps the site alive.
        unsafe { &*self.words.as_ptr() }
    }

    /// Queues the command that stops a stream at a new step, and returns its number.
    /// It is `None` if the driver has no such commands.
    fn stop(&self, stream: Id) -> Result<Option<u32>> {
        let mut last = self.last.lock();
        let number = last.wrapping_add(1);
        let operation = |kind, word: &AtomicU32| {
            let mut operation = sys::CUstreamBatchMemOpParams { pad: [0; 6] };
            // A write has the same layout as a wait, and a wait without flags is for at least this value.
            operation.waitValue.operation = kind;
            operation.waitValue.address = Address::of(word).0 as u64;
            operation.waitValue.__bindgen_anon_1.value = number;
            operation
        };
        let mut both = [
            operation(CU_STREAM_MEM_OP_WRITE_VALUE_32, &self.words().reached),
            operation(CU_STREAM_MEM_OP_WAIT_VALUE_32, &self.words().done),
        ];
        let is_queued = cu!(cuStreamBatchMemOp_v2(stream, 2, both.as_mut_ptr(), 0) unless CUDA_ERROR_NOT_SUPPORTED)?;
        Ok(is_queued.then(|| {
            *last = number;
            number
        }))
    }
}

impl Drop for Gate {
    /// Each step holds the gate, so all of them have ended.
    fn drop(&mut self) {
        self.site.gates.lock().unused.push(self.words);
    }
}

/// Queues `work`, which runs even after a kernel has faulted. The lane's context is current.
pub fn queue(lane: &Lane, work: impl FnOnce() + Send + 'static) -> Result {
    let end = Arc::new(Mark::new(false)?);
    let stop = if has!(cuStreamBatchMemOp_v2) {
        let gate = match &mut *lane.gate.lock() {
            Some(gate) => gate.clone(),
            none => none.insert(Gate::take(&lane.site)?).clone(),
        };
        gate.stop(lane.stream)?.map(|number| (gate, number))
    } else {
        None
    };
    let Some((gate, number)) = stop else {
        return queue_in_callback(lane, work, end);
    };
    // The stream now waits for the step, so that must be watched for whatever else fails.
    let _ = cu!(cuEventRecord(end.0, lane.stream));
    lane.hazards.add(Hazard::Host, end.clone());
    let (words, end_id) = (gate.words, end.0);
    let is_due = move || {
        // SAFETY: the job below keeps the gate, and so its words, alive until after this has returned true.
        let reached = unsafe { &*words.as_ptr::<Words>() }.reached.load(SeqCst);
        reached == number || has_faulted(end_id)
    };
    let job = move || {
        let _end = end;
        drop(std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)));
        gate.words().done.store(number, SeqCst);
        watcher::nudge();
    };
    watcher::watch(is_due, Box::new(|| background::run(job)));
    Ok(())
}

/// A mark behind a step that has not run is over only if the stream will never get there.
fn has_faulted(end: Id) -> bool {
    is_over(end) && cu!(cuEventQuery(end)).is_err()
}

/// For a driver without stream memory operations. Its one thread for callbacks waits for the step, so there
/// the steps of all queues take turns.
fn queue_in_callback(lane: &Lane, work: impl FnOnce() + Send + 'static, end: Arc<Mark>) -> Result {
    driver::in_stream(lane.stream, move || {
        let (is_running, ended) = std::sync::mpsc::channel::<()>();
        background::run(move || {
            let _is_running = is_running;
            work();
        });
        let _ = ended.recv();
    })?;
    let _ = cu!(cuEventRecord(end.0, lane.stream));
    lane.hazards.add(Hazard::Host, end);
    Ok(())
}
