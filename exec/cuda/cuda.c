// Has the driver compile the PTX, copies every buffer to the card, points the arguments at the
// copies, launches, and copies the buffers back.
#include "exec/cuda/cuda.h"

#include "exec/cuda/driver.h"
#include "utils/bits.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum {
  DEFAULT_SHARED_BYTES = 48 << 10, // a kernel has to ask for more
  PRINTF_BYTES = 64 << 20,         // the default loses lines of any sizeable tt.print
};

typedef struct {
  DeviceAddress allocation; // 0 until there is one
  DeviceAddress byte_zero;
} Copy;

typedef struct {
  Arena arena;
  Driver driver;
  const Launch *launch;
  const GpuKind *target;
  Fault *fault;
  int device;
  CudaContext *context;
  CudaModule *module;
  CudaFunction *function;
  Copy *copies; // by buffer
} Session;

static FaultKind kind_of(CudaStatus status) {
  switch (status) {
  case CUDA_ILLEGAL_ADDRESS: return FAULT_OUT_OF_BOUNDS;
  case CUDA_MISALIGNED_ADDRESS: return FAULT_MISALIGNED;
  case CUDA_LAUNCH_TIMEOUT: return FAULT_STEP_LIMIT;
  case CUDA_ASSERT: return FAULT_ASSERT;
  default: return FAULT_INVALID;
  }
}

static bool check(Session *session, const char *step, CudaStatus status) {
  if (status == CUDA_OK) return true;
  FaultKind kind = kind_of(status);
  return fault_set(session->fault, kind, "%s failed: %s%s", step,
                   driver_describe(&session->arena, &session->driver, status),
                   kind == FAULT_INVALID ? "" : "; --device sim shows where");
}

static bool open_driver(Driver *driver, Fault *fault) {
  Error error;
  return driver_open(driver, &error) ||
         fault_set(fault, FAULT_UNSUPPORTED,
                   "no GPU to run on: %s; --device ref and --device sim need none", error.message);
}

bool cuda_available(Fault *fault) {
  Driver driver;
  return open_driver(&driver, fault);
}

static int device_attribute(const Session *session, int attribute) {
  int value = 0;
  session->driver.device_attribute(&value, attribute, session->device);
  return value;
}

static bool open_device(Session *session) {
  const Driver *driver = &session->driver;
  if (!check(session, "finding a GPU", driver->get_device(&session->device, 0))) return false;
  const GpuKind *target = session->target;
  int capability = device_attribute(session, DEVICE_CAPABILITY_MAJOR) * 10 +
                   device_attribute(session, DEVICE_CAPABILITY_MINOR);
  if (capability < target->capability ||
      (target->arch_specific && capability != target->capability))
    return fault_set(session->fault, FAULT_UNSUPPORTED,
                     "this GPU is sm_%d and cannot run code for %s; use --target sm_%d, or "
                     "--device sim",
                     capability, target->name, capability);
  return check(session, "opening the GPU",
               driver->retain_context(&session->context, session->device)) &&
         check(session, "opening the GPU", driver->set_context(session->context));
}

// A driver may be older than the toolkit whose PTX version we wrote, and most kernels use nothing
// that is new. False if the text may not claim an earlier version than it does.
static bool lower_ptx_version(char *ptx) {
  enum { OLDEST = 60, FIRST_WITH_BYTE_STRIDES = 87 }; // Strides had other units before.
  char *directive = strstr(ptx, ".version ");
  char *digits = directive ? directive + strlen(".version ") : NULL;
  if (!digits || !isdigit((unsigned char)digits[0]) || digits[1] != '.' ||
      !isdigit((unsigned char)digits[2]))
    return false;
  int version = 10 * (digits[0] - '0') + (digits[2] - '0') - 1;
  if (version < (strstr(ptx, "tensormap.replace") ? FIRST_WITH_BYTE_STRIDES : OLDEST)) return false;
  digits[0] = (char)('0' + version / 10);
  digits[2] = (char)('0' + version % 10);
  return true;
}

static bool load_kernel(Session *session, const char *ptx) {
  const Driver *driver = &session->driver;
  // This is refused once the context has printed, and then the earlier size stands.
  if (strstr(ptx, "vprintf")) driver->set_limit(LIMIT_PRINTF_BYTES, PRINTF_BYTES);
  char log[FAULT_TEXT_BYTES] = "";
  int options[] = {JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes a size in a pointer's place
  void *log_size = (void *)(sizeof log - 1);
  void *values[] = {log, log_size};
  char *text = arena_string(&session->arena, ptx, strlen(ptx));
  bool is_too_new = false;
  CudaStatus status;
  do {
    values[1] = log_size; // The driver leaves here how much it wrote.
    status = driver->load_module(&session->module, text, COUNT_OF(options), options, values);
    is_too_new |= status == CUDA_UNSUPPORTED_PTX_VERSION;
  } while (status == CUDA_UNSUPPORTED_PTX_VERSION && lower_ptx_version(text));
  if (!check(session, "loading the PTX", status)) {
    session->module = NULL;
    const char *advice = is_too_new ? "; this kernel needs a newer driver" : "";
    return fault_set(session->fault, FAULT_INVALID, "%s%s%s%s", session->fault->message, advice,
                     log[0] ? "\n" : "", log);
  }
  const char *name = session->launch->metadata.name;
  return check(session, "finding the entry",
               driver->get_function(&session->function, session->module, name));
}

static bool reserve_shared_memory(Session *session) {
  const Driver *driver = &session->driver;
  uint64_t dynamic = session->launch->metadata.shared;
  int fixed = 0;
  if (!check(session, "reading the kernel's needs",
             driver->function_attribute(&fixed, FUNCTION_STATIC_SHARED, session->function)) ||
      !launch_fits_gpu(session->launch, session->target, (uint64_t)fixed, session->fault))
    return false;
  uint64_t total = dynamic + (uint64_t)fixed;
  if (total <= DEFAULT_SHARED_BYTES) return true;
  int available = device_attribute(session, DEVICE_MAX_SHARED_OPT_IN);
  if (total > (uint64_t)available)
    return fault_set(session->fault, FAULT_UNSUPPORTED,
                     "the kernel needs %" PRIu64 " bytes of shared memory, but this GPU has %d; "
                     "compile for its own target",
                     total, available);
  return check(
      session, "reserving shared memory",
      driver->set_function_attribute(session->function, FUNCTION_MAX_DYNAMIC_SHARED, (int)dynamic));
}

static bool upload_buffer(Session *session, const Buffer *buffer, Copy *copy) {
  const Driver *driver = &session->driver;
  Extent extent = buffer_extent(buffer);
  int64_t before = round_up(-extent.begin, BUFFER_ALIGNMENT);
  size_t size = (size_t)(before + MAX(extent.end, 1));
  if (!check(session, "allocating GPU memory", driver->allocate(&copy->allocation, size)))
    return false;
  copy->byte_zero = copy->allocation + (uint64_t)before;
  FOR_RUNS (run, buffer) {
    if (!check(session, "copying to the GPU",
               driver->upload(copy->byte_zero + (uint64_t)run.begin, buffer->bytes + run.begin,
                              (size_t)(run.end - run.begin))))
      return false;
  }
  return true;
}

static bool download_buffer(Session *session, const Buffer *buffer, const Copy *copy) {
  FOR_RUNS (run, buffer) {
    if (!check(session, "copying from the GPU",
               session->driver.download(buffer->bytes + run.begin,
                                        copy->byte_zero + (uint64_t)run.begin,
                                        (size_t)(run.end - run.begin))))
      return false;
  }
  return true;
}

static uint64_t on_device(const Session *session, uint64_t address) {
  const Memory *memory = session->launch->memory;
  const Buffer *buffer = memory_buffer_near(memory, address);
  for (size_t i = 0; i < memory_buffer_count(memory); i++)
    if (memory_buffer(memory, i) == buffer)
      return session->copies[i].byte_zero + (address - buffer->address);
  return address;
}

static bool refuse_old_driver(Session *session, const char *feature) {
  return fault_set(session->fault, FAULT_UNSUPPORTED, "%s need a driver for CUDA 12 or later",
                   feature);
}

// The driver puts f32 with flushing after f64 and bf16; PTX puts it before them.
static int driver_element(MapElement element) {
  if (element == MAP_F32_FTZ) return MAP_BF16;
  return element == MAP_F64 || element == MAP_BF16 ? (int)element - 1 : (int)element;
}

// NULL after a fault.
static void *encode_tensor_map(Session *session, const TensorMap *map) {
  if (!session->driver.encode_tensor_map) {
    refuse_old_driver(session, "tensor maps");
    return NULL;
  }
  char *room = NEW(&session->arena, char, 2 * TENSOR_MAP_BYTES);
  char *encoded = room + -(uintptr_t)room % TENSOR_MAP_BYTES;
  uint64_t shape[MAX_DESCRIPTOR_RANK];
  uint32_t box[MAX_DESCRIPTOR_RANK], steps[MAX_DESCRIPTOR_RANK];
  for (int d = 0; d < MAX_DESCRIPTOR_RANK; d++) {
    shape[d] = map->shape[d];
    box[d] = map->box[d];
    steps[d] = map->element_strides[d];
  }
  CudaStatus status = session->driver.encode_tensor_map(
      encoded, driver_element(map->element), map->rank, on_device(session, map->address), shape,
      map->strides, box, steps, map->interleave, map->swizzle, L2_PROMOTION_128_BYTES,
      map->fills_with_nan);
  return check(session, "making a tensor map", status) ? encoded : NULL;
}

// A program is a cluster of num_ctas blocks, side by side along x.
static bool start_kernel(Session *session, void **parameters) {
  const Driver *driver = &session->driver;
  const Launch *launch = session->launch;
  const uint32_t *grid = launch->grid;
  unsigned blocks = (unsigned)MAX(launch->metadata.num_ctas, 1);
  unsigned threads = (unsigned)launch->metadata.num_warps * THREADS_PER_WARP;
  unsigned shared = (unsigned)launch->metadata.shared;
  if (blocks == 1)
    return check(session, "the launch",
                 driver->launch(session->function, grid[0], grid[1], grid[2], threads, 1, 1, shared,
                                NULL, parameters, NULL));
  if (!driver->launch_with) return refuse_old_driver(session, "clusters");
  if (blocks > LARGEST_PORTABLE_CLUSTER)
    driver->set_function_attribute(session->function, FUNCTION_ALLOW_LARGE_CLUSTERS, true);
  LaunchAttribute cluster = {LAUNCH_CLUSTER_DIMENSION, {blocks, 1, 1}};
  LaunchConfig config = {
      {grid[0] * blocks, grid[1], grid[2]}, {threads, 1, 1}, shared, NULL, &cluster, 1};
  return check(session, "the launch",
               driver->launch_with(&config, session->function, parameters, NULL));
}

// The driver reads as many parameters as the entry declares, each from the low bytes of its word.
static bool launch_kernel(Session *session, MachineArguments arguments) {
  const Launch *launch = session->launch;
  void **parameters = NEW(&session->arena, void *, arguments.count);
  for (size_t i = 0; i < arguments.count; i++) {
    if (arguments.is_address[i]) arguments.at[i] = on_device(session, arguments.at[i]);
    parameters[i] =
        arguments.maps[i] ? encode_tensor_map(session, arguments.maps[i]) : &arguments.at[i];
    if (!parameters[i]) return false;
  }
  if (launch_program_count(launch) == 0) return true;
  if (launch->output) fflush(launch->output);
  return start_kernel(session, parameters) &&
         check(session, "the kernel", session->driver.synchronize());
}

static bool run_on_copies(Session *session) {
  const Memory *memory = session->launch->memory;
  MachineArguments arguments;
  if (!launch_machine_arguments(&session->arena, session->launch, &arguments, session->fault))
    return false;
  size_t count = memory_buffer_count(memory);
  session->copies = NEW(&session->arena, Copy, count);
  bool ran = true;
  for (size_t i = 0; ran && i < count; i++)
    ran = upload_buffer(session, memory_buffer(memory, i), &session->copies[i]);
  ran = ran && launch_kernel(session, arguments);
  for (size_t i = 0; ran && i < count; i++)
    ran = download_buffer(session, memory_buffer(memory, i), &session->copies[i]);
  for (size_t i = 0; i < count; i++)
    if (session->copies[i].allocation) session->driver.deallocate(session->copies[i].allocation);
  return ran;
}

bool cuda_run(const char *ptx, const GpuKind *target, const Launch *launch, Fault *fault) {
  if (!launch_fits_gpu(launch, target, 0, fault)) return false;
  Session session = {.launch = launch, .target = target, .fault = fault};
  bool ran = open_driver(&session.driver, fault) && open_device(&session) &&
             load_kernel(&session, ptx) && reserve_shared_memory(&session) &&
             run_on_copies(&session);
  if (session.module) session.driver.unload_module(session.module);
  if (session.context) session.driver.release_context(session.device);
  arena_free(&session.arena);
  return ran;
}
