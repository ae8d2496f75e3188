#include "gpu/target.h"

#include "utils/text.h"

#include <string.h>

#define KB *1024

// What every chip of a generation has.
enum {
  VOLTA = FEATURE_DP4A | FEATURE_FAST_F16 | FEATURE_MEMORY_MODEL | FEATURE_EVICTION,
  TURING = VOLTA | FEATURE_LDMATRIX,
  AMPERE = TURING | FEATURE_ASYNC_COPY | FEATURE_CACHE_POLICY | FEATURE_BF16 | FEATURE_PACKED_CVT |
           FEATURE_MMA_TURING | FEATURE_MMA_AMPERE | FEATURE_REDUX,
  ADA = AMPERE | FEATURE_FP8_CVT,
  HOPPER = ADA | FEATURE_STMATRIX | FEATURE_VECTOR_ATOMICS | FEATURE_CLUSTERS |
           FEATURE_SHARED_FENCE | FEATURE_FULL_BF16,
  BLACKWELL = HOPPER,
  // What the forms with an "a" add, from Hopper on.
  SPECIFIC = FEATURE_TMA | FEATURE_MAP_STRIDES | FEATURE_REGISTER_BUDGETS,
  BLACKWELL_SPECIFIC = BLACKWELL | SPECIFIC | FEATURE_FP4_CVT | FEATURE_TMA_GATHER,
};

static const Target targets[] = {
    {"sm_60", 60, false, 48 KB, 50, FEATURE_FAST_F16},
    {"sm_61", 61, false, 48 KB, 50, FEATURE_DP4A},
    {"sm_62", 62, false, 48 KB, 50, FEATURE_DP4A | FEATURE_FAST_F16},
    {"sm_70", 70, false, 96 KB, 64, VOLTA | FEATURE_MMA_VOLTA},
    {"sm_72", 72, false, 96 KB, 64, VOLTA | FEATURE_MMA_VOLTA},
    {"sm_75", 75, false, 64 KB, 65, TURING | FEATURE_MMA_TURING | FEATURE_MMA_I8_8X8},
    // GTX 16xx cards report sm_75 and take its mma, but have no tensor cores to run it on.
    {"sm_75_gtx", 75, false, 64 KB, 65, TURING, "sm_75"},
    {"sm_80", 80, false, 163 KB, 70, AMPERE | FEATURE_MMA_F64},
    {"sm_86", 86, false, 99 KB, 71, AMPERE},
    {"sm_87", 87, false, 163 KB, 74, AMPERE},
    {"sm_89", 89, false, 99 KB, 78, ADA | FEATURE_MMA_FP8},
    {"sm_90", 90, false, 227 KB, 78, HOPPER | FEATURE_MMA_F64},
    {"sm_90a", 90, true, 227 KB, 80, HOPPER | FEATURE_MMA_F64 | SPECIFIC | FEATURE_WGMMA},
    {"sm_100", 100, false, 227 KB, 86, BLACKWELL | FEATURE_MMA_F64},
    {"sm_100a", 100, true, 227 KB, 86,
     BLACKWELL_SPECIFIC | FEATURE_TENSOR_MEMORY | FEATURE_MMA_F64},
    // For any GPU of capability 10.x.
    {"sm_100f", 100, false, 227 KB, 88, BLACKWELL_SPECIFIC | FEATURE_TENSOR_MEMORY},
    // CUDA 13 calls this GPU sm_110.
    {"sm_101", 101, false, 227 KB, 86, BLACKWELL},
    {"sm_101a", 101, true, 227 KB, 86, BLACKWELL_SPECIFIC | FEATURE_TENSOR_MEMORY},
    {"sm_103", 103, false, 227 KB, 88, BLACKWELL},
    {"sm_103a", 103, true, 227 KB, 88, BLACKWELL_SPECIFIC | FEATURE_TENSOR_MEMORY},
    // LLVM does not know sm_107, which runs the code of its family, that of sm_100.
    {"sm_107", 107, false, 227 KB, 86, BLACKWELL, "sm_100"},
    {"sm_107a", 107, true, 227 KB, 88, BLACKWELL_SPECIFIC | FEATURE_TENSOR_MEMORY, "sm_100f"},
    {"sm_110", 110, false, 227 KB, 90, BLACKWELL},
    {"sm_110a", 110, true, 227 KB, 90, BLACKWELL_SPECIFIC | FEATURE_TENSOR_MEMORY},
    {"sm_120", 120, false, 99 KB, 87, BLACKWELL | FEATURE_MMA_FP8},
    {"sm_120a", 120, true, 99 KB, 87, BLACKWELL_SPECIFIC | FEATURE_MMA_FP8 | FEATURE_MMA_SCALED},
    {"sm_121", 121, false, 99 KB, 88, BLACKWELL | FEATURE_MMA_FP8},
    {"sm_121a", 121, true, 99 KB, 88, BLACKWELL_SPECIFIC | FEATURE_MMA_FP8 | FEATURE_MMA_SCALED},
};

// Features whose instructions came to PTX later than the first GPU that has them.
static const struct {
  unsigned features;
  int ptx_version;
} latecomers[] = {
    {FEATURE_EVICTION | FEATURE_CACHE_POLICY, 74},
    {FEATURE_FP8_CVT | FEATURE_VECTOR_ATOMICS, 81},
    {FEATURE_MMA_FP8, 84},
    {FEATURE_SHARED_FENCE, 86},
    {FEATURE_MAP_STRIDES, 87},
};

Target target_in_ptx_version(const Target *target, int ptx_version) {
  Target limited = *target;
  for (int i = 0; i < COUNT_OF(latecomers); i++)
    if (ptx_version < latecomers[i].ptx_version) limited.features &= ~latecomers[i].features;
  return limited;
}

int target_count(void) { return COUNT_OF(targets); }
const Target *target_at(int index) { return &targets[index]; }

static const char *skip_prefix(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

static const Target *find(const char *name) {
  const char *suffix = skip_prefix(name, "sm_");
  for (int i = 0; i < target_count(); i++)
    if (strcmp(skip_prefix(targets[i].name, "sm_"), suffix) == 0) return &targets[i];
  return NULL;
}

const Target *target_default(void) { return find("sm_80"); }

const Target *target_form(const Target *target, bool arch_specific) {
  if (target->arch_specific == arch_specific) return target;
  for (int i = 0; i < target_count(); i++)
    if (targets[i].capability == target->capability && targets[i].arch_specific == arch_specific)
      return &targets[i];
  return target;
}

const Target *target_parse(const char *name, Error *error) {
  const char *own_name = skip_prefix(name, "cuda:");
  const Target *target = find(own_name);
  if (target) return own_name == name ? target : target_form(target, true);
  Arena arena = {0};
  Text known = {.arena = &arena};
  for (int i = 0; i < target_count(); i++) text_format(&known, " %s", targets[i].name);
  error_set(error, "unknown target '%s'; the targets are%s", name, known.at);
  arena_free(&arena);
  return NULL;
}

// A multiprocessor has the shared memory of the largest block, and keeps this back for each.
enum { RESERVED_BYTES = 1024 };

int64_t target_resident_blocks(const Target *target, int64_t shared_bytes) {
  return (target->shared_bytes + RESERVED_BYTES) / (shared_bytes + RESERVED_BYTES);
}

int64_t target_shared_bytes_each(const Target *target, int64_t blocks) {
  return (target->shared_bytes + RESERVED_BYTES) / blocks - RESERVED_BYTES;
}
