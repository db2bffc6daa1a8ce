//! Reads the device images that SYCL's linker puts in an executable or library, without loading it.
//!
//! Each image has a descriptor in the file's data: a word of version and kind, then pointers to its
//! target's name, two option strings, a manifest's start and end (in older versions), its own start
//! and end, and those of its entries. A stripped file has no symbol for a descriptor, so the data
//! is scanned for words that could start one. The file may be damaged: every address is checked,
//! and a descriptor that leads nowhere is ignored.

use anyhow::{Context, Result, ensure};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol};
use serde::{Serialize, Serializer};
use std::collections::HashMap;
use std::ffi::CStr;
use std::fmt;
use std::io::Read;

type Elf<'a> = ElfFile64<'a, Endianness>;

const WORD_BYTES: u64 = 8;
/// The offload kind that SYCL's descriptors have in their first word.
const SYCL_KIND: u8 = 4;
/// A file that has images passes them to this function of libsycl.
const REGISTER_FUNCTION: &str = "__sycl_register_lib";
/// What the mangled name of anything in the namespace `sycl` contains.
const SYCL_NAMESPACE: &str = "4sycl";

#[derive(Serialize)]
pub struct Image {
    pub target: String,
    pub format: Format,
    pub bytes: usize,
    /// What a fatbin holds.
    pub parts: Vec<FatbinPart>,
    pub kernels: Vec<String>,
    /// The module of an image that is SPIR-V, compressed or not, or why it cannot be had.
    #[serde(skip)]
    pub spirv: Option<Result<Vec<u8>>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Spirv,
    Fatbin,
    Compressed,
    Bitcode,
    Native,
}

impl Format {
    /// Tells by the magic number.
    fn of(image: &[u8]) -> Self {
        match image {
            [0x03, 0x02, 0x23, 0x07, ..] => Self::Spirv,
            [0x50, 0xed, 0x55, 0xba, ..] => Self::Fatbin,
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Self::Compressed,
            [b'B', b'C', ..] => Self::Bitcode,
            _ => Self::Native,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Spirv => "SPIR-V",
            Self::Fatbin => "fatbin",
            Self::Compressed => "compressed",
            Self::Bitcode => "LLVM bitcode",
            Self::Native => "native",
        })
    }
}

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct FatbinPart {
    pub is_ptx: bool,
    /// Such as 80 for `sm_80`.
    pub architecture: u32,
}

impl fmt::Display for FatbinPart {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let contents = if self.is_ptx { "PTX" } else { "code" };
        write!(formatter, "{contents} for sm_{}", self.architecture)
    }
}

pub struct Contents {
    pub images: Vec<Image>,
    pub uses_sycl: bool,
    pub launches_kernels: bool,
    pub onemkl_imports: Vec<String>,
}

pub fn read(file: &[u8]) -> Result<Contents> {
    let elf = Elf::parse(file).context("it is not a whole 64-bit executable or library")?;
    ensure!(
        elf.kind() != ObjectKind::Relocatable,
        "it is an object file; inspect the program or library that it is linked into"
    );
    let memory = Memory::of(&elf).context("it is cut short")?;
    let sycl_imports: Vec<_> = elf
        .dynamic_symbols()
        .filter(|symbol| symbol.is_undefined())
        .filter_map(|symbol| symbol.name().ok())
        .filter(|name| name.contains(SYCL_NAMESPACE) || *name == REGISTER_FUNCTION)
        .collect();

    let mut images = Vec::new();
    if sycl_imports.contains(&REGISTER_FUNCTION) {
        for descriptor in possible_descriptors(&elf)? {
            images.extend(memory.image(descriptor));
        }
    }
    // The compiler's list of kernels is left over when the linker has not used it.
    let has_kernel_list = elf.section_by_name(".tgtsym").is_some();
    let imports_a_launch = sycl_imports
        .iter()
        .any(|name| name.contains("Kernel") || name.contains("submit_kernel"));
    Ok(Contents {
        images,
        uses_sycl: !sycl_imports.is_empty(),
        launches_kernels: has_kernel_list || imports_a_launch,
        onemkl_imports: sycl_imports
            .into_iter()
            .filter(|name| name.contains(crate::onemkl::NAMESPACE))
            .map(String::from)
            .collect(),
    })
}

/// The address of each aligned word of data that has a small version, SYCL's kind and a small
/// format.
fn possible_descriptors(elf: &Elf) -> Result<Vec<u64>> {
    let mut addresses = Vec::new();
    for section in elf.sections() {
        let name = section.name().unwrap_or_default();
        if !name.starts_with(".rodata") && !name.starts_with(".data") {
            continue;
        }
        let padding = section.address().wrapping_neg() % WORD_BYTES;
        let aligned_data = section.data()?.get(padding as usize..).unwrap_or_default();
        let (words, _rest) = aligned_data.as_chunks();
        let mut address = section.address().wrapping_add(padding);
        for word in words {
            if matches!(word, [1..=9, 0, SYCL_KIND, 0..=9, 0, 0, 0, 0]) {
                addresses.push(address);
            }
            address = address.wrapping_add(WORD_BYTES);
        }
    }
    Ok(addresses)
}

/// The file as it would lie in memory at address 0.
struct Memory<'a> {
    segments: Vec<Segment<'a>>,
    /// The value that the dynamic linker would write at each address.
    relocations: HashMap<u64, u64>,
}

struct Segment<'a> {
    address: u64,
    bytes: &'a [u8],
}

impl<'a> Memory<'a> {
    fn of(elf: &Elf<'a>) -> object::Result<Self> {
        let mut segments = Vec::new();
        for segment in elf.segments() {
            segments.push(Segment {
                address: segment.address(),
                bytes: segment.data()?,
            });
        }
        let mut relocations = HashMap::new();
        for (address, relocation) in elf.dynamic_relocations().into_iter().flatten() {
            relocations.insert(address, relocation.addend() as u64);
        }
        Ok(Self {
            segments,
            relocations,
        })
    }

    /// The bytes from this address to the end of its segment.
    fn bytes_from(&self, address: u64) -> Option<&[u8]> {
        self.segments.iter().find_map(|segment| {
            let offset = address.checked_sub(segment.address)? as usize;
            segment.bytes.get(offset..).filter(|rest| !rest.is_empty())
        })
    }

    fn word(&self, address: u64) -> Option<u64> {
        if let Some(&relocated) = self.relocations.get(&address) {
            return Some(relocated);
        }
        Some(u64::from_le_bytes(
            *self.bytes_from(address)?.first_chunk()?,
        ))
    }

    /// The name that the word at `address` points to, if it points to one.
    fn name(&self, address: u64) -> Option<&str> {
        let pointer = self.word(address)?;
        // A small number is a size or a flag, and would point into the file's header.
        if pointer <= 0x100 {
            return None;
        }
        let text = CStr::from_bytes_until_nul(self.bytes_from(pointer)?).ok()?;
        let name = text.to_str().ok()?;
        let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_$.-<>".contains(&byte);
        (!name.is_empty() && name.bytes().all(is_name_byte)).then_some(name)
    }

    /// The image of this descriptor, if it is one.
    fn image(&self, descriptor: u64) -> Option<Image> {
        let field_address = |index: u64| descriptor.checked_add(WORD_BYTES * index);
        let field = |index: u64| self.word(field_address(index)?);
        let target = self.name(field_address(1)?)?;
        // Where there are two fields for a manifest they are null, which an image's start never is.
        let image_field = if field(4)? == 0 { 6 } else { 4 };
        let start = field(image_field)?;
        let length = field(image_field + 1)?.checked_sub(start)?;
        let bytes = self.bytes_from(start)?.get(..length as usize)?;
        let kernels = self.entry_names(field(image_field + 2)?, field(image_field + 3)?)?;
        let format = Format::of(bytes);
        let parts = match format {
            Format::Fatbin => fatbin_parts(bytes),
            _ => Vec::new(),
        };
        Some(Image {
            target: target.into(),
            format,
            bytes: bytes.len(),
            parts,
            kernels,
            spirv: match format {
                Format::Spirv => Some(Ok(bytes.into())),
                Format::Compressed if target == "spir64" => Some(decompress(bytes)),
                _ => None,
            },
        })
    }

    /// An entry's layout differs between releases, but its only pointer to text is its name.
    fn entry_names(&self, start: u64, end: u64) -> Option<Vec<String>> {
        let length = end.checked_sub(start)?;
        if length != 0 && length > self.bytes_from(start)?.len() as u64 {
            return None;
        }
        let words = (start..end).step_by(WORD_BYTES as usize);
        Some(
            words
                .filter_map(|word| self.name(word))
                .map(Into::into)
                .collect(),
        )
    }
}

/// It stops just past the translator's limit, which then names that.
fn decompress(image: &[u8]) -> Result<Vec<u8>> {
    let mut module = Vec::new();
    let decoder = ruzstd::decoding::StreamingDecoder::new(image)?;
    let limit = ur_spirv::MODULE_BYTES as u64 + 1;
    decoder.take(limit).read_to_end(&mut module)?;
    Ok(module)
}

/// After the fatbin's own header, each part has a header of at least 32 bytes and then its
/// contents.
fn fatbin_parts(fatbin: &[u8]) -> Vec<FatbinPart> {
    const FATBIN_HEADER_BYTES: usize = 16;
    const LEAST_PART_BYTES: usize = 32;
    const PTX_KIND: u8 = 1;

    let mut parts = Vec::new();
    let mut rest = fatbin.get(FATBIN_HEADER_BYTES..).unwrap_or_default();
    while let Some(header) = rest.first_chunk::<LEAST_PART_BYTES>() {
        let (numbers, _rest) = header.as_chunks::<4>();
        let header_bytes = u32::from_le_bytes(numbers[1]) as usize;
        let contents_bytes = u32::from_le_bytes(numbers[2]) as usize;
        parts.push(FatbinPart {
            is_ptx: header[0] == PTX_KIND,
            architecture: u32::from_le_bytes(numbers[7]),
        });
        // A damaged part may claim no size, which must not stop the loop from advancing.
        let part_bytes = (header_bytes + contents_bytes).max(LEAST_PART_BYTES);
        rest = rest.get(part_bytes..).unwrap_or_default();
    }
    parts
}
