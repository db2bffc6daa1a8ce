//! Atomics and fences.
//!
//! An atomic is the driver's own instruction where there is one, and otherwise a loop around a
//! compare-exchange of the word that it lies in. What cannot acquire or release itself is put
//! between fences.

use super::function::Body;
use super::text;
use crate::ir::*;

/// These are PTX's names.
fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::WorkItem | Scope::SubGroup | Scope::WorkGroup => "cta",
        Scope::Device => "gpu",
        Scope::System => "sys",
    }
}

fn order_name(op: AtomicOp, order: Order) -> &'static str {
    let acquires = order.acquires() && op != AtomicOp::Store;
    let releases = order.releases() && op != AtomicOp::Load;
    match (acquires, releases) {
        (true, true) => "acq_rel",
        (true, false) => "acquire",
        (false, true) => "release",
        (false, false) => "relaxed",
    }
}

impl Body<'_> {
    pub fn fence(&mut self, scope: Scope, order: Order) {
        let strength = match order {
            Order::Relaxed => return,
            Order::Sequential => "sc",
            _ => "acq_rel",
        };
        self.statement(&format!("ur_fence__{strength}__{}();", scope_name(scope)));
    }

    pub fn atomic(&mut self, op: AtomicOp, instruction: &Instruction) {
        let Instruction {
            operands, results, ..
        } = instruction;
        let pointer = operands[0];
        let values = &operands[3..];
        let ty = self
            .function
            .ty(*values.iter().chain(results).next().unwrap_or(&pointer));
        let space = self.function.ty(pointer).space().unwrap_or(Space::Global);
        let mut scope = Scope::of(self.function, operands[1]);
        let order = Order::of(self.function, operands[2]);
        if space == Space::Local && order == Order::Relaxed {
            scope = Scope::WorkGroup;
        }

        let language = self.around.language;
        let is_shared = matches!(space, Space::Global | Space::Local);
        let is_instruction = is_shared && language.has_atomic(op, ty);
        let orders_itself = is_instruction && language.has_ordered_atomics();
        let is_plain = matches!(op, AtomicOp::Load | AtomicOp::Store)
            && !(orders_itself && order != Order::Relaxed);
        if order == Order::Sequential || !orders_itself && order.releases() {
            self.fence(scope, order);
        }
        let expression = if is_plain {
            let access = Access {
                alignment: ty.bytes(),
                is_volatile: true,
            };
            let object = self.object(pointer, ty, access);
            [vec![object], self.values(values, false)]
                .concat()
                .join(" = ")
        } else {
            let place = format!("{}__{}", text::space_name(space), scope_name(scope));
            let helper = if is_instruction {
                format!(
                    "{}__{place}__{}",
                    instruction_helper(op, ty),
                    order_name(op, order)
                )
            } else {
                update_helper(op, ty, is_shared.then_some(&place))
            };
            self.call(&helper, &[&[pointer], values].concat())
        };
        self.assign(results, &expression);
        if !orders_itself && order.acquires() {
            self.fence(scope, order);
        }
    }
}

/// The helper for an atomic instruction, with its type, and its name and type in PTX.
fn instruction_helper(op: AtomicOp, ty: Type) -> String {
    let held = text::held(ty);
    let bits = ty.bits();
    let (name, kind) = match op {
        AtomicOp::Load => return format!("ur_atomic_load__{held}"),
        AtomicOp::Store => return format!("ur_atomic_store__{held}"),
        AtomicOp::CompareExchange => return format!("ur_compare_exchange__{held}"),
        AtomicOp::Combine(_) if ty == F64 => return "ur_atomic_add_double".into(),
        AtomicOp::Combine(_) if ty == F32 => ("add", 'f'),
        AtomicOp::Exchange => ("exch", 'b'),
        AtomicOp::Combine(Combiner::And) => ("and", 'b'),
        AtomicOp::Combine(Combiner::Or) => ("or", 'b'),
        AtomicOp::Combine(Combiner::Xor) => ("xor", 'b'),
        AtomicOp::Combine(Combiner::Min) => ("min", 'u'),
        AtomicOp::Combine(Combiner::Max) => ("max", 'u'),
        AtomicOp::Combine(Combiner::SignedMin) => ("min", 's'),
        AtomicOp::Combine(Combiner::SignedMax) => ("max", 's'),
        // No atomic multiplies.
        AtomicOp::Combine(Combiner::Add | Combiner::Multiply) => ("add", 'u'),
    };
    format!(
        "ur_atomic__{}__{name}__{kind}{bits}",
        text::suffix(ty, kind == 's')
    )
}

/// The helper for a loop in a space and a scope, or for private memory if there is no such place.
fn update_helper(op: AtomicOp, ty: Type, place: Option<&str>) -> String {
    let bits = text::held(ty.as_int());
    let word = text::held(Type::Int(ty.bits().max(32)));
    let (name, suffix) = match (op, place) {
        (AtomicOp::CompareExchange, Some(place)) => {
            return format!("ur_compare_exchange_loop__{bits}__{word}__{place}");
        }
        (AtomicOp::CompareExchange, None) => return format!("ur_private_compare_exchange__{bits}"),
        (AtomicOp::Combine(combiner), _) => text::combiner(combiner, ty),
        _ => ("second", bits.clone()),
    };
    let value = if ty == F16 { &bits } else { &suffix };
    match place {
        Some(place) => {
            format!("ur_atomic_loop__{value}__{bits}__{word}__{name}__{suffix}__{place}")
        }
        None => format!("ur_private_update__{value}__{name}__{suffix}"),
    }
}
