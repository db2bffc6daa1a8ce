/* The suite's kernels, one module for each MODULE_* macro. The same text is OpenCL C, C for NVIDIA GPUs
 * with the conventions of SYCL's binaries, and C for the host adapter. A kernel has three arguments. */

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
#define GLOBAL __global
#define ID(axis) get_global_id(axis)
#define SIZE(axis) get_global_size(axis)
#define OFFSET(axis) get_global_offset(axis)
#define LOCAL_ID get_local_id(0)
#define LOCAL_SIZE get_local_size(0)
#define LOCAL_ARGUMENT __local int *
#define LOCAL_POINTER(argument) (argument)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define KERNEL(name, A, a, B, b, C, c) __kernel void name(A a, B b, C c)

#elif defined(__NVPTX__)
#define GLOBAL
#define REGISTER(name, axis) \
  ((unsigned long)(axis == 0   ? __nvvm_read_ptx_sreg_##name##_x() \
                   : axis == 1 ? __nvvm_read_ptx_sreg_##name##_y() \
                               : __nvvm_read_ptx_sreg_##name##_z()))
#define ID(axis) (REGISTER(ctaid, axis) * REGISTER(ntid, axis) + REGISTER(tid, axis) + OFFSET(axis))
#define SIZE(axis) (REGISTER(nctaid, axis) * REGISTER(ntid, axis))
#define OFFSET(axis) offset.at[axis]
#define LOCAL_ID REGISTER(tid, 0)
#define LOCAL_SIZE REGISTER(ntid, 0)
#define LOCAL_ARGUMENT unsigned
#define LOCAL_POINTER(argument) ((int *)(dynamic_shared + (argument)))
#define BARRIER __syncthreads()
typedef struct { unsigned at[3]; } offset_t;
extern __attribute__((address_space(3), aligned(128))) char dynamic_shared[];
#define KERNEL(name, A, a, B, b, C, c) \
  static inline __attribute__((always_inline)) void name##_body(A, B, C, offset_t); \
  __attribute__((nvptx_kernel)) void name(A a, B b, C c) { name##_body(a, b, c, (offset_t){{0}}); } \
  __attribute__((nvptx_kernel)) void name##_with_offset(A a, B b, C c, offset_t offset) { \
    name##_body(a, b, c, offset); \
  } \
  static void name##_body(A a, B b, C c, offset_t offset)

#else
#include "ur_host_kernel.h"
#define GLOBAL
#define ID(axis) item->id[axis]
#define SIZE(axis) item->size[axis]
#define OFFSET(axis) item->offset[axis]
#define LOCAL_ID 0
#define LOCAL_SIZE 1
#define LOCAL_ARGUMENT int *
#define LOCAL_POINTER(argument) (argument)
#define BARRIER
#define KERNEL(name, A, a, B, b, C, c) \
  static void name##_body(A, B, C, const ur_host_item_t *); \
  static void name(const ur_host_item_t *item, void *const *at) { \
    name##_body(*(A *)at[0], *(B *)at[1], *(C *)at[2], item); \
  } \
  static void name##_body(A a, B b, C c, const ur_host_item_t *item)
#define ENTRY(name) {#name, 3, name}
#endif

typedef GLOBAL int *ints;
#define LINEAR_ID (((ID(2) - OFFSET(2)) * SIZE(1) + ID(1) - OFFSET(1)) * SIZE(0) + ID(0) - OFFSET(0))

#ifdef MODULE_basic
typedef struct { char small; long large; int last[3]; } mixed_t;

KERNEL(add, ints, out, ints, left, ints, right) { out[ID(0)] = left[ID(0)] + right[ID(0)]; }

KERNEL(affine, ints, data, int, factor, int, term) { data[ID(0)] = data[ID(0)] * factor + term; }

KERNEL(position, ints, out, int, per_row, int, per_slice) {
  out[LINEAR_ID] = ID(0) + ID(1) * per_row + ID(2) * per_slice;
}

KERNEL(unpack, ints, out, char, first, mixed_t, all) {
  out[0] = first, out[1] = all.small, out[2] = all.large >> 32, out[3] = all.last[2];
}

/* Reverses each work-group's elements and triples them, through two blocks of local memory. */
KERNEL(reverse, ints, data, LOCAL_ARGUMENT, once, LOCAL_ARGUMENT, twice) {
  LOCAL_POINTER(once)[LOCAL_ID] = data[ID(0)];
  LOCAL_POINTER(twice)[LOCAL_ID] = 2 * data[ID(0)];
  BARRIER;
  data[ID(0)] = LOCAL_POINTER(once)[LOCAL_SIZE - 1 - LOCAL_ID] + LOCAL_POINTER(twice)[LOCAL_SIZE - 1 - LOCAL_ID];
}

/* Takes a while, then writes `value`. The state never becomes 0, which no compiler sees. */
KERNEL(slow, ints, out, int, rounds, int, value) {
  unsigned state = 1;
  for (int done = 0; done < rounds; done++) state ^= state << 13, state ^= state >> 17, state ^= state << 5;
  out[ID(0)] = state ? value : 0;
}

/* As `slow`, but it writes through an address that it finds in memory. */
KERNEL(slow_indirect, ints, table, int, rounds, int, value) {
  unsigned state = 1;
  for (int done = 0; done < rounds; done++) state ^= state << 13, state ^= state >> 17, state ^= state << 5;
  ints out = (ints)((GLOBAL unsigned long *)table)[0];
  out[0] = state ? value : 0;
}

/* Runs until the host sets the flag. */
KERNEL(hold, ints, flag, int, unused, int, also_unused) {
  while (*(volatile GLOBAL int *)flag == 0) continue;
}

/* The suite makes a second image of the same length by changing this constant. */
KERNEL(stamp, ints, out, int, unused, int, also_unused) { out[0] = 0x11111111; }

#ifdef REGISTER
__attribute__((address_space(1))) int counters[4] = {1, 2, 3, 4};
#endif

#ifdef ENTRY
const ur_host_kernel_t ur_host_kernels[] = {
    ENTRY(add),  ENTRY(affine),        ENTRY(position), ENTRY(unpack), ENTRY(reverse),
    ENTRY(slow), ENTRY(slow_indirect), ENTRY(hold),     ENTRY(stamp),  {0}};
#endif
#endif

#ifdef MODULE_caller
int tripled(int value);
KERNEL(call, ints, out, int, value, int, unused) { out[0] = tripled(value); }
#endif

#ifdef MODULE_callee
int tripled(int value) { return 3 * value; }
#endif

#if defined(MODULE_image) && defined(REGISTER)
/* Such a kernel gets a surface and the sampler's modes as a word, and applies those itself. */
KERNEL(sample, ints, out, unsigned long, image, unsigned, sampler) {
  int pixel[4];
  asm("suld.b.2d.v4.b32.clamp {%0, %1, %2, %3}, [%4, {%5, %6}];"
      : "=r"(pixel[0]), "=r"(pixel[1]), "=r"(pixel[2]), "=r"(pixel[3])
      : "l"(image), "r"((int)(16 * (ID(0) + 1))), "r"((int)ID(1)));
  out[LINEAR_ID] = pixel[0];
}
#elif defined(MODULE_image)
KERNEL(sample, ints, out, __read_only image2d_t, image, sampler_t, sampler) {
  out[LINEAR_ID] = read_imagei(image, sampler, (int2)(ID(0) + 1, ID(1))).x;
}
#endif

#ifdef MODULE_constant
int __attribute__((overloadable)) __spirv_SpecConstant(int id, int unless_set);
KERNEL(specialized, ints, out, int, unused, int, also_unused) { out[0] = __spirv_SpecConstant(21, 7); }
#endif

#ifdef MODULE_variable
GLOBAL int tally[4] = {1, 2, 3, 4};
KERNEL(count, ints, out, int, index, int, unused) { out[0] = ++tally[index]; }
#endif
