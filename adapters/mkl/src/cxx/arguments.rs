//! Takes a call's arguments out of its registers and its stack, as the System V ABI has put them.

use super::sycl::Event;
use super::trampoline::Registers;
use crate::flags::Mode;
use crate::types::{Number, Type};
use smallvec::SmallVec;
use std::mem::MaybeUninit;
use std::ptr::with_exposed_provenance_mut;

/// How a parameter is declared in C++.
#[derive(Clone, Copy)]
pub enum Parameter {
    Value(Type),
    /// `value_or_pointer<T>`: a value, and then a pointer that counts instead unless it is null.
    ValueOrPointer(Type),
    Pointer(Type),
    /// A pointer to pointers.
    Table(Type),
    /// A reference to a `sycl::span`.
    Span(Type),
    SpanOfPointers(Type),
    /// `blas::compute_mode`, which is an integer of this type.
    Mode(Type),
}

#[derive(Clone, Copy)]
pub enum Argument {
    Number(Number),
    Memory(Memory),
}

/// A pointer that the program has passed.
#[derive(Clone, Copy)]
pub struct Memory {
    /// For a table, this is the type that its pointers point to.
    pub ty: Type,
    address: usize,
    /// Whether its elements are pointers.
    pub is_table: bool,
    /// Only a span has one.
    pub length: Option<usize>,
}

impl Memory {
    pub fn address(self) -> usize {
        self.address
    }

    /// Reads an element, unless the pointer is null. That the element is there rests on the
    /// program: this is only for what oneMKL reads on the host too, such as the sizes of each
    /// group.
    pub fn read_on_host(self, index: usize) -> Option<Number> {
        let bytes = self.ty.bytes() as usize;
        let start = std::ptr::with_exposed_provenance::<u8>(self.address);
        if start.is_null() || self.length.is_some_and(|length| index >= length) {
            return None;
        }
        let mut bits = [0; 16];
        // SAFETY: oneMKL's interface demands that the host can read this element during the call.
        bits[..bytes].copy_from_slice(unsafe {
            std::slice::from_raw_parts(start.wrapping_add(index * bytes), bytes)
        });
        Some(Number {
            ty: self.ty,
            bits: u128::from_le_bytes(bits),
        })
    }
}

/// The parameters of a routine that lie between its queue and its dependencies.
pub struct Arguments {
    pub list: SmallVec<[Argument; 20]>,
    pub mode: Mode,
}

/// Which kind of register one word of an argument goes to.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Integer,
    Float,
}

/// Reads a call's arguments in their order.
pub struct Cursor<'a> {
    integers: &'a [usize],
    floats: &'a [usize],
    stack: *const usize,
}

impl<'a> Cursor<'a> {
    /// `stack` is the first word behind the call's return address.
    pub fn new(registers: &'a Registers, stack: *const usize) -> Self {
        Self {
            integers: &registers.integers,
            floats: &registers.floats,
            stack,
        }
    }

    /// An argument of several words is passed in registers only if all of them fit.
    ///
    /// # Safety
    /// The call's next parameter has words of these classes.
    unsafe fn words<const N: usize>(&mut self, classes: [Class; N]) -> [usize; N] {
        let needed = |wanted| classes.iter().filter(|&&class| class == wanted).count();
        let is_in_registers = N <= 2
            && needed(Class::Integer) <= self.integers.len()
            && needed(Class::Float) <= self.floats.len();
        classes.map(|class| {
            let registers = match class {
                Class::Integer => &mut self.integers,
                Class::Float => &mut self.floats,
            };
            if is_in_registers && let Some(&word) = registers.split_off_first() {
                return word;
            }
            let place = self.stack;
            self.stack = place.wrapping_add(1);
            // SAFETY: the caller has put each word that is in no register on the stack, in order.
            unsafe { *place }
        })
    }

    /// # Safety
    /// The call's next parameter is a pointer, a reference or an integer.
    pub unsafe fn word(&mut self) -> usize {
        // SAFETY: those are one word of this class.
        unsafe { self.words([Class::Integer])[0] }
    }

    /// # Safety
    /// The call's next parameter is a reference to a `T`.
    pub unsafe fn reference<T>(&mut self) -> &'a T {
        // SAFETY: a reference is one word, and is valid during the call.
        unsafe { &*with_exposed_provenance_mut(self.word()) }
    }

    /// # Safety
    /// The call's next parameter is null, or points to a `T` that the call may change.
    pub unsafe fn pointer<T>(&mut self) -> Option<&'a mut T> {
        // SAFETY: a pointer is one word, and this one is null or valid during the call.
        unsafe { with_exposed_provenance_mut::<T>(self.word()).as_mut() }
    }

    /// A function that returns an event gets the room for it before all of its parameters.
    ///
    /// # Safety
    /// The cursor is at the start of such a function's call.
    pub unsafe fn event_place(&mut self) -> &'a mut MaybeUninit<Event> {
        // SAFETY: the caller has passed the address of that room, which nothing else uses yet.
        unsafe { &mut *with_exposed_provenance_mut(self.word()) }
    }

    /// # Safety
    /// The call's next parameters are these.
    pub unsafe fn arguments(&mut self, parameters: &[Parameter]) -> Arguments {
        let mut arguments = Arguments {
            list: SmallVec::new(),
            mode: Mode::default(),
        };
        for &parameter in parameters {
            // SAFETY: this is the next parameter.
            match (parameter, unsafe { self.argument(parameter) }) {
                (Parameter::Mode(_), Argument::Number(mode)) => {
                    arguments.mode = Mode(mode.bits as u64);
                }
                (_, argument) => arguments.list.push(argument),
            }
        }
        arguments
    }

    /// # Safety
    /// This is the call's next parameter.
    unsafe fn argument(&mut self, parameter: Parameter) -> Argument {
        use Class::{Float, Integer};
        let number = |ty, low: usize, high: usize| {
            let bits = low as u128 | (high as u128) << 64;
            Argument::Number(Number { ty, bits })
        };
        let is_table = matches!(
            parameter,
            Parameter::Table(_) | Parameter::SpanOfPointers(_)
        );
        let memory = |ty, address, length| {
            Argument::Memory(Memory {
                ty,
                address,
                is_table,
                length,
            })
        };
        // SYCL's types of 16 bits are classes around an integer.
        let class_of = |ty| match ty {
            Type::F32 | Type::F64 | Type::C32 => Float,
            _ => Integer,
        };
        // SAFETY: each arm takes the words that its kind of parameter has. A reference to a span
        // leads to its pointer and its length.
        unsafe {
            match parameter {
                Parameter::Value(ty @ Type::C64) => {
                    let [low, high] = self.words([Float, Float]);
                    number(ty, low, high)
                }
                Parameter::Value(ty) | Parameter::Mode(ty) => {
                    number(ty, self.words([class_of(ty)])[0], 0)
                }
                Parameter::ValueOrPointer(ty @ Type::C64) => {
                    match self.words([Float, Float, Integer]) {
                        [low, high, 0] => number(ty, low, high),
                        [_, _, address] => memory(ty, address, None),
                    }
                }
                Parameter::ValueOrPointer(ty) => match self.words([class_of(ty), Integer]) {
                    [value, 0] => number(ty, value, 0),
                    [_, address] => memory(ty, address, None),
                },
                Parameter::Pointer(ty) | Parameter::Table(ty) => memory(ty, self.word(), None),
                Parameter::Span(ty) | Parameter::SpanOfPointers(ty) => {
                    let span = std::ptr::with_exposed_provenance::<[usize; 2]>(self.word());
                    let [address, length] = *span;
                    memory(ty, address, Some(length))
                }
            }
        }
    }
}
