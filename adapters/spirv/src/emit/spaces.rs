//! Works out where generic pointers lead, by following them back to their origins.

use super::prelude::*;
use crate::constants::is_access_chain;

/// Each pass carries what is known across one more loop's back edge.
const PASSES: usize = 64;

impl Body<'_, '_> {
    /// `None` for what is not a pointer.
    pub fn space_of(&self, id: Id) -> Option<Space> {
        let declared = self.linked.space(self.linked.value(id).ok()?.ty)?;
        let of_variable = || match self.linked.address(id)?.0 {
            variable if self.linked.notes(variable).built_in.is_some() => Some(Space::Private),
            variable => self.linked.space(self.linked.value(variable).ok()?.ty),
        };
        Some(
            self.spaces
                .get(&id)
                .copied()
                .or_else(of_variable)
                .unwrap_or(declared),
        )
    }

    /// The pointers from which this one is made, if its space is theirs.
    fn origins(&self, pointer: Instruction) -> Option<Vec<Id>> {
        let origins = match pointer.op {
            _ if self.linked.space(pointer.ty).is_none() => return None,
            Op::Phi => pointer.ids().ok()?.into_iter().step_by(2).collect(),
            Op::Select => pointer.skip(1).ids().ok()?,
            op if is_access_chain(op)
                || matches!(op, Op::Bitcast | Op::CopyObject | Op::PtrCastToGeneric) =>
            {
                vec![pointer.id(0).ok()?]
            }
            _ => return None,
        };
        let are_pointers = origins.iter().all(|&id| {
            self.linked
                .value(id)
                .is_ok_and(|value| self.linked.space(value.ty).is_some())
        });
        are_pointers.then_some(origins)
    }

    pub fn infer_spaces(&mut self, body: &[Instruction]) -> Result {
        let derived: Vec<_> = body
            .iter()
            .filter_map(|&pointer| Some((pointer, self.origins(pointer)?)))
            .collect();
        let is_derived: std::collections::HashSet<_> =
            derived.iter().map(|(pointer, _)| pointer.result).collect();
        for _ in 0..PASSES {
            let mut has_changed = false;
            for (pointer, origins) in &derived {
                // A null pointer fits any space, and so far so does one that has not been reached.
                let known = origins
                    .iter()
                    .filter(|&&id| self.linked.literal(id).is_none());
                let known = known.filter_map(|id| {
                    if is_derived.contains(id) {
                        self.spaces.get(id).copied()
                    } else {
                        self.space_of(*id)
                    }
                });
                let declared = self.linked.space(pointer.ty).unwrap_or(Space::Generic);
                if let Some(space) =
                    known.reduce(|one, other| if one == other { one } else { declared })
                {
                    has_changed |= self.spaces.insert(pointer.result, space) != Some(space);
                }
            }
            if !has_changed {
                return Ok(());
            }
        }
        bail!("pointers pass through more than {PASSES} loops")
    }

    pub fn cast(&mut self, pointer: &Leaf, to: Space) -> Result<Leaf> {
        let Scalar::Pointer(from) = pointer.ty else {
            return Err(self.malformed());
        };
        let ty = Scalar::Pointer(to);
        if from == to {
            return Ok(pointer.clone());
        }
        self.needs.loses_origin |= to == Space::Generic && from != Space::Global;
        let is_direct = match (from, to) {
            (Space::Generic, other) | (other, Space::Generic) => {
                other == Space::Global
                    || other != Space::Constant && self.program.has_generic_space()
            }
            _ => false,
        };
        let is_direct = is_direct || self.program.dialect == Dialect::Cuda;
        self.compute(
            ty,
            &format!("{}{pointer}", if is_direct { "" } else { "(u64)" }),
        )
    }

    /// An operand through which memory is reached, and its space.
    pub fn pointer(&mut self, id: Id) -> Result<(Leaf, Space)> {
        let pointer = self.scalar(id)?;
        let Scalar::Pointer(space) = pointer.ty else {
            return Err(self.malformed());
        };
        if space == Space::Generic && self.needs.trusts_generic.is_none() {
            self.needs.trusts_generic = Some(self.current_name());
        }
        Ok((pointer, space))
    }
}
