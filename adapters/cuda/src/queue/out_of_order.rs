//! An out-of-order queue: commands take turns over several streams, and barriers join them.
//!
//! The first stream is the one that the program can get as a native handle, so native commands go
//! there. So does whatever waits for all earlier commands, after that stream has waited for the
//! others. Each of those in turn waits for the last barrier before it takes its next command.

use crate::Cuda;
use crate::driver::StreamOptions;
use crate::event::Event;
use crate::stream::Stream;
use parking_lot::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, OnceLock};
use ur_adapter_sdk::prelude::*;

const STREAMS: usize = 4;

pub struct OutOfOrder {
    first: Member,
    /// Each of these is made when its turn first comes.
    others: [OnceLock<Member>; STREAMS - 1],
    options: StreamOptions,
    turns: Mutex<Turns>,
}

/// A stream, and the counts that spare an idle one the driver calls of a join or a wait.
struct Member {
    stream: Arc<Stream>,
    issued: AtomicU64,
    /// How many of the issued commands are known to be complete.
    finished: AtomicU64,
}

impl Member {
    fn new(stream: Arc<Stream>) -> Self {
        Self {
            stream,
            issued: AtomicU64::new(0),
            finished: AtomicU64::new(0),
        }
    }

    fn may_have_work(&self) -> bool {
        self.issued.load(SeqCst) != self.finished.load(SeqCst)
    }
}

#[derive(Default)]
struct Turns {
    next: usize,
    /// The last barrier, which lies in the first stream.
    barrier: Option<Event>,
    /// Which streams have yet to wait for that barrier.
    owes_wait: [bool; STREAMS],
}

impl OutOfOrder {
    pub fn new(first: &Arc<Stream>, options: StreamOptions) -> Self {
        Self {
            first: Member::new(first.clone()),
            others: Default::default(),
            options,
            turns: Mutex::default(),
        }
    }

    /// The stream with this index, if it has been made.
    fn member(&self, index: usize) -> Option<&Member> {
        match index {
            0 => Some(&self.first),
            _ => self.others[index - 1].get(),
        }
    }

    fn busy_members(&self) -> impl Iterator<Item = &Member> {
        let made = self.others.iter().filter_map(OnceLock::get);
        made.filter(|member| member.may_have_work())
    }

    /// The streams other than the first that may have work.
    pub fn busy_others(&self) -> impl Iterator<Item = &Arc<Stream>> {
        self.busy_members().map(|member| &member.stream)
    }

    /// Chooses the stream for a command, and calls `submit_to` with it.
    pub fn submit<T>(
        &self,
        command: Command<Cuda>,
        after: &[&Event],
        submit_to: impl FnOnce(&Arc<Stream>) -> Result<T>,
    ) -> Result<T> {
        let is_marker = matches!(
            command,
            Command::Marker | Command::Barrier | Command::Timestamp
        );
        let waits_for_all = is_marker && after.is_empty();

        if matches!(command, Command::Barrier) {
            // The lock keeps later commands from choosing a stream before the barrier is known.
            let mut turns = self.turns.lock();
            if waits_for_all {
                self.join()?;
            }
            let outcome = submit_to(&self.first.stream)?;
            let barrier = Event::record(&self.first.stream)?;
            *turns = Turns {
                next: 0,
                barrier: Some(barrier),
                owes_wait: [true; STREAMS],
            };
            return Ok(outcome);
        }

        let member = if waits_for_all {
            self.join()?;
            &self.first
        } else if matches!(command, Command::Native { .. }) {
            &self.first
        } else {
            self.choose(after, matches!(command, Command::Routine(_)))?
        };
        let outcome = submit_to(&member.stream);
        // A command that fails may still have queued some of its parts.
        member.issued.fetch_add(1, SeqCst);
        outcome
    }

    /// Makes the first stream wait for what the others have been given.
    fn join(&self) -> Result {
        for stream in self.busy_others() {
            Event::record(stream)?.order_before(&self.first.stream)?;
        }
        Ok(())
    }

    fn choose(&self, after: &[&Event], is_routine: bool) -> Result<&Member> {
        let mut turns = self.turns.lock();
        // A command stays in the stream of one that it waits for, which makes that wait free.
        let index = match after.last().and_then(|event| self.index_of(event)) {
            Some(index) => index,
            // Each stream that runs routines needs its own handles and plans from the libraries.
            None if is_routine && !self.first.stream.may_wait_for_host() => 0,
            None => self.take_turn(&mut turns),
        };
        let member = match self.member(index) {
            Some(member) => member,
            None => {
                let stream = Stream::new(&self.first.stream.context, self.options)?;
                self.others[index - 1].get_or_init(|| Member::new(Arc::new(stream)))
            }
        };
        if turns.owes_wait[index]
            && let Some(barrier) = &turns.barrier
        {
            barrier.order_before(&member.stream)?;
            turns.owes_wait[index] = false;
        }
        Ok(member)
    }

    /// The index of the stream that `event` lies in, if that is one of this queue's.
    fn index_of(&self, event: &Event) -> Option<usize> {
        (0..STREAMS).find(|&index| {
            self.member(index)
                .is_some_and(|member| event.is_in(&member.stream))
        })
    }

    /// The index of the next stream in turn. A command that need not wait for a host task or a
    /// semaphore should not get in line behind one, so such a stream is passed over if any is free.
    fn take_turn(&self, turns: &mut Turns) -> usize {
        let is_held_up = |index| {
            self.member(index)
                .is_some_and(|member| member.stream.may_wait_for_host())
        };
        let mut in_turn = (0..STREAMS).map(|step| (turns.next + step) % STREAMS);
        let index = in_turn
            .find(|&index| !is_held_up(index))
            .unwrap_or(turns.next);
        turns.next = (index + 1) % STREAMS;
        index
    }

    /// Waits for the streams other than the first.
    pub fn finish_others(&self) -> Result {
        // A program that waits after each command then stays on the first stream.
        self.turns.lock().next = 0;
        for member in self.busy_members() {
            let issued = member.issued.load(SeqCst);
            member.stream.handle.synchronize()?;
            member.finished.fetch_max(issued, Relaxed);
        }
        Ok(())
    }
}
