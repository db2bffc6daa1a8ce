//! How a library's routine, such as a matrix product, takes its place in a SYCL queue.
//!
//! The library keeps the routine's work under a [`Ticket`], and asks libsycl to set one byte at the
//! ticket's address. libsycl resolves the dependencies and makes the event, as for any fill. The
//! adapter recognises the address, and has the library queue its work on the stream instead.
//!
//! This is an agreement among the libraries of one installation, and no public interface.

use abi_stable::std_types::{ROption, RResult, RStr, RString, RVec};
use std::ffi::CStr;
use std::sync::OnceLock;

/// A device whose queues take tickets lists this among its extensions.
pub const EXTENSION: &str = "urx_library_routines";

/// The file of the library that serves oneMKL's routines, in the installed `lib`.
pub const MKL_LIBRARY: &str = "libur_mkl.so.0";

/// The library exports its [`Issuer`] under this name.
const ISSUER_SYMBOL: &CStr = c"urxRoutineIssuer";

/// No x86-64 address starts with these bits, so a ticket is never real memory.
const TAG: usize = 0x7ec7;
const TAG_SHIFT: u32 = 48;
const ROUTINE_SHIFT: u32 = 32;

/// The functions of the library that issues tickets.
#[repr(C)]
pub struct Issuer {
    /// The name of a ticket's routine, also after it has run.
    pub name: extern "C" fn(Ticket) -> ROption<RStr<'static>>,
    /// Queues a ticket's work on a CUDA stream, whose context is current.
    pub redeem: unsafe extern "C" fn(Ticket, stream: usize) -> Redeemed,
    /// The name of the routine that this symbol is, if the library refuses it.
    pub refusal: extern "C" fn(symbol: RStr) -> ROption<RString>,
}

/// What has become of a ticket. Some of its work may be queued even after a failure.
#[repr(C)]
pub struct Redeemed {
    /// The failure, if the routine's caller is no longer there to be told.
    pub outcome: RResult<(), RString>,
    /// The addresses that the routine was given.
    pub addresses: RVec<usize>,
    /// Whether it was also given tables of addresses, which may lead anywhere.
    pub has_tables: bool,
}

impl Issuer {
    /// The issuer in the process's global scope, where the preloaded library puts it.
    fn of_process() -> Option<&'static Self> {
        static FOUND: OnceLock<&Issuer> = OnceLock::new();
        if let Some(found) = FOUND.get() {
            return Some(found);
        }
        // SAFETY: the process's global scope is always there to be searched.
        let found = unsafe { Self::in_scope(libc::RTLD_DEFAULT) }?;
        Some(FOUND.get_or_init(|| found))
    }

    /// The issuer that `dlsym` finds through this handle.
    ///
    /// # Safety
    /// `dlsym` takes the handle, and its libraries are never unloaded.
    pub unsafe fn in_scope(handle: *mut libc::c_void) -> Option<&'static Self> {
        // SAFETY: only our library has a symbol of this name, and it is a constant `Issuer`.
        unsafe {
            libc::dlsym(handle, ISSUER_SYMBOL.as_ptr())
                .cast::<Self>()
                .as_ref()
        }
    }
}

/// An address that stands for one call of a routine.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(usize);

impl Ticket {
    /// The ticket for a call of the issuer's routine with this number.
    pub fn new(routine: u16, call: u32) -> Self {
        Self(TAG << TAG_SHIFT | usize::from(routine) << ROUTINE_SHIFT | call as usize)
    }

    /// The ticket that this address is, if it is one.
    #[inline(always)]
    pub fn at(address: usize) -> Option<Self> {
        (address >> TAG_SHIFT == TAG).then_some(Self(address))
    }

    /// What libsycl is given as the fill's target.
    pub fn address(self) -> usize {
        self.0
    }

    /// The issuer's number for the routine.
    pub fn routine(self) -> u16 {
        (self.0 >> ROUTINE_SHIFT) as u16
    }

    /// The routine's name in C++, unless nobody has issued such a ticket.
    pub fn name(self) -> Option<&'static str> {
        let name = (Issuer::of_process()?.name)(self);
        name.into_option().map(|name| name.as_str())
    }

    /// Has the routine queue its work. It returns `None` if the process has no issuer.
    ///
    /// # Safety
    /// `stream` is a live CUDA stream, whose context is current.
    pub unsafe fn redeem(self, stream: usize) -> Option<Redeemed> {
        // SAFETY: the stream is as the issuer needs it, and the issuer looks the ticket up.
        Some(unsafe { (Issuer::of_process()?.redeem)(self, stream) })
    }
}
