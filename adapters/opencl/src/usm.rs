//! What USM can do, which depends on whether it is Intel's extension or is built on SVM.
//!
//! Coarse-grained SVM serves as device memory. Host and shared memory need fine-grained SVM, which
//! is the only kind that the host can touch without mapping it.

use crate::driver::UsmApi;
use opencl_sys::*;
use ur_adapter_sdk::prelude::*;

/// What two devices of one context can both use.
pub fn common_api(one: UsmApi, other: UsmApi) -> UsmApi {
    match (one, other) {
        (UsmApi::Intel, UsmApi::Intel) => UsmApi::Intel,
        (
            UsmApi::Svm { capabilities: one },
            UsmApi::Svm {
                capabilities: other,
            },
        ) => UsmApi::Svm {
            capabilities: one & other,
        },
        _ => UsmApi::Absent,
    }
}

/// How to learn a device's support for one kind of USM.
pub struct SupportQuery {
    /// The extension's query, whose answer is ours as it stands.
    pub intel_query: cl_device_info,
    /// The kind of SVM that stands in for this kind of USM.
    svm_kind: cl_device_svm_capabilities,
}

impl SupportQuery {
    /// `None` if the query is not about USM.
    pub fn of(query: ur_device_info_t) -> Option<Self> {
        let intel_query = match query {
            UR_DEVICE_INFO_USM_DEVICE_SUPPORT => CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL,
            UR_DEVICE_INFO_USM_HOST_SUPPORT => CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
            UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT => {
                CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
            }
            UR_DEVICE_INFO_USM_CROSS_SHARED_SUPPORT => {
                CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
            }
            UR_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT => {
                CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL
            }
            _ => return None,
        };
        let svm_kind = match query {
            UR_DEVICE_INFO_USM_DEVICE_SUPPORT => CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
            UR_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT => CL_DEVICE_SVM_FINE_GRAIN_SYSTEM,
            _ => CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
        };
        Some(Self {
            intel_query,
            svm_kind,
        })
    }

    /// The answer for a device whose USM is built on SVM.
    pub fn access_through_svm(
        &self,
        capabilities: cl_device_svm_capabilities,
    ) -> ur_device_usm_access_capability_flags_t {
        if capabilities & self.svm_kind == 0 {
            return ur_device_usm_access_capability_flags_t::NONE;
        }
        let is_fine_grained = self.svm_kind != CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
        let has_atomics = capabilities & CL_DEVICE_SVM_ATOMICS != 0;
        UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ACCESS
            | UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_ACCESS
            | UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_CONCURRENT_ACCESS.when(is_fine_grained)
            | UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_CONCURRENT_ACCESS
                .when(is_fine_grained && has_atomics)
    }
}
