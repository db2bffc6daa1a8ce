//! A device, and a device that is ready for work.
//!
//! A [`Target`] only names a device, so it creates nothing in the driver. A [`Rig`] adds a context
//! and an in-order queue. Its methods for memory, kernels and launches are in those modules.

use crate::prelude::*;
use std::sync::OnceLock;
use ur_api::client::{Query, list};

/// The flags of a plain queue.
pub const IN_ORDER: ur_queue_flags_t = ur_queue_flags_t::NONE;
pub const OUT_OF_ORDER: ur_queue_flags_t = UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE;

/// A device, with the platform and the adapter that it belongs to.
#[derive(Clone, Copy)]
pub struct Target {
    pub adapter: ur_adapter_handle_t,
    pub platform: ur_platform_handle_t,
    pub device: ur_device_handle_t,
    /// What the platform reports. That is OpenCL for the CUDA adapter's SPIR-V platform.
    pub backend: ur_backend_t,
}

impl Target {
    /// Every device that the current loader selects.
    pub fn all() -> Vec<Self> {
        let mut targets = Vec::new();
        let adapters = list(|capacity, to, count| call!(urAdapterGet(capacity, to, count)));
        for adapter in adapters.unwrap() {
            let platforms =
                list(|capacity, to, count| call!(urPlatformGet(adapter, capacity, to, count)));
            for platform in platforms.unwrap() {
                let backend = ask!(urPlatformGetInfo(platform, UR_PLATFORM_INFO_BACKEND)).value();
                for device in selected_devices(platform) {
                    targets.push(Self {
                        adapter,
                        platform,
                        device,
                        backend,
                    });
                }
            }
        }
        targets
    }

    /// The name in reports, such as `cuda: NVIDIA H200 [CUDA 13.0]`.
    pub fn name(&self) -> String {
        let device = self.ask(UR_DEVICE_INFO_NAME).text();
        let driver = self.ask(UR_DEVICE_INFO_DRIVER_VERSION).text();
        format!("{}: {} [{driver}]", self.backend.label(), device.trim())
    }

    pub fn platform_name(&self) -> String {
        ask!(urPlatformGetInfo(self.platform, UR_PLATFORM_INFO_NAME)).text()
    }

    /// The CUDA adapter's SPIR-V platform reports another back end than its adapter's.
    pub fn adapter_backend(&self) -> ur_backend_t {
        ask!(urAdapterGetInfo(self.adapter, UR_ADAPTER_INFO_BACKEND)).value()
    }

    pub fn ask(&self, query: ur_device_info_t) -> InfoQuery<impl Query> {
        InfoQuery::new("urDeviceGetInfo", move |capacity, value, size| {
            call!(urDeviceGetInfo(self.device, query, capacity, value, size))
        })
    }

    /// Whether the query has an answer that is not all zeroes.
    pub fn has(&self, query: ur_device_info_t) -> bool {
        self.ask(query)
            .bytes()
            .is_ok_and(|answer| answer.iter().any(|&byte| byte != 0))
    }

    pub fn is_gpu(&self) -> bool {
        self.ask(UR_DEVICE_INFO_TYPE).value::<ur_device_type_t>() == UR_DEVICE_TYPE_GPU
    }

    /// Skips the case if the device says that it lacks this.
    pub fn need(&self, query: ur_device_info_t) {
        if !self.has(query) {
            skip(&format!("the device has no {query:?}"));
        }
    }

    /// Skips the case on a device of another back end.
    pub fn need_backend(&self, backend: ur_backend_t) {
        if self.backend != backend {
            let label = backend.label();
            skip(&format!("it is about the {label} driver's own API"));
        }
    }
}

/// A platform whose devices cannot be listed counts as having none.
fn selected_devices(platform: ur_platform_handle_t) -> Vec<ur_device_handle_t> {
    let all = UR_DEVICE_TYPE_ALL;
    list(|capacity, to, count| call!(urDeviceGetSelected(platform, all, capacity, to, count)))
        .unwrap_or_default()
}

/// A device, with a context and an in-order queue on it. It dereferences to its [`Target`].
pub struct Rig {
    target: Target,
    pub context: ur_context_handle_t,
    pub queue: ur_queue_handle_t,
    pub(crate) basic_program: OnceLock<ur_program_handle_t>,
    pub(crate) affine_kernel: OnceLock<ur_kernel_handle_t>,
}

impl std::ops::Deref for Rig {
    type Target = Target;

    fn deref(&self) -> &Target {
        &self.target
    }
}

impl Rig {
    /// Makes a new context and a queue.
    pub fn new(target: Target) -> Self {
        let context = make!(urContextCreate(1, &target.device, null()));
        Self::within(target, context)
    }

    /// Makes a new queue in an existing context.
    pub fn within(target: Target, context: ur_context_handle_t) -> Self {
        Self {
            target,
            context,
            queue: make!(urQueueCreate(context, target.device, null())),
            basic_program: OnceLock::new(),
            affine_kernel: OnceLock::new(),
        }
    }

    /// Makes one context of all these devices, and a rig in it for each.
    pub fn sharing_a_context(targets: &[Target]) -> Vec<Self> {
        let devices: Vec<_> = targets.iter().map(|target| target.device).collect();
        let count = devices.len() as u32;
        let context = make!(urContextCreate(count, devices.as_ptr(), null()));
        targets
            .iter()
            .map(|&target| Self::within(target, context))
            .collect()
    }

    pub fn target(&self) -> Target {
        self.target
    }

    pub fn new_queue(&self, flags: ur_queue_flags_t) -> ur_queue_handle_t {
        let properties = ur_queue_properties_t {
            flags,
            ..ur_queue_properties_t::empty()
        };
        make!(urQueueCreate(self.context, self.device, &properties))
    }

    pub fn finish(&self) {
        ok!(urQueueFinish(self.queue));
    }
}
