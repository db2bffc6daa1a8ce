//! Our header and our exports against Intel's headers, as a compiler sees them.
//!
//! A "fact" is a C++ expression about a header, such as a size, an offset, an enum's value or a
//! function's type. The tests find every fact in Intel's header, compile one program that prints
//! them all against each of the two headers, and compare the output.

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

fn header_folder(release: &str) -> PathBuf {
    match release {
        "2025.3" => oneapi(release, "include"),
        _ => oneapi(release, "include/unified-runtime"),
    }
}

fn api_header(release: &str) -> String {
    fs::read_to_string(header_folder(release).join("ur_api.h")).unwrap()
}

/// The text of the pattern's first group, in each match.
fn find_all(pattern: &str, text: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let matches = pattern.captures_iter(text);
    matches.map(|found| found[1].to_owned()).collect()
}

/// The names of the functions that a header declares.
pub fn functions(header: &str) -> BTreeSet<String> {
    BTreeSet::from_iter(find_all(r"UR_APICALL\s+(ur\w+)\(", header))
}

/// The fact that is the type of a function or a field.
fn type_of(name: &str) -> String {
    format!("TYPE(decltype({name}))")
}

/// Every fact in a header: types, values, sizes and offsets.
fn facts(header: &str) -> Vec<String> {
    let code = Regex::new("//.*").unwrap().replace_all(header, "");
    let mut facts = Vec::new();
    for function in functions(&code) {
        facts.push(type_of(&function));
    }
    let definition = Regex::new(r"(?s)typedef (enum|struct|union) (\w+) \{(.*?)\}").unwrap();
    for found in definition.captures_iter(&code) {
        let (_, [kind, name, body]) = found.extract();
        facts.push(format!("sizeof({name})"));
        if kind == "enum" {
            facts.extend(find_all(r"(UR_\w+) =", body));
        }
        for field in find_all(r"(\w+)(\[\d+\])?;", body) {
            facts.push(format!("offsetof({name}, {field})"));
            facts.push(type_of(&format!("{name}::{field}")));
        }
    }
    for alias_pattern in [r"typedef [\w\s*]*?(ur_\w+);", r"typedef \w+ \(\*(ur_\w+)\)"] {
        for alias in find_all(alias_pattern, &code) {
            facts.push(format!("TYPE({alias})"));
        }
    }
    let constant_pattern = r"#define (UR_\w+_MASK|UR_DEVICE_BINARY_TARGET_\w+) ";
    facts.extend(find_all(constant_pattern, &code));
    facts
}

/// The value of each fact under the header in this folder.
fn evaluate(facts: &[String], header_folder: &Path) -> Vec<String> {
    // A type's mangled name spells out all of it, with aliases resolved.
    const PREAMBLE: &str = r#"
        #include <ur_api.h>
        #include <cstdio>
        #include <typeinfo>
        #define TYPE(T) typeid(T *).name()
        void show(const char *text) { puts(text); }
        void show(size_t number) { printf("%zu\n", number); }
    "#;
    let mut source = format!("{PREAMBLE}int main() {{\n");
    for fact in facts {
        source += &format!("show({fact});\n");
    }
    source += "}\n";

    let folder = scratch();
    fs::write(folder.path().join("facts.cpp"), source).unwrap();
    run("c++")
        .current_dir(folder.path())
        .args("-std=c++17 -w facts.cpp -o facts -I")
        .arg(header_folder)
        .succeeds();
    let output = run(folder.path().join("facts")).succeeds();
    let values: Vec<_> = output.stdout.lines().map(String::from).collect();
    assert_eq!(values.len(), facts.len());
    values
}

/// The facts that have one value under our header and another under this release's.
fn differences(release: &str, facts: &[String]) -> Vec<String> {
    let ours = evaluate(facts, &dist("include"));
    let theirs = evaluate(facts, &header_folder(release));
    let mut different = Vec::new();
    for (index, fact) in facts.iter().enumerate() {
        if ours[index] != theirs[index] {
            different.push(fact.clone());
        }
    }
    different
}

fn everything_in_2026_2_is_the_same_here() {
    let header = api_header("2026.2");
    let facts = facts(&header);
    assert_eq!(functions(&header).len(), 251);
    assert!(facts.len() > 4500);
    assert_eq!(differences("2026.2", &facts), [""; 0]);
}

/// The loader renumbers those six for a caller or an adapter of 2026.1.
fn everything_in_2026_1_is_too_but_for_six_queries() {
    let mut different = differences("2026.1", &facts(&api_header("2026.1")));
    // A mask holds the bits that are not flags, so it shrinks whenever a flag is added.
    different.retain(|fact| !fact.ends_with("_MASK"));
    let first_moved = UR_DEVICE_INFO_MAX_WORK_GROUPS.0 + 1;
    let moved: Vec<_> = (first_moved..=UR_DEVICE_INFO_MAX_LANES_PER_HW_THREAD.0)
        .map(|query| format!("{:?}", ur_device_info_t(query)))
        .collect();
    assert_eq!(different, moved);
}

fn five_signatures_differ_in_2025_3() {
    let functions = functions(&api_header("2025.3"));
    let signatures: Vec<_> = functions.iter().map(|name| type_of(name)).collect();
    let changed = [
        "urBindlessImagesImageCopyExp",
        "urEnqueueKernelLaunch",
        "urProgramBuildExp",
        "urProgramCompileExp",
        "urProgramLinkExp",
    ];
    assert_eq!(differences("2025.3", &signatures), changed.map(type_of));
}

/// Adds the structs that a value of this type holds or points to.
fn collect_structs(ty: &'static Type, structs: &mut BTreeMap<&str, &Record>) {
    match *ty {
        Type::Pointer(inner) | Type::Array(inner, _) => collect_structs(inner, structs),
        Type::Struct(record) if !structs.contains_key(record.name) => {
            structs.insert(record.name, record);
            for field in record.fields {
                collect_structs(field.ty, structs);
            }
        }
        _ => {}
    }
}

fn rust_lays_structs_out_as_c_does() {
    let mut structs = BTreeMap::new();
    for function in FUNCTIONS {
        for parameter in function.arguments.fields {
            collect_structs(parameter.ty, &mut structs);
        }
    }
    // Some structs are only reached through another's `pNext`.
    for structure_type in ur_structure_type_t::KNOWN {
        if let Some(ty) = structure_type.payload() {
            collect_structs(ty, &mut structs);
        }
    }
    assert!(structs.len() > 60);

    let mut facts = Vec::new();
    let mut values_in_rust = Vec::new();
    for (name, record) in structs {
        facts.push(format!("sizeof({name})"));
        values_in_rust.push(record.size.to_string());
        for field in record.fields {
            facts.push(format!("offsetof({name}, {})", field.name));
            values_in_rust.push(field.offset.to_string());
        }
    }
    assert_eq!(evaluate(&facts, &header_folder("2026.2")), values_in_rust);
}

/// The conformance suite then tries each argument that the table does not mark as optional.
fn what_intel_s_header_forbids_to_be_null_is_checked() {
    let null_condition = Regex::new(r"\+ `NULL == (\w+)`").unwrap();
    let mut forbidden_count = 0;
    let mut unchecked = Vec::new();
    for section in api_header("2026.2").split("/// @brief") {
        let Some(function) = FUNCTIONS
            .iter()
            .find(|function| section.contains(&format!(" {}(", function.name)))
        else {
            continue;
        };
        for condition in null_condition.captures_iter(section) {
            let mut parameters = function.arguments.fields.iter();
            let Some(parameter) = parameters.find(|field| field.name == &condition[1]) else {
                continue;
            };
            forbidden_count += 1;
            if parameter.role.has(Role::OPTIONAL) || parameter.role.has(Role::UNCHECKED) {
                unchecked.push(format!("{} {}", function.name, parameter.name));
            }
        }
    }
    assert!(forbidden_count > 500, "{forbidden_count}");
    let expected = [
        // The adapters check these, because libsycl's empty hints may be null.
        "urEnqueueUSMPrefetch pMem",
        "urEnqueueUSMAdvise pMem",
        // The header also calls these optional.
        "urIPCGetMemHandleExp ppIPCMemHandleData",
        "urIPCGetMemHandleExp pIPCMemHandleDataSizeRet",
    ];
    assert_eq!(unchecked, expected);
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
    let folder = scratch();
    let program = compile(
        folder.path().join("print"),
        &format!("-L{} -lur_loader", dist("lib").display()),
        include_str!("fixtures/print.c"),
    );
    let printed_with = |libraries: PathBuf| {
        let output = run(&program).env("LD_LIBRARY_PATH", libraries).succeeds();
        output.stdout
    };
    let ours = printed_with(dist("lib"));
    let theirs = printed_with(oneapi("2026.2", "lib"));
    // Intel's loader can print only a single flag.
    let both_flags = "UR_MAP_FLAG_READ | UR_MAP_FLAG_WRITE";
    contains(&ours, both_flags);
    assert_eq!(ours, theirs.replace("unknown enumerator", both_flags));
}

fn the_loaders_export_the_api_and_one_function_more() {
    let mut api = BTreeSet::new();
    let mut printers = BTreeSet::new();
    for release in ["2026.1", "2026.2"] {
        api.extend(functions(&api_header(release)));
        let print_header = fs::read_to_string(header_folder(release).join("ur_print.h")).unwrap();
        printers.extend(functions(&print_header));
    }
    assert_eq!(api.len(), 257);
    let mut expected = BTreeSet::from(["urxLoaderGetReport@@URX_1.0".to_owned()]);
    for name in api.union(&printers) {
        expected.insert(format!("{name}@@LIBUR_LOADER_0.12"));
    }

    for library in [
        "lib/libur_loader.so.0",
        "lib/oneapi-2025.3/libur_loader.so.0",
    ] {
        let exported = exports(&dist(library));
        let mismatches: Vec<_> = exported.symmetric_difference(&expected).collect();
        assert_eq!(mismatches, [""; 0]);
        let dynamic_section = run("readelf")
            .arg("--dynamic")
            .arg(dist(library))
            .succeeds();
        contains_all(
            &dynamic_section.stdout,
            &["[libur_loader.so.0]", "NODELETE"],
        );
    }
}

fn adapters_export_only_their_ways_in() {
    for (library, retain_count) in [
        ("lib/libur_adapter_cuda.so.0", 0),
        ("lib/libur_adapter_opencl.so.0", 7),
    ] {
        let all = exports(&dist(library));
        let count = |start| all.iter().filter(|name| name.starts_with(start)).count();
        // Intel's loader comes in by the table getters, and ours by abi_stable's root module.
        assert_eq!(count("urGet"), 26, "{all:?}");
        assert_eq!(
            count("_1as_") + count("urxTracePort1") + count("urxSummaryPort1"),
            3,
            "{all:?}"
        );
        // libsycl looks OpenCL's own retain functions up in the OpenCL adapter.
        assert_eq!(count("clRetain"), retain_count, "{all:?}");
        assert_eq!(all.len(), 29 + retain_count, "{all:?}");
    }
}
