mod info;
mod nvml;

use crate::prelude::*;
use sys::CUdevice_P2PAttribute::*;

pub const VENDOR: &str = "NVIDIA Corporation";

pub struct Device {
    pub ordinal: i32,
    driver_version: String,
    is_for_spirv: bool,
    primary: Mutex<Option<Arc<Site>>>,
}

pub fn attribute(ordinal: i32, which: sys::CUdevice_attribute) -> Result<usize> {
    Ok(get!(cuDeviceGetAttribute(which, ordinal))? as usize)
}

impl Device {
    pub fn new(ordinal: i32, driver_version: &str, is_for_spirv: bool) -> Self {
        Self {
            ordinal,
            driver_version: driver_version.into(),
            is_for_spirv,
            primary: None.into(),
        }
    }

    /// The context that the CUDA runtime also uses. It is kept, because making it takes a good part of a second.
    pub fn primary(&self) -> Result<Arc<Site>> {
        match &mut *self.primary.lock() {
            Some(site) => Ok(site.clone()),
            empty => Ok(empty
                .insert(Site::new(
                    get!(cuDevicePrimaryCtxRetain(self.ordinal))?,
                    self.ordinal,
                    false,
                )?)
                .clone()),
        }
    }
}

impl backend::Native for Device {
    fn native(&self) -> Result<usize> {
        Ok(self.ordinal as usize)
    }
}

impl backend::Device<Cuda> for Device {
    fn info(&self, query: ur_device_info_t, reply: &mut Reply) -> Result {
        self.answer(query, reply)
    }

    /// libsycl's default selector prefers the device that takes the program's images.
    fn binary_targets(&self) -> &[&CStr] {
        if self.is_for_spirv {
            &[UR_DEVICE_BINARY_TARGET_SPIRV64]
        } else {
            &[UR_DEVICE_BINARY_TARGET_NVPTX64]
        }
    }

    /// Events are timed on the host's clock.
    fn clocks(&self) -> Result<(u64, u64)> {
        let now = ur_adapter_sdk::host_clock();
        Ok((now, now))
    }

    fn wait_until_idle(&self) -> Result {
        self.primary()?.run(|| cu!(cuCtxSynchronize()))
    }

    fn set_peer_access(&self, peer: &Self, enabled: bool) -> Result {
        let peer = peer.primary()?.context;
        self.primary()?.run(|| {
            if enabled {
                cu!(cuCtxEnablePeerAccess(peer, 0))
            } else {
                cu!(cuCtxDisablePeerAccess(peer))
            }
        })
    }

    fn peer_info(&self, peer: &Self, query: ur_exp_peer_info_t, reply: &mut Reply) -> Result {
        let which = match query {
            _ if peer.ordinal == self.ordinal => return reply.number(0),
            UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT => CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED,
            _ => CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED,
        };
        reply.number(get!(cuDeviceGetP2PAttribute(
            which,
            self.ordinal,
            peer.ordinal
        ))?)
    }
}
