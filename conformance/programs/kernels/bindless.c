/* Kernels for NVIDIA GPUs that take the handles of bindless images of one float a pixel.
 * suite/cases/bindless.rs uses them. */

typedef unsigned long handle_t;
typedef struct { float x, y, z, w; } four_t;

#define KERNEL __attribute__((nvptx_kernel)) void
#define X (__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x())
#define Y (__nvvm_read_ptx_sreg_ctaid_y() * __nvvm_read_ptx_sreg_ntid_y() + __nvvm_read_ptx_sreg_tid_y())

/* Negates each pixel of an unsampled image. */
KERNEL negate(handle_t image) {
  float pixel;
  asm volatile("suld.b.2d.b32.trap {%0}, [%1, {%2, %3}];" : "=f"(pixel) : "l"(image), "r"(4 * X), "r"(Y));
  asm volatile("sust.b.2d.b32.trap [%0, {%1, %2}], {%3};" : : "l"(image), "r"(4 * X), "r"(Y), "f"(-pixel));
}

/* Replaces each set of coordinates with the four numbers that an instruction finds there. */
#define SAMPLE(name, instruction, coordinates)                                     \
  KERNEL name(four_t *data, handle_t image) {                                      \
    four_t at = data[X], found;                                                    \
    asm(instruction " {%0, %1, %2, %3}, [%4, " coordinates ";"                     \
        : "=f"(found.x), "=f"(found.y), "=f"(found.z), "=f"(found.w)               \
        : "l"(image), "f"(at.x), "f"(at.y), "f"(at.z), "r"((int)at.x), "r"((int)at.z)); \
    data[X] = found;                                                               \
  }

SAMPLE(fetch_line, "tex.1d.v4.f32.s32", "{%8}]")
SAMPLE(sample_line, "tex.1d.v4.f32.f32", "{%5}]")
SAMPLE(sample_plane, "tex.2d.v4.f32.f32", "{%5, %6}]")
SAMPLE(sample_volume, "tex.3d.v4.f32.f32", "{%5, %6, %7, %7}]")
SAMPLE(sample_layer, "tex.a2d.v4.f32.f32", "{%9, %5, %6, %6}]")
SAMPLE(sample_cube, "tex.cube.v4.f32.f32", "{%5, %6, %7, %7}]")
SAMPLE(sample_level, "tex.level.2d.v4.f32.f32", "{%5, %6}], %7")
SAMPLE(gather, "tld4.r.2d.v4.f32.f32", "{%5, %6}]")
