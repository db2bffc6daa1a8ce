//! cuSOLVER's dense routines. Those that take a batch go through it one member at a time.

use super::Gpu;
use super::convert::narrow;
use super::library::{CUSOLVER, call, call_for_type};
use crate::error::Result;
use crate::flags::{Job, JobSvd, Uplo};
use crate::operand::{Array, Matrix};
use crate::routines::{Geqrf, Gesvd, Getrf, Getrs, Orgqr, Potrf, Syevd};
use crate::types::Type;
use cudarc::cusolver::sys::cusolverEigMode_t::*;
use cudarc::cusolver::sys::{self, cusolverDnHandle_t, cusolverDnParams_t};
use std::ffi::{c_schar, c_void};
use std::iter::zip;
use std::ptr::null_mut;

#[derive(Clone, Copy)]
pub struct Handles {
    handle: cusolverDnHandle_t,
    options: cusolverDnParams_t,
}

fn create() -> Result<Handles> {
    let mut handle = null_mut();
    let mut options = null_mut();
    // SAFETY: each pointer is to a local of the right type.
    unsafe {
        call!(CUSOLVER.cusolverDnCreate(&mut handle))?;
        call!(CUSOLVER.cusolverDnCreateParams(&mut options))?;
    }
    Ok(Handles { handle, options })
}

/// The memory that a routine has asked for, on the GPU and on the host.
#[derive(Clone, Copy)]
struct Workspace {
    device: *mut c_void,
    device_bytes: usize,
    host: *mut c_void,
    host_bytes: usize,
}

fn letter(job: JobSvd) -> c_schar {
    let letter = match job {
        JobSvd::None => b'N',
        JobSvd::All => b'A',
        JobSvd::Overwrite => b'O',
        JobSvd::Some => b'S',
    };
    letter as c_schar
}

impl Gpu {
    fn cusolver(&self) -> Result<Handles> {
        self.session.cusolver.get(&self.session, create, |made| {
            // SAFETY: the handle and the stream are live.
            unsafe { call!(CUSOLVER.cusolverDnSetStream(made.handle, self.stream.cast())) }
        })
    }

    /// Lets `measure` write the two sizes, and runs `work` with that much memory.
    fn with_workspace(
        &self,
        measure: impl FnOnce(&mut usize, &mut usize) -> Result,
        work: impl FnOnce(Workspace) -> Result,
    ) -> Result {
        let mut device_bytes = 0;
        let mut host_bytes = 0;
        measure(&mut device_bytes, &mut host_bytes)?;
        let mut on_host = vec![0u128; host_bytes.div_ceil(size_of::<u128>())];
        let outcome = work(Workspace {
            device: self.workspace(device_bytes)?.raw(),
            device_bytes,
            host: on_host.as_mut_ptr().cast(),
            host_bytes,
        });
        // cuSOLVER does not say when it is done with the host's part.
        if host_bytes > 0 {
            self.synchronize()?;
        }
        outcome
    }

    /// Room for the `info` of each member of a batch.
    pub fn infos(&self, count: i64) -> Result<Array> {
        self.scratch(Type::I32, 1, count)
    }

    pub fn getrf(&self, Getrf { m, n, a, ipiv }: Getrf, infos: Array) -> Result {
        let Handles { handle, options } = self.cusolver()?;
        let ty = a.data.ty.into();
        let matrices = self.members(a.data)?;
        let outputs = zip(self.members(ipiv)?, self.members(infos)?);
        // SAFETY: the sizes are written to locals, and every other pointer is for the GPU.
        let measure = |device: &mut usize, host: &mut usize| unsafe {
            call! { CUSOLVER.cusolverDnXgetrf_bufferSize(
                handle, options, m, n, ty, matrices[0].raw(), a.leading, ty, device, host,
            ) }
        };
        self.with_workspace(measure, |room| {
            for (matrix, (pivots, info)) in zip(&matrices, outputs) {
                // SAFETY: the host's workspace has this size, and every other pointer is for the
                // GPU.
                unsafe {
                    call! { CUSOLVER.cusolverDnXgetrf(
                        handle, options, m, n, ty, matrix.raw(), a.leading, pivots.raw(), ty,
                        room.device, room.device_bytes, room.host, room.host_bytes, info.raw(),
                    ) }
                }?;
            }
            Ok(())
        })
    }

    pub fn getrs(&self, getrs: Getrs) -> Result {
        let Getrs { n, nrhs, a, b, .. } = getrs;
        let Handles { handle, options } = self.cusolver()?;
        let ty = a.data.ty.into();
        let info = self.infos(1)?;
        let factors = zip(self.members(a.data)?, self.members(getrs.ipiv)?);
        for ((matrix, pivots), sides) in zip(factors, self.members(b.data)?) {
            // SAFETY: every pointer is for the GPU.
            unsafe {
                call! { CUSOLVER.cusolverDnXgetrs(
                    handle, options, getrs.trans.into(), n, nrhs, ty, matrix.raw(), a.leading,
                    pivots.raw(), ty, sides.raw(), b.leading, info.raw(),
                ) }
            }?;
        }
        Ok(())
    }

    pub fn potrf(&self, Potrf { uplo, n, a }: Potrf, infos: Array) -> Result {
        let Handles { handle, options } = self.cusolver()?;
        let ty = a.data.ty.into();
        let matrices = self.members(a.data)?;
        // SAFETY: the sizes are written to locals, and every other pointer is for the GPU.
        let measure = |device: &mut usize, host: &mut usize| unsafe {
            call! { CUSOLVER.cusolverDnXpotrf_bufferSize(
                handle, options, uplo.into(), n, ty, matrices[0].raw(), a.leading, ty, device, host,
            ) }
        };
        self.with_workspace(measure, |room| {
            for (matrix, info) in zip(&matrices, self.members(infos)?) {
                // SAFETY: the host's workspace has this size, and every other pointer is for the
                // GPU.
                unsafe {
                    call! { CUSOLVER.cusolverDnXpotrf(
                        handle, options, uplo.into(), n, ty, matrix.raw(), a.leading, ty,
                        room.device, room.device_bytes, room.host, room.host_bytes, info.raw(),
                    ) }
                }?;
            }
            Ok(())
        })
    }

    /// Factorises the whole batch at once, and overwrites the matrices' other triangles.
    pub fn potrf_batched(&self, uplo: Uplo, a: Matrix, infos: Array) -> Result {
        let Handles { handle, .. } = self.cusolver()?;
        let table = self.tabled(a.data)?;
        // SAFETY: every pointer is for the GPU.
        unsafe {
            call_for_type! { a.data.ty, CUSOLVER.[
                cusolverDnSpotrfBatched cusolverDnDpotrfBatched
                cusolverDnCpotrfBatched cusolverDnZpotrfBatched
            ](
                handle, uplo.into(), narrow(a.rows)?, table.raw(), narrow(a.leading)?, infos.raw(),
                narrow(a.data.count)?,
            ) }
        }
    }

    pub fn geqrf(&self, Geqrf { m, n, a, tau }: Geqrf) -> Result {
        let Handles { handle, options } = self.cusolver()?;
        let ty = a.data.ty.into();
        let info = self.infos(1)?;
        let matrices = self.members(a.data)?;
        let taus = self.members(tau)?;
        // SAFETY: the sizes are written to locals, and every other pointer is for the GPU.
        let measure = |device: &mut usize, host: &mut usize| unsafe {
            call! { CUSOLVER.cusolverDnXgeqrf_bufferSize(
                handle, options, m, n, ty, matrices[0].raw(), a.leading, ty, taus[0].raw(), ty,
                device, host,
            ) }
        };
        self.with_workspace(measure, |room| {
            for (matrix, tau) in zip(&matrices, &taus) {
                // SAFETY: the host's workspace has this size, and every other pointer is for the
                // GPU.
                unsafe {
                    call! { CUSOLVER.cusolverDnXgeqrf(
                        handle, options, m, n, ty, matrix.raw(), a.leading, ty, tau.raw(), ty,
                        room.device, room.device_bytes, room.host, room.host_bytes, info.raw(),
                    ) }
                }?;
            }
            Ok(())
        })
    }

    pub fn orgqr(&self, orgqr: Orgqr) -> Result {
        let Handles { handle, .. } = self.cusolver()?;
        let ty = orgqr.a.data.ty;
        let m = narrow(orgqr.m)?;
        let n = narrow(orgqr.n)?;
        let k = narrow(orgqr.k)?;
        let leading = narrow(orgqr.a.leading)?;
        let info = self.infos(1)?;
        let matrices = self.members(orgqr.a.data)?;
        let taus = self.members(orgqr.tau)?;
        let mut length = 0;
        // SAFETY: the length is written to a local, and every other pointer is for the GPU.
        unsafe {
            call_for_type! { ty, CUSOLVER.[
                cusolverDnSorgqr_bufferSize cusolverDnDorgqr_bufferSize
                cusolverDnCungqr_bufferSize cusolverDnZungqr_bufferSize
            ](handle, m, n, k, matrices[0].raw(), leading, taus[0].raw(), &mut length) }
        }?;
        let room = self.scratch(ty, length.into(), 1)?;
        for (matrix, tau) in zip(matrices, taus) {
            // SAFETY: every pointer is for the GPU.
            unsafe {
                call_for_type! { ty, CUSOLVER.[
                    cusolverDnSorgqr cusolverDnDorgqr cusolverDnCungqr cusolverDnZungqr
                ](handle, m, n, k, matrix.raw(), leading, tau.raw(), room.raw(), length, info.raw()) }
            }?;
        }
        Ok(())
    }

    pub fn syevd(&self, Syevd { job, uplo, n, a, w }: Syevd, info: Array) -> Result {
        let Handles { handle, options } = self.cusolver()?;
        let ty = a.data.ty.into();
        let job = match job {
            Job::Values => CUSOLVER_EIG_MODE_NOVECTOR,
            Job::Vectors => CUSOLVER_EIG_MODE_VECTOR,
        };
        // SAFETY: the sizes are written to locals, and every other pointer is for the GPU.
        let measure = |device: &mut usize, host: &mut usize| unsafe {
            call! { CUSOLVER.cusolverDnXsyevd_bufferSize(
                handle, options, job, uplo.into(), n, ty, a.data.raw(), a.leading, w.ty.into(),
                w.raw(), ty, device, host,
            ) }
        };
        // SAFETY: the host's workspace has this size, and every other pointer is for the GPU.
        self.with_workspace(measure, |room| unsafe {
            call! { CUSOLVER.cusolverDnXsyevd(
                handle, options, job, uplo.into(), n, ty, a.data.raw(), a.leading, w.ty.into(),
                w.raw(), ty, room.device, room.device_bytes, room.host, room.host_bytes, info.raw(),
            ) }
        })
    }

    /// The matrix must not be wider than it is tall.
    pub fn gesvd(&self, gesvd: Gesvd, info: Array) -> Result {
        let Gesvd {
            m, n, a, s, u, vt, ..
        } = gesvd;
        let Handles { handle, options } = self.cusolver()?;
        let ty = a.data.ty.into();
        let [jobu, jobvt] = [gesvd.jobu, gesvd.jobvt].map(letter);
        // cuSOLVER checks these even for vectors that are not wanted.
        let ldu = u.leading.max(m);
        let ldvt = vt.leading.max(n);
        // SAFETY: the sizes are written to locals, and every other pointer is for the GPU.
        let measure = |device: &mut usize, host: &mut usize| unsafe {
            call! { CUSOLVER.cusolverDnXgesvd_bufferSize(
                handle, options, jobu, jobvt, m, n, ty, a.data.raw(), a.leading, s.ty.into(),
                s.raw(), ty, u.data.raw(), ldu, ty, vt.data.raw(), ldvt, ty, device, host,
            ) }
        };
        // SAFETY: the host's workspace has this size, and every other pointer is for the GPU.
        self.with_workspace(measure, |room| unsafe {
            call! { CUSOLVER.cusolverDnXgesvd(
                handle, options, jobu, jobvt, m, n, ty, a.data.raw(), a.leading, s.ty.into(),
                s.raw(), ty, u.data.raw(), ldu, ty, vt.data.raw(), ldvt, ty,
                room.device, room.device_bytes, room.host, room.host_bytes, info.raw(),
            ) }
        })
    }
}
