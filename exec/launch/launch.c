// A launch's limits, and how its arguments become the parameters of a PTX entry.
#include "exec/launch/launch.h"

#include "utils/vec.h"

#include <inttypes.h>

uint64_t launch_program_count(const Launch *launch) {
  return (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
}

bool launch_fits_target(const Launch *launch, const Target *target, uint64_t static_shared,
                        Fault *fault) {
  int warps = launch->metadata.num_warps;
  if (warps < 1 || warps > MAX_THREADS_PER_BLOCK / WARP_SIZE)
    return fault_set(fault, FAULT_INVALID,
                     "num_warps is %d, but a block on %s has 1 to %d warps (%d threads)", warps,
                     target->name, MAX_THREADS_PER_BLOCK / WARP_SIZE, MAX_THREADS_PER_BLOCK);
  uint64_t shared = launch->metadata.shared + static_shared;
  if (shared > (uint64_t)target->shared_bytes)
    return fault_set(fault, FAULT_INVALID,
                     "the kernel needs %" PRIu64 " bytes of shared memory, but %s has %d; use "
                     "smaller tiles or fewer stages",
                     shared, target->name, target->shared_bytes);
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

bool launch_machine_arguments(Arena *arena, const Launch *launch, MachineArguments *arguments,
                              Fault *fault) {
  VEC(uint64_t) words = {0};
  VEC(int) addresses = {0};
  for (size_t i = 0; i < launch->argument_count; i++) {
    const Argument *argument = &launch->arguments[i];
    if (argument->kind != PARAMETER_SCALAR) PUSH(arena, addresses, words.count);
    PUSH(arena, words, argument->bits);
    if (argument->kind != PARAMETER_DESCRIPTOR) continue;
    const Descriptor *descriptor = &argument->descriptor;
    for (int d = 0; d < descriptor->rank; d++) PUSH(arena, words, (uint64_t)descriptor->shape[d]);
    for (int d = 0; d < descriptor->rank; d++) PUSH(arena, words, (uint64_t)descriptor->strides[d]);
    PUSH(arena, words, descriptor->pad_with_nan);
  }
  uint64_t global;
  uint64_t profile;
  const KernelMetadata *metadata = &launch->metadata;
  if (!add_scratch(launch, "global scratch", metadata->global_scratch_size, &global, fault) ||
      !add_scratch(launch, "profile scratch", metadata->profile_scratch_size, &profile, fault))
    return false;
  PUSH(arena, addresses, words.count);
  PUSH(arena, words, global);
  PUSH(arena, addresses, words.count);
  PUSH(arena, words, profile);
  *arguments = (MachineArguments){words.at, NEW(arena, bool, words.count), (size_t)words.count};
  FOR_EACH (index, addresses) arguments->is_address[*index] = true;
  return true;
}
