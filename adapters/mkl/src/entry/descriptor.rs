//! The entry points that take a DFT descriptor. They have no queue, but for `commit`, so they are
//! ours if the descriptor's last commit was.

use super::{Next, no_buffers, returning};
use crate::cxx::arguments::Cursor;
use crate::cxx::descriptor::{Class, Descriptor, NUMBERS};
use crate::cxx::sycl::Queue;
use crate::dft;
use crate::error::Result;
use std::ffi::c_int;

/// A member of a DFT descriptor, or a function that takes one.
#[derive(Clone, Copy)]
pub enum Method {
    Commit,
    GetValue,
    SetWorkspace,
    Assign,
    Destroy,
    Compute { is_forward: bool, is_in_place: bool },
    ComputeOnBuffers,
}

/// # Safety
/// The cursor is at the start of a call of this method.
pub unsafe fn serve(entry: u16, class: Class, method: Method, cursor: &mut Cursor) -> Result<Next> {
    // SAFETY: each method takes the descriptor first, behind the room for its event if it has one.
    // Each arm then reads the parameters that `dft.hpp` declares for its method.
    unsafe {
        let event_place = matches!(method, Method::Compute { .. }).then(|| cursor.event_place());
        let this = cursor.word();
        let descriptor = Descriptor::at(this, class);
        if let Method::Commit = method {
            let queue: &Queue = cursor.reference();
            if queue.takes_tickets()? {
                return dft::commit(descriptor, queue).map(|()| Next::Return(0));
            }
        }
        let Some(committed) = dft::find(descriptor) else {
            return Ok(Next::Forward);
        };
        match method {
            Method::Compute {
                is_forward,
                is_in_place,
            } => {
                let from = cursor.word();
                let to = if is_in_place { from } else { cursor.word() };
                let job = committed.job(entry, is_forward, from, to)?;
                let event = job.submit(&committed.queue, cursor.reference())?;
                Ok(returning(event, event_place))
            }
            Method::ComputeOnBuffers => Err(no_buffers()),
            // The plan has memory of its own, so it asks for no workspace and uses none.
            Method::SetWorkspace => Ok(Next::Return(0)),
            Method::GetValue => {
                let setting = cursor.word() as c_int;
                if setting == NUMBERS.commit_status
                    && let Some(status) = cursor.pointer::<c_int>()
                {
                    *status = committed.status(descriptor)?;
                } else if NUMBERS.workspace_bytes.contains(&setting)
                    && let Some(bytes) = cursor.pointer::<i64>()
                {
                    *bytes = 0;
                } else {
                    return Ok(Next::Forward);
                }
                Ok(Next::Return(0))
            }
            Method::Assign if cursor.word() == this => Ok(Next::Forward),
            Method::Assign | Method::Destroy | Method::Commit => {
                dft::forget(descriptor);
                Ok(Next::Forward)
            }
        }
    }
}
