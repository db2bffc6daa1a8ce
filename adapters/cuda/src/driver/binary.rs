//! Device code as the driver loads it: PTX, a cubin or a fatbin.
//!
//! The driver takes such code without a length, and reads as far as its headers say or up to a NUL.
//! So a [`Binary`] exists only for bytes that are whole, and it adds the NUL.

use cudarc::driver::sys::CUjitInputType::{self, *};
use object::read::elf::{ElfFile64, FileHeader};
use object::{Endianness, Object, ObjectSection};
use std::sync::Arc;
use ur_adapter_sdk::prelude::*;

const FATBIN_MAGIC: [u8; 4] = 0xba55_ed50u32.to_le_bytes();
const ELF_MAGIC: &[u8] = b"\x7fELF";
/// The ELF machine number of NVIDIA's GPUs.
const EM_CUDA: u16 = 190;
/// Every PTX file has this directive.
const PTX_VERSION: &[u8] = b".version";

#[derive(Clone)]
pub struct Binary {
    with_nul: Arc<[u8]>,
    kind: CUjitInputType,
}

impl Binary {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let kind = if bytes.starts_with(&FATBIN_MAGIC) {
            CU_JIT_INPUT_FATBINARY
        } else if bytes.starts_with(ELF_MAGIC) {
            CU_JIT_INPUT_CUBIN
        } else {
            CU_JIT_INPUT_PTX
        };
        let is_whole = match kind {
            CU_JIT_INPUT_FATBINARY => fatbin_size(bytes).is_some_and(|size| size <= bytes.len()),
            CU_JIT_INPUT_CUBIN => is_whole_cubin(bytes),
            _ => bytes
                .windows(PTX_VERSION.len())
                .any(|word| word == PTX_VERSION),
        };
        ensure!(
            is_whole,
            UR_RESULT_ERROR_INVALID_BINARY,
            "the binary is not a whole PTX, cubin or fatbin image"
        );
        Ok(Self::copy_of(bytes, kind))
    }

    /// Takes the output of the driver's own linker, which needs no check.
    pub(super) fn linked(cubin: &[u8]) -> Self {
        Self::copy_of(cubin, CU_JIT_INPUT_CUBIN)
    }

    fn copy_of(bytes: &[u8], kind: CUjitInputType) -> Self {
        Self {
            with_nul: [bytes, b"\0"].concat().into(),
            kind,
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.with_nul[..self.with_nul.len() - 1]
    }

    pub(super) fn bytes_with_nul(&self) -> &[u8] {
        &self.with_nul
    }

    pub(super) fn kind(&self) -> CUjitInputType {
        self.kind
    }
}

/// The size that a fatbin claims. Its header has the magic, a version of two bytes, and then the
/// sizes of the header and of the body.
fn fatbin_size(bytes: &[u8]) -> Option<usize> {
    let header = u16::from_le_bytes(*bytes.get(6..)?.first_chunk()?);
    let body = u64::from_le_bytes(*bytes.get(8..)?.first_chunk()?);
    usize::try_from(body).ok()?.checked_add(header.into())
}

fn is_whole_cubin(bytes: &[u8]) -> bool {
    let Ok(elf) = ElfFile64::<Endianness>::parse(bytes) else {
        return false;
    };
    elf.elf_header().e_machine(elf.endian()).0 == EM_CUDA
        && elf.sections().all(|section| section.data().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binary_that_is_cut_short_never_reaches_the_driver() {
        let fatbin = [
            &FATBIN_MAGIC[..],
            &[1, 0, 16, 0],
            &4u64.to_le_bytes(),
            b"body",
        ]
        .concat();
        assert_eq!(Binary::new(&fatbin).unwrap().bytes(), fatbin);
        assert!((0..fatbin.len()).all(|length| Binary::new(&fatbin[..length]).is_err()));
        assert!(Binary::new(b"\x7fELF\x02\x01\x01 and no more").is_err());
        assert!(Binary::new(b"// comment\n.version 7.0\n").is_ok());
    }
}
