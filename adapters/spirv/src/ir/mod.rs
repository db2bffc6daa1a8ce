//! The typed SSA form that lies between the reader and the writers.
//!
//! Every value is a scalar: the reader takes vectors, structs and very wide integers apart. Memory
//! has no types, so a pointer only knows its address space. Blocks have parameters in place of
//! phis. A definition dominates its uses, and each operation has the operands that `validate`
//! asks for; every pass may rely on both and must keep them true.

mod builder;
mod fold;
mod graph;
mod image;
mod op;
mod rewrite;
mod types;
mod validate;

pub use builder::Builder;
pub use graph::{Dominators, Graph, Loops};
pub use image::*;
pub use op::*;
pub use rewrite::rewrite;
pub use types::*;
pub use validate::definitions_dominate_uses;

use std::collections::{BTreeMap, BTreeSet, HashMap};

/// An index into [`Function::blocks`].
pub type BlockId = usize;
/// An index into [`Function::slots`].
pub type SlotId = usize;
/// An index into [`Unit::functions`].
pub type FunctionId = usize;
/// The key of a variable, which is the same in all kernels of a program.
pub type VariableId = u32;

pub const ENTRY: BlockId = 0;

/// One kernel, and the functions that it calls.
#[derive(Default)]
pub struct Unit {
    /// A function comes after those that it calls, so the kernel is the last.
    pub functions: Vec<Function>,
    pub parameters: Vec<Parameter>,
    /// In OpenCL C, the words of the samplers that are constants.
    pub literal_samplers: BTreeSet<u32>,
    /// The source files that [`Line`]s refer to.
    pub files: Vec<String>,
}

impl Unit {
    pub fn kernel(&self) -> &Function {
        self.functions.last().expect("a unit has its kernel")
    }

    /// The variables that the code names, in order.
    pub fn variables(&self) -> Vec<VariableId> {
        let mut found: Vec<_> = self
            .functions
            .iter()
            .flat_map(Function::variables)
            .collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// One argument of a kernel, as the driver passes it.
#[derive(Clone, Copy)]
pub enum Parameter {
    /// A number, or a pointer to global memory. It is the next parameter of the kernel's function.
    Scalar {
        is_restrict: bool,
    },
    /// A block of local memory. Its address is the next parameter of the kernel's function.
    Local {
        alignment: u64,
    },
    /// A struct or a vector, whose bytes are this slot.
    Bytes(SlotId),
    /// An image of OpenCL C. The function knows it only by its number, as it does a sampler.
    Image(ImageType),
    Sampler,
}

/// The variables that lie outside functions. Those that cannot be translated are left out.
pub type Variables = BTreeMap<VariableId, Variable>;

pub struct Variable {
    pub space: Space,
    pub bytes: u64,
    pub alignment: u64,
    pub is_read_only: bool,
    /// There is none if the variable starts undefined.
    pub contents: Option<Contents>,
}

impl Variable {
    pub fn addresses(&self) -> &[Relocation] {
        self.contents.as_ref().map_or(&[], |known| &known.addresses)
    }

    /// The first bytes. Those after them are zero.
    pub fn leading_bytes(&self) -> &[u8] {
        self.contents.as_ref().map_or(&[], |known| &known.bytes)
    }
}

#[derive(Default)]
pub struct Contents {
    /// What lies beyond these is zero.
    pub bytes: Vec<u8>,
    pub addresses: Vec<Relocation>,
}

/// A pointer in a variable's first contents.
#[derive(Clone, Copy)]
pub struct Relocation {
    pub at: u64,
    pub target: VariableId,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Constants and fixed addresses have no definition, so they can be used anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// An instruction's result, or a block's parameter.
    Defined,
    /// The bits of a constant, extended with zeros.
    Constant(u64),
    Address(Address),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Base,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    Slot(SlotId),
    Variable(VariableId, Space),
}

impl Base {
    pub fn space(self) -> Space {
        match self {
            Self::Slot(_) => Space::Private,
            Self::Variable(_, space) => space,
        }
    }
}

/// Private memory of a function.
#[derive(Clone, Copy)]
pub struct Slot {
    pub bytes: u64,
    pub alignment: u64,
    /// It starts with the bytes of a kernel's argument.
    pub is_argument: bool,
}

/// A place in the user's source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub file: usize,
    pub number: u32,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
    pub line: Option<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unroll {
    Fully,
    Times(u32),
    Never,
}

#[derive(Clone, Default)]
pub struct Block {
    pub parameters: Vec<Value>,
    pub instructions: Vec<Instruction>,
    pub terminator: Terminator,
    /// The hint for the loop that this block starts, or else for the one that it repeats.
    pub unroll: Option<Unroll>,
}

#[derive(Clone, Default)]
pub struct Terminator {
    pub kind: Exit,
    pub operands: Vec<Value>,
    pub edges: Vec<Edge>,
}

impl Terminator {
    pub fn jump(edge: Edge) -> Self {
        Self {
            kind: Exit::Jump,
            operands: Vec::new(),
            edges: vec![edge],
        }
    }

    pub fn leave(results: Vec<Value>) -> Self {
        Self {
            kind: Exit::Return,
            operands: results,
            edges: Vec::new(),
        }
    }

    /// Its operands, and the arguments of its edges.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        let arguments = self.edges.iter().flat_map(|edge| &edge.arguments);
        self.operands.iter().chain(arguments).copied()
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let arguments = self.edges.iter_mut().flat_map(|edge| &mut edge.arguments);
        self.operands.iter_mut().chain(arguments)
    }
}

#[derive(Clone, Default, PartialEq)]
pub enum Exit {
    /// Returns the operands.
    Return,
    Jump,
    /// Takes the first edge if the operand is true, and otherwise the second.
    Branch,
    /// Takes the edge of the number that equals the operand, and otherwise the last one.
    Switch(Vec<u64>),
    /// A valid program gets here only after a failed assertion.
    #[default]
    Unreachable,
}

impl Exit {
    /// Which edge a branch or a switch takes if its operand has these bits.
    pub fn edge_for(&self, bits: u64) -> usize {
        match self {
            Self::Switch(numbers) => {
                let position = numbers.iter().position(|&number| number == bits);
                position.unwrap_or(numbers.len())
            }
            _ => usize::from(bits == 0),
        }
    }
}

#[derive(Clone)]
pub struct Edge {
    pub target: BlockId,
    pub arguments: Vec<Value>,
}

impl Edge {
    /// An edge to a block that has no parameters.
    pub fn to(target: BlockId) -> Self {
        Self {
            target,
            arguments: Vec::new(),
        }
    }
}

/// A function's parameters are those of its entry block, to which no edge leads.
#[derive(Clone)]
pub struct Function {
    pub blocks: Vec<Block>,
    pub returns: Vec<Type>,
    pub slots: Vec<Slot>,
    /// The slots that nothing writes to, and their bytes. Only the last pass adds any.
    pub tables: BTreeMap<SlotId, Vec<u8>>,
    /// The source asks that it not be inlined.
    pub is_no_inline: bool,
    types: Vec<Type>,
    origins: Vec<Origin>,
    interned: HashMap<(Type, Origin), Value>,
}

impl Default for Function {
    fn default() -> Self {
        Self {
            blocks: vec![Block::default()],
            returns: Vec::new(),
            slots: Vec::new(),
            tables: BTreeMap::new(),
            is_no_inline: false,
            types: Vec::new(),
            origins: Vec::new(),
            interned: HashMap::new(),
        }
    }
}

impl Function {
    pub fn value_count(&self) -> usize {
        self.types.len()
    }

    pub fn values(&self) -> impl Iterator<Item = Value> + use<> {
        (0..self.types.len() as u32).map(Value)
    }

    pub fn ty(&self, value: Value) -> Type {
        self.types[value.index()]
    }

    pub fn types_of(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    /// The caller must then make the value's definition and its uses fit the new type.
    pub fn retype(&mut self, value: Value, ty: Type) {
        self.interned.remove(&(self.ty(value), self.origin(value)));
        self.types[value.index()] = ty;
    }

    pub fn origin(&self, value: Value) -> Origin {
        self.origins[value.index()]
    }

    pub fn constant_bits(&self, value: Value) -> Option<u64> {
        match self.origin(value) {
            Origin::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn address_of(&self, value: Value) -> Option<Address> {
        match self.origin(value) {
            Origin::Address(address) => Some(address),
            _ => None,
        }
    }

    /// A new value if the origin is a definition, and otherwise the one that stands for it.
    pub fn value(&mut self, ty: Type, origin: Origin) -> Value {
        let next = Value(self.types.len() as u32);
        let value = match origin {
            Origin::Defined => next,
            _ => *self.interned.entry((ty, origin)).or_insert(next),
        };
        if value == next {
            self.types.push(ty);
            self.origins.push(origin);
        }
        value
    }

    pub fn add_block(&mut self, parameter_types: &[Type]) -> BlockId {
        self.blocks.push(Block::default());
        let block = self.blocks.len() - 1;
        for &ty in parameter_types {
            self.add_parameter(block, ty);
        }
        block
    }

    pub fn add_parameter(&mut self, block: BlockId, ty: Type) -> Value {
        let parameter = self.value(ty, Origin::Defined);
        self.blocks[block].parameters.push(parameter);
        parameter
    }

    pub fn parameter_types(&self, block: BlockId) -> Vec<Type> {
        self.types_of(&self.blocks[block].parameters)
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    /// Every operand and argument, as often as it is used.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        let operands = self.instructions().flat_map(|each| &each.operands).copied();
        operands.chain(self.blocks.iter().flat_map(|block| block.terminator.uses()))
    }

    pub fn variables(&self) -> impl Iterator<Item = VariableId> {
        self.uses()
            .filter_map(|value| match self.address_of(value)?.base {
                Base::Variable(id, _) => Some(id),
                Base::Slot(_) => None,
            })
    }

    pub fn slot_of(&self, pointer: Value) -> Option<SlotId> {
        match self.address_of(pointer)?.base {
            Base::Slot(slot) => Some(slot),
            Base::Variable(..) => None,
        }
    }

    pub fn used_slots(&self) -> BTreeSet<SlotId> {
        self.uses()
            .filter_map(|value| self.slot_of(value))
            .collect()
    }

    /// The function of each call.
    pub fn callees(&self) -> impl Iterator<Item = FunctionId> {
        self.instructions()
            .filter_map(|instruction| match instruction.op {
                Op::Call(callee) => Some(callee),
                _ => None,
            })
    }

    /// A measure of how much code it is.
    pub fn size(&self) -> usize {
        let sizes = self.blocks.iter().map(|block| 1 + block.instructions.len());
        sizes.sum()
    }
}
