//! Writes a program as SPIR-V assembly: its functions, their blocks, and the phis where they join.
//!
//! The text has no merge instructions. Its form varies with the seed in ways that must not matter:
//! each variable is either a stack slot or a chain of phis, and the blocks may be in any order that
//! SPIR-V allows.

use super::program::*;
use crate::buffer::{INPUTS_PER_ITEM, RESULTS_OFFSET};
use crate::random::Random;
use std::collections::BTreeSet;

/// The name of a value or a label, with its `%`.
pub type Id = String;

pub struct BasicBlock {
    pub label: Id,
    pub lines: Vec<String>,
    /// The block whose branch was the first to reach this one.
    first_predecessor: usize,
}

/// A label, and the branches to it that have been written.
pub struct Join {
    pub label: Id,
    pub edges: Vec<Edge>,
}

pub struct Edge {
    from: usize,
    variables: Vec<Id>,
}

pub struct Writer<'a> {
    pub program: &'a Program,
    random: &'a Random,
    id_count: usize,
    constants: BTreeSet<u32>,
    pub is_on_stack: [bool; VARIABLE_COUNT],
    // The rest describes the function that is being written.
    pub blocks: Vec<BasicBlock>,
    /// Each variable's slot or present value.
    pub variables: Vec<Id>,
    pub regions: Vec<Join>,
    pub finished_rounds: Id,
    /// Where the kernel stores its result. Other functions return it.
    result_address: Option<Id>,
}

pub fn module(program: &Program, name: &str, random: &Random) -> String {
    let mut writer = Writer {
        program,
        random,
        id_count: 0,
        constants: BTreeSet::new(),
        is_on_stack: std::array::from_fn(|_| random.one_in(3)),
        blocks: Vec::new(),
        variables: Vec::new(),
        regions: Vec::new(),
        finished_rounds: Id::new(),
        result_address: None,
    };
    let (kernel, helpers) = program.functions.split_last().unwrap();
    let mut functions = String::new();
    for (index, body) in helpers.iter().enumerate() {
        functions += &writer.helper(index, body);
    }
    functions += &writer.kernel(kernel);

    let mut text = include_str!("head.spvasm")
        .replace("$NAME", name)
        .replace("$SUB_GROUP_SIZE", &program.sub_group_size.to_string());
    for constant in writer.constants {
        text += &format!("%c{constant} = OpConstant %u32 {constant}\n");
    }
    text + &functions
}

impl Writer<'_> {
    fn id(&mut self, kind: &str) -> Id {
        self.id_count += 1;
        format!("%{kind}{}", self.id_count)
    }

    pub fn constant(&mut self, value: impl TryInto<u32>) -> Id {
        let value = value.try_into().ok().expect("a constant has 32 bits");
        self.constants.insert(value);
        format!("%c{value}")
    }

    pub fn line(&mut self, line: impl Into<String>) {
        self.blocks.last_mut().unwrap().lines.push(line.into());
    }

    /// Adds an instruction that has a result.
    pub fn value(&mut self, instruction: impl AsRef<str>) -> Id {
        let id = self.id("v");
        self.line(format!("{id} = {}", instruction.as_ref()));
        id
    }

    /// Adds an instruction on a `u32` and a constant.
    pub fn with_constant(&mut self, opcode: &str, left: &str, right: impl TryInto<u32>) -> Id {
        let right = self.constant(right);
        self.value(format!("{opcode} %u32 {left} {right}"))
    }

    /// The first dimension of a built-in variable, as a `u32`.
    pub fn first_dimension(&mut self, variable: &str) -> Id {
        let all = self.value(format!("OpLoad %u64x3 {variable}"));
        let first = self.value(format!("OpCompositeExtract %u64 {all} 0"));
        self.value(format!("OpUConvert %u32 {first}"))
    }

    pub fn read(&mut self, variable: usize) -> Id {
        let id = self.variables[variable].clone();
        if self.is_on_stack[variable] {
            return self.value(format!("OpLoad %u32 {id}"));
        }
        id
    }

    pub fn write(&mut self, variable: usize, value: Id) {
        if self.is_on_stack[variable] {
            self.line(format!("OpStore {} {value}", self.variables[variable]));
        } else {
            self.variables[variable] = value;
        }
    }

    fn helper(&mut self, index: usize, body: &Block) -> String {
        let control = self.random.pick(&["None", "DontInline"]);
        let mut text = format!("\n%function{index} = OpFunction %u32 {control} %function_type\n");
        self.start_function();
        for variable in 0..VARIABLE_COUNT {
            let parameter = self.id("parameter");
            text += &format!("{parameter} = OpFunctionParameter %u32\n");
            self.write(variable, parameter);
        }
        text + &self.finish_function(body)
    }

    fn kernel(&mut self, body: &Block) -> String {
        self.start_function();
        let item = self.first_dimension("%global_ids");
        let inputs = self.with_constant("OpIMul", &item, 2 * INPUTS_PER_ITEM);
        for variable in 0..VARIABLE_COUNT {
            let address = self.word_of_buffer(&inputs, 2 * variable);
            let input = self.value(format!("OpLoad %u32 {address}"));
            self.write(variable, input);
        }
        self.result_address = Some(self.word_of_buffer(&item, RESULTS_OFFSET / 4));
        let head = "\n%kernel = OpFunction %void None %kernel_type\n\
                    %buffer = OpFunctionParameter %global_u32\n";
        head.to_owned() + &self.finish_function(body)
    }

    fn word_of_buffer(&mut self, index: &str, offset: usize) -> Id {
        let index = self.with_constant("OpIAdd", index, offset);
        self.value(format!(
            "OpInBoundsPtrAccessChain %global_u32 %buffer {index}"
        ))
    }

    fn start_function(&mut self) {
        self.blocks = vec![BasicBlock {
            label: self.id("entry"),
            lines: Vec::new(),
            first_predecessor: 0,
        }];
        self.finished_rounds = self.constant(0);
        self.variables = vec![Id::new(); VARIABLE_COUNT];
        for variable in 0..VARIABLE_COUNT {
            if self.is_on_stack[variable] {
                self.variables[variable] = self.value("OpVariable %private_u32 Function");
            }
        }
    }

    fn finish_function(&mut self, body: &Block) -> String {
        self.block(body);
        self.return_hash();
        let mut text = String::new();
        for index in self.block_order() {
            let block = &self.blocks[index];
            text += &format!(
                "{} = OpLabel\n  {}\n",
                block.label,
                block.lines.join("\n  ")
            );
        }
        text + "OpFunctionEnd\n"
    }

    /// A block that comes after one of its predecessors comes after all its dominators.
    fn block_order(&self) -> Vec<usize> {
        let count = self.blocks.len();
        if self.random.one_in(2) {
            return (0..count).collect();
        }
        let mut order = vec![0];
        while order.len() < count {
            let is_ready = |index: &usize| {
                !order.contains(index) && order.contains(&self.blocks[*index].first_predecessor)
            };
            order.extend(self.random.pick_from((0..count).filter(is_ready)));
        }
        order
    }

    pub fn return_hash(&mut self) {
        let hash = self.read(HASH);
        if let Some(address) = &self.result_address {
            self.line(format!("OpStore {address} {hash}"));
            self.line("OpReturn");
        } else {
            self.line(format!("OpReturnValue {hash}"));
        }
    }

    pub fn join(&mut self, kind: &str) -> Join {
        Join {
            label: self.id(kind),
            edges: Vec::new(),
        }
    }

    /// Records that the present block branches to a join, and gives its label.
    pub fn edge_to(&self, join: &mut Join) -> Id {
        join.edges.push(Edge {
            from: self.blocks.len() - 1,
            variables: self.variables.clone(),
        });
        join.label.clone()
    }

    pub fn jump(&mut self, join: &mut Join) {
        self.line(format!("OpBranch {}", self.edge_to(join)));
    }

    pub fn fork(&mut self, test: &str, yes: &mut Join, no: &mut Join) {
        let (yes, no) = (self.edge_to(yes), self.edge_to(no));
        self.line(format!("OpBranchConditional {test} {yes} {no}"));
    }

    /// Starts the block of a join whose branches have all been written.
    pub fn enter(&mut self, join: Join) {
        let first = &join.edges[0];
        self.blocks.push(BasicBlock {
            label: join.label.clone(),
            lines: Vec::new(),
            first_predecessor: first.from,
        });
        self.variables = first.variables.clone();
        for variable in 0..VARIABLE_COUNT {
            let differs = |edge: &Edge| edge.variables[variable] != first.variables[variable];
            if join.edges.iter().any(differs) {
                let mut phi = "OpPhi %u32".to_owned();
                for edge in &join.edges {
                    let from = &self.blocks[edge.from].label;
                    phi += &format!(" {} {from}", edge.variables[variable]);
                }
                self.variables[variable] = self.value(phi);
            }
        }
    }
}
