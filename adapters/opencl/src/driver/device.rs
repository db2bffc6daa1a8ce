//! Devices and sub-devices.

use super::error::Check;
use super::functions::core;
use super::handle::{Borrowed, CountFunction, Importable, Object, Owned, RawHandle, raw_handle};
use super::info::Info;
use opencl_sys::*;
use std::ptr::null_mut;
use ur_adapter_sdk::backend::{Clocks, NativeHandle, Partition};
use ur_adapter_sdk::prelude::*;

impl Object for opencl3::device::Device {
    const NAME: &str = "Device";
    const RETAIN: CountFunction = cl3::device::retain_device;
    const RELEASE: CountFunction = cl3::device::release_device;

    fn wrap(raw: RawHandle) -> Self {
        Self::new(raw)
    }

    fn raw(&self) -> RawHandle {
        self.id()
    }
}

impl Importable for opencl3::device::Device {
    type UrHandle = ur_device_handle_t;
}

pub struct Device(Owned<opencl3::device::Device>);

impl Device {
    /// # Safety
    ///
    /// `raw` must be a live device. The result takes over one reference to it.
    pub(super) unsafe fn from_raw(raw: cl_device_id) -> Self {
        // SAFETY: `Owned::from_raw` has the same contract as this function.
        Self(unsafe { Owned::from_raw(raw) })
    }

    /// # Safety
    ///
    /// `raw` must be a device that stays alive for `'a`.
    pub(super) unsafe fn borrow_raw<'a>(raw: cl_device_id) -> Borrowed<'a, Self> {
        // SAFETY: the device is live, and a `Borrowed` never releases the reference that it lacks.
        Borrowed::new(unsafe { Self::from_raw(raw) })
    }

    /// `None` if the handle is no device of `platform`.
    pub(super) fn import(
        native: NativeHandle<ur_device_handle_t>,
        platform: cl_platform_id,
    ) -> Result<Option<Self>> {
        let raw = raw_handle(&native);
        // The handle may be another adapter's, such as CUDA's small integer.
        if !check::is_plausible(raw) {
            return Ok(None);
        }
        let owner = opencl3::device::Device::new(raw).platform();
        if owner.check("clGetDeviceInfo")? != platform {
            return Ok(None);
        }
        Ok(Some(Self(Owned::import(native)?)))
    }

    pub(super) fn raw(&self) -> cl_device_id {
        self.0.raw()
    }

    pub(super) fn raw_list(devices: &[&Self]) -> Vec<cl_device_id> {
        devices.iter().map(|device| device.raw()).collect()
    }

    pub fn native(&self) -> usize {
        self.0.native()
    }

    pub fn info(&self, query: cl_device_info) -> Result<Info> {
        Ok(Info(self.0.get_data(query).check("clGetDeviceInfo")?))
    }

    /// The native handle of the device that this one is a part of, or 0 for a root device.
    pub fn native_parent(&self) -> Result<usize> {
        let parent = self.0.parent_device().check("clGetDeviceInfo")?;
        Ok(parent.expose_provenance())
    }

    pub fn platform_info(&self, query: cl_platform_info) -> Result<Info> {
        let id = self.0.platform().check("clGetDeviceInfo")?;
        let bytes = opencl3::platform::Platform::new(id).get_data(query);
        Ok(Info(bytes.check("clGetPlatformInfo")?))
    }

    pub fn clocks(&self) -> Result<Clocks> {
        let timers = self.0.get_device_and_host_timer();
        let [device, host] = timers.check("clGetDeviceAndHostTimer")?;
        Ok(Clocks { device, host })
    }

    pub fn partition(&self, how: &Partition) -> Result<Vec<Self>> {
        let properties = partition_properties(how)?;
        let function = &core()?.clCreateSubDevices;

        let mut count = 0;
        // SAFETY: the properties end in 0, and with no list the call only writes `count`.
        function.call(|create| unsafe {
            create(self.raw(), properties.as_ptr(), 0, null_mut(), &mut count)
        })?;
        if count == 0 {
            return Ok(Vec::new());
        }

        let mut ids = vec![null_mut(); count as usize];
        let list = ids.as_mut_ptr();
        // SAFETY: the properties end in 0, and the list has room for `count` devices.
        function.call(|create| unsafe {
            create(self.raw(), properties.as_ptr(), count, list, null_mut())
        })?;
        // SAFETY: the driver has created each of these devices with one reference.
        let devices = ids.into_iter().map(|id| unsafe { Self::from_raw(id) });
        Ok(devices.collect())
    }
}

/// The list ends in 0.
fn partition_properties(how: &Partition) -> Result<Vec<cl_device_partition_property>> {
    let mut properties = Vec::new();
    match how {
        Partition::Equally(units) => {
            properties.extend([CL_DEVICE_PARTITION_EQUALLY, *units as isize]);
        }
        Partition::ByAffinityDomain(domain) => {
            properties.extend([CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain.0 as isize]);
        }
        Partition::ByCounts(counts) => {
            properties.push(CL_DEVICE_PARTITION_BY_COUNTS);
            properties.extend(counts.iter().map(|&count| count as isize));
            properties.push(CL_DEVICE_PARTITION_BY_COUNTS_LIST_END);
        }
        _ => return Err(Error::unsupported("this way to partition a device")),
    }
    properties.push(0);
    Ok(properties)
}
