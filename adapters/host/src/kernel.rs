use crate::Host;
use crate::device::{Device, LOCAL_BYTES, THREADS};
use crate::memory::Buffer;
use crate::queue::{Queue, Work};
use std::ffi::{CStr, CString};
use std::sync::Arc;
use ur_adapter_sdk::prelude::*;

/// A smaller share of a launch is not worth a thread.
const ITEMS_PER_THREAD: usize = 4096;

/// `ur_host_item_t`.
#[repr(C)]
pub struct Item {
    id: [usize; 3],
    offset: [usize; 3],
    size: [usize; 3],
}

pub type Function = unsafe extern "C" fn(*const Item, *const Address);

#[derive(Clone)]
pub struct Kernel {
    pub name: CString,
    pub argument_count: usize,
    pub function: Function,
    pub _library: Arc<libloading::Library>,
}

/// An argument that a queued launch owns.
enum Held {
    Bytes(Vec<u8>),
    Buffer(Buffer),
    Local(usize),
}

/// A copy that is aligned for any scalar.
fn aligned(bytes: &[u8]) -> Vec<u128> {
    let word = |chunk: &[u8]| {
        u128::from_ne_bytes(std::array::from_fn(|at| {
            chunk.get(at).copied().unwrap_or(0)
        }))
    };
    bytes.chunks(16).map(word).collect()
}

impl Kernel {
    pub fn prepare(&self, launch: &Launch<Host>) -> Result<Work> {
        let range = launch.range;
        let is_single = range.local.is_none_or(|local| local == [1; 3]);
        ensure!(
            is_single,
            UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
            "a work-group here is one work-item; pass no local size"
        );
        let items = range
            .global
            .iter()
            .try_fold(1usize, |items, &size| items.checked_mul(size));
        let items = items.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_WORK_DIMENSION,
                "the range exceeds {} work-items",
                usize::MAX
            )
        })?;
        launch.ensure_arguments(self.argument_count)?;
        let hold = |&(index, argument): &(u32, Argument<Host>)| match argument {
            Argument::Value(bytes) => Ok(Held::Bytes(bytes.into())),
            Argument::Pointer(address) => Ok(Held::Bytes(address.0.to_ne_bytes().into())),
            Argument::Buffer(buffer, _) => Ok(buffer
                .cloned()
                .map_or(Held::Bytes(vec![0; 8]), Held::Buffer)),
            Argument::Local(bytes @ ..=LOCAL_BYTES) => Ok(Held::Local(bytes)),
            _ => Err(error!(
                UR_RESULT_ERROR_OUT_OF_RESOURCES,
                "argument {index} exceeds {LOCAL_BYTES} bytes of local memory"
            )),
        };
        let (kernel, arguments) = (
            self.clone(),
            launch
                .arguments
                .iter()
                .map(hold)
                .collect::<Result<Vec<_>>>()?,
        );
        let share = items.div_ceil(*THREADS).max(ITEMS_PER_THREAD);
        Ok(Box::new(move || {
            let run = |first: usize| {
                kernel.run(
                    &range,
                    &arguments,
                    first..items.min(first.saturating_add(share)),
                )
            };
            std::thread::scope(|scope| {
                for first in (share..items).step_by(share) {
                    if std::thread::Builder::new()
                        .spawn_scoped(scope, move || run(first))
                        .is_err()
                    {
                        run(first);
                    }
                }
                run(0);
            });
        }))
    }

    fn run(&self, range: &Range, arguments: &[Held], items: std::ops::Range<usize>) {
        let mut locals = Vec::new();
        let mut value = |argument: &Held| match argument {
            Held::Bytes(bytes) => aligned(bytes),
            Held::Buffer(buffer) => vec![buffer.start.0 as u128],
            Held::Local(bytes) => {
                vec![
                    Address::of(
                        locals
                            .push_mut(vec![0u128; bytes.div_ceil(16)])
                            .as_mut_ptr(),
                    )
                    .0 as u128,
                ]
            }
        };
        let values: Vec<_> = arguments.iter().map(&mut value).collect();
        let addresses: Vec<_> = values
            .iter()
            .map(|value| Address::of(value.as_ptr()))
            .collect();
        let [width, height, _] = range.global;
        for index in items {
            let position = [
                index % width,
                index / width % height,
                index / width / height,
            ];
            let id = std::array::from_fn(|axis| position[axis].wrapping_add(range.offset[axis]));
            // SAFETY: the library is loaded, and the kernel has as many arguments as it declares.
            unsafe {
                (self.function)(
                    &Item {
                        id,
                        offset: range.offset,
                        size: range.global,
                    },
                    addresses.as_ptr(),
                )
            };
        }
    }
}

impl backend::Native for Kernel {}

impl backend::Kernel<Host> for Kernel {
    fn name(&self) -> &CStr {
        &self.name
    }

    fn argument_count(&self) -> Option<usize> {
        Some(self.argument_count)
    }

    fn group_info(&self, _: &Device, query: ur_kernel_group_info_t, reply: &mut Reply) -> Result {
        match query {
            UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE
            | UR_KERNEL_GROUP_INFO_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => reply.number(1),
            UR_KERNEL_GROUP_INFO_LOCAL_MEM_SIZE | UR_KERNEL_GROUP_INFO_PRIVATE_MEM_SIZE => {
                reply.number(0)
            }
            UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE => reply.list(&[0usize; 3]),
            _ => Ok(()),
        }
    }

    fn suggest_local_size(&self, _: &Queue, _: &Range) -> Result<[usize; 3]> {
        Ok([1; 3])
    }
}
