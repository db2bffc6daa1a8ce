//! The adapter object, which starts the back end, and the logger that a program can give it.

use super::list_handles;
use super::platform::Platform;
use super::prelude::*;
use crate::process::{self, Generation};
use parking_lot::Mutex;
use std::any::Any;
use std::ffi::{CString, c_char};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// There is one, and it lives as long as the process, with its platforms and their devices.
pub struct Adapter<B: Backend> {
    pub platforms: Vec<Ref<Platform<B>>>,
    /// Unlike other objects' counts, this one can be 0, and the adapter stays even so.
    references: AtomicU32,
}

/// A static cannot be generic, so this holds the `Ref<Adapter<B>>` as an `Any`.
static INSTANCE: OnceLock<Result<Box<dyn Any + Send + Sync>>> = OnceLock::new();

impl<B: Backend> Adapter<B> {
    /// The adapter, or the reason why it has no devices. The first call loads the driver.
    pub fn instance() -> Result<&'static Object<Self>> {
        let instance = INSTANCE.get_or_init(|| Ok(Box::new(Self::start()?)));
        let instance = instance.as_ref().map_err(Error::clone)?;
        Ok(instance
            .downcast_ref::<Ref<Self>>()
            .expect("a library exports one adapter"))
    }

    fn start() -> Result<Ref<Self>> {
        let platforms = B::platforms()?.into_iter().map(Platform::new).collect();
        process::watch();
        crate::heap::read_limit(B::POOL_BYTES);
        let adapter = Self {
            platforms,
            references: AtomicU32::new(0),
        };
        Ok(Object::of_generation(Generation::EVERY, adapter))
    }
}

/// The program's function for log messages.
#[derive(Clone, Copy)]
struct Logger {
    callback: ur_logger_callback_t,
    data: Address,
    lowest_level: ur_logger_level_t,
}

static LOGGER: Mutex<Logger> = Mutex::new(Logger {
    callback: ur_logger_callback_t(None),
    data: Address(0),
    lowest_level: UR_LOGGER_LEVEL_QUIET,
});

/// Passes a message to the program's logger, if it has one and wants that level.
pub fn log_to_program(level: ur_logger_level_t, message: &str) {
    type MayThrow = unsafe extern "C-unwind" fn(ur_logger_level_t, *const c_char, *mut c_void);
    let logger = *LOGGER.lock();
    let Some(callback) = logger.callback.0 else {
        return;
    };
    if level.0 < logger.lowest_level.0 {
        return;
    }
    let Ok(message) = CString::new(message) else {
        return;
    };
    // SAFETY: the two ABIs differ only in whether an exception may leave the function.
    let callback = unsafe { std::mem::transmute::<*const (), MayThrow>(callback as _) };
    // SAFETY: the program registered this function to be called with this data.
    let log = || unsafe { callback(level, message.as_ptr(), logger.data.as_ptr()) };
    // The exception is dropped unreported, because a report would come back here.
    drop(exception::catch(log));
}

pub fn get<B: Backend>(call: &Checked<urAdapterGet>) -> Result {
    // Intel's loader goes on past an empty list, but gives up on all adapters after an error.
    let adapter = Adapter::<B>::instance()
        .inspect_err(|error| tracing::info!("no devices: {error}"))
        .ok();
    let handles = adapter.iter().map(|adapter| adapter.handle());
    list_handles(handles, call.phAdapters(), call.pNumAdapters())?;
    if let Some(adapter) = adapter
        && call.phAdapters().is_wanted()
    {
        adapter.references.fetch_add(1, Relaxed);
    }
    Ok(())
}

pub fn retain<B: Backend>(call: &Checked<urAdapterRetain>) -> Result {
    let adapter = call.hAdapter().object_even_after_fork::<B>()?;
    adapter.references.fetch_add(1, Relaxed);
    Ok(())
}

pub fn release<B: Backend>(call: &Checked<urAdapterRelease>) -> Result {
    let adapter = call.hAdapter().object_even_after_fork::<B>()?;
    let one_less = |count: u32| count.checked_sub(1);
    if adapter.references.fetch_update(Relaxed, Relaxed, one_less) == Ok(1) {
        // The library that holds the logger may be unloaded next.
        LOGGER.lock().callback = ur_logger_callback_t(None);
    }
    Ok(())
}

pub fn get_last_error<B: Backend>(call: &Checked<urAdapterGetLastError>) -> Result {
    call.hAdapter().object_even_after_fork::<B>()?;
    let (message, driver_code) = error::last().unwrap_or((c"".as_ptr(), 0));
    call.ppMessage().set(message);
    call.pError().set(driver_code);
    Ok(())
}

pub fn get_info<B: Backend>(call: &Checked<urAdapterGetInfo>) -> Result {
    let adapter = call.hAdapter().object_even_after_fork::<B>()?;
    answer!(call, |reply| match call.propName {
        UR_ADAPTER_INFO_BACKEND => reply.value(B::BACKEND),
        UR_ADAPTER_INFO_REFERENCE_COUNT => reply.number(adapter.references.load(Relaxed)),
        UR_ADAPTER_INFO_VERSION => reply.number(1),
        _ => Ok(()),
    })
}

pub fn set_logger_callback<B: Backend>(call: &Checked<urAdapterSetLoggerCallback>) -> Result {
    call.hAdapter().object_even_after_fork::<B>()?;
    *LOGGER.lock() = Logger {
        callback: call.pfnLoggerCallback,
        data: Address::of(call.pUserData),
        lowest_level: call.level,
    };
    Ok(())
}

pub fn set_logger_level<B: Backend>(call: &Checked<urAdapterSetLoggerCallbackLevel>) -> Result {
    call.hAdapter().object_even_after_fork::<B>()?;
    LOGGER.lock().lowest_level = call.level;
    Ok(())
}
