//! All that knows the C++ ABI of libsycl and oneMKL on x86-64 Linux.
//!
//! The library is built without their headers and links to neither, so one build serves every
//! release. It relies on these facts, which `conformance/system/mkl.rs` tests with each release:
//!
//! - Arguments are passed as the System V ABI says ([`trampoline`] and [`arguments`]).
//! - A queue and an event are one `std::shared_ptr`, and a device is one or a bare pointer
//!   ([`sycl`]).
//! - oneMKL's exceptions have the members that its headers show ([`exception`]).
//! - A DFT descriptor starts with a handle that moves with it ([`descriptor`]).
//!
//! A C++ exception passes through these modules' functions, up to the program.

pub mod arguments;
pub mod descriptor;
pub mod exception;
pub mod sycl;
pub mod symbols;
pub mod trampoline;

/// A `std::vector`.
#[repr(C)]
struct Vector<T> {
    start: *mut T,
    end: *mut T,
    end_of_room: *mut T,
}

impl<T> Vector<T> {
    fn full(start: *mut T, length: usize) -> Self {
        let end = start.wrapping_add(length);
        Self {
            start,
            end,
            end_of_room: end,
        }
    }
}
