/* Kernels for the host adapter. A program's binary is a shared object that defines ur_host_kernels.
 * SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception */
#ifndef UR_HOST_KERNEL_H_INCLUDED
#define UR_HOST_KERNEL_H_INCLUDED

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One work-item. Its id includes the offset. A work-group is a single work-item. */
typedef struct ur_host_item_t {
  size_t id[3], offset[3], size[3];
} ur_host_item_t;

typedef struct ur_host_kernel_t {
  const char *name;
  size_t argument_count;
  /* arguments[i] points to the value of argument i. Buffers and local memory are passed as pointers. */
  void (*run)(const ur_host_item_t *item, void *const *arguments);
} ur_host_kernel_t;

/* Ends with an entry whose name is null. */
extern const ur_host_kernel_t ur_host_kernels[];

#ifdef __cplusplus
}
#endif
#endif
