//! One CUDA stream.

use super::hazard::{Hazard, Hazards};
use super::host_step::Gate;
use crate::event::{Event, Mark};
use crate::prelude::*;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// The most CUDA events, of each kind, that a lane keeps for reuse.
const SPARE_MARKS: usize = 1024;

pub struct Lane {
    pub stream: Id,
    /// One untimed spare that needs no lock, or 0. A program that holds few events never gets further.
    at_hand: AtomicUsize,
    /// Untimed ones, then timed ones.
    spare: Mutex<[Vec<Mark>; 2]>,
    /// For out-of-order queues: how many commands it has had, and how many are known to be complete.
    pub issued: AtomicU64,
    pub finished: AtomicU64,
    pub hazards: Hazards,
    /// Made for the first host step.
    pub(super) gate: Mutex<Option<Arc<Gate>>>,
    /// The latest time that the clock has given to an event of this stream.
    pub latest_end: Arc<AtomicU64>,
    pub owned: bool,
    pub site: Arc<Site>,
}

/// Creates a stream in the current context.
fn create_stream(flags: ur_queue_flags_t) -> Result<Id> {
    let mut highest = 0;
    let lowest = get!(cuCtxGetStreamPriorityRange(&mut highest))?;
    let priority = if flags.contains(UR_QUEUE_FLAG_PRIORITY_HIGH) {
        highest
    } else {
        lowest
    };
    let joins_default =
        flags.intersects(UR_QUEUE_FLAG_USE_DEFAULT_STREAM | UR_QUEUE_FLAG_SYNC_WITH_DEFAULT_STREAM);
    get!(cuStreamCreateWithPriority(
        if joins_default {
            0
        } else {
            sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32
        },
        priority
    ))
}

impl Lane {
    /// The site's context is current.
    pub fn new(site: &Arc<Site>, flags: ur_queue_flags_t) -> Result<Self> {
        Ok(Self::wrap(site, create_stream(flags)?, true))
    }

    pub fn wrap(site: &Arc<Site>, stream: Id, owned: bool) -> Self {
        Self {
            stream,
            at_hand: 0.into(),
            spare: Mutex::default(),
            issued: 0.into(),
            finished: 0.into(),
            hazards: Hazards::default(),
            gate: Mutex::default(),
            latest_end: Arc::default(),
            owned,
            site: site.clone(),
        }
    }

    /// Records a CUDA event behind everything in the stream.
    #[inline(always)]
    pub fn mark(&self, is_timed: bool) -> Result<Mark> {
        let mark = match if is_timed {
            0
        } else {
            self.at_hand.swap(0, Acquire)
        } {
            0 => self.spare_mark(is_timed)?,
            at_hand => Mark(Id(at_hand)),
        };
        cu!(cuEventRecord(mark.0, self.stream)).map(|()| mark)
    }

    #[inline(never)]
    fn spare_mark(&self, is_timed: bool) -> Result<Mark> {
        let spare = self.spare.lock()[usize::from(is_timed)].pop();
        spare.map_or_else(|| Mark::new(is_timed), Ok)
    }

    /// A wait that is already queued keeps the record that it saw, so a pending mark can be reused.
    #[inline]
    pub fn recycle(&self, mark: Mark, is_timed: bool) {
        if !is_timed
            && self
                .at_hand
                .compare_exchange(0, mark.0.0, Release, Relaxed)
                .is_ok()
        {
            return std::mem::forget(mark);
        }
        let spare = &mut self.spare.lock()[usize::from(is_timed)];
        if spare.len() < SPARE_MARKS {
            spare.push(mark);
        }
    }

    #[inline]
    pub fn wait_for(self: &Arc<Self>, event: &Event) -> Result {
        if event.is_in(self) {
            return Ok(());
        }
        cu!(cuStreamWaitEvent(self.stream, event.end, 0))?;
        if let Some(other) = event.lane().filter(|other| other.hazards.may_have_any()) {
            self.hazards.inherit(&other.hazards);
        }
        Ok(())
    }

    /// For a kernel or a graph that has just been queued, and that writes ordinary host memory.
    pub fn add_device_hazard(&self) -> Result {
        self.hazards.add(Hazard::Device, self.mark(false)?.into());
        Ok(())
    }

    #[inline]
    pub fn finish(&self) -> Result {
        cu!(cuStreamSynchronize(self.stream))
    }
}

impl Drop for Lane {
    /// The driver lets a destroyed stream finish its work.
    fn drop(&mut self) {
        drop(Mark(Id(*self.at_hand.get_mut())));
        self.spare.get_mut().iter_mut().for_each(Vec::clear);
        if self.owned {
            let _ = cu!(cuStreamDestroy_v2(self.stream));
        }
    }
}
