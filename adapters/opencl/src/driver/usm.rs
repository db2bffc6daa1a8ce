//! The two ways to USM, and the list of allocations that one of them needs.

use opencl_sys::cl_device_svm_capabilities;
use std::collections::BTreeMap;
use ur_adapter_sdk::prelude::*;

/// The functions that a context's USM goes through.
#[derive(Clone, Copy, PartialEq)]
pub enum UsmApi {
    /// `cl_intel_unified_shared_memory`.
    Intel,
    /// The shared virtual memory of OpenCL 2.0.
    Svm {
        capabilities: cl_device_svm_capabilities,
    },
    Absent,
}

#[cold]
pub fn no_usm() -> Error {
    Error::new(
        UR_RESULT_ERROR_INVALID_OPERATION,
        "this OpenCL driver has neither cl_intel_unified_shared_memory nor SVM, so it has no USM; \
         use buffers",
    )
}

/// A context's SVM allocations. A kernel may only follow a pointer to one that it has been told of.
#[derive(Default)]
pub struct SvmList {
    sizes: BTreeMap<Address, usize>,
    generation: u64,
    /// A small allocation that lasts as long as the context, once a kernel has needed the list.
    /// The driver takes no empty list, and NVIDIA's crashes on the freed memory of an old one.
    pub(super) anchor: Option<Address>,
}

impl SvmList {
    /// A number that changes whenever the list does.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub(super) fn insert(&mut self, start: Address, bytes: usize) {
        if self.sizes.insert(start, bytes).is_none() {
            self.generation += 1;
        }
    }

    pub(super) fn remove(&mut self, start: Address) {
        if self.sizes.remove(&start).is_some() {
            self.generation += 1;
        }
    }

    pub(super) fn contains(&self, address: Address) -> bool {
        match self.sizes.range(..=address).next_back() {
            Some((start, &bytes)) => address < start.offset(bytes),
            None => false,
        }
    }

    pub(super) fn starts(&self) -> Vec<Address> {
        self.sizes.keys().copied().collect()
    }
}
