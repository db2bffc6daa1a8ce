//! The operations, and what their operands and results mean.

use super::{Function, FunctionId, ImageOp, ImageType, Space, Type, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// Two operands of the result's type. The bitwise ones also take booleans.
    Integer(IntegerOp),
    Float(FloatOp, Precision),
    /// A float operation, by its name in the library, on two halves at once. Each operand and the
    /// result are two values.
    HalfPair(&'static str),
    Compare(Comparison),
    /// A condition, the value if it holds, and the value if it does not.
    Select,
    Convert(Conversion),
    Maths(Maths),
    /// A pointer, and a signed 64-bit count of strides to add to it.
    Offset {
        stride: u64,
        is_in_bounds: bool,
    },
    /// Whether a generic pointer leads into this space.
    IsIn(Space),
    BuiltIn(BuiltIn),

    Load(Access),
    /// The pointer, and the value.
    Store(Access),
    /// The pointer, the scope, the semantics, the value unless it is a load, and what a
    /// compare-exchange expects. All but a store return the old value. The scope and the semantics
    /// have SPIR-V's numbers, and are operands because unoptimised code computes them.
    Atomic(AtomicOp),
    /// The scope and the semantics.
    Fence,

    /// All work-items of the group meet, and see what the others have written.
    Barrier(Group),
    /// A reduction or a scan. The operands are the value and the combiner's identity.
    Combine(Group, Combiner, Scan),
    /// Another lane's value. The operands are the value and a 32-bit number.
    Shuffle(Shuffle),
    /// The value of the work-item of a work-group whose linear index is the second operand.
    Broadcast,
    /// These 32 bits of the mask of the lanes for which the operand holds.
    Ballot {
        word: u32,
    },

    Image(ImageType, ImageOp),

    Call(FunctionId),
    /// A format and its arguments, as the module gives them. The `print` pass replaces it.
    Printf,
    Print(Print),
    /// The expression, the file, the line and the function. It stops the kernel.
    AssertionFailure,
    /// Stops the kernel, if the driver can.
    Trap,
    /// The operand holds.
    Assume,
    /// A counter that rises with time, and is common to the work-items of the group.
    Clock(Group),
}

impl Op {
    pub fn maths(name: &str, is_signed: bool) -> Self {
        Self::Maths(Maths {
            name: name.into(),
            is_signed,
            precision: Precision::Default,
        })
    }

    /// Whether its results depend on its operands alone, and it does nothing else.
    pub fn is_pure(&self) -> bool {
        matches!(
            self,
            Self::Integer(_)
                | Self::Float(..)
                | Self::HalfPair(_)
                | Self::Compare(_)
                | Self::Select
                | Self::Convert(_)
                | Self::Maths(_)
                | Self::Offset { .. }
                | Self::IsIn(_)
                | Self::BuiltIn(_)
        )
    }

    /// Whether it must run even if nothing uses its results.
    pub fn has_effect(&self) -> bool {
        match self {
            Self::Load(access) => access.is_volatile,
            other => !other.is_pure(),
        }
    }

    /// The work-items that must run it together, if it is a collective.
    pub fn group(&self) -> Option<Group> {
        match self {
            Self::Barrier(group) | Self::Combine(group, ..) => Some(*group),
            Self::Shuffle(_) | Self::Ballot { .. } => Some(Group::SubGroup),
            Self::Broadcast => Some(Group::WorkGroup),
            _ => None,
        }
    }
}

/// A shift by the width or more has any result, and is otherwise harmless.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IntegerOp {
    Add,
    Subtract,
    Multiply,
    /// The module promises that these three do not overflow as signed numbers.
    SignedAdd,
    SignedSubtract,
    SignedMultiply,
    Divide,
    SignedDivide,
    Remainder,
    SignedRemainder,
    ShiftLeft,
    ShiftRight,
    SignedShiftRight,
    And,
    Or,
    Xor,
}

impl IntegerOp {
    /// The same operation without a promise about overflow.
    pub fn wrapping(self) -> Self {
        match self {
            Self::SignedAdd => Self::Add,
            Self::SignedSubtract => Self::Subtract,
            Self::SignedMultiply => Self::Multiply,
            other => other,
        }
    }

    pub fn divides(self) -> bool {
        matches!(
            self,
            Self::Divide | Self::SignedDivide | Self::Remainder | Self::SignedRemainder
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FloatOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Negate,
}

impl FloatOp {
    /// Its name in the library.
    pub fn name(self, precision: Precision) -> &'static str {
        match (self, precision) {
            (Self::Add, _) => "add",
            (Self::Subtract, _) => "subtract",
            (Self::Multiply, Precision::Exact) => "exact_multiply",
            (Self::Multiply, _) => "multiply",
            (Self::Divide, Precision::Fast) => "fast_divide",
            (Self::Divide, _) => "divide",
            (Self::Negate, _) => "negate",
        }
    }
}

/// How far a float operation may stray from its own correctly rounded result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Precision {
    /// It may not be fused with another.
    Exact,
    Default,
    /// It has fast-math flags.
    Fast,
    /// A `native_` function that the compiler may have put in place of an accurate one.
    Guarded,
}

/// The comparisons of floats are false if an operand is a NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Equal,
    Less,
    LessOrEqual,
    SignedLess,
    SignedLessOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rounding {
    NearestEven,
    TowardZero,
    Up,
    Down,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conversion {
    /// Truncates or extends an integer.
    Resize {
        is_signed: bool,
    },
    /// Keeps the bits. One of the two types is an integer.
    Bits,
    /// Gives a pointer another space. If it does not lead there, the result must not be followed.
    Space,
    FloatToFloat(Rounding),
    IntToFloat {
        is_signed: bool,
        rounding: Rounding,
    },
    /// Rounds toward zero, to 32 or 64 bits. A value out of range has any result.
    FloatToInt {
        is_signed: bool,
    },
}

/// A function of the library, for the type of its first operand.
#[derive(Clone, Debug, PartialEq)]
pub struct Maths {
    pub name: String,
    pub is_signed: bool,
    pub precision: Precision,
}

/// Those with a number take an axis. All have 64 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BuiltIn {
    GlobalId(u8),
    GlobalSize(u8),
    GlobalOffset(u8),
    LocalId(u8),
    LocalSize(u8),
    EnqueuedLocalSize(u8),
    GroupId(u8),
    GroupCount(u8),
    Dimensions,
    GlobalIndex,
    LocalIndex,
    LocalCount,
    Lane,
    LaneCount,
    MaxLaneCount,
    SubGroupId,
    SubGroupCount,
    EnqueuedSubGroupCount,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Access {
    pub alignment: u64,
    pub is_volatile: bool,
}

impl Access {
    pub fn aligned(alignment: u64) -> Self {
        Self {
            alignment,
            is_volatile: false,
        }
    }

    /// The same access to what lies `offset` bytes further.
    pub fn at(self, offset: u64) -> Self {
        Self {
            alignment: super::alignment_at(self.alignment, offset),
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AtomicOp {
    Load,
    Store,
    Exchange,
    CompareExchange,
    Combine(Combiner),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Combiner {
    Add,
    Multiply,
    Min,
    Max,
    SignedMin,
    SignedMax,
    And,
    Or,
    Xor,
}

impl Combiner {
    /// The bits of the value that leaves any other as it is. Floats have 32 or 64 bits.
    pub fn identity(self, ty: Type) -> u64 {
        match (self, ty) {
            (Self::Multiply, Type::Float(32)) => 1f32.to_bits().into(),
            (Self::Multiply, Type::Float(_)) => 1f64.to_bits(),
            (Self::Min, Type::Float(_)) => ty.exponent_mask(),
            (Self::Max, Type::Float(_)) => ty.exponent_mask() | ty.sign_bit(),
            (Self::Multiply, _) => 1,
            (Self::Min | Self::And, _) => ty.mask(),
            (Self::SignedMin, _) => ty.mask() >> 1,
            (Self::SignedMax, _) => ty.sign_bit(),
            (Self::Add | Self::Max | Self::Or | Self::Xor, _) => 0,
        }
    }
}

/// Whom an atomic or a fence is ordered with, from the fewest.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Scope {
    WorkItem,
    SubGroup,
    WorkGroup,
    Device,
    System,
}

impl Scope {
    /// A scope that is not known counts as the widest.
    pub fn of(function: &Function, operand: Value) -> Self {
        let number = function.constant_bits(operand);
        match number.and_then(|number| spirv::Scope::from_u32(number as u32)) {
            Some(spirv::Scope::Invocation) => Self::WorkItem,
            Some(spirv::Scope::Subgroup) => Self::SubGroup,
            Some(spirv::Scope::Workgroup) => Self::WorkGroup,
            Some(spirv::Scope::Device) => Self::Device,
            _ => Self::System,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

impl Order {
    /// Semantics that are not known count as the strongest.
    pub fn of(function: &Function, semantics: Value) -> Self {
        use spirv::MemorySemantics as Flags;
        let bits = function.constant_bits(semantics).unwrap_or(u64::MAX);
        let flags = Flags::from_bits_retain(bits as u32);
        let acquires = flags.intersects(Flags::ACQUIRE | Flags::ACQUIRE_RELEASE);
        let releases = flags.intersects(Flags::RELEASE | Flags::ACQUIRE_RELEASE);
        match (acquires, releases) {
            _ if flags.contains(Flags::SEQUENTIALLY_CONSISTENT) => Self::Sequential,
            (true, true) => Self::AcquireRelease,
            (true, false) => Self::Acquire,
            (false, true) => Self::Release,
            (false, false) => Self::Relaxed,
        }
    }

    pub fn acquires(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Release)
    }

    pub fn releases(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Acquire)
    }
}

impl Group {
    pub fn scope(self) -> Scope {
        match self {
            Self::SubGroup => Scope::SubGroup,
            Self::WorkGroup => Scope::WorkGroup,
            Self::Grid => Scope::Device,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(clippy::enum_variant_names, reason = "these are OpenCL's own words")]
pub enum Group {
    SubGroup,
    WorkGroup,
    /// All work-items of a launch.
    Grid,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scan {
    Reduce,
    /// A reduction within each run of this many lanes, which is a power of two.
    Clustered(u32),
    Inclusive,
    Exclusive,
}

/// How a shuffle's number names the lane to read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shuffle {
    /// It is the lane, modulo the sub-group's largest size.
    Index,
    Xor,
    Up,
    Down,
}

/// A call of `printf` whose format is known, and has no vectors.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Print {
    pub format: Vec<u8>,
    pub arguments: Vec<PrintArgument>,
}

/// All but a literal take the next operand.
#[derive(Clone, Debug, PartialEq)]
pub enum PrintArgument {
    Literal(Vec<u8>),
    /// The width or the precision that a `*` stands for.
    Star,
    Signed,
    /// An unsigned integer, a float, or a pointer to a string.
    AsItIs,
    /// An integer to print as a pointer.
    Address,
}
