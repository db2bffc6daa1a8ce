//! The SPIR-V of each statement.

use super::program::*;
use super::writer::{Id, Join, Writer};

impl Writer<'_> {
    pub fn block(&mut self, block: &Block) {
        for statement in block {
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Set(to, number) => {
                let value = self.number(number);
                self.write(*to, value);
            }
            Statement::Collective {
                to,
                operation,
                value,
            } => {
                let value = self.read(*value);
                let result = self.collective(*operation, &value);
                self.note(&result);
                self.write(*to, result);
            }
            Statement::Call(function) => {
                let arguments: Vec<_> = (0..VARIABLE_COUNT).map(|index| self.read(index)).collect();
                let arguments = arguments.join(" ");
                let result = self.value(format!(
                    "OpFunctionCall %u32 %function{function} {arguments}"
                ));
                let result = self.with_constant("OpIAdd", &result, 1);
                self.note(&result);
            }
            Statement::If(condition, first, second) => self.branches(condition, first, second),
            Statement::Switch(number, cases) => self.switch(number, cases),
            Statement::Region(body) => {
                let end = self.join("end_region");
                self.regions.push(end);
                self.block(body);
                let mut end = self.regions.pop().unwrap();
                if !end.edges.is_empty() {
                    self.jump(&mut end);
                    self.enter(end);
                }
            }
            Statement::Loop {
                rounds,
                tests_last,
                body,
            } => self.repeat(rounds, *tests_last, body),
            Statement::Leave(condition, exit) => self.leave(condition.as_ref(), *exit),
        }
    }

    fn branches(&mut self, condition: &Condition, first: &Block, second: &Block) {
        let mut yes = self.join("then");
        let mut no = self.join("else");
        self.test(condition, &mut yes, &mut no);
        self.enter(yes);
        self.block(first);
        if matches!(first.last(), Some(Statement::Leave(None, _))) {
            self.enter(no);
            self.block(second);
        } else if second.is_empty() {
            self.jump(&mut no);
            self.enter(no);
        } else {
            let mut end = self.join("end_if");
            self.jump(&mut end);
            self.enter(no);
            self.block(second);
            self.jump(&mut end);
            self.enter(end);
        }
    }

    fn switch(&mut self, number: &Number, cases: &[Case]) {
        let choice = self.number(number);
        let mut end = self.join("end_switch");
        let mut joins: Vec<_> = cases.iter().map(|_| self.join("case")).collect();
        let mut line = format!("OpSwitch {choice} {}", self.edge_to(&mut end));
        for (index, join) in joins.iter_mut().enumerate() {
            line += &format!(" {index} {}", self.edge_to(join));
        }
        self.line(line);
        for case in cases {
            self.enter(joins.remove(0));
            self.block(&case.body);
            let next = joins.first_mut().filter(|_| case.falls_through);
            self.jump(next.unwrap_or(&mut end));
        }
        self.enter(end);
    }

    fn repeat(&mut self, rounds: &Number, tests_last: bool, body: &Block) {
        let rounds = self.number(rounds);
        let mut head = self.join("loop");
        let mut end = self.join("end_loop");
        let head_label = head.label.clone();
        let before = self.blocks.last().unwrap().label.clone();
        self.jump(&mut head);
        self.enter(head);

        // These phis are the head's first lines, and get their second values at the loop's end.
        let head_index = self.blocks.len() - 1;
        let carried: Vec<_> = (0..VARIABLE_COUNT)
            .filter(|&index| !self.is_on_stack[index])
            .collect();
        for &variable in &carried {
            let phi = format!("OpPhi %u32 {} {before}", self.variables[variable]);
            self.variables[variable] = self.value(phi);
        }
        let counter = self.value(format!("OpPhi %u32 %c0 {before}"));
        let outer_counter = std::mem::replace(&mut self.finished_rounds, counter.clone());

        if !tests_last {
            let mut round = self.join("round");
            let goes_on = self.value(format!("OpULessThan %bool {counter} {rounds}"));
            self.fork(&goes_on, &mut round, &mut end);
            self.enter(round);
        }
        self.block(body);
        let next = self.with_constant("OpIAdd", &counter, 1);
        if tests_last {
            let goes_on = self.value(format!("OpULessThan %bool {next} {rounds}"));
            let end_label = self.edge_to(&mut end);
            self.line(format!(
                "OpBranchConditional {goes_on} {head_label} {end_label}"
            ));
        } else {
            self.line(format!("OpBranch {head_label}"));
        }

        let latch = self.blocks.last().unwrap().label.clone();
        let values = carried.iter().map(|&index| &self.variables[index]);
        for (phi, value) in self.blocks[head_index]
            .lines
            .iter_mut()
            .zip(values.chain([&next]))
        {
            *phi += &format!(" {value} {latch}");
        }
        self.finished_rounds = outer_counter;
        self.enter(end);
    }

    /// With no condition, this ends the present block.
    fn leave(&mut self, condition: Option<&Condition>, exit: Exit) {
        let mut stay = self.join("stay");
        match (condition, exit) {
            (None, Exit::Function) => return self.return_hash(),
            (Some(condition), Exit::Function) => {
                let mut leave = self.join("return");
                self.test(condition, &mut leave, &mut stay);
                self.enter(leave);
                self.return_hash();
            }
            (_, Exit::Region(region)) => {
                let mut end = self.regions.remove(region);
                match condition {
                    Some(condition) => self.test(condition, &mut end, &mut stay),
                    None => self.jump(&mut end),
                }
                self.regions.insert(region, end);
            }
        }
        if condition.is_some() {
            self.enter(stay);
        }
    }

    fn test(&mut self, condition: &Condition, yes: &mut Join, no: &mut Join) {
        match condition {
            Condition::IsZero(number) | Condition::IsNotZero(number) => {
                let opcode = match condition {
                    Condition::IsZero(_) => "OpIEqual",
                    _ => "OpINotEqual",
                };
                let number = self.number(number);
                let holds = self.value(format!("{opcode} %bool {number} %c0"));
                self.fork(&holds, yes, no);
            }
            Condition::And(one, other) => {
                let mut middle = self.join("and");
                self.test(one, &mut middle, no);
                self.enter(middle);
                self.test(other, yes, no);
            }
            Condition::Or(one, other) => {
                let mut middle = self.join("or");
                self.test(one, yes, &mut middle);
                self.enter(middle);
                self.test(other, yes, no);
            }
        }
    }

    fn number(&mut self, number: &Number) -> Id {
        let source = match number.source {
            Source::Variable(variable) => self.read(variable),
            Source::LaneId => self.value("OpLoad %u32 %lane_ids"),
            Source::SubGroupId => self.value("OpLoad %u32 %sub_group_ids"),
            Source::GroupId => self.first_dimension("%group_ids"),
        };
        let sum = self.value(format!("OpIAdd %u32 {source} {}", self.finished_rounds));
        let sum = self.with_constant("OpIAdd", &sum, number.offset);
        let product = self.with_constant("OpIMul", &sum, number.factor);
        let high = self.with_constant("OpShiftRightLogical", &product, 8);
        self.with_constant("OpUMod", &high, number.end)
    }

    fn note(&mut self, value: &str) {
        let hash = self.read(HASH);
        let high = self.with_constant("OpShiftRightLogical", &hash, HASH_SHIFT);
        let folded = self.value(format!("OpBitwiseXor %u32 {hash} {high}"));
        let mixed = self.value(format!("OpBitwiseXor %u32 {folded} {value}"));
        let hash = self.with_constant("OpIMul", &mixed, HASH_FACTOR);
        self.write(HASH, hash);
    }
}
