//! The capabilities that a module may declare.
//!
//! A capability only permits instructions, types, decorations and modes, and each of those is
//! checked where a kernel uses it. So a module may declare some that are not implemented, and its
//! other kernels still run. One that is not listed here could change the meaning of anything.

use super::instruction::name_or_number;
use crate::Result;
use spirv::Capability::{self, *};

const IMPLEMENTED: &[Capability] = &[
    Addresses,
    Linkage,
    Kernel,
    Vector16,
    VectorAnyINTEL,
    Float16Buffer,
    Float16,
    Float64,
    Int8,
    Int16,
    Int64,
    Int4TypeINTEL,
    ArbitraryPrecisionIntegersALTERA,
    Int64Atomics,
    ImageBasic,
    ImageReadWrite,
    ImageMipmap,
    Image1D,
    Sampled1D,
    LiteralSampler,
    BindlessImagesINTEL,
    AtomicFloat16AddEXT,
    AtomicFloat32AddEXT,
    AtomicFloat64AddEXT,
    AtomicFloat16MinMaxEXT,
    AtomicFloat32MinMaxEXT,
    AtomicFloat64MinMaxEXT,
    GenericPointer,
    USMStorageClassesALTERA,
    Groups,
    GroupUniformArithmeticKHR,
    SubgroupDispatch,
    GroupNonUniform,
    GroupNonUniformVote,
    GroupNonUniformArithmetic,
    GroupNonUniformBallot,
    GroupNonUniformShuffle,
    GroupNonUniformShuffleRelative,
    GroupNonUniformClustered,
    GroupNonUniformRotateKHR,
    SubgroupShuffleINTEL,
    SubgroupBufferBlockIOINTEL,
    BitInstructions,
    BFloat16ConversionINTEL,
    FunctionPointersINTEL,
    IndirectReferencesINTEL,
    LongCompositesINTEL,
    GlobalVariableHostAccessINTEL,
    KernelAttributesINTEL,
    ArithmeticFenceEXT,
    ShaderClockKHR,
    DenormPreserve,
    SignedZeroInfNanPreserve,
    RoundingModeRTE,
    FPFastMathModeINTEL,
    FloatControls2,
    FPMaxErrorINTEL,
];

/// All that these permit is hints.
const HARMLESS: &[Capability] = &[
    ExpectAssumeKHR,
    OptNoneEXT,
    DebugInfoModuleINTEL,
    UniformDecoration,
    MemoryAccessAliasingINTEL,
    UnstructuredLoopControlsINTEL,
    CacheControlsINTEL,
    SubgroupBufferPrefetchINTEL,
    RegisterLimitsINTEL,
    RuntimeAlignedAttributeALTERA,
    LoopFuseALTERA,
    GlobalVariableFPGADecorationsALTERA,
    FPGAArgumentInterfacesALTERA,
    FPGABufferLocationALTERA,
    FPGAClusterAttributesALTERA,
    FPGAClusterAttributesV2ALTERA,
    FPGADSPControlALTERA,
    FPGAInvocationPipeliningAttributesALTERA,
    FPGAKernelAttributesINTEL,
    FPGAKernelAttributesv2INTEL,
    FPGALatencyControlALTERA,
    FPGALoopControlsALTERA,
    FPGAMemoryAccessesALTERA,
    FPGAMemoryAttributesALTERA,
    FPGARegALTERA,
];

/// A kernel that uses what these permit is refused.
const REFUSED_WHERE_USED: &[Capability] = &[
    ImageBuffer,
    SampledBuffer,
    SubgroupImageBlockIOINTEL,
    SubgroupImageMediaBlockIOINTEL,
    Pipes,
    PipeStorage,
    BlockingPipesALTERA,
    IOPipesALTERA,
    DeviceEnqueue,
    NamedBarrier,
    SplitBarrierINTEL,
    DenormFlushToZero,
    RoundingModeRTZ,
    RoundToInfinityINTEL,
    FloatingPointModeINTEL,
    FunctionFloatControlINTEL,
    AsmINTEL,
    VectorComputeINTEL,
    VariableLengthArrayINTEL,
    ArbitraryPrecisionFixedPointALTERA,
    ArbitraryPrecisionFloatingPointALTERA,
    TaskSequenceALTERA,
    CooperativeMatrixKHR,
    MaskedGatherScatterINTEL,
    BFloat16TypeKHR,
    DotProduct,
    DotProductInputAll,
    DotProductInput4x8Bit,
    DotProductInput4x8BitPacked,
];

/// Intel's compilers use these, and the registry does not have them. The first permits the early
/// decorations of global variables. What the others permit is refused where it is used.
const UNPUBLISHED: &[u32] = &[
    6146, // GlobalVariableDecorationsINTEL
    6118, // JointMatrixINTEL
    6134, // HWThreadQueryINTEL
    6425, // TensorFloat32RoundingINTEL
];

pub fn check(number: u32) -> Result {
    let known = Capability::from_u32(number);
    let mut listed = IMPLEMENTED.iter().chain(HARMLESS).chain(REFUSED_WHERE_USED);
    ensure!(
        listed.any(|&each| Some(each) == known) || UNPUBLISHED.contains(&number),
        "the capability {} is not supported",
        name_or_number(known, number)
    );
    Ok(())
}
