// Which bytes of global memory an op touches, and from which threads.
#pragma once

#include "analysis/roots.h"
#include "analysis/symbolic.h"
#include "dialects/effects.h"
#include "gpu/layout.h"
#include "utils/map.h"

typedef struct Footprint {
  Op op;
  Effect effect;
  Roots roots;
  bool hides_copies; // It stands for other accesses, and one of those loads copies.
  // The rest is set only for an access through pointers. Without it, any thread may touch any byte.
  bool has_address;
  Polynomial address;
  int64_t period; // The true address may differ from it by a multiple of this.
  int bytes;      // Of an element.
  Bases threads;
  Polynomials slacks; // Each is positive wherever the mask is set.
  // Where the mask cuts rows short, as in `column < n`: the terms of `address` that make up the
  // column, which stay below `row_bytes`.
  Polynomial column, row_bytes;
} Footprint;
typedef VEC(Footprint) Footprints;

// Describes the module as it was, and lives in the arena.
typedef struct GlobalMemory {
  Arena *arena;
  Op module;
  const PointerRoots *roots;
  Symbolic *symbolic;
  bool tells_threads_apart; // So that no test of a scalar is sure to be uniform.
  Map footprints, writes_of_loop, stores_over_copies; // Each is filled as it is asked for.
  Map functions;                                      // By name.
} GlobalMemory;

GlobalMemory *global_memory_of(Arena *arena, Op module);
Op callee_of(const GlobalMemory *memory, Op call);

// All that the op may touch. What its regions or the function that it calls touch has no address.
Footprints footprints_of(GlobalMemory *memory, Op op);

static inline bool footprint_writes(const Footprint *f) { return f->effect.action != READS; }

// The bits of a warp's number that choose between copies of an element.
uint32_t copy_bits(const Footprint *f);
bool has_copies_in_blocks(const Footprint *f);
bool is_repeated_load(Op op);
// Whether several warps may load an element, by this op or by its twin.
bool loads_copies(const Footprint *f);
