//! Reads the device images that SYCL's linker puts in an executable or library, without loading it.
//!
//! Each has a descriptor: a word of version and kind, then pointers to its target's name, two option
//! strings, a manifest's start and end (in older versions), its own start and end, and those of its entries.

use anyhow::{Context, Result};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSegment, ObjectSymbol};
use serde::Serialize;
use std::collections::HashMap;
use std::ffi::CStr;

const SYCL_KIND: u8 = 4;
/// A file that has images passes them to this function of libsycl.
const REGISTER: &str = "__sycl_register_lib";

#[derive(Serialize)]
pub struct Image {
    pub target: String,
    pub format: &'static str,
    pub bytes: usize,
    /// What a fatbin holds.
    pub parts: Vec<FatbinPart>,
    pub kernels: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct FatbinPart {
    pub is_ptx: bool,
    /// Such as 80 for `sm_80`.
    pub architecture: u32,
}

pub struct Contents {
    pub images: Vec<Image>,
    pub uses_sycl: bool,
    pub launches_kernels: bool,
}

/// The file as it would lie in memory at address 0.
struct Loaded<'a> {
    segments: Vec<(u64, &'a [u8])>,
    relocated: HashMap<u64, u64>,
}

impl Loaded<'_> {
    fn from(&self, address: u64) -> Option<&[u8]> {
        self.segments.iter().find_map(|&(start, bytes)| {
            bytes
                .get(address.checked_sub(start)? as usize..)
                .filter(|rest| !rest.is_empty())
        })
    }

    fn word(&self, address: u64) -> Option<u64> {
        self.relocated
            .get(&address)
            .copied()
            .or_else(|| Some(u64::from_le_bytes(*self.from(address)?.first_chunk()?)))
    }

    /// The name that the word at `address` points to. Small numbers would point into the file's header.
    fn name(&self, address: u64) -> Option<&str> {
        let name =
            CStr::from_bytes_until_nul(self.from(self.word(address).filter(|&to| to > 0x100)?)?)
                .ok()?
                .to_str()
                .ok();
        name.filter(|name| {
            !name.is_empty()
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"_$.-<>".contains(&byte))
        })
    }

    fn image(&self, descriptor: u64) -> Option<Image> {
        let field = |index: u64| self.word(descriptor.checked_add(8 * index)?);
        let (target, first) = (
            self.name(descriptor + 8)?.into(),
            if field(4)? == 0 { 6 } else { 4 },
        );
        let bytes = self
            .from(field(first)?)?
            .get(..field(first + 1)?.checked_sub(field(first)?)? as usize)?;
        let (entries, end) = (field(first + 2)?, field(first + 3)?);
        let length = end.checked_sub(entries).filter(|&length| {
            length == 0
                || self
                    .from(entries)
                    .is_some_and(|rest| length <= rest.len() as u64)
        })?;
        // An entry's layout differs between releases, but its only pointer to text is its name.
        let kernels = (0..length)
            .step_by(8)
            .filter_map(|offset| self.name(entries + offset))
            .map(Into::into)
            .collect();
        let format = match bytes {
            [0x03, 0x02, 0x23, 0x07, ..] => "SPIR-V",
            [0x50, 0xed, 0x55, 0xba, ..] => "fatbin",
            [0x28, 0xb5, 0x2f, 0xfd, ..] => "compressed",
            [b'B', b'C', ..] => "LLVM bitcode",
            _ => "native",
        };
        Some(Image {
            target,
            format,
            bytes: bytes.len(),
            parts: if format == "fatbin" {
                fatbin_parts(bytes)
            } else {
                Vec::new()
            },
            kernels,
        })
    }
}

/// After a header of 16 bytes, each part gives its kind, its own header's size, its size and its architecture.
fn fatbin_parts(fatbin: &[u8]) -> Vec<FatbinPart> {
    let number = |part: &[u8], at: usize| Some(u32::from_le_bytes(*part.get(at..)?.first_chunk()?));
    let parts = std::iter::successors(fatbin.get(16..), |part| {
        part.get((number(part, 4)? as usize + number(part, 8)? as usize).max(32)..)
    });
    parts
        .filter_map(|part| {
            Some(FatbinPart {
                is_ptx: part.first()? == &1,
                architecture: number(part, 28)?,
            })
        })
        .collect()
}

pub fn read(file: &[u8]) -> Result<Contents> {
    let elf = ElfFile64::<Endianness>::parse(file)
        .context("it is not a whole 64-bit executable or library")?;
    anyhow::ensure!(
        elf.kind() != object::ObjectKind::Relocatable,
        "it is an object file; inspect the program or library that it is linked into"
    );
    let segments = elf
        .segments()
        .map(|segment| Ok((segment.address(), segment.data()?)))
        .collect::<Result<_, object::Error>>();
    let relocated = elf
        .dynamic_relocations()
        .into_iter()
        .flatten()
        .map(|(at, relocation)| (at, relocation.addend() as u64));
    let loaded = Loaded {
        segments: segments.context("it is cut short")?,
        relocated: relocated.collect(),
    };
    let imports = elf
        .dynamic_symbols()
        .filter(|symbol| symbol.is_undefined())
        .filter_map(|symbol| symbol.name().ok());
    let imports: Vec<_> = imports
        .filter(|name| name.contains("4sycl") || *name == REGISTER)
        .collect();
    let mut images = Vec::new();
    for section in elf.sections().filter(|_| imports.contains(&REGISTER)) {
        if section
            .name()
            .is_ok_and(|name| name.starts_with(".rodata") || name.starts_with(".data"))
        {
            let skipped = section.address().wrapping_neg() % 8;
            let words = section
                .data()?
                .get(skipped as usize..)
                .unwrap_or_default()
                .as_chunks()
                .0
                .iter()
                .zip((section.address() + skipped..).step_by(8));
            let descriptors =
                words.filter(|(word, _)| matches!(word, [1..=9, 0, SYCL_KIND, 0..=9, 0, 0, 0, 0]));
            images.extend(descriptors.filter_map(|(_, address)| loaded.image(address)));
        }
    }
    // The compiler's list of kernels is left over when the linker has not used it.
    let launches_kernels = elf.section_by_name(".tgtsym").is_some()
        || imports
            .iter()
            .any(|name| name.contains("Kernel") || name.contains("submit_kernel"));
    Ok(Contents {
        images,
        uses_sycl: !imports.is_empty(),
        launches_kernels,
    })
}
