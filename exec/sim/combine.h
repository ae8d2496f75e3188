// The integer operations that atomics and warp-wide reductions have in common.
#pragma once

#include "exec/sim/machine.h"

static inline bool integer_less(const PtxType *type, uint64_t a, uint64_t b) {
  a = extend(type, a);
  b = extend(type, b);
  return type->kind == KIND_SIGNED ? (int64_t)a < (int64_t)b : a < b;
}

static inline uint64_t combine_integers(Mode mode, const PtxType *type, uint64_t a, uint64_t b) {
  switch (mode) {
  case MODE_AND: return a & b;
  case MODE_OR: return a | b;
  case MODE_XOR: return a ^ b;
  case MODE_MIN: return integer_less(type, a, b) ? a : b;
  case MODE_MAX: return integer_less(type, a, b) ? b : a;
  default: return a + b;
  }
}

// atomic.c: what an atomic other than a compare-and-swap makes of the value in memory.
uint64_t sim_reduce(Mode mode, const PtxType *type, uint64_t old, uint64_t operand, bool is_global);
