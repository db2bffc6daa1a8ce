//! Runs a program with a whole work-group in lockstep, which gives the expected results.
//!
//! Each statement is run once by the set of work-items that reach it. Those that skip a statement
//! or leave a region wait at its end.

use super::program::*;
use crate::buffer::{self, INPUTS_PER_ITEM};

/// A set of a work-group's items, as one bit for each.
type Items = u64;

fn members(items: Items) -> impl Iterator<Item = usize> {
    (0..64).filter(move |item| items >> item & 1 == 1)
}

fn those(items: Items, test: impl Fn(usize) -> bool) -> Items {
    let passing = members(items).filter(|&item| test(item));
    passing.map(|item| 1 << item).sum()
}

pub fn results(program: &Program) -> Vec<u32> {
    let inputs = buffer::inputs();
    let mut results = Vec::new();
    let groups = inputs.chunks(program.group_size * INPUTS_PER_ITEM);
    for (group, inputs) in groups.take(GROUP_COUNT).enumerate() {
        let low_words = |inputs: &[u64]| std::array::from_fn(|index| inputs[index] as u32);
        let variables = inputs.chunks(INPUTS_PER_ITEM).map(low_words).collect();
        let everyone = Items::MAX >> (64 - program.group_size);
        let kernel = program.functions.len() - 1;
        results.extend(Frame::call(program, group, kernel, variables, everyone));
    }
    results
}

/// One call of a function.
struct Frame<'a> {
    program: &'a Program,
    group: usize,
    /// Those of each work-item.
    variables: Vec<[u32; VARIABLE_COUNT]>,
    /// For each open region, the work-items that wait at its end.
    waiting: Vec<Items>,
    finished_rounds: u32,
}

impl Frame<'_> {
    /// Gives each work-item's result.
    fn call(
        program: &Program,
        group: usize,
        function: usize,
        variables: Vec<[u32; VARIABLE_COUNT]>,
        callers: Items,
    ) -> Vec<u32> {
        let mut frame = Frame {
            program,
            group,
            variables,
            waiting: Vec::new(),
            finished_rounds: 0,
        };
        frame.block(&program.functions[function], callers);
        frame.variables.iter().map(|own| own[HASH]).collect()
    }

    /// Gives the work-items that reach the block's end.
    fn block(&mut self, block: &Block, active: Items) -> Items {
        let step = |active, statement| self.statement(statement, active);
        block.iter().fold(active, step)
    }

    fn statement(&mut self, statement: &Statement, active: Items) -> Items {
        match statement {
            Statement::Set(to, number) => {
                for item in members(active) {
                    self.variables[item][*to] = self.number(number, item);
                }
                active
            }
            &Statement::Collective {
                to,
                operation,
                value,
            } => {
                let result_of = |item| (item, self.collective(operation, value, active, item));
                let results: Vec<_> = members(active).map(result_of).collect();
                for (item, result) in results {
                    self.variables[item][to] = result;
                    self.note(item, result);
                }
                active
            }
            Statement::Call(function) => {
                let arguments = self.variables.clone();
                let results = Self::call(self.program, self.group, *function, arguments, active);
                for item in members(active) {
                    self.note(item, results[item].wrapping_add(1));
                }
                active
            }
            Statement::If(condition, first, second) => {
                let taken = those(active, |item| self.holds(condition, item));
                self.block(first, taken) | self.block(second, active & !taken)
            }
            Statement::Switch(number, cases) => self.switch(number, cases, active),
            Statement::Region(body) => {
                self.waiting.push(0);
                self.block(body, active) | self.waiting.pop().unwrap()
            }
            Statement::Loop {
                rounds,
                tests_last,
                body,
            } => self.repeat(rounds, u32::from(*tests_last), body, active),
            Statement::Leave(condition, exit) => {
                let leaves = |item| condition.iter().all(|test| self.holds(test, item));
                let leaving = those(active, leaves);
                if let Exit::Region(region) = exit {
                    self.waiting[*region] |= leaving;
                }
                active & !leaving
            }
        }
    }

    /// The number of each work-item, as it is now.
    fn numbers(&self, number: &Number) -> Vec<u32> {
        let items = 0..self.program.group_size;
        items.map(|item| self.number(number, item)).collect()
    }

    fn switch(&mut self, number: &Number, cases: &[Case], active: Items) -> Items {
        let choices = self.numbers(number);
        let mut done = those(active, |item| choices[item] as usize >= cases.len());
        let mut falling = 0;
        for (index, case) in cases.iter().enumerate() {
            let entering = those(active, |item| choices[item] as usize == index);
            falling = self.block(&case.body, entering | falling);
            if !case.falls_through {
                done |= std::mem::take(&mut falling);
            }
        }
        done | falling
    }

    fn repeat(&mut self, rounds: &Number, least: u32, body: &Block, mut active: Items) -> Items {
        let rounds = self.numbers(rounds);
        let outer_rounds = std::mem::take(&mut self.finished_rounds);
        let mut done = 0;
        while active != 0 {
            done |= those(active, |item| {
                self.finished_rounds >= rounds[item].max(least)
            });
            active = self.block(body, active & !done);
            self.finished_rounds += 1;
        }
        self.finished_rounds = outer_rounds;
        done
    }

    fn note(&mut self, item: usize, value: u32) {
        let hash = &mut self.variables[item][HASH];
        *hash = (*hash ^ (*hash >> HASH_SHIFT) ^ value).wrapping_mul(HASH_FACTOR);
    }

    fn number(&self, number: &Number, item: usize) -> u32 {
        let source = match number.source {
            Source::Variable(variable) => self.variables[item][variable],
            Source::LaneId => (item % self.program.sub_group_size) as u32,
            Source::SubGroupId => (item / self.program.sub_group_size) as u32,
            Source::GroupId => self.group as u32,
        };
        let sum = source.wrapping_add(self.finished_rounds + number.offset);
        (sum.wrapping_mul(number.factor) >> 8) % number.end
    }

    fn holds(&self, condition: &Condition, item: usize) -> bool {
        match condition {
            Condition::IsZero(number) => self.number(number, item) == 0,
            Condition::IsNotZero(number) => self.number(number, item) != 0,
            Condition::And(one, other) => self.holds(one, item) && self.holds(other, item),
            Condition::Or(one, other) => self.holds(one, item) || self.holds(other, item),
        }
    }

    /// One work-item's result.
    fn collective(
        &self,
        operation: Collective,
        variable: usize,
        active: Items,
        item: usize,
    ) -> u32 {
        let size = self.program.sub_group_size;
        let lane = item % size;
        let first_lane = item - lane;
        let value = |item: usize| self.variables[item][variable];
        let peers = those(active, |other| other / size == item / size);
        let votes = those(peers, |other| value(other) & 1 == 1);
        let within = |span, items| match span {
            Span::All => items,
            Span::UpToOwn => those(items, |other| other <= item),
            Span::BeforeOwn => those(items, |other| other < item),
            Span::Cluster(size) => those(items, |other| other / size == item / size),
        };
        let first = peers.trailing_zeros() as usize;
        match operation {
            Collective::Ballot => (votes >> first_lane) as u32,
            Collective::CountBallot(span) => within(span, votes).count_ones(),
            Collective::Elect => u32::from(item == first),
            Collective::All { .. } => u32::from(votes == peers),
            Collective::Any { .. } => u32::from(votes != 0),
            Collective::AllEqual => u32::from(votes == peers || votes == 0),
            Collective::BroadcastFirst => value(first),
            Collective::BroadcastLast => value(peers.ilog2() as usize),
            Collective::Combine { operator, span, .. } => {
                combine(operator, members(within(span, peers)).map(value))
            }
            Collective::Read(partner, _) => {
                let partner = match partner {
                    Partner::Chosen => self.variables[item][HASH] as usize % size,
                    Partner::Xor(mask) => lane ^ mask,
                    Partner::Up(distance) => lane.wrapping_sub(distance),
                    Partner::Down(distance) => lane + distance,
                };
                let found = members(peers).find(|other| other - first_lane == partner);
                found.map_or(0, value)
            }
            Collective::ReadAcrossWorkGroup(distance) => {
                value((item + distance) % self.program.group_size)
            }
        }
    }
}

fn combine(operator: Operator, values: impl Iterator<Item = u32>) -> u32 {
    match operator {
        Operator::Add => values.fold(0, u32::wrapping_add),
        Operator::Multiply => values.fold(1, u32::wrapping_mul),
        Operator::SignedMin => values.map(u32::cast_signed).fold(i32::MAX, i32::min) as u32,
        Operator::UnsignedMax => values.fold(0, u32::max),
        Operator::And => values.fold(u32::MAX, |all, value| all & value),
        Operator::Xor => values.fold(0, |all, value| all ^ value),
    }
}
