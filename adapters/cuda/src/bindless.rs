//! Bindless images: arrays and mipmaps, and the surface and texture objects that kernels take.
//!
//! The program gets the driver's own handles. On the platform for SPIR-V a kernel's handle also
//! says what the image's format is, since such a kernel expects its pixels to be converted.

use crate::Cuda;
use crate::device::Device;
use crate::device_context::{DeviceContext, DeviceContexts};
use crate::downcast::own;
use crate::driver::GpuAttribute::CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT;
use crate::driver::{Array, Mipmap, Surface, Texels, Texture};
use crate::image::limits;
use std::sync::Arc;
use ur_adapter_sdk::backend::{
    BindlessImages, ImageShape, ImageUse, Native, NativeHandle, SampledMemory, Sampling,
};
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::{memory, spirv};

pub struct ImageMemory {
    /// Only `drop` takes this out, to free it once the GPU is idle.
    pixels: Option<Pixels>,
    context: Arc<DeviceContext>,
}

pub enum Pixels {
    Array(Array),
    Mipmap(Arc<Mipmap>),
}

impl ImageMemory {
    pub fn boxed(context: &Arc<DeviceContext>, pixels: Pixels) -> Box<dyn Native> {
        Box::new(Self {
            pixels: Some(pixels),
            context: context.clone(),
        })
    }

    fn pixels(&self) -> &Pixels {
        self.pixels.as_ref().expect("the memory is not dropped")
    }

    pub fn array(&self) -> Result<&Array> {
        match self.pixels() {
            Pixels::Array(array) => Ok(array),
            Pixels::Mipmap(_) => Err(error!(
                UR_RESULT_ERROR_INVALID_VALUE,
                "this takes one level of a mipmap"
            )),
        }
    }

    /// The memory's context, which must be that of the device which is to use it.
    fn context_on(&self, device: &Device) -> Result<&DeviceContext> {
        ensure!(
            self.context.gpu() == device.gpu,
            UR_RESULT_ERROR_INVALID_DEVICE,
            "the image's memory is on {}; copy it to memory of {}",
            self.context.gpu(),
            device.gpu
        );
        Ok(&self.context)
    }
}

impl Native for ImageMemory {
    fn native(&self) -> Result<usize> {
        Ok(match self.pixels() {
            Pixels::Array(array) => array.native(),
            Pixels::Mipmap(mipmap) => mipmap.native(),
        })
    }
}

impl Drop for ImageMemory {
    fn drop(&mut self) {
        let is_borrowed = self.array().is_ok_and(|array| !array.is_owned());
        if !is_borrowed {
            let pixels = self.pixels.take();
            let context = self.context.clone();
            memory::release(move || context.drop_when_idle(pixels));
        }
    }
}

/// A surface or a texture, and the number by which kernels know it.
struct Handle<Object> {
    number: u64,
    _object: Object,
}

impl<Object: Send + Sync + 'static> Native for Handle<Object> {
    fn native(&self) -> Result<usize> {
        Ok(self.number as usize)
    }
}

impl BindlessImages<Cuda> for DeviceContexts {
    fn check(&self, device: &Device, shape: &ImageShape, usage: ImageUse) -> Result {
        limits::check(device.gpu, shape, usage)
    }

    fn allocate(&self, device: &Device, shape: &ImageShape) -> Result<Box<dyn Native>> {
        let context = self.on(device.gpu)?;
        let _current = context.enter()?;
        let surfaces = limits::surfaces_for(device.gpu, shape);
        let pixels = match shape.levels {
            1 => Pixels::Array(Array::new(&context.handle, shape, surfaces)?),
            _ => Pixels::Mipmap(Mipmap::new(&context.handle, shape, surfaces)?.into()),
        };
        Ok(ImageMemory::boxed(context, pixels))
    }

    fn level(&self, mipmap: &dyn Native, level: u32) -> Result<Box<dyn Native>> {
        let memory = own::<ImageMemory>(mipmap);
        let Pixels::Mipmap(mipmap) = memory.pixels() else {
            return Err(error!(
                UR_RESULT_ERROR_INVALID_VALUE,
                "the image is no mipmap"
            ));
        };
        let _current = memory.context.enter()?;
        let level = Pixels::Array(mipmap.level(level)?);
        Ok(ImageMemory::boxed(&memory.context, level))
    }

    fn borrow_memory(
        &self,
        device: &Device,
        memory: NativeHandle<ur_exp_image_mem_native_handle_t>,
    ) -> Result<(Box<dyn Native>, ImageShape)> {
        let context = self.on(device.gpu)?;
        let _current = context.enter()?;
        let array = Array::import(&context.handle, memory, |_| Ok(()))?;
        let shape = array.shape;
        Ok((ImageMemory::boxed(context, Pixels::Array(array)), shape))
    }

    fn create_unsampled(
        &self,
        device: &Device,
        memory: &dyn Native,
        shape: &ImageShape,
    ) -> Result<Box<dyn Native>> {
        let memory = own::<ImageMemory>(memory);
        let _current = memory.context_on(device)?.enter()?;
        let surface = Surface::new(memory.array()?)?;
        let number = if device.is_for_spirv() {
            spirv::image::surface(surface.raw, shape)?
        } else {
            surface.raw
        };
        Ok(Box::new(Handle {
            number,
            _object: surface,
        }))
    }

    fn create_sampled(
        &self,
        device: &Device,
        source: SampledMemory,
        shape: &ImageShape,
        sampling: &Sampling,
    ) -> Result<Box<dyn Native>> {
        let (context, texels) = match source {
            SampledMemory::Image(memory) => {
                let memory = own::<ImageMemory>(memory);
                let texels = match memory.pixels() {
                    Pixels::Array(array) => Texels::Array(array),
                    Pixels::Mipmap(mipmap) => Texels::Mipmap(mipmap),
                };
                (memory.context_on(device)?, texels)
            }
            SampledMemory::Usm { rows, pitch } => {
                let unit = device
                    .gpu
                    .attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)?;
                ensure!(
                    rows.start().0.is_multiple_of(unit),
                    UR_RESULT_ERROR_INVALID_VALUE,
                    "an image in USM must start at a multiple of {unit} bytes"
                );
                (&**self.on(device.gpu)?, Texels::Linear { rows, pitch })
            }
        };
        let _current = context.enter()?;
        let texture = Texture::new(&context.handle, texels, shape, sampling)?;
        let number = if device.is_for_spirv() {
            spirv::image::texture(texture.raw)?
        } else {
            texture.raw
        };
        Ok(Box::new(Handle {
            number,
            _object: texture,
        }))
    }
}
