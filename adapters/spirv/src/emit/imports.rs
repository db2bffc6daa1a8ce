//! Functions that a module imports and that a driver is expected to know.

use super::arithmetic::exponent_mask;
use super::prelude::*;

fn pattern(intrinsic: &str) -> Option<(View, &'static str)> {
    use View::*;
    Some(match intrinsic {
        "uadd.sat" => (Unsigned, "ur_add_sat__#T(#0, #1)"),
        "sadd.sat" => (Signed, "ur_add_sat__#T(#0, #1)"),
        "usub.sat" => (Unsigned, "ur_sub_sat__#T(#0, #1)"),
        "ssub.sat" => (Signed, "ur_sub_sat__#T(#0, #1)"),
        "umin" => (Unsigned, "ur_min__#T(#0, #1)"),
        "smin" => (Signed, "ur_min__#T(#0, #1)"),
        "umax" => (Unsigned, "ur_max__#T(#0, #1)"),
        "smax" => (Signed, "ur_max__#T(#0, #1)"),
        "ucmp" => (Unsigned, "(#0 > #1) - (#0 < #1)"),
        "scmp" => (Signed, "(#0 > #1) - (#0 < #1)"),
        "abs" => (Signed, "ur_abs__#T(#0)"),
        "fshl" => (Unsigned, "ur_funnel__#T(#0, #1, #2, #0)"),
        "fshr" => (Unsigned, "ur_funnel__#T(#0, #1, -#2, #1)"),
        "bitreverse" => (Unsigned, "ur_reverse__#T(#0)"),
        "bswap" => (Unsigned, "ur_swap_bytes__#T(#0)"),
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub fn import(&mut self, call: Instruction) -> Option<Result> {
        let notes = self.linked.notes(call.id(0).ok()?);
        let (name, operands) = (notes.import.as_deref(), call.skip(1).ids().ok()?);
        // SYCL's own definition only leaves a mark, which libsycl does not look for.
        if notes.is_assert_handler || name == Some(crate::linked::ASSERT_HANDLER) {
            return Some(self.assertion_fails(&operands));
        }
        // The last part names the type.
        Some(match name?.strip_prefix("llvm.")?.rsplit_once('.')?.0 {
            "is.fpclass" => self.map(call, &operands, |body, lane, _| {
                let [float, classes] = lane else {
                    return Err(body.malformed());
                };
                Ok(format!(
                    "{classes} >> ur_class__u{}({}, {}u) & 1",
                    float.ty.bits(),
                    float.bits(),
                    exponent_mask(float.ty)
                ))
            }),
            intrinsic => {
                let (view, pattern) = pattern(intrinsic)?;
                self.map_pattern(call, &operands, view, pattern)
            }
        })
    }
}
