//! A structured program over a few `u32` variables.
//!
//! Variable 0 is a hash of all that the work-item has seen, and is a function's result. A function
//! takes all the variables by value.

pub const VARIABLE_COUNT: usize = 4;
pub const HASH: usize = 0;
/// A value enters the hash as `(hash ^ (hash >> HASH_SHIFT) ^ value) * HASH_FACTOR`.
pub const HASH_SHIFT: u32 = 15;
pub const HASH_FACTOR: u32 = 0x9e37_79b1;
pub const GROUP_COUNT: usize = 2;

pub struct Program {
    /// At most 64. The last sub-group may be short.
    pub group_size: usize,
    pub sub_group_size: usize,
    /// The last is the kernel, and each may call those before it.
    pub functions: Vec<Block>,
}

pub type Block = Vec<Statement>;

/// Work-items that have something in common: they are all at one statement, or hold one value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Lane,
    SubGroup,
    WorkGroup,
}

#[derive(Clone, Copy)]
pub enum Source {
    Variable(usize),
    LaneId,
    SubGroupId,
    GroupId,
}

/// `((source + rounds + offset) * factor >> 8) % end`, where `rounds` counts those that the
/// function's innermost loop has finished.
#[derive(Clone, Copy)]
pub struct Number {
    pub source: Source,
    pub offset: u32,
    pub factor: u32,
    pub end: u32,
}

pub enum Condition {
    IsZero(Number),
    IsNotZero(Number),
    /// These two branch on their first part, as `&&` and `||` do.
    And(Box<Condition>, Box<Condition>),
    Or(Box<Condition>, Box<Condition>),
}

pub enum Statement {
    Set(usize, Number),
    /// The result goes to a variable other than the hash, and enters the hash.
    Collective {
        to: usize,
        operation: Collective,
        value: usize,
    },
    /// The result enters the hash.
    Call(usize),
    If(Condition, Block, Block),
    /// The number picks a case, or none if it is past the last.
    Switch(Number, Vec<Case>),
    /// A block that [`Exit::Region`] can leave. Around a loop that is `break`, and inside one it is
    /// `continue`.
    Region(Block),
    /// Runs for as many rounds as the number says at the start, and at least one if it tests last.
    Loop {
        rounds: Number,
        tests_last: bool,
        body: Block,
    },
    /// With no condition, this is the last statement of an `If`'s first block.
    Leave(Option<Condition>, Exit),
}

pub struct Case {
    pub body: Block,
    pub falls_through: bool,
}

#[derive(Clone, Copy)]
pub enum Exit {
    /// The function's outermost region is 0.
    Region(usize),
    Function,
}

/// An operation among the lanes of a sub-group that are at it together. A test is of the value's
/// lowest bit, and one that `is_uniform` is an instruction which needs the whole sub-group.
#[derive(Clone, Copy)]
pub enum Collective {
    Ballot,
    CountBallot(Span),
    Elect,
    All {
        is_uniform: bool,
    },
    Any {
        is_uniform: bool,
    },
    /// Whether the test comes out the same in every lane.
    AllEqual,
    BroadcastFirst,
    BroadcastLast,
    Combine {
        operator: Operator,
        span: Span,
        is_uniform: bool,
    },
    /// The value of the partner, or zero if that lane is not there.
    Read(Partner, Route),
    /// The value of the work-item that is this far ahead, through local memory and barriers.
    ReadAcrossWorkGroup(usize),
}

/// The lanes that count towards a lane's result.
#[derive(Clone, Copy, PartialEq)]
pub enum Span {
    All,
    UpToOwn,
    BeforeOwn,
    Cluster(usize),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Multiply,
    SignedMin,
    UnsignedMax,
    And,
    Xor,
}

#[derive(Clone, Copy)]
pub enum Partner {
    /// The hash, modulo the sub-group's size.
    Chosen,
    Xor(usize),
    Up(usize),
    Down(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Shuffle,
    /// The instructions of `SPV_INTEL_subgroups`, which SYCL uses for a whole sub-group.
    IntelShuffle,
    /// Local memory between fences, which is SYCL's barrier for a part of a sub-group.
    Fences,
    /// Local memory between barriers of the whole sub-group.
    Barriers,
}
