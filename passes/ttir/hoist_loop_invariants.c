// Moves what does not change in a loop to just before it, innermost loops first. An op moves if it
// can do no harm where the loop is never entered. A load can, so it moves only out of a loop that
// writes nothing, and under a mask that says whether the loop is entered.
#include "analysis/flow.h"
#include "analysis/trip_count.h"
#include "analysis/user_code.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/loops.h"

#include <string.h>

static bool reads_loop_value(Op reader, Op moved, Op loop) {
  for (int i = 0; i < operand_count(reader); i++) {
    Value operand = op_operand(reader, i);
    if (value_is_defined_inside(operand, loop) && !value_is_defined_inside(operand, moved))
      return true;
  }
  return false;
}

static bool is_invariant(Arena *arena, Op op, Op loop) {
  if (op_is_terminator(op) || reads_loop_value(op, op, loop)) return false;
  Ops nested = ops_under(arena, op);
  FOR_EACH (inner, nested)
    if (reads_loop_value(*inner, op, loop)) return false;
  return true;
}

static void hoist_load(Arena *arena, Op load, Op loop) {
  move_before(load, loop);
  uint64_t trips = 0;
  if (constant_trip_count(loop, &trips) && trips) return;
  Builder b = builder_before(arena, load);
  mask_load(arena, load, build_loop_is_entered(&b, loop));
}

// tl.range(..., disable_licm=True) leaves this annotation, whose fields only its text shows in C.
static bool opts_out(Arena *arena, Op loop) {
  Attr annotation = op_attr(loop, "llvm.loop_annotation");
  return exists(annotation) && strstr(attr_to_string(arena, annotation), "licm = <disable = true");
}

static void hoist_from(const PassRun *run, Op loop) {
  bool loads_may_move = op_kind(loop) == OP_SCF_FOR && !op_may_write_memory(loop);
  for (int region = 0; region < region_count(loop); region++)
    FOR_OPS (op, op_body(loop, region)) {
      if (!is_invariant(run->arena, op, loop) || !pass_allows_rewrite(run, op)) continue;
      if (op_has_no_effects(op) && op_is_speculatable(op) && !loads_by_assembly(op))
        move_before(op, loop);
      else if (loads_may_move && is_plain_load(op)) hoist_load(run->arena, op, loop);
    }
}

static bool hoist_loop_invariants(PassRun *run) {
  Ops ops = ops_under_children_first(run->arena, run->module);
  FOR_EACH (op, ops)
    if (is_loop(*op) && !opts_out(run->arena, *op)) hoist_from(run, *op);
  return true;
}

const Pass hoist_loop_invariants_pass = {
    .flag = "hoist-loop-invariants",
    .summary = "Move what does not change out of loops",
    .description =
        "Ops without effects leave `scf.for` and `scf.while`, unless they could be undefined where "
        "the loop is not entered, as a division is. A load leaves an `scf.for` that has no store, "
        "atomic, barrier, assertion or call, and is masked off when the loop has no iterations. A "
        "loop whose `llvm.loop_annotation` disables LICM is left alone.",
    .run = hoist_loop_invariants,
};
