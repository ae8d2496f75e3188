#include "passes/loops.h"

#include "analysis/trip_count.h"
#include "dialects/tt/scaled_dot.h"
#include "ir/rewrite.h"
#include "passes/compare.h"

void rewrite_inside_out(const PassRun *run, bool (*rewrite)(const PassRun *, Op)) {
  Ops ops = ops_under_children_first(run->arena, run->module);
  bool changed = false;
  FOR_EACH (op, ops) changed |= rewrite(run, *op);
  if (changed) canonicalize_ops(run->module);
}

Value build_below(Builder *b, Op loop, Value counter, Value bound) {
  return build_compare(b, scf_for_unsigned_cmp(loop) ? CMPI_ULT : CMPI_SLT, counter, bound);
}

Value build_loop_is_entered(Builder *b, Op loop) {
  return build_below(b, loop, scf_for_lower_bound(loop), scf_for_upper_bound(loop));
}

Value build_is_later_trip(Builder *b, Op loop) {
  return build_compare(b, CMPI_NE, block_argument(op_body(loop, 0), 0), scf_for_lower_bound(loop));
}

Value build_trip_count(Builder *b, Op loop) {
  Type type = type_of(scf_for_step(loop));
  uint64_t known = 0;
  if (constant_trip_count(loop, &known)) return build_int(b, type, (int64_t)known);
  Value one = build_int(b, type, 1);
  Value span = build_arith_subi(b, scf_for_upper_bound(loop), scf_for_lower_bound(loop));
  // A loop that is not entered may have any step.
  Value step = build_arith_maxui(b, scf_for_step(loop), one);
  Value count =
      build_arith_addi(b, build_arith_divui(b, build_arith_subi(b, span, one), step), one);
  Value entered = build_loop_is_entered(b, loop);
  return build_arith_select(b, type, entered, count, build_int(b, type, 0));
}

Builder build_counting_loop(Builder *b, Op like, Value count, Values state) {
  Value zero = build_int(b, type_of(count), 0), one = build_int(b, type_of(count), 1);
  Values operands = values_concat(b->arena, VALUES(zero, count, one), state);
  Op loop = build_like(b, like, types_of(b->arena, state), operands);
  Types arguments = types_of(b->arena, values_from(operands, 2));
  return builder_at_end(b->arena, append_block(scf_for_region(loop), arguments, b->loc), b->loc);
}

Progress progress_at_start(Arena *arena, Op loop) {
  return (Progress){loop, scf_for_lower_bound(loop), scf_for_init_args(arena, loop)};
}

void build_iterations(Builder *b, Progress *progress, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    Values arguments = values_concat(b->arena, VALUES(progress->first), progress->state);
    progress->state =
        clone_body(b, op_body(progress->loop, 0), arguments, &(Map){.arena = b->arena});
    progress->first = build_arith_addi(b, progress->first, scf_for_step(progress->loop));
  }
}

bool loop_multiplies(Arena *arena, Op loop) { return any_op_under(arena, loop, is_dot); }

bool is_index_arithmetic(Op op) {
  Type type = result_type(op, 0);
  return result_count(op) == 1 && !region_count(op) && op_has_no_effects(op) &&
         (type_holds_integers(type) || type_holds_pointers(type));
}
