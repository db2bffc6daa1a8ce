//! Makes oneMKL's exceptions, with its own type information and destructors.
//!
//! Their constructors are inline, so each object is laid out here as they would lay it out.

use super::Vector;
use super::symbols::{self, Function};
use crate::error::{Error, Result};
use std::ffi::c_void;

static NEW: Function<unsafe extern "C-unwind" fn(usize) -> *mut c_void> = Function::new("_Znwm");
static ALLOCATE: Function<unsafe extern "C" fn(usize) -> *mut Object> =
    Function::new("__cxa_allocate_exception");
static PREPARE: Function<unsafe extern "C" fn(*mut Object, usize, usize)> =
    Function::new("__cxa_init_primary_exception");
static MAKE_POINTER: Function<unsafe extern "C" fn(&mut usize, *mut Object)> =
    Function::new("_ZNSt15__exception_ptr13exception_ptrC1EPv");

/// `lapack::batch_error`. Each of the other classes has only the first of these members.
#[repr(C)]
struct Object {
    methods: usize,
    message: CxxString,
    // These three are the second base of LAPACK's classes.
    info: i64,
    detail: i64,
    first_base: *mut Object,
    ids: Vector<i64>,
    /// Each is a `std::exception_ptr`.
    exceptions: Vector<usize>,
}

/// libstdc++'s `std::string`, with its text on the heap.
#[repr(C)]
struct CxxString {
    text: *mut u8,
    length: usize,
    capacity: usize,
    unused: usize,
}

/// An exception that is ready to be thrown.
pub struct Exception {
    object: *mut Object,
    type_information: usize,
    destructor: usize,
}

/// Copies values into memory that C++ will delete.
fn on_cxx_heap<T: Copy>(values: &[T]) -> Result<*mut T> {
    // SAFETY: `operator new` gives room for the values, aligned for any of our types.
    unsafe {
        let copy = NEW.get()?(size_of_val(values)).cast::<T>();
        copy.copy_from_nonoverlapping(values.as_ptr(), values.len());
        Ok(copy)
    }
}

fn vector<T: Copy>(values: &[T]) -> Result<Vector<T>> {
    if values.is_empty() {
        return Ok(Vector::full(std::ptr::null_mut(), 0));
    }
    Ok(Vector::full(on_cxx_heap(values)?, values.len()))
}

fn string(text: &str) -> Result<CxxString> {
    Ok(CxxString {
        text: on_cxx_heap(format!("{text}\0").as_bytes())?,
        length: text.len(),
        capacity: text.len(),
        unused: 0,
    })
}

/// The mangled name of an error's class, within `oneapi::mkl`.
fn class_of(routine: &str, error: &Error) -> &'static str {
    match error {
        Error::Unimplemented(_) => "13unimplemented",
        Error::InvalidArgument { .. } if routine.contains("::lapack::") => {
            "6lapack16invalid_argument"
        }
        Error::InvalidArgument { .. } => "16invalid_argument",
        Error::OutOfMemory(_) => "16device_bad_alloc",
        Error::Failed(_) => "9exception",
        Error::Unfit(_) => "6lapack17computation_error",
        Error::UnfitBatch(_) => "6lapack11batch_error",
    }
}

/// The class's type information, and the first of its virtual methods, which is its destructor.
fn find_class(class: &str) -> Result<[usize; 2]> {
    let type_information = symbols::find(&format!("_ZTIN6oneapi3mkl{class}E"))?;
    let table = symbols::find(&format!("_ZTVN6oneapi3mkl{class}E"))?;
    // A table of methods starts with an offset and the type information.
    Ok([type_information, table + 2 * size_of::<usize>()])
}

impl Exception {
    pub fn new(routine: &str, error: &Error) -> Result<Self> {
        let mut ids = Vec::new();
        let mut exceptions = Vec::new();
        let info = match error {
            Error::InvalidArgument { position, .. } => -position,
            Error::Unfit(info) => (*info).into(),
            Error::UnfitBatch(infos) => {
                // Looking the class up takes longer than all the rest.
                let class = find_class(class_of(routine, &Error::Unfit(0)))?;
                for (id, &info) in (0..).zip(infos).filter(|(_, info)| **info != 0) {
                    let message = format!("{routine}: {}", Error::Unfit(info));
                    ids.push(id);
                    exceptions.push(Self::of(class, &message, info.into())?.into_pointer()?);
                }
                ids.len() as i64
            }
            _ => 0,
        };
        // Not each of oneMKL's libraries has each class, but all have their common base.
        let class = find_class(class_of(routine, error)).or_else(|_| find_class("9exception"))?;
        let exception = Self::of(class, &format!("{routine}: {error}"), info)?;
        // SAFETY: the object has just been made, and nothing else refers to it.
        let object = unsafe { &mut *exception.object };
        object.ids = vector(&ids)?;
        object.exceptions = vector(&exceptions)?;
        Ok(exception)
    }

    fn of([type_information, methods]: [usize; 2], message: &str, info: i64) -> Result<Self> {
        // SAFETY: the function gives room for an object of this size, and the class's first method
        // lies at `methods`.
        unsafe {
            let object = ALLOCATE.get()?(size_of::<Object>());
            object.write(Object {
                methods,
                message: string(message)?,
                info,
                detail: 0,
                first_base: object,
                ids: vector(&[])?,
                exceptions: vector(&[])?,
            });
            Ok(Self {
                object,
                type_information,
                destructor: *std::ptr::with_exposed_provenance(methods),
            })
        }
    }

    /// Does what `std::make_exception_ptr` does.
    fn into_pointer(self) -> Result<usize> {
        let mut pointer = 0;
        // SAFETY: the object is from `__cxa_allocate_exception`, and is of this class.
        unsafe {
            PREPARE.get()?(self.object, self.type_information, self.destructor);
            MAKE_POINTER.get()?(&mut pointer, self.object);
        }
        Ok(pointer)
    }

    /// The function that throws it, and that function's arguments.
    pub fn into_throw(self) -> Result<(usize, [usize; 3])> {
        let object = self.object.expose_provenance();
        let arguments = [object, self.type_information, self.destructor];
        Ok((symbols::find("__cxa_throw")?, arguments))
    }
}
