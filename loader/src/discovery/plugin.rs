//! Starts an adapter that has our plugin ABI.

use crate::adapter::Entries;
use libloading::os::unix::Library;
use ur_api::plugin::abi_stable::library::{AbiHeaderRef, ROOT_MODULE_LOADER_NAME};
use ur_api::plugin::{ABI_VERSION, PluginRef};
use ur_api::ur_backend_t;

pub fn start(
    library: &Library,
    is_wanted: impl Fn(ur_backend_t) -> Result<(), String>,
) -> Result<Entries, String> {
    // SAFETY: abi_stable exports a header under this name, and the library is never unloaded.
    let header = *unsafe { library.get::<AbiHeaderRef>(ROOT_MODULE_LOADER_NAME) }
        .map_err(|error| error.to_string())?;
    let plugin = header
        .upgrade()
        .and_then(|header| header.init_root_module::<PluginRef>())
        .map_err(|error| {
            tracing::debug!("{error}");
            "its plugin ABI has another layout; rebuild it against this release's ur-api".to_owned()
        })?;
    if plugin.abi_version() != ABI_VERSION {
        return Err(format!(
            "it has plugin ABI {}, and this loader has {ABI_VERSION}",
            plugin.abi_version()
        ));
    }
    let [own, second] = plugin.backends().map(ur_backend_t).map(is_wanted);
    second.or(own)?;
    tracing::debug!(
        "starting the {} adapter, version {}",
        plugin.name(),
        plugin.version()
    );
    plugin.init()(&ur_trace::log::SERVICES).into_result()?;
    Ok(Entries(std::array::from_fn(|id| {
        plugin.lookup()(id as u32).into_option()
    })))
}
