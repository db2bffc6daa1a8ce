//! Command buffers that the driver replays as a whole.
//!
//! The SDK records the commands, and offers them to the adapter when the program finalizes the
//! command buffer or instantiates a captured graph. It holds that object's lock around every call
//! here. Events, host tasks and semaphores stay with the SDK, which offers what lies between them.

use crate::backend::{Backend, Native};
use crate::command::{Launch, Node};
use crate::{Error, Result};
use std::any::Any;

/// Makes the driver's graphs. See [`Context::graphs`](crate::backend::Context::graphs).
pub trait Graphs<B: Backend> {
    /// Turns a command buffer into a graph, or returns `None` to have the SDK replay it.
    ///
    /// The objects and memory that the nodes name outlive the graph, though its runs may still be
    /// pending when they go. It does not wait, and must work while other threads free memory.
    fn compile(&self, device: &B::Device, nodes: &[Node<B>]) -> Result<Option<Box<dyn Graph<B>>>>;

    /// Makes an empty graph that the program fills through its native handle. It does not wait.
    fn create_empty(&self, device: &B::Device) -> Result<Box<dyn Graph<B>>>;
}

/// Commands that the driver has recorded, which
/// [`Command::Graph`](crate::command::Command::Graph) runs. It may be dropped while runs are
/// pending.
pub trait Graph<B: Backend>: Native + Any {
    /// Ends the recording of a graph from [`Graphs::create_empty`]. It is called once, before the
    /// graph is run or becomes a node of another, and does not wait.
    fn finalize(&mut self) -> Result;

    /// Replaces the launch of the node with this index, for later runs only. It does not wait for
    /// the runs that are pending. After `UR_RESULT_ERROR_UNSUPPORTED_FEATURE`, the SDK compiles
    /// the nodes again instead.
    fn update(&self, _node: usize, _launch: &Launch<B>) -> Result {
        Err(Error::unsupported("updating a command buffer"))
    }

    /// The driver's handle for the form of the graph that runs, if that is an object of its own.
    /// It is valid while this graph lives, and this does not wait.
    fn native_executable(&self) -> Result<usize> {
        self.native()
    }
}
