//! Types, their layout in memory, and the scalars that they are made of.

use crate::Result;
use crate::instruction::{Id, Instruction};
use crate::linked::Linked;
use spirv::{Op, StorageClass};

const TYPE_BYTES: u64 = 1 << 40;
pub const NESTING: u32 = 64;
/// Of a value. A variable in memory may be far larger.
const SCALARS: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
    Generic,
}

impl Space {
    pub fn of(storage_class: u32) -> Result<Self> {
        Ok(match StorageClass::from_u32(storage_class) {
            Some(StorageClass::Function | StorageClass::Input) => Self::Private,
            Some(StorageClass::Workgroup) => Self::Local,
            Some(
                StorageClass::CrossWorkgroup
                | StorageClass::DeviceOnlyALTERA
                | StorageClass::HostOnlyALTERA,
            ) => Self::Global,
            Some(StorageClass::UniformConstant) => Self::Constant,
            Some(StorageClass::Generic) => Self::Generic,
            _ => bail!("storage class {storage_class} is not supported"),
        })
    }
}

/// Numbers have their width in bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Bool,
    Int(u32),
    Float(u32),
    Pointer(Space),
}

pub const HALF: Scalar = Scalar::Float(16);

impl Scalar {
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 8,
            Self::Int(bits) | Self::Float(bits) => bits,
            Self::Pointer(_) => 64,
        }
    }

    pub fn bytes(self) -> u64 {
        u64::from(self.bits() / 8)
    }
}

pub enum Shape {
    Scalar(Scalar),
    Pointer(Space, Id),
    /// A vector or an array.
    Row(Id, u64),
    /// Each member with its offset. `void` has none.
    Struct(Vec<(Id, u64)>),
}

pub struct Type {
    pub shape: Shape,
    pub bytes: u64,
    pub alignment: u64,
    pub scalars: u64,
    depth: u32,
}

impl Type {
    fn single(shape: Shape, bytes: u64) -> Self {
        Self {
            shape,
            bytes,
            alignment: bytes,
            scalars: 1,
            depth: 0,
        }
    }

    pub fn pointer(storage_class: u32, pointee: Id) -> Result<Self> {
        Ok(Self::single(
            Shape::Pointer(Space::of(storage_class)?, pointee),
            8,
        ))
    }
}

impl Linked<'_> {
    /// The operands start after the type's own id.
    pub fn read_type(&self, id: Id, declaration: Instruction) -> Result<Type> {
        let scalar = |scalar: Scalar| Type::single(Shape::Scalar(scalar), scalar.bytes());
        let ty = match (declaration.op, declaration.operands) {
            (Op::TypeBool, _) => scalar(Scalar::Bool),
            (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), _]) => scalar(Scalar::Int(bits)),
            (Op::TypeFloat, &[bits @ (16 | 32 | 64)]) => scalar(Scalar::Float(bits)),
            (Op::TypeEvent, _) => scalar(Scalar::Int(64)),
            (Op::TypePointer, &[class, _]) => Type::pointer(class, declaration.id(1)?)?,
            (Op::TypeVector, &[_, count @ (2 | 3 | 4 | 8 | 16)]) => {
                let row = self.row(declaration.id(0)?, count.into())?;
                let bytes = row.bytes.next_power_of_two();
                Type {
                    bytes,
                    alignment: bytes,
                    ..row
                }
            }
            (Op::TypeArray, _) => {
                self.row(declaration.id(0)?, self.integer(declaration.id(1)?)?)?
            }
            (Op::TypeVoid | Op::TypeStruct, _) => {
                self.structure(&declaration.ids()?, self.notes(id).is_packed)?
            }
            (Op::TypeInt | Op::TypeFloat, [bits, ..]) => {
                bail!(
                    "this {} of {bits} bits is not supported",
                    declaration.name()
                )
            }
            _ => bail!("{} is not supported", declaration.name()),
        };
        ensure!(ty.bytes <= TYPE_BYTES, "a type exceeds the limit of 1 TiB");
        ensure!(ty.depth <= NESTING, "types nest more than {NESTING} deep");
        Ok(ty)
    }

    fn row(&self, id: Id, count: u64) -> Result<Type> {
        let element = self.ty(id)?;
        Ok(Type {
            shape: Shape::Row(id, count),
            bytes: element.bytes.saturating_mul(count).min(2 * TYPE_BYTES),
            alignment: element.alignment,
            scalars: element.scalars.saturating_mul(count),
            depth: element.depth + 1,
        })
    }

    fn structure(&self, ids: &[Id], is_packed: bool) -> Result<Type> {
        let (mut members, mut end, mut largest, mut scalars, mut depth) =
            (Vec::new(), 0u64, 1, 0u64, 0);
        for &id in ids {
            let member = self.ty(id)?;
            let alignment = if is_packed { 1 } else { member.alignment };
            members.push((id, end.next_multiple_of(alignment)));
            end = end.next_multiple_of(alignment) + member.bytes;
            (largest, scalars, depth) = (
                largest.max(alignment),
                scalars.saturating_add(member.scalars),
                depth.max(member.depth),
            );
        }
        Ok(Type {
            shape: Shape::Struct(members),
            bytes: end.next_multiple_of(largest),
            alignment: largest,
            scalars,
            depth: depth + 1,
        })
    }

    pub fn pointee(&self, pointer: Id) -> Result<Id> {
        let Shape::Pointer(_, pointee) = self.ty(pointer)?.shape else {
            bail!("an operand is not a pointer")
        };
        Ok(pointee)
    }

    /// The space that a pointer type names.
    pub fn space(&self, ty: Id) -> Option<Space> {
        if let Shape::Pointer(space, _) = self.ty(ty).ok()?.shape {
            Some(space)
        } else {
            None
        }
    }

    /// A member's type, and its offset in bytes.
    pub fn member(&self, ty: Id, index: u64) -> Result<(Id, u64)> {
        match &self.ty(ty)?.shape {
            Shape::Row(element, _) => Ok((*element, index.wrapping_mul(self.ty(*element)?.bytes))),
            Shape::Struct(members) if index < members.len() as u64 => Ok(members[index as usize]),
            _ => bail!("a type has no member {index}"),
        }
    }

    /// Which of a value's scalars are the part that `path` leads to.
    pub fn part(&self, mut ty: Id, path: &[u32]) -> Result<std::ops::Range<usize>> {
        let mut start = 0u64;
        for &index in path {
            let (member, _) = self.member(ty, index.into())?;
            start = start.saturating_add(match &self.ty(ty)?.shape {
                Shape::Struct(members) => members[..index as usize]
                    .iter()
                    .flat_map(|member| self.ty(member.0))
                    .fold(0, |sum, ty| ty.scalars.saturating_add(sum)),
                _ => self.ty(member)?.scalars.saturating_mul(index.into()),
            });
            ty = member;
        }
        Ok(start as usize..start.saturating_add(self.ty(ty)?.scalars) as usize)
    }

    /// The scalars of a value, each with its offset in memory.
    pub fn scalars(&self, ty: Id) -> Result<Vec<(Scalar, u64)>> {
        ensure!(
            self.ty(ty)?.scalars <= SCALARS,
            "a value has more than {SCALARS} components"
        );
        let mut found = Vec::new();
        self.collect_scalars(ty, 0, &mut found).map(|()| found)
    }

    fn collect_scalars(&self, id: Id, offset: u64, found: &mut Vec<(Scalar, u64)>) -> Result {
        let ty = self.ty(id)?;
        let count = match &ty.shape {
            _ if ty.scalars == 0 => 0,
            Shape::Scalar(scalar) => {
                found.push((*scalar, offset));
                0
            }
            Shape::Pointer(space, _) => {
                found.push((Scalar::Pointer(*space), offset));
                0
            }
            Shape::Row(_, count) => *count,
            Shape::Struct(members) => members.len() as u64,
        };
        (0..count).try_for_each(|index| {
            let (member, at) = self.member(id, index)?;
            self.collect_scalars(member, offset + at, found)
        })
    }
}
