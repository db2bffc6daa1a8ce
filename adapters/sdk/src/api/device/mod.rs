mod info;

pub use info::get_info;

use super::adapter::Adapter;
use super::platform::Platform;
use super::prelude::*;
use crate::heap::Heap;
use backend::{Device as _, Partition, Platform as _};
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
        let (platform, parent) = (parent.platform.clone(), Some(parent.share()));
        let generation = platform.generation;
        let device = Object::of_generation(
            generation,
            Self {
                backend,
                answers: info::Answers::new(),
                parent,
                platform,
            },
        );
        let mut siblings = device.platform.sub_devices.lock();
        siblings.retain(|sibling| sibling.strong_count() > 0);
        siblings.push(Arc::downgrade(&device));
        drop(siblings);
        device
    }

    pub fn has_native(&self, native: usize) -> bool {
        self.backend.native().is_ok_and(|own| own == native)
    }

    /// This device, then its parent, and so on.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |device| {
            device.parent.as_deref().map(|parent| &**parent)
        })
    }

    /// The device with this native handle, on any platform.
    pub fn from_native(adapter: &Adapter<B>, import: backend::Import) -> Result<Ref<Self>> {
        let found = adapter
            .platforms
            .iter()
            .find_map(|platform| platform.find_device(import).transpose());
        found.unwrap_or_else(|| {
            Err(error!(
                UR_RESULT_ERROR_INVALID_DEVICE,
                "no device has the handle {:#x}", import.native
            ))
        })
    }
}

/// Looks up a list of handles.
pub unsafe fn list<B: Backend>(
    first: *const ur_device_handle_t,
    count: u32,
) -> Result<Vec<Ref<Device<B>>>> {
    items(first, count)
        .iter()
        .map(|&handle| Ok(Object::<Device<B>>::get(handle)?.share()))
        .collect()
}

pub fn backends<B: Backend>(devices: &[Ref<Device<B>>]) -> Vec<&B::Device> {
    devices.iter().map(|device| &device.backend).collect()
}

pub fn handles<B: Backend>(devices: &[Ref<Device<B>>]) -> Vec<ur_device_handle_t> {
    devices.iter().map(|device| device.handle()).collect()
}

pub unsafe fn get<B: Backend>(a: urDeviceGet) -> Result {
    let devices = Object::<Platform<B>>::get_after_fork(a.hPlatform)?.devices()?;
    let has_list = a.NumEntries == 0 || !a.phDevices.is_null();
    ensure!(
        has_list,
        UR_RESULT_ERROR_INVALID_NULL_POINTER,
        "phDevices is null, but NumEntries is not 0"
    );
    let chosen = devices
        .iter()
        .enumerate()
        .filter(|(index, device)| match a.DeviceType {
            UR_DEVICE_TYPE_ALL => true,
            UR_DEVICE_TYPE_DEFAULT => *index == 0,
            wanted => device.number(UR_DEVICE_INFO_TYPE) == u64::from(wanted.0),
        });
    hand_out(
        chosen.map(|(_, device)| device.handle()),
        a.NumEntries,
        a.phDevices,
        a.pNumDevices,
    )
}

/// Only sub-devices count references.
pub unsafe fn retain<B: Backend>(a: urDeviceRetain) -> Result {
    let device = Object::<Device<B>>::get_after_fork(a.hDevice)?;
    if device.parent.is_some() {
        device.retain();
    }
    Ok(())
}

pub unsafe fn release<B: Backend>(a: urDeviceRelease) -> Result {
    let is_root = Object::<Device<B>>::get_after_fork(a.hDevice)?
        .parent
        .is_none();
    if is_root {
        Ok(())
    } else {
        Object::<Device<B>>::release(a.hDevice)
    }
}

pub unsafe fn partition<B: Backend>(a: urDevicePartition) -> Result {
    let device = Object::<Device<B>>::get(a.hDevice)?;
    let how = match items((*a.pProperties).pProperties, (*a.pProperties).PropCount) {
        [one] if one.r#type == UR_DEVICE_PARTITION_EQUALLY => Partition::Equally(one.value.equally),
        [one] if one.r#type == UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN => {
            Partition::ByAffinityDomain(one.value.affinity_domain)
        }
        all @ [_, ..]
            if all
                .iter()
                .all(|each| each.r#type == UR_DEVICE_PARTITION_BY_COUNTS) =>
        {
            Partition::ByCounts(all.iter().map(|each| each.value.count).collect())
        }
        _ => {
            let advice = "partition equally, by one affinity domain, or by a list of counts";
            return Err(Error::new(UR_RESULT_ERROR_INVALID_VALUE, advice));
        }
    };
    let parts = device.backend.partition(&how)?;
    put(a.pNumDevicesRet, parts.len() as u32)?;
    let room = if a.phSubDevices.is_null() {
        0
    } else {
        a.NumDevices as usize
    };
    for (index, part) in parts.into_iter().take(room).enumerate() {
        let part = Device::child(device, part);
        part.retain();
        put(a.phSubDevices.add(index), part.handle())?;
    }
    Ok(())
}

pub unsafe fn select_binary<B: Backend>(a: urDeviceSelectBinary) -> Result {
    let runs = Object::<Device<B>>::get(a.hDevice)?
        .backend
        .binary_targets();
    ensure!(
        a.NumBinaries != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "there are no binaries to choose from"
    );
    let offered = || {
        let targets = items(a.pBinaries, a.NumBinaries)
            .iter()
            .map(|binary| binary.pDeviceTargetSpec);
        targets.map(|target| {
            if target.is_null() {
                UR_DEVICE_BINARY_TARGET_UNKNOWN
            } else {
                CStr::from_ptr(target)
            }
        })
    };
    match runs
        .iter()
        .find_map(|&wanted| offered().position(|target| target == wanted))
    {
        Some(index) => put(a.pSelectedBinary, index as u32),
        None => Err(error!(
            UR_RESULT_ERROR_INVALID_BINARY,
            "this device runs {runs:?}, but the program has {:?}; build it with one of those in -fsycl-targets",
            offered().collect::<Vec<_>>()
        )),
    }
}

pub unsafe fn get_native_handle<B: Backend>(a: urDeviceGetNativeHandle) -> Result {
    let device = Object::<Device<B>>::get(a.hDevice)?;
    device.platform.backend.allow_native_handles()?;
    // A CUDA device's number is all that a program needs to queue work of its own on our memory.
    Heap::get().expose();
    put_native(a.phNativeDevice, device.backend.native())
}

pub unsafe fn create_with_native_handle<B: Backend>(a: urDeviceCreateWithNativeHandle) -> Result {
    // A native device may be 0: CUDA numbers them.
    let owned = a
        .pProperties
        .as_ref()
        .is_some_and(|properties| properties.isNativeHandleOwned.into());
    let import = backend::Import {
        native: a.hNativeDevice.0,
        owned,
    };
    let device = Device::from_native(Object::<Adapter<B>>::get(a.hAdapter)?, import)?;
    Heap::get().expose();
    retain::<B>(urDeviceRetain {
        hDevice: device.handle(),
    })?;
    put(a.phDevice, device.handle())
}

pub unsafe fn get_global_timestamps<B: Backend>(a: urDeviceGetGlobalTimestamps) -> Result {
    let (device, host) = Object::<Device<B>>::get(a.hDevice)?.backend.clocks()?;
    put(a.pDeviceTimestamp, device)?;
    put(a.pHostTimestamp, host)
}

pub unsafe fn wait<B: Backend>(a: urDeviceWaitExp) -> Result {
    ensure!(
        !crate::in_host_task(),
        UR_RESULT_ERROR_INVALID_OPERATION,
        "a host task cannot wait for the whole device, whose work it is part of; wait for an event instead"
    );
    crate::callback::before_waiting();
    Object::<Device<B>>::get(a.hDevice)?
        .backend
        .wait_until_idle()?;
    Heap::get().after_wait();
    Ok(())
}

unsafe fn pair<'a, B: Backend>(
    devices: [ur_device_handle_t; 2],
) -> Result<(&'a B::Device, &'a B::Device)> {
    Ok((
        &Object::<Device<B>>::get(devices[0])?.backend,
        &Object::<Device<B>>::get(devices[1])?.backend,
    ))
}

pub unsafe fn enable_peer_access<B: Backend>(a: urUsmP2PEnablePeerAccessExp) -> Result {
    let (device, peer) = pair::<B>([a.commandDevice, a.peerDevice])?;
    device.set_peer_access(peer, true)
}

pub unsafe fn disable_peer_access<B: Backend>(a: urUsmP2PDisablePeerAccessExp) -> Result {
    let (device, peer) = pair::<B>([a.commandDevice, a.peerDevice])?;
    device.set_peer_access(peer, false)
}

pub unsafe fn get_peer_info<B: Backend>(a: urUsmP2PPeerAccessGetInfoExp) -> Result {
    let (device, peer) = pair::<B>([a.commandDevice, a.peerDevice])?;
    answer!(a, |reply| device.peer_info(peer, a.propName, reply))
}
