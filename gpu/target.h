// The GPUs that we compile for: their limits, and what each can do.
#pragma once

#include "utils/error.h"

#include <stdint.h>

enum { MAX_CLUSTER_BITS = 4, MAX_CLUSTER_BLOCKS = 1 << MAX_CLUSTER_BITS };
enum { WARP_SIZE = 32, MAX_THREADS_PER_BLOCK = 1024 };
enum { MAX_REGISTERS_PER_THREAD = 255, REGISTERS_PER_BLOCK = 1 << 16 };

// Passes and lowering ask for one of these, and never compare a capability.
typedef enum Feature {
  FEATURE_NONE = 0,              // Every target has it.
  FEATURE_DP4A = 1 << 0,         // A dot of four bytes in one instruction.
  FEATURE_FAST_F16 = 1 << 1,     // f16 arithmetic at no less than the rate of f32.
  FEATURE_MEMORY_MODEL = 1 << 2, // Scoped acquires and releases, and 16-bit atomics.
  FEATURE_EVICTION = 1 << 3,     // L1 eviction priorities.
  FEATURE_LDMATRIX = 1 << 4,
  FEATURE_ASYNC_COPY = 1 << 5,   // cp.async.
  FEATURE_CACHE_POLICY = 1 << 6, // L2 eviction policies.
  FEATURE_BF16 = 1 << 7,         // bf16 arithmetic and conversions.
  FEATURE_PACKED_CVT = 1 << 8,   // Two f32 narrowed in one instruction.
  FEATURE_FP8_CVT = 1 << 9,
  FEATURE_STMATRIX = 1 << 10,
  FEATURE_VECTOR_ATOMICS = 1 << 11,
  FEATURE_CLUSTERS = 1 << 12,
  FEATURE_TMA = 1 << 13,
  // Tensor cores, as far as they run an instruction at full speed.
  FEATURE_MMA_VOLTA = 1 << 14,  // m8n8k4 on f16.
  FEATURE_MMA_I8_8X8 = 1 << 15, // m8n8k16, where there is no taller one.
  FEATURE_MMA_TURING = 1 << 16, // m16n8k8 on f16.
  FEATURE_MMA_AMPERE = 1 << 17, // 16 rows of i8, bf16 and tf32, and m16n8k16 on f16.
  FEATURE_MMA_F64 = 1 << 18,    // Only the data-centre chips.
  FEATURE_MMA_FP8 = 1 << 19,    // The data-centre chips only take fp8 in wgmma or tcgen05.
  FEATURE_WGMMA = 1 << 20,
  FEATURE_REGISTER_BUDGETS = 1 << 21, // setmaxnreg.
  FEATURE_FP4_CVT = 1 << 22,
  FEATURE_MMA_SCALED = 1 << 23,    // mma.sync with block scales.
  FEATURE_TENSOR_MEMORY = 1 << 24, // tcgen05, and TMA's scatter.
  FEATURE_REDUX = 1 << 25,         // Integers are reduced across a warp in one instruction.
  FEATURE_MAP_STRIDES = 1 << 26,   // A kernel can write a tensor map's strides, in bytes.
  FEATURE_SHARED_FENCE = 1 << 27,  // A release to the cluster of shared memory alone.
  FEATURE_TMA_GATHER = 1 << 28,
  FEATURE_FULL_BF16 = 1 << 29, // Comparisons of bf16, and conversions to it from integers.
} Feature;

typedef struct Target {
  const char *name;    // "sm_80"
  int capability;      // 80
  bool arch_specific;  // sm_90a: may use instructions that later GPUs lack.
  int shared_bytes;    // The most shared memory that one block can have.
  int min_ptx_version; // 70 is PTX 7.0.
  unsigned features;
  const char *compiled_as; // What LLVM and ptxas are told, if not its name.
} Target;

static inline const char *target_ptx_name(const Target *target) {
  return target->compiled_as ? target->compiled_as : target->name;
}

static inline bool target_has(const Target *target, Feature feature) {
  return (target->features & feature) == (unsigned)feature;
}

// Takes "sm_80", "sm_90a", "80" or Triton's "cuda:80". As in Triton, "cuda:90" is sm_90a. The
// result is static; null on failure.
const Target *target_parse(const char *name, Error *error);
// The target for the same GPU that is arch-specific, or is not; the given one if there is none.
const Target *target_form(const Target *target, bool arch_specific);
const Target *target_default(void);
// The target without the features that this version of PTX cannot spell.
Target target_in_ptx_version(const Target *target, int ptx_version);

// Every target, oldest first.
int target_count(void);
const Target *target_at(int index);

// How many blocks with so much shared memory a multiprocessor has room for.
int64_t target_resident_blocks(const Target *target, int64_t shared_bytes);
// The most that each may take for so many to be resident.
int64_t target_shared_bytes_each(const Target *target, int64_t blocks);
