//! Translates a file's SPIR-V as the adapters would, to find the kernels that they would refuse.
//!
//! libsycl links an image with those that export what it imports, so that is done here too. It
//! also looks in other libraries, its own device libraries among them. A kernel that needs one of
//! those is reported as unchecked, and not as refused. No compiler is run.

use crate::images::Image;
use crate::linkage::Linkage;
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};
use ur_spirv::{Dialect, GENERIC_SPACE_EXTENSION, Module, Options, Program, TRANSLATED_EXTENSION};

/// The kinds of device that differ in what they can be given.
const TARGETS: [(&str, Dialect); 3] = [
    ("NVIDIA GPUs", Dialect::Cuda),
    ("OpenCL drivers", opencl(true, true)),
    (
        "OpenCL drivers with no generic address space or sub-groups",
        opencl(false, false),
    ),
];

/// How the file's kernels fare for one kind of device.
#[derive(Serialize)]
pub struct Translation {
    target: &'static str,
    #[serde(skip)]
    pub dialect: Dialect,
    /// The number of kernels that translate.
    pub translated: usize,
    pub refused: Vec<Finding>,
    pub unchecked: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Finding {
    kernel: String,
    reason: String,
}

/// One SPIR-V image.
struct Part {
    module: Result<Module, String>,
    linkage: Linkage,
}

impl Part {
    fn of(image: &Image) -> Option<Self> {
        let mut linkage = Linkage::default();
        let module = match image.spirv.as_ref()? {
            Ok(bytes) => {
                linkage = Linkage::of(bytes);
                Module::new(bytes).map_err(|error| error.to_string())
            }
            Err(cause) => Err(format!("its image cannot be decompressed: {cause}")),
        };
        // A damaged module may have lost its own list.
        if module.is_err() {
            linkage.kernels = image.kernels.clone();
        }
        Some(Self { module, linkage })
    }
}

/// An image with all others of the file that it needs.
struct LinkedImage<'a> {
    parts: Vec<&'a Part>,
    /// The imports that no image of the file exports.
    unresolved: Vec<&'a str>,
}

impl<'a> LinkedImage<'a> {
    fn new(first: &'a Part, exporters: &HashMap<&str, &'a Part>) -> Self {
        let mut parts = vec![first];
        let mut unresolved = Vec::new();
        let mut next = 0;
        while let Some(&part) = parts.get(next) {
            for name in &part.linkage.imports {
                match exporters.get(name.as_str()) {
                    Some(&other) if parts.iter().any(|&part| std::ptr::eq(part, other)) => {}
                    Some(&other) => parts.push(other),
                    None => unresolved.push(name.as_str()),
                }
            }
            next += 1;
        }
        Self { parts, unresolved }
    }

    fn link(&self, dialect: Dialect) -> Result<Program, String> {
        let modules = self.parts.iter().map(|part| part.module.clone());
        let modules: Vec<_> = modules.collect::<Result<_, _>>()?;
        Program::link(&modules, Options::new(dialect)).map_err(|error| error.to_string())
    }

    /// The symbol of another library's for whose lack the translator has given this reason.
    fn missing_symbol(&self, reason: &str) -> Option<&str> {
        let mut symbols = self.unresolved.iter().copied();
        symbols.find(|name| !is_built_in(name) && reason.contains(&format!("{name:?}")))
    }
}

/// Whether this import stands for an instruction, which only a driver or the translator can supply.
fn is_built_in(name: &str) -> bool {
    name.starts_with("llvm.") || name.contains("__spirv_") || name.contains("__builtin_")
}

/// What SPIR-V is translated to for a device with these extensions, if it is.
pub fn dialect_of(extensions: &str, most_sub_groups: u32) -> Option<Dialect> {
    let has = |name| extensions.split_whitespace().any(|listed| listed == name);
    if has(ur_api::routine::EXTENSION) {
        return Some(Dialect::Cuda);
    }
    has(TRANSLATED_EXTENSION).then(|| opencl(has(GENERIC_SPACE_EXTENSION), most_sub_groups != 0))
}

/// No kernel is refused for the number of sub-groups, so one number stands for all.
const fn opencl(has_generic_space: bool, has_sub_groups: bool) -> Dialect {
    Dialect::OpenCl {
        has_generic_space,
        has_sub_groups,
        most_sub_groups: 1024,
    }
}

/// There is nothing to report for a file without kernels in SPIR-V.
pub fn translate(images: &[Image]) -> Vec<Translation> {
    translate_for(images, &TARGETS)
}

/// The same for the kinds of device that are given.
pub fn translate_for(images: &[Image], targets: &[(&'static str, Dialect)]) -> Vec<Translation> {
    let parts: Vec<_> = images.iter().filter_map(Part::of).collect();
    let mut exporters = HashMap::new();
    for part in &parts {
        for name in &part.linkage.exports {
            exporters.entry(name.as_str()).or_insert(part);
        }
    }
    let with_kernels = parts.iter().filter(|part| !part.linkage.kernels.is_empty());
    let linked: Vec<_> = with_kernels
        .map(|part| LinkedImage::new(part, &exporters))
        .collect();
    if linked.is_empty() {
        return Vec::new();
    }
    let for_target = |&(target, dialect)| Translation::of(&linked, target, dialect);
    targets.iter().map(for_target).collect()
}

impl Translation {
    fn of(images: &[LinkedImage], target: &'static str, dialect: Dialect) -> Self {
        let mut translation = Self {
            target,
            dialect,
            translated: 0,
            refused: Vec::new(),
            unchecked: Vec::new(),
        };
        // A kernel of a header may be in several images.
        let mut seen = BTreeSet::new();
        for image in images {
            let program = image.link(dialect);
            for kernel in &image.parts[0].linkage.kernels {
                if !seen.insert(kernel) {
                    continue;
                }
                let refusal = match &program {
                    Ok(program) => program
                        .translate_kernel(kernel)
                        .err()
                        .map(|error| error.to_string()),
                    Err(reason) => Some(reason.clone()),
                };
                translation.add(image, kernel.clone(), refusal);
            }
        }
        translation
    }

    fn add(&mut self, image: &LinkedImage, kernel: String, refusal: Option<String>) {
        let Some(reason) = refusal else {
            self.translated += 1;
            return;
        };
        match image.missing_symbol(&reason) {
            Some(symbol) => {
                let symbol = readable(symbol);
                let reason =
                    format!("its image needs {symbol}, which libsycl must find in another library");
                self.unchecked.push(Finding { kernel, reason });
            }
            None => self.refused.push(Finding { kernel, reason }),
        }
    }

    pub fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let Self {
            target, translated, ..
        } = self;
        let all = translated + self.refused.len() + self.unchecked.len();
        writeln!(out, "  for {target}: {translated} of {all} kernel(s)")?;
        for (verdict, findings) in [("refused", &self.refused), ("unchecked", &self.unchecked)] {
            for Finding { kernel, reason } in findings {
                // The line has the kernel's name already, and in a better form.
                let after_name = reason.split_once(&format!("{kernel:?}: "));
                let reason = after_name.map_or(&**reason, |(_, cause)| cause);
                writeln!(out, "    {verdict}: {}: {reason}", readable(kernel))?;
            }
        }
        Ok(())
    }
}

fn readable(name: &str) -> String {
    ur_trace::demangle(name).unwrap_or_else(|| name.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::images::Format;

    const CALLER: &[u8] =
        include_bytes!("../../../conformance/programs/kernels/generated/caller.spv");
    const CALLEE: &[u8] =
        include_bytes!("../../../conformance/programs/kernels/generated/callee.spv");

    fn for_cuda(modules: &[&[u8]]) -> Translation {
        let image = |module: &&[u8]| Image {
            target: "spir64".into(),
            format: Format::Spirv,
            bytes: module.len(),
            parts: Vec::new(),
            kernels: vec!["call".into()],
            spirv: Some(Ok(module.to_vec())),
        };
        translate(&Vec::from_iter(modules.iter().map(image))).remove(0)
    }

    #[test]
    fn an_image_is_linked_with_the_one_that_it_needs() {
        assert_eq!(for_cuda(&[CALLEE, CALLER]).translated, 1);
    }

    #[test]
    fn a_symbol_of_another_library_is_no_refusal() {
        let alone = for_cuda(&[CALLER]);
        assert!(alone.refused.is_empty());
        assert!(alone.unchecked[0].reason.contains("needs tripled"));
    }

    #[test]
    fn a_damaged_image_is_refused() {
        let cut_short = for_cuda(&[&CALLER[..22]]);
        assert!(cut_short.refused[0].reason.contains("cut short"));
    }
}
