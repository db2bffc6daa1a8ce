//! From a launch's arguments to the list of addresses that the driver reads them through.
//!
//! The driver takes no sizes with that list. So it is made only from a `Launch`, with which the
//! program says that the arguments suit the kernel, and is checked against the kernel's signature
//! wherever the driver tells that. Values are not copied, and nothing is allocated for up to 64
//! arguments.

use super::function::Signature;
use super::span::Span;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use ur_adapter_sdk::backend::Backend;
use ur_adapter_sdk::prelude::*;

const ARGUMENTS_ON_STACK: usize = 64;

/// A block of local memory is aligned to its own size, up to this.
const LOCAL_ALIGNMENT: usize = 128;

/// Each argument needs an address and may need a word for its value. The hidden parameter needs one
/// more address.
const fn words_for(arguments: usize) -> usize {
    2 * arguments + 1
}

/// The memory that [`Parameters`] point into, for the caller to keep on its stack.
pub struct ParameterRoom {
    on_stack: [MaybeUninit<usize>; words_for(ARGUMENTS_ON_STACK)],
    on_heap: Vec<usize>,
    hidden: HiddenRoom,
}

struct HiddenRoom {
    offset: MaybeUninit<[u32; 3]>,
    range: MaybeUninit<[usize; 5]>,
}

impl ParameterRoom {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            on_stack: [const { MaybeUninit::uninit() }; _],
            on_heap: Vec::new(),
            hidden: HiddenRoom {
                offset: MaybeUninit::uninit(),
                range: MaybeUninit::uninit(),
            },
        }
    }
}

/// A parameter that some kernels take after the program's arguments.
pub enum HiddenParameter {
    None,
    /// The global offset, as SYCL's compiler declares it.
    Offset([u32; 3]),
    /// The global offset, the number of dimensions and the address of the global variables, as a
    /// kernel from SPIR-V declares them. One that uses no such variable reads only four words.
    Range([usize; 5]),
}

/// What a memory object or a sampler is on the launch's GPU.
pub enum Resolved<'a> {
    Buffer(Span<'a>),
    Image(u64),
    Sampler(u32),
}

/// The addresses of the program's arguments, which still lack the hidden parameter's.
pub struct Packer<'a> {
    addresses: &'a mut [MaybeUninit<usize>],
    hidden: &'a mut HiddenRoom,
    /// The size of the dynamic shared memory: the scratch memory, then each local argument.
    pub shared_bytes: usize,
}

/// The address of each parameter's value.
#[derive(Clone, Copy)]
pub struct Parameters<'a> {
    /// All of these are initialised.
    addresses: &'a [MaybeUninit<usize>],
}

impl<'a> Packer<'a> {
    /// `resolve` is asked about each memory object that is not null, and each sampler.
    #[inline(always)]
    pub fn new<B: Backend>(
        room: &'a mut ParameterRoom,
        launch: &'a Launch<B>,
        signature: Option<&Signature>,
        resolve: impl Fn(Argument<'a, B>) -> Result<Resolved<'a>>,
    ) -> Result<Self> {
        // Without a signature, only a gap among the arguments can be found.
        let count = match (signature, launch.arguments.last()) {
            (Some(signature), _) => signature.parameter_count(),
            (None, Some(&(last_index, _))) => last_index as usize + 1,
            (None, None) => 0,
        };
        launch.ensure_arguments(count)?;
        let scratch_bytes = launch.options.scratch_bytes;
        Self::pack(room, launch.arguments, scratch_bytes, signature, resolve)
    }

    #[inline(always)]
    fn pack<B: Backend>(
        room: &'a mut ParameterRoom,
        arguments: &'a [(u32, Argument<B>)],
        scratch_bytes: usize,
        signature: Option<&Signature>,
        resolve: impl Fn(Argument<'a, B>) -> Result<Resolved<'a>>,
    ) -> Result<Self> {
        let needed = words_for(arguments.len());
        let words = match room.on_stack.get_mut(..needed) {
            Some(words) => words,
            None => {
                room.on_heap.reserve(needed);
                &mut room.on_heap.spare_capacity_mut()[..needed]
            }
        };
        let (values, addresses) = words.split_at_mut(arguments.len());

        let mut shared_bytes = scratch_bytes;
        let outputs = values.iter_mut().zip(&mut *addresses);
        for (index, ((_, argument), (value, address))) in arguments.iter().zip(outputs).enumerate()
        {
            let (start, bytes) = match argument {
                Argument::Value(bytes) => (Address::of(bytes.as_ptr()), bytes.len()),
                Argument::Pointer(pointer) => (Address::of(pointer), size_of::<Address>()),
                Argument::Buffer(None, _) => (Address::of(value.write(0)), size_of::<Address>()),
                // The kernel takes the block's offset in the dynamic shared memory. A sum that
                // overflows is left for the check against the GPU's limit.
                Argument::Local(bytes) => {
                    let alignment = (*bytes).clamp(1, LOCAL_ALIGNMENT).next_power_of_two();
                    let offset = shared_bytes
                        .checked_next_multiple_of(alignment)
                        .unwrap_or(usize::MAX);
                    shared_bytes = offset.saturating_add(*bytes);
                    (Address::of(value.write(offset)), size_of::<u32>())
                }
                &object => {
                    let (word, bytes) = match resolve(object)? {
                        Resolved::Buffer(span) => (span.lasting_start()?.0, size_of::<Address>()),
                        Resolved::Image(word) => (word as usize, size_of::<u64>()),
                        Resolved::Sampler(word) => (word as usize, size_of::<u32>()),
                    };
                    (Address::of(value.write(word)), bytes)
                }
            };
            if let Some(signature) = signature {
                signature.ensure_size(index, bytes)?;
            }
            address.write(start.0);
        }
        Ok(Self {
            addresses,
            hidden: &mut room.hidden,
            shared_bytes,
        })
    }

    /// Ends the list. The driver reads its last address only if the kernel has a hidden parameter.
    #[inline(always)]
    pub fn finish(self, hidden: HiddenParameter) -> Parameters<'a> {
        let start = match hidden {
            HiddenParameter::None => Address(0),
            HiddenParameter::Offset(offset) => Address::of(self.hidden.offset.write(offset)),
            HiddenParameter::Range(range) => Address::of(self.hidden.range.write(range)),
        };
        let last = self.addresses.len() - 1;
        self.addresses[last].write(start.0);
        Parameters {
            addresses: self.addresses,
        }
    }
}

impl Parameters<'_> {
    /// The driver only reads the list, although it takes a mutable pointer.
    #[inline(always)]
    pub(super) fn as_ptr(self) -> *mut *mut c_void {
        self.addresses.as_ptr().cast_mut().cast()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Cuda;

    /// What a kernel would get.
    #[derive(Debug)]
    struct Received {
        values: Vec<usize>,
        shared_bytes: usize,
    }

    fn pack(
        arguments: &[Argument<Cuda>],
        scratch_bytes: usize,
        sizes: &[usize],
    ) -> Result<Received> {
        let arguments: Vec<_> = (0..).zip(arguments.iter().copied()).collect();
        let signature = Signature {
            sizes: sizes.into(),
        };
        let mut room = ParameterRoom::new();
        let packer = Packer::pack(
            &mut room,
            &arguments,
            scratch_bytes,
            Some(&signature),
            |_| unreachable!(),
        )?;
        let shared_bytes = packer.shared_bytes;
        let list = packer.finish(HiddenParameter::None).as_ptr();

        let mut values = Vec::new();
        for (index, &size) in sizes.iter().enumerate() {
            // SAFETY: the list has an address for each size, with a value of that size behind it.
            let bytes = unsafe { std::slice::from_raw_parts((*list.add(index)).cast(), size) };
            let mut value = [0; size_of::<usize>()];
            value[..size].copy_from_slice(bytes);
            values.push(usize::from_le_bytes(value));
        }
        Ok(Received {
            values,
            shared_bytes,
        })
    }

    #[test]
    fn local_blocks_follow_the_scratch_memory_in_order_and_aligned() {
        let arguments = [
            Argument::Local(4),
            Argument::Value(&[7, 0]),
            Argument::Local(24),
            Argument::Local(1000),
        ];
        let received = pack(&arguments, 10, &[4, 2, 4, 4]).unwrap();
        assert_eq!(received.values, [12, 7, 32, 128]);
        assert_eq!(received.shared_bytes, 1128);
    }

    #[test]
    fn more_arguments_than_fit_on_the_stack_keep_their_values() {
        let received = pack(&[Argument::Local(128); 300], 0, &[4; 300]).unwrap();
        let offsets: Vec<_> = (0..300).map(|index| index * 128).collect();
        assert_eq!(received.values, offsets);
    }

    #[test]
    fn a_short_value_is_refused() {
        let arguments = [
            Argument::Buffer(None, UR_MEM_FLAG_READ_WRITE),
            Argument::Value(&[1]),
        ];
        let error = pack(&arguments, 0, &[8, 4]).unwrap_err();
        assert_eq!(
            error.to_string(),
            "argument 1 has 1 bytes, but the kernel takes 4"
        );
    }
}
