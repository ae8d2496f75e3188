// A launch's limits, and how its arguments become the parameters of a PTX entry.
#include "exec/launch/launch.h"

#include <inttypes.h>

enum { FIRST_WITH_CLUSTERS = 90, LARGEST_CLUSTER = 16, LARGEST_BLOCK = 1024 };

uint64_t launch_program_count(const Launch *launch) {
  return (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
}

bool launch_fits_gpu(const Launch *launch, const GpuKind *gpu, uint64_t static_shared,
                     Fault *fault) {
  int warps = launch->metadata.num_warps;
  if (warps < 1 || warps > LARGEST_BLOCK / THREADS_PER_WARP)
    return fault_set(fault, FAULT_INVALID,
                     "num_warps is %d, but a block on %s has 1 to %d warps (%d threads)", warps,
                     gpu->name, LARGEST_BLOCK / THREADS_PER_WARP, LARGEST_BLOCK);
  int blocks = launch->metadata.num_ctas;
  if (blocks > 1 && gpu->capability < FIRST_WITH_CLUSTERS)
    return fault_set(fault, FAULT_INVALID,
                     "num_ctas is %d, but %s has no clusters; use 1, or sm_%d", blocks, gpu->name,
                     FIRST_WITH_CLUSTERS);
  if (blocks > LARGEST_CLUSTER || (int64_t)launch->grid[0] * blocks > INT32_MAX)
    return fault_set(
        fault, FAULT_INVALID,
        "num_ctas is %d, but a cluster has at most %d blocks, and a grid 2^31 - 1 along x", blocks,
        LARGEST_CLUSTER);
  uint64_t shared = launch->metadata.shared + static_shared;
  if (shared > (uint64_t)gpu->shared_bytes)
    return fault_set(fault, FAULT_INVALID,
                     "the kernel needs %" PRIu64 " bytes of shared memory, but %s has %d; use "
                     "smaller tiles or fewer stages",
                     shared, gpu->name, gpu->shared_bytes);
  return true;
}

static bool add_scratch(const Launch *launch, const char *name, uint64_t bytes_per_block,
                        uint64_t *address, Fault *fault) {
  *address = 0;
  if (bytes_per_block == 0) return true;
  uint64_t blocks = launch->metadata.num_ctas > 1 ? (uint64_t)launch->metadata.num_ctas : 1;
  uint64_t size;
  bool overflows = __builtin_mul_overflow(bytes_per_block, blocks, &size) ||
                   __builtin_mul_overflow(size, launch_program_count(launch), &size);
  Buffer *buffer = overflows ? NULL : memory_add(launch->memory, name, DATA_I8, size);
  if (!buffer)
    return fault_set(fault, FAULT_INVALID, "cannot allocate %" PRIu64 " bytes of %s for each block",
                     bytes_per_block, name);
  buffer->internal = true;
  *address = buffer->address;
  return true;
}

static bool complete_map(TensorMap *map, const Argument *argument, Memory *memory, Error *error) {
  const Descriptor *descriptor = &argument->descriptor;
  int last = descriptor->rank - 1;
  if (descriptor->rank != map->rank)
    return fail(error, "its rank is %d, but the code's is %d", descriptor->rank, map->rank);
  if (descriptor->strides[last] != 1) return fail(error, "its last stride is not 1");
  uint64_t element_bytes = (uint64_t)data_bytes(map_element_type(map->element));
  map->address = argument->bits;
  map->fills_with_nan = descriptor->pad_with_nan;
  for (int d = 0; d <= last; d++) {
    map->shape[d] = (uint32_t)descriptor->shape[last - d];
    map->element_strides[d] = 1;
    if (d > 0) map->strides[d - 1] = (uint64_t)descriptor->strides[last - d] * element_bytes;
  }
  if (tensor_map_is_empty(map)) {
    Buffer *stand_in = memory_add(memory, "an empty tensor", DATA_I8, TENSOR_MAP_BYTES);
    if (!stand_in) return fail(error, "there is no memory left");
    stand_in->internal = true;
    tensor_map_stand_in(map, stand_in->address);
  }
  tensor_map_expose(map);
  return tensor_map_check(map, error);
}

static void add_word(MachineArguments *arguments, uint64_t word, bool is_address) {
  arguments->is_address[arguments->count] = is_address;
  arguments->at[arguments->count++] = word;
}

static void add_spread(MachineArguments *arguments, const Argument *argument,
                       bool has_rounding_flag) {
  const Descriptor *descriptor = &argument->descriptor;
  add_word(arguments, argument->bits, argument->kind != PARAMETER_SCALAR);
  if (argument->kind != PARAMETER_DESCRIPTOR) return;
  for (int d = 0; d < descriptor->rank; d++) add_word(arguments, descriptor->shape[d], false);
  for (int d = 0; d < descriptor->rank; d++) add_word(arguments, descriptor->strides[d], false);
  add_word(arguments, descriptor->pad_with_nan, false);
  if (has_rounding_flag) add_word(arguments, false, false);
}

// A base, a shape, strides, a padding and a rounding flag.
static size_t most_words(int rank) { return 2 * (size_t)rank + 3; }

void launch_fit_words(Launch *launch, size_t count) {
  size_t with_flags = 0;
  for (size_t i = 0; i < launch->argument_count; i++) {
    const Argument *argument = &launch->arguments[i];
    with_flags +=
        argument->kind == PARAMETER_DESCRIPTOR ? most_words(argument->descriptor.rank) : 1;
  }
  launch->has_rounding_flags = count == with_flags;
}

bool launch_machine_arguments(Arena *arena, const Launch *launch, MachineArguments *arguments,
                              Fault *fault) {
  size_t most = launch->argument_count * most_words(MAX_DESCRIPTOR_RANK) + SCRATCH_PARAMETER_COUNT;
  *arguments = (MachineArguments){.at = NEW(arena, uint64_t, most),
                                  .is_address = NEW(arena, bool, most),
                                  .maps = NEW(arena, const TensorMap *, most)};
  const KernelMetadata *metadata = &launch->metadata;
  int maps_made = 0;
  for (size_t i = 0; i < launch->argument_count; i++) {
    const Argument *argument = &launch->arguments[i];
    if (argument->kind != PARAMETER_DESCRIPTOR || maps_made == metadata->tensor_map_count) {
      add_spread(arguments, argument, launch->has_rounding_flags);
      continue;
    }
    TensorMap *map = arena_copy(arena, &metadata->tensor_maps[maps_made++], 1, sizeof *map);
    Error error;
    if (!complete_map(map, argument, launch->memory, &error))
      return fault_set(fault, FAULT_INVALID, "args[%zu].descriptor cannot be a tensor map: %s", i,
                       error.message);
    arguments->maps[arguments->count++] = map;
  }
  uint64_t global;
  uint64_t profile;
  if (!add_scratch(launch, "global scratch", metadata->global_scratch_size, &global, fault) ||
      !add_scratch(launch, "profile scratch", metadata->profile_scratch_size, &profile, fault))
    return false;
  add_word(arguments, global, true);
  add_word(arguments, profile, true);
  return true;
}
