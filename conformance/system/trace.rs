//! `UR_TRACE` and the logs.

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

/// With every address as `@`.
fn calls(run: Run) -> String {
    Regex::new("0x[0-9a-f]{6,}")
        .unwrap()
        .replace_all(&run.env("UR_TRACE", "2").succeeds().err, "@")
        .into()
}

fn each_level_shows_its_part() {
    for (level, discovery, calls) in [
        ("0", false, false),
        ("1", true, false),
        (" '2' ", false, true),
        ("-1", true, true),
    ] {
        let output = child(|| drop(open()))
            .on(Driver::Host)
            .env("UR_TRACE", level)
            .succeeds();
        let shown =
            ["<LOADER>[INFO]: loaded ", "---> urLoaderInit("].map(|part| output.err.contains(part));
        assert_eq!(
            (shown, output.out.as_str()),
            ([discovery, calls], ""),
            "{level}"
        );
    }
}

fn arguments_are_decoded() {
    let body = || {
        let rig = Rig::new(open()[0]);
        ok!(urDeviceGetInfo(
            rig.device,
            UR_DEVICE_INFO_ADDRESS_BITS,
            4,
            [0u32].as_mut_ptr().cast(),
            null_mut()
        ));
        rig.ask(UR_DEVICE_INFO_MAX_WORK_ITEM_SIZES).list::<usize>();
        ok!(urDeviceGet(
            rig.platform,
            UR_DEVICE_TYPE_ALL,
            3,
            [Default::default(); 3].as_mut_ptr(),
            null_mut()
        ));
        let mut index = ur_queue_index_properties_t {
            computeIndex: 5,
            ..ur_queue_index_properties_t::empty()
        };
        let flags = UR_QUEUE_FLAG_PROFILING_ENABLE | UR_QUEUE_FLAG_PRIORITY_LOW;
        let properties = ur_queue_properties_t {
            flags,
            pNext: (&raw mut index).cast(),
            ..ur_queue_properties_t::empty()
        };
        ok!(urQueueCreate(
            rig.context,
            rig.device,
            &properties,
            &mut Default::default()
        ));
        rig.affine(rig.allocate(24), 6, 258, 1).run();
    };
    let trace = calls(child(body).on(Driver::Host));
    for part in [
        "\n---> urDeviceGetInfo(.hDevice = @, .propName = UR_DEVICE_INFO_ADDRESS_BITS, .propSize = 4, .pPropValue = @ (64), .pPropSizeRet = nullptr) -> UR_RESULT_SUCCESS;\n",
        ".pPropValue = @ ({1, 1, 1})",
        ".NumEntries = 3, .phDevices = @ {@}, .pNumDevices = nullptr)",
        ".pNext = @ ((struct ur_queue_index_properties_t){.stype = UR_STRUCTURE_TYPE_QUEUE_INDEX_PROPERTIES, .pNext = nullptr, .computeIndex = 5})",
        ".flags = UR_QUEUE_FLAG_PROFILING_ENABLE | UR_QUEUE_FLAG_PRIORITY_LOW}",
        ".pKernelName = @ (\"affine\")",
        ".pGlobalWorkSize = @ {6}",
        ".index = 1, .size = 4, .value = {.value = @ (bytes 02010000)}",
    ] {
        contains(&trace, part);
    }
}

fn a_failure_shows_its_cause_and_no_unwritten_output() {
    let body = || {
        let rig = Rig::new(open()[0]);
        call!(urDeviceGetInfo(
            rig.device,
            UR_DEVICE_INFO_IP_VERSION,
            4,
            [7u32].as_mut_ptr().cast(),
            &mut 7
        ));
        call!(urProgramBuild(
            rig.context,
            rig.program_from(b"nonsense"),
            null()
        ));
    };
    let trace = calls(child(body).on(Driver::Pocl3));
    contains(
        &trace,
        ".pPropValue = @, .pPropSizeRet = @) -> UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION; // \"this device or its driver has no",
    );
    contains(
        &trace,
        "-> UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE; // \"clBuildProgram fails with CL_BUILD_PROGRAM_FAILURE; ",
    );
    contains(&trace, "\" (driver code -11)\n");
}

fn every_function_is_traced() {
    macro_rules! call_all {
        ($($name:ident = $id:ident $fields:tt)*) => {$(
            // SAFETY: no function follows a null pointer.
            let _ = unsafe { ur_conformance::calls::current().call(ur_api::call::$name::default()) };
        )*};
    }
    let body = || {
        open();
        ur_api::for_each_function!(call_all);
    };
    let trace = calls(child(body).on(Driver::Host));
    ur_api::call::FUNCTIONS
        .iter()
        .for_each(|function| contains(&trace, &format!("---> {}(", function.name)));
}

fn threads_write_whole_lines() {
    let body = || {
        let target = open()[0];
        let work = || (0..2000).for_each(|_| ok!(urDeviceRetain(target.device)));
        std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(work))));
    };
    let trace = calls(child(body).on(Driver::Host));
    assert_eq!(
        trace
            .lines()
            .filter(|line| *line == "---> urDeviceRetain(.hDevice = @) -> UR_RESULT_SUCCESS;")
            .count(),
        16_000
    );
}

fn hostile_strings_stay_inside_their_quotes() {
    let body = || {
        let name = c"a\") -> UR_RESULT_SUCCESS;\n---> \x1b[2J\\\xff";
        let program = Rig::new(open()[0]).program();
        call!(urKernelCreate(
            program,
            name.as_ptr(),
            &mut Default::default()
        ));
    };
    let trace = calls(child(body).on(Driver::Host));
    contains(
        trace.lines().last().unwrap(),
        r#".pKernelName = @ ("a\") -> UR_RESULT_SUCCESS;\n---> \u{1b}[2J\\\xff")"#,
    );
    lacks(&trace, "\x1b");
}

fn the_layer_writes_upstream_s_format_where_the_log_setting_says() {
    let folder = scratch();
    let (calls, log) = (folder.path().join("calls"), folder.path().join("log"));
    let urinfo = tool("urinfo").on(Driver::Host).env(
        "UR_ENABLE_LAYERS",
        "ur_layer_tracing, UR_LAYER_PARAMETER_VALIDATION",
    );
    let urinfo = urinfo.env(
        "UR_LOG_TRACING",
        format!("level:info;output:file,{}", calls.display()),
    );
    assert_eq!(
        urinfo
            .env(
                "UR_LOG_LOADER",
                format!("Level: INFO; output:file,{};", log.display())
            )
            .succeeds()
            .err,
        ""
    );
    contains(
        &fs::read_to_string(calls).unwrap(),
        "   ---> urPlatformGet\n   <--- urPlatformGet(.hAdapter = 0x",
    );
    contains(&fs::read_to_string(log).unwrap(), "<LOADER>[INFO]: loaded ");
}

fn a_mistyped_setting_lists_the_valid_values() {
    for (name, valid) in [
        ("UR_TRACE", "2 (calls)"),
        ("UR_LOG_LOADER", "level, flush"),
        ("UR_ENABLE_LAYERS", "UR_LAYER_TRACING"),
    ] {
        let output = tool("urinfo")
            .on(Driver::Host)
            .env(name, "verbose")
            .succeeds();
        [name, valid]
            .iter()
            .for_each(|part| contains(&output.err, part));
        contains(&output.out, "Host threads");
    }
}
