// Does elementwise work before its operands are repeated, on fewer elements:
//   f(splat(x), splat(y))      => splat(f(x, y))
//   f(broadcast(x), splat(y))  => broadcast(f(x, splat(y)))
// One walk in text order is enough, as each result is again a splat or a broadcast for later ops.
#include "dialects/hints.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "passes/list.h"

// Inline assembly may pack several elements, or read which thread runs it.
static bool may_shrink(Op op) {
  return is_tensor(result_type(op, 0)) && op_is_elementwise(op) && op_has_no_effects(op) &&
         op_kind(op) != OP_TT_ELEMENTWISE_INLINE_ASM && !op_has_hints(op);
}

// A type with the shape that all operands repeat: a scalar's if they are splats. Null if there is
// none, or if all operands are constants, which folding handles.
static Type narrow_shape(Op op) {
  Type narrow = NO_TYPE;
  for (int i = 0; i < operand_count(op); i++) {
    Value operand = op_operand(op, i);
    if (!is_tensor(type_of(operand)) || exists(uniform_constant(operand))) continue;
    Op repeat = defining_op(operand);
    if (op_kind(repeat) != OP_TT_SPLAT && op_kind(repeat) != OP_TT_BROADCAST) return NO_TYPE;
    if (op_has_hints(repeat)) return NO_TYPE;
    Type source = mask_type(operand_type(repeat, 0));
    if (!is_tensor(narrow)) narrow = source;
    else if (is_tensor(source) && !same(source, narrow)) return NO_TYPE;
  }
  return narrow;
}

static Value narrow_operand(Builder *b, Value operand, Type narrow) {
  if (!is_tensor(type_of(operand))) return operand;
  Type type = with_element(narrow, element_type(type_of(operand)));
  Attr constant = uniform_constant(operand);
  if (exists(constant)) return build_constant(b, type, constant);
  Value source = op_operand(defining_op(operand), 0);
  return same(type_of(source), type) ? source : build_tt_splat(b, type, source);
}

static void shrink(Arena *arena, Op op, Type narrow) {
  Builder b = builder_before(arena, op);
  Values operands = op_operands(arena, op), results = op_results(arena, op);
  FOR_EACH (operand, operands) *operand = narrow_operand(&b, *operand, narrow);
  Types types = types_of(arena, results);
  FOR_EACH (type, types) *type = with_element(narrow, element_type(*type));
  Op small = build_like(&b, op, types, operands);
  for (int i = 0; i < results.count; i++)
    results.at[i] = (is_tensor(narrow) ? build_tt_broadcast : build_tt_splat)(
        &b, result_type(op, i), op_result(small, i));
  replace_op(op, results);
}

static bool reorder_broadcast(PassRun *run) {
  Ops ops = ops_under_children_first(run->arena, run->module);
  FOR_EACH (op, ops) {
    Type narrow = may_shrink(*op) ? narrow_shape(*op) : NO_TYPE;
    if (exists(narrow) && pass_allows_rewrite(run, *op)) shrink(run->arena, *op, narrow);
  }
  erase_dead_ops(run->arena, run->module);
  return true;
}

const Pass reorder_broadcast_pass = {
    .flag = "reorder-broadcast",
    .summary = "Do elementwise work before splats and broadcasts",
    .description =
        "An elementwise op whose operands are splats, constants, or broadcasts from one "
        "shape runs on the scalars or on that shape, and its result is repeated instead.",
    .run = reorder_broadcast,
};
