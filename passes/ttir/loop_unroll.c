// Unrolls a loop by its tt.loop_unroll_factor.
#include "analysis/trip_count.h"
#include "passes/list.h"
#include "passes/loops.h"
#include "passes/ttir/unrolling.h"

#include <inttypes.h>

static const char FACTOR[] = "tt.loop_unroll_factor";

// TUNING: keeps a mistyped factor from exhausting memory.
enum { MAX_UNROLLED_OPS = 1 << 16 };

static bool fits(Arena *arena, Op loop, int64_t factor) {
  return can_unroll_by(loop, factor) && factor <= MAX_UNROLLED_OPS / ops_under(arena, loop).count;
}

static bool unroll_as_asked(const PassRun *run, Op op) {
  if (op_kind(op) != OP_SCF_FOR) return false;
  int64_t factor = attr_int_or(op_attr(op, FACTOR), 1);
  op_set_attr(op, FACTOR, NO_ATTR);
  if (factor <= 1 || !pass_allows_rewrite(run, op)) return false;
  uint64_t known = 0;
  if (constant_trip_count(op, &known) && known < (uint64_t)factor) factor = (int64_t)known;
  if (!fits(run->arena, op, factor)) {
    report(op_loc(op), SEVERITY_WARNING,
           "the loop is not unrolled: a factor of %" PRId64 " is too large for it", factor);
    return false;
  }
  unroll_by(run->arena, op, factor);
  return true;
}

static bool loop_unroll(PassRun *run) {
  rewrite_inside_out(run, unroll_as_asked);
  return true;
}

const Pass loop_unroll_pass = {
    .flag = "loop-unroll",
    .summary = "Unroll loops that ask for it",
    .description =
        "An `scf.for` with `tt.loop_unroll_factor = N` runs N iterations in each trip. A "
        "second loop, which is not pipelined, runs those that are left over. A loop of at "
        "most N iterations disappears.",
    .run = loop_unroll,
};
