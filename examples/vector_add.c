/* Opens the loader with dlopen and adds two vectors on every device.
 * Usage: vector_add path/to/libur_loader.so.0 [add_on_host.so] */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <ur_api.h>

#include "add_kernels.h"

enum { N = 4096, MOST = 16 };

static void *loader;
static ur_adapter_handle_t adapter;
static const char *host_kernels = "add_on_host.so";

#define FUNCTION(name) ((__typeof__(&name))dlsym(loader, #name))
#define UR(name, ...) check(#name, FUNCTION(name)(__VA_ARGS__))

static void check(const char *call, ur_result_t result) {
  const char *message = "";
  int32_t driver_code;
  if (result == UR_RESULT_SUCCESS) return;
  if (adapter) FUNCTION(urAdapterGetLastError)(adapter, &message, &driver_code);
  fprintf(stderr, "%s returns %d: %s\n", call, result, message);
  exit(1);
}

static ur_program_handle_t build(ur_context_handle_t context, ur_device_handle_t device, ur_backend_t backend) {
  static uint8_t file[1 << 20];
  const uint8_t *image = (const uint8_t *)add_ptx;
  size_t length = sizeof add_ptx;
  if (backend == UR_BACKEND_NATIVE_CPU) {
    FILE *stream = fopen(host_kernels, "rb");
    if (!stream) perror(host_kernels), exit(1);
    length = fread(file, 1, sizeof file, stream), image = file;
    fclose(stream);
  }
  ur_program_handle_t program;
  if (backend == UR_BACKEND_CUDA || backend == UR_BACKEND_NATIVE_CPU)
    UR(urProgramCreateWithBinary, context, 1, &device, &length, &image, NULL, &program);
  else
    UR(urProgramCreateWithIL, context, add_spirv, sizeof add_spirv, NULL, &program);
  UR(urProgramBuild, context, program, NULL);
  return program;
}

static void add_on(ur_device_handle_t device, ur_backend_t backend) {
  static float vectors[3][N]; /* The sum, then its two terms. */
  for (int i = 0; i < N; i++) vectors[0][i] = -1, vectors[1][i] = i, vectors[2][i] = 2 * i;

  ur_context_handle_t context;
  ur_queue_handle_t queue;
  ur_kernel_handle_t kernel;
  UR(urContextCreate, 1, &device, NULL, &context);
  UR(urQueueCreate, context, device, NULL, &queue);
  ur_program_handle_t program = build(context, device, backend);
  UR(urKernelCreate, program, "add", &kernel);

  ur_mem_handle_t buffers[3];
  ur_exp_kernel_arg_properties_t arguments[3];
  for (uint32_t i = 0; i < 3; i++) {
    UR(urMemBufferCreate, context, UR_MEM_FLAG_READ_WRITE, sizeof vectors[i], NULL, &buffers[i]);
    UR(urEnqueueMemBufferWrite, queue, buffers[i], false, 0, sizeof vectors[i], vectors[i], 0, NULL, NULL);
    arguments[i] = (ur_exp_kernel_arg_properties_t){
        .stype = UR_STRUCTURE_TYPE_EXP_KERNEL_ARG_PROPERTIES,
        .type = UR_EXP_KERNEL_ARG_TYPE_MEM_OBJ,
        .index = i,
        .value.memObjTuple = {buffers[i], UR_MEM_FLAG_READ_WRITE}};
  }
  size_t items = N;
  UR(urEnqueueKernelLaunchWithArgsExp, queue, kernel, 1, NULL, &items, NULL, 3, arguments, NULL, 0, NULL, NULL);
  UR(urEnqueueMemBufferRead, queue, buffers[0], true, 0, sizeof vectors[0], vectors[0], 0, NULL, NULL);

  char name[256];
  UR(urDeviceGetInfo, device, UR_DEVICE_INFO_NAME, sizeof name, name, NULL);
  for (int i = 0; i < N; i++)
    if (vectors[0][i] != 3 * i) printf("%s: sum %d is %g\n", name, i, vectors[0][i]), exit(1);
  printf("%s: all %d sums are right\n", name, N);

  for (int i = 0; i < 3; i++) UR(urMemRelease, buffers[i]);
  UR(urKernelRelease, kernel);
  UR(urProgramRelease, program);
  UR(urQueueRelease, queue);
  UR(urContextRelease, context);
}

int main(int argc, char **argv) {
  loader = dlopen(argc > 1 ? argv[1] : "libur_loader.so.0", RTLD_NOW);
  if (!loader) return fprintf(stderr, "%s\n", dlerror()), 1;
  if (argc > 2) host_kernels = argv[2];
  UR(urLoaderInit, 0, NULL);

  ur_adapter_handle_t adapters[MOST];
  ur_platform_handle_t platforms[MOST];
  ur_device_handle_t devices[MOST];
  uint32_t adapter_count, platform_count, device_count, runs = 0;
  UR(urAdapterGet, MOST, adapters, &adapter_count);
  for (uint32_t a = 0; a < adapter_count && a < MOST; a++) {
    adapter = adapters[a];
    UR(urPlatformGet, adapter, MOST, platforms, &platform_count);
    for (uint32_t p = 0; p < platform_count && p < MOST; p++) {
      ur_backend_t backend;
      UR(urPlatformGetInfo, platforms[p], UR_PLATFORM_INFO_BACKEND, sizeof backend, &backend, NULL);
      UR(urDeviceGetSelected, platforms[p], UR_DEVICE_TYPE_ALL, MOST, devices, &device_count);
      for (uint32_t d = 0; d < device_count && d < MOST; d++, runs++) add_on(devices[d], backend);
    }
    UR(urAdapterRelease, adapter);
  }
  check("urLoaderTearDown", FUNCTION(urLoaderTearDown)());
  if (runs == 0) fprintf(stderr, "no devices; urinfo --doctor says why\n");
  return runs == 0;
}
