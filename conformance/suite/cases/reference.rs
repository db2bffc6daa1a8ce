//! Holds the reference page's "support by adapter" against what a device really does.
//!
//! The page is generated from the list that is read here. The case makes the sample call of every
//! function. A success shows that the device has the function, and `UNSUPPORTED_FEATURE` that it
//! lacks it, as does having no objects to call it with. Some samples are too poor to show either.

use super::*;

cases!(the_list_of_supported_functions_is_true);

const LIST: &str = include_str!("../../../ur-api/table/support.txt");

/// The adapter of each of the list's columns.
const COLUMNS: [ur_backend_t; 3] = [UR_BACKEND_CUDA, UR_BACKEND_OPENCL, UR_BACKEND_NATIVE_CPU];

/// `yes`, `some`, `no` or `loader`.
fn listed(function: &str, column: usize) -> &'static str {
    for line in LIST.lines() {
        match Vec::from_iter(line.split_whitespace())[..] {
            [name, "loader"] if name == function => return "loader",
            [name, ref levels @ ..] if name == function => return levels[column],
            _ => {}
        }
    }
    "no"
}

fn the_list_of_supported_functions_is_true(rig: &Rig) {
    let backend = rig.adapter_backend();
    let column = COLUMNS.iter().position(|&known| known == backend);
    let column = column.expect("the list has no column for this adapter");
    let mut wrong = Vec::new();
    let mut undecided = Vec::new();
    // A sample has nothing of another API's to import.
    let can_import = rig.has(UR_DEVICE_INFO_EXTERNAL_MEMORY_IMPORT_SUPPORT_EXP);
    for blank in AnyCall::all() {
        let name = blank.function.name;
        let needs_import = blank.name_has_any("External");
        let sample = rig.samples(|call| call.function.name == name).next();
        let shown = match sample.map(|sample| sample.run()) {
            Some(UR_RESULT_SUCCESS) => "yes",
            Some(UR_RESULT_ERROR_UNSUPPORTED_FEATURE) => "no",
            None if !(can_import && needs_import) => "no",
            _ => {
                undecided.push(name);
                continue;
            }
        };
        let listed = listed(name, column);
        if ![shown, "some", "loader"].contains(&listed) {
            wrong.push(format!(
                "{name}: the list says {listed}, the device {shown}"
            ));
        }
    }
    assert!(wrong.is_empty(), "in support.txt:\n{}", wrong.join("\n"));
    assert!(
        undecided.len() < 75,
        "too few samples decide: {undecided:?}"
    );
}
