// A launch: everything that a device needs, beside the code, to run a kernel.
#pragma once

#include "exec/launch/fault.h"
#include "exec/launch/memory.h"
#include "exec/launch/tensor_map.h"

// What a compiler tells a launcher, under Triton's names.
typedef struct {
  const char *name; // the entry point; NULL means the only one
  int num_warps, num_ctas;
  uint64_t shared;                                    // bytes of dynamic shared memory
  uint64_t global_scratch_size, profile_scratch_size; // bytes for each program
  // From tensordesc_meta: for each descriptor parameter, the rank, element, box and swizzle of the
  // tensor map that it is passed as. With none, descriptors are spread instead.
  const TensorMap *tensor_maps;
  int tensor_map_count;
  // Triton's threads all store their copies of a sum, which may differ in the last place, and it
  // loads the results of products that it skips. The simulator lets both pass.
  bool is_tritons;
} KernelMetadata;

typedef enum { PARAMETER_SCALAR, PARAMETER_POINTER, PARAMETER_DESCRIPTOR } ParameterKind;

typedef struct {
  int rank;
  int64_t shape[MAX_DESCRIPTOR_RANK], strides[MAX_DESCRIPTOR_RANK]; // in elements
  bool pad_with_nan;
} Descriptor;

typedef struct {
  ParameterKind kind;
  uint64_t bits; // a scalar's value, or an address
  Descriptor descriptor;
} Argument;

// A step is one instruction of one warp, or one op on up to 32 elements.
#define DEFAULT_STEP_LIMIT 100000000ULL

// Which missing fences are faults. Each rule includes those above it. The last two are the ISA's,
// but Triton's kernels and CUTLASS's do without them.
typedef enum {
  FENCES_BEFORE_READS = -1, // a proxy fence from a thread's store to an asynchronous read
  FENCES_AFTER_STORES,      // and to a bulk copy over the same bytes
  FENCES_AFTER_LOADS,       // and from a thread's load to such a copy
  FENCES_OF_THE_ISA,        // tcgen05.fence, even in a kernel that has none; and bulk copies' order
} FenceRule;

typedef struct {
  uint32_t grid[3];
  Argument *arguments; // one for each parameter that the kernel's source declares
  size_t argument_count;
  KernelMetadata metadata;
  Memory *memory;
  uint64_t step_limit;       // for each program
  int threads;               // the most host threads to use; 0 means one for each processor
  bool ignores_hints;        // ref lets a false hint pass
  bool ignores_global_races; // sim lets them pass
  FenceRule fence_rule;
  bool awaits_copies; // No copy may outlive its buffer or its program.
  // As in newer Tritons, a spread descriptor ends in one more flag: whether to round f32 to tf32.
  bool has_rounding_flags;
  FILE *output; // receives what the kernel prints; NULL drops it
} Launch;

uint64_t launch_program_count(const Launch *launch);

enum { THREADS_PER_WARP = 32 };

// The kind of GPU that some PTX is for, as far as a launch depends on it.
typedef struct {
  const char *name;   // "sm_80"
  int capability;     // 80
  bool arch_specific; // its code runs on no later GPU
  int shared_bytes;   // the most that one block can have
} GpuKind;

// Checks threads and shared memory, of which the code itself declares `static_shared` bytes.
bool launch_fits_gpu(const Launch *launch, const GpuKind *gpu, uint64_t static_shared,
                     Fault *fault);

typedef struct {
  uint64_t *at;
  bool *is_address;
  const TensorMap **maps; // for a parameter that is a whole tensor map, not a word; else NULL
  size_t count;
} MachineArguments;

enum { SCRATCH_PARAMETER_COUNT = 2 };

// Sets `has_rounding_flags` if that is what makes the launch's spread arguments this many words.
void launch_fit_words(Launch *launch, size_t count);

// The values of a PTX entry's parameters, each in the low bytes of a word: the arguments, and then
// the global and the profile scratch pointer. Code from a Triton before 3.5 lacks one or both of
// those. A descriptor is a tensor map, or is spread into base, shape, strides and padding. Scratch
// is added to the launch's memory, so call this once.
bool launch_machine_arguments(Arena *arena, const Launch *launch, MachineArguments *arguments,
                              Fault *fault);
