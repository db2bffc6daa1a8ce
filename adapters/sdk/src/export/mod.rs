//! The two ways in: our plugin ABI, and upstream's dispatch tables.
//!
//! Both lead to the same entries. The items here are public only because `export_adapter!` names
//! them inside the adapter's crate.

mod entries;
pub mod upstream;

pub use upstream::table_address;

use crate::api::adapter::{self, Adapter};
use crate::backend::Backend;
use crate::{Error, Result, process};
use std::sync::OnceLock;
use ur_api::call::Entry;
use ur_api::plugin::abi_stable::prefix_type::PrefixTypeTrait;
use ur_api::plugin::abi_stable::std_types::{ROption, RResult, RString};
use ur_api::plugin::{ABI_VERSION, Plugin, PluginRef, Services};
use ur_api::*;

/// Exports a [`Backend`] from a `cdylib`, for our loader and for Intel's.
#[macro_export]
macro_rules! export_adapter {
    ($backend:ty) => {
        const _: () = {
            type Exported = $backend;

            $crate::ur_api::export_plugin!($crate::export::plugin::<Exported>(env!(
                "CARGO_PKG_VERSION"
            )));

            use $crate::export_upstream_tables;
            $crate::ur_api::for_each_table_2026_2!(export_upstream_tables);
        };
    };
}

/// Defines each of Intel's `urGet*ProcAddrTable` functions.
#[doc(hidden)]
#[macro_export]
macro_rules! export_upstream_tables {
    ($($table:ident { $($slot:ident)* })*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $table(
            version: $crate::ur_api::ur_api_version_t,
            table: *mut $crate::ur_api::call::Entry,
        ) -> $crate::ur_api::ur_result_t {
            let name = stringify!($table);
            // SAFETY: Intel's loader passes room for the table that this function is named for.
            unsafe { $crate::export::upstream::fill::<Exported>(name, version, table) }
        }
    )*};
}

/// The root module of the plugin ABI.
pub fn plugin<B: Backend>(version: &'static str) -> PluginRef {
    Plugin {
        abi_version: ABI_VERSION,
        name: B::NAME.into(),
        version: version.into(),
        backends: [B::BACKEND.0, B::SECOND_BACKEND.0],
        init: init::<B>,
        lookup: lookup::<B>,
    }
    .leak_into_prefix()
}

extern "C" fn init<B: Backend>(services: &'static Services) -> RResult<(), RString> {
    let start = || -> Result {
        join_host::<B>(services);
        Adapter::<B>::instance().map(drop)
    };
    let outcome =
        std::panic::catch_unwind(start).unwrap_or_else(|panic| Err(Error::from_panic(panic)));
    let Err(error) = outcome else {
        return RResult::ROk(());
    };
    explain_failed_start(services, &error);
    RResult::RErr(error.to_string().into())
}

/// Tells the loader the error's codes, cause and advice. Release 1.0's loader takes only a
/// sentence.
fn explain_failed_start(services: &Services, error: &Error) {
    let ROption::RSome(entry) = (services.lookup)(plugin::EXPLAIN_FAILED_START) else {
        return;
    };
    // SAFETY: the plugin ABI gives the service with this id this signature.
    let explain = unsafe { std::mem::transmute::<Entry, plugin::ExplainFailedStart>(entry) };
    explain(
        error.code().0,
        error.driver_code(),
        error.cause().into(),
        error.advice().unwrap_or_default().into(),
    );
}

extern "C" fn lookup<B: Backend>(function: u32) -> ROption<Entry> {
    entries::lookup::<B>(ur_function_t(function)).into()
}

/// Keeps the library mapped, and sends its log to the first loader that asks and to the program.
fn join_host<B: Backend>(services: &'static Services) {
    static SERVICES: OnceLock<&Services> = OnceLock::new();
    SERVICES.get_or_init(|| {
        process::stay_mapped();
        ur_trace::log::install(|level, message| {
            if let Some(services) = SERVICES.get() {
                (services.log)(level.0, B::NAME.into(), message.into());
            }
            adapter::log_to_program(level, message);
        });
        services
    });
}
