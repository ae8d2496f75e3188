// Integers wrap alike whichever way they are summed. A pointer's steps are summed in 64 bits.
#include "passes/gpu/carried_offsets.h"

#include "passes/gpu/layout_graph.h"
#include "utils/rewrite.h"

// The scalar of a splat, the constant of a splat constant, or null.
static Value uniform_source(Value tensor) {
  tensor = before_conversions(tensor);
  Op splat = defined_by(tensor, OP_TT_SPLAT);
  if (exists(splat)) return op_operand(splat, 0);
  return exists(uniform_constant(tensor)) ? tensor : NO_VALUE;
}

// Collects the uniform steps that lead from `carried` to `next`, if nothing else does.
static bool find_steps(Arena *arena, Value carried, Value next, Values *steps) {
  for (next = before_conversions(next); !same(next, carried);) {
    Op add = defining_op(next);
    if (op_kind(add) != OP_ARITH_ADDI && op_kind(add) != OP_TT_ADDPTR) return false;
    if (mlirOperationGetNumDiscardableAttributes(add)) return false; // A hint would be lost.
    int side = op_kind(add) == OP_ARITH_ADDI && !exists(uniform_source(op_operand(add, 1))) ? 0 : 1;
    Value step = uniform_source(op_operand(add, side));
    if (!exists(step)) return false;
    PUSH(arena, *steps, step);
    next = before_conversions(op_operand(add, 1 - side));
  }
  return steps->count > 0;
}

// Counts the uses that are not steps back to the top of the loop.
static int count_consumers(Value value) {
  int count = 0;
  FOR_USES (use, value) {
    Op user = use_op(use);
    bool passes_on = op_kind(user) == OP_TTG_CONVERT_LAYOUT ||
                     (op_kind(user) == OP_TT_ADDPTR && use_index(use) == 0);
    count += passes_on ? count_consumers(op_result(user, 0)) : op_kind(user) != OP_SCF_YIELD;
  }
  return count;
}

// Makes `value` the scalar total, and gives its users the tensor that it stood for.
static void replace_by_total(Arena *arena, Value value, Value start, Type total) {
  Type tensor = type_of(value);
  set_type(value, total);
  if (!is_used(value)) return;
  Builder b = builder_after_value(arena, value);
  Value splat = build_tt_splat(&b, with_element(tensor, total), value);
  replace_uses(value, type_holds_pointers(tensor) ? build_tt_addptr(&b, tensor, start, splat)
                                                  : build_arith_addi(&b, start, splat));
  set_operand(defining_op(splat), 0, value);
}

static Value build_step(Builder *b, Value step, Type total) {
  int64_t number;
  if (is_tensor(type_of(step)) && match_int(step, &number)) return build_int(b, total, number);
  return same(type_of(step), total) ? step : build_arith_extsi(b, total, step);
}

static void carry_as_scalar(Arena *arena, Op loop, int index) {
  Block body = op_body(loop, 0);
  Op yield = last_op(body);
  Value carried = block_argument(body, index + 1);
  Type type = type_of(carried);
  Values steps = {0};
  if (!exists(encoding_of(type)) || !find_steps(arena, carried, op_operand(yield, index), &steps))
    return;
  FOR_EACH (step, steps)
    if (element_bits(type_of(*step)) == 1) return;
  if (type_holds_pointers(type) && count_consumers(carried) <= 1) return;

  Type total = int_type(type_context(type), element_bits(type));
  int operand = operand_count(loop) - result_count(loop) + index;
  Value start = op_operand(loop, operand), sum = carried;
  Builder b = builder_before(arena, loop);
  set_operand(loop, operand, build_int(&b, total, 0));
  replace_by_total(arena, carried, start, total);
  replace_by_total(arena, op_result(loop, index), start, total);
  b = builder_before(arena, yield);
  FOR_EACH (step, steps) sum = build_arith_addi(&b, sum, build_step(&b, *step, total));
  set_operand(yield, index, sum);
}

void carry_offsets_as_scalars(Arena *arena, Op module) {
  // An inner loop's result becomes a step of the outer one.
  Ops ops = ops_under_children_first(arena, module);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_SCF_FOR)
      for (int i = 0; i < result_count(*op); i++) carry_as_scalar(arena, *op, i);
}
