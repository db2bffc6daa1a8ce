//! From arguments to the list of addresses that `cuLaunchKernel` takes.

use crate::buffer::Buffer;
use crate::prelude::*;
use smallvec::SmallVec;

/// The size limit of a kernel's arguments that every GPU and driver allows, less the global offset.
pub const PARAMETER_BYTES: usize = 4096 - 40;

const LOCAL_ALIGNMENT: usize = 128;

pub struct Packed {
    /// The addresses of buffers and the offsets of local blocks. It never grows beyond its first reservation.
    words: SmallVec<[usize; 64]>,
    pub addresses: SmallVec<[*const u8; 64]>,
    /// The size of the dynamic shared block: scratch memory, then each local argument.
    pub shared_bytes: usize,
}

/// The driver reads as many bytes as the kernel declares, whatever the argument has.
#[inline]
pub fn ensure_size(index: usize, given: usize, declared: Option<&[usize]>) -> Result {
    let declared = declared.and_then(|sizes| sizes.get(index)).copied().unwrap_or(given);
    let code = UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE;
    ensure!(given == declared, code, "argument {index} has {given} bytes, but the kernel takes {declared}");
    Ok(())
}

impl Packed {
    #[inline(always)]
    pub fn new(scratch_bytes: usize) -> Self {
        Self { words: SmallVec::new(), addresses: SmallVec::new(), shared_bytes: scratch_bytes }
    }

    /// `self` must not move afterwards. `declared` holds the sizes that the kernel takes, if they are known.
    #[inline(always)]
    pub fn fill(
        &mut self,
        arguments: &[(u32, Argument<Cuda>)],
        declared: Option<&[usize]>,
        locate: impl Fn(&Buffer) -> Result<Address>,
    ) -> Result {
        for (index, (_, argument)) in arguments.iter().enumerate() {
            let (start, bytes) = match argument {
                Argument::Value(value) => (value.as_ptr(), value.len()),
                Argument::Pointer(address) => (std::ptr::from_ref(address).cast(), size_of::<Address>()),
                other => self.hold(other, arguments.len(), &locate)?,
            };
            ensure_size(index, bytes, declared)?;
            self.addresses.push(start);
        }
        Ok(())
    }

    /// Works out the word that stands for a buffer or a local block, and gives its place and size.
    fn hold(
        &mut self,
        argument: &Argument<Cuda>,
        most: usize,
        locate: impl Fn(&Buffer) -> Result<Address>,
    ) -> Result<(*const u8, usize)> {
        let (word, bytes) = match *argument {
            Argument::Buffer(buffer, _) => (buffer.map_or(Ok(Address(0)), locate)?.0, size_of::<Address>()),
            Argument::Local(bytes) => {
                let alignment = bytes.clamp(1, LOCAL_ALIGNMENT).next_power_of_two();
                let start = self.shared_bytes.checked_next_multiple_of(alignment).unwrap_or(usize::MAX);
                self.shared_bytes = start.saturating_add(bytes);
                (start, size_of::<u32>())
            }
            _ => return Err(Error::unsupported("samplers")),
        };
        self.words.reserve(most - self.words.len());
        self.words.push(word);
        Ok((self.words.as_ptr().wrapping_add(self.words.len() - 1).cast(), bytes))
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
        let (mut packed, arguments) =
            (Packed::new(scratch_bytes), (0..).zip(arguments.iter().copied()).collect::<Vec<_>>());
        packed.fill(&arguments, Some(declared), |_| unreachable!())?;
        let read = |(&address, &bytes): (&*const u8, &usize)| {
            // SAFETY: as the driver does, this reads the declared bytes at each address.
            unsafe { std::slice::from_raw_parts(address, bytes) }
                .iter()
                .rev()
                .fold(0, |all, &byte| all << 8 | usize::from(byte))
        };
        Ok((packed.addresses.iter().zip(declared).map(read).collect(), packed.shared_bytes))
    }

    #[test]
    fn local_blocks_follow_the_scratch_memory_in_order_and_aligned() {
        let arguments =
            [Argument::Local(4), Argument::Value(&[7, 0]), Argument::Local(24), Argument::Local(1000)];
        assert_eq!(pack(&arguments, 10, &[4, 2, 4, 4]).unwrap(), (vec![12, 7, 32, 128], 1128));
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
        let error =
            pack(&[Argument::Buffer(None, UR_MEM_FLAG_READ_WRITE), Argument::Value(&[1])], 0, &[8, 4])
                .unwrap_err();
        assert_eq!(error.to_string(), "argument 1 has 1 bytes, but the kernel takes 4");
    }
}
