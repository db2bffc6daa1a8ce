//! The queue, which takes all work as commands, and the event that tracks one command.
//!
//! The SDK's heap queues markers and polls their events to learn when freed memory is idle. It does
//! so under its own locks, which is why some methods here must not call the SDK.

use super::{Backend, Native};
use crate::command::{Command, Submission};
use crate::{Error, Reply, Result};
use ur_api::*;

/// A queue of commands for one device.
///
/// It may be dropped with commands pending. They must still run. The drop may wait for them, but
/// not while [`crate::host_tasks_are_pending`].
pub trait Queue<B: Backend>: Native {
    /// Queues a command, and returns an event if and only if the submission asks for one.
    ///
    /// - Several threads may submit at once. In an in-order queue, a command runs after all whose
    ///   `submit` had returned when its own began.
    /// - With `submission.blocking` it returns once the command is complete. Otherwise it must not
    ///   wait behind a host task, which may be waiting for the caller.
    /// - What the command borrows, such as a pattern or a kernel's arguments, is gone after the
    ///   call. The memory at its addresses is valid until the command completes.
    /// - A [`Command::Marker`] may come under the heap's locks, so it must not call
    ///   [`crate::memory`].
    /// - After an error the command must not run later.
    fn submit(&self, command: Command<B>, submission: Submission<B>) -> Result<Option<B::Event>>;

    /// Blocks until the commands that were submitted before the call are complete. Other threads
    /// must be able to submit meanwhile.
    fn finish(&self) -> Result;

    /// Makes sure that the submitted commands will start without a further call. It does not wait.
    fn flush(&self) -> Result {
        Ok(())
    }

    /// Answers a query that only the driver can, such as `UR_QUEUE_INFO_EMPTY`. It does not wait.
    fn info(&self, _query: ur_queue_info_t, _reply: &mut Reply) -> Result {
        Ok(())
    }
}

/// The state of one command.
///
/// It may be dropped before its command has run, after its queue, and under the heap's locks. The
/// drop must not wait or call the SDK.
pub trait Event: Native {
    /// How far the command has come. Asking again and again must be enough for it to complete.
    ///
    /// It is called under the heap's locks, so it must not wait or call the SDK. After an error the
    /// command counts as pending, unless the code is `UR_RESULT_ERROR_DEVICE_LOST`.
    fn status(&self) -> Result<ur_event_status_t>;

    /// Blocks until the command is complete. Several threads may wait at once.
    fn wait(&self) -> Result;

    /// When the command reached a moment, in nanoseconds on the device's clock. It may block until
    /// the command is complete.
    fn timestamp(&self, _moment: ur_profiling_info_t) -> Result<u64> {
        Err(Error::new(
            UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE,
            "this adapter does not time commands",
        ))
    }

    /// Runs `then` once the command is at or past `status`, without waiting for that.
    ///
    /// `then` may run on any thread, a driver's too, and even before this returns. It only starts
    /// the program's callback elsewhere, and does not block unless [`Self::waits_for_callbacks`].
    fn notify(&self, _status: ur_execution_info_t, _then: Box<dyn FnOnce() + Send>) -> Result {
        Err(Error::unsupported("event callbacks"))
    }

    /// Whether the `then` of [`Self::notify`] may wait for the program's callback, for up to a
    /// second. That suits a driver whose waits end only after the event's callbacks, as programs
    /// then expect of ours. It does not wait.
    fn waits_for_callbacks(&self) -> bool {
        false
    }

    /// A second reference to the event, which may outlive this one. It does not wait. See
    /// [`Backend::SHARES_EVENTS`].
    fn share(&self) -> Result<Self>
    where
        Self: Sized,
    {
        Err(Error::unsupported("sharing an event"))
    }

    /// The native handle of an imported event's queue, if the driver tells. It is asked once, at
    /// the import, and does not wait.
    fn native_queue(&self) -> Option<usize> {
        None
    }

    /// The kind of an imported event's command, if the driver tells. It is asked once, at the
    /// import, and does not wait.
    fn command(&self) -> Option<ur_command_t> {
        None
    }
}
