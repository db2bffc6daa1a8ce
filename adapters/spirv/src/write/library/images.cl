// Images in OpenCL C. These are macros because each kind of image is a type of its own.

// A place, from three words that are integers or the bits of floats.
#define ur_place__s32__1(x, y, z) (int)(x)

#define ur_place__s32__2(x, y, z) (int2)((int)(x), (int)(y))

#define ur_place__s32__3(x, y, z) (int4)((int)(x), (int)(y), (int)(z), 0)

#define ur_place__f32__1(x, y, z) as_float(x)

#define ur_place__f32__2(x, y, z) (float2)(as_float(x), as_float(y))

#define ur_place__f32__3(x, y, z) (float4)(as_float(x), as_float(y), as_float(z), 0.0f)

// SPIR-V before version 1.4 does not say whether a pixel's integers have a sign.
#define ur_has_sign(image) (get_image_channel_data_type(image) <= CLK_SIGNED_INT32)

#define ur_read_image__f32(image, place) as_uint4(read_imagef(image, place))

#define ur_read_image__s32(image, place) \
  (ur_has_sign(image) ? as_uint4(read_imagei(image, place)) : read_imageui(image, place))

#define ur_sample_image__f32(image, sampler, place) as_uint4(read_imagef(image, sampler, place))

#define ur_sample_image__s32(image, sampler, place) \
  (ur_has_sign(image) ? as_uint4(read_imagei(image, sampler, place)) : read_imageui(image, sampler, place))

#define ur_write_image__f32(image, place, pixel) write_imagef(image, place, as_float4(pixel))
#ifdef cl_khr_3d_image_writes
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
#endif

#define ur_write_image__s32(image, place, pixel) \
  (ur_has_sign(image) ? write_imagei(image, place, as_int4(pixel)) : write_imageui(image, place, pixel))
#ifdef cl_khr_3d_image_writes
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
#endif
