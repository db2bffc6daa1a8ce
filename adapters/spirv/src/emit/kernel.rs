//! A kernel: it takes arguments as the driver passes them, and calls its entry point's function.

use super::Implicit;
use super::prelude::*;
use crate::Kernel;

impl Body<'_, '_> {
    pub fn kernel(mut self, name: &str, id: Id) -> Result {
        let (is_cuda, mut parameters, mut arguments) = (
            self.program.dialect == Dialect::Cuda,
            Vec::new(),
            Vec::new(),
        );
        for &parameter in &self.linked.function(id)?.parameters {
            let (declaration, leaves) = self.parameter(parameter)?;
            parameters.push(declaration);
            arguments.push(leaves);
        }
        let argument_count = parameters.len();
        self.invoke(id, &[], arguments)?;
        if let Some(instruction) = self
            .needs
            .trusts_generic
            .as_ref()
            .filter(|_| self.needs.loses_origin && !self.program.has_generic_space())
        {
            bail!(
                "this driver has no generic address space, and {instruction} uses a pointer that may be private, \
                 local or global; compile with -O2, or use a driver that has one"
            );
        }
        for implicit in self.needs.implicit.clone() {
            let (bytes, alignment) = match (implicit, self.program.dialect) {
                (Implicit::Local(variable), _) => self.extent(self.linked.value(variable)?)?,
                (
                    Implicit::Scratch,
                    Dialect::OpenCl {
                        most_sub_groups, ..
                    },
                ) => (8 * most_sub_groups as u64, 8),
                (Implicit::Scratch, Dialect::Cuda) => (8 * 32, 8),
                _ => continue,
            };
            self.declare(&format!(
                "SHARED char {}[{}] ALIGN({alignment})",
                implicit.name(),
                bytes.max(1)
            ))?;
            if matches!(implicit, Implicit::Local(variable) if self.initializer(variable).is_some())
            {
                self.declare(&format!(
                    "for (u32 at = ur_item(); at < {bytes}; at += ur_items()) {}[at] = 0;\n  BARRIER",
                    implicit.name()
                ))?;
            }
        }
        let takes_buffer = self.needs.implicit.contains(&Implicit::Buffer);
        if is_cuda && takes_buffer {
            parameters.push("LaunchWithBuffer launch".into());
            self.declare("global_ptr buffer = launch.buffer")?;
        } else {
            parameters.extend(is_cuda.then(|| Implicit::Launch.parameter()));
            parameters.extend(takes_buffer.then(|| Implicit::Buffer.parameter()));
        }

        // A mangled name clashes with nothing, and NVIDIA's profilers show it.
        let is_mangled = name.starts_with("_Z")
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let symbol = if is_cuda && is_mangled {
            name.into()
        } else {
            format!("kernel{}", self.program.output.kernels.len())
        };
        let modes = self.linked.modes.get(&id);
        let (required_size, sub_group_size) = (
            modes.and_then(|modes| modes.required_size),
            modes.and_then(|modes| modes.sub_group_size),
        );
        let group = required_size
            .map(|[x, y, z]| format!("GROUP_SIZE({x}, {y}, {z}) "))
            .unwrap_or_default();
        let sub_group = sub_group_size
            .map(|size| format!("SUB_GROUP_SIZE({size}) "))
            .unwrap_or_default();
        let head = format!(
            "KERNEL {group}{sub_group}void {symbol}({})",
            parameters.join(", ")
        );
        self.program.output.kernels.push(Kernel {
            name: name.into(),
            symbol,
            argument_count,
            takes_buffer,
            required_size,
            most_size: modes.and_then(|modes| modes.most_size),
            sub_group_size,
            local_bytes: 0,
            has_grid_barrier: false,
            may_poll: false,
        });
        self.finish(&head);
        Ok(())
    }

    /// Its declaration, and its value.
    fn parameter(&mut self, parameter: Instruction) -> Result<(String, Vec<Leaf>)> {
        let (name, notes) = (
            format!("a{}", parameter.result),
            self.linked.notes(parameter.result),
        );
        let plain = |ty| Leaf {
            text: name.clone(),
            ty,
        };
        Ok(match self.types(parameter)?[..] {
            _ if notes.is_by_value => {
                let (bytes, alignment) = self.extent(parameter)?;
                let (declaration, start) = self.blob(&name, bytes, alignment)?;
                (declaration, vec![start])
            }
            [ty @ Scalar::Pointer(Space::Local)] if self.program.dialect == Dialect::Cuda => (
                format!("u32 {name}"),
                vec![self.compute(ty, &format!("dynamic_shared + {name}"))?],
            ),
            // NVIDIA's OpenCL aligns the block as its type asks, and no more.
            [ty @ Scalar::Pointer(Space::Local)] => {
                let element = match self.extent(parameter).map_or(8, |extent| extent.1) {
                    ..=4 => "uint".into(),
                    8 => "ulong".into(),
                    alignment => format!("ulong{}", alignment.min(128) / 8),
                };
                (
                    format!("LOCAL {element}* {name}"),
                    vec![self.compute(ty, &name)?],
                )
            }
            [Scalar::Pointer(space)] if self.linked.space(parameter.ty).is_some() => {
                ensure!(
                    space != Space::Private,
                    "a kernel cannot take a private pointer"
                );
                let ty = Scalar::Pointer(if space == Space::Generic {
                    Space::Global
                } else {
                    space
                });
                (
                    format!(
                        "{ty} {}{name}",
                        if notes.has_no_alias { "RESTRICT " } else { "" }
                    ),
                    vec![plain(ty)],
                )
            }
            [Scalar::Bool] => (
                format!("u8 {name}"),
                vec![self.compute(Scalar::Bool, &name)?],
            ),
            [ty @ (Scalar::Int(_) | Scalar::Float(_))]
                if self.linked.ty(parameter.ty)?.bytes == ty.bytes() =>
            {
                (format!("{ty} {name}"), vec![plain(ty)])
            }
            _ => {
                let ty = self.linked.ty(parameter.ty)?;
                let (declaration, start) = self.blob(&name, ty.bytes, ty.alignment)?;
                (
                    declaration,
                    self.load(&start, parameter.ty, ty.alignment, false)?,
                )
            }
        })
    }

    /// A parameter of exactly this size, and a pointer to its bytes that has this alignment.
    fn blob(&mut self, name: &str, bytes: u64, alignment: u64) -> Result<(String, Leaf)> {
        let own = alignment.min(1 << bytes.trailing_zeros().min(7));
        let (unit, ty) = (
            own.min(8),
            format!("Bytes{}_{name}", self.program.output.kernels.len()),
        );
        self.program.output.source += &format!(
            "typedef struct {{ u{} words[{}]; }} ALIGN({own}) {ty};\n",
            8 * unit,
            bytes.max(1) / unit
        );
        let mut start = self.compute(Scalar::Pointer(Space::Private), &format!("&{name}"))?;
        if own < alignment {
            let aligned = self.storage(bytes, alignment)?;
            self.copy_bytes(&aligned, &start, bytes, own)?;
            start = aligned;
        }
        Ok((format!("{ty} {name}"), start))
    }
}
