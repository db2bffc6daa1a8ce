//! Our types and flags as NVIDIA's. cudarc declares these again for each library.

use crate::error::{Error, Result};
use crate::flags::{Diag, Side, Transpose, Uplo};
use crate::types::Type;
use std::ffi::c_int;

/// A size for a function that takes only 32 bits.
pub fn narrow(size: i64) -> Result<c_int> {
    c_int::try_from(size).map_err(|_| {
        Error::Unimplemented(format!(
            "NVIDIA's library takes 32 bits for a size of {size} here"
        ))
    })
}

macro_rules! conversions {
    ($ours:ident => $theirs:ident in [$($library:ident)*] $variants:tt) => {
        $(conversions!(@ $ours $theirs $library $variants);)*
    };
    (@ $ours:ident $theirs:ident $library:ident { $($from:ident => $to:ident,)* }) => {
        impl From<$ours> for cudarc::$library::sys::$theirs {
            fn from(value: $ours) -> Self {
                match value {
                    $($ours::$from => Self::$to,)*
                }
            }
        }
    };
}

conversions!(Type => cudaDataType in [cublas cusolver cusparse] {
    I8 => CUDA_R_8I,
    U8 => CUDA_R_8U,
    I32 => CUDA_R_32I,
    I64 => CUDA_R_64I,
    F16 => CUDA_R_16F,
    Bf16 => CUDA_R_16BF,
    F32 => CUDA_R_32F,
    F64 => CUDA_R_64F,
    C32 => CUDA_C_32F,
    C64 => CUDA_C_64F,
});

conversions!(Transpose => cublasOperation_t in [cublas cusolver] {
    No => CUBLAS_OP_N,
    Yes => CUBLAS_OP_T,
    Conjugate => CUBLAS_OP_C,
});

conversions!(Transpose => cusparseOperation_t in [cusparse] {
    No => CUSPARSE_OPERATION_NON_TRANSPOSE,
    Yes => CUSPARSE_OPERATION_TRANSPOSE,
    Conjugate => CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE,
});

conversions!(Uplo => cublasFillMode_t in [cublas cusolver] {
    Upper => CUBLAS_FILL_MODE_UPPER,
    Lower => CUBLAS_FILL_MODE_LOWER,
});

conversions!(Diag => cublasDiagType_t in [cublas] {
    NonUnit => CUBLAS_DIAG_NON_UNIT,
    Unit => CUBLAS_DIAG_UNIT,
});

conversions!(Side => cublasSideMode_t in [cublas] {
    Left => CUBLAS_SIDE_LEFT,
    Right => CUBLAS_SIDE_RIGHT,
});
