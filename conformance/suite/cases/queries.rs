//! Every query of every kind of object.

use super::*;
use ur_api::reflect::Type;

cases!(
    each_has_its_type_or_is_unsupported,
    each_refuses_a_short_or_missing_buffer,
    kernels_have_plausible_figures
);

/// The header lists no code for a missing output of these.
const WITH_OPTIONAL_OUTPUTS: &str = "urUSMGetMemAllocInfo urPhysicalMemGetInfo urProgramGetBuildInfo \
    urEventGetProfilingInfo urKernelGetGroupInfo urKernelGetSubGroupInfo";

/// A call that asks for each value of `propName`, with the type of its answer.
fn questions(rig: &Rig) -> impl Iterator<Item = (AnyCall, &'static str, &'static Type)> {
    let is_query = |call: &AnyCall| {
        ["propSize", "pPropSizeRet"]
            .iter()
            .all(|name| call.field(name).is_some())
    };
    rig.samples(move |call| is_query(call) && !call.name_has_any("urVirtualMemGetInfo"))
        .flat_map(|call| {
            let Type::Enum(names) = call.field("propName").unwrap().ty else {
                panic!("{}", call.function.name)
            };
            (0..0x3000).filter_map(move |query| {
                Some((
                    call.with("propName", query as usize),
                    (names.name)(query)?,
                    (names.payload)(query)?,
                ))
            })
        })
}

/// The size of the answer, unless the adapter says that it has none.
fn size_of_answer(call: &AnyCall, query: &str) -> Option<usize> {
    let size = zeroes();
    match call
        .with("propSize", 0)
        .with("pPropValue", 0)
        .with("pPropSizeRet", size.0)
        .run()
    {
        UR_RESULT_SUCCESS => Some(size.on_host(1)[0]),
        UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION | UR_RESULT_ERROR_UNSUPPORTED_FEATURE => None,
        // Only a queue on the device has a size.
        UR_RESULT_ERROR_INVALID_QUEUE if query == "UR_QUEUE_INFO_SIZE" => None,
        other => panic!(
            "{query} gives {other:?}: {}",
            ur_conformance::calls::last_error().0
        ),
    }
}

fn each_has_its_type_or_is_unsupported(rig: &Rig) {
    let mut answered = 0;
    for (call, query, ty) in questions(rig) {
        let Some(size) = size_of_answer(&call, query) else {
            continue;
        };
        let mut answer = vec![0; size + 8];
        answer[size..].fill(0x55u8);
        if size > 0 {
            let call = call
                .with("propSize", size)
                .with("pPropValue", Pointer::of(answer.as_mut_ptr()).0);
            assert_eq!(call.run(), UR_RESULT_SUCCESS, "{query}");
        }
        assert_eq!(answer[size..], [0x55; 8], "{query} writes past its answer");
        match ty {
            Type::Array(Type::Char, _) if query != "UR_PROGRAM_INFO_IL" => {
                assert_eq!(answer[..size].last(), Some(&0), "{query}")
            }
            Type::Array(_, None) => assert!(size.is_multiple_of(ty.size()), "{query}"),
            _ => assert_eq!(size, ty.size(), "{query}"),
        }
        answered += 1;
    }
    assert!(answered > 150, "{answered}");
}

fn each_refuses_a_short_or_missing_buffer(rig: &Rig) {
    for (call, query, _) in questions(rig) {
        let Some(size @ 1..) = size_of_answer(&call, query) else {
            continue;
        };
        let room = vec![0x55u8; size].leak();
        let short = call.with("pPropValue", Pointer::of(room.as_ptr()).0);
        let is_profiling = call.name_has_any("urEventGetProfilingInfo");
        let code = if is_profiling {
            UR_RESULT_ERROR_INVALID_VALUE
        } else {
            UR_RESULT_ERROR_INVALID_SIZE
        };
        [0, size - 1]
            .iter()
            .for_each(|&bytes| short.with("propSize", bytes).fails(code, query));
        assert!(
            room.iter().all(|&byte| byte == 0x55),
            "{query} writes to a short buffer"
        );
        let missing = call.with("pPropValue", 0);
        for missing in [missing, missing.with("propSize", 0).with("pPropSizeRet", 0)] {
            if call.name_has_any(WITH_OPTIONAL_OUTPUTS) {
                assert_eq!(missing.run(), UR_RESULT_SUCCESS, "{query}");
            } else {
                missing.fails(UR_RESULT_ERROR_INVALID_NULL_POINTER, query);
            }
        }
    }
}

fn kernels_have_plausible_figures(rig: &Rig) {
    let kernel = rig.kernel(c"add");
    let figure = |query| ask!(urKernelGetGroupInfo(kernel, rig.device, query)).number();
    let most = figure(UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE);
    assert!((1..=most).contains(&figure(
        UR_KERNEL_GROUP_INFO_PREFERRED_WORK_GROUP_SIZE_MULTIPLE
    )));
    assert!(
        figure(UR_KERNEL_GROUP_INFO_LOCAL_MEM_SIZE)
            <= rig.ask(UR_DEVICE_INFO_LOCAL_MEM_SIZE).number()
    );
}
