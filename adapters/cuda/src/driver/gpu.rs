//! A CUDA device, and the queries about it that need no context.

use super::api::cuda;
use cudarc::driver::sys::{CUdevice, CUdevice_P2PAttribute, CUdevice_attribute, CUuuid};
use std::ffi::{CStr, CString, c_int};
use std::fmt;
use ur_adapter_sdk::Result;

/// The most that we take of a name. Its buffer has one byte more, which stays NUL.
const TEXT_BYTES: usize = 255;

/// A device's ordinal. The driver checks it in every call, so any number is safe.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gpu(pub(super) CUdevice);

impl Gpu {
    pub fn all() -> Result<Vec<Self>> {
        let mut count = 0;
        // SAFETY: the call only writes `count`.
        unsafe { cuda().cuDeviceGetCount(&mut count) }.check()?;
        let mut all = Vec::new();
        for index in 0..count {
            let mut device = 0;
            // SAFETY: the call only writes `device`.
            unsafe { cuda().cuDeviceGet(&mut device, index) }.check()?;
            all.push(Self(device));
        }
        Ok(all)
    }

    pub fn from_native(native: usize) -> Self {
        Self(native as CUdevice)
    }

    pub fn native(self) -> usize {
        self.0 as usize
    }

    pub fn attribute(self, which: CUdevice_attribute) -> Result<usize> {
        let mut value = 0;
        // SAFETY: the call only writes `value`.
        unsafe { cuda().cuDeviceGetAttribute(&mut value, which, self.0) }.check()?;
        Ok(value as usize)
    }

    pub fn peer_attribute(self, peer: Self, which: CUdevice_P2PAttribute) -> Result<i32> {
        let mut value = 0;
        // SAFETY: the call only writes `value`.
        unsafe { cuda().cuDeviceGetP2PAttribute(&mut value, which, self.0, peer.0) }.check()?;
        Ok(value)
    }

    pub fn name(self) -> Result<CString> {
        let mut text = [0u8; TEXT_BYTES + 1];
        let start = text.as_mut_ptr().cast();
        // SAFETY: the call writes at most `TEXT_BYTES`, and `text` has more.
        unsafe { cuda().cuDeviceGetName(start, TEXT_BYTES as c_int, self.0) }.check()?;
        Ok(until_nul(&text))
    }

    pub fn pci_bus_id(self) -> Result<CString> {
        let mut text = [0u8; TEXT_BYTES + 1];
        let start = text.as_mut_ptr().cast();
        // SAFETY: the call writes at most `TEXT_BYTES`, and `text` has more.
        unsafe { cuda().cuDeviceGetPCIBusId(start, TEXT_BYTES as c_int, self.0) }.check()?;
        Ok(until_nul(&text))
    }

    pub fn uuid(self) -> Result<[u8; 16]> {
        let mut uuid = CUuuid { bytes: [0; 16] };
        // SAFETY: the call only writes `uuid`.
        unsafe { cuda().cuDeviceGetUuid_v2(&mut uuid, self.0) }.check()?;
        Ok(uuid.bytes.map(|byte| byte as u8))
    }

    pub fn total_memory(self) -> Result<usize> {
        let mut bytes = 0;
        // SAFETY: the call only writes `bytes`.
        unsafe { cuda().cuDeviceTotalMem_v2(&mut bytes, self.0) }.check()?;
        Ok(bytes)
    }
}

fn until_nul(text: &[u8]) -> CString {
    CStr::from_bytes_until_nul(text).unwrap_or_default().into()
}

impl fmt::Display for Gpu {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "GPU {}", self.0)
    }
}
