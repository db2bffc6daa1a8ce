//! Moves the contents of a buffer or an image to the GPU on which a command needs them.
//!
//! A move is queued in the stream of that command. Ranges count a buffer's bytes or an image's
//! pixels, and the owner does the copying, so nothing here knows which it is.

mod contents;

use crate::copy::drop_after_copies;
use crate::driver::HostMemory;
use crate::event::Event;
use crate::stream::Stream;
use contents::{Contents, Holder, Piece};
use std::ops::Range;
use std::sync::Arc;
use ur_adapter_sdk::Result;

/// What a command does with a range.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// It may write some of the range, so the rest must be there.
    Update,
    /// It writes all of the range, so the old contents need not move.
    Overwrite,
}

/// Where a move comes from.
pub enum Source<'a> {
    /// The copy of the GPU with this index in the UR context.
    Gpu(usize),
    /// All that the object was created with.
    Host(&'a HostMemory),
}

pub struct Residence {
    contents: Contents<Arrival>,
    /// What the object was created with, until all of it is on some GPU.
    pub first_contents: Option<HostMemory>,
}

/// The end of a move to a GPU.
#[derive(Clone)]
struct Arrival(Arc<Event>);

impl PartialEq for Arrival {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Residence {
    /// The contents of a new object, all of which the GPU `home` may hold already.
    pub fn new(length: usize, home: Option<usize>) -> Self {
        Self {
            contents: Contents::new(length, home),
            first_contents: None,
        }
    }

    /// Has `queue_copy` give the GPU `here`, whose stream that is, the current contents of a range.
    pub fn bring_to(
        &mut self,
        stream: &Arc<Stream>,
        here: usize,
        range: Range<usize>,
        access: Access,
        queue_copy: impl Fn(Source, Range<usize>) -> Result,
    ) -> Result {
        for (start, piece) in self.contents.pieces(range.clone()) {
            let nearest_holder = piece.holder(here).or(piece.holders.first());
            let source_device = nearest_holder.map(|holder| holder.device);
            wait_for_arrivals(stream, piece, source_device, access)?;
            if source_device == Some(here) || access == Access::Overwrite {
                continue;
            }
            match (source_device, &self.first_contents) {
                (Some(device), _) => queue_copy(Source::Gpu(device), start..piece.end)?,
                (None, Some(first_contents)) => {
                    queue_copy(Source::Host(first_contents), start..piece.end)?;
                    drop_after_copies(stream, first_contents.clone())?;
                }
                // Nobody has written this piece yet.
                (None, None) => continue,
            }
            let arrival = Arrival(Arc::new(Event::record(stream)?));
            piece.holders.push(Holder {
                device: here,
                arrival: Some(arrival),
            });
        }

        if access != Access::Read {
            self.contents.write(range.clone(), here);
        }
        self.contents.join(range);
        if self.first_contents.is_some() && self.contents.is_all_held() {
            self.first_contents = None;
        }
        Ok(())
    }
}

/// Makes `stream` wait for the move that fills the copy which it reads. A write must also wait for
/// the other moves of the piece, since those are still reading it.
fn wait_for_arrivals(
    stream: &Arc<Stream>,
    piece: &mut Piece<Arrival>,
    source_device: Option<usize>,
    access: Access,
) -> Result {
    for holder in &mut piece.holders {
        holder.arrival.take_if(|arrival| arrival.0.is_over());
        let matters = access != Access::Read || Some(holder.device) == source_device;
        if matters && let Some(arrival) = &holder.arrival {
            arrival.0.order_before(stream)?;
        }
    }
    Ok(())
}
