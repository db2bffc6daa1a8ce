//! A routine's work, from its call until the adapter gives it a stream.
//!
//! The work is kept under a ticket, as [`ur_api::routine`] describes. libsycl mostly passes that on
//! during the call, and a failure is then thrown from the call. Behind a host task the work runs
//! later, on another thread, and unless the caller waits, nobody is left to throw to. The fill
//! fails then, and the failure is printed too, because libsycl may drop it.

use crate::cxx::sycl::{Dependencies, Event, Queue};
use crate::error::{Error, Result, without_panics};
use crate::nvidia::{Gpu, Library};
use crate::reader::{Named, Reader};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use ur_api::routine::{Redeemed, Ticket};

/// A function of `table/routines.txt`.
#[derive(Clone, Copy)]
pub struct Routine {
    /// These are loaded in the call, so that it is the call that fails if one is missing.
    pub libraries: &'static [&'static Library],
    /// Whether the call waits for its work, to learn if a matrix is unfit.
    pub waits: bool,
    /// Whether its last two parameters are a scratchpad and its size.
    pub has_scratchpad: bool,
    /// Reads the arguments of one group.
    pub prepare: fn(&mut Reader) -> Result<Work>,
}

/// LAPACK's `info` for each matrix, which is 0 unless the matrix is unfit.
#[derive(Default)]
pub struct Infos(pub Vec<i32>);

impl From<()> for Infos {
    fn from((): ()) -> Self {
        Self::default()
    }
}

pub type Work = Box<dyn FnOnce(&Gpu) -> Result<Infos> + Send>;

/// The work of calling `function` once there is a stream.
pub fn work<C: Send + 'static, T: Into<Infos> + 'static>(
    function: fn(&Gpu, C) -> Result<T>,
    call: C,
) -> Work {
    Box::new(move |gpu| function(gpu, call).map(Into::into))
}

pub struct Job {
    /// The index of the entry point, which gives the routine its name in traces.
    pub entry: u16,
    /// One for each group of a batch.
    pub parts: SmallVec<[Work; 1]>,
    pub named: Named,
    pub is_batch: bool,
    pub waits: bool,
}

/// Where a job leaves its failure. The caller takes that and stops listening when it returns.
enum Report {
    Listening(Option<Error>),
    Gone,
}

struct Waiting {
    job: Job,
    report: Arc<Mutex<Report>>,
}

static WAITING: Mutex<BTreeMap<Ticket, Waiting>> = Mutex::new(BTreeMap::new());

/// Takes a job back if libsycl throws instead of queueing it.
struct Unsubmitted(Ticket);

impl Drop for Unsubmitted {
    fn drop(&mut self) {
        WAITING.lock().remove(&self.0);
    }
}

impl Job {
    pub fn submit(self, queue: &Queue, after: &Dependencies) -> Result<Event> {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        if queue.is_recording()? {
            let cause =
                "on NVIDIA GPUs it cannot be recorded in a graph; call it outside the graph";
            return Err(Error::Unimplemented(cause.into()));
        }
        let ticket = Ticket::new(self.entry, CALLS.fetch_add(1, Relaxed));
        let waits = self.waits;
        let report = Arc::new(Mutex::new(Report::Listening(None)));
        let waiting = Waiting {
            job: self,
            report: report.clone(),
        };
        WAITING.lock().insert(ticket, waiting);

        let unsubmitted = Unsubmitted(ticket);
        let event = queue.submit(ticket, after)?;
        std::mem::forget(unsubmitted);
        if waits {
            event.wait()?;
        }
        match std::mem::replace(&mut *report.lock(), Report::Gone) {
            Report::Listening(Some(error)) => Err(error),
            _ => Ok(event),
        }
    }
}

fn run(parts: SmallVec<[Work; 1]>, is_batch: bool, gpu: &Gpu) -> Result {
    let mut infos = Vec::new();
    for part in parts {
        infos.extend(part(gpu)?.0);
        gpu.free_scratch();
    }
    match infos.iter().find(|&&info| info != 0) {
        None => Ok(()),
        Some(_) if is_batch => Err(Error::UnfitBatch(infos)),
        Some(&info) => Err(Error::Unfit(info)),
    }
}

/// Queues a ticket's work on the GPU that `open` gives.
pub fn redeem(ticket: Ticket, open: impl FnOnce() -> Result<Gpu>) -> Redeemed {
    let name = || ticket.name().unwrap_or("a routine");
    let Some(Waiting { job, report }) = WAITING.lock().remove(&ticket) else {
        let cause = format!("{} has run already, and cannot run again", name());
        return redeemed(Err(cause), Named::default());
    };
    let outcome = without_panics(|| run(job.parts, job.is_batch, &open()?));
    let outcome = outcome.or_else(|error| match &mut *report.lock() {
        Report::Listening(failure) => {
            *failure = Some(error);
            Ok(())
        }
        Report::Gone => {
            let failure = format!("{}: {error}", name());
            let _ = writeln!(std::io::stderr(), "{failure}; its results are not valid");
            Err(failure)
        }
    });
    redeemed(outcome, job.named)
}

fn redeemed(outcome: std::result::Result<(), String>, named: Named) -> Redeemed {
    Redeemed {
        outcome: outcome.map_err(Into::into).into(),
        addresses: named.addresses.into(),
        has_tables: named.has_tables,
    }
}
