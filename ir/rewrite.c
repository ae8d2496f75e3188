#include "ir/rewrite.h"

#include <mlir-c/BuiltinAttributes.h>
#include <string.h>

void replace_op(Op op, Values with) {
  for (int i = 0; i < with.count; i++) replace_uses(op_result(op, i), with.at[i]);
  erase_op(op);
}

void erase_dead_ops(Arena *arena, Op root) {
  // Backwards, children come before their parents and users before what they use.
  Ops ops = ops_under(arena, root);
  for (int i = ops.count - 1; i >= 0; i--)
    if (op_is_dead(ops.at[i])) erase_op(ops.at[i]);
}

void map_values(Map *map, Values old, Values now) {
  for (int i = 0; i < old.count; i++) map_value(map, old.at[i], now.at[i]);
}

Value mapped(const Map *map, Value old) {
  Value now = {map_get(map, old.ptr)};
  return exists(now) ? now : old;
}

Values mapped_values(const Map *map, Values old) {
  Values now = values_new(map->arena, old.count);
  for (int i = 0; i < old.count; i++) now.at[i] = mapped(map, old.at[i]);
  return now;
}

static void remap_operands(Op op, const Map *map) {
  for (int i = 0; i < operand_count(op); i++) set_operand(op, i, mapped(map, op_operand(op, i)));
}

Op clone_op(Builder *b, Op op, Map *map) {
  Op copy = mlirOperationClone(op);
  remap_operands(copy, map);
  Ops nested = ops_under(b->arena, copy);
  FOR_EACH (inner, nested) remap_operands(*inner, map);
  for (int i = 0; i < result_count(op); i++) map_value(map, op_result(op, i), op_result(copy, i));
  return builder_insert(b, copy);
}

Values clone_body(Builder *b, Block block, Values arguments, Map *map) {
  map_values(map, block_arguments(b->arena, block), arguments);
  Op terminator = last_op(block);
  FOR_OPS (op, block)
    if (!same(op, terminator)) clone_op(b, op, map);
  return mapped_values(map, op_operands(b->arena, terminator));
}

Attr uniform_constant(Value value) {
  Op op = defining_op(value);
  if (!exists(op) || strcmp(op_name(op), "arith.constant") != 0) return NO_ATTR;
  return attr_uniform_value(op_attr(op, "value"));
}

bool match_int(Value value, int64_t *found) {
  Attr constant = uniform_constant(value);
  *found = attr_int_or(constant, 0);
  return attr_is_int(constant);
}

bool is_zero_constant(Value value) {
  Attr constant = uniform_constant(value);
  if (exists(constant) && mlirAttributeIsAFloat(constant))
    return mlirFloatAttrGetValueDouble(constant) == 0;
  return attr_int_or(constant, 1) == 0;
}
