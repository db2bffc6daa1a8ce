//! The adapters that have been loaded. None is ever unloaded, so a handle always finds its own.

use crate::release::Release;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release as Publish};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use ur_api::call::{self, Call, Entry, ID_LIMIT};
use ur_api::*;

/// The most adapters that one process can load.
const LIMIT: usize = 32;

pub struct Adapter {
    /// The first word of all of its objects.
    pub word: usize,
    pub entries: Entries,
    /// For the loader's own calls. It stays valid for as long as the process runs.
    pub handle: ur_adapter_handle_t,
    pub name: String,
    /// The release, if it is one of Intel's.
    pub intel: Option<Release>,
}

pub struct Entries(pub [Option<Entry>; ID_LIMIT]);

/// Each adapter beside its word, which is written last. The free slots follow, all zero.
static LOADED: [(AtomicUsize, AtomicPtr<Adapter>); LIMIT + 1] =
    [const { (AtomicUsize::new(0), AtomicPtr::new(std::ptr::null_mut())) }; LIMIT + 1];

impl Entries {
    /// # Safety
    /// The arguments are valid as the API defines it.
    #[inline(always)]
    pub unsafe fn call<C: Call>(&self, call: C) -> Option<ur_result_t> {
        // SAFETY: the entry is stored under this function's id.
        self.0[C::FUNCTION.id.0 as usize].map(|entry| unsafe { call.invoke(entry) })
    }

    /// A new reference to the adapter's own handle.
    pub fn get_handle(&self) -> Result<ur_adapter_handle_t, String> {
        let (mut handle, mut count) = (ur_adapter_handle_t::default(), 0);
        // SAFETY: there is room for one handle.
        match unsafe {
            self.call(call::urAdapterGet {
                NumEntries: 1,
                phAdapters: &mut handle,
                pNumAdapters: &mut count,
            })
        } {
            Some(UR_RESULT_SUCCESS) if check::is_plausible(handle.0) => Ok(handle),
            Some(UR_RESULT_SUCCESS) => Err("it found no driver or device".into()),
            Some(failure) => Err(format!("its urAdapterGet returns {failure:?}")),
            None => Err("it has no urAdapterGet".into()),
        }
    }
}

impl Adapter {
    #[inline(always)]
    pub fn owning(word: usize) -> Option<&'static Self> {
        let mut slot = LOADED.as_ptr();
        // SAFETY: the last slot stays free, which ends the loop, and a pointer is null or a leaked box.
        unsafe {
            loop {
                match (*slot).0.load(Acquire) {
                    known if known == word => return (*slot).1.load(Acquire).as_ref(),
                    0 => return None,
                    _ => slot = slot.add(1),
                }
            }
        }
    }

    /// One thread at a time calls this.
    pub fn register(
        name: &str,
        entries: Entries,
        intel: Option<Release>,
    ) -> Result<&'static Self, String> {
        let handle = entries.get_handle()?;
        // SAFETY: the handle points to an object, and the reference is ours to release.
        let word = unsafe {
            let word = *handle.0.cast::<usize>();
            // Intel's adapters shut their driver down with the last reference, and not all can start it again.
            if intel.is_none() {
                entries.call(call::urAdapterRelease { hAdapter: handle });
            }
            word
        };
        if let Some(known) = Self::owning(word) {
            return Ok(known);
        }
        let free = LOADED[..LIMIT]
            .iter()
            .find(|slot| slot.0.load(Relaxed) == 0)
            .ok_or(format!("{LIMIT} adapters are loaded already"))?;
        let adapter = Box::leak(Box::new(Self {
            word,
            entries,
            handle,
            name: name.into(),
            intel,
        }));
        free.1.store(adapter, Publish);
        free.0.store(word, Publish);
        Ok(adapter)
    }
}
