use crate::context::Context;
use crate::extensions::Extensions;
use crate::prelude::*;

pub struct Platform {
    id: Id,
    extensions: Arc<Extensions>,
}

pub fn all() -> Result<Vec<Platform>> {
    // A oneAPI installation has its ICD loader beside libsycl. Once loaded, it answers to its name.
    if let Some(libsycl) = release::loaded_libsycl() {
        // pip's copy needs the others, and has no RPATH to find them.
        for name in [
            "libintlc.so.5",
            "libimf.so",
            "libsvml.so",
            "libirng.so",
            "libOpenCL.so.1",
        ] {
            // SAFETY: these are the libraries that libsycl's own adapter would load.
            std::mem::forget(unsafe { libloading::Library::new(libsycl.with_file_name(name)) });
        }
    }
    let ids = listed(
        |room, to, count| cl!(clGetPlatformIDs(room, to, count)),
        CL_PLATFORM_NOT_FOUND_KHR,
    )?;
    if ids.is_empty() {
        let error = error!(
            UR_RESULT_ERROR_UNINITIALIZED,
            "the OpenCL ICD loader finds no driver"
        );
        return Err(
            error.with_advice("install one, or name its .icd file's folder in OCL_ICD_VENDORS")
        );
    }
    Ok(ids
        .into_iter()
        .map(|id| Platform {
            id,
            extensions: Extensions::of(id).into(),
        })
        .collect())
}

/// Runs a function that lists handles. The status `none` means that there are none.
pub fn listed(
    list: impl Fn(u32, *mut *mut c_void, *mut u32) -> Result,
    none: cl_int,
) -> Result<Vec<Id>> {
    let mut count = 0;
    match list(0, null_mut(), &mut count) {
        Err(error) if error.driver_code() != none => return Err(error),
        _ if count == 0 => return Ok(Vec::new()),
        _ => {}
    }
    let mut ids = vec![Id::default(); count as usize];
    list(count, ids.as_mut_ptr().cast(), null_mut())?;
    Ok(ids)
}

impl backend::Native for Platform {
    fn native(&self) -> Result<usize> {
        Ok(self.id.0)
    }
}

impl backend::Platform<OpenCl> for Platform {
    fn info(&self, query: ur_platform_info_t, reply: &mut Reply) -> Result {
        let name = match query {
            UR_PLATFORM_INFO_NAME => CL_PLATFORM_NAME,
            UR_PLATFORM_INFO_VENDOR_NAME => CL_PLATFORM_VENDOR,
            UR_PLATFORM_INFO_VERSION => CL_PLATFORM_VERSION,
            UR_PLATFORM_INFO_EXTENSIONS => CL_PLATFORM_EXTENSIONS,
            UR_PLATFORM_INFO_PROFILE => CL_PLATFORM_PROFILE,
            _ => return Ok(()),
        };
        info!(clGetPlatformInfo(self.id.raw(), name)).forward(reply)
    }

    fn devices(&self) -> Result<Vec<Device>> {
        let ids = listed(
            |room, to, count| {
                cl!(clGetDeviceIDs(
                    self.id.raw(),
                    CL_DEVICE_TYPE_ALL,
                    room,
                    to,
                    count
                ))
            },
            CL_DEVICE_NOT_FOUND,
        )?;
        ids.into_iter()
            .map(|id| Device::new(Owned::new(id.raw()), &self.extensions))
            .collect()
    }

    fn create_context(&self, devices: &[&Device]) -> Result<Context> {
        let (ids, properties) = (
            Device::raws(devices),
            [CL_CONTEXT_PLATFORM, self.id.0 as isize, 0],
        );
        let context = create!(clCreateContext(
            properties.as_ptr(),
            ids.len() as u32,
            ids.as_ptr(),
            None,
            null_mut()
        ))?;
        Ok(Context::new(Owned::new(context), devices))
    }

    /// Intel's CPU driver does. PoCL waits for ever for threads that the child lacks, and GPU drivers fail.
    fn survives_fork(&self) -> bool {
        info!(clGetPlatformInfo(self.id.raw(), CL_PLATFORM_NAME))
            .text()
            .is_ok_and(|name| name == "Intel(R) OpenCL")
    }

    fn context_devices(&self, native: usize) -> Result<Vec<usize>> {
        info!(clGetContextInfo(Id(native).raw(), CL_CONTEXT_DEVICES)).list()
    }

    fn import_context(&self, import: Import, devices: &[&Device]) -> Result<Context> {
        Ok(Context::new(Owned::import(import)?, devices))
    }

    fn import_device(&self, import: Import) -> Result<Option<(Device, usize)>> {
        let ask = |name| info!(clGetDeviceInfo(Id(import.native).raw(), name)).value::<Id>();
        if !check::is_plausible(Id(import.native).raw()) || ask(CL_DEVICE_PLATFORM)? != self.id {
            return Ok(None);
        }
        Ok(Some((
            Device::new(Owned::import(import)?, &self.extensions)?,
            ask(CL_DEVICE_PARENT_DEVICE)?.0,
        )))
    }

    fn optimization_option(&self, level: u8) -> &'static CStr {
        if level == 0 { c"-cl-opt-disable" } else { c"" }
    }
}
