//! Launches the kernels of `kernels/helpers.c`, whose structs are repeated here.

use super::Gpu;
use super::library::{DRIVER, call};
use crate::error::Result;
use crate::flags::Uplo;
use crate::operand::{Array, Matrix, Scalar, Spacing, Term, View};
use crate::types::{Number, Type};
use cudarc::driver::sys::{self, CUfunction};
use std::ptr::null_mut;

const BLOCK_THREADS: i64 = 256;
const BLOCK_LIMITS: [i64; 3] = [256, 256, 64];
/// The kernels loop over what their grid does not cover.
const MOST_BLOCKS: i64 = 65535;

#[repr(C)]
#[derive(Default)]
struct KernelView {
    address: usize,
    is_table: i64,
    offset: i64,
    batch_stride: i64,
    strides: [i64; 3],
    ty: i32,
    is_conjugate: i32,
}

#[repr(C)]
#[derive(Default)]
struct KernelFactor {
    address: usize,
    ty: i64,
    value: [f64; 2],
}

#[repr(C)]
struct Combination {
    to: KernelView,
    first: KernelView,
    second: KernelView,
    alpha: KernelFactor,
    beta: KernelFactor,
    sizes: [i64; 3],
    count: i64,
    part: i32,
    is_product: i32,
}

#[repr(C)]
struct Listing {
    table: usize,
    first: usize,
    stride: i64,
    count: i64,
}

impl From<Scalar> for KernelFactor {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Fixed(number) => Self {
                value: number.parts(),
                ..Self::default()
            },
            Scalar::OnDevice(array) => Self {
                address: array.address,
                ty: array.ty as i64,
                ..Self::default()
            },
        }
    }
}

impl Gpu {
    /// # Safety
    /// The kernel's one parameter is a `T`.
    unsafe fn launch<T>(&self, kernel: CUfunction, sizes: [i64; 3], mut argument: T) -> Result {
        // Each axis gets what the ones before it leave of a block, so small arrays fill blocks too.
        let mut threads_left = BLOCK_THREADS;
        let mut block = [1; 3];
        let mut grid = [1; 3];
        for axis in 0..3 {
            let wanted = (sizes[axis].min(BLOCK_LIMITS[axis]) as u64).next_power_of_two() as i64;
            let threads = wanted.min(threads_left);
            threads_left /= threads;
            block[axis] = threads as u32;
            grid[axis] = ((sizes[axis] - 1) / threads + 1).min(MOST_BLOCKS) as u32;
        }
        let mut arguments = [(&raw mut argument).cast()];
        // SAFETY: the kernel and the stream are live, and the driver copies the argument.
        unsafe {
            call! { DRIVER.cuLaunchKernel(
                kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2], 0, self.stream,
                arguments.as_mut_ptr(), null_mut(),
            ) }
        }
    }

    fn kernel_view(&self, view: Option<View>) -> Result<KernelView> {
        let Some(view) = view else {
            return Ok(KernelView::default());
        };
        let data = self.reachable(view.data)?;
        let in_bytes = |elements: i64| elements.wrapping_mul(data.ty.bytes());
        Ok(KernelView {
            address: data.address,
            is_table: (data.spacing == Spacing::Table).into(),
            offset: in_bytes(view.offset),
            batch_stride: in_bytes(data.spacing.stride()),
            strides: view.strides.map(in_bytes),
            ty: data.ty as i32,
            is_conjugate: view.is_conjugate.into(),
        })
    }

    fn combine(&self, to: View, first: Term, second: Term, is_product: bool) -> Result {
        if to.is_empty() {
            return Ok(());
        }
        let combination = Combination {
            to: self.kernel_view(Some(to))?,
            first: self.kernel_view(first.elements)?,
            second: self.kernel_view(second.elements)?,
            alpha: first.factor.into(),
            beta: second.factor.into(),
            sizes: to.sizes,
            count: to.data.count,
            part: match to.part {
                None => 0,
                Some(Uplo::Upper) => 1,
                Some(Uplo::Lower) => 2,
            },
            is_product: is_product.into(),
        };
        let [rows, columns, slices] = to.sizes;
        let sizes = [rows, columns, slices.saturating_mul(to.data.count)];
        // SAFETY: this is the kernel's parameter.
        unsafe { self.launch(self.session.shared.kernels()?.combine, sizes, combination) }
    }

    /// Sets each element of `to`. In this and the next two, a term may be `to` itself, but must not
    /// overlap it otherwise.
    pub fn assign(&self, to: View, value: impl Into<Term>) -> Result {
        self.combine(to, value.into(), 0.0.into(), false)
    }

    pub fn assign_sum(&self, to: View, first: impl Into<Term>, second: impl Into<Term>) -> Result {
        self.combine(to, first.into(), second.into(), false)
    }

    pub fn assign_product(&self, to: View, first: View, second: View) -> Result {
        self.combine(to, first.into(), second.into(), true)
    }

    /// A copy of a view of two dimensions in scratch memory, without gaps and in this type.
    pub fn packed(&self, view: View, ty: Type) -> Result<Matrix> {
        let copy = self.scratch_matrix(ty, [view.sizes[0], view.sizes[1]], view.data.count)?;
        self.assign(copy.view(), view)?;
        Ok(copy)
    }

    /// The scalar in the GPU's memory, in this type.
    pub fn on_device(&self, scalar: Scalar, ty: Type) -> Result<Array> {
        if let Scalar::OnDevice(array) = scalar
            && array.ty == ty
        {
            return Ok(array);
        }
        let copy = self.scratch(ty, 1, 1)?;
        self.assign(copy.vector(1).view(), scalar)?;
        Ok(copy)
    }

    pub fn cast(&self, scalar: Scalar, ty: Type) -> Result<Scalar> {
        match scalar {
            Scalar::Fixed(number) => Ok(Scalar::Fixed(Number::new(ty, number.parts()))),
            Scalar::OnDevice(_) => self.on_device(scalar, ty).map(Scalar::OnDevice),
        }
    }

    /// The same batch, with a table of its members' addresses on the GPU.
    pub(super) fn tabled(&self, batch: Array) -> Result<Array> {
        let Spacing::Stride(stride) = batch.spacing else {
            return self.reachable(batch);
        };
        let address = self.scratch(Type::I64, batch.count, 1)?.address;
        let listing = Listing {
            table: address,
            first: batch.address,
            stride: stride.wrapping_mul(batch.ty.bytes()),
            count: batch.count,
        };
        let kernel = self.session.shared.kernels()?.list_addresses;
        // SAFETY: this is the kernel's parameter.
        unsafe { self.launch(kernel, [batch.count, 1, 1], listing) }?;
        Ok(Array {
            address,
            spacing: Spacing::Table,
            ..batch
        })
    }
}
