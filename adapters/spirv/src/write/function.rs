//! A function's variables, blocks, loops and branches.

use super::{Source, text};
use crate::ir::*;
use crate::{Buffer, Options};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;
use std::ops::Range;

/// Deeper loops are plain `goto`s, since compilers limit how deeply braces nest.
const MAX_NESTED_LOOPS: usize = 32;

/// What only a kernel has, and so passes down to the functions that use it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Implicit {
    Launch,
    Buffer,
}

impl Implicit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Launch => "launch",
            Self::Buffer => "buffer",
        }
    }

    fn parameter(self) -> &'static str {
        match self {
            Self::Launch => "Launch launch",
            Self::Buffer => "global_ptr buffer",
        }
    }
}

/// A function that is in the source.
pub struct Written {
    pub name: String,
    pub implicit: BTreeSet<Implicit>,
}

/// What a function's text depends on besides the function.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub language: &'a dyn super::Language,
    pub options: Options,
    pub buffer: &'a Buffer,
    pub unit: &'a Unit,
    pub callees: &'a [Written],
    /// The lanes of a sub-group, on NVIDIA's GPUs.
    pub lanes: usize,
}

/// A loop that is written as a `for`.
struct Loop {
    positions: Range<usize>,
    unroll: Option<Unroll>,
}

pub struct Body<'a> {
    pub around: Surroundings<'a>,
    pub function: &'a Function,
    pub implicit: BTreeSet<Implicit>,
    /// It needs local memory for the collectives of a work-group.
    pub needs_scratch: bool,
    /// Values and slots are numbered as they appear, so equal functions have equal text.
    value_numbers: HashMap<Value, usize>,
    slot_numbers: BTreeMap<SlotId, usize>,
    /// The names of the variables to declare, by their type.
    variables: BTreeMap<String, Vec<String>>,
    /// Each block's place in the text, which is also the number of its label.
    positions: Vec<usize>,
    open_loops: Vec<Range<usize>>,
    line: Option<Line>,
    code: String,
}

impl<'a> Body<'a> {
    pub fn new(around: Surroundings<'a>, function: &'a Function) -> Self {
        let parameters = function.blocks[ENTRY].parameters.iter().copied();
        let mut body = Self {
            around,
            function,
            implicit: BTreeSet::new(),
            needs_scratch: false,
            value_numbers: parameters.zip(0..).collect(),
            slot_numbers: BTreeMap::new(),
            variables: BTreeMap::new(),
            positions: Vec::new(),
            open_loops: Vec::new(),
            line: None,
            code: String::new(),
        };
        body.write_blocks();
        body
    }

    /// The name of a value that has a definition.
    pub fn name(&mut self, value: Value) -> String {
        let next = self.value_numbers.len();
        let number = *self.value_numbers.entry(value).or_insert(next);
        let name = format!("v{number}");
        if number == next {
            let of_its_type = self.variables.entry(text::held(self.function.ty(value)));
            of_its_type.or_default().push(name.clone());
        }
        name
    }

    pub fn slot_name(&mut self, slot: SlotId) -> String {
        let next = self.slot_numbers.len();
        format!("slot{}", self.slot_numbers.entry(slot).or_insert(next))
    }

    pub fn statement(&mut self, statement: &str) {
        if let Some(Line { file, number }) = self.line {
            let file = text::string(self.around.unit.files[file].as_bytes());
            let _ = writeln!(self.code, "#line {number} {file}");
        }
        self.plain_line(statement);
    }

    fn plain_line(&mut self, line: &str) {
        let indent = 2 + 2 * self.open_loops.len();
        let _ = writeln!(self.code, "{:indent$}{line}", "");
    }

    /// A `goto` may not cross a declaration, so all come first.
    pub fn declarations(&self) -> String {
        let mut declarations = String::new();
        for (&id, number) in &self.slot_numbers {
            let Slot {
                bytes,
                alignment,
                is_argument,
            } = self.function.slots[id];
            if let Some(table) = self.function.tables.get(&id) {
                let entries = Vec::from_iter(table.iter().map(u8::to_string)).join(", ");
                let _ = writeln!(
                    declarations,
                    "  static const u8 slot{number}[] ALIGN({alignment}) = {{{entries}}};"
                );
            } else if !is_argument {
                let _ = writeln!(
                    declarations,
                    "  char slot{number}[{}] ALIGN({alignment});",
                    bytes.max(1)
                );
            }
        }
        for (ty, names) in &self.variables {
            for names in names.chunks(16) {
                let _ = writeln!(declarations, "  {ty} {};", names.join(", "));
            }
        }
        declarations
    }

    pub fn code(&self) -> &str {
        &self.code
    }

    fn write_blocks(&mut self) {
        let graph = Graph::of(self.function);
        let found = graph.loops();
        self.positions = found.positions(self.function.blocks.len());
        let mut loops = self.natural_loops(&graph, &found);
        for (position, &id) in found.order.iter().enumerate() {
            if id != ENTRY {
                self.plain_line(&format!("b{position}:;"));
            }
            if let Some(found) = loops
                .remove(&position)
                .filter(|_| self.open_loops.len() < MAX_NESTED_LOOPS)
            {
                match found.unroll {
                    Some(Unroll::Fully) => self.plain_line("#pragma unroll"),
                    Some(Unroll::Times(times)) => {
                        self.plain_line(&format!("#pragma unroll {times}"))
                    }
                    Some(Unroll::Never) => self.plain_line("#pragma unroll 1"),
                    None => {}
                }
                self.plain_line("for (;;) {");
                self.open_loops.push(found.positions);
            }
            let block = &self.function.blocks[id];
            for instruction in &block.instructions {
                self.line = instruction.line.or(self.line);
                self.instruction(instruction);
            }
            self.terminator(&block.terminator, position);
            while let Some(ended) = self.open_loops.pop_if(|open| open.end == position + 1) {
                self.plain_line(&format!("repeat{}:; }}", ended.start));
            }
        }
    }

    /// The loops that are entered only at their header, by the header's position.
    fn natural_loops(&self, graph: &Graph, found: &Loops) -> HashMap<usize, Loop> {
        let dominators = graph.dominators();
        let headers: BTreeSet<_> = found
            .loops
            .iter()
            .map(|range| found.order[range.start])
            .collect();
        let mut loops = HashMap::new();
        for range in &found.loops {
            let header = found.order[range.start];
            let mut blocks = found.order[range.clone()].iter();
            if blocks.all(|&block| dominators.dominates(header, block)) {
                let latches = graph.predecessors[header].iter();
                let latches = latches.filter(|from| {
                    range.contains(&self.positions[**from]) && !headers.contains(from)
                });
                let mut hinted = [&header].into_iter().chain(latches);
                let unroll = hinted.find_map(|&block| self.function.blocks[block].unroll);
                loops.insert(
                    range.start,
                    Loop {
                        positions: range.clone(),
                        unroll,
                    },
                );
            }
        }
        loops
    }

    fn terminator(&mut self, terminator: &Terminator, position: usize) {
        let operands: Vec<_> = terminator
            .operands
            .iter()
            .map(|&each| self.value(each))
            .collect();
        let edges: Vec<_> = terminator
            .edges
            .iter()
            .map(|edge| self.edge(edge))
            .collect();
        let statement = match &terminator.kind {
            Exit::Return => self.leave(&operands),
            Exit::Unreachable => {
                let zeros: Vec<_> = self
                    .function
                    .returns
                    .iter()
                    .map(|&ty| text::constant(ty, 0))
                    .collect();
                self.leave(&zeros)
            }
            Exit::Jump => {
                let ends_a_loop = self
                    .open_loops
                    .last()
                    .is_some_and(|open| open.end == position + 1);
                let falling = format!("goto b{};", position + 1);
                edges[0]
                    .strip_suffix(&falling)
                    .filter(|_| !ends_a_loop)
                    .unwrap_or(&edges[0])
                    .into()
            }
            Exit::Branch => format!(
                "if ({}) {{ {} }} else {{ {} }}",
                operands[0], edges[0], edges[1]
            ),
            Exit::Switch(numbers) => {
                let ty = self.function.ty(terminator.operands[0]);
                self.statement(&format!("switch ({}) {{", operands[0]));
                for (&number, edge) in numbers.iter().zip(&edges) {
                    self.plain_line(&format!("  case {}: {edge}", text::constant(ty, number)));
                }
                format!("  default: {} }}", edges[numbers.len()])
            }
        };
        if !statement.is_empty() {
            self.statement(statement.trim_end());
        }
    }

    /// Several results are returned through the first parameters.
    fn leave(&self, results: &[String]) -> String {
        if let [only] = results {
            return format!("return {only};");
        }
        let stores = results
            .iter()
            .enumerate()
            .map(|(index, result)| format!("*result{index} = {result}; "));
        stores.collect::<String>() + "return;"
    }

    /// Sets the target's parameters, all at once, and goes there.
    fn edge(&mut self, edge: &Edge) -> String {
        let parameters = &self.function.blocks[edge.target].parameters;
        let is_overwritten = |argument| parameters.contains(argument);
        let mut saving = String::new();
        let mut setting = String::new();
        for (&parameter, argument) in parameters.iter().zip(&edge.arguments) {
            if parameter == *argument {
                continue;
            }
            let name = self.name(parameter);
            let mut value = self.value(*argument);
            if is_overwritten(argument) {
                let ty = text::held(self.function.ty(parameter));
                let _ = write!(saving, "{ty} next_{name} = {value}; ");
                value = format!("next_{name}");
            }
            let _ = write!(setting, "{name} = {value}; ");
        }
        if !saving.is_empty() {
            setting = format!("{{ {saving}{setting}}} ");
        }
        let target = self.positions[edge.target];
        let repeats = self.open_loops.iter().any(|open| open.start == target);
        format!(
            "{setting}goto {}{target};",
            if repeats { "repeat" } else { "b" }
        )
    }
}

impl Source<'_> {
    pub(super) fn surroundings<'s>(
        &'s self,
        unit: &'s Unit,
        callees: &'s [Written],
        lanes: usize,
    ) -> Surroundings<'s> {
        Surroundings {
            language: &*self.language,
            options: self.options,
            buffer: self.buffer,
            unit,
            callees,
            lanes,
        }
    }

    /// Adds a function that is not a kernel, unless the source has the same one.
    pub(super) fn add_function(
        &mut self,
        unit: &Unit,
        callees: &[Written],
        lanes: usize,
    ) -> Written {
        let function = &unit.functions[callees.len()];
        let mut body = Body::new(self.surroundings(unit, callees, lanes), function);
        let mut parameters = Vec::new();
        let returns = if let [only] = function.returns[..] {
            text::held(only)
        } else {
            let results = function.returns.iter().enumerate();
            parameters.extend(
                results.map(|(index, &ty)| format!("{} PRIVATE* result{index}", text::held(ty))),
            );
            "void".into()
        };
        for &parameter in &function.blocks[ENTRY].parameters {
            parameters.push(format!(
                "{} {}",
                text::held(function.ty(parameter)),
                body.name(parameter)
            ));
        }
        parameters.extend(
            body.implicit
                .iter()
                .map(|implicit| implicit.parameter().into()),
        );
        if parameters.is_empty() {
            parameters.push("void".into());
        }
        let kind = if function.is_no_inline {
            "APART"
        } else {
            "FUNCTION"
        };
        let rest = format!(
            "({}) {{\n{}{}}}\n\n",
            parameters.join(", "),
            body.declarations(),
            body.code
        );
        let implicit = body.implicit;

        let next_name = format!("function{}", self.functions.len());
        let name = self
            .functions
            .entry(format!("{kind} {returns}{rest}"))
            .or_insert_with(|| {
                let _ = write!(self.text, "{kind} {returns} {next_name}{rest}");
                next_name
            });
        Written {
            name: name.clone(),
            implicit,
        }
    }
}
