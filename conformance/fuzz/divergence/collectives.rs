//! The SPIR-V of each collective. The names such as `%sub_group` are those of `head.spvasm`.

use super::program::*;
use super::writer::{Id, Writer};

impl Writer<'_> {
    /// Adds the operation on a `u32`, and gives its result as one.
    pub fn collective(&mut self, operation: Collective, value: &str) -> Id {
        match operation {
            Collective::Ballot => {
                let votes = self.ballot_of(value);
                self.value(format!("OpCompositeExtract %u32 {votes} 0"))
            }
            Collective::CountBallot(span) => {
                let votes = self.ballot_of(value);
                let span = name_of(span);
                self.among_lanes(
                    "OpGroupNonUniformBallotBitCount",
                    &format!("{span} {votes}"),
                )
            }
            Collective::Elect => self.vote("OpGroupNonUniformElect", ""),
            Collective::All { is_uniform } => self.vote_on(&opcode("All", is_uniform), value),
            Collective::Any { is_uniform } => self.vote_on(&opcode("Any", is_uniform), value),
            Collective::AllEqual => {
                let bit = self.with_constant("OpBitwiseAnd", value, 1);
                self.vote("OpGroupNonUniformAllEqual", &bit)
            }
            Collective::BroadcastFirst => {
                self.among_lanes("OpGroupNonUniformBroadcastFirst", value)
            }
            Collective::BroadcastLast => {
                let present = self.ballot("%true");
                let last = self.among_lanes("OpGroupNonUniformBallotFindMSB", &present);
                self.among_lanes("OpGroupNonUniformBroadcast", &format!("{value} {last}"))
            }
            Collective::Combine {
                operator,
                span,
                is_uniform,
            } => self.combine(operator, span, is_uniform, value),
            Collective::Read(partner, route) => self.read_partner(partner, route, value),
            Collective::ReadAcrossWorkGroup(distance) => {
                let item = self.first_dimension("%local_ids");
                let ahead = self.with_constant("OpIAdd", &item, distance);
                let other = self.with_constant("OpUMod", &ahead, self.program.group_size);
                let barrier = "OpControlBarrier %work_group %work_group %semantics";
                // Other sub-groups may still be using their slots.
                self.line(barrier);
                self.through_memory(value, &other, barrier)
            }
        }
    }

    fn among_lanes(&mut self, opcode: &str, operands: &str) -> Id {
        self.value(format!("{opcode} %u32 %sub_group {operands}"))
    }

    fn is_odd(&mut self, value: &str) -> Id {
        let bit = self.with_constant("OpBitwiseAnd", value, 1);
        self.value(format!("OpINotEqual %bool {bit} %c0"))
    }

    fn ballot(&mut self, test: &str) -> Id {
        self.value(format!("OpGroupNonUniformBallot %u32x4 %sub_group {test}"))
    }

    fn ballot_of(&mut self, value: &str) -> Id {
        let test = self.is_odd(value);
        self.ballot(&test)
    }

    fn vote(&mut self, opcode: &str, operand: &str) -> Id {
        let outcome = self.value(format!("{opcode} %bool %sub_group {operand}"));
        let one = self.constant(1);
        self.value(format!("OpSelect %u32 {outcome} {one} %c0"))
    }

    fn vote_on(&mut self, opcode: &str, value: &str) -> Id {
        let test = self.is_odd(value);
        self.vote(opcode, &test)
    }

    fn combine(&mut self, operator: Operator, span: Span, is_uniform: bool, value: &str) -> Id {
        let operator = match operator {
            Operator::Add => "IAdd",
            Operator::Multiply => "IMul",
            Operator::SignedMin => "SMin",
            Operator::UnsignedMax => "UMax",
            Operator::And => "BitwiseAnd",
            Operator::Xor => "BitwiseXor",
        };
        let mut operands = format!("{} {value}", name_of(span));
        if let Span::Cluster(size) = span {
            operands += &format!(" {}", self.constant(size));
        }
        self.among_lanes(&opcode(operator, is_uniform), &operands)
    }

    /// The instruction's result is undefined where the partner is absent, so a ballot masks it.
    fn read_partner(&mut self, partner: Partner, route: Route, value: &str) -> Id {
        let size = self.program.sub_group_size;
        let own = self.value("OpLoad %u32 %lane_ids");
        let other = match partner {
            Partner::Chosen => {
                let hash = self.read(HASH);
                self.with_constant("OpUMod", &hash, size)
            }
            Partner::Xor(mask) => self.with_constant("OpBitwiseXor", &own, mask),
            Partner::Up(distance) => self.with_constant("OpISub", &own, distance),
            Partner::Down(distance) => self.with_constant("OpIAdd", &own, distance),
        };
        let is_there = self.is_present(&other);
        let result = match route {
            Route::Shuffle | Route::IntelShuffle => self.shuffle(partner, route, value, &other),
            Route::Fences | Route::Barriers => {
                let lane = self.value(format!("OpSelect %u32 {is_there} {other} {own}"));
                let item = self.first_dimension("%local_ids");
                let first_item = self.value(format!("OpISub %u32 {item} {own}"));
                let other_item = self.value(format!("OpIAdd %u32 {first_item} {lane}"));
                let barrier = match route {
                    Route::Fences => "OpMemoryBarrier %sub_group %semantics",
                    _ => "OpControlBarrier %sub_group %sub_group %semantics",
                };
                self.through_memory(value, &other_item, barrier)
            }
        };
        self.value(format!("OpSelect %u32 {is_there} {result} %c0"))
    }

    /// Whether a lane, which may be out of range, is at this instruction.
    fn is_present(&mut self, lane: &str) -> Id {
        let size = self.constant(self.program.sub_group_size);
        let is_in_range = self.value(format!("OpULessThan %bool {lane} {size}"));
        let wrapped = self.value(format!("OpUMod %u32 {lane} {size}"));
        let present = self.ballot("%true");
        let opcode = "OpGroupNonUniformBallotBitExtract";
        let has_bit = self.value(format!("{opcode} %bool %sub_group {present} {wrapped}"));
        self.value(format!("OpLogicalAnd %bool {is_in_range} {has_bit}"))
    }

    fn shuffle(&mut self, partner: Partner, route: Route, value: &str, other: &str) -> Id {
        let (kind, operand) = match partner {
            Partner::Chosen => ("", other.to_owned()),
            Partner::Xor(mask) => ("Xor", self.constant(mask)),
            Partner::Up(distance) => ("Up", self.constant(distance)),
            Partner::Down(distance) => ("Down", self.constant(distance)),
        };
        if route == Route::Shuffle {
            let opcode = format!("OpGroupNonUniformShuffle{kind}");
            return self.among_lanes(&opcode, &format!("{value} {operand}"));
        }
        // Intel's shifts take a second value, for lanes that are past the sub-group's end.
        let values = match partner {
            Partner::Up(_) | Partner::Down(_) => format!("{value} {value}"),
            _ => value.to_owned(),
        };
        self.value(format!(
            "OpSubgroupShuffle{kind}INTEL %u32 {values} {operand}"
        ))
    }

    /// Stores the value in this work-item's slot, and loads another's.
    fn through_memory(&mut self, value: &str, other_item: &str, barrier: &str) -> Id {
        let item = self.first_dimension("%local_ids");
        let own = self.value(format!("OpInBoundsAccessChain %local_u32 %slots {item}"));
        let other = self.value(format!(
            "OpInBoundsAccessChain %local_u32 %slots {other_item}"
        ));
        self.line(format!("OpStore {own} {value}"));
        self.line(barrier);
        let result = self.value(format!("OpLoad %u32 {other}"));
        self.line(barrier);
        result
    }
}

fn opcode(operation: &str, is_uniform: bool) -> String {
    let family = if is_uniform { "" } else { "NonUniform" };
    format!("OpGroup{family}{operation}")
}

fn name_of(span: Span) -> &'static str {
    match span {
        Span::All => "Reduce",
        Span::UpToOwn => "InclusiveScan",
        Span::BeforeOwn => "ExclusiveScan",
        Span::Cluster(_) => "ClusteredReduce",
    }
}
