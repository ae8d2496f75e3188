// The GPUs that we compile for, and their limits.
#pragma once

#include "utils/error.h"

enum { MAX_CLUSTER_BLOCKS = 16 };
enum { WARP_SIZE = 32, MAX_THREADS_PER_BLOCK = 1024 };
enum { MAX_REGISTERS_PER_THREAD = 255, REGISTERS_PER_BLOCK = 1 << 16 };

typedef struct Target {
  const char *name;    // "sm_80"
  int capability;      // 80
  bool arch_specific;  // sm_90a: may use instructions that later GPUs lack.
  int shared_bytes;    // The most shared memory that one block can have.
  int min_ptx_version; // 70 is PTX 7.0.
} Target;

// Takes "sm_80", "sm_90a", "80" or Triton's "cuda:80". As in Triton, "cuda:90" is sm_90a. The
// result is static; null on failure.
const Target *target_parse(const char *name, Error *error);
// The target for the same GPU that is arch-specific, or is not; the given one if there is none.
const Target *target_form(const Target *target, bool arch_specific);
const Target *target_default(void);

// Every target, oldest first.
int target_count(void);
const Target *target_at(int index);
