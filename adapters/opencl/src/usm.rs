//! USM, through Intel's extension where the driver has it and otherwise through SVM.

use crate::context::Shared;
use crate::prelude::*;
use crate::queue::Order;
use backend::ForeignUsm;
use parking_lot::RwLockReadGuard;
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Model {
    Intel,
    /// With the SVM capabilities.
    Svm(u64),
    Absent,
}

impl Model {
    /// What two devices have in common.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Svm(one), Self::Svm(other)) => Self::Svm(one & other),
            _ if self == other => self,
            _ => Self::Absent,
        }
    }

    /// Coarse SVM is device memory. The host can only touch fine-grained SVM without mapping it.
    pub fn access(
        self,
        device: &Device,
        query: ur_device_info_t,
    ) -> ur_device_usm_access_capability_flags_t {
        let (name, needed) = match query {
            UR_DEVICE_INFO_USM_DEVICE_SUPPORT => (
                CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL,
                CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
            ),
            UR_DEVICE_INFO_USM_HOST_SUPPORT => (
                CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
                CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
            ),
            UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT => (
                CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
                CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
            ),
            UR_DEVICE_INFO_USM_CROSS_SHARED_SUPPORT => (
                CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
                CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
            ),
            _ => (
                CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL,
                CL_DEVICE_SVM_FINE_GRAIN_SYSTEM,
            ),
        };
        let is_fine = needed != CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
        match self {
            Self::Intel => ur_device_usm_access_capability_flags_t(device.number(name) as u32),
            Self::Svm(has) if has & needed != 0 => {
                UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ACCESS
                    | UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_ACCESS
                    | UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_CONCURRENT_ACCESS.when(is_fine)
                    | UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_CONCURRENT_ACCESS
                        .when(is_fine && has & CL_DEVICE_SVM_ATOMICS != 0)
            }
            _ => Default::default(),
        }
    }
}

/// A context's SVM allocations. A kernel may only follow a pointer to one that it has been told of.
#[derive(Default)]
pub struct SvmList {
    /// With their sizes.
    pub addresses: BTreeMap<Address, usize>,
    /// Counts the changes.
    pub generation: u64,
    /// A small allocation that lasts as long as the context, once a kernel has needed the list. The driver
    /// takes no empty list, and NVIDIA's crashes on the freed memory of an old one.
    anchor: Option<Address>,
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Some(anchor) = self.svm.get_mut().anchor {
            let _ = self.free(anchor);
        }
    }
}

fn absent() -> Error {
    let cause = "this OpenCL driver has neither cl_intel_unified_shared_memory nor SVM, so it has no USM; use buffers";
    Error::new(UR_RESULT_ERROR_INVALID_OPERATION, cause)
}

impl Shared {
    /// `device` is 0 for host memory.
    pub fn allocate(&self, kind: ur_usm_type_t, device: Id, bytes: usize) -> Result<Address> {
        let (table, context) = (&self.extensions, self.raw());
        let (device, alignment) = (device.raw(), backend::USM_ALIGNMENT as u32);
        ensure!(
            bytes as u64 <= self.largest,
            UR_RESULT_ERROR_INVALID_USM_SIZE,
            "one allocation can have {} bytes, not {bytes}",
            self.largest
        );
        let start = match (self.usm, kind) {
            (Model::Intel, UR_USM_TYPE_HOST) => {
                create!(table.clHostMemAllocINTEL(context, null(), bytes, alignment))?
            }
            (Model::Intel, UR_USM_TYPE_DEVICE) => {
                create!(table.clDeviceMemAllocINTEL(context, device, null(), bytes, alignment))?
            }
            (Model::Intel, _) => {
                create!(table.clSharedMemAllocINTEL(context, device, null(), bytes, alignment))?
            }
            (Model::Svm(_), UR_USM_TYPE_DEVICE) => {
                raw!(clSVMAlloc(context, CL_MEM_READ_WRITE, bytes, alignment))?
            }
            (Model::Svm(has), _) => {
                let cause = "host and shared USM need fine-grained SVM, which this OpenCL driver lacks; use device memory";
                ensure!(
                    has & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0,
                    UR_RESULT_ERROR_INVALID_OPERATION,
                    "{cause}"
                );
                let atomics = if has & CL_DEVICE_SVM_ATOMICS != 0 {
                    CL_MEM_SVM_ATOMICS
                } else {
                    0
                };
                raw!(clSVMAlloc(
                    context,
                    CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER | atomics,
                    bytes,
                    alignment
                ))?
            }
            (Model::Absent, _) => return Err(absent()),
        };
        ensure!(
            !start.is_null(),
            UR_RESULT_ERROR_OUT_OF_RESOURCES,
            "the driver has no {bytes} bytes to spare"
        );
        self.change_svm_list(|addresses| addresses.insert(Address::of(start), bytes).is_none());
        Ok(Address::of(start))
    }

    pub fn free(&self, address: Address) -> Result {
        let table = &self.extensions;
        self.change_svm_list(|addresses| addresses.remove(&address).is_some());
        match self.usm {
            Model::Intel => cl!(table.clMemBlockingFreeINTEL(self.raw(), address.as_ptr())),
            _ => raw!(clSVMFree(self.raw(), address.as_ptr())),
        }
    }

    /// The list, which is not empty. Nothing in it is freed while the result lives.
    pub fn svm_list(&self) -> Result<RwLockReadGuard<'_, SvmList>> {
        let list = self.svm.read();
        if list.anchor.is_some() {
            return Ok(list);
        }
        drop(list);
        let anchor = self.allocate(UR_USM_TYPE_DEVICE, Id(0), backend::USM_ALIGNMENT)?;
        if *self.svm.write().anchor.get_or_insert(anchor) != anchor {
            self.free(anchor)?;
        }
        Ok(self.svm.read())
    }

    pub fn is_svm(&self, address: Address) -> bool {
        let list = self.svm.read();
        list.addresses
            .range(..=address)
            .next_back()
            .is_some_and(|(start, &bytes)| address < start.offset(bytes))
    }

    fn change_svm_list(&self, change: impl FnOnce(&mut BTreeMap<Address, usize>) -> bool) {
        if self.usm != Model::Intel {
            let mut list = self.svm.write();
            list.generation += u64::from(change(&mut list.addresses));
        }
    }

    pub fn describe(&self, address: Address) -> Option<ForeignUsm> {
        let table = Some(&self.extensions).filter(|_| self.usm == Model::Intel)?;
        let ask = |name| {
            info!(table.clGetMemAllocInfoINTEL(self.raw(), address.as_ptr(), name))
                .number()
                .ok()
        };
        let kind = match ask(CL_MEM_ALLOC_TYPE_INTEL)? as u32 {
            CL_MEM_TYPE_HOST_INTEL => UR_USM_TYPE_HOST,
            CL_MEM_TYPE_DEVICE_INTEL => UR_USM_TYPE_DEVICE,
            CL_MEM_TYPE_SHARED_INTEL => UR_USM_TYPE_SHARED,
            _ => return None,
        };
        let [base, bytes, device] = [
            CL_MEM_ALLOC_BASE_PTR_INTEL,
            CL_MEM_ALLOC_SIZE_INTEL,
            CL_MEM_ALLOC_DEVICE_INTEL,
        ]
        .map(ask);
        Some(ForeignUsm {
            kind,
            base: Address(base? as usize),
            bytes: bytes? as usize,
            native_device: device.filter(|&id| id != 0).map(|id| id as usize),
        })
    }

    pub fn copy(&self, to: Address, from: Address, bytes: usize, order: Order) -> Result {
        let (
            table,
            Order {
                queue,
                count,
                after,
                event,
            },
        ) = (&self.extensions, order);
        match self.usm {
            Model::Intel => cl!(table.clEnqueueMemcpyINTEL(
                queue,
                CL_FALSE,
                to.as_ptr(),
                from.as_ptr(),
                bytes,
                count,
                after,
                event
            )),
            Model::Svm(_) => cl!(clEnqueueSVMMemcpy(
                queue,
                CL_FALSE,
                to.as_ptr(),
                from.as_ptr(),
                bytes,
                count,
                after,
                event
            )),
            Model::Absent => Err(absent()),
        }
    }

    pub fn fill(&self, to: Address, pattern: &[u8], bytes: usize, order: Order) -> Result {
        let (
            table,
            Order {
                queue,
                count,
                after,
                event,
            },
        ) = (&self.extensions, order);
        let (start, length) = (pattern.as_ptr(), pattern.len());
        match self.usm {
            Model::Intel => cl!(table.clEnqueueMemFillINTEL(
                queue,
                to.as_ptr(),
                start,
                length,
                bytes,
                count,
                after,
                event
            )),
            Model::Svm(_) => {
                cl!(clEnqueueSVMMemFill(
                    queue,
                    to.as_ptr(),
                    start.cast(),
                    length,
                    bytes,
                    count,
                    after,
                    event
                ))
            }
            Model::Absent => Err(absent()),
        }
    }

    pub fn set_pointer(&self, kernel: cl_kernel, index: u32, address: Address) -> Result {
        let table = &self.extensions;
        match self.usm {
            Model::Intel => {
                cl!(table.clSetKernelArgMemPointerINTEL(kernel, index, address.as_ptr()))
            }
            Model::Svm(_) => cl!(clSetKernelArgSVMPointer(kernel, index, address.as_ptr())),
            Model::Absent if address.0 == 0 => {
                cl!(clSetKernelArg(kernel, index, size_of::<cl_mem>(), null()))
            }
            Model::Absent => Err(absent()),
        }
    }
}
