//! The answer to a `clGet*Info` query whose name is only known at run time.
//!
//! opencl3 has a typed method for each query, and panics if an answer has another type than it
//! expects. Most of our queries come from tables, so they are asked as bytes and decoded here.
//! No decoder fails: what the driver has left out reads as zero.

/// The bytes that the driver has written.
pub struct Info(pub(super) Vec<u8>);

impl Info {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// An integer or a bit field, of whichever width. The host is little-endian.
    pub fn number(&self) -> u64 {
        let mut bytes = [0; size_of::<u64>()];
        let width = self.0.len().min(bytes.len());
        bytes[..width].copy_from_slice(&self.0[..width]);
        u64::from_le_bytes(bytes)
    }

    pub fn text(&self) -> String {
        let text = String::from_utf8_lossy(&self.0);
        text.trim_end_matches('\0').to_owned()
    }

    /// A list of `size_t`, `intptr_t` or handles.
    pub fn words(&self) -> Vec<usize> {
        let (words, _) = self.0.as_chunks();
        words.iter().copied().map(usize::from_ne_bytes).collect()
    }

    /// A size for each of three dimensions.
    pub fn sizes(&self) -> [usize; 3] {
        let words = self.words();
        std::array::from_fn(|axis| words.get(axis).copied().unwrap_or(0))
    }

    /// A struct of `N` fields of the type `cl_uint`.
    pub fn fields<const N: usize>(&self) -> [u32; N] {
        let (fields, _) = self.0.as_chunks();
        std::array::from_fn(|index| fields.get(index).copied().map_or(0, u32::from_ne_bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::Info;

    #[test]
    fn a_number_is_read_at_any_width() {
        assert_eq!(Info(Vec::new()).number(), 0);
        assert_eq!(
            Info(0x1234_5678u32.to_ne_bytes().into()).number(),
            0x1234_5678
        );
        assert_eq!(Info(u64::MAX.to_ne_bytes().repeat(2)).number(), u64::MAX);
    }

    #[test]
    fn what_a_short_answer_lacks_is_zero() {
        assert_eq!(Info(7usize.to_ne_bytes().into()).sizes(), [7, 0, 0]);
        assert_eq!(Info(7u32.to_ne_bytes().into()).fields(), [7, 0]);
    }
}
