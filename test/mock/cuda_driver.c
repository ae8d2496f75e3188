// Stands in for NVIDIA's driver library, with the simulator as its GPU. It holds its caller to the
// driver's rules: a current context, device addresses, opting in to shared memory, freeing all.
// MOCK_GPU gives the capability, such as 75; with 0 there is no device. MOCK_PTX gives the newest
// PTX that the driver reads, such as 8.4.
#include "exec/cuda/driver.h"
#include "exec/sim/sim.h"

#include <stdlib.h>
#include <string.h>

#define DECLARE_CALL(name, symbol, parameters)                                                     \
  __attribute__((visibility("default"))) CudaStatus symbol parameters;
DRIVER_CALLS(DECLARE_CALL)
HOPPER_DRIVER_CALLS(DECLARE_CALL)

enum { INVALID_VALUE = 1, INVALID_CONTEXT = 201, INVALID_PTX = 218, NOT_FOUND = 500 };
enum { DEFAULT_SHARED = 48 << 10, MOST_SHARED = 64 << 10, MOST_PARAMETERS = 64 };

static struct {
  Memory *memory;
  SimModule *module;
  const SimKernel *kernel;
  bool is_current;
  int allocations;
  unsigned shared_limit;
  CudaStatus outcome;
} gpu;

static int capability(void) {
  const char *given = getenv("MOCK_GPU");
  return given ? (int)strtoll(given, NULL, 10) : 90;
}

CudaStatus cuInit(unsigned flags) {
  return flags ? INVALID_VALUE : capability() ? CUDA_OK : CUDA_NO_DEVICE;
}

// Only the Python package's doctor asks these two.
__attribute__((visibility("default"))) CudaStatus cuDriverGetVersion(int *version) {
  *version = 12090;
  return CUDA_OK;
}

__attribute__((visibility("default"))) CudaStatus cuDeviceGetName(char *name, int size,
                                                                  int device) {
  snprintf(name, (size_t)size, "Mock GPU");
  return device ? INVALID_VALUE : CUDA_OK;
}

CudaStatus cuGetErrorName(CudaStatus status, const char **name) {
  switch (status) {
  case CUDA_NO_DEVICE: *name = "CUDA_ERROR_NO_DEVICE"; return CUDA_OK;
  case CUDA_ILLEGAL_ADDRESS: *name = "CUDA_ERROR_ILLEGAL_ADDRESS"; return CUDA_OK;
  case CUDA_ASSERT: *name = "CUDA_ERROR_ASSERT"; return CUDA_OK;
  case INVALID_PTX: *name = "CUDA_ERROR_INVALID_PTX"; return CUDA_OK;
  default: return INVALID_VALUE;
  }
}

CudaStatus cuGetErrorString(CudaStatus status, const char **text) {
  *text = status ? "from the mock" : "no error";
  return CUDA_OK;
}

CudaStatus cuDeviceGet(int *device, int ordinal) {
  *device = ordinal;
  return CUDA_OK;
}

CudaStatus cuDeviceGetAttribute(int *value, int attribute, int device) {
  switch (device == 0 ? attribute : 0) {
  case DEVICE_CAPABILITY_MAJOR: *value = capability() / 10; return CUDA_OK;
  case DEVICE_CAPABILITY_MINOR: *value = capability() % 10; return CUDA_OK;
  case DEVICE_MAX_SHARED_OPT_IN: *value = MOST_SHARED; return CUDA_OK;
  default: return INVALID_VALUE;
  }
}

CudaStatus cuDevicePrimaryCtxRetain(CudaContext **context, int device) {
  enum { UNUSED_SLOTS = 32 }; // so that a host address is wrong here
  gpu.memory = memory_create();
  for (int i = 0; i < UNUSED_SLOTS; i++) memory_add(gpu.memory, "unused", DATA_I8, 0);
  *context = (CudaContext *)&gpu;
  return device == 0 ? CUDA_OK : INVALID_VALUE;
}

CudaStatus cuDevicePrimaryCtxRelease_v2(int device) {
  if (gpu.allocations || gpu.module) puts("mock: something was not freed");
  memory_destroy(gpu.memory);
  return device == 0 ? CUDA_OK : INVALID_VALUE;
}

CudaStatus cuCtxSetCurrent(CudaContext *context) {
  gpu.is_current = context == (CudaContext *)&gpu;
  return CUDA_OK;
}

CudaStatus cuCtxSetLimit(int limit, size_t value) {
  return limit == LIMIT_PRINTF_BYTES && value > 0 ? CUDA_OK : INVALID_VALUE;
}

CudaStatus cuCtxSynchronize(void) { return gpu.outcome; }

// NOLINTNEXTLINE(readability-non-const-parameter): the driver's own signature
CudaStatus cuModuleLoadDataEx(CudaModule **module, const void *image, unsigned count, int *options,
                              void **values) {
  if (!gpu.is_current) return INVALID_CONTEXT;
  const char *newest = getenv("MOCK_PTX"), *version = strstr(image, ".version ");
  if (newest && version && strtod(version + strlen(".version "), NULL) > strtod(newest, NULL))
    return CUDA_UNSUPPORTED_PTX_VERSION;
  Fault fault = {0};
  gpu.module = sim_load(image, "ptx", &fault);
  *module = (CudaModule *)gpu.module;
  if (count == 2 && options[0] == JIT_ERROR_LOG && options[1] == JIT_ERROR_LOG_SIZE)
    snprintf(values[0], (size_t)values[1], "%s", fault.message);
  return gpu.module ? CUDA_OK : INVALID_PTX;
}

CudaStatus cuModuleUnload(CudaModule *module) {
  sim_free((SimModule *)module);
  gpu.module = NULL;
  return CUDA_OK;
}

CudaStatus cuModuleGetFunction(CudaFunction **function, CudaModule *module, const char *name) {
  Fault fault = {0};
  gpu.kernel = name ? sim_kernel((SimModule *)module, name, &fault) : NULL;
  gpu.shared_limit = DEFAULT_SHARED;
  *function = (CudaFunction *)&gpu.kernel;
  return gpu.kernel ? CUDA_OK : NOT_FOUND;
}

CudaStatus cuFuncGetAttribute(int *value, int attribute, CudaFunction *function) {
  *value = 0;
  return function && attribute == FUNCTION_STATIC_SHARED ? CUDA_OK : INVALID_VALUE;
}

CudaStatus cuFuncSetAttribute(CudaFunction *function, int attribute, int value) {
  if (!function || attribute != FUNCTION_MAX_DYNAMIC_SHARED || value > MOST_SHARED)
    return INVALID_VALUE;
  gpu.shared_limit = (unsigned)value;
  return CUDA_OK;
}

CudaStatus cuMemAlloc_v2(DeviceAddress *address, size_t size) {
  if (size == 0) return INVALID_VALUE;
  *address = memory_add(gpu.memory, "an allocation", DATA_I8, size)->address;
  gpu.allocations++;
  return CUDA_OK;
}

CudaStatus cuMemFree_v2(DeviceAddress address) {
  const Buffer *buffer = memory_buffer_near(gpu.memory, address);
  if (!buffer || buffer->address != address) return INVALID_VALUE;
  gpu.allocations--;
  return CUDA_OK;
}

static uint8_t *bytes_at(DeviceAddress address, size_t size) {
  Buffer *buffer = memory_buffer_near(gpu.memory, address);
  return buffer ? buffer_bytes(buffer, (int64_t)(address - buffer->address), size) : NULL;
}

static CudaStatus copy(void *to, const void *from, size_t size) {
  if (!to || !from) return INVALID_VALUE;
  memcpy(to, from, size);
  return CUDA_OK;
}

CudaStatus cuMemcpyHtoD_v2(DeviceAddress to, const void *from, size_t size) {
  return copy(bytes_at(to, size), from, size);
}

CudaStatus cuMemcpyDtoH_v2(void *to, DeviceAddress from, size_t size) {
  return copy(to, bytes_at(from, size), size);
}

CudaStatus cuTensorMapEncodeTiled(void *map, int element, uint32_t rank, DeviceAddress address,
                                  const uint64_t *shape, const uint64_t *strides,
                                  const uint32_t *box, const uint32_t *element_strides,
                                  int interleave, int swizzle, int promotion, int fill) {
  static const MapElement ELEMENTS[] = {MAP_U8,  MAP_U16, MAP_U32, MAP_S32, MAP_U64,
                                        MAP_S64, MAP_F16, MAP_F32, MAP_F64, MAP_BF16};
  if ((uintptr_t)map % TENSOR_MAP_ALIGNMENT || element >= COUNT_OF(ELEMENTS) ||
      promotion > L2_PROMOTION_128_BYTES || (address && !bytes_at(address, 1)))
    return INVALID_VALUE;
  TensorMap made = {.address = address,
                    .rank = rank,
                    .element = ELEMENTS[element],
                    .interleave = interleave,
                    .swizzle = swizzle,
                    .fills_with_nan = fill};
  for (uint32_t d = 0; d < rank; d++) {
    made.shape[d] = shape[d];
    made.box[d] = box[d];
    made.element_strides[d] = element_strides[d];
    if (d > 0) made.strides[d - 1] = strides[d - 1];
  }
  return copy(map, &made, sizeof made);
}

// The simulator takes a tensor map as the descriptor that it was made from.
static Argument descriptor_of(const TensorMap *map) {
  Argument argument = {
      PARAMETER_DESCRIPTOR, map->address, {.rank = map->rank, .pad_with_nan = map->fills_with_nan}};
  for (int d = 0; d < map->rank; d++) {
    int outward = map->rank - 1 - d;
    argument.descriptor.shape[outward] = map->shape[d];
    argument.descriptor.strides[outward] =
        d ? map->strides[d - 1] / data_bytes(map_element_type(map->element)) : 1;
  }
  return argument;
}

CudaStatus cuLaunchKernelEx(const LaunchConfig *config, CudaFunction *function, void **parameters,
                            void **extra) {
  const unsigned *grid = config->grid;
  const LaunchAttribute *cluster = config->attribute_count ? config->attributes : NULL;
  unsigned blocks = cluster && cluster->id == LAUNCH_CLUSTER_DIMENSION ? cluster->value[0] : 1;
  int count = gpu.kernel->parameter_count;
  if (!function || config->stream || extra || config->shared > gpu.shared_limit || !grid[0] ||
      !grid[1] || !grid[2] || grid[0] % blocks || count > MOST_PARAMETERS)
    return INVALID_VALUE;
  Argument arguments[MOST_PARAMETERS] = {0};
  TensorMap maps[MOST_PARAMETERS];
  int warps = (int)(config->block[0] * config->block[1] * config->block[2]) / THREADS_PER_WARP;
  Launch launch = {
      .grid = {grid[0] / blocks, grid[1], grid[2]},
      .arguments = arguments,
      .argument_count = (size_t)count,
      .metadata = {gpu.kernel->name, warps, (int)blocks, config->shared, .tensor_maps = maps},
      .memory = gpu.memory,
      .step_limit = DEFAULT_STEP_LIMIT,
      .output = stdout};
  for (int i = 0; i < count; i++) {
    size_t size = gpu.kernel->parameters[i].size;
    if (size == TENSOR_MAP_BYTES)
      arguments[i] =
          descriptor_of(memcpy(&maps[launch.metadata.tensor_map_count++], parameters[i], size));
    else memcpy(&arguments[i].bits, parameters[i], size);
  }
  Fault fault = {0};
  if (!sim_run(gpu.module, &launch, &fault))
    gpu.outcome = fault.kind == FAULT_ASSERT ? CUDA_ASSERT : CUDA_ILLEGAL_ADDRESS;
  return CUDA_OK;
}

CudaStatus cuLaunchKernel(CudaFunction *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                          void *stream, void **parameters, void **extra) {
  LaunchConfig config = {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, stream};
  return cuLaunchKernelEx(&config, function, parameters, extra);
}
