//! A SPIR-V kernel that applies a list of instructions to many operands, and its launch.
//!
//! Each work-item has a row of 64-bit slots. The row starts with its operands, and the kernel
//! writes each scalar of each result to the low bytes of the next slot.

use spirv::{AddressingModel, BuiltIn, Capability, Decoration, ExecutionModel, MemoryModel};
use spirv::{FPFastMathMode, Op, OpenclStd100Op, StorageClass};
use std::collections::HashMap;
use ur_conformance::prelude::*;

/// A row starts with these operands: four of the kernel's type, and an `int`.
pub type Operands = [u64; 5];
pub const INT_SLOT: usize = 4;

/// The number of work-items must be a multiple of this.
pub const GROUP_SIZE: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Int(u32),
    Float(u32),
}

#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    Core(Op),
    Standard(OpenclStd100Op),
}

impl From<Op> for Instruction {
    fn from(op: Op) -> Self {
        Self::Core(op)
    }
}

impl From<OpenclStd100Op> for Instruction {
    fn from(name: OpenclStd100Op) -> Self {
        Self::Standard(name)
    }
}

#[derive(Clone, Copy)]
pub enum Argument {
    /// The operand in this slot.
    Slot(usize),
    /// A vector of the operands in these slots.
    Vector(&'static [usize]),
    /// Where a second result of the kernel's type goes.
    Output,
    /// Where a second result that is an `int` goes.
    IntOutput,
}

#[derive(Clone, Copy)]
pub enum Returns {
    Scalar,
    Int,
    Vector(u32),
}

#[derive(Clone, Copy)]
pub struct Call {
    pub instruction: Instruction,
    pub arguments: &'static [Argument],
    pub returns: Returns,
}

impl Call {
    /// How many slots its results take. A second result follows the first.
    pub fn slot_count(&self) -> usize {
        match (self.returns, self.arguments.last()) {
            (Returns::Vector(length), _) => length as usize,
            (_, Some(Argument::Output | Argument::IntOutput)) => 2,
            _ => 1,
        }
    }
}

/// Gives the slots of results for each set of operands.
pub fn run(
    rig: &Rig,
    scalar: Scalar,
    flags: FPFastMathMode,
    calls: &[Call],
    operands: &[Operands],
) -> Vec<Vec<u64>> {
    let first_result = INT_SLOT + 1;
    let row_length = first_result + calls.iter().map(Call::slot_count).sum::<usize>();
    let mut assembler = Assembler::new(scalar, row_length);
    let mut slot = first_result;
    for call in calls {
        assembler.call(call, flags, slot);
        slot += call.slot_count();
    }
    let program = rig.build(&assembler.finish());
    let kernel = make!(urKernelCreate(program, c"sweep".as_ptr()));

    let mut rows = vec![0; operands.len() * row_length];
    for (row, operands) in rows.chunks_mut(row_length).zip(operands) {
        row[..first_result].copy_from_slice(operands);
    }
    let rows = rig.buffer(&rows);
    rig.launch(kernel, [rows.into()])
        .over(&[operands.len()])
        .in_groups(&[GROUP_SIZE])
        .run();
    rig.read::<u64>(rows)
        .chunks(row_length)
        .map(|row| row[first_result..].to_vec())
        .collect()
}

type Id = u32;

const INSTRUCTION_SET: Id = 1;
const KERNEL: Id = 2;
const GLOBAL_ID: Id = 3;

/// The sections of a module that grow as its one function is written.
struct Assembler {
    scalar: Scalar,
    decorations: Vec<u32>,
    declarations: Vec<u32>,
    body: Vec<u32>,
    /// Types and constants by their opcode and operands, since each is declared once.
    declared: HashMap<(Op, Vec<u32>), Id>,
    last_id: Id,
    /// The address of the work-item's row.
    row: Id,
}

fn write(section: &mut Vec<u32>, op: Op, operands: &[u32]) {
    section.push((operands.len() as u32 + 1) << 16 | op as u32);
    section.extend(operands);
}

/// A literal string, which ends with a zero and fills whole words.
fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    let (words, _) = bytes.as_chunks();
    words.iter().copied().map(u32::from_le_bytes).collect()
}

impl Assembler {
    /// Starts the kernel, and finds the work-item's row.
    fn new(scalar: Scalar, row_length: usize) -> Self {
        let mut this = Self {
            scalar,
            decorations: Vec::new(),
            declarations: Vec::new(),
            body: Vec::new(),
            declared: HashMap::new(),
            last_id: GLOBAL_ID,
            row: 0,
        };
        let long = this.scalar_type(Scalar::Int(64));
        let triple = this.declare(Op::TypeVector, &[long, 3]);
        let input = StorageClass::Input as u32;
        let variable = [
            this.declare(Op::TypePointer, &[input, triple]),
            GLOBAL_ID,
            input,
        ];
        write(&mut this.declarations, Op::Variable, &variable);
        let built_in = BuiltIn::GlobalInvocationId as u32;
        let decoration = [GLOBAL_ID, Decoration::BuiltIn as u32, built_in];
        write(&mut this.decorations, Op::Decorate, &decoration);

        let void = this.declare(Op::TypeVoid, &[]);
        let pointer = this.pointer_type(long);
        let signature = this.declare(Op::TypeFunction, &[void, pointer]);
        write(&mut this.body, Op::Function, &[void, KERNEL, 0, signature]);
        let rows = this.compute(Op::FunctionParameter, pointer, &[]);
        let label = this.new_id();
        write(&mut this.body, Op::Label, &[label]);
        let ids = this.compute(Op::Load, triple, &[GLOBAL_ID]);
        let item = this.compute(Op::CompositeExtract, long, &[ids, 0]);
        let row_length = this.constant(row_length);
        let start = this.compute(Op::IMul, long, &[item, row_length]);
        this.row = this.compute(Op::PtrAccessChain, pointer, &[rows, start]);
        this
    }

    fn new_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    fn declare(&mut self, op: Op, operands: &[u32]) -> Id {
        let key = (op, operands.to_vec());
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.new_id();
        let mut words = operands.to_vec();
        // A constant's type comes before its id.
        words.insert(usize::from(op == Op::Constant), id);
        write(&mut self.declarations, op, &words);
        self.declared.insert(key, id);
        id
    }

    fn scalar_type(&mut self, scalar: Scalar) -> Id {
        match scalar {
            Scalar::Int(bits) => self.declare(Op::TypeInt, &[bits, 0]),
            Scalar::Float(bits) => self.declare(Op::TypeFloat, &[bits]),
        }
    }

    fn pointer_type(&mut self, pointee: Id) -> Id {
        let global = StorageClass::CrossWorkgroup as u32;
        self.declare(Op::TypePointer, &[global, pointee])
    }

    fn constant(&mut self, value: usize) -> Id {
        let long = self.scalar_type(Scalar::Int(64));
        self.declare(Op::Constant, &[long, value as u32, 0])
    }

    fn compute(&mut self, op: Op, result_type: Id, operands: &[u32]) -> Id {
        let id = self.new_id();
        write(&mut self.body, op, &[&[result_type, id], operands].concat());
        id
    }

    /// The address of a slot, as a pointer to this type.
    fn address(&mut self, slot: usize, pointee: Id) -> Id {
        let long = self.scalar_type(Scalar::Int(64));
        let slot_pointer = self.pointer_type(long);
        let index = self.constant(slot);
        let address = self.compute(Op::PtrAccessChain, slot_pointer, &[self.row, index]);
        if pointee == long {
            return address;
        }
        let pointer = self.pointer_type(pointee);
        self.compute(Op::Bitcast, pointer, &[address])
    }

    fn load(&mut self, slot: usize, value_type: Id) -> Id {
        let address = self.address(slot, value_type);
        self.compute(Op::Load, value_type, &[address])
    }

    fn store(&mut self, slot: usize, value_type: Id, value: Id) {
        let address = self.address(slot, value_type);
        write(&mut self.body, Op::Store, &[address, value]);
    }

    fn argument(&mut self, argument: Argument, second_slot: usize) -> Id {
        let scalar = self.scalar_type(self.scalar);
        let int = self.scalar_type(Scalar::Int(32));
        match argument {
            Argument::Slot(INT_SLOT) => self.load(INT_SLOT, int),
            Argument::Slot(slot) => self.load(slot, scalar),
            Argument::Vector(slots) => {
                let vector = self.declare(Op::TypeVector, &[scalar, slots.len() as u32]);
                let components = Vec::from_iter(slots.iter().map(|&slot| self.load(slot, scalar)));
                self.compute(Op::CompositeConstruct, vector, &components)
            }
            Argument::Output => self.address(second_slot, scalar),
            Argument::IntOutput => self.address(second_slot, int),
        }
    }

    /// Writes the call, and stores its results from `slot` on.
    fn call(&mut self, call: &Call, flags: FPFastMathMode, slot: usize) {
        let scalar = self.scalar_type(self.scalar);
        let result_type = match call.returns {
            Returns::Scalar => scalar,
            Returns::Int => self.scalar_type(Scalar::Int(32)),
            Returns::Vector(length) => self.declare(Op::TypeVector, &[scalar, length]),
        };
        let (op, mut operands) = match call.instruction {
            Instruction::Core(op) => (op, Vec::new()),
            Instruction::Standard(name) => (Op::ExtInst, vec![INSTRUCTION_SET, name as u32]),
        };
        for &argument in call.arguments {
            operands.push(self.argument(argument, slot + 1));
        }
        let result = self.compute(op, result_type, &operands);
        if !flags.is_empty() {
            let decoration = [result, Decoration::FPFastMathMode as u32, flags.bits()];
            write(&mut self.decorations, Op::Decorate, &decoration);
        }

        let Returns::Vector(length) = call.returns else {
            return self.store(slot, result_type, result);
        };
        for index in 0..length {
            let component = self.compute(Op::CompositeExtract, scalar, &[result, index]);
            self.store(slot + index as usize, scalar, component);
        }
    }

    fn finish(mut self) -> Vec<u8> {
        write(&mut self.body, Op::Return, &[]);
        write(&mut self.body, Op::FunctionEnd, &[]);

        let mut capabilities = vec![
            Capability::Addresses,
            Capability::Kernel,
            Capability::Int64,
            Capability::BitInstructions,
        ];
        capabilities.extend(match self.scalar {
            Scalar::Int(8) => Some(Capability::Int8),
            Scalar::Int(16) => Some(Capability::Int16),
            Scalar::Float(16) => Some(Capability::Float16),
            Scalar::Float(64) => Some(Capability::Float64),
            _ => None,
        });
        let version_1_0 = 0x1_0000;
        let mut module = vec![spirv::MAGIC_NUMBER, version_1_0, 0, self.last_id + 1, 0];
        for capability in capabilities {
            write(&mut module, Op::Capability, &[capability as u32]);
        }
        let extension = string("SPV_KHR_bit_instructions");
        write(&mut module, Op::Extension, &extension);
        let import = [vec![INSTRUCTION_SET], string("OpenCL.std")].concat();
        write(&mut module, Op::ExtInstImport, &import);
        let models = [
            AddressingModel::Physical64 as u32,
            MemoryModel::OpenCL as u32,
        ];
        write(&mut module, Op::MemoryModel, &models);
        let kernel = vec![ExecutionModel::Kernel as u32, KERNEL];
        let entry_point = [kernel, string("sweep"), vec![GLOBAL_ID]].concat();
        write(&mut module, Op::EntryPoint, &entry_point);

        let words = [module, self.decorations, self.declarations, self.body].concat();
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }
}
