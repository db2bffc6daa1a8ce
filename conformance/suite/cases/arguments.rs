//! Misuse is refused with the header's code, with no layer enabled.
//!
//! Most cases try every function, by the API's own description of it. Their calls are only
//! plausible: each pointer leads somewhere and each handle is some live object, which is enough for
//! the checks that come before an adapter looks at the call. `errors.rs` has the later checks.

use super::*;
use ur_api::reflect::{Field, Record, Role, Type};
use ur_conformance::calls::current;

cases!(
    every_function_survives_zeroes,
    null_handles,
    null_pointers,
    unknown_enumerations,
    bad_wait_lists,
    handles_of_another_type,
    pointers_that_are_no_handles,
    handles_of_another_context,
    devices_of_another_adapter,
    a_count_without_its_list
);

/// The header lists the conditions on these ahead of those on the wait list, so they must not be 0.
const SIZES: [&str; 8] = [
    "workDim",
    "size",
    "patternSize",
    "width",
    "height",
    "pitch",
    "dstPitch",
    "srcPitch",
];

/// Fills a value in, with `handle` for every handle in it.
fn make_plausible(at: Pointer, ty: &Type, handle: usize) {
    match *ty {
        Type::Handle(_) | Type::Address => put(at, ty.size(), handle),
        Type::Enum(names) => put(at, ty.size(), first_enumerator(names)),
        Type::Pointer(pointee) => {
            let target = zeroes();
            make_plausible(target, pointee, handle);
            put(at, ty.size(), target.0);
        }
        Type::Struct(record) => fill_record(at, record, handle),
        _ => {}
    }
}

/// Fills in the required fields, and the optional outputs that need no count.
fn fill_record(at: Pointer, record: &Record, handle: usize) {
    for field in record.fields {
        let has_length = field.count.is_some() || field.bytes.is_some();
        if is_required(field) || (field.role.has(Role::OUT) && !has_length) {
            make_plausible(at.plus(field.offset), field.ty, handle);
        }
    }
}

fn is_required(field: &Field) -> bool {
    !field.role.has(Role::OPTIONAL)
}

/// Gives each chosen argument of each function the value `bad`, in an otherwise plausible call, and
/// expects `code`. Returns how many it has tried, so that a case can see that it has chosen some.
#[must_use]
fn spoil_each(rig: &Rig, chosen: impl Fn(&Field) -> bool, bad: usize, code: ur_result_t) -> usize {
    let mut tried = 0;
    for mut call in AnyCall::all() {
        fill_record(call.record, call.function.arguments, rig.queue.0.addr());
        for name in SIZES {
            if call.has_field(name) {
                call = call.with(name, 1);
            }
        }
        for field in call.fields() {
            if chosen(field) && !field.role.has(Role::UNCHECKED) {
                call.with(field.name, bad).fails(code, field.name);
                tried += 1;
            }
        }
    }
    tried
}

/// Every function is exported, and fails without a crash when all its arguments are 0.
fn every_function_survives_zeroes(_: &Rig) {
    for function in ur_api::call::FUNCTIONS {
        let name = function.name;
        assert!(current().has(function.id), "{name} is not exported");
    }
    for call in AnyCall::all() {
        assert_ne!(call.run(), UR_RESULT_SUCCESS, "{}", call.function.name);
    }
}

/// Every required handle is checked for null.
fn null_handles(rig: &Rig) {
    let is_handle = |field: &Field| matches!(field.ty, Type::Handle(_)) && is_required(field);
    let tried = spoil_each(rig, is_handle, 0, UR_RESULT_ERROR_INVALID_NULL_HANDLE);
    assert!(tried >= 300, "only {tried} arguments were tried");
}

/// Every required pointer is checked for null.
fn null_pointers(rig: &Rig) {
    let is_pointer = |field: &Field| matches!(field.ty, Type::Pointer(_)) && is_required(field);
    let tried = spoil_each(rig, is_pointer, 0, UR_RESULT_ERROR_INVALID_NULL_POINTER);
    assert!(tried >= 150, "only {tried} arguments were tried");
}

/// Every enum and set of flags is checked for values that the header does not have.
fn unknown_enumerations(rig: &Rig) {
    let is_enum = |field: &Field| matches!(field.ty, Type::Enum(_) | Type::Flags(_));
    let code = UR_RESULT_ERROR_INVALID_ENUMERATION;
    let tried = spoil_each(rig, is_enum, UNKNOWN_ENUMERATOR, code);
    assert!(tried >= 50, "only {tried} arguments were tried");
}

/// A wait list is refused if it has only a count, only a list, or an entry that is no event.
fn bad_wait_lists(rig: &Rig) {
    let code = UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST;
    let is_count = |field: &Field| field.name == "numEventsInWaitList";
    let counts = spoil_each(rig, is_count, 1, code);
    assert!(counts >= 45, "only {counts} counts were tried");

    let is_list = |field: &Field| field.role.has(Role::WAIT_LIST);
    let lists = spoil_each(rig, is_list, zeroes().0, code);
    assert!(lists >= 45, "only {lists} lists were tried");

    for not_an_event in [null_mut(), rig.context.0, zeroes().raw()] {
        let event = ur_event_handle_t(not_an_event);
        fails!(code, urEnqueueEventsWait(rig.queue, 1, &event, null_mut()));
    }
}

/// No function takes a live object for one of another type, and the objects are not harmed.
fn handles_of_another_type(rig: &Rig) {
    for call in AnyCall::all().filter(|call| !call.name_has_any("urAdapterGetLastError")) {
        let wrong = if call.fields()[0].name == "hPlatform" {
            rig.adapter.0
        } else {
            rig.platform.0
        };
        fill_record(call.record, call.function.arguments, wrong.addr());
        assert_ne!(call.run(), UR_RESULT_SUCCESS, "{}", call.function.name);
    }

    let no_queue = ur_queue_handle_t(rig.context.0);
    let message = fails!(UR_RESULT_ERROR_INVALID_QUEUE, urQueueFinish(no_queue));
    mentions(message, "ur_queue_handle_t");
    let no_event = ur_event_handle_t(rig.queue.0);
    fails!(UR_RESULT_ERROR_INVALID_EVENT, urEventRelease(no_event));
    let no_context = ur_context_handle_t(rig.device.0);
    fails!(UR_RESULT_ERROR_INVALID_CONTEXT, urContextRetain(no_context));
    rig.finish();
}

/// Readable memory, a tiny number and a misaligned address are refused as handles.
fn pointers_that_are_no_handles(rig: &Rig) {
    let inside_a_queue = Pointer::of(rig.queue.0).plus(1);
    for pointer in [zeroes(), Pointer(1), Pointer(usize::MAX), inside_a_queue] {
        let no_queue = ur_queue_handle_t(pointer.raw());
        fails!(UR_RESULT_ERROR_INVALID_QUEUE, urQueueFinish(no_queue));
    }
}

/// A kernel is refused by a queue of another context.
fn handles_of_another_context(rig: &Rig) {
    let other = Rig::new(rig.target());
    let launch = rig.affine(rig.upload(&[0]), 1, 1, 1).on(other.queue);
    launch.fails(UR_RESULT_ERROR_INVALID_CONTEXT);
}

/// One adapter's context refuses another adapter's device.
fn devices_of_another_adapter(rig: &Rig) {
    let mut foreigners = Target::all();
    foreigners.retain(|target| target.adapter != rig.adapter);
    if foreigners.is_empty() {
        skip("no other adapter has a device");
    }
    for foreign in foreigners {
        fails!(
            UR_RESULT_ERROR_INVALID_DEVICE,
            urQueueCreate(rig.context, foreign.device, null(), &mut Default::default())
        );
    }
}

/// A pointer that is optional by itself is required once a count or a size is given for it.
fn a_count_without_its_list(rig: &Rig) {
    let code = UR_RESULT_ERROR_INVALID_NULL_POINTER;
    let mut context = Default::default();
    fails!(code, urContextCreate(1, null(), null(), &mut context));
    fails!(
        UR_RESULT_ERROR_INVALID_NULL_HANDLE,
        urContextCreate(1, &Default::default(), null(), &mut context)
    );

    let pool = make!(urUSMPoolGetDefaultDevicePoolExp(rig.context, rig.device));
    let query = UR_USM_POOL_INFO_USED_HIGH_EXP;
    fails!(
        code,
        urUSMPoolGetInfoExp(pool, query, null_mut(), null_mut())
    );
    fails!(
        code,
        urDeviceGet(rig.platform, UR_DEVICE_TYPE_ALL, 1, null_mut(), null_mut())
    );
    fails!(
        code,
        urDeviceGetInfo(rig.device, UR_DEVICE_INFO_NAME, 8, null_mut(), &mut 0)
    );

    let kernel = rig.kernel(c"add");
    enqueue_fails!(
        code,
        urEnqueueKernelLaunchWithArgsExp(
            rig.queue,
            kernel,
            1,
            null(),
            &1,
            null(),
            3,
            null(),
            null()
        )
    );
}
