// What each op does to shared memory, as far as barriers and fences must know.
#pragma once

#include "analysis/lifetimes.h"
#include "dialects/effects.h"

typedef struct ByteRange {
  int64_t start, end;
} ByteRange;

typedef struct Access {
  VEC(ByteRange) ranges; // Any of them may be touched. Empty: no access.
  bool writes;
  Proxy proxy;
  bool by_leader; // Only the one thread that drives TMA takes part.
} Access;

// All that an op does to tensor memory.
typedef struct TensorUse {
  Access access;   // In columns.
  bool by_threads; // And so over when the op is. The tensor cores' is over when a wait says so.
  // Two uses with the same pair of these leave each cell to one warp. Null where that is not known.
  const void *view, *layout;
} TensorUse;

// What happens at a point, in this order. The first two are left for --insert-barriers to decide.
typedef struct Step {
  bool gets_fence, gets_barrier;
  Access first;
  bool holds_barrier, is_fence;
  Access last;
  Access signalled; // After its barrier. That matters only to what reuses an mbarrier's bytes.
  bool uses_mbarrier;
  TensorUse tensor;     // Goes with both `first` and `last`.
  bool keeps_its_bytes; // However often it runs, each byte that it writes is written by one thread.
} Step;

// A step for each point of the flow, in the memory's arena. Every buffer has its offset attribute.
Step *shared_steps(const Lifetimes *memory);

// Whether the two need a barrier between them.
bool accesses_race(const Access *earlier, const Access *later);
// The same for the end of one step and the start of another, in either memory.
bool steps_race(const Step *earlier, const Step *later);
bool needs_proxy_fence(const Access *earlier, const Access *later);
