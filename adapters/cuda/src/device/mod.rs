//! Devices. Each is a GPU, as one of the adapter's platforms shows it.
//!
//! A device creates its GPU's primary context only when something needs one, since that takes
//! device memory and a good part of a second. It then keeps that context for good.

mod info;
mod management;

pub use info::{Description, VENDOR};

use crate::Cuda;
use crate::device_context::DeviceContext;
use crate::driver::Gpu;
use crate::driver::PeerAttribute::*;
use parking_lot::Mutex;
use std::ffi::CStr;
use std::sync::Arc;
use ur_adapter_sdk::backend::{Clocks, PeerAccess};
use ur_adapter_sdk::prelude::*;

pub struct Device {
    pub gpu: Gpu,
    description: Description,
    primary: Mutex<Option<Arc<DeviceContext>>>,
}

impl Device {
    pub fn new(gpu: Gpu, description: Description) -> Self {
        Self {
            gpu,
            description,
            primary: Mutex::new(None),
        }
    }

    pub fn is_for_spirv(&self) -> bool {
        self.description.is_for_spirv
    }

    /// The context that the CUDA runtime also uses for this GPU.
    pub fn primary_context(&self) -> Result<Arc<DeviceContext>> {
        let mut primary = self.primary.lock();
        if let Some(context) = &*primary {
            return Ok(context.clone());
        }
        Ok(primary.insert(DeviceContext::primary(self.gpu)?).clone())
    }
}

impl backend::Native for Device {
    fn native(&self) -> Result<usize> {
        Ok(self.gpu.native())
    }
}

impl backend::Device<Cuda> for Device {
    fn info(&self, query: ur_device_info_t, reply: &mut Reply) -> Result {
        let free_memory = || {
            let context = self.primary_context()?;
            Ok(context.enter()?.memory_info()?.free)
        };
        info::answer(self.gpu, &self.description, free_memory, query, reply)
    }

    /// libsycl's default selector prefers the device that takes the program's images.
    fn binary_targets(&self) -> &[&CStr] {
        if self.description.is_for_spirv {
            &[UR_DEVICE_BINARY_TARGET_SPIRV64]
        } else {
            &[UR_DEVICE_BINARY_TARGET_NVPTX64]
        }
    }

    /// Events are timed on the host's clock, so the two clocks are one.
    fn read_clocks(&self) -> Result<Clocks> {
        let now = ur_adapter_sdk::host_clock();
        Ok(Clocks {
            device: now,
            host: now,
        })
    }

    fn wait_until_idle(&self) -> Result {
        let context = self.primary_context()?;
        context.enter()?.synchronize()
    }

    fn peer_access(&self) -> Result<&dyn PeerAccess<Cuda>> {
        Ok(self)
    }
}

impl PeerAccess<Cuda> for Device {
    fn enable(&self, peer: &Self) -> Result {
        let peer = peer.primary_context()?;
        let context = self.primary_context()?;
        context.enter()?.enable_peer_access(&peer.handle)
    }

    fn disable(&self, peer: &Self) -> Result {
        let peer = peer.primary_context()?;
        let context = self.primary_context()?;
        context.enter()?.disable_peer_access(&peer.handle)
    }

    fn info(&self, peer: &Self, query: ur_exp_peer_info_t, reply: &mut Reply) -> Result {
        // The driver refuses to be asked about a GPU and itself.
        if peer.gpu == self.gpu {
            return reply.number(0);
        }
        let which = match query {
            UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT => CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED,
            _ => CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED,
        };
        reply.number(self.gpu.peer_attribute(peer.gpu, which)?)
    }
}
