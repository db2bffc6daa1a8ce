//! Programs. The binary is a shared object, and building it means loading it.

use crate::Host;
use crate::device::Device;
use crate::driver::{self, Kernel};
use std::ffi::CStr;
use std::sync::OnceLock;
use ur_adapter_sdk::prelude::*;

pub struct Program {
    binary: Vec<u8>,
    /// The outcome of the first build. A later one could only repeat it.
    kernels: OnceLock<Result<Vec<Kernel>>>,
}

impl Program {
    pub fn new(binary: &[u8]) -> Self {
        Self {
            binary: binary.into(),
            kernels: OnceLock::new(),
        }
    }

    fn load(&self) -> Result<Vec<Kernel>> {
        driver::load_kernels(&self.binary).map_err(|error| {
            // The dynamic linker's own message is the source of libloading's error.
            let cause = error.source().unwrap_or(&*error);
            error!(
                UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
                "the binary is not a shared object with ur_host_kernels: {cause}"
            )
        })
    }

    fn kernels(&self) -> Result<&[Kernel]> {
        match self.kernels.get() {
            Some(Ok(kernels)) => Ok(kernels),
            _ => Err(error!(
                UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE,
                "build the program first"
            )),
        }
    }
}

impl backend::Native for Program {}

impl backend::Program<Host> for Program {
    fn build(&self, _: &[&Device], _: &CStr) -> Result {
        match self.kernels.get_or_init(|| self.load()) {
            Ok(_) => Ok(()),
            Err(error) => Err(error.clone()),
        }
    }

    fn build_info(&self, _: &Device, query: ur_program_build_info_t, reply: &mut Reply) -> Result {
        let outcome = self.kernels.get();
        let built = UR_PROGRAM_BINARY_TYPE_EXECUTABLE;
        ur_adapter_sdk::build_info(outcome, built, c"", query, reply)
    }

    fn kernel_names(&self) -> Result<Vec<String>> {
        let names = self.kernels()?.iter().map(Kernel::name);
        Ok(names.map(|name| name.to_string_lossy().into()).collect())
    }

    fn create_kernel(&self, name: &CStr) -> Result<Option<Kernel>> {
        let mut kernels = self.kernels()?.iter();
        Ok(kernels.find(|kernel| kernel.name() == name).cloned())
    }

    fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        Ok(vec![self.binary.clone()])
    }
}
