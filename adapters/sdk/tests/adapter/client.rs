//! Calls the mock adapter through the plugin ABI, as a loader does.

use crate::mock::{self, Mock};
use std::ffi::c_void;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use ur_adapter_sdk::prelude::*;
use ur_api::call::{Call, Entry};
use ur_api::plugin::PluginRef;
use ur_api::plugin::abi_stable::std_types::{ROption, RStr};

static PLUGIN: LazyLock<PluginRef> = LazyLock::new(|| {
    extern "C" fn log(_: u32, _: RStr, _: RStr) {}
    extern "C" fn lookup(_: u32) -> ROption<Entry> {
        ROption::RNone
    }
    let plugin = ur_adapter_sdk::export::plugin::<Mock>("1");
    plugin.init()(&plugin::Services { log, lookup }).unwrap();
    plugin
});

pub fn entry_of(function: ur_function_t) -> Option<Entry> {
    PLUGIN.lookup()(function.0).into()
}

/// # Safety
/// The pointers and handles in `call` are null or valid.
pub unsafe fn invoke<C: Call>(call: C) -> ur_result_t {
    let entry = entry_of(C::FUNCTION.id).expect("the adapter has the function");
    // SAFETY: the entry was looked up by this call's id, and the arguments are valid.
    unsafe { call.invoke(entry) }
}

/// Makes a call whose unnamed parameters are zero, and gives its result.
macro_rules! attempt {
    ($function:ident { $($field:ident: $value:expr),* $(,)? }) => {{
        #[allow(clippy::needless_update)]
        let call = ur_api::call::$function { $($field: $value,)* ..Default::default() };
        // SAFETY: the tests pass pointers to their own locals, and handles that are alive.
        unsafe { crate::client::invoke(call) }
    }};
}

/// Makes a call that must succeed.
macro_rules! succeed {
    ($($call:tt)*) => {
        assert_eq!(crate::client::attempt!($($call)*), UR_RESULT_SUCCESS)
    };
}

/// Makes a call that must succeed, and gives what it writes to the parameter after the arrow.
macro_rules! output {
    ($function:ident { $($field:ident: $value:expr),* $(,)? } -> $output:ident) => {{
        let mut output = Default::default();
        crate::client::succeed!($function { $($field: $value,)* $output: &raw mut output });
        output
    }};
}

/// Makes a query that must succeed, and gives its answer as this type.
macro_rules! query {
    ($function:ident { $handle:ident: $value:expr }, $name:expr => $ty:ty) => {{
        let mut answer = <$ty>::default();
        crate::client::succeed!($function {
            $handle: $value,
            propName: $name,
            propSize: size_of::<$ty>(),
            pPropValue: (&raw mut answer).cast(),
        });
        answer
    }};
}

pub(crate) use {attempt, output, query, succeed};

pub fn pointer_to<T: ?Sized>(value: &T) -> *const c_void {
    std::ptr::from_ref(value).cast()
}

/// The one device, for a test that has the adapter to itself. The heap and the host tasks are the
/// process's, so another test could otherwise drop this one's objects on its own thread.
pub struct Client {
    pub device: ur_device_handle_t,
    _turn: MutexGuard<'static, ()>,
}

impl Client {
    pub fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let adapter = output!(urAdapterGet { NumEntries: 1 } -> phAdapters);
        let platform = output!(urPlatformGet { hAdapter: adapter, NumEntries: 1 } -> phPlatforms);
        let device = output!(urDeviceGet {
            hPlatform: platform,
            DeviceType: UR_DEVICE_TYPE_ALL,
            NumEntries: 1,
        } -> phDevices);
        mock::take_log();
        Self {
            device,
            _turn: turn,
        }
    }

    pub fn context(&self) -> ur_context_handle_t {
        output!(urContextCreate { DeviceCount: 1, phDevices: &self.device } -> phContext)
    }

    pub fn queue_in(&self, context: ur_context_handle_t) -> ur_queue_handle_t {
        output!(urQueueCreate { hContext: context, hDevice: self.device } -> phQueue)
    }

    /// Runs a test with a context and a queue, and releases both.
    pub fn with_queue(&self, test: impl FnOnce(ur_context_handle_t, ur_queue_handle_t)) {
        let context = self.context();
        let queue = self.queue_in(context);
        test(context, queue);
        succeed!(urQueueRelease { hQueue: queue });
        succeed!(urContextRelease { hContext: context });
    }
}

pub fn new_program(context: ur_context_handle_t) -> ur_program_handle_t {
    output!(urProgramCreateWithIL {
        hContext: context,
        pIL: pointer_to(&0u32),
        length: 4,
    } -> phProgram)
}

/// A kernel that holds the only reference to its program.
pub fn new_kernel(context: ur_context_handle_t) -> ur_kernel_handle_t {
    let program = new_program(context);
    let name = c"kernel".as_ptr();
    let kernel = output!(urKernelCreate { hProgram: program, pKernelName: name } -> phKernel);
    succeed!(urProgramRelease { hProgram: program });
    kernel
}

pub fn new_buffer(context: ur_context_handle_t) -> ur_mem_handle_t {
    output!(urMemBufferCreate { hContext: context, size: 64 } -> phBuffer)
}
