//! What SYCL's compiler says about a program's kernels and globals, under names like `kernel@key`.
//!
//! A key that is not known here is passed over, since a newer compiler may have more. A known key
//! with a malformed value is an error, since a launch would otherwise go unchecked.

use crate::kernel::Requirements;
use std::collections::HashMap;
use std::ffi::{CStr, CString};
use ur_adapter_sdk::prelude::*;

/// A byte array starts with its own length, in this many bytes.
const LENGTH_BYTES: usize = 8;

#[derive(Default)]
pub struct Metadata {
    requirements: HashMap<Vec<u8>, Requirements>,
    /// The symbol of each device global, by the name that libsycl asks for.
    symbols: HashMap<Vec<u8>, CString>,
}

impl Metadata {
    pub fn parse(entries: &backend::Metadata) -> Result<Self> {
        let mut metadata = Self::default();
        for &(name, value) in entries {
            let added = metadata.add(name.to_bytes(), value);
            ensure!(
                added.is_some(),
                UR_RESULT_ERROR_INVALID_VALUE,
                "the metadata {name:?} is malformed"
            );
        }
        Ok(metadata)
    }

    /// Returns `None` if the value is malformed.
    fn add(&mut self, name: &[u8], value: &[u8]) -> Option<()> {
        let Some(at) = name.iter().rposition(|&byte| byte == b'@') else {
            return Some(());
        };
        let subject = &name[..at];
        match &name[at + 1..] {
            b"reqd_work_group_size" => self.kernel(subject).required_size = Some(sizes(value)?),
            b"max_work_group_size" => self.kernel(subject).max_size = Some(sizes(value)?),
            b"max_linear_work_group_size" => self.kernel(subject).max_items = Some(number(value)?),
            b"reqd_sub_group_size" => self.kernel(subject).sub_group_size = Some(number(value)?),
            b"global_id_mapping" => {
                self.symbols.insert(subject.into(), text(value)?);
            }
            _ => {}
        }
        Some(())
    }

    fn kernel(&mut self, name: &[u8]) -> &mut Requirements {
        self.requirements.entry(name.into()).or_default()
    }

    /// Adds the metadata of a program that is linked in.
    pub fn merge(&mut self, other: &Self) {
        self.requirements.extend(other.requirements.clone());
        self.symbols.extend(other.symbols.clone());
    }

    pub fn requirements(&self, kernel: &CStr) -> Requirements {
        self.requirements
            .get(kernel.to_bytes())
            .copied()
            .unwrap_or_default()
    }

    /// The symbol of a device global, which is its own name unless the metadata maps it.
    pub fn symbol<'a>(&'a self, variable: &'a CStr) -> &'a CStr {
        match self.symbols.get(variable.to_bytes()) {
            Some(symbol) => symbol,
            None => variable,
        }
    }
}

/// Reads an integer, or one that stands alone in a byte array.
fn number(value: &[u8]) -> Option<usize> {
    match value.len() {
        4 => Some(u32::from_ne_bytes(value.try_into().ok()?) as usize),
        8 => Some(usize::from_ne_bytes(value.try_into().ok()?)),
        12 | 16 => number(&value[LENGTH_BYTES..]),
        _ => None,
    }
}

/// Reads a byte array of one to three sizes. The dimensions that it lacks have size 1.
fn sizes(value: &[u8]) -> Option<[usize; 3]> {
    let (words, rest) = value.get(LENGTH_BYTES..)?.as_chunks();
    if !(1..=3).contains(&words.len()) || !rest.is_empty() {
        return None;
    }
    let mut sizes = [1; 3];
    for (size, &word) in sizes.iter_mut().zip(words) {
        *size = u32::from_ne_bytes(word) as usize;
    }
    if sizes.contains(&0) {
        None
    } else {
        Some(sizes)
    }
}

/// Reads a byte array as a name, which may or may not end in a NUL.
fn text(value: &[u8]) -> Option<CString> {
    let before_nul = value.get(LENGTH_BYTES..)?.split(|&byte| byte == 0).next()?;
    CString::new(before_nul).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn array(words: &[u32]) -> Vec<u8> {
        let mut bytes = vec![0; LENGTH_BYTES];
        bytes.extend(words.iter().flat_map(|word| word.to_ne_bytes()));
        bytes
    }

    #[test]
    fn each_key_is_read() {
        let metadata = Metadata::parse(&[
            (c"k@reqd_work_group_size", &array(&[8, 4])),
            (c"k@max_work_group_size", &array(&[16, 8, 2])),
            (c"k@max_linear_work_group_size", &64u64.to_ne_bytes()),
            (c"k@reqd_sub_group_size", &32u32.to_ne_bytes()),
            (c"k@unheard_of", b"?"),
            (c"a@b@global_id_mapping", b"12345678_ZL1g"),
        ])
        .unwrap();
        let expected = Requirements {
            required_size: Some([8, 4, 1]),
            max_size: Some([16, 8, 2]),
            max_items: Some(64),
            sub_group_size: Some(32),
            ..Requirements::default()
        };
        assert_eq!(metadata.requirements(c"k"), expected);
        assert_eq!(metadata.requirements(c"other"), Requirements::default());
        assert_eq!(metadata.symbol(c"a@b"), c"_ZL1g");
        assert_eq!(metadata.symbol(c"plain"), c"plain");
    }

    #[test]
    fn malformed_sizes_are_named() {
        let values = [
            vec![1, 2],
            array(&[]),
            array(&[0]),
            array(&[1, 2, 3, 4]),
            [array(&[1]), vec![9]].concat(),
        ];
        for value in values {
            let outcome = Metadata::parse(&[(c"k@reqd_work_group_size", &value)]);
            let sentence = outcome.err().unwrap().to_string();
            assert!(sentence.contains("k@reqd_work_group_size"));
        }
    }
}
