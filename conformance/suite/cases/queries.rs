//! Every query of every kind of object.
//!
//! The API table gives the type of each answer. A device may leave a query unsupported, so these
//! cases check the form of the answers that it gives, and that there are many.

use super::*;
use ur_api::reflect::Type;

cases!(
    each_has_its_type_or_is_unsupported,
    each_refuses_a_short_or_missing_buffer,
    kernels_have_plausible_figures
);

/// The header lists no code for a missing output of these.
const WITH_OPTIONAL_OUTPUTS: &str = "urUSMGetMemAllocInfo urPhysicalMemGetInfo \
    urProgramGetBuildInfo urEventGetProfilingInfo urKernelGetGroupInfo urKernelGetSubGroupInfo";

/// The value of every query is below this.
const QUERY_LIMIT: u32 = 0x3000;

/// Fills the bytes that a query must not write.
const UNTOUCHED: u8 = 0x55;

/// A query that the device answers.
struct Query {
    call: AnyCall,
    name: &'static str,
    answer_type: &'static Type,
    answer_size: usize,
}

fn is_query_function(call: &AnyCall) -> bool {
    // A sample has no mapping of virtual memory to ask about.
    call.has_field("propSize")
        && call.has_field("pPropSizeRet")
        && !call.name_has_any("urVirtualMemGetInfo")
}

/// Calls `check` with each query that has an answer.
fn for_each_answered(rig: &Rig, check: impl Fn(Query)) {
    let mut answered = 0;
    for sample in rig.samples(is_query_function) {
        let Type::Enum(names) = sample.field("propName").unwrap().ty else {
            panic!("the propName of {} is no enum", sample.function.name);
        };
        for value in 0..QUERY_LIMIT {
            let Some(name) = (names.name)(value) else {
                continue;
            };
            let Some(answer_type) = (names.payload)(value) else {
                continue;
            };
            let call = sample.with("propName", value as usize);
            if let Some(answer_size) = size_of_answer(&call, name) {
                check(Query {
                    call,
                    name,
                    answer_type,
                    answer_size,
                });
                answered += 1;
            }
        }
    }
    assert!(answered > 150, "only {answered} queries have answers");
}

/// The size of the answer, unless the adapter says that it has none.
fn size_of_answer(call: &AnyCall, name: &str) -> Option<usize> {
    let size = zeroes();
    let size_only = call
        .with("propSize", 0)
        .with("pPropValue", 0)
        .with("pPropSizeRet", size.0);
    match size_only.run() {
        UR_RESULT_SUCCESS => Some(size.on_host(1)[0]),
        UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION | UR_RESULT_ERROR_UNSUPPORTED_FEATURE => None,
        // Only a queue on the device has a size.
        UR_RESULT_ERROR_INVALID_QUEUE if name == "UR_QUEUE_INFO_SIZE" => None,
        other => panic!("{name} gives {other:?}: {}", last_message()),
    }
}

/// An answer has the size of its type, a string ends in NUL, and nothing is written past either.
fn each_has_its_type_or_is_unsupported(rig: &Rig) {
    for_each_answered(rig, |query| {
        let name = query.name;
        let size = query.answer_size;
        let mut buffer = vec![0; size + 8];
        buffer[size..].fill(UNTOUCHED);
        if size > 0 {
            let to = Pointer::of(buffer.as_mut_ptr());
            let call = query.call.with("propSize", size).with("pPropValue", to.0);
            assert_eq!(call.run(), UR_RESULT_SUCCESS, "{name}");
        }
        let (answer, beyond) = buffer.split_at(size);
        assert_eq!(beyond, [UNTOUCHED; 8], "{name} writes past its answer");

        let type_size = query.answer_type.size();
        match query.answer_type {
            // The header declares SPIR-V as characters, although it is no string.
            Type::Array(Type::Char, _) if name != "UR_PROGRAM_INFO_IL" => {
                assert_eq!(answer.last(), Some(&0), "{name}");
            }
            Type::Array(_, None) => assert!(size.is_multiple_of(type_size), "{name}"),
            _ => assert_eq!(size, type_size, "{name}"),
        }
    });
}

fn each_refuses_a_short_or_missing_buffer(rig: &Rig) {
    for_each_answered(rig, |query| {
        // No buffer is too short for an empty list.
        if query.answer_size > 0 {
            refuses_a_short_buffer(&query);
            refuses_a_missing_buffer(&query);
        }
    });
}

fn refuses_a_short_buffer(query: &Query) {
    let code = if query.call.name_has_any("urEventGetProfilingInfo") {
        UR_RESULT_ERROR_INVALID_VALUE
    } else {
        UR_RESULT_ERROR_INVALID_SIZE
    };
    let mut buffer = vec![UNTOUCHED; query.answer_size];
    let to = Pointer::of(buffer.as_mut_ptr());
    let call = query.call.with("pPropValue", to.0);
    for size in [0, query.answer_size - 1] {
        call.with("propSize", size).fails(code, query.name);
    }
    let is_untouched = buffer.iter().all(|&byte| byte == UNTOUCHED);
    assert!(is_untouched, "{} writes to a short buffer", query.name);
}

fn refuses_a_missing_buffer(query: &Query) {
    let size_without_buffer = query.call.with("pPropValue", 0);
    let no_output = size_without_buffer
        .with("propSize", 0)
        .with("pPropSizeRet", 0);
    for call in [size_without_buffer, no_output] {
        if call.name_has_any(WITH_OPTIONAL_OUTPUTS) {
            assert_eq!(call.run(), UR_RESULT_SUCCESS, "{}", query.name);
        } else {
            call.fails(UR_RESULT_ERROR_INVALID_NULL_POINTER, query.name);
        }
    }
}

/// A kernel prefers a group that it can run, and uses no more local memory than the device has.
fn kernels_have_plausible_figures(rig: &Rig) {
    let kernel = rig.kernel(c"add");
    let figure = |query| ask!(urKernelGetGroupInfo(kernel, rig.device, query)).number();
    let largest_group = figure(UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE);
    let preferred = figure(UR_KERNEL_GROUP_INFO_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
    assert!((1..=largest_group).contains(&preferred));
    let local_bytes = figure(UR_KERNEL_GROUP_INFO_LOCAL_MEM_SIZE);
    assert!(local_bytes <= rig.ask(UR_DEVICE_INFO_LOCAL_MEM_SIZE).number());
}
