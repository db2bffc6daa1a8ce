//! One job's stream, with its scratch memory and its copies to and from the host.

use super::driver::is_pageable;
use super::library::{DRIVER, call};
use super::session::Session;
use crate::error::{Error, Result};
use crate::operand::{Array, Matrix, Spacing};
use crate::types::Type;
use cudarc::driver::sys::{self, CUstream};
use std::cell::RefCell;
use std::mem::ManuallyDrop;

pub struct Gpu {
    /// It is live, and its context is current, for as long as this exists.
    pub(super) stream: CUstream,
    pub(super) session: ManuallyDrop<Session>,
    scratch: RefCell<Vec<u64>>,
}

fn product(factors: &[i64]) -> Result<i64> {
    let product = factors
        .iter()
        .try_fold(1, |so_far: i64, &factor| so_far.checked_mul(factor));
    product.ok_or_else(|| Error::OutOfMemory("the size of a temporary array overflows".into()))
}

impl Gpu {
    /// # Safety
    /// The stream is live, and its context current, until the result is dropped.
    pub unsafe fn open(stream: usize) -> Result<Self> {
        let stream = std::ptr::with_exposed_provenance_mut(stream);
        // SAFETY: the stream is live and its context is current.
        let session = unsafe { Session::take(stream) }?;
        Ok(Self {
            stream,
            session: ManuallyDrop::new(session),
            scratch: RefCell::default(),
        })
    }

    /// A batch of arrays that lie one behind the other. The stream has them until the job's part
    /// ends.
    pub fn scratch(&self, ty: Type, length: i64, count: i64) -> Result<Array> {
        // A library may refuse a null pointer even where it needs no memory.
        let bytes = product(&[length, count, ty.bytes()])?.max(1) as usize;
        let pool = self.session.shared.pool()?;
        let mut address = 0;
        // SAFETY: the pool and the stream are live.
        unsafe { call!(DRIVER.cuMemAllocFromPoolAsync(&mut address, bytes, pool, self.stream)) }?;
        self.scratch.borrow_mut().push(address);
        Ok(Array {
            ty,
            address: address as usize,
            spacing: Spacing::Stride(length),
            count,
        })
    }

    pub fn scratch_matrix(
        &self,
        ty: Type,
        [rows, columns]: [i64; 2],
        count: i64,
    ) -> Result<Matrix> {
        Ok(Matrix {
            data: self.scratch(ty, product(&[rows, columns])?, count)?,
            rows,
            columns,
            leading: rows.max(1),
        })
    }

    pub(super) fn workspace(&self, bytes: usize) -> Result<Array> {
        self.scratch(Type::U8, bytes.try_into().unwrap_or(i64::MAX), 1)
    }

    /// Gives the scratch memory back, behind the work that the stream has so far.
    pub fn free_scratch(&self) {
        for address in self.scratch.take() {
            // SAFETY: the memory is from a pool, and the stream is live. If the context has failed,
            // its memory is lost anyway.
            let _ = unsafe { call!(DRIVER.cuMemFreeAsync(address, self.stream)) };
        }
    }

    pub(super) fn synchronize(&self) -> Result {
        // SAFETY: the stream is live.
        unsafe { call!(DRIVER.cuStreamSynchronize(self.stream)) }
    }

    /// # Safety
    /// Each end is on the GPU, or is host memory that has this many bytes.
    unsafe fn copy_bytes(&self, to: usize, from: usize, bytes: usize) -> Result {
        // SAFETY: the stream is live, and the driver is done with ordinary memory when it returns.
        unsafe { call!(DRIVER.cuMemcpyAsync(to as u64, from as u64, bytes, self.stream)) }
    }

    /// Waits for the stream, and reads numbers that lie one behind the other.
    pub fn download<T: From<i8> + Clone>(&self, address: usize, count: i64) -> Result<Vec<T>> {
        let mut values = vec![T::from(0); count as usize];
        let to = values.as_mut_ptr().expose_provenance();
        // SAFETY: the vector has this many bytes, and any bytes are a valid number.
        unsafe { self.copy_bytes(to, address, size_of_val(&values[..])) }?;
        self.synchronize()?;
        Ok(values)
    }

    /// Runs `write`, which stores one number. A program may want that in ordinary host memory.
    pub fn store(&self, result: Array, write: impl FnOnce(Array) -> Result) -> Result {
        if result.address == 0 {
            return Err(Error::invalid("the pointer for the result is null"));
        }
        if !is_pageable(result.address)? {
            return write(result);
        }
        let staged = self.scratch(result.ty, 1, 1)?;
        write(staged)?;
        // SAFETY: the program has passed this pointer for one number of its type.
        unsafe { self.copy_bytes(result.address, staged.address, result.ty.bytes() as usize) }
    }

    /// The same batch, whose table is in memory that the GPU can read.
    pub(super) fn reachable(&self, batch: Array) -> Result<Array> {
        if batch.spacing != Spacing::Table || !is_pageable(batch.address)? {
            return Ok(batch);
        }
        let address = self.scratch(Type::I64, batch.count, 1)?.address;
        let bytes = batch.count as usize * size_of::<usize>();
        // SAFETY: the program's table has a pointer for each member of the batch.
        unsafe { self.copy_bytes(address, batch.address, bytes) }?;
        Ok(Array { address, ..batch })
    }

    /// Each member of a batch as a single array. For a table, this waits for the stream.
    pub fn members(&self, batch: Array) -> Result<Vec<Array>> {
        Ok(match batch.spacing {
            Spacing::Stride(stride) => (0..batch.count)
                .map(|index| batch.from(index.wrapping_mul(stride)))
                .collect(),
            Spacing::Table => {
                let addresses = self.download::<i64>(batch.address, batch.count)?;
                let member = |address| Array::single(batch.ty, address as usize);
                addresses.into_iter().map(member).collect()
            }
        })
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.free_scratch();
        // SAFETY: the session is not used again, and was taken for this stream.
        unsafe { ManuallyDrop::take(&mut self.session).give_back(self.stream) };
    }
}
