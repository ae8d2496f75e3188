// The few calls that we need of NVIDIA's driver, declared here so that building needs no CUDA and
// the tools start without one.
#pragma once

#include "utils/platform.h"

#include <stdint.h>

typedef int CudaStatus;
typedef uint64_t DeviceAddress;
typedef struct CudaContext CudaContext;
typedef struct CudaModule CudaModule;
typedef struct CudaFunction CudaFunction;

enum {
  CUDA_OK = 0,
  CUDA_NO_DEVICE = 100,
  CUDA_UNSUPPORTED_PTX_VERSION = 222,
  CUDA_ILLEGAL_ADDRESS = 700,
  CUDA_LAUNCH_TIMEOUT = 702,
  CUDA_ASSERT = 710,
  CUDA_MISALIGNED_ADDRESS = 716,
};

enum { DEVICE_CAPABILITY_MAJOR = 75, DEVICE_CAPABILITY_MINOR = 76, DEVICE_MAX_SHARED_OPT_IN = 97 };
enum { FUNCTION_STATIC_SHARED = 1, FUNCTION_MAX_DYNAMIC_SHARED = 8 };
enum { JIT_ERROR_LOG = 5, JIT_ERROR_LOG_SIZE = 6 };
enum { LIMIT_PRINTF_BYTES = 1 };
enum { FUNCTION_ALLOW_LARGE_CLUSTERS = 14, LARGEST_PORTABLE_CLUSTER = 8 };
enum { LAUNCH_CLUSTER_DIMENSION = 4, L2_PROMOTION_128_BYTES = 2 };

typedef struct {
  int id;
  _Alignas(8) unsigned value[16];
} LaunchAttribute;

typedef struct {
  unsigned grid[3], block[3], shared;
  void *stream;
  LaunchAttribute *attributes;
  unsigned attribute_count;
} LaunchConfig;

// Our name, the exported symbol, and the parameters.
#define DRIVER_CALLS(CALL)                                                                         \
  CALL(init, cuInit, (unsigned flags))                                                             \
  CALL(error_name, cuGetErrorName, (CudaStatus status, const char **name))                         \
  CALL(error_string, cuGetErrorString, (CudaStatus status, const char **text))                     \
  CALL(get_device, cuDeviceGet, (int *device, int ordinal))                                        \
  CALL(device_attribute, cuDeviceGetAttribute, (int *value, int attribute, int device))            \
  CALL(retain_context, cuDevicePrimaryCtxRetain, (CudaContext * *context, int device))             \
  CALL(release_context, cuDevicePrimaryCtxRelease_v2, (int device))                                \
  CALL(set_context, cuCtxSetCurrent, (CudaContext * context))                                      \
  CALL(set_limit, cuCtxSetLimit, (int limit, size_t value))                                        \
  CALL(synchronize, cuCtxSynchronize, (void))                                                      \
  CALL(load_module, cuModuleLoadDataEx,                                                            \
       (CudaModule * *module, const void *image, unsigned count, int *options, void **values))     \
  CALL(unload_module, cuModuleUnload, (CudaModule * module))                                       \
  CALL(get_function, cuModuleGetFunction,                                                          \
       (CudaFunction * *function, CudaModule * module, const char *name))                          \
  CALL(function_attribute, cuFuncGetAttribute,                                                     \
       (int *value, int attribute, CudaFunction *function))                                        \
  CALL(set_function_attribute, cuFuncSetAttribute,                                                 \
       (CudaFunction * function, int attribute, int value))                                        \
  CALL(allocate, cuMemAlloc_v2, (DeviceAddress * address, size_t size))                            \
  CALL(deallocate, cuMemFree_v2, (DeviceAddress address))                                          \
  CALL(upload, cuMemcpyHtoD_v2, (DeviceAddress to, const void *from, size_t size))                 \
  CALL(download, cuMemcpyDtoH_v2, (void *to, DeviceAddress from, size_t size))                     \
  CALL(launch, cuLaunchKernel,                                                                     \
       (CudaFunction * function, unsigned grid_x, unsigned grid_y, unsigned grid_z,                \
        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared, void *stream,       \
        void **parameters, void **extra))

// Only Hopper's features need these, and a driver before CUDA 12 lacks them.
#define HOPPER_DRIVER_CALLS(CALL)                                                                  \
  CALL(launch_with, cuLaunchKernelEx,                                                              \
       (const LaunchConfig *config, CudaFunction *function, void **parameters, void **extra))      \
  CALL(encode_tensor_map, cuTensorMapEncodeTiled,                                                  \
       (void *map, int element, uint32_t rank, DeviceAddress address, const uint64_t *shape,       \
        const uint64_t *strides, const uint32_t *box, const uint32_t *element_strides,             \
        int interleave, int swizzle, int promotion, int fill))

typedef struct {
#define DECLARE_CALL(name, symbol, parameters) __typeof__(CudaStatus parameters) *(name);
  DRIVER_CALLS(DECLARE_CALL)
  HOPPER_DRIVER_CALLS(DECLARE_CALL) // may be NULL
#undef DECLARE_CALL
} Driver;

// Loads and initializes the driver. It stays loaded: its threads outlive any call.
bool driver_open(Driver *driver, Error *error);

// "CUDA_ERROR_NAME (its description)".
const char *driver_describe(Arena *arena, const Driver *driver, CudaStatus status);
