/* Kernels that read, write and sample images. suite/cases/sampling.rs uses them. */

#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable

#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))
#define Z ((int)get_global_id(2))
#define INDEX ((Z * get_global_size(1) + Y) * get_global_size(0) + X)

/* Each pair moves one row of pixels between an image and a buffer of colours. */
#define CONVERT(type, suffix)                                                        \
  kernel void read_##type(global type##4 * colours, read_only image2d_t image) {     \
    colours[X] = read_image##suffix(image, (int2)(X, 0));                            \
  }                                                                                  \
  kernel void write_##type(global type##4 * colours, write_only image2d_t image) {   \
    write_image##suffix(image, (int2)(X, 0), colours[X]);                            \
  }

CONVERT(float, f)
CONVERT(int, i)
CONVERT(uint, ui)

/* `number` gives each pixel its own red, counting from 1. `sample` replaces the first of each set of
 * coordinates with the red that it finds there. It leaves the other channels unused on purpose, which
 * makes NVIDIA's assembler shrink a load. */
#define SHAPE(name, place, axes)                                                                   \
  kernel void number_##name(write_only image##name##_t image) {                                    \
    write_imagef(image, place, (float4)(INDEX + 1, -1, -1, -1));                                   \
  }                                                                                                \
  kernel void sample_##name(global float4 *data, read_only image##name##_t image, sampler_t how) { \
    data[X].x = read_imagef(image, how, data[X].axes).x;                                           \
  }

SHAPE(1d, X, x)
SHAPE(1d_array, (int2)(X, Y), xy)
SHAPE(2d, (int2)(X, Y), xy)
SHAPE(2d_array, (int4)(X, Y, Z, 0), xyzw)
SHAPE(3d, (int4)(X, Y, Z, 0), xyzw)

kernel void describe(global int *out, read_only image2d_array_t layers, read_only image3d_t volume) {
  out[0] = get_image_width(layers);
  out[1] = get_image_height(layers);
  out[2] = get_image_array_size(layers);
  out[3] = get_image_depth(volume);
  out[4] = get_image_channel_order(volume) == CLK_RGBA;
  out[5] = get_image_channel_data_type(volume) == CLK_FLOAT;
}
