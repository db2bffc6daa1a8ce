//! Reading the answers of the `ur*GetInfo` functions.
//!
//! Every answer is read in two calls, one for its size and one for its bytes, as libsycl does. Only
//! [`InfoQuery::bytes`] lets a query fail.

use crate::calls::last_message;
use std::ffi::CStr;
use std::fmt::Debug;
use ur_api::client::{self, Query};
use ur_api::{UR_RESULT_SUCCESS, ur_result_t};

/// A query that is ready to be asked. `ask!` makes one.
pub struct InfoQuery<F> {
    function: &'static str,
    query: F,
}

impl<F: Query> InfoQuery<F> {
    pub fn new(function: &'static str, query: F) -> Self {
        Self { function, query }
    }

    pub fn bytes(&self) -> Result<Vec<u8>, ur_result_t> {
        client::array(&self.query)
    }

    #[track_caller]
    pub fn list<T: Default + Clone>(&self) -> Vec<T> {
        match client::array(&self.query) {
            Ok(values) => values,
            Err(code) => panic!(
                "{} returns {code:?}, not {UR_RESULT_SUCCESS:?}: {}",
                self.function,
                last_message()
            ),
        }
    }

    /// An answer that must have exactly the size of a `T`.
    #[track_caller]
    pub fn value<T: Default + Clone>(&self) -> T {
        let function = self.function;
        let size = self.list::<u8>().len();
        assert_eq!(
            size,
            size_of::<T>(),
            "the size of the answer from {function}"
        );
        self.list().remove(0)
    }

    /// Asserts that the answer has this size and value.
    #[track_caller]
    pub fn is<T: Default + Clone + PartialEq + Debug>(&self, expected: T) {
        let function = self.function;
        assert_eq!(self.value::<T>(), expected, "the answer from {function}");
    }

    /// An integer, boolean or set of flags of any width.
    #[track_caller]
    pub fn number(&self) -> u64 {
        self.list()[0]
    }

    #[track_caller]
    pub fn text(&self) -> String {
        let bytes = self.list();
        let text = CStr::from_bytes_until_nul(&bytes).expect("a string ends in NUL");
        text.to_string_lossy().into()
    }
}
