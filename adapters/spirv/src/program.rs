//! Linked modules, and the way of each of their kernels through the reader, the passes and a writer.

use crate::budget::{Budget, SOURCE_BYTES};
use crate::ir::Space;
use crate::read::{self, EntryPoint, Linked};
use crate::write::{self, Source};
use crate::{
    Buffer, Dialect, Kernel, Module, Options, Refusal, Result, Translation, Variable, passes,
};

/// NVIDIA's GPUs run a smaller sub-group as part of a warp.
const CUDA_SUB_GROUP_SIZES: [usize; 3] = [8, 16, 32];
/// All kernels of a program together may take this many times what one may.
const BUDGETS_PER_PROGRAM: usize = 16;

/// Modules that are linked. Any thread may translate a kernel of theirs at any time.
pub struct Program {
    linked: Linked,
    options: Options,
    buffer: Buffer,
    variables: Vec<Variable>,
}

/// Links the modules, and translates all their kernels into one source. In CUDA that source also
/// holds the global variables. It fails if any kernel is refused.
pub fn translate(modules: &[Module], dialect: Dialect) -> Result<Translation> {
    let options = Options::new(dialect);
    let program = Program::link_with(modules, options, !options.is_cuda())?;
    let mut source = program.new_source();
    if options.is_cuda() {
        let named: Vec<_> = program
            .linked
            .named_variables()
            .iter()
            .map(|named| named.id)
            .collect();
        source.declare_variables(&named)?;
    }
    let mut kernels = Vec::new();
    for index in 0..program.linked.kernels.len() {
        let kernel = program.add_kernel(&mut source, index, &Budget::default())?;
        source.check_size()?;
        kernels.push(kernel);
    }
    Ok(program.with_its_buffer(program.finish(source, kernels)))
}

impl Program {
    /// Fails for a malformed module, a limit, or a function of the user's that a kernel calls and no
    /// module defines.
    pub fn link(modules: &[Module], options: Options) -> Result<Self> {
        Self::link_with(modules, options, true)
    }

    fn link_with(modules: &[Module], options: Options, has_buffer: bool) -> Result<Self> {
        let linked = Linked::new(modules)?;
        linked.check_imports()?;
        let named = linked.named_variables();
        let mut buffer = Buffer::default();
        if has_buffer {
            let ids: Vec<_> = named.iter().map(|named| named.id).collect();
            buffer = Buffer::lay_out(&linked, &ids, options);
        }
        let mut variables = Vec::new();
        for read::Named { name, id } in named {
            let offset = if has_buffer {
                buffer.offset_of(id)
            } else {
                Some(0)
            };
            variables.extend(offset.map(|offset| Variable {
                name,
                symbol: write::variable_symbol(id),
                offset,
                bytes: linked.variables[&id].bytes as usize,
            }));
        }
        Ok(Self {
            linked,
            options,
            buffer,
            variables,
        })
    }

    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.linked
            .kernels
            .iter()
            .map(|kernel| kernel.name.as_str())
    }

    /// The variables that the host can name. Each lies at its offset in the buffer.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// Whether its kernels have any global variable that they can write.
    pub fn has_mutable_variables(&self) -> bool {
        let mut variables = self.linked.variables.values();
        variables.any(|each| each.space == Space::Global && !each.is_read_only)
    }

    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    /// A source with this kernel alone. An error names the kernel and what is refused.
    pub fn translate_kernel(&self, name: &str) -> Result<Translation> {
        let Some(index) = self.kernel_names().position(|each| each == name) else {
            bail!("the program has no kernel {name:?}");
        };
        let mut source = self.new_source();
        let kernel = self.add_supported_kernel(&mut source, index, &Budget::default())?;
        source.check_size().map_err(|cause| cause.in_kernel(name))?;
        Ok(self.finish(source, vec![kernel]))
    }

    /// One source with every kernel that can be translated, and a refusal for each of the others.
    pub fn translate_all(&self) -> Result<Translation> {
        let mut source = self.new_source();
        let mut kernels = Vec::new();
        let mut refusals = Vec::new();
        let mut spent_bytes = 0;
        for (index, name) in self.kernel_names().enumerate() {
            let budget = Budget::default();
            match self.add_supported_kernel(&mut source, index, &budget) {
                Ok(kernel) => kernels.push(kernel),
                Err(error) => refusals.push(Refusal {
                    kernel: name.into(),
                    error,
                }),
            }
            source.check_size()?;
            spent_bytes += budget.spent_bytes();
            ensure!(
                spent_bytes <= BUDGETS_PER_PROGRAM * SOURCE_BYTES,
                "the program's kernels together exceed the limit of the translator's work"
            );
        }
        Ok(Translation {
            refusals,
            ..self.with_its_buffer(self.finish(source, kernels))
        })
    }

    fn new_source(&self) -> Source<'_> {
        Source::new(&self.linked, &self.buffer, self.options)
    }

    fn add_supported_kernel(
        &self,
        source: &mut Source,
        index: usize,
        budget: &Budget,
    ) -> Result<Kernel> {
        let EntryPoint { name, function } = &self.linked.kernels[index];
        let size = self
            .linked
            .modes(*function)
            .ok()
            .and_then(|modes| modes.sub_group_size);
        if let Some(size) =
            size.filter(|size| self.options.is_cuda() && !CUDA_SUB_GROUP_SIZES.contains(size))
        {
            let cause =
                format!("it requires sub-groups of {size}, and NVIDIA's can have 8, 16 or 32");
            return Err(crate::Error(cause).in_kernel(name));
        }
        self.add_kernel(source, index, budget)
    }

    fn add_kernel(&self, source: &mut Source, index: usize, budget: &Budget) -> Result<Kernel> {
        let EntryPoint { name, function } = &self.linked.kernels[index];
        let mut attempt = || {
            let modes = self.linked.modes(*function)?;
            let mut unit = read::read_kernel(&self.linked, *function, self.options, modes, budget)?;
            passes::run(&mut unit, &self.linked.variables, self.options, budget)?;
            source.add_kernel(name, index, &unit, modes)
        };
        attempt().map_err(|cause| cause.in_kernel(name))
    }

    fn finish(&self, source: Source, kernels: Vec<Kernel>) -> Translation {
        Translation {
            kernels,
            variables: self.variables.clone(),
            ..source.finish()
        }
    }

    fn with_its_buffer(&self, mut translation: Translation) -> Translation {
        if !self.options.is_cuda() {
            translation.buffer = self.buffer.without_addresses();
            translation.buffer_alignment = self.buffer.alignment;
        }
        translation
    }
}
