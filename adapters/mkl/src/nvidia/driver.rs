//! The driver's calls that need no stream, and what is kept for each CUDA context.

use super::library::{DRIVER, call};
use crate::error::Result;
use cudarc::driver::sys::{self, *};
use parking_lot::Mutex;
use std::ffi::{CStr, c_uint};
use std::ptr::null_mut;

/// A pool keeps this much of the scratch memory that is given back to it.
const KEPT_BYTES: u64 = 1 << 30;

const HELPERS: &str = concat!(include_str!("../../kernels/generated/helpers.ptx"), "\0");

pub fn major_version() -> Result<i32> {
    let mut version = 0;
    // SAFETY: the pointer is to a local of the right type.
    unsafe { call!(DRIVER.cuDriverGetVersion(&mut version)) }?;
    Ok(version / 1000)
}

/// Whether the address is ordinary host memory, which the driver has neither allocated nor pinned.
pub fn is_pageable(address: usize) -> Result<bool> {
    let mut attribute = CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    let mut memory_type: c_uint = 0;
    let mut answer = (&raw mut memory_type).cast();
    // SAFETY: there is one attribute and room for its answer. The address is only looked up.
    unsafe {
        call!(DRIVER.cuPointerGetAttributes(1, &mut attribute, &mut answer, address as u64))
    }?;
    Ok(memory_type == 0)
}

/// The kernels of `kernels/helpers.c`.
#[derive(Clone, Copy)]
pub struct Kernels {
    pub combine: CUfunction,
    pub list_addresses: CUfunction,
}

/// What the jobs of one CUDA context share. Each part is made when it is first needed, with that
/// context current, and is never destroyed: the driver does that with the context.
#[derive(Default)]
pub struct Shared {
    pool: Mutex<Option<CUmemoryPool>>,
    kernels: Mutex<Option<Kernels>>,
}

// SAFETY: the driver's handles may be used on any thread.
unsafe impl Send for Shared {}
// SAFETY: the driver lets threads use a pool or a kernel at once.
unsafe impl Sync for Shared {}

fn get_or_make<T: Copy>(slot: &Mutex<Option<T>>, make: fn() -> Result<T>) -> Result<T> {
    let mut slot = slot.lock();
    match *slot {
        Some(made) => Ok(made),
        None => Ok(*slot.insert(make()?)),
    }
}

impl Shared {
    pub fn pool(&self) -> Result<CUmemoryPool> {
        get_or_make(&self.pool, create_pool)
    }

    pub fn kernels(&self) -> Result<Kernels> {
        get_or_make(&self.kernels, load_kernels)
    }
}

fn create_pool() -> Result<CUmemoryPool> {
    use CUmemPool_attribute::*;
    let mut gpu = 0;
    // SAFETY: the pointer is to a local of the right type.
    unsafe { call!(DRIVER.cuCtxGetDevice(&mut gpu)) }?;
    let properties = CUmemPoolProps {
        allocType: CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
        handleTypes: CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
        location: CUmemLocation {
            type_: CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
            id: gpu,
        },
        win32SecurityAttributes: null_mut(),
        maxSize: 0,
        usage: 0,
        reserved: [0; _],
    };
    let mut pool = null_mut();
    // SAFETY: both pointers are to locals of the right types.
    unsafe { call!(DRIVER.cuMemPoolCreate(&mut pool, &properties)) }?;
    // With internal dependencies, the driver would make one queue wait for another's memory.
    let settings = [
        (CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, KEPT_BYTES),
        (CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, 0),
    ];
    for (attribute, mut value) in settings {
        // SAFETY: the pool is live, and neither attribute has more than the value's 64 bits.
        unsafe { call!(DRIVER.cuMemPoolSetAttribute(pool, attribute, (&raw mut value).cast())) }?;
    }
    Ok(pool)
}

fn load_kernels() -> Result<Kernels> {
    let mut module = null_mut();
    // SAFETY: the image is PTX that ends in a NUL.
    unsafe { call!(DRIVER.cuModuleLoadData(&mut module, HELPERS.as_ptr().cast())) }?;
    let kernel = |name: &CStr| {
        let mut function = null_mut();
        // SAFETY: the module is never unloaded, and the name is a C string.
        unsafe { call!(DRIVER.cuModuleGetFunction(&mut function, module, name.as_ptr())) }?;
        Ok(function)
    };
    Ok(Kernels {
        combine: kernel(c"combine")?,
        list_addresses: kernel(c"list_addresses")?,
    })
}
