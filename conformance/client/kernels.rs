//! The modules of `programs/kernels/kernels.c`, in the form that a device takes.
//!
//! That one source is built into PTX and SPIR-V, which are checked in, and by `build.rs` into a
//! shared library for the host adapter. A device that takes none of these gets it as OpenCL C.

use crate::prelude::*;

const SPIRV_MAGIC: u32 = 0x0723_0203;

/// The part of the source that one `MODULE_*` macro selects.
#[derive(Clone, Copy, Debug)]
pub enum Module {
    /// The kernels that most cases use.
    Basic,
    /// A kernel that calls a function which it does not define.
    Caller,
    /// That function.
    Callee,
    /// A kernel that samples an image.
    Image,
    /// A kernel with a specialization constant.
    Constant,
}

impl Module {
    /// The module as OpenCL C.
    pub fn source(self) -> Vec<u8> {
        let name = format!("{self:?}").to_lowercase();
        let text = include_str!("../programs/kernels/kernels.c");
        format!("#define MODULE_{name}\n{text}").into()
    }
}

macro_rules! generated {
    ($file:literal) => {
        include_bytes!(concat!("../programs/kernels/generated/", $file)).to_vec()
    };
}

impl Rig {
    pub fn takes_spirv(&self) -> bool {
        self.ask(UR_DEVICE_INFO_IL_VERSION)
            .bytes()
            .is_ok_and(|text| text.starts_with(b"SPIR-V"))
    }

    /// The module's device image, as SYCL calls the bytes that a program is made from.
    pub fn image(&self, module: Module) -> Vec<u8> {
        match (self.backend, module) {
            (UR_BACKEND_NATIVE_CPU, Module::Basic) => {
                include_bytes!(concat!(env!("OUT_DIR"), "/basic.so")).to_vec()
            }
            (UR_BACKEND_CUDA, Module::Basic) => generated!("basic.ptx"),
            (UR_BACKEND_CUDA, Module::Caller) => generated!("caller.ptx"),
            (UR_BACKEND_CUDA, Module::Callee) => generated!("callee.ptx"),
            (UR_BACKEND_CUDA, Module::Image) => generated!("image.ptx"),
            _ if !self.takes_spirv() => module.source(),
            (_, Module::Basic) => generated!("basic.spv"),
            (_, Module::Caller) => generated!("caller.spv"),
            (_, Module::Callee) => generated!("callee.spv"),
            (_, Module::Image) => generated!("image.spv"),
            (_, Module::Constant) => generated!("constant.spv"),
        }
    }

    /// An unbuilt program from SPIR-V, or from any other image as a binary.
    pub fn program_from(&self, image: &[u8]) -> ur_program_handle_t {
        if image.starts_with(&SPIRV_MAGIC.to_le_bytes()) {
            let start = image.as_ptr().cast();
            make!(urProgramCreateWithIL(
                self.context,
                start,
                image.len(),
                null()
            ))
        } else {
            self.program_from_binary(image, None)
        }
    }

    pub fn program_from_binary(
        &self,
        binary: &[u8],
        properties: Option<&ur_program_properties_t>,
    ) -> ur_program_handle_t {
        let properties = properties.map_or(null(), std::ptr::from_ref);
        let mut device = self.device;
        let mut length = binary.len();
        let mut start = binary.as_ptr();
        make!(urProgramCreateWithBinary(
            self.context,
            1,
            &mut device,
            &mut length,
            &mut start,
            properties
        ))
    }

    pub fn build(&self, image: &[u8]) -> ur_program_handle_t {
        let program = self.program_from(image);
        ok!(urProgramBuild(self.context, program, null()));
        program
    }

    /// The basic module, which is built at the first call.
    pub fn program(&self) -> ur_program_handle_t {
        let build = || self.build(&self.image(Module::Basic));
        *self.basic_program.get_or_init(build)
    }

    /// A new handle to a kernel of the basic module.
    pub fn kernel(&self, name: &CStr) -> ur_kernel_handle_t {
        make!(urKernelCreate(self.program(), name.as_ptr()))
    }

    /// `data[i] = data[i] * factor + term`, for `count` elements. These launches share one kernel.
    pub fn affine(&self, data: impl Into<Arg>, count: usize, factor: i32, term: i32) -> Launch {
        let kernel = *self.affine_kernel.get_or_init(|| self.kernel(c"affine"));
        let arguments = [data.into(), factor.into(), term.into()];
        self.launch(kernel, arguments).over(&[count])
    }

    /// Writes `value` to `out` after about a tenth of a second, in which a later command that
    /// wrongly does not wait can overtake it.
    pub fn slow(&self, out: impl Into<Arg>, value: i32) -> Launch {
        let rounds = if self.is_gpu() { 6_000_000 } else { 30_000_000 };
        let arguments = [out.into(), rounds.into(), value.into()];
        self.launch(self.kernel(c"slow"), arguments)
    }
}
