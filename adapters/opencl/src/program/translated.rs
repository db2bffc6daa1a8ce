//! SPIR-V as OpenCL C, with the memory that holds its global variables.

use super::native::Native;
use super::variables::Variables;
use crate::context::Shared;
use crate::prelude::*;
use backend::Program as _;
use parking_lot::Mutex;
use std::ffi::CString;
use ur_adapter_sdk::spirv::{Dialect, Spirv};

pub struct Translated {
    pub program: Native,
    context: Arc<Shared>,
    first_contents: Vec<u8>,
    /// Each device has its own variables.
    variables: Mutex<Vec<(Id, Arc<Variables>)>>,
}

impl Translated {
    pub fn new(context: &Arc<Shared>, spirv: &Spirv, devices: &[&Device]) -> Result<Self> {
        let has_sub_groups = devices.iter().all(|device| device.has_sub_groups());
        let limit = if has_sub_groups {
            CL_DEVICE_MAX_NUM_SUB_GROUPS
        } else {
            CL_DEVICE_MAX_WORK_GROUP_SIZE
        };
        let translation = spirv.translate(Dialect::OpenCl {
            has_generic_space: devices.iter().all(|device| {
                device.version.0 == 2 || device.number(CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT) != 0
            }),
            has_sub_groups,
            most_sub_groups: devices
                .iter()
                .map(|device| device.number(limit) as usize)
                .max()
                .unwrap_or(1),
        })?;
        let program = Native::from_source(context, &translation.source)?;
        Ok(Self {
            program,
            context: context.clone(),
            first_contents: translation.buffer.clone(),
            variables: Mutex::default(),
        })
    }

    /// Of the caller's options, only OpenCL's own mean the same for source.
    pub fn build(&self, devices: &[&Device], options: &CStr) -> Result {
        let standard = match devices.iter().map(|device| device.version.0).min() {
            Some(3..) => "-cl-std=CL3.0",
            Some(2) => "-cl-std=CL2.0",
            _ => "-cl-std=CL1.2",
        };
        let options = options.to_string_lossy();
        let kept = options
            .split_whitespace()
            .filter(|option| option.starts_with("-cl-") && !option.starts_with("-cl-std"));
        self.program.build(
            devices,
            &CString::new(Vec::from_iter(kept.chain([standard, "-w"])).join(" "))
                .unwrap_or_default(),
        )
    }

    pub fn variables_on(&self, device: Id) -> Result<Arc<Variables>> {
        let mut all = self.variables.lock();
        if let Some((_, variables)) = all.iter().find(|each| each.0 == device) {
            return Ok(variables.clone());
        }
        let variables = Arc::new(Variables::new(&self.context, device, &self.first_contents)?);
        all.push((device, variables.clone()));
        Ok(variables)
    }
}
