//! The adapters that have been loaded, and the way from a handle to its adapter.
//!
//! Every object of an adapter starts with the same word, the address of its dispatch table. Each
//! call looks that word up in a short fixed list, with no lock. This is sound because the list only
//! grows and no adapter is ever unloaded.

use crate::report::{SkipKind, SkipReason};
use parking_lot::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use ur_api::call::{self, Call, Entry, ID_LIMIT};
use ur_api::release::oneapi::OneApi;
use ur_api::*;

/// The most adapters that one process can load.
const MOST_ADAPTERS: usize = 32;

pub struct Adapter {
    /// The first word of all of its objects.
    pub word: usize,
    pub entries: Entries,
    /// For the loader's own calls. It stays valid for as long as the process runs.
    pub handle: ur_adapter_handle_t,
    pub name: String,
    /// The release, if it is one of Intel's.
    pub intel: Option<&'static OneApi>,
}

/// An adapter's functions, by their ids.
pub struct Entries([Option<Entry>; ID_LIMIT]);

struct Slot {
    /// The adapter's word, which is written last, or 0 if the slot is free.
    word: AtomicUsize,
    /// A leaked box, or null if the slot is free.
    adapter: AtomicPtr<Adapter>,
}

/// The used slots come first. The last one stays free, so that a search needs no bounds check.
static SLOTS: [Slot; MOST_ADAPTERS + 1] = [const {
    Slot {
        word: AtomicUsize::new(0),
        adapter: AtomicPtr::new(std::ptr::null_mut()),
    }
}; MOST_ADAPTERS + 1];

impl Entries {
    /// # Safety
    /// Each entry implements the function whose id is its index, in a library that stays loaded.
    pub unsafe fn new(entries: [Option<Entry>; ID_LIMIT]) -> Self {
        Self(entries)
    }

    /// Makes the call, unless the adapter lacks its function.
    ///
    /// # Safety
    /// The arguments are valid as the API defines it, and its handles are this adapter's.
    #[inline(always)]
    pub unsafe fn call<C: Call>(&self, call: C) -> Option<ur_result_t> {
        let entry = self.0[C::FUNCTION.id.0 as usize]?;
        // SAFETY: `new` requires the entry at this id to have this function's signature, and this
        // method requires valid arguments.
        Some(unsafe { call.invoke(entry) })
    }

    /// A new reference to the adapter's own handle.
    pub fn get_handle(&self) -> Result<ur_adapter_handle_t, SkipReason> {
        let mut handle = ur_adapter_handle_t::default();
        let mut count = 0;
        let get = call::urAdapterGet {
            NumEntries: 1,
            phAdapters: &mut handle,
            pNumAdapters: &mut count,
        };
        // SAFETY: both pointers are to locals, and there is room for the one handle asked for.
        match unsafe { self.call(get) } {
            Some(UR_RESULT_SUCCESS) if check::is_plausible(handle.0) => Ok(handle),
            Some(UR_RESULT_SUCCESS) => Err(SkipReason::new(
                SkipKind::StartFailed,
                "it found no driver or device",
            )),
            Some(failure) => {
                let cause = format!("its urAdapterGet returns {failure:?}");
                Err(SkipReason::new(SkipKind::StartFailed, cause).with_result(failure))
            }
            None => Err(SkipReason::new(
                SkipKind::Incompatible,
                "it has no urAdapterGet",
            )),
        }
    }
}

impl Adapter {
    /// The adapter whose objects start with this word.
    #[inline(always)]
    pub fn owning(word: usize) -> Option<&'static Self> {
        let mut next = SLOTS.as_ptr();
        loop {
            // SAFETY: the loop ends at the first free slot, and the last slot is always free.
            let slot = unsafe { &*next };
            match slot.word.load(Acquire) {
                // SAFETY: the pointer is null or a leaked box.
                known if known == word => return unsafe { slot.adapter.load(Acquire).as_ref() },
                0 => return None,
                _ => next = next.wrapping_add(1),
            }
        }
    }

    /// Makes calls on this adapter's handles reach it. An adapter that is known already is returned
    /// as it is.
    pub fn register(
        name: &str,
        entries: Entries,
        intel: Option<&'static OneApi>,
    ) -> Result<&'static Self, SkipReason> {
        // Two threads that took the same slot could pair one's word with the other's adapter.
        static REGISTERING: Mutex<()> = Mutex::new(());

        let handle = entries.get_handle()?;
        // SAFETY: the adapter has just returned this handle, so it points to one of its objects.
        let word = unsafe { *handle.0.cast::<usize>() };
        // Intel's adapters shut their driver down with the last reference, and not all can start it
        // again, so the loader keeps this one. A plugin's handle outlives its references.
        if intel.is_none() {
            // SAFETY: this is the reference that `get_handle` took.
            unsafe { entries.call(call::urAdapterRelease { hAdapter: handle }) };
        }

        let _registering = REGISTERING.lock();
        if let Some(known) = Self::owning(word) {
            return Ok(known);
        }
        let usable_slots = &SLOTS[..MOST_ADAPTERS];
        let Some(slot) = usable_slots
            .iter()
            .find(|slot| slot.word.load(Relaxed) == 0)
        else {
            let cause = format!("{MOST_ADAPTERS} adapters are loaded already");
            return Err(SkipReason::new(SkipKind::TooMany, cause));
        };
        let adapter = Box::leak(Box::new(Self {
            word,
            entries,
            handle,
            name: name.into(),
            intel,
        }));
        slot.adapter.store(adapter, Release);
        slot.word.store(word, Release);
        Ok(adapter)
    }
}
