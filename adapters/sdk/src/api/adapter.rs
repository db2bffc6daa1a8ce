use super::platform::Platform;
use super::prelude::*;
use crate::process::Generation;
use parking_lot::Mutex;
use std::any::Any;
use std::ffi::{CString, c_char};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// There is one, and it lives as long as the process, with its platforms and their devices.
pub struct Adapter<B: Backend> {
    pub platforms: Vec<Ref<Platform<B>>>,
    references: AtomicU32,
}

static INSTANCE: OnceLock<Result<Box<dyn Any + Send + Sync>>> = OnceLock::new();

/// The program's callback, its data, and the lowest level that it wants.
static LOGGER: Mutex<(ur_logger_callback_t, Address, ur_logger_level_t)> = Mutex::new((
    ur_logger_callback_t(None),
    Address(0),
    UR_LOGGER_LEVEL_QUIET,
));

impl<B: Backend> Adapter<B> {
    /// The first call loads the driver.
    pub fn instance() -> Result<&'static Object<Self>> {
        let start = || {
            let platforms = B::platforms()?.into_iter().map(Platform::new).collect();
            crate::process::watch();
            crate::heap::read_limit(B::POOL_BYTES);
            let adapter = Self {
                platforms,
                references: 0.into(),
            };
            Ok(Box::new(Object::of_generation(Generation::EVERY, adapter)) as _)
        };
        let instance = INSTANCE.get_or_init(start).as_ref().map_err(Error::clone)?;
        Ok(instance
            .downcast_ref::<Ref<Self>>()
            .expect("a library exports one adapter"))
    }
}

pub fn log_to_program(level: ur_logger_level_t, message: &str) {
    let (callback, data, least) = *LOGGER.lock();
    if let (Some(callback), true, Ok(message)) =
        (callback.0, level.0 >= least.0, CString::new(message))
    {
        type MayThrow = unsafe extern "C-unwind" fn(ur_logger_level_t, *const c_char, *mut c_void);
        // SAFETY: the program registered this function to be called with this data. The two ABIs differ only
        // in whether an exception may leave it.
        let log = || unsafe {
            std::mem::transmute::<*const (), MayThrow>(callback as _)(
                level,
                message.as_ptr(),
                data.as_ptr(),
            )
        };
        // The exception is dropped unreported, because a report would come back here.
        drop(exception::catch(log));
    }
}

pub unsafe fn get<B: Backend>(a: urAdapterGet) -> Result {
    // Intel's loader takes no adapter for none, but gives up on all adapters after an error.
    let adapter = Adapter::<B>::instance()
        .inspect_err(|error| tracing::info!("no devices: {error}"))
        .ok();
    hand_out(
        adapter.iter().map(|adapter| adapter.handle()),
        a.NumEntries,
        a.phAdapters,
        a.pNumAdapters,
    )?;
    if let Some(adapter) = adapter.filter(|_| !a.phAdapters.is_null()) {
        adapter.references.fetch_add(1, Relaxed);
    }
    Ok(())
}

pub unsafe fn retain<B: Backend>(a: urAdapterRetain) -> Result {
    Object::<Adapter<B>>::get_after_fork(a.hAdapter)?
        .references
        .fetch_add(1, Relaxed);
    Ok(())
}

pub unsafe fn release<B: Backend>(a: urAdapterRelease) -> Result {
    let adapter = Object::<Adapter<B>>::get_after_fork(a.hAdapter)?;
    if adapter
        .references
        .fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1))
        == Ok(1)
    {
        // The callback's owner may be unloaded next.
        LOGGER.lock().0 = ur_logger_callback_t(None);
    }
    Ok(())
}

pub unsafe fn get_last_error<B: Backend>(a: urAdapterGetLastError) -> Result {
    Object::<Adapter<B>>::get_after_fork(a.hAdapter)?;
    let (message, code) = error::last().unwrap_or((c"".as_ptr(), 0));
    put(a.ppMessage, message)?;
    put(a.pError, code)
}

pub unsafe fn get_info<B: Backend>(a: urAdapterGetInfo) -> Result {
    let adapter = Object::<Adapter<B>>::get_after_fork(a.hAdapter)?;
    answer!(a, |reply| match a.propName {
        UR_ADAPTER_INFO_BACKEND => reply.value(B::BACKEND),
        UR_ADAPTER_INFO_REFERENCE_COUNT => reply.number(adapter.references.load(Relaxed)),
        UR_ADAPTER_INFO_VERSION => reply.number(1),
        _ => Ok(()),
    })
}

pub unsafe fn set_logger_callback<B: Backend>(a: urAdapterSetLoggerCallback) -> Result {
    Object::<Adapter<B>>::get_after_fork(a.hAdapter)?;
    *LOGGER.lock() = (a.pfnLoggerCallback, Address::of(a.pUserData), a.level);
    Ok(())
}

pub unsafe fn set_logger_callback_level<B: Backend>(a: urAdapterSetLoggerCallbackLevel) -> Result {
    Object::<Adapter<B>>::get_after_fork(a.hAdapter)?;
    LOGGER.lock().2 = a.level;
    Ok(())
}
