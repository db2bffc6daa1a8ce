//! Writes the source text. A function is written when a kernel first needs it.

mod arithmetic;
mod atomic;
mod body;
mod composite;
mod convert;
mod flow;
mod geometry;
mod group;
mod imports;
mod kernel;
mod leaf;
mod memory;
mod opencl_std;
mod print;
mod spaces;
mod variable;

use crate::instruction::Id;
use crate::linked::Linked;
use crate::types::Space;
use crate::{Dialect, Error, Result, Translation, library};
use std::collections::{BTreeSet, HashMap};

const SOURCE_BYTES: usize = 64 << 20;
const CALL_DEPTH: usize = 64;

/// What every file here needs.
mod prelude {
    pub use super::body::Body;
    pub use super::leaf::{Leaf, View};
    pub use crate::instruction::{Id, Instruction};
    pub use crate::types::{HALF, Scalar, Space};
    pub use crate::{Dialect, Result};
    pub use spirv::Op;
}

/// What only a kernel can declare, and so passes down to the functions that use it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Implicit {
    Launch,
    Buffer,
    /// Local memory for work-group collectives.
    Scratch,
    Local(Id),
}

impl Implicit {
    fn name(self) -> String {
        match self {
            Self::Launch => "launch".into(),
            Self::Buffer => "buffer".into(),
            Self::Scratch => "scratch".into(),
            Self::Local(id) => format!("shared{id}"),
        }
    }

    fn parameter(self) -> String {
        let ty = match self {
            Self::Launch => "Launch",
            Self::Buffer => "global_ptr",
            _ => "local_ptr",
        };
        format!("{ty} {}", self.name())
    }
}

/// What a function and those that it calls do.
#[derive(Clone, Default)]
pub struct Needs {
    implicit: BTreeSet<Implicit>,
    /// Without a generic address space, a pointer of unknown origin is taken as global.
    /// That is sound unless both of these happen: this is the first instruction that relies on it...
    trusts_generic: Option<String>,
    /// ...and here a private or local pointer loses its origin.
    loses_origin: bool,
}

/// One of the forms in which a function is written.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Form {
    function: Id,
    is_exact: bool,
    /// Where its pointer parameters lead.
    spaces: Vec<Option<Space>>,
}

pub struct Program<'a> {
    linked: &'a Linked<'a>,
    dialect: Dialect,
    output: Translation,
    /// The name and needs of each function that is written.
    written: HashMap<Form, (String, Needs)>,
    calls: Vec<Id>,
    /// Each global variable that is declared, with its offset in the buffer if it lies there.
    placed: HashMap<Id, Option<usize>>,
    spent: usize,
    shares_buffer: bool,
}

impl Program<'_> {
    fn has_generic_space(&self) -> bool {
        !matches!(
            self.dialect,
            Dialect::OpenCl {
                has_generic_space: false,
                ..
            }
        )
    }

    /// Bounds the time and memory that a small module can take.
    fn spend(&mut self, bytes: usize) -> Result {
        self.spent = self.spent.saturating_add(bytes);
        ensure!(
            self.spent <= SOURCE_BYTES,
            "the translation exceeds the limit of {} MiB",
            SOURCE_BYTES >> 20
        );
        Ok(())
    }

    fn function(&mut self, form: Form) -> Result<(String, Needs)> {
        if !self.written.contains_key(&form) {
            ensure!(
                !self.calls.contains(&form.function),
                "a function calls itself"
            );
            ensure!(
                self.calls.len() < CALL_DEPTH,
                "calls nest more than {CALL_DEPTH} deep"
            );
            self.calls.push(form.function);
            let written = body::Body::new(self, form.is_exact).function(&form)?;
            self.calls.pop();
            self.written.insert(form.clone(), written);
        }
        Ok(self.written[&form].clone())
    }
}

pub fn program(
    linked: &Linked,
    dialect: Dialect,
    shares_buffer: bool,
    wants: impl Fn(&str) -> bool,
) -> Result<Translation> {
    let (output, written, placed) = Default::default();
    let mut program = Program {
        linked,
        dialect,
        output,
        written,
        calls: Vec::new(),
        placed,
        spent: 0,
        shares_buffer,
    };
    if shares_buffer {
        program.place_all();
    }
    for (name, function) in linked.kernels.iter().filter(|kernel| wants(&kernel.0)) {
        let is_exact = linked
            .modes
            .get(function)
            .is_some_and(|modes| modes.is_exact);
        let kernel = body::Body::new(&mut program, is_exact).kernel(name, *function);
        kernel.map_err(|cause| Error(format!("cannot translate the kernel {name:?}: {cause}")))?;
    }
    program.publish_variables()?;
    let mut output = program.output;
    output.source = library::with_definitions(&output.source, dialect);
    Ok(output)
}
