//! The few functions of libsycl that put a routine into a queue.

use super::symbols::Function;
use crate::error::Result;
use parking_lot::Mutex;
use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, Ordering};
use ur_api::routine::{self, Ticket};

const NVIDIA_VENDOR_ID: u32 = 0x10de;

// A function that returns a class gets the place for it as its first argument, before `this`.
static GET_DEVICE: Function<unsafe extern "C-unwind" fn(&mut Shared, &Queue)> =
    Function::new("_ZNK4sycl3_V15queue10get_deviceEv");
static GET_STATE: Function<unsafe extern "C-unwind" fn(&Queue) -> c_int> =
    Function::new("_ZNK4sycl3_V15queue20ext_oneapi_get_stateEv");
static VENDOR_ID: Function<unsafe extern "C-unwind" fn(&Shared) -> u32> = Function::new(
    "_ZNK4sycl3_V16device13get_info_implINS0_4info6device9vendor_idEEENS0_6detail11ABINeutralT\
     INS6_19is_device_info_descIT_E11return_typeEE4typeEv",
);
/// Its view of a string is a pointer in 2025.3, and has the length too in later releases.
static HAS_EXTENSION: Function<unsafe extern "C-unwind" fn(&Shared, *const c_char, usize) -> bool> =
    Function::new("_ZNK4sycl3_V16device13has_extensionENS0_6detail11string_viewE");
static MEMSET: Function<Memset> = Function::new(
    "_ZN4sycl3_V15queue6memsetEPvimRKSt6vectorINS0_5eventESaIS4_EERKNS0_6detail13code_locationE",
);
static WAIT: Function<unsafe extern "C-unwind" fn(&Event)> =
    Function::new("_ZN4sycl3_V15event4waitEv");

type Memset =
    unsafe extern "C-unwind" fn(&mut Event, &Queue, usize, c_int, usize, &Dependencies, &Location);

/// Room for a `code_location`, which is empty if it is all zeroes.
type Location = [usize; 4];

/// The program's `std::vector<sycl::event>`, which is only passed on.
#[repr(C)]
pub struct Dependencies(super::Vector<Event>);

/// A `std::shared_ptr`. With no counts it is a bare pointer, as a device is from 2026.0 on.
#[repr(C)]
struct Shared {
    object: *mut c_void,
    counts: *const Counts,
}

/// libstdc++'s `_Sp_counted_base`.
#[repr(C)]
struct Counts {
    methods: &'static CountMethods,
    owners: AtomicI32,
    /// The weak pointers, and one more while there are owners.
    observers: AtomicI32,
}

#[repr(C)]
struct CountMethods {
    destructors: [usize; 2],
    destroy_object: unsafe extern "C" fn(*const Counts),
    destroy_counts: unsafe extern "C" fn(*const Counts),
}

// SAFETY: the counts are atomic, and SYCL lets any threads use a queue, a device or an event.
unsafe impl Send for Shared {}
// SAFETY: as above, also when they do so at once.
unsafe impl Sync for Shared {}

impl Shared {
    const NULL: Self = Self {
        object: null_mut(),
        counts: null(),
    };

    fn counts(&self) -> Option<&Counts> {
        // SAFETY: the counts live as long as any owner does.
        unsafe { self.counts.as_ref() }
    }
}

impl Clone for Shared {
    fn clone(&self) -> Self {
        if let Some(counts) = self.counts() {
            counts.owners.fetch_add(1, Ordering::Relaxed);
        }
        Self { ..*self }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let Some(counts) = self.counts() else {
            return;
        };
        if counts.owners.fetch_sub(1, Ordering::AcqRel) != 1 {
            return;
        }
        // SAFETY: this was the last owner.
        unsafe { (counts.methods.destroy_object)(self.counts) };
        if counts.observers.fetch_sub(1, Ordering::AcqRel) == 1 {
            // SAFETY: nothing refers to the counts any more.
            unsafe { (counts.methods.destroy_counts)(self.counts) };
        }
    }
}

#[repr(transparent)]
#[derive(Clone)]
pub struct Queue(Shared);

#[repr(transparent)]
pub struct Event(Shared);

impl Queue {
    /// Whether its device is a GPU of our CUDA adapter, on either of its platforms.
    pub fn takes_tickets(&self) -> Result<bool> {
        /// Each NVIDIA device that has been asked. Keeping it keeps its address from being reused.
        static ANSWERS: Mutex<Vec<(Shared, bool)>> = Mutex::new(Vec::new());

        let mut device = Shared::NULL;
        // SAFETY: the queue is live, and the device has room for either of its layouts.
        unsafe { GET_DEVICE.get()?(&mut device, self) };
        // SAFETY: the device is live.
        if unsafe { VENDOR_ID.get()?(&device) } != NVIDIA_VENDOR_ID {
            return Ok(false);
        }
        let is_same = |(known, _): &&(Shared, bool)| known.object == device.object;
        if let Some((_, answer)) = ANSWERS.lock().iter().find(is_same) {
            return Ok(*answer);
        }
        // Another driver, such as NVIDIA's OpenCL, may offer the same GPU.
        let name = CString::new(routine::EXTENSION).unwrap_or_default();
        // SAFETY: the device is live, and the name has this length and ends in a NUL.
        let answer = unsafe { HAS_EXTENSION.get()?(&device, name.as_ptr(), name.count_bytes()) };
        ANSWERS.lock().push((device, answer));
        Ok(answer)
    }

    /// Whether its commands go into a graph, and do not run.
    pub fn is_recording(&self) -> Result<bool> {
        // SAFETY: the queue is live.
        Ok(unsafe { GET_STATE.get()?(self) } != 0)
    }

    /// Queues the fill that stands for a routine. libsycl passes it to the adapter in this call, or
    /// on another thread once a host task that it depends on has ended.
    pub fn submit(&self, ticket: Ticket, after: &Dependencies) -> Result<Event> {
        let mut event = Event(Shared::NULL);
        // SAFETY: the objects are live, and libsycl does not follow the address of a fill.
        unsafe { MEMSET.get()?(&mut event, self, ticket.address(), 0, 1, after, &[0; 4]) };
        Ok(event)
    }
}

impl Event {
    pub fn wait(&self) -> Result {
        // SAFETY: the event is live.
        unsafe { WAIT.get()?(self) };
        Ok(())
    }
}
