#include "passes/layout/recompute.h"

#include "analysis/footprint.h"
#include "ir/rewrite.h"
#include "passes/layout/layout_rules.h"

// TUNING: several times what a block pointer's address and mask come to.
enum { MAX_RECOMPUTED_OPS = 128 };

static bool can_be_repeated(Op op) {
  switch (op_kind(op)) {
  case OP_ARITH_CONSTANT:
  case OP_TT_MAKE_RANGE:
  case OP_TT_SPLAT:
  case OP_TT_EXPAND_DIMS:
  case OP_TT_BROADCAST: return true;
  case OP_TT_LOAD: return is_repeated_load(op);
  case OP_TT_ELEMENTWISE_INLINE_ASM: return false;
  default: return op_is_elementwise(op) && op_has_no_effects(op) && result_count(op) == 1;
  }
}

// A value that is used twice counts twice, as it is computed twice.
static bool count_ops(Value value, int *left) {
  if (!is_tensor(type_of(value))) return true;
  Op op = defining_op(value);
  if (!exists(op) || !can_be_repeated(op) || --*left < 0) return false;
  for (int i = 0; i < operand_count(op); i++)
    if (!count_ops(op_operand(op, i), left)) return false;
  return true;
}

bool can_recompute(Value tensor) { return count_ops(tensor, &(int){MAX_RECOMPUTED_OPS}); }

Value recompute_in(Arena *arena, Value tensor, Attr encoding) {
  Op op = defining_op(tensor);
  Sides sides = {.results = encoding};
  infer_operands(op, &sides);
  Builder b = builder_before(arena, op);
  Op copy = builder_insert(&b, mlirOperationClone(op));
  for (int i = 0; i < operand_count(op); i++)
    if (is_tensor(operand_type(op, i)))
      set_operand(copy, i, recompute_in(arena, op_operand(op, i), sides.operands));
  set_encoding(op_result(copy, 0), encoding);
  return op_result(copy, 0);
}
