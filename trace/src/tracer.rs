//! Watches calls, for whichever of `UR_TRACE` and the tracing layer are on.

use crate::output::{Destination, Output};
use crate::settings::{Log, TRACE};
use crate::text::Text;
use crate::walk::{Cut, Outputs, Printer, Value, Walk};
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};
use ur_api::call::{Call, Function};
use ur_api::reflect::{Reflect, Role, Type};
use ur_api::*;

/// False until the first call has read the settings.
static OFF: AtomicBool = AtomicBool::new(false);

static OURS: LazyLock<Option<Output>> = LazyLock::new(|| {
    OFF.store(!TRACE.calls(), Relaxed);
    TRACE.calls().then(|| Output::open(&Destination::Stderr))
});

static LAYER: OnceLock<Output> = OnceLock::new();

/// Whether a call may skip [`observe`].
#[inline(always)]
pub fn is_off() -> bool {
    OFF.load(Relaxed)
}

/// Turns on upstream's `UR_LAYER_TRACING`, which writes upstream's format where `UR_LOG_TRACING` says.
pub fn enable_layer() {
    LazyLock::force(&OURS);
    let log = Log::of("tracing");
    if log.level.is_none_or(|level| level.0 <= UR_LOGGER_LEVEL_INFO.0) {
        LAYER.get_or_init(|| Output::open(&log.destination));
        OFF.store(false, Relaxed);
    }
}

/// Makes a call through `run`, which leaves any failure's sentence as the last error, and traces it.
///
/// # Safety
/// The call's pointers are null or valid as the table describes them, and `run` is safe to call with it.
#[inline]
pub unsafe fn observe<C: Call>(call: C, run: unsafe fn(C) -> ur_result_t) -> ur_result_t {
    let mut made = call;
    // SAFETY: both records are `C`s.
    unsafe {
        observe_any(C::FUNCTION, (&raw const call).cast(), (&raw mut made).cast(), &|made| run(*made.cast()))
    }
}

/// `given` and `made` hold the same arguments; `made` may be changed before it goes to `run`.
#[inline(never)]
unsafe fn observe_any(
    function: &Function,
    given: *const u8,
    made: *mut u8,
    run: &dyn Fn(*const u8) -> ur_result_t,
) -> ur_result_t {
    let (ours, layer) = (OURS.as_ref(), LAYER.get());
    if let Some(output) = layer {
        output.write(format!("   ---> {}\n", function.name).as_bytes());
    }
    let mut spare = 0;
    // SAFETY: the caller's promise; `spare` outlives the call.
    unsafe {
        let length = ask_for_length(function, made, &raw mut spare);
        let result = run(made);
        let outputs = match result {
            UR_RESULT_SUCCESS => Outputs::Written(length.map(|(at, ty)| match ty {
                Type::Unsigned(4) => *at.cast::<u32>() as usize,
                _ => *at,
            })),
            _ => Outputs::Unwritten,
        };
        for (output, arrow, quote) in [(ours, "---> ", "\""), (layer, "   <--- ", "")] {
            let Some(output) = output else { continue };
            let mut text = Text::new(quote);
            [arrow, function.name, "("].into_iter().for_each(|part| text.push(part));
            Walk::new(&mut text, outputs).fields(function.arguments, given);
            finish(&mut text, result);
            output.write(&text.line);
        }
        result
    }
}

/// An output list is followed by a pointer that receives its true length. Makes sure that it is not
/// null, so that entries that the call did not write are never printed, and returns it.
unsafe fn ask_for_length(
    function: &Function,
    call: *mut u8,
    spare: *mut usize,
) -> Option<(*mut usize, &'static Type)> {
    let [.., list, length] = function.arguments.fields else { return None };
    let Type::Pointer(ty @ Type::Unsigned(_)) = length.ty else { return None };
    if !list.role.has(Role::OUT) || (list.count.is_none() && list.bytes.is_none()) {
        return None;
    }
    // SAFETY: both fields are pointers inside the record.
    unsafe {
        let length = call.add(length.offset).cast::<*mut usize>();
        if (*length).is_null() && *call.add(list.offset).cast::<usize>() != 0 {
            *length = spare;
        }
        (!(*length).is_null()).then_some((*length, ty))
    }
}

fn finish(text: &mut Text, result: ur_result_t) {
    text.push(") -> ");
    if let Type::Enum(names) = ur_result_t::TYPE {
        text.value(Value::Enum(result.0, names));
    }
    text.push(";");
    if result != UR_RESULT_SUCCESS
        && !text.quote.is_empty()
        && let Some((message, driver_code)) = error::last()
    {
        text.push(" // ");
        // SAFETY: the last error stays as it is until this thread fails again.
        text.value(Value::String(unsafe { CStr::from_ptr(message) }.to_bytes(), Cut(false)));
        if driver_code != 0 {
            text.push(&format!(" (driver code {driver_code})"));
        }
    }
    text.push("\n");
}
