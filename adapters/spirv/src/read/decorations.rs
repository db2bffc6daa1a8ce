//! What the decorations of an id say. Each is implemented, a listed hint, or an error.

use super::instruction::{Id, Instruction, name_or_number};
use super::linked::Linked;
use crate::Result;
use crate::ir::Rounding;
use spirv::Decoration::{self, *};
use spirv::{FPFastMathMode as FastMath, FunctionParameterAttribute as Attribute, LinkageType};

/// `HostAccessINTEL` had this number before it was published.
const EARLY_HOST_ACCESS: u32 = 6147;
/// Hints of Intel's compilers that the registry does not have. The first three are for FPGAs, and the
/// last repeats a parameter's attributes at a call through a pointer.
const UNPUBLISHED_HINTS: [u32; 4] = [6148, 6149, 6150, 6409];
const MAX_ALIGNMENT: u64 = 1 << 28;

/// Leaving these out changes no result.
const HINTS: &[Decoration] = &[
    Restrict,
    Aliased,
    Coherent,
    NonWritable,
    NonReadable,
    Uniform,
    UniformId,
    RelaxedPrecision,
    MaxByteOffset,
    MaxByteOffsetId,
    NoUnsignedWrap,
    UserSemantic,
    AliasScopeINTEL,
    NoAliasINTEL,
    ReferencedIndirectlyINTEL,
    StackCallINTEL,
    CacheControlLoadINTEL,
    CacheControlStoreINTEL,
    // The rest are for FPGAs.
    RegisterALTERA,
    MemoryALTERA,
    NumbanksALTERA,
    BankwidthALTERA,
    MaxPrivateCopiesALTERA,
    SinglepumpALTERA,
    DoublepumpALTERA,
    MaxReplicatesALTERA,
    SimpleDualPortALTERA,
    TrueDualPortALTERA,
    MergeALTERA,
    BankBitsALTERA,
    ForcePow2DepthALTERA,
    StridesizeALTERA,
    WordsizeALTERA,
    BurstCoalesceALTERA,
    CacheSizeALTERA,
    DontStaticallyCoalesceALTERA,
    PrefetchALTERA,
    StallEnableALTERA,
    StallFreeALTERA,
    FuseLoopsInFunctionALTERA,
    MathOpDSPModeALTERA,
    InitiationIntervalALTERA,
    MaxConcurrencyALTERA,
    PipelineEnableALTERA,
    BufferLocationALTERA,
    LatencyControlLabelALTERA,
    LatencyControlConstraintALTERA,
    ConduitKernelArgumentALTERA,
    RegisterMapKernelArgumentALTERA,
    StableKernelArgumentALTERA,
    MMHostInterfaceAddressWidthALTERA,
    MMHostInterfaceDataWidthALTERA,
    MMHostInterfaceLatencyALTERA,
    MMHostInterfaceReadWriteModeALTERA,
    MMHostInterfaceMaxBurstALTERA,
    MMHostInterfaceWaitRequestALTERA,
    InitModeALTERA,
    ImplementInRegisterMapALTERA,
];

pub fn is_hint(number: u32) -> bool {
    let known = Decoration::from_u32(number);
    known.is_some_and(|known| HINTS.contains(&known)) || UNPUBLISHED_HINTS.contains(&number)
}

pub fn refusal(number: u32) -> crate::Error {
    let name = name_or_number(Decoration::from_u32(number), number);
    crate::Error(format!("the decoration {name} is not supported"))
}

pub struct Linkage {
    pub name: String,
    pub kind: LinkageType,
}

impl Linkage {
    /// The operands start after the decoration's number.
    pub fn read(operands: Instruction) -> Result<Self> {
        let kind = operands
            .operands
            .last()
            .copied()
            .and_then(LinkageType::from_u32);
        Ok(Self {
            name: operands.text(0),
            kind: kind.ok_or_else(|| operands.malformed())?,
        })
    }
}

#[derive(Default)]
pub struct Decorations {
    pub built_in: Option<u32>,
    /// It is 0 if none is given.
    pub alignment: u64,
    pub is_packed: bool,
    pub is_constant: bool,
    pub is_volatile: bool,
    pub is_by_value: bool,
    pub has_no_alias: bool,
    pub has_no_signed_wrap: bool,
    pub has_no_contraction: bool,
    pub saturates: bool,
    pub rounding: Option<Rounding>,
    pub fast_math: Option<FastMath>,
    /// In units of the last place.
    pub max_error: Option<f32>,
    pub specialization: Option<u32>,
    pub host_name: Option<String>,
}

pub fn rounding(mode: u32) -> Result<Rounding> {
    Ok(match mode {
        0 => Rounding::NearestEven,
        1 => Rounding::TowardZero,
        2 => Rounding::Up,
        3 => Rounding::Down,
        _ => bail!("rounding mode {mode} is not supported"),
    })
}

impl Linked {
    pub fn decorations(&self, id: Id) -> Result<Decorations> {
        let mut found = Decorations::default();
        for decoration in self.decorating(id) {
            self.add_decoration(&mut found, decoration.word(1)?, decoration.skip(2))?;
        }
        Ok(found)
    }

    fn add_decoration(
        &self,
        found: &mut Decorations,
        number: u32,
        operands: Instruction,
    ) -> Result {
        let known = match number {
            EARLY_HOST_ACCESS => Some(HostAccessINTEL),
            _ => Decoration::from_u32(number),
        };
        match known.ok_or_else(|| refusal(number))? {
            BuiltIn => found.built_in = Some(operands.word(0)?),
            Alignment => found.alignment = alignment(operands.word(0)?.into())?,
            AlignmentId => {
                // Evaluating reads decorations too, so this could otherwise go round in a circle.
                let is_plain = |each: Instruction| each.word(1).ok() != Some(AlignmentId as u32);
                ensure!(
                    self.decorating(operands.id(0)?).all(is_plain),
                    "{}",
                    operands.malformed()
                );
                let literal = self.literal(operands.id(0)?)?;
                found.alignment = alignment(literal.ok_or_else(|| refusal(number))?.bits)?;
            }
            CPacked => found.is_packed = true,
            Constant => found.is_constant = true,
            Volatile => found.is_volatile = true,
            NoSignedWrap => found.has_no_signed_wrap = true,
            NoContraction => found.has_no_contraction = true,
            SaturatedConversion => found.saturates = true,
            FPRoundingMode => found.rounding = Some(rounding(operands.word(0)?)?),
            FPFastMathMode => found.fast_math = Some(FastMath::from_bits_retain(operands.word(0)?)),
            FPMaxErrorDecorationINTEL => found.max_error = Some(f32::from_bits(operands.word(0)?)),
            SpecId => found.specialization = Some(operands.word(0)?),
            HostAccessINTEL => found.host_name = Some(operands.text(1)),
            FuncParamAttr => match Attribute::from_u32(operands.word(0)?) {
                Some(Attribute::ByVal) => found.is_by_value = true,
                Some(Attribute::NoAlias) => found.has_no_alias = true,
                // These describe a calling convention, or promise what a function leaves alone.
                Some(
                    Attribute::Zext
                    | Attribute::Sext
                    | Attribute::Sret
                    | Attribute::NoCapture
                    | Attribute::NoWrite
                    | Attribute::NoReadWrite
                    | Attribute::RuntimeAlignedALTERA,
                ) => {}
                None => bail!("parameter attribute {} is not supported", operands.word(0)?),
            },
            _ => return Err(refusal(number)),
        }
        Ok(())
    }
}

fn alignment(bytes: u64) -> Result<u64> {
    ensure!(
        bytes <= MAX_ALIGNMENT,
        "an alignment exceeds the limit of 256 MiB"
    );
    Ok(bytes.next_power_of_two())
}
