//! Reads the settings of a DFT descriptor, which oneMKL makes and keeps.

use super::Vector;
use super::symbols::{self, Cached};
use crate::error::Result;
use std::ffi::{c_int, c_void};
use std::sync::LazyLock;
use ur_api::release::loaded_library;

/// The template arguments of `dft::descriptor`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Class {
    pub is_double: bool,
    pub is_real: bool,
}

/// The numbers of `config_param` and `config_value`. They changed in 2026, under the same symbols.
pub struct Numbers {
    pub dimension: c_int,
    pub lengths: c_int,
    pub scales: [c_int; 2],
    pub transforms: c_int,
    pub distances: [c_int; 2],
    pub strides: [c_int; 2],
    /// The deprecated strides of the input and of the output, whichever way a transform goes.
    pub directed_strides: Option<[c_int; 2]>,
    pub complex_storage: c_int,
    pub conjugate_even_storage: Option<c_int>,
    pub placement: c_int,
    pub commit_status: c_int,
    pub workspace_bytes: [c_int; 2],

    pub committed: c_int,
    pub uncommitted: c_int,
    pub complex_complex: c_int,
}

const NUMBERS_OF_2025: Numbers = Numbers {
    dimension: 1,
    lengths: 2,
    scales: [4, 5],
    transforms: 7,
    distances: [58, 59],
    strides: [31, 32],
    directed_strides: Some([12, 13]),
    complex_storage: 8,
    conjugate_even_storage: Some(10),
    placement: 11,
    commit_status: 22,
    workspace_bytes: [30, 34],
    committed: 30,
    uncommitted: 31,
    complex_complex: 39,
};

const NUMBERS_OF_2026: Numbers = Numbers {
    dimension: 1,
    lengths: 2,
    scales: [4, 5],
    transforms: 6,
    distances: [9, 10],
    strides: [17, 18],
    directed_strides: None,
    complex_storage: 7,
    conjugate_even_storage: None,
    placement: 8,
    commit_status: 12,
    workspace_bytes: [16, 20],
    committed: 0,
    uncommitted: 1,
    complex_complex: 2,
};

/// The numbers of the oneMKL that the process has loaded.
pub static NUMBERS: LazyLock<&Numbers> =
    LazyLock::new(|| match loaded_library("libmkl_sycl_dft.so.5") {
        Some(_) => &NUMBERS_OF_2025,
        None => &NUMBERS_OF_2026,
    });

/// The overloads of `get_value`.
#[derive(Clone, Copy)]
enum Answer {
    Integer,
    Real,
    Choice,
    List,
}

/// The program's descriptor, during one of its calls.
#[derive(Clone, Copy)]
pub struct Descriptor<'a> {
    /// Its first member.
    handle: &'a usize,
    pub class: Class,
}

impl Descriptor<'_> {
    /// # Safety
    /// A descriptor of this class is at the address for as long as the result is used.
    pub unsafe fn at(address: usize, class: Class) -> Self {
        // SAFETY: a descriptor starts with a pointer.
        let handle = unsafe { &*std::ptr::with_exposed_provenance(address) };
        Self { handle, class }
    }

    /// A number that no other live descriptor has, and that moves with this one.
    pub fn identity(self) -> usize {
        *self.handle
    }

    /// # Safety
    /// `to` points to what this overload writes for the setting.
    unsafe fn get(self, setting: c_int, answer: Answer, to: *mut c_void) -> Result {
        static OVERLOADS: [[[Cached; 4]; 2]; 2] =
            [const { [const { [const { Cached::new() }; 4] }; 2] }; 2];
        let Class { is_double, is_real } = self.class;
        let cached = &OVERLOADS[usize::from(is_double)][usize::from(is_real)][answer as usize];
        let address = cached.get(|| {
            let precision = if is_double { 36 } else { 35 };
            let domain = if is_real { 33 } else { 32 };
            let pointee = match answer {
                Answer::Integer => "l",
                Answer::Real if is_double => "d",
                Answer::Real => "f",
                Answer::Choice => "NS1_12config_valueE",
                Answer::List => "St6vectorIlSaIlEE",
            };
            symbols::find(&format!(
                "_ZNK6oneapi3mkl3dft10descriptorILNS1_9precisionE{precision}ELNS1_6domainE{domain}\
                 EE9get_valueENS1_12config_paramEP{pointee}"
            ))
        })?;
        type GetValue = unsafe extern "C-unwind" fn(*const usize, c_int, *mut c_void);
        // SAFETY: the symbol has this signature, the descriptor is live, and `to` suits the
        // overload.
        unsafe { std::mem::transmute::<usize, GetValue>(address)(self.handle, setting, to) };
        Ok(())
    }

    /// # Safety
    /// The overload writes one `T`.
    unsafe fn single<T: Default>(self, setting: c_int, answer: Answer) -> Result<T> {
        let mut value = T::default();
        // SAFETY: there is room for one `T`.
        unsafe { self.get(setting, answer, (&raw mut value).cast()) }?;
        Ok(value)
    }

    /// The setting must not be a list.
    pub fn integer(self, setting: c_int) -> Result<i64> {
        // SAFETY: this overload writes a `long`.
        unsafe { self.single(setting, Answer::Integer) }
    }

    pub fn real(self, setting: c_int) -> Result<f64> {
        // SAFETY: this overload writes a number of the descriptor's precision.
        unsafe {
            if self.class.is_double {
                self.single(setting, Answer::Real)
            } else {
                self.single::<f32>(setting, Answer::Real).map(f64::from)
            }
        }
    }

    pub fn choice(self, setting: c_int) -> Result<c_int> {
        // SAFETY: this overload writes an enum.
        unsafe { self.single(setting, Answer::Choice) }
    }

    /// oneMKL throws if the list has another length.
    pub fn list(self, setting: c_int, length: usize) -> Result<Vec<i64>> {
        let mut values = vec![0; length];
        let mut vector = Vector::full(values.as_mut_ptr(), length);
        // SAFETY: this overload writes the elements of a vector, and never resizes it.
        unsafe { self.get(setting, Answer::List, (&raw mut vector).cast()) }?;
        Ok(values)
    }
}
