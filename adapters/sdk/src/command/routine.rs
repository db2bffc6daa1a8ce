//! The work of a library such as cuBLAS, which that library queues itself.

use crate::Result;
use std::cell::OnceCell;
use ur_api::routine::{Redeemed, Ticket};
use ur_api::*;

/// One call of a routine. It reaches only the queues of devices that have asked for such work.
pub struct Routine {
    ticket: Ticket,
    redeemed: OnceCell<Redeemed>,
}

impl Routine {
    pub(crate) fn new(ticket: Ticket) -> Self {
        Self {
            ticket,
            redeemed: OnceCell::new(),
        }
    }

    /// Lets the library queue the work. It never waits for the host to do anything.
    ///
    /// # Safety
    /// `stream` is a live CUDA stream, whose context is current.
    pub unsafe fn queue_on(&self, stream: usize) -> Result {
        // SAFETY: the stream is live and its context is current.
        let Some(redeemed) = (unsafe { self.ticket.redeem(stream) }) else {
            let address = self.ticket.address();
            return Err(error!(
                UR_RESULT_ERROR_INVALID_VALUE,
                "there is no memory at {address:#x}"
            ));
        };
        let outcome = &self.redeemed.get_or_init(|| redeemed).outcome;
        let failure = |text| error!(UR_RESULT_ERROR_ADAPTER_SPECIFIC, "{text}");
        outcome.clone().into_result().map_err(failure)
    }

    /// What the library has said, if the adapter has let it queue the work.
    pub(crate) fn redeemed(&self) -> Option<&Redeemed> {
        self.redeemed.get()
    }
}
