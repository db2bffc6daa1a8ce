mod image;
mod metadata;

pub use metadata::Demands;

use crate::kernel::{Function, Kernel, Variant, WITH_OFFSET};
use crate::prelude::*;
use image::Image;
use metadata::Metadata;
use std::ffi::CString;
use ur_adapter_sdk::memory::with_retry;
use ur_adapter_sdk::spirv::Spirv;

pub struct Program {
    /// One for each of the program's GPUs.
    parts: Vec<Part>,
    metadata: Metadata,
    spirv: Option<Spirv>,
}

struct Part {
    site: Arc<Site>,
    /// Absent for SPIR-V, and after an import or a failed link.
    image: Option<Image>,
    /// A module stays until the program ends, because kernels point into it.
    module: OnceLock<Id>,
    /// The options and outcome of the last build, compilation or link.
    last: Mutex<(CString, Option<Result>)>,
    owned: bool,
}

impl Part {
    fn new(site: &Arc<Site>, image: Option<Image>) -> Self {
        Self {
            site: site.clone(),
            image,
            module: OnceLock::new(),
            last: Mutex::default(),
            owned: true,
        }
    }

    fn image(&self) -> Result<&Image> {
        self.image
            .as_ref()
            .ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_PROGRAM, "the program has no binary"))
    }

    fn attempt(&self, options: &CStr, step: impl FnOnce() -> Result) -> Result {
        let mut last = self.last.lock();
        let outcome = if self.module.get().is_some() {
            Ok(())
        } else {
            step()
        };
        *last = (options.into(), Some(outcome.clone()));
        outcome
    }

    fn build(&self, spirv: Option<&Spirv>, options: &CStr) -> Result {
        self.attempt(options, || {
            ensure!(
                !ur_adapter_sdk::in_host_task(),
                UR_RESULT_ERROR_INVALID_OPERATION,
                "loading a module waits for all work on the GPU, this host task included; build the program first"
            );
            let image = match spirv.map(|spirv| spirv.translate(crate::spirv::DIALECT)).transpose()? {
                Some(translation) => &Image::new(&crate::spirv::compile(
                    translation,
                    self.site.ordinal,
                    image::register_limit(options),
                )?)?,
                None => self.image()?,
            };
            with_retry(|| self.site.run(|| image.load(options))).map(|module| _ = self.module.set(module))
        })
    }

    fn module(&self) -> Result<Id> {
        self.module.get().copied().ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE,
                "build the program first"
            )
        })
    }

    /// The site's context is current.
    fn function(&self, name: &CStr) -> Result<Option<Id>> {
        let (module, mut function) = (self.module()?, Id(0));
        let found = cu!(cuModuleGetFunction(&mut function, module, name.as_ptr()) unless CUDA_ERROR_NOT_FOUND | CUDA_ERROR_INVALID_VALUE)?;
        Ok(found.then_some(function))
    }

    fn variant(&self, name: &CStr, plain: Id) -> Result<Variant> {
        let twin =
            CString::new([name.to_bytes(), WITH_OFFSET.as_bytes()].concat()).unwrap_or_default();
        Ok(Variant {
            site: self.site.clone(),
            plain: Function::new(plain)?,
            with_offset: self.function(&twin)?.map(Function::new).transpose()?,
        })
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        if let Some(module) = self.module.take().filter(|_| self.owned) {
            self.site
                .release_when_idle(move || cu!(cuModuleUnload(module)));
        }
    }
}

fn name_of(function: Id) -> Result<CString> {
    // SAFETY: the driver returns a C string that lives as long as the module.
    get!(cuFuncGetName(function)).map(|name| unsafe { CStr::from_ptr(name) }.into())
}

impl Program {
    pub fn new(
        sites: &Sites,
        devices: &[&Device],
        binaries: &[&[u8]],
        metadata: &backend::Metadata,
    ) -> Result<Self> {
        let parts = devices.iter().zip(binaries).map(|(device, binary)| {
            Ok(Part::new(
                sites.of(Some(device))?,
                Some(Image::new(binary)?),
            ))
        });
        Ok(Self {
            parts: parts.collect::<Result<_>>()?,
            metadata: Metadata::parse(metadata)?,
            spirv: None,
        })
    }

    pub fn from_spirv(sites: &Sites, devices: &[&Device], spirv: Spirv) -> Result<Self> {
        crate::spirv::NVRTC.as_ref().map_err(Error::clone)?;
        let parts = devices
            .iter()
            .map(|device| Ok(Part::new(sites.of(Some(device))?, None)));
        Ok(Self {
            parts: parts.collect::<Result<_>>()?,
            metadata: Metadata::default(),
            spirv: Some(spirv),
        })
    }

    pub fn import(site: &Arc<Site>, import: Import) -> Self {
        let (module, last) = (
            Id(import.native).into(),
            Mutex::new((CString::default(), Some(Ok(())))),
        );
        Self {
            parts: vec![Part {
                site: site.clone(),
                image: None,
                module,
                last,
                owned: import.owned,
            }],
            metadata: Metadata::default(),
            spirv: None,
        }
    }

    pub fn link(
        sites: &Sites,
        devices: &[&Device],
        inputs: &[&Self],
        options: &CStr,
    ) -> Result<(Self, Result)> {
        if inputs.iter().any(|input| input.spirv.is_some()) {
            let all = inputs
                .iter()
                .map(|input| input.spirv.as_ref())
                .collect::<Option<Vec<_>>>();
            let all = all.ok_or_else(|| {
                error!(
                    UR_RESULT_ERROR_PROGRAM_LINK_FAILURE,
                    "SPIR-V can be linked only with other SPIR-V"
                )
            })?;
            let program = Self::from_spirv(sites, devices, Spirv::link(&all))?;
            let outcome = backend::Program::build(&program, devices, options);
            return Ok((
                program,
                outcome.map_err(|error| error.with_code(UR_RESULT_ERROR_PROGRAM_LINK_FAILURE)),
            ));
        }
        let (mut parts, mut outcome) = (Vec::new(), Ok(()));
        for device in devices {
            let site = sites.of(Some(device))?;
            let images = inputs
                .iter()
                .map(|input| input.on(device.ordinal)?.image().cloned())
                .collect::<Result<Vec<_>>>()?;
            // One image needs no linker, which also refuses a cubin that is already linked.
            let linked = if let [image] = &images[..] {
                Ok(image.clone())
            } else {
                site.run(|| Image::link(&images, options))
            };
            let part = Part::new(site, linked.as_ref().ok().cloned());
            let built = part
                .attempt(options, || linked.map(drop))
                .and_then(|()| part.build(None, options));
            outcome = outcome
                .and(built.map_err(|error| error.with_code(UR_RESULT_ERROR_PROGRAM_LINK_FAILURE)));
            parts.push(part);
        }
        let metadata = inputs
            .iter()
            .fold(Metadata::default(), |all, input| all.merge(&input.metadata));
        Ok((
            Self {
                parts,
                metadata,
                spirv: None,
            },
            outcome,
        ))
    }

    fn on(&self, ordinal: i32) -> Result<&Part> {
        let part = self.parts.iter().find(|part| part.site.ordinal == ordinal);
        part.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_DEVICE,
                "the program has no binary for GPU {ordinal}"
            )
        })
    }

    /// The parts that are built, or if none is the first, whose use then gives the error.
    fn built(&self) -> Vec<&Part> {
        let built: Vec<_> = self
            .parts
            .iter()
            .filter(|part| part.module.get().is_some())
            .collect();
        if built.is_empty() {
            vec![&self.parts[0]]
        } else {
            built
        }
    }

    pub fn find_variable(&self, ordinal: i32, name: &CStr) -> Result<(Address, usize)> {
        let translated = self
            .spirv
            .as_ref()
            .map(|spirv| spirv.variable(name))
            .transpose()?;
        let symbol = translated.map_or(self.metadata.symbol(name).into(), |variable| {
            CString::new(&*variable.symbol).unwrap_or_default()
        });
        let (part, mut start, mut bytes) = (self.on(ordinal)?, Address(0), 0);
        let module = part.module()?;
        let found = part.site.run(|| cu!(cuModuleGetGlobal_v2(&mut start, &mut bytes, module, symbol.as_ptr()) unless CUDA_ERROR_NOT_FOUND))?;
        ensure!(
            found,
            UR_RESULT_ERROR_INVALID_VALUE,
            "the program has no global variable {name:?}"
        );
        Ok((start, translated.map_or(bytes, |variable| variable.bytes)))
    }

    /// A kernel's name in the module, and what it demands.
    fn describe(&self, name: &CStr) -> Result<Option<(CString, Demands)>> {
        let Some(spirv) = &self.spirv else {
            return Ok(Some((name.into(), self.metadata.demands(name))));
        };
        Ok(spirv.kernel(name)?.map(|kernel| {
            let (required_size, sub_group_size) = (kernel.required_size, kernel.sub_group_size);
            let (most_size, most_items) = (kernel.most_size, kernel.most_items());
            let demands = Demands {
                required_size,
                most_size,
                most_items,
                sub_group_size,
                takes_range: true,
            };
            (CString::new(&*kernel.symbol).unwrap_or_default(), demands)
        }))
    }
}

impl backend::Native for Program {
    fn native(&self) -> Result<usize> {
        // Before a build there is no module, which the header has no error for.
        Ok(self.built()[0].module.get().map_or(0, |module| module.0))
    }
}

impl backend::Program<Cuda> for Program {
    fn build(&self, devices: &[&Device], options: &CStr) -> Result {
        devices
            .iter()
            .try_for_each(|device| self.on(device.ordinal)?.build(self.spirv.as_ref(), options))
    }

    /// The driver compiles when it links.
    fn compile(&self, devices: &[&Device], options: &CStr) -> Result {
        devices
            .iter()
            .try_for_each(|device| self.on(device.ordinal)?.attempt(options, || Ok(())))
    }

    fn build_info(
        &self,
        device: &Device,
        query: ur_program_build_info_t,
        reply: &mut Reply,
    ) -> Result {
        let part = self.on(device.ordinal)?;
        let built = if part.module.get().is_some() {
            UR_PROGRAM_BINARY_TYPE_EXECUTABLE
        } else {
            UR_PROGRAM_BINARY_TYPE_COMPILED_OBJECT
        };
        let (options, outcome) = &*part.last.lock();
        ur_adapter_sdk::build_info(outcome.as_ref(), built, options, query, reply)
    }

    fn kernel_names(&self) -> Result<Vec<String>> {
        if let Some(spirv) = &self.spirv {
            return spirv.kernel_names();
        }
        let part = self.built()[0];
        let (_entered, module) = (part.site.enter()?, part.module()?);
        let mut functions = vec![Id(0); get!(cuModuleGetFunctionCount(module))? as usize];
        if !functions.is_empty() {
            cu!(cuModuleEnumerateFunctions(
                functions.as_mut_ptr(),
                functions.len() as u32,
                module
            ))?;
        }
        let names = functions
            .into_iter()
            .map(|function| Ok(name_of(function)?.to_string_lossy().into_owned()));
        let names = names.collect::<Result<std::collections::BTreeSet<_>>>()?;
        let is_twin = |name: &str| {
            name.strip_suffix(WITH_OFFSET)
                .is_some_and(|plain| names.contains(plain))
        };
        Ok(names
            .iter()
            .filter(|name| !is_twin(name))
            .cloned()
            .collect())
    }

    fn create_kernel(&self, name: &CStr) -> Result<Option<Kernel>> {
        let Some((symbol, demands)) = self.describe(name)? else {
            return Ok(None);
        };
        let variant = |part: &Part| {
            part.site.run(|| {
                part.function(&symbol)?
                    .map(|plain| part.variant(&symbol, plain))
                    .transpose()
            })
        };
        let variants = self
            .built()
            .into_iter()
            .map(variant)
            .collect::<Result<Option<Vec<_>>>>()?;
        variants
            .map(|variants| Kernel::new(name.into(), demands, variants))
            .transpose()
    }

    fn import_kernel(&self, import: Import) -> Result<Kernel> {
        ensure!(
            self.spirv.is_none(),
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "a kernel from SPIR-V cannot be imported"
        );
        let part = self.built()[0];
        let (_entered, name) = (part.site.enter()?, name_of(Id(import.native))?);
        let (demands, variant) = (
            self.metadata.demands(&name),
            part.variant(&name, Id(import.native))?,
        );
        Kernel::new(name, demands, vec![variant])
    }

    fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        let binary = |part: &Part| {
            part.image
                .as_ref()
                .map(|image| image.binary().into())
                .or_else(|| self.spirv.as_ref().map(Spirv::binary))
        };
        Ok(self
            .parts
            .iter()
            .map(|part| binary(part).unwrap_or_default())
            .collect())
    }

    fn il(&self) -> Result<Vec<u8>> {
        Ok(self.spirv.as_ref().map(Spirv::il).unwrap_or_default())
    }

    fn specialize(&self, id: u32, value: &[u8]) -> Result {
        self.spirv
            .as_ref()
            .ok_or_else(|| Error::unsupported("specialization constants outside SPIR-V"))?
            .specialize(id, value)
    }

    fn variable(&self, device: &Device, name: &CStr) -> Result<(Address, usize)> {
        self.find_variable(device.ordinal, name)
    }

    fn function(&self, device: &Device, name: &CStr) -> Result<Address> {
        let part = self.on(device.ordinal)?;
        let symbol = self
            .describe(name)?
            .map(|found| found.0)
            .unwrap_or_default();
        let function = part.site.run(|| part.function(&symbol))?;
        function.map(|function| Address(function.0)).ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_KERNEL_NAME,
                "the program has no function {name:?}"
            )
        })
    }
}
