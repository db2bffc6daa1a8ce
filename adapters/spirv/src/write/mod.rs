//! Prints the IR as CUDA C++ or OpenCL C.
//!
//! Each value is a variable, each pointer a pointer to bytes, and each branch a `goto`; a loop is
//! also a `for`, so that it can carry a hint. Integers are held unsigned and halves as their bits.
//! That is so plain that the dialects differ only in what `cuda` and `opencl` say here, and in
//! their libraries of helper functions.
//!
//! The text has no undefined behaviour where the module has none. Shifts are masked, conversions
//! are the library's, every variable is written before it is read, and any type may alias any other.

mod atomic;
mod cuda;
mod expression;
mod function;
mod image;
mod kernel;
mod library;
mod opencl;
mod statement;
mod text;
mod variable;

pub use variable::symbol as variable_symbol;

use crate::budget::SOURCE_BYTES;
use crate::ir::{AtomicOp, BuiltIn, Combiner, Group, Scan, Type, VariableId};
use crate::read::Linked;
use crate::{Buffer, Dialect, Options, Result, Translation};
use library::Library;
use std::collections::{HashMap, HashSet};

/// What is particular to a dialect.
trait Language {
    fn library(&self) -> &'static Library;

    /// The macros that come before the library's.
    fn settings(&self) -> String;

    /// The kernel's name in the source.
    fn symbol(&self, name: &str, index: usize) -> String;

    /// How a kernel takes a block of local memory. `static_bytes` of dynamic memory come before it.
    fn local_argument(&self, name: &str, alignment: u64, static_bytes: u64) -> Argument;

    /// A struct argument that needs more alignment than this is copied first.
    fn max_argument_alignment(&self) -> u64;

    /// What a kernel takes after its own arguments, and the statements that unpack it.
    fn hidden_arguments(&self, takes_buffer: bool) -> Vec<Argument>;

    /// A kernel's local variables go into dynamic memory if they take more than this.
    fn max_static_local_bytes(&self) -> u64;

    /// Whether the function that reads this built-in needs the kernel's `launch`.
    fn needs_launch(&self, built_in: BuiltIn) -> bool;

    /// The library's function for a reduction or a scan, if it has a quicker one than its general.
    fn special_combine(
        &self,
        group: Group,
        combiner: Combiner,
        scan: Scan,
        ty: Type,
    ) -> Option<&'static str>;

    /// Whether an atomic is an instruction. Otherwise it is a loop around a compare-exchange.
    fn has_atomic(&self, op: AtomicOp, ty: Type) -> bool;

    /// Whether such an instruction can acquire and release. Otherwise it is put between fences.
    fn has_ordered_atomics(&self) -> bool;
}

/// A parameter of a kernel, and the statement that makes it usable.
struct Argument {
    declaration: String,
    unpacking: Option<String>,
}

/// A source that kernels are added to.
pub struct Source<'a> {
    linked: &'a Linked,
    buffer: &'a Buffer,
    options: Options,
    language: Box<dyn Language>,
    text: String,
    declared_variables: HashSet<VariableId>,
    /// The name of each function, by its text. Kernels that call the same function share it.
    functions: HashMap<String, String>,
    has_lines: bool,
    keeps_denormals: bool,
}

impl<'a> Source<'a> {
    pub fn new(linked: &'a Linked, buffer: &'a Buffer, options: Options) -> Self {
        let language: Box<dyn Language> = match options.dialect {
            Dialect::Cuda => Box::new(cuda::Cuda),
            Dialect::OpenCl {
                has_generic_space,
                has_sub_groups,
                most_sub_groups,
            } => Box::new(opencl::OpenCl {
                has_generic_space,
                has_sub_groups,
                most_sub_groups,
            }),
        };
        Self {
            linked,
            buffer,
            options,
            language,
            text: String::new(),
            declared_variables: HashSet::new(),
            functions: HashMap::new(),
            has_lines: false,
            keeps_denormals: false,
        }
    }

    pub fn check_size(&self) -> Result {
        ensure!(
            self.text.len() <= SOURCE_BYTES,
            "the translation exceeds the limit of {} MiB",
            SOURCE_BYTES >> 20
        );
        Ok(())
    }

    /// The source with the helper functions that it calls.
    pub fn finish(self) -> Translation {
        let helpers = self.language.library().definitions_for(&self.text);
        let mut compiler_options = Vec::new();
        if self.options.is_cuda() && self.options.prefers_speed && !self.keeps_denormals {
            compiler_options.extend(cuda::FAST_MATH_OPTIONS);
        }
        Translation {
            source: format!(
                "{}{helpers}// The program.\n{}",
                self.language.settings(),
                self.text
            ),
            has_lines: self.has_lines,
            compiler_options,
            ..Translation::default()
        }
    }
}
