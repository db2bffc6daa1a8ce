//! Makes a random program whose results follow from its control-flow graph alone.
//!
//! Two rules ensure that. A barrier or a uniform instruction is only where its whole scope must be.
//! And a way out of a loop is a bare jump, since a graph cannot tell the statements before a `break`
//! from statements after the loop.

use super::program::*;
use crate::random::Random;

const MOST_NESTING: usize = 5;
const MOST_LOOPS: usize = 2;

pub fn program(random: &Random) -> Program {
    let sub_group_size = random.pick(&[8, 16, 32]);
    let mut generator = Generator {
        random,
        sub_group_size,
        callees: Vec::new(),
    };
    let mut functions = Vec::new();
    for _ in 0..random.below(3) {
        let scope = random.pick(&[Scope::Lane, Scope::Lane, Scope::SubGroup, Scope::WorkGroup]);
        functions.push(generator.function(scope, random.between(2, 7)));
        generator.callees.push(scope);
    }
    functions.push(generator.function(Scope::WorkGroup, random.between(5, 24)));
    Program {
        group_size: random.pick(&[64, 64, 32, 44]),
        sub_group_size,
        functions,
    }
}

struct Generator<'a> {
    random: &'a Random,
    sub_group_size: usize,
    /// The scope that must call each function together.
    callees: Vec<Scope>,
}

/// What surrounds a statement.
#[derive(Clone)]
struct Context {
    /// If one work-item of this scope is here, all are.
    together: Scope,
    targets: Vec<Target>,
    region_count: usize,
    loops: usize,
    nesting: usize,
}

#[derive(Clone, Copy)]
struct Target {
    exit: Exit,
    /// The scope that must leave together, since later statements count on it.
    together: Scope,
    /// The number of loops around it.
    loops: usize,
}

impl Context {
    fn within(&self, scope: Scope) -> Self {
        Self {
            together: self.together.min(scope),
            nesting: self.nesting + 1,
            ..self.clone()
        }
    }

    fn in_region(mut self) -> Self {
        self.targets.push(Target {
            exit: Exit::Region(self.region_count),
            together: self.together,
            loops: self.loops,
        });
        self.region_count += 1;
        self
    }

    /// The targets that may be left from here.
    fn open_targets(&self) -> impl Iterator<Item = Target> {
        let targets = self.targets.iter().copied();
        targets.filter(|target| target.together <= self.together)
    }
}

impl Generator<'_> {
    /// Work-items may return one by one only in the last part, which counts on no one's presence.
    fn function(&self, together: Scope, size: usize) -> Block {
        let context = |together| Context {
            together,
            targets: vec![Target {
                exit: Exit::Function,
                together,
                loops: 0,
            }],
            region_count: 0,
            loops: 0,
            nesting: 0,
        };
        let first_size = self.random.between(0, size);
        let mut body = self.block(first_size, &context(together));
        body.extend(self.block(size - first_size, &context(Scope::Lane)));
        body
    }

    /// This many statements, counting those inside others.
    fn block(&self, size: usize, context: &Context) -> Block {
        let mut block = Vec::new();
        let mut left = size;
        while left > 0 {
            if left > 1 && context.nesting < MOST_NESTING && self.random.one_in(2) {
                let inner = self.random.between(1, left - 1);
                block.push(self.compound_statement(inner, context));
                left -= inner;
            } else {
                block.push(self.plain_statement(context));
            }
            left -= 1;
        }
        block
    }

    fn scope(&self) -> Scope {
        let lane = Scope::Lane;
        self.random
            .pick(&[lane, lane, lane, Scope::SubGroup, Scope::WorkGroup])
    }

    fn compound_statement(&self, size: usize, outer: &Context) -> Statement {
        let scope = self.scope();
        let context = outer.within(scope);
        match self.random.below(8) {
            0..=2 if context.loops < MOST_LOOPS => {
                let mut inside = context.in_region().within(self.scope());
                inside.loops += 1;
                let body = self.block(size, &inside.in_region());
                Statement::Region(vec![Statement::Loop {
                    rounds: self.number(scope, 5),
                    tests_last: self.random.one_in(2),
                    body: vec![Statement::Region(body)],
                }])
            }
            3 => Statement::Region(self.block(size, &context.in_region())),
            4 => {
                let count = self.random.between(2, 4);
                let case = |_| Case {
                    body: self.block(self.random.between(0, size.div_ceil(2)), &context),
                    falls_through: self.random.one_in(3),
                };
                let end = count + self.random.below(2);
                Statement::Switch(self.number(scope, end), (0..count).map(case).collect())
            }
            _ => {
                let first_size = self.random.between(1, size);
                let mut first = self.block(first_size, &context);
                let in_this_loop = |target: &Target| target.loops == context.loops;
                let targets = context.open_targets().filter(in_this_loop);
                if let Some(target) = self.random.pick_from(targets)
                    && self.random.one_in(4)
                {
                    first.push(Statement::Leave(None, target.exit));
                }
                let second = self.block(size - first_size, &context);
                Statement::If(self.condition(scope), first, second)
            }
        }
    }

    fn plain_statement(&self, context: &Context) -> Statement {
        let random = self.random;
        let to = random.between(1, VARIABLE_COUNT - 1);
        let can_call = |&index: &usize| self.callees[index] <= context.together;
        let callee = random.pick_from((0..self.callees.len()).filter(can_call));
        let target = random.pick_from(context.open_targets());
        match (random.below(10), callee, target) {
            (0, _, _) => Statement::Set(to, self.number(self.scope(), 1000)),
            (1, Some(callee), _) => Statement::Call(callee),
            (2 | 3, _, Some(target)) => {
                let scope = self.scope().max(target.together);
                let is_taken = Condition::IsZero(self.number(scope, random.between(3, 6)));
                Statement::Leave(Some(is_taken), target.exit)
            }
            _ => Statement::Collective {
                to,
                operation: self.collective(context.together),
                value: random.below(VARIABLE_COUNT),
            },
        }
    }

    fn collective(&self, together: Scope) -> Collective {
        let random = self.random;
        let is_uniform = together >= Scope::SubGroup && random.one_in(2);
        if together == Scope::WorkGroup && random.one_in(3) {
            return Collective::ReadAcrossWorkGroup(random.between(1, 31));
        }
        let span = random.pick(&[Span::All, Span::All, Span::UpToOwn, Span::BeforeOwn]);
        match random.below(14) {
            0 | 1 => Collective::Ballot,
            2 => Collective::CountBallot(span),
            3 => Collective::Elect,
            4 => Collective::All { is_uniform },
            5 => random.pick(&[Collective::Any { is_uniform }, Collective::AllEqual]),
            6 => random.pick(&[Collective::BroadcastFirst, Collective::BroadcastLast]),
            7..=10 => self.combination(span, is_uniform),
            _ => {
                let distance = random.between(1, self.sub_group_size - 1);
                let partner = random.pick(&[
                    Partner::Chosen,
                    Partner::Xor(distance),
                    Partner::Up(distance),
                    Partner::Down(distance),
                ]);
                let through_memory = if is_uniform {
                    Route::Barriers
                } else {
                    Route::Fences
                };
                let route = random.pick(&[Route::Shuffle, Route::IntelShuffle, through_memory]);
                Collective::Read(partner, route)
            }
        }
    }

    /// The core's uniform instructions have fewer operators, and no clusters.
    fn combination(&self, span: Span, is_uniform: bool) -> Collective {
        use Operator::*;
        let random = self.random;
        let operators = [Add, SignedMin, UnsignedMax, Multiply, And, Xor];
        let cluster = Span::Cluster(random.pick(&[2, 4, 8]));
        let is_clustered = !is_uniform && random.one_in(6);
        Collective::Combine {
            operator: random.pick(&operators[..if is_uniform { 3 } else { 6 }]),
            span: if is_clustered { cluster } else { span },
            is_uniform,
        }
    }

    /// A number that is the same throughout the scope.
    fn number(&self, scope: Scope, end: usize) -> Number {
        let variable = Source::Variable(self.random.below(VARIABLE_COUNT));
        let source = match scope {
            Scope::Lane => self.random.pick(&[variable, variable, Source::LaneId]),
            Scope::SubGroup => Source::SubGroupId,
            Scope::WorkGroup => Source::GroupId,
        };
        Number {
            source,
            offset: self.random.below(100) as u32,
            factor: self.random.bits() as u32 | 1,
            end: end as u32,
        }
    }

    fn condition(&self, scope: Scope) -> Condition {
        let part = || Box::new(self.condition(self.scope().max(scope)));
        match self.random.below(8) {
            0 => Condition::And(part(), part()),
            1 => Condition::Or(part(), part()),
            2 | 3 => Condition::IsZero(self.number(scope, 2)),
            _ => Condition::IsNotZero(self.number(scope, self.random.between(2, 5))),
        }
    }
}
