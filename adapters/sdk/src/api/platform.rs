use super::adapter::Adapter;
use super::prelude::*;
use crate::process::Generation;
use backend::Platform as _;
use parking_lot::Mutex;
use std::sync::{OnceLock, Weak};

pub struct Platform<B: Backend> {
    devices: OnceLock<Result<Vec<Ref<Device<B>>>>>,
    /// So that a native handle leads back to the one object that wraps it.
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
        Object::of_generation(
            generation,
            Self {
                devices: OnceLock::new(),
                sub_devices: Mutex::default(),
                backend,
            },
        )
    }
}

impl<B: Backend> Object<Platform<B>> {
    pub fn devices(&self) -> Result<&[Ref<Device<B>>]> {
        let list = || {
            Ok(self
                .backend
                .devices()?
                .into_iter()
                .map(|device| Device::root(self, device))
                .collect())
        };
        self.devices
            .get_or_init(list)
            .as_deref()
            .map_err(Error::clone)
    }

    /// The device or sub-device with this native handle.
    pub fn find_device(&self, import: backend::Import) -> Result<Option<Ref<Device<B>>>> {
        let sub_devices: Vec<_> = self
            .sub_devices
            .lock()
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        let mut known = self.devices()?.iter().chain(&sub_devices);
        if let Some(device) = known.find(|device| device.has_native(import.native)) {
            return Ok(Some(device.clone()));
        }
        let Some((device, parent)) = self.backend.import_device(import)? else {
            return Ok(None);
        };
        let parent = self.find_device(backend::Import {
            native: parent,
            owned: false,
        })?;
        Ok(parent.map(|parent| Device::child(&parent, device)))
    }
}

pub unsafe fn get<B: Backend>(a: urPlatformGet) -> Result {
    let adapter = Object::<Adapter<B>>::get_after_fork(a.hAdapter)?;
    let asks = !a.phPlatforms.is_null() || !a.pNumPlatforms.is_null();
    ensure!(
        asks,
        UR_RESULT_ERROR_INVALID_VALUE,
        "phPlatforms and pNumPlatforms are both null; pass one"
    );
    hand_out(
        adapter.platforms.iter().map(|platform| platform.handle()),
        a.NumEntries,
        a.phPlatforms,
        a.pNumPlatforms,
    )
}

pub unsafe fn get_info<B: Backend>(a: urPlatformGetInfo) -> Result {
    let platform = Object::<Platform<B>>::get_after_fork(a.hPlatform)?;
    answer!(a, |reply| {
        platform.backend.info(a.propName, reply)?;
        match a.propName {
            _ if reply.is_answered() => Ok(()),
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

pub unsafe fn get_api_version<B: Backend>(a: urPlatformGetApiVersion) -> Result {
    Object::<Platform<B>>::get_after_fork(a.hPlatform)?;
    put(a.pVersion, UR_API_VERSION_CURRENT)
}

pub unsafe fn get_native_handle<B: Backend>(a: urPlatformGetNativeHandle) -> Result {
    put_native(
        a.phNativePlatform,
        Object::<Platform<B>>::get(a.hPlatform)?.backend.native(),
    )
}

pub unsafe fn create_with_native_handle<B: Backend>(a: urPlatformCreateWithNativeHandle) -> Result {
    for platform in &Object::<Adapter<B>>::get(a.hAdapter)?.platforms {
        if platform.backend.native()? == a.hNativePlatform.0 {
            return put(a.phPlatform, platform.handle());
        }
    }
    Err(error!(
        UR_RESULT_ERROR_INVALID_PLATFORM,
        "{:#x} is none of this adapter's platforms", a.hNativePlatform.0
    ))
}

pub unsafe fn get_backend_option<B: Backend>(a: urPlatformGetBackendOption) -> Result {
    let platform = Object::<Platform<B>>::get(a.hPlatform)?;
    let given = CStr::from_ptr(a.pFrontendOption);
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
    put(a.ppPlatformOption, option.as_ptr())
}
