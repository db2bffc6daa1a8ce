//! The modules of `kernels/kernels.c`, in the form that a device takes.

use crate::prelude::*;

#[derive(Clone, Copy, Debug)]
pub enum Module {
    Basic,
    Caller,
    Callee,
    Image,
    Constant,
}

impl Module {
    /// As OpenCL C.
    pub fn source(self) -> Vec<u8> {
        format!(
            "#define MODULE_{}\n{}",
            format!("{self:?}").to_lowercase(),
            include_str!("../programs/kernels/kernels.c")
        )
        .into()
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

    pub fn image(&self, module: Module) -> Vec<u8> {
        match (self.backend, module) {
            (UR_BACKEND_NATIVE_CPU, Module::Basic) => {
                include_bytes!(concat!(env!("OUT_DIR"), "/basic.so")).to_vec()
            }
            (UR_BACKEND_CUDA, Module::Basic) => generated!("basic.ptx"),
            (UR_BACKEND_CUDA, Module::Caller) => generated!("caller.ptx"),
            (UR_BACKEND_CUDA, Module::Callee) => generated!("callee.ptx"),
            _ if !self.takes_spirv() => module.source(),
            (_, Module::Basic) => generated!("basic.spv"),
            (_, Module::Caller) => generated!("caller.spv"),
            (_, Module::Callee) => generated!("callee.spv"),
            (_, Module::Image) => generated!("image.spv"),
            (_, Module::Constant) => generated!("constant.spv"),
        }
    }

    /// An unbuilt program from what [`Self::image`] returns.
    pub fn program_from(&self, image: &[u8]) -> ur_program_handle_t {
        if image.starts_with(&0x0723_0203u32.to_le_bytes()) {
            return make!(urProgramCreateWithIL(
                self.context,
                image.as_ptr().cast(),
                image.len(),
                null()
            ));
        }
        let (mut device, mut length, mut start) = (self.device, image.len(), image.as_ptr());
        make!(urProgramCreateWithBinary(
            self.context,
            1,
            &mut device,
            &mut length,
            &mut start,
            null()
        ))
    }

    pub fn build(&self, image: &[u8]) -> ur_program_handle_t {
        let program = self.program_from(image);
        ok!(urProgramBuild(self.context, program, null()));
        program
    }

    /// The basic module, built once.
    pub fn program(&self) -> ur_program_handle_t {
        *self
            .basic
            .get_or_init(|| self.build(&self.image(Module::Basic)))
    }

    pub fn kernel(&self, name: &CStr) -> ur_kernel_handle_t {
        make!(urKernelCreate(self.program(), name.as_ptr()))
    }

    /// `data[i] = data[i] * factor + term`, for `count` elements.
    pub fn affine(&self, data: Pointer, count: usize, factor: i32, term: i32) -> Launch {
        let kernel = *self.affine.get_or_init(|| self.kernel(c"affine"));
        self.launch(kernel, [data.into(), factor.into(), term.into()])
            .over(&[count])
    }

    /// Writes `value` to `out` after about a tenth of a second.
    pub fn slow(&self, out: Pointer, value: i32) -> Launch {
        let rounds = if self.is_gpu() { 6_000_000 } else { 30_000_000 };
        self.launch(
            self.kernel(c"slow"),
            [out.into(), rounds.into(), value.into()],
        )
    }
}
