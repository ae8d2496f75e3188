#include "passes/dot/head_start.h"

#include "analysis/flow.h"
#include "analysis/global_memory.h"
#include "analysis/scratch.h"
#include "dialects/ops.h"
#include "dialects/ttg/threads.h"
#include "ir/rewrite.h"

// Keeps the search linear in the length of a block.
enum { MAX_OPS_PASSED = 1024 };

bool holds_load_back(GlobalMemory *memory, Op load, Op op) {
  Ops inner = ops_under(memory->arena, op);
  FOR_EACH (nested, inner)
    if (orders_loads(*nested)) return true;
  return orders_loads(op) || may_change_loaded(memory, op, load);
}

bool is_multiply(Op op) { return op_kind(op) == OP_TT_DOT || op_starts(op) == MULTIPLY_QUEUE; }

static bool moves_with_load(Op op) {
  return op_has_no_effects(op) && !region_count(op) && !scratch_bytes(op) && !is_multiply(op);
}

static void add_inputs(Map *needed, Op op) {
  for (int i = 0; i < operand_count(op); i++)
    if (exists(defining_op(op_operand(op, i)))) set_add(needed, defining_op(op_operand(op, i)).ptr);
}

Ops earlier_starts(GlobalMemory *memory, Op load) {
  Map needed = {.arena = memory->arena};
  add_inputs(&needed, load);
  Ops starts = {0};
  Op earliest = load, op = op_previous(load);
  for (int count = 0; exists(op) && count < MAX_OPS_PASSED; op = op_previous(op), count++) {
    if (set_has(&needed, op.ptr)) {
      if (!moves_with_load(op)) break;
      add_inputs(&needed, op);
      continue;
    }
    if (is_structured_control(op) || concurrent_region_count(op) || op_starts(op) == COPY_QUEUE ||
        op_kind(op) == OP_TTG_ASYNC_COMMIT_GROUP || holds_load_back(memory, load, op))
      break;
    if (is_multiply(op) || scratch_bytes(op)) PUSH(memory->arena, starts, earliest);
    earliest = op;
  }
  PUSH(memory->arena, starts, earliest);
  return starts;
}

void start_before(Arena *arena, Op load, Op start) {
  Map needed = {.arena = arena};
  Ops moved = {0};
  set_add(&needed, load.ptr);
  for (Op op = load; !same(op, start); op = op_previous(op)) {
    if (!set_has(&needed, op.ptr)) continue;
    add_inputs(&needed, op);
    PUSH(arena, moved, op);
  }
  while (moved.count) move_before(POP(moved), start);
}
