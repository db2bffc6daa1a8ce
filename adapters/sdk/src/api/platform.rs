//! Platforms, and the one object that stands for each of their devices.

use super::adapter::Adapter;
use super::interop::Reported;
use super::list_handles;
use super::prelude::*;
use crate::process::Generation;
use backend::{NativeHandle, Platform as _};
use parking_lot::Mutex;
use std::sync::{OnceLock, Weak};

pub struct Platform<B: Backend> {
    devices: OnceLock<Result<Vec<Ref<Device<B>>>>>,
    /// The live sub-devices, so that a native handle leads back to the one object that wraps it.
    pub sub_devices: Mutex<Vec<Weak<Object<Device<B>>>>>,
    pub backend: B::Platform,
}

impl<B: Backend> Platform<B> {
    pub fn new(backend: B::Platform) -> Ref<Self> {
        let generation = if backend.survives_fork() {
            Generation::EVERY
        } else {
            Generation::current()
        };
        let platform = Self {
            devices: OnceLock::new(),
            sub_devices: Mutex::default(),
            backend,
        };
        Object::of_generation(generation, platform)
    }
}

impl<B: Backend> Object<Platform<B>> {
    /// The root devices, which the back end lists on the first call.
    pub fn devices(&self) -> Result<&[Ref<Device<B>>]> {
        let devices = self.devices.get_or_init(|| {
            let listed = self.backend.devices()?.into_iter();
            Ok(listed.map(|device| Device::root(self, device)).collect())
        });
        devices.as_deref().map_err(Error::clone)
    }

    /// The device or sub-device with this native handle, if it is this platform's.
    pub fn find_device(
        &self,
        native: NativeHandle<ur_device_handle_t>,
    ) -> Result<Option<Ref<Device<B>>>> {
        let sub_devices: Vec<_> = self
            .sub_devices
            .lock()
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        let mut known = self.devices()?.iter().chain(&sub_devices);
        if let Some(device) = known.find(|device| device.has_native(native.raw())) {
            return Ok(Some(device.clone()));
        }
        let Some(imported) = self.backend.imports()?.import_device(native)? else {
            return Ok(None);
        };
        let parent = self.find_device(Reported(imported.native_parent).borrowed())?;
        Ok(parent.map(|parent| Device::child(&parent, imported.device)))
    }
}

pub fn get<B: Backend>(call: &Checked<urPlatformGet>) -> Result {
    let adapter = call.hAdapter().object_even_after_fork::<B>()?;
    ensure!(
        call.phPlatforms().is_wanted() || call.pNumPlatforms().is_wanted(),
        UR_RESULT_ERROR_INVALID_VALUE,
        "phPlatforms and pNumPlatforms are both null; pass one"
    );
    let handles = adapter.platforms.iter().map(|platform| platform.handle());
    list_handles(handles, call.phPlatforms(), call.pNumPlatforms())
}

pub fn get_info<B: Backend>(call: &Checked<urPlatformGetInfo>) -> Result {
    let platform = call.hPlatform().object_even_after_fork::<B>()?;
    answer!(call, |reply| {
        platform.backend.info(call.propName, reply)?;
        if reply.is_answered() {
            return Ok(());
        }
        match call.propName {
            UR_PLATFORM_INFO_ADAPTER => {
                reply.value::<ur_adapter_handle_t>(Adapter::<B>::instance()?.handle())
            }
            UR_PLATFORM_INFO_BACKEND => reply.value(B::BACKEND),
            UR_PLATFORM_INFO_PROFILE => reply.text("FULL_PROFILE"),
            UR_PLATFORM_INFO_EXTENSIONS => reply.text(""),
            _ => Ok(()),
        }
    })
}

pub fn get_api_version<B: Backend>(call: &Checked<urPlatformGetApiVersion>) -> Result {
    call.hPlatform().object_even_after_fork::<B>()?;
    call.pVersion().set(UR_API_VERSION_CURRENT);
    Ok(())
}

pub fn get_native_handle<B: Backend>(call: &Checked<urPlatformGetNativeHandle>) -> Result {
    let platform = call.hPlatform().object::<B>()?;
    call.phNativePlatform().set_native(&platform.backend)
}

pub fn create_with_native_handle<B: Backend>(
    call: &Checked<urPlatformCreateWithNativeHandle>,
) -> Result {
    let native = call.hNativePlatform.0;
    for platform in &call.hAdapter().object::<B>()?.platforms {
        if platform.backend.native()? == native {
            call.phPlatform().set(platform.handle());
            return Ok(());
        }
    }
    Err(error!(
        UR_RESULT_ERROR_INVALID_PLATFORM,
        "{native:#x} is none of this adapter's platforms"
    ))
}

pub fn get_backend_option<B: Backend>(call: &Checked<urPlatformGetBackendOption>) -> Result {
    let platform = call.hPlatform().object::<B>()?;
    let given = call.pFrontendOption().text();
    let option = match given.to_bytes() {
        [b'-', b'O', level @ b'0'..=b'3'] => platform.backend.optimization_option(level - b'0'),
        b""
        | b"-ftarget-compile-fast"
        | b"-foffload-fp32-prec-div"
        | b"-foffload-fp32-prec-sqrt" => c"",
        _ => {
            return Err(error!(
                UR_RESULT_ERROR_INVALID_VALUE,
                "{given:?} is not a front-end option, such as -O2"
            ));
        }
    };
    call.ppPlatformOption().set(option.as_ptr());
    Ok(())
}
