//! Starts an adapter that has our plugin ABI.
//!
//! The plugin's layout and version are checked first. It then says which back ends it has, so one
//! that the selector rules out never touches its driver. If its `init` fails, it may first give the
//! parts of its reason through a service; an adapter of release 1.0 gives only the sentence.

use crate::adapter::Entries;
use crate::report::{SkipKind, SkipReason};
use libloading::os::unix::Library;
use parking_lot::Mutex;
use ur_api::call::Entry;
use ur_api::plugin::abi_stable::library::{AbiHeaderRef, ROOT_MODULE_LOADER_NAME};
use ur_api::plugin::abi_stable::std_types::{ROption, RResult, RStr, RString};
use ur_api::plugin::{ABI_VERSION, EXPLAIN_FAILED_START, ExplainFailedStart, PluginRef, Services};
use ur_api::{ur_backend_t, ur_result_t};

static SERVICES: Services = Services {
    log: ur_trace::log::SERVICES.log,
    lookup: find_service,
};

/// What the plugin that is starting has said of its failure. Plugins start one at a time.
static EXPLANATION: Mutex<Option<SkipReason>> = Mutex::new(None);

extern "C" fn find_service(id: u32) -> ROption<Entry> {
    if id != EXPLAIN_FAILED_START {
        return ROption::RNone;
    }
    // SAFETY: both types are function pointers, and the adapter casts it back before it calls it.
    let entry = unsafe { std::mem::transmute::<ExplainFailedStart, Entry>(explain_failed_start) };
    ROption::RSome(entry)
}

extern "C" fn explain_failed_start(result: u32, driver_code: i32, cause: RStr, advice: RStr) {
    let mut reason = SkipReason::new(SkipKind::StartFailed, cause).with_result(ur_result_t(result));
    if driver_code != 0 {
        reason.driver_code = Some(driver_code);
    }
    if !advice.is_empty() {
        reason = reason.with_advice(advice);
    }
    *EXPLANATION.lock() = Some(reason);
}

/// Starts the plugin if `ensure_wanted` accepts one of its back ends, and collects its functions.
///
/// # Safety
/// `library` is never unloaded, and what it exports under abi_stable's name is abi_stable's header.
pub unsafe fn start(
    library: &Library,
    ensure_wanted: impl Fn(ur_backend_t) -> Result<(), SkipReason>,
) -> Result<Entries, SkipReason> {
    // SAFETY: the symbol is a header, and stays valid because the library is never unloaded.
    let header = unsafe { library.get::<AbiHeaderRef>(ROOT_MODULE_LOADER_NAME) }
        .map_err(|error| SkipReason::new(SkipKind::LoadFailed, error.to_string()))?;
    let plugin = check_abi(*header)?;

    let [own_backend, second_backend] = plugin.backends().map(ur_backend_t);
    if ensure_wanted(second_backend).is_err() {
        ensure_wanted(own_backend)?;
    }

    tracing::debug!(
        "starting the {} adapter, version {}",
        plugin.name(),
        plugin.version()
    );
    initialise(plugin.init())?;
    let entries = std::array::from_fn(|id| plugin.lookup()(id as u32).into_option());
    // SAFETY: the plugin ABI has `lookup` return the function with the id that it is given, and the
    // library is never unloaded.
    Ok(unsafe { Entries::new(entries) })
}

fn check_abi(header: AbiHeaderRef) -> Result<PluginRef, SkipReason> {
    let checked = header
        .upgrade()
        .and_then(|header| header.init_root_module::<PluginRef>());
    let plugin = match checked {
        Ok(plugin) => plugin,
        Err(error) => {
            tracing::debug!("{error}");
            let cause = "its plugin ABI has another layout";
            return Err(SkipReason::new(SkipKind::Incompatible, cause)
                .with_advice("rebuild it against this release's ur-api"));
        }
    };
    let version = plugin.abi_version();
    if version != ABI_VERSION {
        let cause = format!("it has plugin ABI {version}, and this loader has {ABI_VERSION}");
        return Err(SkipReason::new(SkipKind::Incompatible, cause));
    }
    Ok(plugin)
}

fn initialise(
    init: extern "C" fn(&'static Services) -> RResult<(), RString>,
) -> Result<(), SkipReason> {
    let outcome = init(&SERVICES);
    let explanation = EXPLANATION.lock().take();
    match (outcome, explanation) {
        (RResult::ROk(()), _) => Ok(()),
        (RResult::RErr(_), Some(reason)) => Err(reason),
        (RResult::RErr(sentence), None) => Err(SkipReason::new(SkipKind::StartFailed, sentence)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ur_api::UR_RESULT_ERROR_DEVICE_NOT_FOUND;

    extern "C" fn fails_with_a_sentence(_: &'static Services) -> RResult<(), RString> {
        RResult::RErr("no card; plug it in".into())
    }

    extern "C" fn explains_its_failure(services: &'static Services) -> RResult<(), RString> {
        let entry = (services.lookup)(EXPLAIN_FAILED_START).unwrap();
        // SAFETY: the plugin ABI gives the service with this id this signature.
        let explain = unsafe { std::mem::transmute::<Entry, ExplainFailedStart>(entry) };
        let result = UR_RESULT_ERROR_DEVICE_NOT_FOUND;
        explain(result.0, 100, "no card".into(), "plug it in".into());
        fails_with_a_sentence(services)
    }

    #[test]
    fn a_failed_start_has_the_parts_that_its_own_adapter_gave() {
        let explained = initialise(explains_its_failure).unwrap_err();
        assert_eq!(explained.cause, "no card");
        assert_eq!(explained.advice.as_deref(), Some("plug it in"));
        assert_eq!(
            explained.result.as_deref(),
            Some("UR_RESULT_ERROR_DEVICE_NOT_FOUND")
        );
        assert_eq!(explained.driver_code, Some(100));

        let plain = initialise(fails_with_a_sentence).unwrap_err();
        assert_eq!(
            plain,
            SkipReason::new(SkipKind::StartFailed, "no card; plug it in")
        );
        assert_eq!(plain.to_string(), explained.to_string());
    }
}
