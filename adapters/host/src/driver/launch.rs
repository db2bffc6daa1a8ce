//! A launch that owns its arguments, so that it can run after the call that gave them.

use super::library::WorkItem;
use super::{Kernel, Span};
use backend::Backend;
use ur_adapter_sdk::prelude::*;

/// The most local memory that one argument can ask for.
pub const LOCAL_BYTES: usize = 1 << 20;

/// The unit of an argument's storage, which aligns it for any scalar.
type Word = u128;

enum HeldArgument {
    Value(Vec<u8>),
    Buffer(Span),
    Local(usize),
}

pub struct PreparedLaunch {
    kernel: Kernel,
    range: Range,
    /// There is one for each of the kernel's parameters.
    arguments: Vec<HeldArgument>,
}

impl PreparedLaunch {
    pub fn new<B: Backend<Kernel = Kernel, Memory = Span>>(launch: &Launch<B>) -> Result<Self> {
        launch.ensure_arguments(launch.kernel.argument_count)?;
        let pointer = |address: Address| HeldArgument::Value(address.0.to_ne_bytes().into());
        let mut arguments = Vec::new();
        for &(index, argument) in launch.arguments {
            arguments.push(match argument {
                Argument::Value(bytes) => HeldArgument::Value(bytes.into()),
                Argument::Pointer(address) => pointer(address),
                Argument::Buffer(Some(buffer), _) => HeldArgument::Buffer(buffer.clone()),
                Argument::Buffer(None, _) => pointer(Address(0)),
                Argument::Local(bytes) if bytes <= LOCAL_BYTES => HeldArgument::Local(bytes),
                _ => {
                    return Err(error!(
                        UR_RESULT_ERROR_OUT_OF_RESOURCES,
                        "argument {index} exceeds {LOCAL_BYTES} bytes of local memory"
                    ));
                }
            });
        }
        Ok(Self {
            kernel: launch.kernel.clone(),
            range: launch.range,
            arguments,
        })
    }

    /// Runs the work-items with these linear indices, on this thread. Each such call has its own
    /// local memory and its own copy of the arguments.
    pub fn run(&self, indices: std::ops::Range<usize>) {
        let mut local_memory = Vec::new();
        let mut values = Vec::new();
        for argument in &self.arguments {
            values.push(match argument {
                HeldArgument::Value(bytes) => to_words(bytes),
                HeldArgument::Buffer(buffer) => vec![buffer.start().0 as Word],
                HeldArgument::Local(bytes) => {
                    let words = bytes.div_ceil(size_of::<Word>());
                    let block = local_memory.push_mut(vec![0 as Word; words]);
                    vec![Address::of(block.as_mut_ptr()).0 as Word]
                }
            });
        }
        let addresses: Vec<_> = values
            .iter()
            .map(|value| Address::of(value.as_ptr()))
            .collect();

        let [width, height, depth] = self.range.global;
        for index in indices {
            let row = index / width;
            let position = [index % width, row % height, row / height];
            assert!(position[2] < depth, "work-item {index} is past the range");
            let item = WorkItem {
                id: std::array::from_fn(|axis| {
                    position[axis].wrapping_add(self.range.offset[axis])
                }),
                offset: self.range.offset,
                size: self.range.global,
            };
            // SAFETY: the kernel's library is loaded. The item lies in the program's range, and the
            // arguments are the program's, as many as the kernel declares.
            unsafe { (self.kernel.function)(&item, addresses.as_ptr()) };
        }
    }
}

/// Copies bytes into words, and pads the last with zeros.
fn to_words(bytes: &[u8]) -> Vec<Word> {
    let to_word = |chunk: &[u8]| {
        let mut padded = [0; size_of::<Word>()];
        padded[..chunk.len()].copy_from_slice(chunk);
        Word::from_ne_bytes(padded)
    };
    bytes.chunks(size_of::<Word>()).map(to_word).collect()
}
