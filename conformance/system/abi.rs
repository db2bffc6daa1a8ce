//! Our header and our exports against Intel's headers, as a compiler sees them.

use crate::support::*;
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use ur_api::call::FUNCTIONS;
use ur_api::reflect::{Record, Role, Type};

tests!(
    everything_in_2026_2_is_the_same_here,
    everything_in_2026_1_is_too_but_for_six_queries,
    five_signatures_differ_in_2025_3,
    rust_lays_structs_out_as_c_does,
    what_intel_s_header_forbids_to_be_null_is_checked,
    the_header_compiles_alone,
    values_and_arguments_print,
    the_loaders_export_the_api_and_one_function_more,
    adapters_export_only_their_ways_in
);

fn headers(release: &str) -> PathBuf {
    oneapi(
        release,
        if release == "2025.3" {
            "include"
        } else {
            "include/unified-runtime"
        },
    )
}

fn header(release: &str) -> String {
    fs::read_to_string(headers(release).join("ur_api.h")).unwrap()
}

fn captures<'a>(pattern: &str, text: &'a str) -> Vec<regex::Captures<'a>> {
    Regex::new(pattern).unwrap().captures_iter(text).collect()
}

pub fn functions(header: &str) -> BTreeSet<String> {
    captures(r"UR_APICALL\s+(ur\w+)\(", header)
        .iter()
        .map(|found| found[1].into())
        .collect()
}

/// C++ expressions for every fact in a header: types, values, sizes and offsets.
fn facts(header: &str) -> Vec<String> {
    let code = Regex::new("//.*").unwrap().replace_all(header, "");
    let mut facts: Vec<_> = functions(&code)
        .iter()
        .map(|name| format!("TYPE(decltype({name}))"))
        .collect();
    for found in captures(r"(?s)typedef (enum|struct|union) (\w+) \{(.*?)\}", &code) {
        let name = &found[2];
        facts.push(format!("sizeof({name})"));
        if &found[1] == "enum" {
            facts.extend(
                captures(r"(UR_\w+) =", &found[3])
                    .iter()
                    .map(|member| member[1].to_owned()),
            );
        }
        for field in captures(r"(\w+)(\[\d+\])?;", &found[3])
            .iter()
            .map(|field| field[1].to_owned())
        {
            facts.extend([
                format!("offsetof({name}, {field})"),
                format!("TYPE(decltype({name}::{field}))"),
            ]);
        }
    }
    let aliases = captures(
        r"typedef [\w\s*]*?(ur_\w+);|typedef \w+ \(\*(ur_\w+)\)",
        &code,
    );
    facts.extend(
        aliases
            .iter()
            .flat_map(|found| found.get(1).or(found.get(2)))
            .map(|name| format!("TYPE({})", name.as_str())),
    );
    facts.extend(
        captures(
            r#"#define (UR_\w+_MASK|UR_DEVICE_BINARY_TARGET_\w+) "#,
            &code,
        )
        .iter()
        .map(|found| found[1].to_owned()),
    );
    facts
}

fn evaluate(facts: &[String], headers: &Path) -> Vec<String> {
    let (folder, lines) = (
        scratch(),
        facts
            .iter()
            .map(|fact| format!("show({fact});\n"))
            .collect::<String>(),
    );
    let (source, program) = (folder.path().join("facts.cpp"), folder.path().join("facts"));
    let start = "#include <ur_api.h>\n#include <cstdio>\n#include <typeinfo>\n#define TYPE(T) typeid(T *).name()\n\
                 void show(const char *text) { puts(text); }\nvoid show(size_t n) { printf(\"%zu\\n\", n); }\n";
    fs::write(&source, format!("{start}int main() {{\n{lines}}}\n")).unwrap();
    run("c++")
        .args("-std=c++17 -w -I")
        .arg(headers)
        .arg(source)
        .arg("-o")
        .arg(&program)
        .succeeds();
    run(program)
        .succeeds()
        .out
        .lines()
        .map(Into::into)
        .collect()
}

fn differences(release: &str, facts: Vec<String>) -> Vec<String> {
    let (ours, theirs) = (
        evaluate(&facts, &dist("include")),
        evaluate(&facts, &headers(release)),
    );
    assert_eq!([ours.len(), theirs.len()], [facts.len(); 2]);
    facts
        .into_iter()
        .zip(ours.iter().zip(&theirs))
        .filter(|(_, (ours, theirs))| ours != theirs)
        .map(|(fact, _)| fact)
        .collect()
}

fn everything_in_2026_2_is_the_same_here() {
    let header = header("2026.2");
    assert_eq!(functions(&header).len(), 251);
    assert!(facts(&header).len() > 4500);
    assert_eq!(differences("2026.2", facts(&header)), [""; 0]);
}

/// The loader renumbers those six for a caller or an adapter of 2026.1. A mask only shrinks as flags are added.
fn everything_in_2026_1_is_too_but_for_six_queries() {
    let mut different = differences("2026.1", facts(&header("2026.1")));
    different.retain(|fact| !fact.ends_with("_MASK"));
    let moved = UR_DEVICE_INFO_MAX_WORK_GROUPS.0 + 1..=UR_DEVICE_INFO_MAX_LANES_PER_HW_THREAD.0;
    assert_eq!(
        different,
        moved
            .map(|query| format!("{:?}", ur_device_info_t(query)))
            .collect::<Vec<_>>()
    );
}

fn five_signatures_differ_in_2025_3() {
    let signatures = functions(&header("2025.3"))
        .iter()
        .map(|name| format!("TYPE(decltype({name}))"))
        .collect();
    let changed = [
        "urBindlessImagesImageCopyExp",
        "urEnqueueKernelLaunch",
        "urProgramBuildExp",
        "urProgramCompileExp",
        "urProgramLinkExp",
    ];
    assert_eq!(
        differences("2025.3", signatures),
        changed.map(|name| format!("TYPE(decltype({name}))"))
    );
}

fn rust_lays_structs_out_as_c_does() {
    fn visit(ty: &'static Type, found: &mut BTreeMap<&str, &Record>) {
        match *ty {
            Type::Pointer(inner) | Type::Array(inner, _) => visit(inner, found),
            Type::Struct(record) if found.insert(record.name, record).is_none() => record
                .fields
                .iter()
                .for_each(|field| visit(field.ty, found)),
            _ => {}
        }
    }
    let (mut records, mut facts) = (BTreeMap::new(), Vec::new());
    let arguments = FUNCTIONS
        .iter()
        .flat_map(|function| function.arguments.fields)
        .map(|field| field.ty);
    arguments
        .chain(
            ur_structure_type_t::KNOWN
                .iter()
                .filter_map(|stype| stype.payload()),
        )
        .for_each(|ty| visit(ty, &mut records));
    assert!(records.len() > 60);
    for (name, record) in records {
        facts.push((format!("sizeof({name})"), record.size.to_string()));
        facts.extend(record.fields.iter().map(|field| {
            (
                format!("offsetof({name}, {})", field.name),
                field.offset.to_string(),
            )
        }));
    }
    let (facts, in_rust): (Vec<_>, Vec<_>) = facts.into_iter().unzip();
    assert_eq!(evaluate(&facts, &headers("2026.2")), in_rust);
}

/// The conformance suite then tries each argument that the table does not mark as optional.
fn what_intel_s_header_forbids_to_be_null_is_checked() {
    let (header, mut unchecked, mut count) = (header("2026.2"), Vec::new(), 0);
    for section in header.split("/// @brief") {
        let Some(function) = FUNCTIONS
            .iter()
            .find(|function| section.contains(&format!(" {}(", function.name)))
        else {
            continue;
        };
        for name in section
            .split("+ `NULL == ")
            .skip(1)
            .filter_map(|rest| rest.split_once('`'))
            .map(|parts| parts.0)
        {
            let field = function
                .arguments
                .fields
                .iter()
                .find(|field| field.name == name);
            count += usize::from(field.is_some());
            if field.is_some_and(|field| {
                field.role.has(Role::OPTIONAL) || field.role.has(Role::UNCHECKED)
            }) {
                unchecked.push(format!("{} {name}", function.name));
            }
        }
    }
    assert!(count > 500, "{count}");
    // The adapters check the first two, because libsycl's empty hints may be null. The header also calls the others
    // optional.
    assert_eq!(
        unchecked,
        [
            "urEnqueueUSMPrefetch pMem",
            "urEnqueueUSMAdvise pMem",
            "urIPCGetMemHandleExp ppIPCMemHandleData",
            "urIPCGetMemHandleExp pIPCMemHandleDataSizeRet"
        ]
    );
}

fn the_header_compiles_alone() {
    for language in ["-xc -std=c99", "-xc++ -std=c++17"] {
        run("cc")
            .args(language)
            .args("-Wall -Wextra -Werror -pedantic -fsyntax-only")
            .args_of(["include/ur_api.h", "include/ur_print.h"].map(dist))
            .succeeds();
    }
}

fn values_and_arguments_print() {
    const HOST: &str = r#"#include <stdbool.h>
        #include <stdio.h>
        #include <ur_print.h>
        #define SHOW(function, ...) printf("%d %s\n", function(__VA_ARGS__, text, sizeof text, &needed), text)
        int main(void) {
          char text[200];
          size_t needed;
          ur_queue_handle_t queue = (ur_queue_handle_t)0x42;
          ur_queue_finish_params_t finish = {&queue};
          SHOW(urPrintBackend, UR_BACKEND_CUDA);
          SHOW(urPrintMapFlags, UR_MAP_FLAG_READ | UR_MAP_FLAG_WRITE);
          SHOW(urPrintRectOffset, (ur_rect_offset_t){1, 2, 3});
          SHOW(urPrintQueueFinishParams, &finish);
          SHOW(urPrintFunctionParams, UR_FUNCTION_QUEUE_FINISH, &finish);
          printf("%d ", urPrintBackend(UR_BACKEND_CUDA, text, 3, &needed) == UR_RESULT_ERROR_INVALID_SIZE);
          printf("%zu\n", needed);
        }"#;
    let (folder, intel) = (scratch(), oneapi("2026.2", "lib"));
    let program = compile(
        folder.path().join("print"),
        &format!("-L{} -lur_loader", dist("lib").display()),
        HOST,
    );
    let [ours, theirs] = [dist("lib"), intel].map(|libraries| {
        run(&program)
            .env("LD_LIBRARY_PATH", libraries)
            .succeeds()
            .out
    });
    // Intel's prints only a single flag.
    assert_eq!(
        ours,
        theirs.replace("unknown enumerator", "UR_MAP_FLAG_READ | UR_MAP_FLAG_WRITE")
    );
}

fn exports(library: &str) -> BTreeSet<String> {
    let listing = run("nm")
        .args("--dynamic --defined-only")
        .arg(dist(library))
        .succeeds()
        .out;
    listing
        .lines()
        .filter(|line| !line.contains(" A "))
        .filter_map(|line| line.rsplit(' ').next())
        .map(Into::into)
        .collect()
}

fn the_loaders_export_the_api_and_one_function_more() {
    let api = &functions(&header("2026.2")) | &functions(&header("2026.1"));
    assert_eq!(api.len(), 257);
    let printers =
        |release| functions(&fs::read_to_string(headers(release).join("ur_print.h")).unwrap());
    let api = &api | &(&printers("2026.2") | &printers("2026.1"));
    let expected = api
        .iter()
        .map(|name| format!("{name}@@LIBUR_LOADER_0.12"))
        .chain(["urxLoaderGetReport@@URX_1.0".into()])
        .collect();
    for library in [
        "lib/libur_loader.so.0",
        "lib/oneapi-2025.3/libur_loader.so.0",
    ] {
        assert_eq!(
            exports(library)
                .symmetric_difference(&expected)
                .collect::<Vec<_>>(),
            [""; 0]
        );
        let dynamic = run("readelf")
            .arg("--dynamic")
            .arg(dist(library))
            .succeeds()
            .out;
        ["[libur_loader.so.0]", "NODELETE"]
            .iter()
            .for_each(|part| contains(&dynamic, part));
    }
}

fn adapters_export_only_their_ways_in() {
    for (library, more) in [
        ("lib/libur_adapter_cuda.so.0", 0),
        ("lib/libur_adapter_opencl.so.0", 7),
    ] {
        let all = exports(library);
        let count = |start| all.iter().filter(|name| name.starts_with(start)).count();
        assert_eq!(
            [
                count("urGet"),
                count("_1as_") + count("urxTracePort1"),
                count("clRetain"),
                all.len()
            ],
            [26, 2, more, 28 + more],
            "{all:?}"
        );
    }
}
