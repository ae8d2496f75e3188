#include "passes/dot/dot_operand.h"

#include "dialects/tt/scaled_dot.h"
#include "ir/rewrite.h"
#include "passes/dot/tile_buffers.h"
#include "passes/layout/layout_graph.h"

enum { MAX_OPS_SEARCHED = 64 };

// A tt.dot_scaled also takes an operand's bits as integers.
static bool only_names_format(Op dot, Op op) {
  return op_kind(dot) == OP_TT_DOT_SCALED && op_kind(op) == OP_TT_BITCAST &&
         type_holds_integers(operand_type(op, 0));
}

DotOperand operand_of(Op dot, int index) {
  DotOperand operand = {before_conversions(op_operand(dot, index))};
  int rank = rank_of(type_of(operand.tile));
  for (Op op; rank == 2 && exists(op = defining_op(operand.tile));) {
    if (op_kind(op) == OP_TT_TRANS) operand.transposed ^= attr_int_item(tt_trans_order(op), 0) == 1;
    else if (!only_names_format(dot, op)) break;
    operand.tile = before_conversions(op_operand(op, 0));
  }
  operand.k_dim = rank - 1 - (index ^ operand.transposed);
  return operand;
}

// Whether it repeats a smaller tensor, as scales do.
static bool is_repeated(Value value) {
  Op op = defining_op(before_conversions(value));
  if (op_kind(op) == OP_TT_RESHAPE || op_kind(op) == OP_TT_TRANS)
    return is_repeated(op_operand(op, 0));
  return op_kind(op) == OP_TT_BROADCAST || exists(uniform_constant(before_conversions(value)));
}

// Whether an op only decodes its first operand, each element in its place.
static bool decodes(Op op) {
  OpKind kind = op_kind(op);
  if (kind == OP_ARITH_MULF) return is_repeated(arith_mulf_rhs(op));
  return kind == OP_TTG_FP4_TO_FP ||
         (operand_count(op) == 1 && layout_rule(op) == RULE_SAME && kind != OP_TT_SPLAT);
}

Origin origin_of(const DotOperand *operand) {
  Value tile = operand->tile;
  int k_dim = operand->k_dim;
  bool in_pairs = false;
  for (Op op; exists(op = defining_op(tile)); tile = before_conversions(op_operand(op, 0))) {
    OpKind kind = op_kind(op);
    if (kind == OP_TT_LOAD || kind == OP_TT_DESCRIPTOR_LOAD)
      return (Origin){
          tile, k_dim == (kind == OP_TT_LOAD ? contiguous_dim(tile) : rank_of(type_of(tile)) - 1),
          k_dim, in_pairs};
    if (kind == OP_TT_TRANS) k_dim = (int)attr_int_item(tt_trans_order(op), k_dim);
    else if (!decodes(op)) break;
    in_pairs |= kind == OP_TTG_FP4_TO_FP && ttg_fp4_to_fp_axis(op) == k_dim;
  }
  return (Origin){NO_VALUE, true};
}

bool is_decoded_from_blocks(const DotOperand *operand) {
  Op op = defining_op(operand->tile);
  return op_kind(op) == OP_TTG_FP4_TO_FP || (op_kind(op) == OP_ARITH_MULF && decodes(op));
}

bool follows_from_dot(Value tile) {
  Arena arena = {0};
  Map seen = {.arena = &arena};
  Values waiting = {0};
  PUSH(&arena, waiting, tile);
  bool found = false;
  while (waiting.count && !found && seen.count < MAX_OPS_SEARCHED) {
    Op op = defining_op(before_conversions(POP(waiting)));
    found = is_dot(op);
    if (!exists(op) || !op_is_elementwise(op) || !set_add(&seen, op.ptr)) continue;
    for (int i = 0; i < operand_count(op); i++) PUSH(&arena, waiting, op_operand(op, i));
  }
  arena_free(&arena);
  return found;
}
