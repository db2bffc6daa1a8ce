//! Bindless images of one `f32` a pixel, and copies between them and linear memory.

use crate::cases::image::region_of;
use ur_conformance::prelude::*;

pub const FORMAT: ur_image_format_t = ur_image_format_t {
    channelOrder: UR_IMAGE_CHANNEL_ORDER_R,
    channelType: UR_IMAGE_CHANNEL_TYPE_FLOAT,
};
pub const PIXEL: usize = size_of::<f32>();

/// An image's memory, or linear memory, as one end of a copy.
#[derive(Clone, Copy)]
pub struct Pixels {
    pub memory: ur_exp_image_mem_native_handle_t,
    pub shape: ur_image_desc_t,
    /// The pixels in a row, the rows, and the slices or layers.
    pub size: [usize; 3],
    is_image: bool,
}

impl Pixels {
    pub fn allocate(rig: &Rig, kind: ur_mem_type_t, size: [usize; 3]) -> Self {
        rig.need(UR_DEVICE_INFO_BINDLESS_IMAGES_SUPPORT_EXP);
        let shape = describe(kind, size);
        let memory = make!(urBindlessImagesImageAllocateExp(
            rig.context,
            rig.device,
            &FORMAT,
            &shape
        ));
        Self::of_image(memory, kind, size)
    }

    pub fn of_image(
        memory: ur_exp_image_mem_native_handle_t,
        kind: ur_mem_type_t,
        size: [usize; 3],
    ) -> Self {
        Self {
            memory,
            shape: describe(kind, size),
            size,
            is_image: true,
        }
    }

    /// A new image whose pixels count from 1.
    pub fn numbered(rig: &Rig, kind: ur_mem_type_t, size: [usize; 3]) -> Self {
        let image = Self::allocate(rig, kind, size);
        image.write(rig, numbers(size.iter().product()));
        image
    }

    /// Linear memory of the same shape.
    pub fn at(self, start: Pointer) -> Self {
        Self {
            memory: ur_exp_image_mem_native_handle_t(start.0),
            is_image: false,
            ..self
        }
    }

    pub fn write(self, rig: &Rig, values: Vec<f32>) {
        let host = self.at(Pointer::leak(values));
        let result = try_copy(rig, self, host, whole(self.size));
        assert_eq!(result, UR_RESULT_SUCCESS, "{}", last_message());
    }

    pub fn read(self, rig: &Rig) -> Vec<f32> {
        let count = self.size.iter().product();
        let host = Pointer::leak(vec![0f32; count]);
        let result = try_copy(rig, self.at(host), self, whole(self.size));
        assert_eq!(result, UR_RESULT_SUCCESS, "{}", last_message());
        rig.finish();
        host.on_host(count).into()
    }

    pub fn unsampled(self, rig: &Rig) -> ur_exp_image_native_handle_t {
        make!(urBindlessImagesUnsampledImageCreateExp(
            rig.context,
            rig.device,
            self.memory,
            &FORMAT,
            &self.shape
        ))
    }

    pub fn sampled(self, rig: &Rig, sampler: ur_sampler_desc_t) -> ur_exp_image_native_handle_t {
        make!(urBindlessImagesSampledImageCreateExp(
            rig.context,
            rig.device,
            self.memory,
            &FORMAT,
            &self.shape,
            &sampler
        ))
    }

    pub fn free(self, rig: &Rig) {
        ok!(urBindlessImagesImageFreeExp(
            rig.context,
            rig.device,
            self.memory
        ));
    }
}

/// Here the layers of every array are along the third axis.
pub fn describe(kind: ur_mem_type_t, [width, height, depth]: [usize; 3]) -> ur_image_desc_t {
    ur_image_desc_t {
        r#type: kind,
        width,
        height,
        depth,
        arraySize: depth,
        ..ur_image_desc_t::empty()
    }
}

pub fn numbers(count: usize) -> Vec<f32> {
    (1..=count).map(|number| number as f32).collect()
}

/// A region counts a row in bytes.
pub fn region(to: [usize; 3], from: [usize; 3], size: [usize; 3]) -> ur_exp_image_copy_region_t {
    let offset = |[x, y, z]: [usize; 3]| ur_rect_offset_t {
        x: (x * PIXEL) as u64,
        y: y as u64,
        z: z as u64,
    };
    ur_exp_image_copy_region_t {
        srcOffset: offset(from),
        dstOffset: offset(to),
        copyExtent: region_of([size[0] * PIXEL, size[1], size[2]]),
        ..ur_exp_image_copy_region_t::empty()
    }
}

pub fn whole(size: [usize; 3]) -> ur_exp_image_copy_region_t {
    region([0; 3], [0; 3], size)
}

pub fn try_copy(
    rig: &Rig,
    to: Pixels,
    from: Pixels,
    mut region: ur_exp_image_copy_region_t,
) -> ur_result_t {
    let (direction, kinds) = match (from.is_image, to.is_image) {
        (false, true) => (
            UR_EXP_IMAGE_COPY_FLAG_HOST_TO_DEVICE,
            UR_EXP_IMAGE_COPY_INPUT_TYPES_MEM_TO_IMAGE,
        ),
        (true, false) => (
            UR_EXP_IMAGE_COPY_FLAG_DEVICE_TO_HOST,
            UR_EXP_IMAGE_COPY_INPUT_TYPES_IMAGE_TO_MEM,
        ),
        (true, true) => (
            UR_EXP_IMAGE_COPY_FLAG_DEVICE_TO_DEVICE,
            UR_EXP_IMAGE_COPY_INPUT_TYPES_IMAGE_TO_IMAGE,
        ),
        (false, false) => (
            UR_EXP_IMAGE_COPY_FLAG_DEVICE_TO_DEVICE,
            UR_EXP_IMAGE_COPY_INPUT_TYPES_MEM_TO_MEM,
        ),
    };
    try_enqueue!(urBindlessImagesImageCopyExp(
        rig.queue,
        Pointer(from.memory.0).raw(),
        Pointer(to.memory.0).raw(),
        &from.shape,
        &to.shape,
        &FORMAT,
        &FORMAT,
        &mut region,
        direction,
        kinds
    ))
}
