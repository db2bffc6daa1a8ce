//! Translates a program kernel by kernel.

use crate::linked::Linked;
use crate::{Dialect, Error, Module, Result, Translation, Variable, emit};

#[non_exhaustive]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    pub dialect: Dialect,
    pub prefers_speed: bool,
    pub has_coupled_sub_groups: bool,
}

impl Options {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            prefers_speed: false,
            has_coupled_sub_groups: false,
        }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refusal {
    pub kernel: String,
    pub error: Error,
}

pub struct Buffer {
    pub bytes: usize,
    pub alignment: usize,
    contents: Vec<u8>,
}

impl Buffer {
    pub fn initial_contents(&self, _address: u64) -> Vec<(usize, Vec<u8>)> {
        vec![(0, self.contents.clone())]
    }
}

pub struct Program {
    modules: Vec<Module>,
    options: Options,
    names: Vec<String>,
    variables: Vec<Variable>,
    buffer: Buffer,
}

impl Program {
    pub fn link(modules: &[Module], options: Options) -> Result<Self> {
        let linked = Linked::new(modules)?;
        let empty = emit::program(&linked, options.dialect, true, |_| false)?;
        Ok(Self {
            modules: modules.to_vec(),
            options,
            names: linked
                .kernels
                .iter()
                .map(|kernel| kernel.0.clone())
                .collect(),
            variables: empty.variables,
            buffer: Buffer {
                bytes: empty.buffer.len(),
                alignment: 256,
                contents: empty.buffer,
            },
        })
    }

    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    fn translate(&self, wants: impl Fn(&str) -> bool) -> Result<Translation> {
        let linked = Linked::new(&self.modules)?;
        let mut translation = emit::program(&linked, self.options.dialect, true, wants)?;
        for kernel in &mut translation.kernels {
            kernel.may_poll = translation.source.contains("(*(volatile");
            let is_warp = kernel.sub_group_size.is_none_or(|size| size == 32);
            ensure!(
                is_warp || self.options.dialect != Dialect::Cuda,
                "cannot translate the kernel {:?}: its sub-group size is not 32",
                kernel.name
            );
        }
        Ok(translation)
    }

    pub fn translate_kernel(&self, name: &str) -> Result<Translation> {
        self.translate(|other| other == name)
    }

    pub fn translate_all(&self) -> Result<Translation> {
        if let Ok(translation) = self.translate(|_| true) {
            return Ok(translation);
        }
        let mut refusals = Vec::new();
        for kernel in self.names.clone() {
            if let Err(error) = self.translate_kernel(&kernel) {
                refusals.push(Refusal { kernel, error });
            }
        }
        let mut translation =
            self.translate(|name| refusals.iter().all(|refusal| refusal.kernel != name))?;
        translation.refusals = refusals;
        Ok(translation)
    }
}
