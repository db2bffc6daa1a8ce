//! What a SPIR-V module offers to others and needs from them, read without translating it.
//!
//! The module may be damaged, and reading then stops where it ceases to make sense.

use spirv::{Decoration, LinkageType, Op};

const HEADER_WORDS: usize = 5;

#[derive(Default)]
pub struct Linkage {
    pub kernels: Vec<String>,
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

impl Linkage {
    pub fn of(module: &[u8]) -> Self {
        let mut linkage = Self::default();
        let (words, _) = module.as_chunks();
        let words: Vec<u32> = words.iter().copied().map(u32::from_le_bytes).collect();
        let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
        // An instruction's first word has its length in the high half, and its opcode in the low.
        while let Some(&first) = rest.first()
            && let Some([_, operands @ ..]) = rest.split_off(..(first >> 16) as usize)
        {
            match (Op::from_u32(first & 0xffff), operands) {
                (Some(Op::EntryPoint), [_model, _function, name @ ..]) => {
                    linkage.kernels.push(text(name));
                }
                (Some(Op::Decorate), [_target, decoration, name @ .., kind])
                    if *decoration == Decoration::LinkageAttributes as u32 =>
                {
                    match LinkageType::from_u32(*kind) {
                        Some(LinkageType::Import) => linkage.imports.push(text(name)),
                        _ => linkage.exports.push(text(name)),
                    }
                }
                _ => {}
            }
        }
        linkage
    }
}

/// The string that these words start with.
fn text(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into()
}
