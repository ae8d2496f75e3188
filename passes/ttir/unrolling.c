#include "passes/ttir/unrolling.h"

#include "analysis/trip_count.h"
#include "analysis/user_code.h"
#include "dialects/hints.h"
#include "dialects/tt/scaled_dot.h"
#include "ir/rewrite.h"
#include "passes/loops.h"
#include "passes/schedule/loop_slice.h"
#include "passes/schedule/schedule.h"
#include "utils/bits.h"

// A loop of `trips` trips, each of which runs `factor` iterations.
static Op build_groups(Builder *b, Progress *progress, Value trips, int64_t factor) {
  Type type = type_of(trips);
  Value stride = build_arith_muli(b, scf_for_step(progress->loop), build_int(b, type, factor));
  Builder inside = build_counting_loop(b, progress->loop, trips, progress->state);
  Block body = inside.block;
  Op loop = block_parent(body);
  Value passed = build_arith_muli(&inside, block_argument(body, 0), stride);
  Progress group = {progress->loop, build_arith_addi(&inside, progress->first, passed),
                    values_from(block_arguments(b->arena, body), 1)};
  build_iterations(&inside, &group, factor);
  build_scf_yield(&inside, group.state);

  progress->first = build_arith_addi(b, progress->first, build_arith_muli(b, trips, stride));
  progress->state = op_results(b->arena, loop);
  return loop;
}

bool can_unroll_by(Op loop, int64_t factor) {
  int bits = number_bits(type_of(scf_for_step(loop)));
  return !bits || (uint64_t)factor <= low_mask(bits - 1);
}

Op unroll_by(Arena *arena, Op loop, int64_t factor) {
  Builder b = builder_before(arena, loop);
  Progress progress = progress_at_start(arena, loop);
  Op groups = NO_OP;
  uint64_t known = 0;
  bool is_known = constant_trip_count(loop, &known);
  if (is_known && known <= (uint64_t)factor) {
    build_iterations(&b, &progress, (int64_t)known);
  } else {
    Value trips = build_trip_count(&b, loop), divisor = build_int(&b, type_of(trips), factor);
    groups = build_groups(&b, &progress, build_arith_divui(&b, trips, divisor), factor);
    if (!is_known || known % factor) {
      Op rest = build_groups(&b, &progress, build_arith_remui(&b, trips, divisor), 1);
      // Too short to be worth pipelining.
      op_set_attr(rest, STAGES_ATTRIBUTE, attr_i32(b.context, 1));
    }
  }
  replace_op(loop, progress.state);
  return groups;
}

// Loads are not moved past a write, nor past the barriers of a dot, a conversion or a combiner.
static bool lets_loads_gather(Op op, Op loop) {
  if (op_kind(op) == OP_SCF_IF || op_is_terminator(op) || is_plain_load(op)) return true;
  if (region_count(op) || is_dot(op) || op_kind(op) == OP_TTG_CONVERT_LAYOUT ||
      !op_has_no_effects(op))
    return false;
  return same(op_parent(op), loop) || (op_is_speculatable(op) && !loads_by_assembly(op));
}

// What stood under an scf.if will run in any case, where its hints may be false.
static bool has_conditional_hints(Op op, Op loop) {
  return op_has_hints(op) && !same(op_parent(op), loop);
}

// A search's loads each wait for the one before, written out or not.
static bool has_chained_load(Arena *arena, Op loop) {
  FOR_OPS (op, op_body(loop, 0)) {
    if (op_kind(op) != OP_TT_LOAD) continue;
    LoopSlice inputs = slice_new(arena, loop);
    slice_add_inputs(&inputs, op);
    if (slice_has_op(&inputs, op)) return true;
  }
  return false;
}

bool loads_can_gather(Arena *arena, Op loop, bool stores_can_wait) {
  if (is_scheduled(loop) || attr_int_or(op_attr(loop, STAGES_ATTRIBUTE), 1) > 1) return false;
  Ops ops = ops_under(arena, loop);
  bool loads = false;
  FOR_EACH (op, ops) {
    if (stores_can_wait && op_kind(*op) == OP_TT_STORE) continue;
    if (!lets_loads_gather(*op, loop) || has_conditional_hints(*op, loop)) return false;
    loads |= op_kind(*op) == OP_TT_LOAD;
  }
  return loads && !has_chained_load(arena, loop);
}
