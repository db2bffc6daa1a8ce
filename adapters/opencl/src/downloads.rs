//! Keeps copies from ordinary host memory behind those to it, on NVIDIA's driver.
//!
//! That driver reads an upload's source when it is queued, though an earlier download has yet to
//! write it. Only a user event in the wait list makes it hold the upload back. So while any
//! download is pending, an upload gets one that is set when the upload's own turn has come.

use crate::OpenCl;
use crate::driver::{Context, Enqueue, Event, Status};
use parking_lot::{Mutex, MutexGuard};
use std::collections::VecDeque;
use ur_adapter_sdk::background;
use ur_adapter_sdk::prelude::*;

/// A context's downloads that were pending when last seen, the oldest first.
#[derive(Default)]
pub struct Downloads(Mutex<VecDeque<Event>>);

impl Downloads {
    /// Has `transfer` queue the command, and returns what that does.
    pub fn keep_order(
        &self,
        context: &Context,
        command: Command<OpenCl>,
        enqueue: Enqueue,
        transfer: impl FnOnce(Enqueue) -> Result<Option<Event>>,
    ) -> Result<Option<Event>> {
        let is_ordinary_memory = |address| !context.is_svm(address);
        let is_upload = source(command).is_some_and(is_ordinary_memory);
        let is_download = target(command).is_some_and(is_ordinary_memory);

        let queue_command = |enqueue: Enqueue| {
            if is_download {
                self.record(enqueue, transfer)
            } else {
                transfer(enqueue)
            }
        };
        if is_upload && !self.pending().is_empty() {
            let turn = user_event_after(context, enqueue)?;
            queue_command(enqueue.after(&[turn.id()]))
        } else {
            queue_command(enqueue)
        }
    }

    fn record(
        &self,
        enqueue: Enqueue,
        download: impl FnOnce(Enqueue) -> Result<Option<Event>>,
    ) -> Result<Option<Event>> {
        let mut first = None;
        let event = enqueue.with_event(|enqueue| {
            first = download(enqueue)?;
            Ok(())
        })?;
        enqueue.set_event(&event)?;
        self.pending().push_back(event);
        Ok(first)
    }

    fn pending(&self) -> MutexGuard<'_, VecDeque<Event>> {
        let mut pending = self.0.lock();
        while pending.front().is_some_and(Event::is_over) {
            pending.pop_front();
        }
        pending
    }
}

/// A user event that is set once a command in this place could start.
fn user_event_after(context: &Context, enqueue: Enqueue) -> Result<Event> {
    let turn = Event::create_user(context)?;
    let signal = turn.share()?;
    let set_signal = move || {
        let _ = signal.set_complete();
    };
    let ready = enqueue.marker_event()?;
    ready.on_status(Status::Complete, Box::new(|| background::run(set_signal)))?;
    Ok(turn)
}

/// The pointer that a command reads through, if it has one.
fn source(command: Command<OpenCl>) -> Option<Address> {
    match command {
        Command::Copy { from, .. } => pointer_of(from),
        Command::CopyRect { from, .. } => pointer_of(from.start),
        Command::ImageTransfer { host, to_host, .. } | Command::Variable { host, to_host, .. } => {
            (!to_host).then_some(host)
        }
        _ => None,
    }
}

/// The pointer that a command copies to, if it has one.
fn target(command: Command<OpenCl>) -> Option<Address> {
    match command {
        Command::Copy { to, .. } => pointer_of(to),
        Command::CopyRect { to, .. } => pointer_of(to.start),
        Command::ImageTransfer { host, to_host, .. } | Command::Variable { host, to_host, .. } => {
            to_host.then_some(host)
        }
        _ => None,
    }
}

fn pointer_of(place: Place<OpenCl>) -> Option<Address> {
    match place {
        Place::Pointer(address) => Some(address),
        Place::Buffer(..) => None,
    }
}
