//! Reads SPIR-V into the IR, one kernel at a time.
//!
//! The reader is closed: each instruction, decoration, execution mode and capability is
//! implemented, listed as a harmless hint, or an error. `dispatch` lists the instructions, and the
//! files that it calls each read one family of them.

mod arithmetic;
mod atomic;
mod ballot;
mod built_in;
mod call;
mod capabilities;
mod compare;
mod composite;
mod constants;
mod convert;
mod copy;
mod decorations;
mod dispatch;
mod flow;
mod geometry;
mod group;
mod image;
mod instruction;
mod intrinsics;
mod kernel;
mod lines;
mod linked;
mod memory;
mod modes;
mod opencl_std;
mod reader;
mod types;
mod wide;

pub use constants::Named;
pub use instruction::Instruction;
pub use kernel::read_kernel;
pub use linked::{EntryPoint, Linked};
pub use modes::Modes;

use crate::Options;
use crate::budget::Budget;
use crate::ir::{FunctionId, Unit};
use instruction::Id;
use reader::Reader;
use std::collections::HashMap;

/// What the files that read instructions all need.
mod prelude {
    pub use super::instruction::{Id, Instruction};
    pub(super) use super::reader::{Reader, Values};
    pub use crate::Result;
    pub use crate::ir::IntegerOp::*;
    pub use crate::ir::{
        Access, Builder, Comparison, Conversion, F16, F32, F64, Group, Op as Ir, Precision, Space,
        Type, U8, U32, U64, Value,
    };
    pub use spirv::Op;
}

/// What the readers of one kernel's functions share.
struct Context<'a> {
    linked: &'a Linked,
    options: Options,
    modes: Modes,
    budget: &'a Budget,
    unit: Unit,
    /// The functions that are in the unit already.
    finished: HashMap<Id, FunctionId>,
    /// The functions that are being read, from the kernel inwards.
    callers: Vec<call::Caller>,
}

impl<'a> Context<'a> {
    fn new(linked: &'a Linked, options: Options, modes: Modes, budget: &'a Budget) -> Self {
        Self {
            linked,
            options,
            modes,
            budget,
            unit: Unit::default(),
            finished: HashMap::new(),
            callers: Vec::new(),
        }
    }
}
