//! Products with a sparse matrix in compressed rows, on cuSPARSE.
//!
//! oneMKL makes and destroys the handle, which stays empty. The matrix is kept here under the
//! handle's address, from the call that sets it until the one that releases it.

use crate::error::{Error, Result};
use crate::flags::{Base, Layout, Transpose};
use crate::job::{Infos, Work};
use crate::nvidia::{CUSPARSE, Csr, Gpu, Library};
use crate::operand::{Array, Matrix, Scalar};
use crate::reader::Handle;
use crate::routines::*;
use crate::types::{Number, Type};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub const LIBRARIES: &[&Library] = &[&CUSPARSE];

struct Stored {
    csr: Csr,
    /// If the program has not given this number, the first product reads it from the GPU.
    nonzeros: OnceLock<i64>,
}

static MATRICES: Mutex<BTreeMap<Handle, Arc<Stored>>> = Mutex::new(BTreeMap::new());

impl Stored {
    fn find(handle: Handle) -> Result<Arc<Self>> {
        let found = MATRICES.lock().get(&handle).cloned();
        found.ok_or_else(|| {
            Error::invalid("the handle has no matrix; call set_csr_data on this GPU")
        })
    }

    fn counted(&self, gpu: &Gpu) -> Result<Csr> {
        let Csr {
            rows,
            row_starts,
            base,
            ..
        } = self.csr;
        let nonzeros = match self.nonzeros.get() {
            Some(&known) => known,
            None if rows == 0 => 0,
            None => {
                let end = gpu.packed(row_starts.from(rows).vector(1).view(), Type::I64)?;
                let end = gpu.download::<i64>(end.data.address, 1)?[0];
                *self
                    .nonzeros
                    .get_or_init(|| end - i64::from(base == Base::One))
            }
        };
        Ok(Csr {
            nonzeros,
            ..self.csr
        })
    }

    /// The operation, which for real numbers conjugates nothing, and the factors of a product.
    fn checked(&self, trans: Transpose, factors: [Scalar; 2]) -> Result<(Transpose, [Number; 2])> {
        let ty = self.csr.values.ty;
        let [Scalar::Fixed(alpha), Scalar::Fixed(beta)] = factors else {
            unreachable!("the factors are passed by value");
        };
        if alpha.ty != ty {
            return Err(Error::invalid("the matrix's values have another type"));
        }
        let trans = match trans {
            Transpose::Conjugate if !ty.is_complex() => Transpose::Yes,
            same => same,
        };
        Ok((trans, [alpha, beta]))
    }
}

/// The work of a call that only gives an event.
fn nothing() -> Result<Work> {
    Ok(Box::new(|_| Ok(Infos::default())))
}

pub fn has_matrix(handle: Handle) -> bool {
    MATRICES.lock().contains_key(&handle)
}

pub fn forget(handle: Handle) {
    MATRICES.lock().remove(&handle);
}

fn store(call: SetUncountedCsrData, nonzeros: OnceLock<i64>) -> Result<Work> {
    let csr = Csr {
        rows: call.rows,
        columns: call.columns,
        nonzeros: 0,
        base: call.base,
        row_starts: call.row_starts,
        column_indices: call.column_indices,
        values: call.values,
    };
    let stored = Arc::new(Stored { csr, nonzeros });
    MATRICES.lock().insert(call.handle, stored);
    nothing()
}

pub fn set_uncounted_csr_data(call: SetUncountedCsrData) -> Result<Work> {
    store(call, OnceLock::new())
}

pub fn set_csr_data(call: SetCsrData) -> Result<Work> {
    let uncounted = SetUncountedCsrData {
        handle: call.handle,
        rows: call.rows,
        columns: call.columns,
        base: call.base,
        row_starts: call.row_starts,
        column_indices: call.column_indices,
        values: call.values,
    };
    store(uncounted, call.nonzeros.into())
}

pub fn optimize(call: Optimize) -> Result<Work> {
    Stored::find(call.handle)?;
    nothing()
}

pub fn optimize_gemm(call: OptimizeGemm) -> Result<Work> {
    Stored::find(call.handle)?;
    nothing()
}

pub fn gemv(call: SparseGemv) -> Result<Work> {
    let stored = Stored::find(call.handle)?;
    let (trans, factors) = stored.checked(call.trans, [call.alpha, call.beta])?;
    let [rows, columns] = trans.of([stored.csr.rows, stored.csr.columns]);
    let x = call.x.vector(columns);
    let y = call.y.vector(rows);
    Ok(Box::new(move |gpu| {
        match stored.counted(gpu)? {
            Csr { nonzeros: 0, .. } => gpu.assign(y.view(), y.view().times(call.beta))?,
            csr => gpu.sparse_gemv(trans, csr, factors, [x, y])?,
        }
        Ok(Infos::default())
    }))
}

fn dense(name: &str, data: Array, shape: [i64; 2], leading: i64, layout: Layout) -> Result<Matrix> {
    let [rows, columns] = layout.in_columns(shape);
    if leading < rows {
        return Err(Error::invalid(format!(
            "the leading dimension of {name} is {leading}, and must be at least {rows}"
        )));
    }
    Ok(Matrix {
        data,
        rows,
        columns,
        leading,
    })
}

pub fn gemm(call: SparseGemm) -> Result<Work> {
    if call.transb != Transpose::No {
        return Err(Error::Unimplemented(
            "as in oneMKL, B cannot be transposed".into(),
        ));
    }
    let stored = Stored::find(call.handle)?;
    let (trans, factors) = stored.checked(call.transa, [call.alpha, call.beta])?;
    let [rows, inner] = trans.of([stored.csr.rows, stored.csr.columns]);
    let b = dense("b", call.b, [inner, call.columns], call.ldb, call.order)?;
    let c = dense("c", call.c, [rows, call.columns], call.ldc, call.order)?;
    Ok(Box::new(move |gpu| {
        let csr = stored.counted(gpu)?;
        if csr.nonzeros == 0 || c.is_empty() {
            gpu.assign(c.view(), c.view().times(call.beta))?;
        } else {
            gpu.sparse_gemm(trans, csr, factors, [b, c], call.order)?;
        }
        Ok(Infos::default())
    }))
}
