// A block that runs one long loop has nothing else to do while it waits for a load after it. So
// small ones, such as a matmul's scales or bias, start before the loop.
#include "passes/schedule/early_loads.h"

#include "analysis/global_memory.h"
#include "analysis/pressure.h"
#include "analysis/scratch.h"
#include "dialects/ops.h"
#include "dialects/tt/scaled_dot.h"
#include "ir/rewrite.h"

// Bounds the search for what one load needs.
enum { MAX_HOISTED_INPUTS = 32 };

// Adds what the op needs from after the loop. False if any of that cannot come earlier.
static bool collect_inputs(Op op, Op loop, Map *inputs) {
  for (int i = 0; i < operand_count(op); i++) {
    Op input = defining_op(op_operand(op, i));
    if (!exists(input) || !same(op_block(input), op_block(loop)) || op_is_before(input, loop) ||
        !set_add(inputs, input.ptr))
      continue;
    if (inputs->count > MAX_HOISTED_INPUTS || region_count(input) || !op_has_no_effects(input) ||
        scratch_bytes(input) || !collect_inputs(input, loop, inputs))
      return false;
  }
  return true;
}

static bool lets_loads_pass(Arena *arena, Op op) {
  Ops ops = ops_under(arena, op);
  PUSH(arena, ops, op);
  FOR_EACH (inner, ops)
    if (orders_loads(*inner) || may_write_global_memory(*inner)) return false;
  return true;
}

static bool has_dot_in_body(Op loop) {
  FOR_OPS (op, op_body(loop, 0))
    if (is_dot(op)) return true;
  return false;
}

void start_loads_early(const PassRun *run, Op loop) {
  if (!has_dot_in_body(loop) || !lets_loads_pass(run->arena, loop)) return;
  int64_t spare = spare_registers(run->arena, loop, FOR_LOADS_AFTER_LOOP);
  for (Op op = op_next(loop), next; exists(op); op = next) {
    next = op_next(op);
    if (op_kind(op) == OP_SCF_FOR || !lets_loads_pass(run->arena, op)) return;
    if (op_kind(op) != OP_TT_LOAD || registers_for(result_type(op, 0)) > spare) continue;
    Map moved = {.arena = run->arena};
    if (!collect_inputs(op, loop, &moved) || !pass_allows_rewrite(run, op)) continue;
    spare -= registers_for(result_type(op, 0));
    set_add(&moved, op.ptr);
    for (Op at = op_next(loop), after; !same(at, next); at = after) {
      after = op_next(at);
      if (set_has(&moved, at.ptr)) move_before(at, loop);
    }
  }
}
