//! What SYCL's compiler says about a program's kernels and globals, under names like `kernel@key`.

use crate::prelude::*;
use std::collections::HashMap;
use std::ffi::CString;

/// A byte array starts with its own length, in this many bytes.
const PREFIX: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Demands {
    pub required_size: Option<[usize; 3]>,
    pub most_size: Option<[usize; 3]>,
    pub most_items: Option<usize>,
    pub sub_group_size: Option<usize>,
    /// A kernel from SPIR-V takes the global offset and the number of dimensions after its arguments.
    pub takes_range: bool,
}

impl Demands {
    #[inline]
    pub fn binds_size(&self) -> bool {
        self.required_size.is_some() || self.most_size.is_some() || self.most_items.is_some()
    }
}

#[derive(Clone, Default)]
pub struct Metadata {
    demands: HashMap<Vec<u8>, Demands>,
    /// The symbol of each device global, by the name that libsycl asks for.
    symbols: HashMap<Vec<u8>, CString>,
}

/// An integer, or one that stands alone in a byte array.
fn number(value: &[u8]) -> Option<usize> {
    match value.len() {
        4 => Some(u32::from_ne_bytes(value.try_into().ok()?) as usize),
        8 => Some(usize::from_ne_bytes(value.try_into().ok()?)),
        12 | 16 => number(&value[PREFIX..]),
        _ => None,
    }
}

fn sizes(value: &[u8]) -> Option<[usize; 3]> {
    let (words @ ([_] | [_, _] | [_, _, _]), []) = value.get(PREFIX..)?.as_chunks() else {
        return None;
    };
    Some(std::array::from_fn(|axis| {
        words
            .get(axis)
            .map_or(1, |&word| u32::from_ne_bytes(word) as usize)
    }))
    .filter(|sizes| !sizes.contains(&0))
}

impl Metadata {
    pub fn parse(entries: &backend::Metadata) -> Result<Self> {
        let mut all = Self::default();
        for &(name, value) in entries {
            all.add(name.to_bytes(), value).ok_or_else(|| {
                error!(
                    UR_RESULT_ERROR_INVALID_VALUE,
                    "the metadata {name:?} is malformed"
                )
            })?;
        }
        Ok(all)
    }

    fn add(&mut self, name: &[u8], value: &[u8]) -> Option<()> {
        let Some(at) = name.iter().rposition(|&byte| byte == b'@') else {
            return Some(());
        };
        let (subject, key) = (name[..at].to_vec(), &name[at + 1..]);
        match key {
            b"reqd_work_group_size" => {
                self.demands.entry(subject).or_default().required_size = Some(sizes(value)?)
            }
            b"max_work_group_size" => {
                self.demands.entry(subject).or_default().most_size = Some(sizes(value)?)
            }
            b"max_linear_work_group_size" => {
                self.demands.entry(subject).or_default().most_items = Some(number(value)?)
            }
            b"reqd_sub_group_size" => {
                self.demands.entry(subject).or_default().sub_group_size = Some(number(value)?)
            }
            b"global_id_mapping" => {
                let symbol = value.get(PREFIX..)?.split(|&byte| byte == 0).next()?;
                self.symbols.insert(subject, CString::new(symbol).ok()?);
            }
            _ => {}
        }
        Some(())
    }

    pub fn merge(mut self, other: &Self) -> Self {
        self.demands.extend(other.demands.clone());
        self.symbols.extend(other.symbols.clone());
        self
    }

    pub fn demands(&self, kernel: &CStr) -> Demands {
        self.demands
            .get(kernel.to_bytes())
            .copied()
            .unwrap_or_default()
    }

    pub fn symbol<'a>(&'a self, variable: &'a CStr) -> &'a CStr {
        self.symbols
            .get(variable.to_bytes())
            .map_or(variable, CString::as_c_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn array(words: &[u32]) -> Vec<u8> {
        [0; PREFIX]
            .into_iter()
            .chain(words.iter().flat_map(|word| word.to_ne_bytes()))
            .collect()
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
        let expected = Demands {
            required_size: Some([8, 4, 1]),
            most_size: Some([16, 8, 2]),
            most_items: Some(64),
            sub_group_size: Some(32),
            takes_range: false,
        };
        assert_eq!(
            (metadata.demands(c"k"), metadata.demands(c"other")),
            (expected, Demands::default())
        );
        assert_eq!(
            (metadata.symbol(c"a@b"), metadata.symbol(c"plain")),
            (c"_ZL1g", c"plain")
        );
    }

    #[test]
    fn malformed_sizes_are_named() {
        for value in [
            vec![1, 2],
            array(&[]),
            array(&[0]),
            array(&[1, 2, 3, 4]),
            [array(&[1]), vec![9]].concat(),
        ] {
            let error = Metadata::parse(&[(c"k@reqd_work_group_size", &value)])
                .err()
                .unwrap();
            assert!(error.to_string().contains("k@reqd_work_group_size"));
        }
    }
}
