#include "codegen/lower/scalar_regions.h"

#include "analysis/flow.h"
#include "analysis/movement.h"
#include "analysis/user_code.h"
#include "dialects/ops.h"

// Outside such a region, one thread does it for all.
static bool is_done_once(Op op) {
  if (op_kind(op) == OP_TT_ELEMENTWISE_INLINE_ASM) return plan_user_code(op).owners_only;
  return op_kind(op) == OP_TT_STORE || op_kind(op) == OP_TT_ATOMIC_RMW ||
         op_kind(op) == OP_TT_ATOMIC_CAS || op_kind(op) == OP_TT_PRINT;
}

static bool check_op(Op op) {
  for (int i = 0; i < result_count(op); i++)
    if (is_tensor(result_type(op, i)) && element_count(result_type(op, i)) > 1)
      return op_error(op,
                      "makes a tensor for a combiner or a tt.map_elementwise, which each thread "
                      "runs alone; use scalars there");
  return !runs_once_per_program(op) || !is_done_once(op) ||
         op_error(op, "has an effect in a function that a combiner or a tt.map_elementwise calls; "
                      "it must be inlined, so give it one return and no noinline");
}

bool check_scalar_regions(Arena *arena, Op module) {
  Map functions = functions_by_name(arena, module), seen = {.arena = arena};
  Ops all = ops_under(arena, module), alone = {0};
  FOR_EACH (op, all)
    if (has_scalar_region(*op)) PUSH(arena, alone, *op);
  while (alone.count) {
    Ops ops = ops_under(arena, POP(alone));
    FOR_EACH (op, ops) {
      if (!check_op(*op)) return false;
      if (op_kind(*op) == OP_TT_CALL && set_add(&seen, tt_call_callee(*op)))
        PUSH(arena, alone, (Op){map_get(&functions, tt_call_callee(*op))});
    }
  }
  return true;
}
