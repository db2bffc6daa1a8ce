//! Misuse, with no layer enabled. Most cases try every function, by the API's own description.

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

/// Fills a value so that it passes the checks that come before an adapter looks at it.
fn make_plausible(at: Pointer, ty: &Type, handle: usize) {
    match *ty {
        Type::Handle(_) | Type::Address => put(at, ty.size(), handle),
        Type::Enum(names) => put(
            at,
            ty.size(),
            (0..).find(|&value| (names.name)(value).is_some()).unwrap() as usize,
        ),
        Type::Pointer(pointee) => {
            let target = zeroes();
            make_plausible(target, pointee, handle);
            put(at, ty.size(), target.0);
        }
        Type::Struct(record) => fill_record(at, record, handle),
        _ => {}
    }
}

fn fill_record(at: Pointer, record: &Record, handle: usize) {
    for field in record.fields {
        let is_sized = field.count.is_some() || field.bytes.is_some();
        if !field.role.has(Role::OPTIONAL) || (field.role.has(Role::OUT) && !is_sized) {
            make_plausible(at.plus(field.offset), field.ty, handle);
        }
    }
}

/// Gives each argument that `chosen` picks a bad value, in an otherwise plausible call.
fn spoil_each(
    rig: &Rig,
    chosen: impl Fn(&Field) -> bool,
    bad: usize,
    code: ur_result_t,
    at_least: usize,
) {
    let mut tried = 0;
    for call in AnyCall::all() {
        fill_record(call.record, call.function.arguments, rig.queue.0.addr());
        // The header lists the conditions on these ahead of those on the wait list.
        let sizes = [
            "workDim",
            "size",
            "patternSize",
            "width",
            "height",
            "pitch",
            "dstPitch",
            "srcPitch",
        ];
        let call = sizes
            .iter()
            .filter(|name| call.field(name).is_some())
            .fold(call, |call, name| call.with(name, 1));
        for field in call
            .fields()
            .iter()
            .filter(|field| chosen(field) && !field.role.has(Role::UNCHECKED))
        {
            call.with(field.name, bad).fails(code, field.name);
            tried += 1;
        }
    }
    assert!(tried >= at_least, "only {tried} arguments were tried");
}

fn every_function_survives_zeroes(_: &Rig) {
    assert!(
        ur_api::call::FUNCTIONS
            .iter()
            .all(|function| current().has(function.id)),
        "a function is not exported"
    );
    for call in AnyCall::all() {
        assert_ne!(call.run(), UR_RESULT_SUCCESS, "{}", call.function.name);
    }
}

fn null_handles(rig: &Rig) {
    let chosen =
        |field: &Field| matches!(field.ty, Type::Handle(_)) && !field.role.has(Role::OPTIONAL);
    spoil_each(rig, chosen, 0, UR_RESULT_ERROR_INVALID_NULL_HANDLE, 300);
}

fn null_pointers(rig: &Rig) {
    let chosen =
        |field: &Field| matches!(field.ty, Type::Pointer(_)) && !field.role.has(Role::OPTIONAL);
    spoil_each(rig, chosen, 0, UR_RESULT_ERROR_INVALID_NULL_POINTER, 150);
}

fn unknown_enumerations(rig: &Rig) {
    let chosen = |field: &Field| matches!(field.ty, Type::Enum(_) | Type::Flags(_));
    spoil_each(
        rig,
        chosen,
        0x7fff_fff0,
        UR_RESULT_ERROR_INVALID_ENUMERATION,
        50,
    );
}

fn bad_wait_lists(rig: &Rig) {
    const CODE: ur_result_t = UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST;
    spoil_each(
        rig,
        |field| field.name == "numEventsInWaitList",
        1,
        CODE,
        45,
    );
    spoil_each(
        rig,
        |field| field.role.has(Role::WAIT_LIST),
        zeroes().0,
        CODE,
        45,
    );
    for not_an_event in [null_mut(), rig.context.0, zeroes().raw()] {
        fails!(
            CODE,
            urEnqueueEventsWait(rig.queue, 1, &ur_event_handle_t(not_an_event), null_mut())
        );
    }
}

fn handles_of_another_type(rig: &Rig) {
    for call in AnyCall::all().filter(|call| !call.name_has_any("urAdapterGetLastError")) {
        let other = if call.fields()[0].name == "hPlatform" {
            rig.adapter.0
        } else {
            rig.platform.0
        };
        fill_record(call.record, call.function.arguments, other.addr());
        assert_ne!(call.run(), UR_RESULT_SUCCESS, "{}", call.function.name);
    }
    mentions(
        fails!(
            UR_RESULT_ERROR_INVALID_QUEUE,
            urQueueFinish(ur_queue_handle_t(rig.context.0))
        ),
        "ur_queue_handle_t",
    );
    fails!(
        UR_RESULT_ERROR_INVALID_EVENT,
        urEventRelease(ur_event_handle_t(rig.queue.0))
    );
    fails!(
        UR_RESULT_ERROR_INVALID_CONTEXT,
        urContextRetain(ur_context_handle_t(rig.device.0))
    );
    rig.finish();
}

fn pointers_that_are_no_handles(rig: &Rig) {
    for pointer in [
        zeroes(),
        Pointer(1),
        Pointer(usize::MAX),
        Pointer::of(rig.queue.0).plus(1),
    ] {
        fails!(
            UR_RESULT_ERROR_INVALID_QUEUE,
            urQueueFinish(ur_queue_handle_t(pointer.raw()))
        );
    }
}

fn handles_of_another_context(rig: &Rig) {
    let other = Rig::new(**rig);
    rig.affine(rig.upload(&[0]), 1, 1, 1)
        .on(other.queue)
        .fails(UR_RESULT_ERROR_INVALID_CONTEXT);
}

fn devices_of_another_adapter(rig: &Rig) {
    let mut foreigners = Target::all();
    foreigners.retain(|target| target.adapter != rig.adapter);
    if foreigners.is_empty() {
        skip("no other adapter has a device");
    }
    for foreign in foreigners {
        fails!(
            UR_RESULT_ERROR_INVALID_DEVICE,
            urQueueCreate(rig.context, foreign.device, null(), zeroes().raw().cast())
        );
    }
}

fn a_count_without_its_list(rig: &Rig) {
    const CODE: ur_result_t = UR_RESULT_ERROR_INVALID_NULL_POINTER;
    fails!(
        CODE,
        urContextCreate(1, null(), null(), zeroes().raw().cast())
    );
    fails!(
        UR_RESULT_ERROR_INVALID_NULL_HANDLE,
        urContextCreate(1, &Default::default(), null(), zeroes().raw().cast())
    );
    fails!(
        CODE,
        urUSMPoolGetInfoExp(
            make!(urUSMPoolGetDefaultDevicePoolExp(rig.context, rig.device)),
            UR_USM_POOL_INFO_USED_HIGH_EXP,
            null_mut(),
            null_mut()
        )
    );
    fails!(
        CODE,
        urDeviceGet(rig.platform, UR_DEVICE_TYPE_ALL, 1, null_mut(), null_mut())
    );
    fails!(
        CODE,
        urDeviceGetInfo(rig.device, UR_DEVICE_INFO_NAME, 8, null_mut(), &mut 0)
    );
    let (queue, kernel) = (rig.queue, rig.kernel(c"add"));
    fails!(
        CODE,
        urEnqueueKernelLaunchWithArgsExp(
            queue,
            kernel,
            1,
            null(),
            &1,
            null(),
            3,
            null(),
            null(),
            0,
            null(),
            null_mut()
        )
    );
}
