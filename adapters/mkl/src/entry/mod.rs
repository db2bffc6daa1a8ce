//! The exported symbols, and what each does with its call.

mod descriptor;

use crate::cxx::arguments::{Cursor, Parameter};
use crate::cxx::descriptor::Class;
use crate::cxx::exception::Exception;
use crate::cxx::sycl::{Dependencies, Event, Queue};
use crate::cxx::symbols::{self, Cached};
use crate::cxx::trampoline::{Registers, entry_point, trampoline};
use crate::error::{Error, Result, without_panics};
use crate::flags::Layout;
use crate::job::{self, Job, Routine};
use crate::nvidia::Gpu;
use crate::reader::{Form, Handle, Reader};
use crate::sparse;
use descriptor::Method;
use smallvec::SmallVec;
use std::mem::MaybeUninit;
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
    /// A property is only a hint, and oneMKL would find the handle empty.
    SetMatrixProperty,
    Dft(Class, Method),
}

struct Run {
    routine: Routine,
    form: Form,
    layout: Layout,
    parameters: &'static [Parameter],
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

        $(entry_point!($symbol, $index => enter);)*
    };
}

mod generated {
    use super::{Action::*, Class, Entry, Method::*, enter, entry_point, run};
    use crate::cxx::arguments::Parameter::{self, *};
    use crate::flags::Layout::*;
    use crate::reader::Form::*;
    use crate::routines::*;
    use crate::types::Type::*;

    include!("../generated/entries.rs");
}

use generated::{COUNT, ENTRIES};

trampoline!(enter => dispatch);

/// How a call goes on.
enum Next {
    /// The call has been served, and this is its result, if it has one.
    Return(usize),
    Forward,
}

/// Returns the function that `enter` jumps to, or 0 if it returns. libsycl's exceptions pass
/// through.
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
/// The cursor is at the start of a call of the entry point with this index.
unsafe fn serve(index: u16, cursor: &mut Cursor) -> Result<Next> {
    let action = &ENTRIES[usize::from(index)].action;
    let returns_event = match *action {
        Action::Dft(class, method) => {
            // SAFETY: the cursor is at the start of this method's arguments.
            return unsafe { descriptor::serve(index, class, method, cursor) };
        }
        Action::SetMatrixProperty => {
            // SAFETY: it takes the handle first, and returns nothing.
            let is_ours = sparse::has_matrix(Handle(unsafe { cursor.word() }));
            return Ok(if is_ours {
                Next::Return(0)
            } else {
                Next::Forward
            });
        }
        Action::Run(_) | Action::ReleaseMatrix => true,
        Action::Refuse { returns_event } => returns_event,
        Action::SizeScratchpad | Action::RefuseBuffers => false,
    };
    // SAFETY: each of these routines takes its queue first, behind the room for its event if it has
    // one. The generator has taken a routine's further parameters from its symbol, and the last is
    // its dependencies. `release_matrix_handle` takes a pointer to a handle, which may be null.
    unsafe {
        let event_place = returns_event.then(|| cursor.event_place());
        let queue: &Queue = cursor.reference();
        if !queue.takes_tickets()? {
            return Ok(Next::Forward);
        }
        match action {
            Action::Run(run) => {
                let arguments = cursor.arguments(run.parameters);
                let after: &Dependencies = cursor.reference();
                let reader = Reader::new(&arguments, run.form, run.layout);
                let job = without_panics(|| prepare(index, run, reader))?;
                Ok(returning(job.submit(queue, after)?, event_place))
            }
            Action::SizeScratchpad => Ok(Next::Return(1)),
            Action::ReleaseMatrix => {
                if let Some(&mut handle) = cursor.pointer() {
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

fn returning(event: Event, place: Option<&mut MaybeUninit<Event>>) -> Next {
    // The caller expects the address of its event back.
    Next::Return(place.map_or(0, |place| std::ptr::from_mut(place.write(event)).addr()))
}

fn no_buffers() -> Error {
    Error::Unimplemented(
        "on NVIDIA GPUs it takes only USM; pass pointers instead of buffers".into(),
    )
}

fn prepare(entry: u16, run: &Run, mut reader: Reader) -> Result<Job> {
    let mut parts = SmallVec::new();
    reader.each_group(if run.routine.has_scratchpad { 2 } else { 0 }, |reader| {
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
