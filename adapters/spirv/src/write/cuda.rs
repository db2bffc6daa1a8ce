//! CUDA C++, for NVRTC.

use super::library::Library;
use super::{Argument, Language};
use crate::ir::*;
use std::sync::LazyLock;

pub const FAST_MATH_OPTIONS: [&str; 3] = ["--ftz=true", "--prec-div=false", "--prec-sqrt=false"];

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    Library::new(
        include_str!("library/prelude.cu"),
        &[
            include_str!("library/memory.cu"),
            include_str!("library/groups.cu"),
            include_str!("library/maths.cu"),
            include_str!("library/pixels.cu"),
            include_str!("library/images.cu"),
        ],
    )
});

pub struct Cuda;

impl Language for Cuda {
    fn library(&self) -> &'static Library {
        &LIBRARY
    }

    fn settings(&self) -> String {
        String::new()
    }

    /// A mangled name clashes with nothing, and NVIDIA's profilers show it.
    fn symbol(&self, name: &str, index: usize) -> String {
        let is_plain = name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if is_plain && name.starts_with("_Z") {
            name.into()
        } else {
            format!("kernel{index}")
        }
    }

    fn local_argument(&self, name: &str, _alignment: u64, static_bytes: u64) -> Argument {
        Argument {
            declaration: format!("u32 {name}_offset"),
            unpacking: Some(format!(
                "local_ptr {name} = dynamic_shared + {static_bytes} + {name}_offset;"
            )),
        }
    }

    fn max_argument_alignment(&self) -> u64 {
        u64::MAX
    }

    fn hidden_arguments(&self, takes_buffer: bool) -> Vec<Argument> {
        let unpacking =
            "Launch launch = hidden.launch; global_ptr buffer = ur_known_global(hidden.buffer);";
        vec![Argument {
            declaration: if takes_buffer {
                "LaunchWithBuffer hidden"
            } else {
                "Launch launch"
            }
            .into(),
            unpacking: takes_buffer.then(|| unpacking.into()),
        }]
    }

    fn max_static_local_bytes(&self) -> u64 {
        48 << 10
    }

    fn needs_launch(&self, built_in: BuiltIn) -> bool {
        matches!(
            built_in,
            BuiltIn::GlobalId(_) | BuiltIn::GlobalOffset(_) | BuiltIn::Dimensions
        )
    }

    fn special_combine(
        &self,
        group: Group,
        combiner: Combiner,
        scan: Scan,
        ty: Type,
    ) -> Option<&'static str> {
        match (group, scan, ty) {
            (Group::SubGroup, Scan::Reduce, Type::Bool) if combiner != Combiner::Xor => {
                Some("vote")
            }
            (Group::WorkGroup, Scan::Reduce, Type::Bool) if combiner != Combiner::Xor => {
                Some("items_vote")
            }
            (Group::SubGroup, Scan::Reduce, U32) if combiner != Combiner::Multiply => {
                Some("reduce_word")
            }
            _ => None,
        }
    }

    fn has_atomic(&self, op: AtomicOp, ty: Type) -> bool {
        matches!(
            (op, ty),
            (_, U32 | U64) | (AtomicOp::Combine(Combiner::Add), F32 | F64)
        )
    }

    fn has_ordered_atomics(&self) -> bool {
        true
    }
}
