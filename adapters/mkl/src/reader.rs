//! Turns a call's arguments into checked operands. Each kind of `table/routines.txt` is a method.
//!
//! A reader goes through the arguments once for each group of a batch, and gives the routine that
//! group's share. So a routine is the same for a single call, a strided batch and a grouped one.

use crate::cxx::arguments::{Argument, Arguments, Memory};
use crate::error::{Error, Result};
use crate::flags::*;
use crate::nvidia;
use crate::operand::{Array, Matrix, Scalar, Spacing, Vector};
use crate::types::Number;

/// How a routine's parameters describe a batch.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Single,
    /// Each array is followed by its stride, and the batch's size comes last.
    Strided,
    /// Each parameter is an array, and the number of groups and their sizes come last.
    Grouped,
}

/// The address of one of oneMKL's sparse matrices.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle(pub usize);

/// Members of a batch that have the same sizes and factors.
#[derive(Clone, Copy)]
struct Group {
    index: usize,
    /// The index of its first member in the whole batch.
    first: usize,
    count: usize,
}

/// The memory that a call names, which must not be freed under it.
#[derive(Default)]
pub struct Named {
    pub addresses: Vec<usize>,
    pub has_tables: bool,
}

pub struct Reader<'a> {
    arguments: &'a [Argument],
    mode: Mode,
    form: Form,
    layout: Layout,
    /// How many arguments have been read for this group.
    taken: usize,
    group: Group,
    group_count: usize,
    member_count: usize,
    /// An operand whose factor is 0 is not read, and may be null.
    has_zero_factor: bool,
    pub named: Named,
}

impl<'a> Reader<'a> {
    pub fn new(arguments: &'a Arguments, form: Form, layout: Layout) -> Self {
        Self {
            arguments: &arguments.list,
            mode: arguments.mode,
            form,
            layout,
            taken: 0,
            group: Group {
                index: 0,
                first: 0,
                count: 1,
            },
            group_count: 1,
            member_count: 1,
            has_zero_factor: false,
            named: Named::default(),
        }
    }

    /// Calls `read` for each group that has members. The last `unused` arguments are a scratchpad.
    pub fn each_group(
        &mut self,
        unused: usize,
        mut read: impl FnMut(&mut Self) -> Result,
    ) -> Result {
        let end = self.arguments.len() - unused;
        let groups = match self.form {
            Form::Single => return read(self),
            Form::Strided => vec![Group {
                count: self.count_at(end - 1, 0, "batch_size")?,
                ..self.group
            }],
            Form::Grouped => self.groups(end - 2)?,
        };
        for group in groups.into_iter().filter(|group| group.count > 0) {
            self.group = group;
            self.taken = 0;
            self.has_zero_factor = false;
            read(self)?;
        }
        Ok(())
    }

    /// `at` is the index of the argument with the number of groups.
    fn groups(&mut self, at: usize) -> Result<Vec<Group>> {
        self.group_count = self.count_at(at, 0, "group_count")?;
        self.member_count = 0;
        let mut groups = Vec::new();
        for index in 0..self.group_count {
            let count = self.count_at(at + 1, index, "group_size")?;
            groups.push(Group {
                index,
                first: self.member_count,
                count,
            });
            self.member_count = self.member_count.saturating_add(count);
        }
        // A span has a value for the whole batch, for each group, or for each member.
        let is_irregular = |argument: &Argument| match argument {
            Argument::Memory(Memory {
                length: Some(length),
                is_table,
                ..
            }) => *is_table != (*length == self.member_count),
            _ => false,
        };
        if self.arguments[..at].iter().any(is_irregular) {
            let members = |group: Group| {
                (group.first..group.first + group.count).map(move |first| Group {
                    first,
                    count: 1,
                    ..group
                })
            };
            return Ok(groups.into_iter().flat_map(members).collect());
        }
        Ok(groups)
    }

    fn count_at(&mut self, at: usize, index: usize, name: &str) -> Result<usize> {
        self.taken = at + 1;
        let number = match self.arguments[at] {
            Argument::Number(number) => number,
            Argument::Memory(memory) => self.element(name, memory, index)?,
        };
        match number.integer() {
            count if count < 0 => Err(self.invalid(format!("{name} is {count}"))),
            count if count > i32::MAX.into() => Err(Error::Unimplemented(format!(
                "{name} is {count}, and NVIDIA's libraries take 32 bits for it"
            ))),
            count => Ok(count as usize),
        }
    }

    /// An error about the argument that was read last.
    fn invalid(&self, cause: String) -> Error {
        Error::InvalidArgument {
            cause,
            position: self.taken as i64 + 1,
        }
    }

    fn next(&mut self) -> Argument {
        self.taken += 1;
        self.arguments[self.taken - 1]
    }

    fn element(&self, name: &str, memory: Memory, index: usize) -> Result<Number> {
        let missing = || self.invalid(format!("the array {name} is null or too short"));
        memory.read_on_host(index).ok_or_else(missing)
    }

    /// Which of a grouped parameter's elements this group has.
    fn index_in(&self, name: &str, memory: Memory) -> Result<usize> {
        match memory.length {
            None if memory.is_table => Ok(self.group.first),
            None => Ok(self.group.index),
            Some(length) if length == self.member_count => Ok(self.group.first),
            Some(length) if length == self.group_count => Ok(self.group.index),
            Some(1) => Ok(0),
            Some(length) => Err(self.invalid(format!(
                "the span {name} has {length} elements: not 1, nor one for each group or member"
            ))),
        }
    }

    fn number(&mut self, name: &str) -> Result<Number> {
        match self.next() {
            Argument::Number(number) => Ok(number),
            Argument::Memory(memory) => self.element(name, memory, self.index_in(name, memory)?),
        }
    }

    fn integer(&mut self, name: &str) -> Result<i64> {
        Ok(self.number(name)?.integer())
    }

    pub fn length(&mut self, name: &str) -> Result<i64> {
        Ok(self.integer(name)?.max(0))
    }

    pub fn size(&mut self, name: &str) -> Result<i64> {
        self.size_up_to(name, i64::MAX)
    }

    pub fn size_up_to(&mut self, name: &str, most: i64) -> Result<i64> {
        match self.integer(name)? {
            size if size < 0 => Err(self.invalid(format!("{name} is {size}"))),
            size if size > most => Err(self.invalid(format!("{name} is {size}, over {most}"))),
            size => Ok(size),
        }
    }

    pub fn scalar(&mut self, name: &str) -> Result<Scalar> {
        // As in oneMKL, a pointer to memory that is not USM is followed in the call.
        if self.form != Form::Grouped
            && let Argument::Memory(memory) = self.arguments[self.taken]
            && !nvidia::is_pageable(memory.address())?
        {
            self.taken += 1;
            self.named.addresses.push(memory.address());
            return Ok(Scalar::OnDevice(Array::single(memory.ty, memory.address())));
        }
        let scalar = Scalar::Fixed(self.number(name)?);
        self.has_zero_factor |= scalar.is_zero();
        Ok(scalar)
    }

    /// The group's share of a pointer, still without a strided batch's stride.
    fn pointer(&mut self, name: &str, is_needed: bool) -> Result<Array> {
        let Argument::Memory(memory) = self.next() else {
            unreachable!("the generator has matched {name} with a pointer");
        };
        if memory.address() == 0 && is_needed && !self.has_zero_factor {
            return Err(self.invalid(format!("{name} is null")));
        }
        let mut array = Array::single(memory.ty, memory.address());
        array.count = self.group.count as i64;
        if memory.is_table {
            array.address += self.index_in(name, memory)? * size_of::<usize>();
            array.spacing = Spacing::Table;
            self.named.has_tables = true;
        }
        self.named.addresses.push(array.address);
        Ok(array)
    }

    fn with_stride(&mut self, name: &str, mut array: Array) -> Result<Array> {
        if self.form == Form::Strided {
            let stride = self.integer(name)?;
            if stride < 0 {
                return Err(self.invalid(format!("the stride of {name} is {stride}")));
            }
            array.spacing = Spacing::Stride(stride);
        }
        Ok(array)
    }

    pub fn array(&mut self, name: &str) -> Result<Array> {
        let array = self.pointer(name, false)?;
        self.with_stride(name, array)
    }

    pub fn vector(&mut self, name: &str, length: i64) -> Result<Vector> {
        let data = self.pointer(name, length > 0)?;
        let step = self.integer(name)?;
        Ok(Vector {
            data: self.with_stride(name, data)?,
            length,
            step,
        })
    }

    pub fn spread(&mut self, name: &str, length: i64) -> Result<Vector> {
        match self.vector(name, length)? {
            Vector { step: 0, .. } => Err(self.invalid(format!("the increment of {name} is 0"))),
            vector => Ok(vector),
        }
    }

    /// Reads the leading dimension of a matrix whose shape is given in the routine's layout.
    fn shaped(&mut self, name: &str, data: Array, shape: [i64; 2]) -> Result<Matrix> {
        let [rows, columns] = self.layout.in_columns(shape);
        let leading = self.integer(name)?;
        let least = rows.max(1);
        if leading < least {
            return Err(self.invalid(format!(
                "the leading dimension of {name} is {leading}, and must be at least {least}"
            )));
        }
        Ok(Matrix {
            data,
            rows,
            columns,
            leading,
        })
    }

    pub fn matrix(&mut self, name: &str, shape: [i64; 2]) -> Result<Matrix> {
        let data = self.pointer(name, !shape.contains(&0))?;
        let mut matrix = self.shaped(name, data, shape)?;
        matrix.data = self.with_stride(name, data)?;
        Ok(matrix)
    }

    /// Only the address and the leading dimension of the result mean anything.
    pub fn band(&mut self, name: &str, diagonals: i64) -> Result<Matrix> {
        let data = self.pointer(name, false)?;
        self.shaped(name, data, [diagonals, diagonals])
    }

    pub fn resized(&mut self, name: &str, old: [i64; 2], new: [i64; 2]) -> Result<[Matrix; 2]> {
        let data = self.pointer(name, !old.contains(&0))?;
        let shapes = [self.shaped(name, data, old)?, self.shaped(name, data, new)?];
        let data = self.with_stride(name, data)?;
        Ok(shapes.map(|matrix| Matrix { data, ..matrix }))
    }

    pub fn handle(&mut self, name: &str) -> Result<Handle> {
        // The handle leads to the matrix's arrays.
        self.named.has_tables = true;
        Ok(Handle(self.pointer(name, true)?.address))
    }

    fn flag<F: Flag>(&mut self, name: &str) -> Result<F> {
        let number = self.integer(name)?;
        F::from_number(number).ok_or_else(|| self.invalid(format!("{name} cannot be {number}")))
    }

    pub fn optional_base(&mut self, name: &str) -> Result<Base> {
        if self.taken == self.arguments.len() {
            return Ok(Base::Zero);
        }
        self.flag(name)
    }

    pub fn layout(&self) -> Result<Layout> {
        Ok(self.layout)
    }

    pub fn mode(&self) -> Result<Mode> {
        Ok(self.mode)
    }
}

macro_rules! flag_kinds {
    ($($kind:ident: $flag:ty),*) => {
        impl Reader<'_> {$(
            pub fn $kind(&mut self, name: &str) -> Result<$flag> {
                self.flag(name)
            }
        )*}
    };
}

flag_kinds! {
    transpose: Transpose, uplo: Uplo, diag: Diag, side: Side, offset: Offset, job: Job,
    job_svd: JobSvd, order: Layout, base: Base
}
