//! OpenCL C, from version 1.2 on.

use super::library::Library;
use super::{Argument, Language};
use crate::ir::*;
use std::sync::LazyLock;

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    Library::new(
        include_str!("library/prelude.cl"),
        &[
            include_str!("library/memory.cl"),
            include_str!("library/groups.cl"),
            include_str!("library/maths.cl"),
            include_str!("library/images.cl"),
        ],
    )
});

pub struct OpenCl {
    pub has_generic_space: bool,
    pub has_sub_groups: bool,
    pub most_sub_groups: usize,
}

impl Language for OpenCl {
    fn library(&self) -> &'static Library {
        &LIBRARY
    }

    fn settings(&self) -> String {
        format!(
            "#define HAS_GENERIC {}\n#define HAS_SUB_GROUPS {}\n#define MOST_SUB_GROUPS {}\n",
            u8::from(self.has_generic_space),
            u8::from(self.has_sub_groups),
            self.most_sub_groups.max(1)
        )
    }

    fn symbol(&self, _name: &str, index: usize) -> String {
        format!("kernel{index}")
    }

    /// NVIDIA's OpenCL aligns the block as its type asks, and no more.
    fn local_argument(&self, name: &str, alignment: u64, _static_bytes: u64) -> Argument {
        let element = match alignment {
            ..=4 => "uint".into(),
            8 => "ulong".into(),
            _ => format!("ulong{}", alignment.min(128) / 8),
        };
        Argument {
            declaration: format!("LOCAL {element}* {name}_block"),
            unpacking: Some(format!("local_ptr {name} = (local_ptr){name}_block;")),
        }
    }

    /// PoCL 3 passes a struct as if it had no more, while the kernel looks for it where it should be.
    fn max_argument_alignment(&self) -> u64 {
        8
    }

    fn hidden_arguments(&self, takes_buffer: bool) -> Vec<Argument> {
        let buffer = Argument {
            declaration: "global_ptr buffer".into(),
            unpacking: None,
        };
        takes_buffer.then_some(buffer).into_iter().collect()
    }

    fn max_static_local_bytes(&self) -> u64 {
        u64::MAX
    }

    fn needs_launch(&self, _built_in: BuiltIn) -> bool {
        false
    }

    fn special_combine(
        &self,
        group: Group,
        combiner: Combiner,
        scan: Scan,
        ty: Type,
    ) -> Option<&'static str> {
        let is_vote = (group, scan, ty) == (Group::SubGroup, Scan::Reduce, Type::Bool);
        (is_vote && combiner != Combiner::Xor).then_some("vote")
    }

    fn has_atomic(&self, _op: AtomicOp, ty: Type) -> bool {
        matches!(ty, U32 | U64)
    }

    fn has_ordered_atomics(&self) -> bool {
        false
    }
}
