/* The vector add for the host adapter: cc -shared -fPIC add_on_host.c -o add_on_host.so */
#include <ur_host_kernel.h>

static void add(const ur_host_item_t *item, void *const *arguments) {
  float *sum = *(float **)arguments[0];
  const float *a = *(float **)arguments[1], *b = *(float **)arguments[2];
  size_t i = item->id[0];
  sum[i] = a[i] + b[i];
}

const ur_host_kernel_t ur_host_kernels[] = {{"add", 3, add}, {0}};
