//! SPIR-V as OpenCL C, in the dialect that all of a program's devices can compile.

use super::native::NativeProgram;
use crate::context_state::ContextState;
use crate::device::Device;
use crate::variables::Variables;
use opencl_sys::*;
use std::ffi::{CStr, CString};
use std::sync::Arc;
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::spirv::{self, Dialect, Dump, Spirv, Translation};

pub struct TranslatedProgram {
    /// The driver's program from the OpenCL C.
    pub native: NativeProgram,
    pub variables: Arc<Variables>,
}

impl TranslatedProgram {
    pub fn new(context: &Arc<ContextState>, spirv: &Spirv, devices: &[&Device]) -> Result<Self> {
        let mut options = spirv::options(common_dialect(devices));
        options.has_coupled_sub_groups = devices.iter().any(|device| device.is_pocl());
        let translation = spirv.translate_all(options)?;
        dump(spirv, translation);
        Ok(Self {
            native: NativeProgram::from_source(context, &translation.source)?,
            variables: Arc::new(Variables::new(context, translation)),
        })
    }

    /// Of the caller's options, only OpenCL's own mean the same for source.
    pub fn build(&self, devices: &[&Device], options: &CStr) -> Result {
        let standard = match devices.iter().map(|device| device.version.major).min() {
            Some(3..) => "-cl-std=CL3.0",
            Some(2) => "-cl-std=CL2.0",
            _ => "-cl-std=CL1.2",
        };
        let given = options.to_string_lossy();
        let mut kept: Vec<_> = given
            .split_whitespace()
            .filter(|option| option.starts_with("-cl-") && !option.starts_with("-cl-std"))
            .collect();
        // The user cannot act on warnings about generated source.
        kept.extend([standard, "-w"]);
        let options = CString::new(kept.join(" ")).unwrap_or_default();
        self.native.build(devices, &options)
    }
}

/// Keeps the source if the user asks for that. All kernels share it, so it is named after the first,
/// and a second file says which function of it each kernel is.
fn dump(spirv: &Spirv, translation: &Translation) {
    let first = translation.kernels.first();
    let name = first.map_or("", |kernel| &kernel.name);
    let Some(dump) = Dump::new(name, &translation.source) else {
        return;
    };
    dump.write("cl", &translation.source);
    let mut report = String::new();
    for kernel in &translation.kernels {
        report += &format!(
            "kernel: {} is the function {}\n",
            kernel.name, kernel.symbol
        );
    }
    for refusal in spirv.build_log().lines() {
        report += &format!("refused: {refusal}\n");
    }
    dump.write("txt", &report);
}

fn common_dialect(devices: &[&Device]) -> Dialect {
    let has_sub_groups = devices.iter().all(|device| device.has_sub_groups());
    let has_generic_space = devices
        .iter()
        .all(|device| device.has_generic_address_space());
    // Without sub-groups, each work-item counts as a sub-group of its own.
    let limit_query = if has_sub_groups {
        CL_DEVICE_MAX_NUM_SUB_GROUPS
    } else {
        CL_DEVICE_MAX_WORK_GROUP_SIZE
    };
    let limits = devices.iter().map(|device| device.number(limit_query));
    Dialect::OpenCl {
        has_generic_space,
        has_sub_groups,
        most_sub_groups: limits.max().unwrap_or(1) as usize,
    }
}
