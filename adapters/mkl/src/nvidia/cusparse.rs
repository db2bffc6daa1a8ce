//! cuSPARSE's products of a matrix in compressed rows.
//!
//! Its descriptors are small objects on the host, so each product makes its own.

use super::Gpu;
use super::library::{CUSPARSE, call};
use crate::error::Result;
use crate::flags::{Base, Layout, Transpose};
use crate::operand::{Array, Matrix, Vector};
use crate::types::{Number, Type};
use cudarc::cusparse::sys::cusparseIndexBase_t::*;
use cudarc::cusparse::sys::cusparseIndexType_t::*;
use cudarc::cusparse::sys::cusparseOrder_t::*;
use cudarc::cusparse::sys::{self, *};
use std::ffi::c_void;
use std::ptr::null_mut;

#[derive(Clone, Copy)]
pub struct Csr {
    pub rows: i64,
    pub columns: i64,
    pub nonzeros: i64,
    pub base: Base,
    pub row_starts: Array,
    pub column_indices: Array,
    pub values: Array,
}

struct Sparse(cusparseSpMatDescr_t);
struct DenseVector(cusparseDnVecDescr_t);
struct DenseMatrix(cusparseDnMatDescr_t);

macro_rules! destroyed_by {
    ($($descriptor:ty => $function:ident),*) => {$(
        impl Drop for $descriptor {
            fn drop(&mut self) {
                // SAFETY: the descriptor is live, and queued work does not refer to it.
                let _ = unsafe { call!(CUSPARSE.$function(self.0)) };
            }
        }
    )*};
}

destroyed_by! {
    Sparse => cusparseDestroySpMat, DenseVector => cusparseDestroyDnVec,
    DenseMatrix => cusparseDestroyDnMat
}

impl Sparse {
    fn new(csr: Csr) -> Result<Self> {
        let index_type = match csr.row_starts.ty {
            Type::I32 => CUSPARSE_INDEX_32I,
            _ => CUSPARSE_INDEX_64I,
        };
        let base = match csr.base {
            Base::Zero => CUSPARSE_INDEX_BASE_ZERO,
            Base::One => CUSPARSE_INDEX_BASE_ONE,
        };
        let mut raw = null_mut();
        // SAFETY: the descriptor is written to a local, and every other pointer is for the GPU.
        unsafe {
            call! { CUSPARSE.cusparseCreateCsr(
                &mut raw, csr.rows, csr.columns, csr.nonzeros, csr.row_starts.raw(),
                csr.column_indices.raw(), csr.values.raw(), index_type, index_type, base,
                csr.values.ty.into(),
            ) }
        }?;
        Ok(Self(raw))
    }
}

impl DenseVector {
    fn new(Vector { data, length, .. }: Vector) -> Result<Self> {
        let mut raw = null_mut();
        // SAFETY: the descriptor is written to a local, and the other pointer is for the GPU.
        unsafe {
            call!(CUSPARSE.cusparseCreateDnVec(&mut raw, length, data.raw(), data.ty.into()))
        }?;
        Ok(Self(raw))
    }
}

impl DenseMatrix {
    fn new(matrix: Matrix, layout: Layout) -> Result<Self> {
        let Matrix { data, leading, .. } = matrix;
        let [rows, columns] = layout.in_columns(matrix.shape());
        let order = match layout {
            Layout::ColumnMajor => CUSPARSE_ORDER_COL,
            Layout::RowMajor => CUSPARSE_ORDER_ROW,
        };
        let mut raw = null_mut();
        // SAFETY: the descriptor is written to a local, and the other pointer is for the GPU.
        unsafe {
            call! { CUSPARSE.cusparseCreateDnMat(
                &mut raw, rows, columns, leading, data.raw(), data.ty.into(), order,
            ) }
        }?;
        Ok(Self(raw))
    }
}

fn create() -> Result<cusparseHandle_t> {
    let mut handle = null_mut();
    // SAFETY: the pointer is to a local of the right type.
    unsafe { call!(CUSPARSE.cusparseCreate(&mut handle)) }?;
    Ok(handle)
}

fn on_host(number: &Number) -> *const c_void {
    (&raw const number.bits).cast()
}

impl Gpu {
    fn cusparse(&self) -> Result<cusparseHandle_t> {
        self.session.cusparse.get(&self.session, create, |handle| {
            // SAFETY: the handle and the stream are live.
            unsafe { call!(CUSPARSE.cusparseSetStream(handle, self.stream.cast())) }
        })
    }

    /// y = alpha op(A) x + beta y, for vectors without gaps.
    pub fn sparse_gemv(
        &self,
        trans: Transpose,
        a: Csr,
        [alpha, beta]: [Number; 2],
        [x, y]: [Vector; 2],
    ) -> Result {
        let handle = self.cusparse()?;
        let ty = a.values.ty.into();
        let algorithm = cusparseSpMVAlg_t::CUSPARSE_SPMV_ALG_DEFAULT;
        let a = Sparse::new(a)?;
        let x = DenseVector::new(x)?;
        let y = DenseVector::new(y)?;
        let mut bytes = 0;
        // SAFETY: the descriptors are live, and the scalars and the size are locals.
        unsafe {
            call! { CUSPARSE.cusparseSpMV_bufferSize(
                handle, trans.into(), on_host(&alpha), a.0, x.0, on_host(&beta), y.0, ty, algorithm,
                &mut bytes,
            ) }?;
            call! { CUSPARSE.cusparseSpMV(
                handle, trans.into(), on_host(&alpha), a.0, x.0, on_host(&beta), y.0, ty, algorithm,
                self.workspace(bytes)?.raw(),
            ) }
        }
    }

    /// C = alpha op(A) B + beta C, where B and C have this layout.
    pub fn sparse_gemm(
        &self,
        trans: Transpose,
        a: Csr,
        [alpha, beta]: [Number; 2],
        [b, c]: [Matrix; 2],
        layout: Layout,
    ) -> Result {
        let handle = self.cusparse()?;
        let ty = a.values.ty.into();
        let algorithm = cusparseSpMMAlg_t::CUSPARSE_SPMM_ALG_DEFAULT;
        let as_it_is = Transpose::No.into();
        let a = Sparse::new(a)?;
        let b = DenseMatrix::new(b, layout)?;
        let c = DenseMatrix::new(c, layout)?;
        let mut bytes = 0;
        // SAFETY: the descriptors are live, and the scalars and the size are locals.
        unsafe {
            call! { CUSPARSE.cusparseSpMM_bufferSize(
                handle, trans.into(), as_it_is, on_host(&alpha), a.0, b.0, on_host(&beta), c.0, ty,
                algorithm, &mut bytes,
            ) }?;
            call! { CUSPARSE.cusparseSpMM(
                handle, trans.into(), as_it_is, on_host(&alpha), a.0, b.0, on_host(&beta), c.0, ty,
                algorithm, self.workspace(bytes)?.raw(),
            ) }
        }
    }
}
