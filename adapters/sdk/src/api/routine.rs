//! A fill that stands for a library's routine, as [`ur_api::routine`] describes.

use super::enqueue::Enqueue;
use super::prelude::*;
use crate::heap::ANY_BLOCK;
use ur_api::routine::Ticket;

pub fn enqueue<B: Backend>(enqueue: &Enqueue<B>, ticket: Ticket) -> Result {
    if enqueue.is_captured() {
        return Err(cannot_be_recorded(ticket));
    }
    let routine = Routine::new(ticket);
    let outcome = enqueue.submit(UR_COMMAND_USM_FILL, Command::Routine(&routine));
    if let Some(redeemed) = routine.redeemed() {
        let ledger = &enqueue.queue.tracked.ledger;
        for &address in &redeemed.addresses {
            ledger.note(Address(address));
        }
        if redeemed.has_tables {
            ledger.note(ANY_BLOCK);
        }
    }
    outcome
}

pub fn cannot_be_recorded(ticket: Ticket) -> Error {
    let name = ticket.name().unwrap_or("a library's routine");
    error!(
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "{name} cannot be recorded in a graph; call it outside the graph"
    )
}
