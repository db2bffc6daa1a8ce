//! What is known before a kernel runs: numbers, addresses inside variables, and initial contents.

use crate::Result;
use crate::instruction::{Id, Instruction};
use crate::linked::Linked;
use crate::types::{NESTING, Scalar, Shape};
use spirv::Op;

const INITIALIZER_BYTES: u64 = 16 << 20;

/// A variable's first contents. What lies beyond `bytes` is zero.
#[derive(Default)]
pub struct Contents {
    pub bytes: Vec<u8>,
    /// Each is a place here, a variable, and an offset in it.
    pub addresses: Vec<(u64, Id, u64)>,
}

impl Contents {
    pub fn is_zero(&self) -> bool {
        self.addresses.is_empty() && self.bytes.iter().all(|&byte| byte == 0)
    }
}

pub fn is_access_chain(op: Op) -> bool {
    matches!(
        op,
        Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain
    )
}

/// An access chain adds a number of bytes, and each of some values times its stride.
pub struct Steps(pub u64, pub Vec<(Id, u64)>);

impl Linked<'_> {
    /// The bits of a scalar constant.
    pub fn literal(&self, id: Id) -> Option<(Scalar, u64)> {
        let constant = self.value(id).ok()?;
        let scalar = match self.ty(constant.ty).ok()?.shape {
            Shape::Scalar(scalar) => scalar,
            Shape::Pointer(space, _) => Scalar::Pointer(space),
            _ => return None,
        };
        let bits = match constant.op {
            Op::Constant | Op::SpecConstant => constant.number(0, scalar.bits() == 64).ok()?,
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull | Op::Undef => 0,
            _ => return None,
        };
        let bits =
            self.specialized.get(&id).copied().unwrap_or(bits) & u64::MAX >> (64 - scalar.bits());
        Some((
            scalar,
            if scalar == Scalar::Bool {
                bits.min(1)
            } else {
                bits
            },
        ))
    }

    pub fn integer(&self, id: Id) -> Result<u64> {
        let Some((_, bits)) = self.literal(id) else {
            bail!("an operand must be a constant")
        };
        Ok(bits)
    }

    pub fn steps(&self, chain: Instruction) -> Result<Steps> {
        let (mut steps, mut ty) = (
            Steps(0, Vec::new()),
            self.pointee(self.value(chain.id(0)?)?.ty)?,
        );
        let mut is_element = matches!(chain.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
        for index in chain.skip(1).ids()? {
            if !std::mem::take(&mut is_element) {
                if let Shape::Struct(_) = self.ty(ty)?.shape {
                    let (member, offset) = self.member(ty, self.integer(index)?)?;
                    (ty, steps.0) = (member, steps.0.wrapping_add(offset));
                    continue;
                }
                ty = self.member(ty, 0)?.0;
            }
            match (self.literal(index), self.ty(ty)?.bytes) {
                (Some((scalar, bits)), stride) => {
                    let unused = 64 - scalar.bits();
                    steps.0 = steps.0.wrapping_add(
                        stride.wrapping_mul(((bits << unused) as i64 >> unused) as u64),
                    );
                }
                (None, stride) => steps.1.push((index, stride)),
            }
        }
        Ok(steps)
    }

    /// The global variable that a pointer leads into, and how far.
    pub fn address(&self, mut id: Id) -> Option<(Id, u64)> {
        let mut offset = 0u64;
        for _ in 0..NESTING {
            let value = self.value(id).ok()?;
            match value.op {
                Op::Variable if self.globals.contains(&id) => {
                    return Some((self.resolve(id), offset));
                }
                Op::Bitcast
                | Op::CopyObject
                | Op::PtrCastToGeneric
                | Op::GenericCastToPtr
                | Op::ConvertPtrToU => {}
                op if is_access_chain(op) => {
                    offset = offset
                        .wrapping_add(self.steps(value).ok().filter(|steps| steps.1.is_empty())?.0)
                }
                _ => return None,
            }
            id = value.id(0).ok()?;
        }
        None
    }

    pub fn contents(&self, variable: Instruction) -> Result<Contents> {
        let mut contents = Contents::default();
        if variable.operands.len() > 1 {
            self.write(
                variable.id(1)?,
                self.pointee(variable.ty)?,
                0,
                &mut contents,
            )?;
        }
        Ok(contents)
    }

    fn write(&self, id: Id, ty: Id, at: u64, contents: &mut Contents) -> Result {
        let (constant, ty_bytes) = (self.value(id)?, self.ty(ty)?.bytes);
        if ty_bytes == 0 || matches!(constant.op, Op::ConstantNull | Op::Undef) {
            return Ok(());
        }
        ensure!(
            at + ty_bytes <= INITIALIZER_BYTES,
            "an initializer exceeds the limit of 16 MiB"
        );
        ensure!(
            self.ty(constant.ty)?.bytes == ty_bytes,
            "an initializer has the wrong type"
        );
        if let Op::ConstantComposite | Op::SpecConstantComposite = constant.op {
            for (member, index) in constant.ids()?.into_iter().zip(0..) {
                let (member_ty, offset) = self.member(ty, index)?;
                ensure!(
                    offset + self.ty(member_ty)?.bytes <= ty_bytes,
                    "an initializer is too long"
                );
                self.write(member, member_ty, at + offset, contents)?;
            }
        } else if let Some((_, bits)) = self.literal(id) {
            contents.bytes.resize(at as usize, 0);
            contents
                .bytes
                .extend(&bits.to_le_bytes()[..ty_bytes as usize]);
        } else if let Some((variable, offset)) = self
            .address(id)
            .filter(|_| ty_bytes == 8 && at.is_multiple_of(8))
        {
            contents.addresses.push((at, variable, offset));
        } else {
            bail!("an initializer with {} is not supported", constant.name());
        }
        Ok(())
    }

    /// The constant C string that a pointer leads to.
    pub fn string(&self, pointer: Id) -> Result<Vec<u8>> {
        let Some((variable, offset)) = self.address(pointer) else {
            bail!("a string must be a literal")
        };
        let bytes = self
            .contents(self.value(variable)?)?
            .bytes
            .into_iter()
            .skip(offset as usize);
        Ok(bytes.take_while(|&byte| byte != 0).collect())
    }
}
