//! A program's binary, and the driver's compiler and linker.

use crate::prelude::*;
use object::read::elf::{ElfFile64, FileHeader};
use object::{Endianness, Object, ObjectSection};
use sys::CUjit_option::*;
use sys::CUjitInputType::{self, *};

const FATBIN_MAGIC: [u8; 4] = 0xba55_ed50u32.to_le_bytes();
const LOG_BYTES: usize = 16 << 10;

/// A copy of the binary, with a NUL after it.
#[derive(Clone)]
pub struct Image {
    bytes: Arc<[u8]>,
    kind: CUjitInputType,
}

impl Image {
    /// The driver takes no length, so a binary that is cut short must be caught here.
    pub fn new(binary: &[u8]) -> Result<Self> {
        let (kind, is_whole) = if let Some(header) = binary.strip_prefix(&FATBIN_MAGIC) {
            let field = |range: std::ops::Range<usize>| {
                Some(
                    header
                        .get(range)?
                        .iter()
                        .rev()
                        .fold(0, |all, &byte| all << 8 | u128::from(byte)),
                )
            };
            (
                CU_JIT_INPUT_FATBINARY,
                field(2..4)
                    .zip(field(4..12))
                    .is_some_and(|(head, body)| head + body <= binary.len() as u128),
            )
        } else if binary.starts_with(b"\x7fELF") {
            let elf = ElfFile64::<Endianness>::parse(binary)
                .ok()
                .filter(|elf| elf.elf_header().e_machine(elf.endian()).0 == 190);
            (
                CU_JIT_INPUT_CUBIN,
                elf.is_some_and(|elf| elf.sections().all(|section| section.data().is_ok())),
            )
        } else {
            (
                CU_JIT_INPUT_PTX,
                binary.windows(8).any(|word| word == b".version"),
            )
        };
        ensure!(
            is_whole,
            UR_RESULT_ERROR_INVALID_BINARY,
            "the binary is not a whole PTX, cubin or fatbin image"
        );
        Ok(Self {
            bytes: [binary, b"\0"].concat().into(),
            kind,
        })
    }

    pub fn binary(&self) -> &[u8] {
        &self.bytes[..self.bytes.len() - 1]
    }

    /// Loads the image into the current context.
    pub fn load(&self, options: &CStr) -> Result<Id> {
        with_jit(
            options,
            UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
            |count, names, values| {
                get!(cuModuleLoadDataEx(
                    self.bytes.as_ptr(),
                    count,
                    names,
                    values
                ))
            },
        )
    }

    /// Links for the current context's GPU.
    pub fn link(parts: &[Self], options: &CStr) -> Result<Self> {
        with_jit(
            options,
            UR_RESULT_ERROR_PROGRAM_LINK_FAILURE,
            |count, names, values| {
                let (mut linker, mut start, mut length) = (Id(0), null(), 0);
                cu!(cuLinkCreate_v2(count, names, values, &mut linker))?;
                let add = |part: &Self| {
                    cu!(cuLinkAddData_v2(
                        linker,
                        part.kind,
                        part.bytes.as_ptr(),
                        part.bytes.len(),
                        c"program".as_ptr(),
                        0,
                        null(),
                        null_mut()
                    ))
                };
                let linked = parts
                    .iter()
                    .try_for_each(add)
                    .and_then(|()| cu!(cuLinkComplete(linker, &mut start, &mut length)));
                // SAFETY: the linker holds its result until it is destroyed.
                let image = linked.map(|()| {
                    [unsafe { std::slice::from_raw_parts(start, length) }, b"\0"].concat()
                });
                cu!(cuLinkDestroy(linker))?;
                Ok(Self {
                    bytes: image?.into(),
                    kind: CU_JIT_INPUT_CUBIN,
                })
            },
        )
    }
}

/// The number in `-maxrregcount=N`, the one build option that means something to the driver.
pub fn register_limit(options: &CStr) -> Option<usize> {
    let options = options.to_str().ok()?;
    options
        .split_once("maxrregcount")?
        .1
        .split(['=', ' '])
        .find(|word| !word.is_empty())?
        .parse()
        .ok()
}

/// Runs the compiler with its options. A failure gets `code` and the compiler's log.
fn with_jit<T>(
    options: &CStr,
    code: ur_result_t,
    run: impl FnOnce(u32, *const sys::CUjit_option, *mut usize) -> Result<T>,
) -> Result<T> {
    let mut log = vec![0u8; LOG_BYTES];
    let fixed = [
        (CU_JIT_ERROR_LOG_BUFFER, Address::of(log.as_mut_ptr()).0),
        (CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, LOG_BYTES - 1),
    ];
    let all = fixed
        .into_iter()
        .chain(register_limit(options).map(|limit| (CU_JIT_MAX_REGISTERS, limit)));
    let (names, mut values): (Vec<_>, Vec<_>) = all.unzip();
    run(names.len() as u32, names.as_ptr(), values.as_mut_ptr()).map_err(|error| {
        let log = CStr::from_bytes_until_nul(&log)
            .unwrap_or_default()
            .to_string_lossy();
        let error = if error.code() == UR_RESULT_ERROR_DEVICE_LOST {
            error
        } else {
            error.with_code(code)
        };
        if log.trim().is_empty() {
            error
        } else {
            error.and(log.trim())
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_that_is_cut_short_never_reaches_the_driver() {
        let fatbin = [
            &FATBIN_MAGIC[..],
            &[1, 0, 16, 0],
            &4u64.to_le_bytes(),
            b"body",
        ]
        .concat();
        assert_eq!(Image::new(&fatbin).unwrap().binary(), fatbin);
        assert!((0..fatbin.len()).all(|length| Image::new(&fatbin[..length]).is_err()));
        assert!(Image::new(b"\x7fELF\x02\x01\x01 and no more").is_err());
        assert!(Image::new(b"// comment\n.version 7.0\n").is_ok());
    }

    #[test]
    fn the_register_limit_is_found_among_other_options() {
        assert_eq!(
            [c"-O2 --maxrregcount=32 -g", c"-maxrregcount 32"].map(register_limit),
            [Some(32); 2]
        );
        assert_eq!(register_limit(c"-O2"), None);
    }
}
