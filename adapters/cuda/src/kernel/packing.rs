//! From arguments to the list of addresses that `cuLaunchKernel` takes.

use crate::buffer::Buffer;
use crate::prelude::*;
use std::mem::MaybeUninit;

/// The size limit of a kernel's arguments that every GPU and driver allows, less the global offset.
pub const PARAMETER_BYTES: usize = 4096 - 40;

const LOCAL_ALIGNMENT: usize = 128;

/// Memory for [`Packed`], which is on the stack for up to 64 arguments.
pub struct Room([MaybeUninit<usize>; 2 * 64 + 1], Vec<usize>);

impl Room {
    #[inline(always)]
    pub fn new() -> Self {
        Self([const { MaybeUninit::uninit() }; _], Vec::new())
    }
}

pub struct Packed<'a> {
    /// One for each argument, and one for the global offset.
    addresses: &'a mut [MaybeUninit<usize>],
    /// The size of the dynamic shared block: scratch memory, then each local argument.
    pub shared_bytes: usize,
}

/// The driver reads as many bytes as the kernel declares, whatever the argument has.
#[inline]
pub fn ensure_size(index: usize, given: usize, declared: Option<&[usize]>) -> Result {
    let declared = declared
        .and_then(|sizes| sizes.get(index))
        .copied()
        .unwrap_or(given);
    let code = UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE;
    ensure!(
        given == declared,
        code,
        "argument {index} has {given} bytes, but the kernel takes {declared}"
    );
    Ok(())
}

impl<'a> Packed<'a> {
    /// `declared` holds the sizes that the kernel takes, if they are known.
    #[inline(always)]
    pub fn new(
        Room(near, far): &'a mut Room,
        arguments: &[(u32, Argument<Cuda>)],
        mut shared_bytes: usize,
        declared: Option<&[usize]>,
        locate: impl Fn(&Buffer) -> Result<Address>,
    ) -> Result<Self> {
        let needed = 2 * arguments.len() + 1;
        let room = near.get_mut(..needed).unwrap_or_else(|| {
            far.reserve(needed);
            &mut far.spare_capacity_mut()[..needed]
        });
        // A word stands for a buffer or a local block.
        let (words, addresses) = room.split_at_mut(arguments.len());
        for (index, (((_, argument), word), address)) in
            arguments.iter().zip(words).zip(&mut *addresses).enumerate()
        {
            let (start, bytes) = match argument {
                Argument::Value(value) => (Address::of(value.as_ptr()), value.len()),
                Argument::Pointer(pointer) => (Address::of(pointer), size_of::<Address>()),
                Argument::Buffer(buffer, _) => (
                    Address::of(word.write(buffer.map_or(Ok(Address(0)), &locate)?.0)),
                    size_of::<Address>(),
                ),
                Argument::Local(bytes) => {
                    let alignment = (*bytes).clamp(1, LOCAL_ALIGNMENT).next_power_of_two();
                    let start = shared_bytes
                        .checked_next_multiple_of(alignment)
                        .unwrap_or(usize::MAX);
                    shared_bytes = start.saturating_add(*bytes);
                    (Address::of(word.write(start)), size_of::<u32>())
                }
                _ => return Err(Error::unsupported("samplers")),
            };
            ensure_size(index, bytes, declared)?;
            address.write(start.0);
        }
        Ok(Self {
            addresses,
            shared_bytes,
        })
    }

    /// The driver reads `last` only for a kernel that takes one more parameter.
    #[inline(always)]
    pub fn list(&mut self, last: Address) -> *const *const u8 {
        self.addresses[self.addresses.len() - 1].write(last.0);
        self.addresses.as_ptr().cast()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pack(
        arguments: &[Argument<Cuda>],
        scratch_bytes: usize,
        declared: &[usize],
    ) -> Result<(Vec<usize>, usize)> {
        let (mut room, arguments) = (
            Room::new(),
            (0..).zip(arguments.iter().copied()).collect::<Vec<_>>(),
        );
        let mut packed = Packed::new(
            &mut room,
            &arguments,
            scratch_bytes,
            Some(declared),
            |_| unreachable!(),
        )?;
        let list = packed.list(Address(0));
        let read = |(index, &bytes): (usize, &usize)| {
            // SAFETY: as the driver does, this reads the declared bytes at each address.
            unsafe { std::slice::from_raw_parts(*list.add(index), bytes) }
                .iter()
                .rev()
                .fold(0, |all, &byte| all << 8 | usize::from(byte))
        };
        Ok((
            declared.iter().enumerate().map(read).collect(),
            packed.shared_bytes,
        ))
    }

    #[test]
    fn local_blocks_follow_the_scratch_memory_in_order_and_aligned() {
        let arguments = [
            Argument::Local(4),
            Argument::Value(&[7, 0]),
            Argument::Local(24),
            Argument::Local(1000),
        ];
        assert_eq!(
            pack(&arguments, 10, &[4, 2, 4, 4]).unwrap(),
            (vec![12, 7, 32, 128], 1128)
        );
    }

    #[test]
    fn more_arguments_than_fit_on_the_stack_keep_their_values() {
        let arguments: Vec<_> = [Argument::Local(128); 300].into();
        assert_eq!(
            pack(&arguments, 0, &[4; 300]).unwrap().0,
            (0..300).map(|index| index * 128).collect::<Vec<_>>()
        );
    }

    #[test]
    fn a_short_value_is_refused() {
        let error = pack(
            &[
                Argument::Buffer(None, UR_MEM_FLAG_READ_WRITE),
                Argument::Value(&[1]),
            ],
            0,
            &[8, 4],
        )
        .unwrap_err();
        assert_eq!(
            error.to_string(),
            "argument 1 has 1 bytes, but the kernel takes 4"
        );
    }
}
