//! Keeps copies from ordinary host memory behind those to it, on NVIDIA's driver.
//!
//! That driver reads an upload's source when it is queued, though an earlier download has yet to write it. Only a
//! user event in the wait list makes it hold the upload back. So while any download is pending, an upload gets
//! one that is set when the upload's own turn has come.

use crate::event::Event;
use crate::prelude::*;
use crate::queue::{Order, Queue};
use backend::Event as _;
use parking_lot::{Mutex, MutexGuard};
use std::collections::VecDeque;

/// A context's downloads that were pending when last seen, the oldest first.
#[derive(Default)]
pub struct Downloads(Mutex<VecDeque<Event>>);

impl Downloads {
    fn pending(&self) -> MutexGuard<'_, VecDeque<Event>> {
        let mut pending = self.0.lock();
        while pending
            .pop_front_if(|download| download.is_over())
            .is_some()
        {}
        pending
    }
}

/// The pointers that a command reads and writes.
fn pointers(command: Command<OpenCl>) -> [Option<Address>; 2] {
    let pointer = |place| {
        if let Place::<OpenCl>::Pointer(address) = place {
            Some(address)
        } else {
            None
        }
    };
    match command {
        Command::Copy { to, from, .. } => [pointer(from), pointer(to)],
        Command::CopyRect { to, from, .. } => [pointer(from.start), pointer(to.start)],
        Command::ImageTransfer { host, to_host, .. } | Command::Variable { host, to_host, .. } => {
            [(!to_host).then_some(host), to_host.then_some(host)]
        }
        _ => [None, None],
    }
}

impl Queue {
    /// As [`Self::transfer`].
    pub fn transfer_beside(
        &self,
        downloads: &Downloads,
        command: Command<OpenCl>,
        order: Order,
    ) -> Result<Option<Event>> {
        let [is_upload, is_download] = pointers(command)
            .map(|pointer| pointer.is_some_and(|address| !self.context.is_svm(address)));
        let transfer = |order: Order| {
            if !is_download {
                return self.transfer(command, order);
            }
            let mut first = None;
            let event =
                order.step(|order| self.transfer(command, order).map(|made| first = made))?;
            order.report(&event)?;
            downloads.pending().push_back(event);
            Ok(first)
        };
        if is_upload && !downloads.pending().is_empty() {
            order.behind([&self.user_event_after(order)?], transfer)
        } else {
            transfer(order)
        }
    }

    /// A user event that is set once a command in this place could start.
    fn user_event_after(&self, order: Order) -> Result<Event> {
        let turn = Event::new(Owned::new(create!(clCreateUserEvent(self.context.raw()))?));
        let signal = turn.share()?;
        let set = move || drop(cl!(clSetUserEventStatus(signal.raw(), CL_COMPLETE)));
        let ready = order.step(Order::marker)?;
        ready.notify(
            UR_EXECUTION_INFO_COMPLETE,
            Box::new(|| ur_adapter_sdk::background::run(set)),
        )?;
        Ok(turn)
    }
}
