//! SPIR-V's types: their layout in memory, and the scalars that their values are made of.

use super::instruction::{Id, Instruction, name_or_number};
use super::linked::Linked;
use super::{decorations, image};
use crate::ir::{ImageType, Space, Type, U64};
use crate::{Error, Result};
use spirv::{Op, StorageClass};
use std::ops::Range;

const MAX_TYPE_BYTES: u64 = 1 << 40;
pub const MAX_NESTING: u32 = 64;
/// Of a value. A variable in memory may be far larger.
const MAX_COMPONENTS: u64 = 4096;
const MAX_INTEGER_BITS: u32 = 4096;

pub fn space_of(storage_class: u32) -> Result<Space> {
    use StorageClass::*;
    Ok(match StorageClass::from_u32(storage_class) {
        Some(Function | Input) => Space::Private,
        Some(Workgroup) => Space::Local,
        Some(CrossWorkgroup | DeviceOnlyALTERA | HostOnlyALTERA | CodeSectionINTEL) => {
            Space::Global
        }
        Some(UniformConstant) => Space::Constant,
        Some(Generic) => Space::Generic,
        other => bail!(
            "the storage class {} is not supported",
            name_or_number(other, storage_class)
        ),
    })
}

pub enum Shape {
    Scalar(Type),
    Pointer {
        space: Space,
        pointee: Id,
    },
    /// An integer of more than 64 bits. Its scalars are limbs of 64 bits and then the rest, from
    /// the least significant.
    Wide {
        bits: u32,
    },
    /// A vector or an array.
    Row {
        element: Id,
        count: u64,
    },
    /// `void` is one with no members.
    Struct(Vec<Member>),
}

/// What the integers of a type stand for, if they are not just numbers.
#[derive(Clone, Copy)]
pub enum Handle {
    Image(ImageType),
    Sampler,
    /// The image, and then the sampler.
    SampledImage(ImageType),
}

#[derive(Clone, Copy)]
pub struct Member {
    pub ty: Id,
    pub offset: u64,
}

/// One scalar of a value, and where it lies in memory.
#[derive(Clone, Copy)]
pub struct Component {
    pub ty: Type,
    pub offset: u64,
    /// Which bit of the byte it is, for a lane of a mask.
    pub bit: Option<u64>,
}

pub struct Layout {
    pub shape: Shape,
    pub bytes: u64,
    pub alignment: u64,
    pub components: u64,
    /// A vector of booleans. In memory each lane takes one bit, as in LLVM, whose optimiser stores
    /// such a vector where the source stores an integer.
    pub is_mask: bool,
    pub handle: Option<Handle>,
    depth: u32,
}

impl Layout {
    fn single(shape: Shape, bytes: u64) -> Self {
        Self {
            shape,
            bytes,
            alignment: bytes,
            components: 1,
            is_mask: false,
            handle: None,
            depth: 0,
        }
    }

    /// An integer of an odd width takes the room of the next usual one.
    fn scalar(ty: Type) -> Self {
        Self::single(Shape::Scalar(ty), ty.bytes().next_power_of_two())
    }

    fn wide(bits: u32) -> Self {
        let limbs = u64::from(bits.div_ceil(64));
        Self {
            components: limbs,
            alignment: 8,
            ..Self::single(Shape::Wide { bits }, 8 * limbs)
        }
    }

    fn of_handle(handle: Handle) -> Self {
        let integers = match handle {
            Handle::SampledImage(_) => Self::wide(128),
            _ => Self::scalar(U64),
        };
        Self {
            handle: Some(handle),
            ..integers
        }
    }

    pub fn pointer(storage_class: u32, pointee: Id) -> Result<Self> {
        let space = space_of(storage_class)?;
        Ok(Self::single(Shape::Pointer { space, pointee }, 8))
    }

    /// The type of a value that is one scalar.
    pub fn as_scalar(&self) -> Option<Type> {
        match self.shape {
            Shape::Scalar(ty) => Some(ty),
            Shape::Pointer { space, .. } => Some(Type::Pointer(space)),
            _ => None,
        }
    }
}

impl Linked {
    pub(super) fn lay_out(&self, id: Id, declaration: Instruction) -> Result<Layout> {
        let is_packed = self.decorations(id)?.is_packed;
        if let Some(&number) = self.member_decorations.get(&id) {
            return Err(decorations::refusal(number));
        }
        let operands = declaration.skip(1);
        let layout = match (operands.op, operands.operands) {
            (Op::TypeBool, _) => Layout::scalar(Type::Bool),
            (Op::TypeInt, &[bits @ 1..=64, _]) => Layout::scalar(Type::Int(bits)),
            (Op::TypeInt, &[bits @ 65..=MAX_INTEGER_BITS, _]) => Layout::wide(bits),
            (Op::TypeFloat, &[bits @ (16 | 32 | 64)]) => Layout::scalar(Type::Float(bits)),
            (Op::TypeInt | Op::TypeFloat, [bits, ..]) => {
                bail!("this {} of {bits} bits is not supported", operands.name())
            }
            (Op::TypeEvent, _) => Layout::scalar(Type::Event),
            (Op::TypeSampler, _) => Layout::of_handle(Handle::Sampler),
            (Op::TypeImage, _) => Layout::of_handle(Handle::Image(image::image_type(operands)?)),
            (Op::TypeSampledImage, _) => match self.layout(operands.id(0)?)?.handle {
                Some(Handle::Image(ty)) => Layout::of_handle(Handle::SampledImage(ty)),
                _ => return Err(operands.malformed()),
            },
            (Op::TypePointer, &[class, _]) => Layout::pointer(class, operands.id(1)?)?,
            (Op::TypeVector, &[_, count @ 1..=u32::MAX]) => self.vector(operands.id(0)?, count)?,
            (Op::TypeArray, _) => self.row(operands.id(0)?, self.integer(operands.id(1)?)?)?,
            (Op::TypeVoid | Op::TypeStruct, _) => {
                self.structure(&self.constituents(operands)?, is_packed)?
            }
            _ => return Err(operands.unsupported()),
        };
        ensure!(
            layout.bytes <= MAX_TYPE_BYTES,
            "a type exceeds the limit of 1 TiB"
        );
        ensure!(
            layout.depth <= MAX_NESTING,
            "types nest more than {MAX_NESTING} deep"
        );
        Ok(layout)
    }

    fn vector(&self, element: Id, count: u32) -> Result<Layout> {
        // LLVM packs the bits of other integers, which no driver agrees on.
        let is_usual = |ty: Type| !ty.is_int() || matches!(ty.bits(), 8 | 16 | 32 | 64);
        ensure!(
            self.layout(element)?.as_scalar().is_some_and(is_usual),
            "an OpTypeVector of these components is not supported"
        );
        let row = self.row(element, count.into())?;
        let is_mask = self.layout(element)?.as_scalar() == Some(Type::Bool);
        let bytes = if is_mask {
            row.bytes.div_ceil(8)
        } else {
            row.bytes
        };
        let bytes = bytes.next_power_of_two();
        Ok(Layout {
            bytes,
            alignment: bytes,
            is_mask,
            ..row
        })
    }

    fn row(&self, element: Id, count: u64) -> Result<Layout> {
        let each = self.layout(element)?;
        Ok(Layout {
            shape: Shape::Row { element, count },
            bytes: each.bytes.saturating_mul(count),
            alignment: each.alignment,
            components: each.components.saturating_mul(count),
            is_mask: false,
            handle: None,
            depth: each.depth + 1,
        })
    }

    fn structure(&self, member_types: &[Id], is_packed: bool) -> Result<Layout> {
        let mut members = Vec::new();
        let mut whole = Layout {
            alignment: 1,
            components: 0,
            ..Layout::single(Shape::Struct(Vec::new()), 0)
        };
        for &ty in member_types {
            let member = self.layout(ty)?;
            let alignment = if is_packed { 1 } else { member.alignment };
            let offset = whole.bytes.next_multiple_of(alignment);
            members.push(Member { ty, offset });
            whole.bytes = (offset + member.bytes).min(2 * MAX_TYPE_BYTES);
            whole.alignment = whole.alignment.max(alignment);
            whole.components = whole.components.saturating_add(member.components);
            whole.depth = whole.depth.max(member.depth + 1);
        }
        whole.bytes = whole.bytes.next_multiple_of(whole.alignment);
        whole.shape = Shape::Struct(members);
        Ok(whole)
    }

    pub(super) fn layout(&self, id: Id) -> Result<&Layout> {
        match self.types.get(&id) {
            Some(found) => found.as_ref().map_err(Error::clone),
            None => bail!("%{id} is not a type"),
        }
    }

    pub(super) fn pointee(&self, pointer: Id) -> Result<Id> {
        match self.layout(pointer)?.shape {
            Shape::Pointer { pointee, .. } => Ok(pointee),
            _ => bail!("an operand is not a pointer"),
        }
    }

    pub(super) fn is_wide(&self, ty: Id) -> bool {
        let layout = self.types.get(&ty).and_then(|found| found.as_ref().ok());
        layout.is_some_and(|layout| matches!(layout.shape, Shape::Wide { .. }))
    }

    pub(super) fn member(&self, ty: Id, index: u64) -> Result<Member> {
        match &self.layout(ty)?.shape {
            &Shape::Row { element, .. } => Ok(Member {
                ty: element,
                offset: index.wrapping_mul(self.layout(element)?.bytes),
            }),
            Shape::Struct(members) if index < members.len() as u64 => Ok(members[index as usize]),
            _ => bail!("a type has no member {index}"),
        }
    }

    /// Which of a value's scalars are the part that `path` leads to.
    pub(super) fn part(&self, mut ty: Id, path: &[u32]) -> Result<Range<usize>> {
        let mut start = 0u64;
        for &index in path {
            let member = self.member(ty, index.into())?;
            if let Shape::Struct(members) = &self.layout(ty)?.shape {
                for earlier in &members[..index as usize] {
                    start = start.saturating_add(self.layout(earlier.ty)?.components);
                }
            } else {
                let each = self.layout(member.ty)?.components;
                start = start.saturating_add(each.saturating_mul(index.into()));
            }
            ty = member.ty;
        }
        let end = start.saturating_add(self.layout(ty)?.components);
        Ok(start as usize..end as usize)
    }

    pub(super) fn components(&self, ty: Id) -> Result<Vec<Component>> {
        ensure!(
            self.layout(ty)?.components <= MAX_COMPONENTS,
            "a value has more than {MAX_COMPONENTS} components"
        );
        let mut found = Vec::new();
        self.collect_components(ty, 0, &mut found)?;
        Ok(found)
    }

    pub(super) fn scalar_types(&self, ty: Id) -> Result<Vec<Type>> {
        Ok(self.components(ty)?.iter().map(|each| each.ty).collect())
    }

    fn collect_components(&self, id: Id, offset: u64, found: &mut Vec<Component>) -> Result {
        let layout = self.layout(id)?;
        found.extend(layout.as_scalar().map(|ty| Component {
            ty,
            offset,
            bit: None,
        }));
        let member_count = match &layout.shape {
            _ if layout.components == 0 => 0,
            Shape::Scalar(_) | Shape::Pointer { .. } => 0,
            &Shape::Wide { bits } => {
                found.extend((0..bits).step_by(64).map(|start| Component {
                    ty: Type::Int(64.min(bits - start)),
                    offset: offset + u64::from(start / 8),
                    bit: None,
                }));
                0
            }
            &Shape::Row { count, .. } if layout.is_mask => {
                found.extend((0..count).map(|lane| Component {
                    ty: Type::Bool,
                    offset: offset + lane / 8,
                    bit: Some(lane % 8),
                }));
                0
            }
            Shape::Row { count, .. } => *count,
            Shape::Struct(members) => members.len() as u64,
        };
        for index in 0..member_count {
            let member = self.member(id, index)?;
            self.collect_components(member.ty, offset + member.offset, found)?;
        }
        Ok(())
    }
}
