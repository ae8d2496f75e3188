// Folders: simplifications that need no new op. Each gives a constant, an existing value, or the op
// itself with other operands. An op that carries a hint is kept, since the hint would go with it.
#include "dialects/hints.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"

#include <mlir-c/BuiltinAttributes.h>

static const Folded UNCHANGED = {0};

static Folded to_value(Value value) { return (Folded){.value = value}; }

// The op's result with `scalar`, which may be null, in every element.
static Folded to_uniform(Op op, Attr scalar) {
  return exists(scalar) ? (Folded){.constant = attr_splat(result_type(op, 0), scalar)} : UNCHANGED;
}

static Folded if_same_type(Op op, Value value) {
  return same(type_of(value), result_type(op, 0)) ? to_value(value) : UNCHANGED;
}

static Op producer(Op op, OpKind kind) {
  Op found = defined_by(op_operand(op, 0), kind);
  return exists(found) && !op_has_hints(found) ? found : NO_OP;
}

static Folded skip_producer(Op op, Op skipped) {
  set_operand(op, 0, op_operand(skipped, 0));
  return to_value(op_result(op, 0));
}

// For an op that two of in a row do no more than one, and one between equal types nothing.
static Folded fold_chain(Op op) {
  if (same(operand_type(op, 0), result_type(op, 0))) return to_value(op_operand(op, 0));
  Op inner = producer(op, op_kind(op));
  return exists(inner) ? skip_producer(op, inner) : UNCHANGED;
}

static Folded fold_reshape(Op op) {
  if (tt_reshape_efficient_layout(op)) return UNCHANGED;
  // Every user of a reordering reshape must see the same order.
  Op inner = producer(op, OP_TT_RESHAPE);
  if (exists(inner) && (tt_reshape_allow_reorder(inner) || tt_reshape_efficient_layout(inner)))
    return if_same_type(op, tt_reshape_src(op));
  return fold_chain(op);
}

static Folded fold_transpose(Op op) {
  Attr order = op_attr(op, "order");
  int rank = attr_length(order);
  bool is_identity = true;
  for (int dim = 0; dim < rank; dim++) is_identity &= attr_int_item(order, dim) == dim;
  if (is_identity) return if_same_type(op, op_operand(op, 0));

  Op inner = producer(op, op_kind(op));
  if (!exists(inner)) return UNCHANGED;
  int32_t composed[MAX_RANK];
  for (int dim = 0; dim < rank; dim++)
    composed[dim] = (int32_t)attr_int_item(op_attr(inner, "order"), (int)attr_int_item(order, dim));
  op_set_attr(op, "order", attr_i32_array(op_context(op), composed, rank));
  return skip_producer(op, inner);
}

static Folded fold_inverse(Op op, OpKind inverse) {
  Op inner = producer(op, inverse);
  return exists(inner) ? if_same_type(op, op_operand(inner, 0)) : UNCHANGED;
}

static Folded fold_join(Op op) {
  Op split = producer(op, OP_TT_SPLIT);
  if (!exists(split) || !same(tt_join_lhs(op), op_result(split, 0)) ||
      !same(tt_join_rhs(op), op_result(split, 1)))
    return UNCHANGED;
  return if_same_type(op, tt_split_src(split));
}

static Folded fold_zero_offsets(Op op, const Attr *constants) {
  for (int i = 1; i < operand_count(op); i++)
    if (attr_int_or(attr_uniform_value(constants[i]), 1) != 0) return UNCHANGED;
  return to_value(op_operand(op, 0));
}

static Folded fold_make_range(Op op) {
  if (element_count(result_type(op, 0)) != 1) return UNCHANGED;
  return to_uniform(op, attr_i32(op_context(op), tt_make_range_start(op)));
}

// Zero, which pads most masked loads, is the same in every format and rounding mode.
static Folded fold_fp_to_fp(Op op, Attr constant) {
  if (!exists(constant) || mlirFloatAttrGetValueDouble(constant) != 0)
    return if_same_type(op, tt_fp_to_fp_src(op));
  Type element = element_type(result_type(op, 0));
  return to_uniform(op, attr_float(element, mlirFloatAttrGetValueDouble(constant)));
}

Folded fold_op(Op op, const Attr *constants) {
  if (op_has_hints(op)) return UNCHANGED;
  Attr uniform = operand_count(op) ? attr_uniform_value(constants[0]) : NO_ATTR;
  switch (op_kind(op)) {
  case OP_TT_SPLAT:
  case OP_TT_EXPAND_DIMS: return to_uniform(op, uniform);
  case OP_TT_UNSPLAT:
    return exists(uniform) ? to_uniform(op, uniform) : fold_inverse(op, OP_TT_SPLAT);
  case OP_TT_BROADCAST:
  case OP_TTG_CONVERT_LAYOUT: return exists(uniform) ? to_uniform(op, uniform) : fold_chain(op);
  case OP_TT_RESHAPE: return exists(uniform) ? to_uniform(op, uniform) : fold_reshape(op);
  case OP_TT_TRANS: return exists(uniform) ? to_uniform(op, uniform) : fold_transpose(op);
  case OP_TTG_MEMDESC_TRANS: return fold_transpose(op);
  case OP_TT_BITCAST:
  case OP_TTG_MEMDESC_RESHAPE: return fold_chain(op);
  case OP_TTG_MEMDESC_SUBSLICE: return if_same_type(op, op_operand(op, 0));
  case OP_TT_INT_TO_PTR: return fold_inverse(op, OP_TT_PTR_TO_INT);
  case OP_TT_PTR_TO_INT: return fold_inverse(op, OP_TT_INT_TO_PTR);
  case OP_TT_JOIN: return fold_join(op);
  case OP_TT_ADDPTR:
  case OP_TT_ADVANCE: return fold_zero_offsets(op, constants);
  case OP_TT_MAKE_RANGE: return fold_make_range(op);
  case OP_TT_FP_TO_FP: return fold_fp_to_fp(op, uniform);
  default: return UNCHANGED;
  }
}
