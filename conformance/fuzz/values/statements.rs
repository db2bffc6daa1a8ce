//! Random statements that change variables: assignments, calls, and copies of bytes.

use super::function::Function;
use super::places::Place;
use super::types::{Integer, Type};

impl Function<'_> {
    /// One line of C++, with no control flow.
    pub fn plain_statement(&self) -> String {
        let features = self.types.features;
        loop {
            let statement = match self.random.below(12) {
                0 | 1 => Some(format!("note(hash, {});", self.integer(3))),
                2 | 3 => self.assignment(|place| !place.is_integer()),
                4 => self.compound_assignment(),
                5 | 6 => self.call(),
                7 | 8 if features.byte_copies => self.byte_copy(),
                9 if features.vectors => self.swizzled_assignment(),
                _ => self.assignment(Place::is_integer),
            };
            if let Some(statement) = statement {
                return statement;
            }
        }
    }

    fn assignment(&self, is_wanted: fn(&Place) -> bool) -> Option<String> {
        let place = self.place(|place| place.is_writable && is_wanted(place))?;
        let value = self.value(&place.ty)?;
        Some(format!("{} = {value};", self.spell(place)))
    }

    fn compound_assignment(&self) -> Option<String> {
        let place = self.place(|place| place.is_writable && place.is_integer())?;
        let Type::Integer(integer) = place.ty else {
            return None;
        };
        // With an unsigned operand that is at least as wide, the operation cannot overflow.
        let ty = Integer::unsigned(integer.bits.next_multiple_of(64));
        let operator = self.random.pick(&["+=", "-=", "*=", "^=", "|="]);
        let value = self.integer(1);
        Some(format!("{} {operator} {ty}({value});", self.spell(place)))
    }

    fn call(&self) -> Option<String> {
        let callee = self.random.pick_from(self.callees)?;
        let mut arguments = vec!["hash".to_owned()];
        for parameter in &callee.parameters {
            arguments.push(self.value(parameter)?);
        }
        let call = format!("{}({})", callee.name, arguments.join(", "));
        let takes_result = |place: &Place| match callee.result {
            Type::Integer(_) => place.is_integer(),
            _ => place.ty == callee.result,
        };
        let target = self.place(|place| place.is_writable && takes_result(place));
        Some(match target {
            Some(place) => format!("{} = {call};", self.spell(place)),
            None => format!("{call};"),
        })
    }

    /// A `memset`, `memcpy` or `memmove` of a part of a dense object.
    fn byte_copy(&self) -> Option<String> {
        let is_dense = |place: &Place| place.has_address && place.ty.dense_bytes() > Some(2);
        let to = self.place(|place| place.is_writable && is_dense(place))?;
        let from = self.place(is_dense)?;
        let most = to.ty.dense_bytes()?.min(from.ty.dense_bytes()?);
        let bytes = self.random.between(2, most);
        let start_in = |place: &Place| {
            let offset = self.below(place.ty.dense_bytes()? - bytes + 1);
            Some(format!("(u8 *)&{} + {offset}", self.spell(place)))
        };
        let count = if self.random.one_in(4) {
            self.below(bytes + 1)
        } else {
            bytes.to_string()
        };
        let (to, from) = (start_in(to)?, start_in(from)?);
        Some(match self.random.below(3) {
            0 => format!("__builtin_memset({to}, u8({}), {count});", self.integer(0)),
            1 => format!("__builtin_memmove({to}, {from}, {count});"),
            // The two ends may overlap, so `memcpy` goes through a third object.
            _ => format!(
                "{{ u8 bytes[{bytes}]; u32 count = {count}; __builtin_memcpy(bytes, {from}, count); \
                 __builtin_memcpy({to}, bytes, count); }}"
            ),
        })
    }
}
