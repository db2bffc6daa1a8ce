//! From the driver's status to our result code and a sentence that says what to do.
//!
//! A status that is not listed here keeps its number, as an adapter-specific error.

use super::table::Status;
use cudarc::driver::sys::CUresult::{self, *};
use std::ffi::CStr;
use std::sync::Once;
use ur_adapter_sdk::prelude::*;

/// After one of these, the context fails every call until the process ends.
const FAULTS: &[CUresult] = &[
    CUDA_ERROR_ILLEGAL_ADDRESS,
    CUDA_ERROR_LAUNCH_TIMEOUT,
    CUDA_ERROR_ASSERT,
    CUDA_ERROR_HARDWARE_STACK_ERROR,
    CUDA_ERROR_ILLEGAL_INSTRUCTION,
    CUDA_ERROR_MISALIGNED_ADDRESS,
    CUDA_ERROR_INVALID_ADDRESS_SPACE,
    CUDA_ERROR_INVALID_PC,
    CUDA_ERROR_LAUNCH_FAILED,
];

const FAULT_ADVICE: &str = "a kernel has faulted, and this process cannot use the GPU again. \
                            compute-sanitizer finds the kernel";

struct Translation {
    status: CUresult,
    code: ur_result_t,
    advice: Option<&'static str>,
}

const TRANSLATIONS: &[Translation] = &[
    Translation {
        status: CUDA_ERROR_INVALID_VALUE,
        code: UR_RESULT_ERROR_INVALID_VALUE,
        advice: None,
    },
    Translation {
        status: CUDA_ERROR_OUT_OF_MEMORY,
        code: UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
        advice: None,
    },
    Translation {
        status: CUDA_ERROR_NOT_INITIALIZED,
        code: UR_RESULT_ERROR_INVALID_OPERATION,
        advice: Some("CUDA does not survive a fork, so start the child with exec or spawn"),
    },
    Translation {
        status: CUDA_ERROR_DEINITIALIZED,
        code: UR_RESULT_ERROR_UNINITIALIZED,
        advice: Some("the process is exiting"),
    },
    Translation {
        status: CUDA_ERROR_NO_DEVICE,
        code: UR_RESULT_ERROR_DEVICE_NOT_FOUND,
        advice: Some("check nvidia-smi and CUDA_VISIBLE_DEVICES"),
    },
    Translation {
        status: CUDA_ERROR_INVALID_DEVICE,
        code: UR_RESULT_ERROR_INVALID_DEVICE,
        advice: None,
    },
    Translation {
        status: CUDA_ERROR_INVALID_CONTEXT,
        code: UR_RESULT_ERROR_INVALID_CONTEXT,
        advice: None,
    },
    Translation {
        status: CUDA_ERROR_INVALID_IMAGE,
        code: UR_RESULT_ERROR_INVALID_BINARY,
        advice: None,
    },
    Translation {
        status: CUDA_ERROR_NO_BINARY_FOR_GPU,
        code: UR_RESULT_ERROR_INVALID_BINARY,
        advice: Some("compile for this GPU's architecture, or include PTX"),
    },
    Translation {
        status: CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
        code: UR_RESULT_ERROR_INVALID_BINARY,
        advice: Some("update the driver, or use an older toolkit"),
    },
    Translation {
        status: CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
        code: UR_RESULT_ERROR_OUT_OF_RESOURCES,
        advice: Some("use smaller work-groups"),
    },
    Translation {
        status: CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
        code: UR_RESULT_ERROR_OUT_OF_RESOURCES,
        advice: Some("see urKernelSuggestMaxCooperativeGroupCount"),
    },
    Translation {
        status: CUDA_ERROR_NOT_PERMITTED,
        code: UR_RESULT_ERROR_INVALID_OPERATION,
        advice: Some("a CUDA stream's callback must not call the API"),
    },
    Translation {
        status: CUDA_ERROR_NOT_SUPPORTED,
        code: UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        advice: None,
    },
];

/// The driver's own words for a status, where it has them.
pub struct Description {
    pub name: Option<&'static CStr>,
    pub meaning: Option<&'static CStr>,
}

#[cold]
#[inline(never)]
pub fn missing(function: &str) -> Error {
    error!(
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "this NVIDIA driver has no {function}; a newer one does"
    )
}

pub fn failure(function: &str, status: Status, description: Description) -> Error {
    let name = match description.name {
        Some(name) => name.to_string_lossy(),
        None => format!("error {status}").into(),
    };
    let meaning = description
        .meaning
        .unwrap_or(c"no description")
        .to_string_lossy();
    let error = error!(
        UR_RESULT_ERROR_ADAPTER_SPECIFIC,
        "{function} fails with {name} ({meaning})"
    )
    .with_driver_code(status);

    if FAULTS.iter().any(|&fault| fault as Status == status) {
        let error = error
            .with_code(UR_RESULT_ERROR_DEVICE_LOST)
            .with_advice(FAULT_ADVICE);
        // libsycl shows only the code, so the first fault's sentence also goes to the log.
        static LOGGED: Once = Once::new();
        LOGGED.call_once(|| tracing::error!("{error}"));
        return error;
    }
    let Some(translation) = TRANSLATIONS
        .iter()
        .find(|row| row.status as Status == status)
    else {
        return error;
    };
    let error = error.with_code(translation.code);
    match translation.advice {
        Some(advice) => error.with_advice(advice),
        None => error,
    }
}
