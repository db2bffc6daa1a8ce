//! The ABI between the loader and an adapter.
//!
//! Both structs are frozen: abi_stable refuses an older plugin once a field is added, so everything
//! new arrives as a new id for one of the two `lookup`s. abi_stable checks the layout of both, but
//! nothing can check the signature behind an [`Entry`]. Whoever loads a plugin trusts it for that,
//! as for any other native library.

use crate::call::Entry;
pub use abi_stable;
use abi_stable::StableAbi;
use abi_stable::library::RootModule;
use abi_stable::sabi_types::VersionStrings;
use abi_stable::std_types::{ROption, RResult, RStr, RString};

/// The loader refuses an adapter that states another number.
pub const ABI_VERSION: u32 = 1;

/// What an adapter exports.
#[repr(C)]
#[derive(StableAbi)]
#[sabi(kind(Prefix(prefix_ref = PluginRef)))]
pub struct Plugin {
    /// The [`ABI_VERSION`] that the adapter was built with.
    pub abi_version: u32,
    /// The adapter's name in logs and reports, such as `cuda`.
    pub name: RStr<'static>,
    /// The adapter's own version, which is only shown.
    pub version: RStr<'static>,
    /// The `ur_backend_t` of the adapter, and one that some of its platforms may report instead.
    pub backends: [u32; 2],
    /// Finds the driver, or says why there is none. May be called again, and never unwinds.
    pub init: extern "C" fn(services: &'static Services) -> RResult<(), RString>,
    /// The function with this `ur_function_t`. The loader has applied the table's argument checks
    /// before it calls one.
    #[sabi(last_prefix_field)]
    pub lookup: extern "C" fn(function: u32) -> ROption<Entry>,
}

impl RootModule for PluginRef {
    abi_stable::declare_root_module_statics! {PluginRef}
    const BASE_NAME: &'static str = "ur_adapter";
    const NAME: &'static str = "ur_adapter";
    const VERSION_STRINGS: VersionStrings = VersionStrings::new("1.0.0");
}

/// What the loader offers an adapter.
#[repr(C)]
#[derive(StableAbi)]
pub struct Services {
    /// Writes one line to the log of `component`. `level` is a `ur_logger_level_t`.
    pub log: extern "C" fn(level: u32, component: RStr<'_>, message: RStr<'_>),
    /// A further service by its id, such as [`EXPLAIN_FAILED_START`]. An older loader lacks the
    /// later ones.
    pub lookup: extern "C" fn(service: u32) -> ROption<Entry>,
}

/// The id of the service whose signature is [`ExplainFailedStart`].
pub const EXPLAIN_FAILED_START: u32 = 1;

/// Gives the loader the parts of the sentence that [`Plugin::init`] is about to fail with.
///
/// An adapter calls it inside `init`, on the same thread. `result` is a `ur_result_t`. `driver_code`
/// is 0 and `advice` is empty if there is none.
pub type ExplainFailedStart =
    extern "C" fn(result: u32, driver_code: i32, cause: RStr<'_>, advice: RStr<'_>);

/// Exports the [`PluginRef`] that an expression makes, under the name that abi_stable looks for.
#[macro_export]
macro_rules! export_plugin {
    ($plugin:expr) => {
        const _: () = {
            use $crate::plugin::abi_stable::library::{
                self, CheckTypeLayout, LibHeader, RootModuleResult,
            };

            extern "C" fn construct() -> RootModuleResult {
                library::__call_root_module_loader(|| -> $crate::plugin::PluginRef { $plugin })
            }

            #[unsafe(export_name = "_1as_0lib_1header_0root_bmodule_bloader")]
            static HEADER: LibHeader =
                // SAFETY: `construct` returns the root module type that the header names.
                unsafe {
                    LibHeader::from_constructor::<$crate::plugin::PluginRef>(
                        construct,
                        CheckTypeLayout::Yes,
                    )
                };
        };
    };
}
