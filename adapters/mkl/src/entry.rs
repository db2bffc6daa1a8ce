//! The exported symbols, and what each does with its call.
//!
//! An entry point only notes its index and jumps to [`enter`], which saves the argument registers.
//! [`dispatch`] then serves the call, or names a function for `enter` to jump to with the registers
//! and the stack as they were: oneMKL's own, or the one that throws an exception.

use crate::cxx::arguments::{Cursor, Parameter, Registers};
use crate::cxx::descriptor::{Class, Descriptor, NUMBERS};
use crate::cxx::exception::Exception;
use crate::cxx::sycl::{Dependencies, Event, Queue};
use crate::cxx::symbols::{self, Cached};
use crate::error::{Error, Result, without_panics};
use crate::flags::Layout;
use crate::job::{self, Job, Routine};
use crate::nvidia::Gpu;
use crate::reader::{Form, Handle, Reader};
use crate::{dft, sparse};
use smallvec::SmallVec;
use std::ffi::c_int;
use std::ptr::with_exposed_provenance_mut;
use ur_api::plugin::abi_stable::std_types::{ROption, RStr, RString};
use ur_api::routine::{Issuer, Redeemed, Ticket};

struct Entry {
    symbol: &'static str,
    name: &'static str,
    action: Action,
}

/// What a symbol does on one of our GPUs.
enum Action {
    Run(Run),
    /// Scratchpads are not used, since memory is taken in the stream's order as it is needed.
    SizeScratchpad,
    Refuse {
        returns_event: bool,
    },
    RefuseBuffers,
    ReleaseMatrix,
    Dft(Class, Method),
}

struct Run {
    routine: Routine,
    form: Form,
    layout: Layout,
    parameters: &'static [Parameter],
}

/// A member of a DFT descriptor, or a function that takes one.
#[derive(Clone, Copy)]
enum Method {
    Commit,
    GetValue,
    SetWorkspace,
    Assign,
    Destroy,
    Compute { is_forward: bool, is_in_place: bool },
    ComputeOnBuffers,
}

const fn run(
    routine: Routine,
    form: Form,
    layout: Layout,
    parameters: &'static [Parameter],
) -> Action {
    Action::Run(Run {
        routine,
        form,
        layout,
        parameters,
    })
}

macro_rules! entry_points {
    ($($index:literal $symbol:literal $name:literal $action:expr;)*) => {
        pub const COUNT: usize = [$($index),*].len();

        /// These are sorted by their symbols.
        pub static ENTRIES: [Entry; COUNT] = [$(Entry {
            symbol: $symbol,
            name: concat!("oneapi::mkl::", $name),
            action: $action,
        }),*];

        $(const _: () = {
            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn entry_point() {
                // No call passes anything in r11.
                std::arch::naked_asm!(concat!("mov r11d, ", $index), "jmp {}", sym enter)
            }
        };)*
    };
}

mod generated {
    use super::{Action::*, Class, Entry, Method::*, enter, run};
    use crate::cxx::arguments::Parameter::{self, *};
    use crate::flags::Layout::*;
    use crate::reader::Form::*;
    use crate::routines::*;
    use crate::types::Type::*;

    include!("generated/entries.rs");
}

use generated::{COUNT, ENTRIES};

/// Saves the registers in the layout of [`Registers`], and calls [`dispatch`].
#[unsafe(naked)]
unsafe extern "C" fn enter() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "sub rsp, 120",
        ".cfi_def_cfa_offset 128",
        "mov [rsp], rdi; mov [rsp + 8], rsi; mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx; mov [rsp + 32], r8; mov [rsp + 40], r9",
        ".irp index, 0, 1, 2, 3, 4, 5, 6, 7",
        r"movq qword ptr [rsp + 48 + 8 * \index], xmm\index",
        ".endr",
        "mov [rsp + 112], rax",
        "mov rdi, rsp",
        "lea rsi, [rsp + 128]",
        "mov edx, r11d",
        "call {dispatch}",
        "mov r11, rax",
        "mov rdi, [rsp]; mov rsi, [rsp + 8]; mov rdx, [rsp + 16]",
        "mov rcx, [rsp + 24]; mov r8, [rsp + 32]; mov r9, [rsp + 40]",
        ".irp index, 0, 1, 2, 3, 4, 5, 6, 7",
        r"movq xmm\index, qword ptr [rsp + 48 + 8 * \index]",
        ".endr",
        "mov rax, [rsp + 112]",
        "add rsp, 120",
        ".cfi_def_cfa_offset 8",
        "test r11, r11",
        "jz 2f",
        "jmp r11",
        "2: ret",
        ".cfi_endproc",
        dispatch = sym dispatch,
    )
}

/// How a call goes on.
enum Next {
    /// The call has been served, and this is its result, if it has one.
    Return(usize),
    Forward,
}

/// Returns the function that `enter` jumps to, or 0 if it returns. libsycl's exceptions pass through.
///
/// # Safety
/// The registers and the stack hold a call of the entry point with this index.
unsafe extern "C-unwind" fn dispatch(
    registers: &mut Registers,
    stack: *const usize,
    index: u16,
) -> usize {
    static IN_ONEMKL: [Cached; COUNT] = [const { Cached::new() }; COUNT];
    let entry = &ENTRIES[usize::from(index)];
    // SAFETY: the cursor is at the start of this entry point's arguments.
    let next = unsafe { serve(index, &mut Cursor::new(registers, stack)) };
    let target = next.and_then(|next| match next {
        Next::Forward => IN_ONEMKL[usize::from(index)].get(|| symbols::find(entry.symbol)),
        Next::Return(result) => {
            registers.rax = result;
            Ok(0)
        }
    });
    target.unwrap_or_else(|error| {
        let exception = Exception::new(entry.name, &error).and_then(Exception::into_throw);
        let Ok((throw, arguments)) = exception else {
            // Without oneMKL the dynamic linker would have ended the program too.
            eprintln!("{}: {error}; is oneMKL loaded?", entry.name);
            std::process::abort();
        };
        registers.integers[..arguments.len()].copy_from_slice(&arguments);
        throw
    })
}

/// # Safety
/// The next argument is a reference to a `T`, which lives during the call.
unsafe fn reference<'a, T>(cursor: &mut Cursor<'a>) -> &'a T {
    // SAFETY: a reference is one word, and is valid.
    unsafe { &*with_exposed_provenance_mut(cursor.word()) }
}

/// # Safety
/// `place` is the room that the caller has passed for its `sycl::event`.
unsafe fn return_event(place: usize, event: Event) -> Next {
    // SAFETY: the room holds no object yet.
    unsafe { with_exposed_provenance_mut::<Event>(place).write(event) };
    Next::Return(place)
}

/// # Safety
/// The cursor is at the start of a call of the entry point with this index.
unsafe fn serve(index: u16, cursor: &mut Cursor) -> Result<Next> {
    let action = &ENTRIES[usize::from(index)].action;
    let returns_event = match *action {
        // SAFETY: the cursor is at the start of this method's arguments.
        Action::Dft(class, method) => return unsafe { serve_dft(index, class, method, cursor) },
        Action::Run(_) | Action::ReleaseMatrix => true,
        Action::Refuse { returns_event } => returns_event,
        Action::SizeScratchpad | Action::RefuseBuffers => false,
    };
    // SAFETY: each of these routines takes its queue first, behind the room for its event if it has
    // one. The generator has taken a routine's further parameters from its symbol, and the last is
    // its dependencies. `release_matrix_handle` takes a pointer to a handle, which may be null.
    unsafe {
        let event_place = if returns_event { cursor.word() } else { 0 };
        let queue: &Queue = reference(cursor);
        if !queue.takes_tickets()? {
            return Ok(Next::Forward);
        }
        match action {
            Action::Run(run) => {
                let arguments = cursor.arguments(run.parameters);
                let after: &Dependencies = reference(cursor);
                let reader = Reader::new(&arguments, run.form, run.layout);
                let job = without_panics(|| prepare(index, run, reader))?;
                Ok(return_event(event_place, job.submit(queue, after)?))
            }
            Action::SizeScratchpad => Ok(Next::Return(1)),
            Action::ReleaseMatrix => {
                if let Some(&handle) = with_exposed_provenance_mut::<usize>(cursor.word()).as_ref()
                {
                    sparse::forget(Handle(handle));
                }
                Ok(Next::Forward)
            }
            Action::RefuseBuffers => Err(no_buffers()),
            _ => Err(Error::Unimplemented(
                "it does not run on NVIDIA GPUs; give it a queue of another device".into(),
            )),
        }
    }
}

fn no_buffers() -> Error {
    Error::Unimplemented(
        "on NVIDIA GPUs it takes only USM; pass pointers instead of buffers".into(),
    )
}

fn prepare(entry: u16, run: &Run, mut reader: Reader) -> Result<Job> {
    let has_scratchpad = ENTRIES[usize::from(entry)].name.contains("::lapack::");
    let mut parts = SmallVec::new();
    reader.each_group(if has_scratchpad { 2 } else { 0 }, |reader| {
        parts.push((run.routine.prepare)(reader)?);
        Ok(())
    })?;
    for library in run.routine.libraries {
        library.load()?;
    }
    Ok(Job {
        entry,
        parts,
        named: reader.named,
        is_batch: run.form != Form::Single,
        waits: run.routine.waits,
    })
}

/// # Safety
/// The cursor is at the start of a call of this method.
unsafe fn serve_dft(entry: u16, class: Class, method: Method, cursor: &mut Cursor) -> Result<Next> {
    // SAFETY: each method takes the descriptor first, behind the room for its event if it has one.
    // Each arm then reads the parameters that `dft.hpp` declares for its method.
    unsafe {
        let returns_event = matches!(method, Method::Compute { .. });
        let event_place = if returns_event { cursor.word() } else { 0 };
        let this = cursor.word();
        let descriptor = Descriptor::at(this, class);
        if let Method::Commit = method {
            let queue: &Queue = reference(cursor);
            if queue.takes_tickets()? {
                return dft::commit(descriptor, queue).map(|()| Next::Return(0));
            }
            dft::forget(descriptor);
        }
        let Some(committed) = dft::find(descriptor) else {
            return Ok(Next::Forward);
        };
        match method {
            Method::Compute {
                is_forward,
                is_in_place,
            } => {
                let from = cursor.word();
                let to = if is_in_place { from } else { cursor.word() };
                let job = committed.job(entry, is_forward, from, to)?;
                let event = job.submit(&committed.queue, reference(cursor))?;
                Ok(return_event(event_place, event))
            }
            Method::ComputeOnBuffers => Err(no_buffers()),
            Method::SetWorkspace => Ok(Next::Return(0)),
            Method::GetValue => {
                let setting = cursor.word() as c_int;
                match cursor.word() {
                    0 => return Ok(Next::Forward),
                    to if setting == NUMBERS.commit_status => {
                        with_exposed_provenance_mut::<c_int>(to)
                            .write(committed.status(descriptor)?);
                    }
                    to if NUMBERS.workspace_bytes.contains(&setting) => {
                        with_exposed_provenance_mut::<i64>(to).write(0);
                    }
                    _ => return Ok(Next::Forward),
                }
                Ok(Next::Return(0))
            }
            Method::Assign if cursor.word() == this => Ok(Next::Forward),
            Method::Assign | Method::Destroy | Method::Commit => {
                dft::forget(descriptor);
                Ok(Next::Forward)
            }
        }
    }
}

#[unsafe(export_name = "urxRoutineIssuer")]
static ISSUER: Issuer = Issuer {
    name,
    redeem,
    refusal,
};

extern "C" fn name(ticket: Ticket) -> ROption<RStr<'static>> {
    let entry = ENTRIES.get(usize::from(ticket.routine()));
    entry.map(|entry| entry.name.into()).into()
}

/// # Safety
/// `stream` is a live CUDA stream, whose context is current.
unsafe extern "C" fn redeem(ticket: Ticket, stream: usize) -> Redeemed {
    // SAFETY: the stream stays so during this call, and the `Gpu` ends with it.
    job::redeem(ticket, || unsafe { Gpu::open(stream) })
}

extern "C" fn refusal(symbol: RStr) -> ROption<RString> {
    let Ok(index) = ENTRIES.binary_search_by_key(&symbol.as_str(), |entry| entry.symbol) else {
        return ROption::RNone;
    };
    let Entry { name, action, .. } = &ENTRIES[index];
    let refusal = match action {
        Action::Refuse { .. } => Some(name.trim_end_matches("_scratchpad_size").into()),
        Action::RefuseBuffers | Action::Dft(_, Method::ComputeOnBuffers) => {
            Some(format!("{name}, on buffers").into())
        }
        _ => None,
    };
    refusal.into()
}
