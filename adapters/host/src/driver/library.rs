//! Loading a shared object, and reading its table of kernels.

use libloading::Library;
use std::error::Error;
use std::ffi::{CStr, CString, c_char};
use std::io::Write;
use std::sync::Arc;
use ur_adapter_sdk::command::Address;

/// The header's `ur_host_item_t`: one work-item, and the range that it belongs to.
#[repr(C)]
pub(super) struct WorkItem {
    pub id: [usize; 3],
    pub offset: [usize; 3],
    pub size: [usize; 3],
}

/// A kernel takes its work-item, and the address of each argument's value.
type Function = unsafe extern "C" fn(*const WorkItem, *const Address);

/// The header's `ur_host_kernel_t`. The table ends with an entry that has no name.
#[repr(C)]
struct TableEntry {
    name: *const c_char,
    argument_count: usize,
    function: Option<Function>,
}

/// One function of a shared object, which stays loaded while this lives.
#[derive(Clone)]
pub struct Kernel {
    name: CString,
    pub(super) argument_count: usize,
    pub(super) function: Function,
    _library: Arc<Library>,
}

impl Kernel {
    pub fn name(&self) -> &CStr {
        &self.name
    }

    pub fn argument_count(&self) -> usize {
        self.argument_count
    }
}

/// Loads a program's binary. It is the program's own native code, and is trusted as the program is.
pub fn load_kernels(binary: &[u8]) -> Result<Vec<Kernel>, Box<dyn Error>> {
    // A name of its own keeps the dynamic linker from taking this for an earlier library.
    let mut file = tempfile::Builder::new()
        .prefix("ur-host-")
        .rand_bytes(16)
        .tempfile()?;
    file.write_all(binary)?;
    // SAFETY: the program has asked for this code to run, its initialisers included.
    let library = Arc::new(unsafe { Library::new(file.path())? });
    // SAFETY: `ur_host_kernel.h` makes this symbol an array of entries.
    let table = unsafe { *library.get::<*const TableEntry>("ur_host_kernels")? };

    let mut kernels = Vec::new();
    for index in 0.. {
        // SAFETY: no earlier entry has ended the table, so it has this one.
        let entry = unsafe { &*table.add(index) };
        if entry.name.is_null() {
            break;
        }
        if let Some(function) = entry.function {
            kernels.push(Kernel {
                // SAFETY: an entry's name is a C string of the library, which is loaded.
                name: unsafe { CStr::from_ptr(entry.name) }.into(),
                argument_count: entry.argument_count,
                function,
                _library: library.clone(),
            });
        }
    }
    Ok(kernels)
}
