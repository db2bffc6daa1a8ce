//! Devices and sub-devices. A root device lives as long as the process, so only sub-devices count
//! their references.

mod info;

pub use info::get_info;

use super::adapter::Adapter;
use super::platform::Platform;
use super::prelude::*;
use super::{interop, list_handles};
use crate::heap::Heap;
use backend::{Device as _, NativeHandle, Partition, Platform as _};
use std::sync::Arc;

pub struct Device<B: Backend> {
    pub backend: B::Device,
    answers: info::Answers,
    parent: Option<Ref<Self>>,
    pub platform: Ref<Platform<B>>,
}

impl<B: Backend> Device<B> {
    pub fn root(platform: &Object<Platform<B>>, backend: B::Device) -> Ref<Self> {
        let device = Self {
            backend,
            answers: info::Answers::new(),
            parent: None,
            platform: platform.share(),
        };
        Object::of_generation(platform.generation, device)
    }

    pub fn child(parent: &Object<Self>, backend: B::Device) -> Ref<Self> {
        let platform = &parent.platform;
        let device = Self {
            backend,
            answers: info::Answers::new(),
            parent: Some(parent.share()),
            platform: platform.clone(),
        };
        let device = Object::of_generation(platform.generation, device);
        let mut sub_devices = platform.sub_devices.lock();
        sub_devices.retain(|other| other.strong_count() > 0);
        sub_devices.push(Arc::downgrade(&device));
        device
    }

    pub fn has_native(&self, native: usize) -> bool {
        self.backend.native().is_ok_and(|own| own == native)
    }

    /// The device with this native handle, on any platform.
    pub fn from_native(
        adapter: &Adapter<B>,
        native: NativeHandle<ur_device_handle_t>,
    ) -> Result<Ref<Self>> {
        for platform in &adapter.platforms {
            // SAFETY: the handle is still live, and still ours to pass on: a platform takes over the
            // reference only if it returns the device, which ends the loop.
            let offered = unsafe { NativeHandle::new(native.raw(), native.ownership()) };
            if let Some(device) = platform.find_device(offered)? {
                return Ok(device);
            }
        }
        Err(error!(
            UR_RESULT_ERROR_INVALID_DEVICE,
            "no device has the handle {:#x}",
            native.raw()
        ))
    }

    /// Prepares for a call that gives out or takes in a native handle, or refuses it. From then on
    /// the program may have work on our memory that only the driver knows.
    pub fn begin_interop(&self) -> Result {
        self.platform.backend.allow_native_handles()?;
        Heap::get().expose();
        Ok(())
    }
}

impl<B: Backend> Object<Device<B>> {
    /// This device, then its parent, and so on.
    pub fn and_ancestors(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |device| device.parent.as_deref())
    }

    fn retain_if_counted(&self) {
        if self.parent.is_some() {
            self.retain();
        }
    }
}

pub fn look_up_all<B: Backend>(
    handles: InputList<ur_device_handle_t>,
) -> Result<Vec<Ref<Device<B>>>> {
    handles
        .inputs()
        .map(|handle| Ok(handle.object::<B>()?.share()))
        .collect()
}

pub fn backends<B: Backend>(devices: &[Ref<Device<B>>]) -> Vec<&B::Device> {
    devices.iter().map(|device| &device.backend).collect()
}

pub fn handles<B: Backend>(devices: &[Ref<Device<B>>]) -> Vec<ur_device_handle_t> {
    devices.iter().map(|device| device.handle()).collect()
}

pub fn get<B: Backend>(call: &Checked<urDeviceGet>) -> Result {
    let devices = call.hPlatform().object_even_after_fork::<B>()?.devices()?;
    ensure!(
        call.NumEntries == 0 || call.phDevices().is_wanted(),
        UR_RESULT_ERROR_INVALID_NULL_POINTER,
        "phDevices is null, but NumEntries is not 0"
    );
    let is_wanted = |device: &&Ref<Device<B>>| match call.DeviceType {
        UR_DEVICE_TYPE_ALL => true,
        UR_DEVICE_TYPE_DEFAULT => device.is(&devices[0]),
        wanted => device.number(UR_DEVICE_INFO_TYPE) == u64::from(wanted.0),
    };
    let chosen = devices.iter().filter(is_wanted);
    let handles = chosen.map(|device| device.handle());
    list_handles(handles, call.phDevices(), call.pNumDevices())
}

pub fn retain<B: Backend>(call: &Checked<urDeviceRetain>) -> Result {
    let device = call.hDevice().object_even_after_fork::<B>()?;
    device.retain_if_counted();
    Ok(())
}

pub fn release<B: Backend>(call: &Checked<urDeviceRelease>) -> Result {
    let device = call.hDevice().object_even_after_fork::<B>()?;
    if device.parent.is_none() {
        return Ok(());
    }
    // SAFETY: the handle is this call's, and `device` is not used again.
    unsafe { Object::<Device<B>>::release(call.hDevice) }
}

fn read_partition(properties: &[ur_device_partition_property_t]) -> Result<Partition> {
    let is_count =
        |each: &ur_device_partition_property_t| each.r#type == UR_DEVICE_PARTITION_BY_COUNTS;
    // SAFETY: each arm reads the member of the union that the property's type selects, and all the
    // members are plain numbers.
    unsafe {
        match properties {
            [one] if one.r#type == UR_DEVICE_PARTITION_EQUALLY => {
                Ok(Partition::Equally(one.value.equally))
            }
            [one] if one.r#type == UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN => {
                Ok(Partition::ByAffinityDomain(one.value.affinity_domain))
            }
            [_, ..] if properties.iter().all(is_count) => {
                let counts = properties.iter().map(|each| each.value.count);
                Ok(Partition::ByCounts(counts.collect()))
            }
            _ => Err(Error::new(
                UR_RESULT_ERROR_INVALID_VALUE,
                "partition equally, by one affinity domain, or by a list of counts",
            )),
        }
    }
}

pub fn partition<B: Backend>(call: &Checked<urDevicePartition>) -> Result {
    let device = call.hDevice().object::<B>()?;
    let given = call.pProperties().required()?;
    // SAFETY: the table says that `pProperties` of the program's struct has `PropCount` items.
    let properties = unsafe { InputList::new(given.pProperties, given.PropCount) };
    let parts = device
        .backend
        .partition(&read_partition(properties.items())?)?;
    call.pNumDevicesRet().set(parts.len() as u32);
    let sub_devices = call.phSubDevices();
    for (index, part) in parts.into_iter().take(sub_devices.room()).enumerate() {
        sub_devices.set(index, Device::child(device, part).retained_handle());
    }
    Ok(())
}

pub fn select_binary<B: Backend>(call: &Checked<urDeviceSelectBinary>) -> Result {
    let runs = call.hDevice().object::<B>()?.backend.binary_targets();
    ensure!(
        call.NumBinaries != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "there are no binaries to choose from"
    );
    let offered = || {
        call.pBinaries().items().iter().map(|binary| {
            if binary.pDeviceTargetSpec.is_null() {
                return UR_DEVICE_BINARY_TARGET_UNKNOWN;
            }
            // SAFETY: the program names a binary's target with a C string.
            unsafe { CStr::from_ptr(binary.pDeviceTargetSpec) }
        })
    };
    for &wanted in runs {
        if let Some(index) = offered().position(|target| target == wanted) {
            call.pSelectedBinary().set(index as u32);
            return Ok(());
        }
    }
    Err(error!(
        UR_RESULT_ERROR_INVALID_BINARY,
        "this device runs {runs:?}, but the program has {:?}; build it with one of those in \
         -fsycl-targets",
        offered().collect::<Vec<_>>()
    ))
}

pub fn get_native_handle<B: Backend>(call: &Checked<urDeviceGetNativeHandle>) -> Result {
    let device = call.hDevice().object::<B>()?;
    // A CUDA device's number is all that a program needs to queue work of its own on our memory.
    device.begin_interop()?;
    call.phNativeDevice().set_native(&device.backend)
}

pub fn create_with_native_handle<B: Backend>(
    call: &Checked<urDeviceCreateWithNativeHandle>,
) -> Result {
    let adapter = call.hAdapter().object::<B>()?;
    let properties = call.pProperties().optional();
    let ownership = interop::ownership(properties.map(|given| given.isNativeHandleOwned));
    let device = Device::from_native(adapter, call.hNativeDevice().native_or_zero(ownership))?;
    Heap::get().expose();
    device.retain_if_counted();
    call.phDevice().set(device.handle());
    Ok(())
}

pub fn get_global_timestamps<B: Backend>(call: &Checked<urDeviceGetGlobalTimestamps>) -> Result {
    let clocks = call.hDevice().object::<B>()?.backend.read_clocks()?;
    call.pDeviceTimestamp().set(clocks.device);
    call.pHostTimestamp().set(clocks.host);
    Ok(())
}

pub fn wait<B: Backend>(call: &Checked<urDeviceWaitExp>) -> Result {
    ensure!(
        !crate::in_host_task(),
        UR_RESULT_ERROR_INVALID_OPERATION,
        "a host task cannot wait for the whole device, whose work it is part of; wait for an event \
         instead"
    );
    crate::callback::before_waiting();
    call.hDevice().object::<B>()?.backend.wait_until_idle()?;
    Heap::get().after_wait();
    Ok(())
}

pub fn enable_peer_access<B: Backend>(call: &Checked<urUsmP2PEnablePeerAccessExp>) -> Result {
    let device = call.commandDevice().object::<B>()?;
    let peer = call.peerDevice().object::<B>()?;
    device.backend.peer_access()?.enable(&peer.backend)
}

pub fn disable_peer_access<B: Backend>(call: &Checked<urUsmP2PDisablePeerAccessExp>) -> Result {
    let device = call.commandDevice().object::<B>()?;
    let peer = call.peerDevice().object::<B>()?;
    device.backend.peer_access()?.disable(&peer.backend)
}

pub fn get_peer_info<B: Backend>(call: &Checked<urUsmP2PPeerAccessGetInfoExp>) -> Result {
    let device = call.commandDevice().object::<B>()?;
    let peer = call.peerDevice().object::<B>()?;
    let access = device.backend.peer_access()?;
    answer!(call, |reply| access.info(
        &peer.backend,
        call.propName,
        reply
    ))
}
