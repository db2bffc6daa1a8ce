/* Kernels that need something of the adapter when they are made or launched, one module for each
 * MODULE_* macro. suite/cases/translated_kernel.rs and system/spirv_kernels.rs use them. */

#ifdef MODULE_launches
global int balance = 100;

kernel void deposit(global int *out, int amount) { balance += amount; }

kernel void report(global int *out) { *out = balance; }

kernel void wait_for_flag(volatile global int *flag) {
  while (*flag == 0) continue;
}

/* Ninety-six values are live throughout the loop, which is more than a GPU has registers for in a
 * work-group of 1,024. */
kernel void crowded(global uint *data, int rounds) {
  global uint *own = data + 96 * get_global_id(0);
  uint values[96];
#pragma unroll
  for (int i = 0; i < 96; i++) values[i] = own[i];
  for (int round = 0; round < rounds; round++) {
#pragma unroll
    for (int i = 0; i < 96; i++) values[i] = values[i] * values[(i + 1) % 96] + 1;
  }
#pragma unroll
  for (int i = 0; i < 96; i++) own[i] = values[i];
}

__attribute__((intel_reqd_sub_group_size(8))) kernel void in_eights(global uint *out) {
  out[get_global_id(0)] = get_sub_group_id();
}

void __attribute__((overloadable, convergent)) __spirv_ControlBarrier(int, int, int);

/* After a barrier across the device, each work-item reads what its mirror image wrote. */
kernel void mirror(global int *written, global int *read) {
  enum { DEVICE = 1, ORDER_GLOBAL_MEMORY = 0x210 };
  size_t item = get_global_id(0);
  written[item] = item;
  __spirv_ControlBarrier(DEVICE, DEVICE, ORDER_GLOBAL_MEMORY);
  read[item] = written[get_global_size(0) - 1 - item];
}
#endif

/* A driver may reject a whole module for this kernel, so it has its own. */
#ifdef MODULE_large_local
kernel void swap_through_local(global int *out, local int *small) {
  local int large[15000];
  size_t item = get_local_id(0);
  size_t count = get_local_size(0);
  for (size_t i = item; i < 15000; i += count) large[i] = i;
  small[item] = 1000000;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[item] = large[item] + large[14999 - 2 * item] + small[count - 1 - item];
}
#endif

/* NVRTC rejects the first of these, whose parameters are larger than CUDA allows. */
#ifdef MODULE_large_parameter
typedef struct { int values[10000]; } table_t;

kernel void look_up(global int *out, table_t table) { *out = table.values[*out]; }

kernel void clear(global int *out) { *out = 0; }
#endif

/* The translator has no depth images, so it refuses the only kernel of this module. */
#ifdef MODULE_refused
kernel void sample(global float *out, read_only image2d_depth_t image) {
  *out = read_imagef(image, (int2)(0, 0));
}
#endif
