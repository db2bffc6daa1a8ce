//! `UR_TRACE` and the logs, as text.
//!
//! A child makes known calls, and the test looks for their exact lines. Scripts read these lines,
//! so a call is always one whole line, whatever its strings hold and however many threads run.

use crate::support::*;
use regex::Regex;

tests!(
    each_level_shows_its_part,
    arguments_are_decoded,
    a_failure_shows_its_cause_and_no_unwritten_output,
    every_function_is_traced,
    threads_write_whole_lines,
    hostile_strings_stay_inside_their_quotes,
    the_layer_writes_upstream_s_format_where_the_log_setting_says,
    a_mistyped_setting_lists_the_valid_values
);

/// The program's traced calls, with `@` in place of every address.
fn traced_calls(program: Run) -> String {
    let trace = program.env("UR_TRACE", "2").succeeds().stderr;
    let address = Regex::new("0x[0-9a-f]{6,}").unwrap();
    address.replace_all(&trace, "@").into_owned()
}

fn each_level_shows_its_part() {
    const DISCOVERY: &str = "<LOADER>[INFO]: loaded ";
    const CALLS: &str = "---> urLoaderInit(";
    for (level, expected) in [
        ("0", vec![]),
        ("1", vec![DISCOVERY]),
        (" '2' ", vec![CALLS]),
        ("-1", vec![DISCOVERY, CALLS]),
    ] {
        let output = child(|| drop(open()))
            .on(Driver::Host)
            .env("UR_TRACE", level)
            .succeeds();
        let mut shown = vec![DISCOVERY, CALLS];
        shown.retain(|part| output.stderr.contains(part));
        assert_eq!(shown, expected, "{level}");
        assert_eq!(output.stdout, "", "{level}");
    }
}

/// In a child: makes calls with a scalar, a list, a chain of structs, a string and kernel
/// arguments.
fn pass_each_kind_of_argument() {
    let rig = Rig::new(open()[0]);
    let mut bits = 0u32;
    ok!(urDeviceGetInfo(
        rig.device,
        UR_DEVICE_INFO_ADDRESS_BITS,
        4,
        (&raw mut bits).cast(),
        null_mut()
    ));
    rig.ask(UR_DEVICE_INFO_MAX_WORK_ITEM_SIZES).list::<usize>();

    // There is one device, so the trace must show only the first of these.
    let mut devices = [Default::default(); 3];
    ok!(urDeviceGet(
        rig.platform,
        UR_DEVICE_TYPE_ALL,
        3,
        devices.as_mut_ptr(),
        null_mut()
    ));

    let mut index = ur_queue_index_properties_t {
        computeIndex: 5,
        ..ur_queue_index_properties_t::empty()
    };
    let properties = ur_queue_properties_t {
        flags: UR_QUEUE_FLAG_PROFILING_ENABLE | UR_QUEUE_FLAG_PRIORITY_LOW,
        pNext: (&raw mut index).cast(),
        ..ur_queue_properties_t::empty()
    };
    let mut queue = Default::default();
    ok!(urQueueCreate(
        rig.context,
        rig.device,
        &properties,
        &mut queue
    ));

    rig.affine(rig.allocate(24), 6, 0x102, 1).run();
}

fn arguments_are_decoded() {
    let trace = traced_calls(child(pass_each_kind_of_argument).on(Driver::Host));
    let parts = [
        "\n---> urDeviceGetInfo(.hDevice = @, .propName = UR_DEVICE_INFO_ADDRESS_BITS, \
         .propSize = 4, .pPropValue = @ (64), .pPropSizeRet = nullptr) -> UR_RESULT_SUCCESS;\n",
        ".pPropValue = @ ({1, 1, 1})",
        ".NumEntries = 3, .phDevices = @ {@}, .pNumDevices = nullptr)",
        ".pNext = @ ((struct ur_queue_index_properties_t){\
         .stype = UR_STRUCTURE_TYPE_QUEUE_INDEX_PROPERTIES, .pNext = nullptr, .computeIndex = 5})",
        ".flags = UR_QUEUE_FLAG_PROFILING_ENABLE | UR_QUEUE_FLAG_PRIORITY_LOW}",
        ".pKernelName = @ (\"affine\")",
        ".pGlobalWorkSize = @ {6}",
        ".index = 1, .size = 4, .value = {.value = @ (bytes 02010000)}",
    ];
    contains_all(&trace, &parts);
}

fn a_failure_shows_its_cause_and_no_unwritten_output() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let mut stale_value = 7u32;
        let mut stale_size = 7;
        call!(urDeviceGetInfo(
            rig.device,
            UR_DEVICE_INFO_IP_VERSION,
            4,
            (&raw mut stale_value).cast(),
            &mut stale_size
        ));
        let program = rig.program_from(b"nonsense");
        call!(urProgramBuild(rig.context, program, null()));
    };
    let trace = traced_calls(child(body).on(Driver::Pocl3));
    let parts = [
        ".pPropValue = @, .pPropSizeRet = @) -> UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION; \
         // \"this device or its driver has no",
        "-> UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE; \
         // \"clBuildProgram fails with CL_BUILD_PROGRAM_FAILURE; ",
        "\" (driver code -11)\n",
    ];
    contains_all(&trace, &parts);
}

fn every_function_is_traced() {
    macro_rules! call_each_with_zeroes {
        ($($name:ident = $id:ident $fields:tt)*) => {$(
            let arguments = ur_api::call::$name::default();
            // SAFETY: every pointer and handle is null, and the loader follows none that is.
            let _ = unsafe { ur_conformance::calls::current().call(arguments) };
        )*};
    }
    let body = || {
        open();
        ur_api::for_each_function!(call_each_with_zeroes);
    };
    let trace = traced_calls(child(body).on(Driver::Host));
    for function in ur_api::call::FUNCTIONS {
        contains(&trace, &format!("---> {}(", function.name));
    }
}

fn threads_write_whole_lines() {
    const THREADS: usize = 8;
    const CALLS_EACH: usize = 2000;
    let body = || {
        let target = open()[0];
        let call_often = || {
            for _ in 0..CALLS_EACH {
                ok!(urDeviceRetain(target.device));
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..THREADS {
                scope.spawn(call_often);
            }
        });
    };
    let trace = traced_calls(child(body).on(Driver::Host));
    let whole_line = "---> urDeviceRetain(.hDevice = @) -> UR_RESULT_SUCCESS;";
    let whole_lines = trace.lines().filter(|line| *line == whole_line);
    assert_eq!(whole_lines.count(), THREADS * CALLS_EACH);
}

fn hostile_strings_stay_inside_their_quotes() {
    let body = || {
        // This name would forge a line, clear a terminal and break UTF-8.
        let name = c"a\") -> UR_RESULT_SUCCESS;\n---> \x1b[2J\\\xff".as_ptr();
        let program = Rig::new(open()[0]).program();
        call!(urKernelCreate(program, name, &mut Default::default()));
    };
    let trace = traced_calls(child(body).on(Driver::Host));
    contains(
        trace.lines().last().unwrap(),
        r#".pKernelName = @ ("a\") -> UR_RESULT_SUCCESS;\n---> \u{1b}[2J\\\xff")"#,
    );
    lacks(&trace, "\x1b");
}

/// The settings are typed loosely on purpose.
fn the_layer_writes_upstream_s_format_where_the_log_setting_says() {
    let folder = scratch();
    let calls_file = folder.path().join("calls");
    let log_file = folder.path().join("log");
    let layers = "ur_layer_tracing, UR_LAYER_PARAMETER_VALIDATION";
    let tracing_setting = format!("level:info;output:file,{}", calls_file.display());
    let loader_setting = format!("Level: INFO; output:file,{};", log_file.display());
    let output = tool("urinfo")
        .on(Driver::Host)
        .env("UR_ENABLE_LAYERS", layers)
        .env("UR_LOG_TRACING", tracing_setting)
        .env("UR_LOG_LOADER", loader_setting)
        .succeeds();
    assert_eq!(output.stderr, "");
    contains(
        &fs::read_to_string(calls_file).unwrap(),
        "   ---> urPlatformGet\n   <--- urPlatformGet(.hAdapter = 0x",
    );
    contains(
        &fs::read_to_string(log_file).unwrap(),
        "<LOADER>[INFO]: loaded ",
    );
}

fn a_mistyped_setting_lists_the_valid_values() {
    for (name, valid_value) in [
        ("UR_TRACE", "2 (calls)"),
        ("UR_LOG_LOADER", "level, flush"),
        ("UR_ENABLE_LAYERS", "UR_LAYER_TRACING"),
    ] {
        let output = tool("urinfo")
            .on(Driver::Host)
            .env(name, "verbose")
            .succeeds();
        contains_all(&output.stderr, &[name, valid_value]);
        // The program still runs.
        contains(&output.stdout, "Host threads");
    }
}
