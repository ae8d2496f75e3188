// What loads, stores, atomics and asynchronous copies have in common: a thread's elements go in
// runs that are neighbours in global memory, one instruction a run.
#pragma once

#include "analysis/movement.h"
#include "codegen/lower/lowering.h"

typedef struct Runs {
  const Layout *layout;
  Bases inner; // The element bits within a run, lowest address first.
  int length;
  uint32_t inner_registers; // A register starts a run if it has none of these bits.
} Runs;

// The longest runs that the op's pointers and mask allow, up to `limit` elements.
Runs plan_runs(Lowering *l, Op op, Value pointers, int limit);
// The register of element `index` of the run that starts at `first`.
int run_register(const Runs *runs, int first, int index);
Values run_values(Lowering *l, const Runs *runs, Value tensor, int first);

// True for a null mask.
Value mask_at(Lowering *l, Value mask, int reg);
// Whether this thread is the one that writes its elements, among those that hold copies.
Value emit_is_writer(Lowering *l, Op op, const Layout *layout);

// The ".L2::cache_hint" operand; null when there is no policy or the target takes none.
Value emit_cache_policy(Emitter *e, EvictionPolicy policy);

typedef struct Load {
  Value pointers, mask, other; // The last two may be null.
  CacheModifier cache;
  EvictionPolicy evict;
  bool is_volatile;
} Load;

// The registers of what `op` reads.
Values emit_load(Lowering *l, Op op, Load load);
