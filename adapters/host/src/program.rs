use crate::Host;
use crate::device::Device;
use crate::kernel::{Function, Kernel};
use libloading::Library;
use std::ffi::{CStr, c_char};
use std::io::Write;
use std::sync::{Arc, OnceLock};
use ur_adapter_sdk::prelude::*;

pub struct Program {
    image: Vec<u8>,
    kernels: OnceLock<Result<Vec<Kernel>>>,
}

/// `ur_host_kernel_t`.
#[repr(C)]
struct Exported {
    name: *const c_char,
    argument_count: usize,
    run: Option<Function>,
}

impl Program {
    pub fn new(image: &[u8]) -> Self {
        Self {
            image: image.into(),
            kernels: OnceLock::new(),
        }
    }

    fn load(&self) -> std::result::Result<Vec<Kernel>, Box<dyn std::error::Error>> {
        // A name of its own keeps the dynamic linker from taking this for an earlier library.
        let mut file = tempfile::Builder::new()
            .prefix("ur-host-")
            .rand_bytes(16)
            .tempfile()?;
        file.write_all(&self.image)?;
        // SAFETY: the program asked for this code to run, and its table is as `ur_host_kernel.h` says.
        unsafe {
            let library = Arc::new(Library::new(file.path())?);
            let table = *library.get::<*const Exported>("ur_host_kernels")?;
            let entries = (0..)
                .map(|index| &*table.add(index))
                .take_while(|entry| !entry.name.is_null());
            let kernel = |entry: &Exported| {
                let (name, argument_count) =
                    (CStr::from_ptr(entry.name).into(), entry.argument_count);
                Some(Kernel {
                    name,
                    argument_count,
                    function: entry.run?,
                    _library: library.clone(),
                })
            };
            Ok(entries.filter_map(kernel).collect())
        }
    }

    fn kernels(&self) -> Result<&[Kernel]> {
        let kernels = self
            .kernels
            .get()
            .and_then(|kernels| kernels.as_deref().ok());
        kernels.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE,
                "build the program first"
            )
        })
    }
}

impl backend::Native for Program {}

impl backend::Program<Host> for Program {
    fn build(&self, _: &[&Device], _: &CStr) -> Result {
        let failed = |error: Box<dyn std::error::Error>| {
            let cause = error.source().unwrap_or(&*error);
            error!(
                UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
                "the binary is not a shared object with ur_host_kernels: {cause}"
            )
        };
        self.kernels
            .get_or_init(|| self.load().map_err(failed))
            .as_ref()
            .map(drop)
            .map_err(Error::clone)
    }

    fn build_info(&self, _: &Device, query: ur_program_build_info_t, reply: &mut Reply) -> Result {
        ur_adapter_sdk::build_info(
            self.kernels.get(),
            UR_PROGRAM_BINARY_TYPE_EXECUTABLE,
            c"",
            query,
            reply,
        )
    }

    fn kernel_names(&self) -> Result<Vec<String>> {
        Ok(self
            .kernels()?
            .iter()
            .map(|kernel| kernel.name.to_string_lossy().into())
            .collect())
    }

    fn create_kernel(&self, name: &CStr) -> Result<Option<Kernel>> {
        Ok(self
            .kernels()?
            .iter()
            .find(|kernel| *kernel.name == *name)
            .cloned())
    }

    fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        Ok(vec![self.image.clone()])
    }
}
