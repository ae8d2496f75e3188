#include "analysis/trip_count.h"

#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "utils/bits.h"

bool constant_trip_count(Op loop, uint64_t *count) {
  int64_t lower = 0, upper = 0, step = 0;
  if (!match_int(scf_for_lower_bound(loop), &lower) ||
      !match_int(scf_for_upper_bound(loop), &upper) || !match_int(scf_for_step(loop), &step) ||
      step <= 0)
    return false;
  // Sign extension keeps the unsigned order as well.
  bool entered = scf_for_unsigned_cmp(loop) ? (uint64_t)lower < (uint64_t)upper : lower < upper;
  int bits = number_bits(type_of(scf_for_step(loop)));
  uint64_t span = ((uint64_t)upper - (uint64_t)lower) & low_mask(bits ? bits : 64);
  *count = entered ? (span - 1) / (uint64_t)step + 1 : 0;
  return true;
}
