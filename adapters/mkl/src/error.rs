//! Why a routine fails. Each variant becomes one of oneMKL's exceptions.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    Unimplemented(String),
    InvalidArgument {
        cause: String,
        /// The parameter's place, where the queue's is 1. It is 0 if that is not known.
        position: i64,
    },
    OutOfMemory(String),
    /// A library is missing, or has failed.
    Failed(String),
    /// LAPACK has found a matrix unfit, and this is its `info`.
    Unfit(i32),
    /// The same in a batch, with the `info` of each of its members.
    UnfitBatch(Vec<i32>),
}

impl Error {
    pub fn invalid(cause: impl Into<String>) -> Self {
        Self::InvalidArgument {
            cause: cause.into(),
            position: 0,
        }
    }
}

/// The text that follows the routine's name, which starts as that of oneMKL's exceptions does.
impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unimplemented(cause) => write!(out, "unimplemented functionality: {cause}"),
            Self::InvalidArgument { cause, .. } => write!(out, "invalid argument: {cause}"),
            Self::OutOfMemory(cause) => write!(out, "cannot allocate memory on the GPU: {cause}"),
            Self::Failed(cause) => write!(out, "{cause}"),
            Self::Unfit(info) => write!(out, "computation error: info = {info}"),
            Self::UnfitBatch(infos) => {
                let failed = infos.iter().filter(|&&info| info != 0).count();
                let all = infos.len();
                write!(out, "batch error: {failed} of {all} matrices are unfit; ")?;
                write!(out, "ids() and exceptions() say which and why")
            }
        }
    }
}

/// Turns a panic into an error. `work` must not call C++ code that may throw.
pub fn without_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let error = ur_api::error::Error::from_panic(panic);
        Err(Error::Failed(error.to_string()))
    })
}
