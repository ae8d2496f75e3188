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

bool multiplies(Arena *arena, Op holder) { return any_op_under(arena, holder, is_multiply); }

bool moves_with_load(Op op) {
  return op_has_no_effects(op) && !region_count(op) && !scratch_bytes(op) && !is_multiply(op);
}

static void add_inputs(Map *needed, Op op) {
  for (int i = 0; i < operand_count(op); i++)
    if (exists(defining_op(op_operand(op, i)))) set_add(needed, defining_op(op_operand(op, i)).ptr);
}

// Those before the load that it does not need, nearest first, up to one that it needs but cannot
// take along.
static Ops ops_passed_by(Arena *arena, Op load) {
  Map needed = {.arena = arena};
  add_inputs(&needed, load);
  Ops passed = {0};
  Op op = op_previous(load);
  for (int count = 0; exists(op) && count < MAX_OPS_PASSED; op = op_previous(op), count++)
    if (!set_has(&needed, op.ptr)) PUSH(arena, passed, op);
    else if (moves_with_load(op)) add_inputs(&needed, op);
    else break;
  return passed;
}

Ops earlier_starts(GlobalMemory *memory, Op load) {
  Ops starts = {0}, passed = ops_passed_by(memory->arena, load);
  Op earliest = load;
  FOR_EACH (at, passed) {
    Op op = *at;
    if (is_structured_control(op) || concurrent_region_count(op) || op_starts(op) == COPY_QUEUE ||
        op_kind(op) == OP_TTG_ASYNC_COMMIT_GROUP || holds_load_back(memory, load, op))
      break;
    if (is_multiply(op) || scratch_bytes(op)) PUSH(memory->arena, starts, earliest);
    earliest = op;
  }
  PUSH(memory->arena, starts, earliest);
  return starts;
}

Op first_wait_before(Arena *arena, Op load) {
  Op first = NO_OP;
  Ops passed = ops_passed_by(arena, load);
  FOR_EACH (op, passed) {
    if (is_loop(*op) || concurrent_region_count(*op)) break;
    if (is_multiply(*op) || scratch_bytes(*op) || may_write_global_memory(*op) ||
        op_kind(*op) == OP_TTG_ASYNC_WAIT)
      first = *op;
  }
  return first;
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
