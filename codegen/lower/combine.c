#include "codegen/lower/combine.h"

Tuples tuples_new(Lowering *l, Layout layout) {
  return (Tuples){layout, NEW(l->arena, Values, layout_register_count(&layout))};
}

static Tuples zip(Lowering *l, const Layout *layout, const Values *tensors, int count) {
  Tuples tuples = tuples_new(l, *layout);
  for (int reg = 0; reg < layout_register_count(layout); reg++) {
    tuples.at[reg] = values_new(l->arena, count);
    for (int i = 0; i < count; i++) tuples.at[reg].at[i] = tensors[i].at[reg];
  }
  return tuples;
}

Tuples operand_tuples(Lowering *l, Op op) {
  Values *tensors = NEW(l->arena, Values, operand_count(op));
  for (int i = 0; i < operand_count(op); i++) tensors[i] = lowered(l, op_operand(op, i));
  return zip(l, lowered_layout(l, operand_type(op, 0)), tensors, operand_count(op));
}

static Values *unzip_into(Lowering *l, Op op, const Tuples *tuples, const Layout *to) {
  Values *tensors = NEW(l->arena, Values, operand_count(op));
  for (int i = 0; i < operand_count(op); i++) {
    tensors[i] = values_new(l->arena, layout_register_count(&tuples->layout));
    for (int reg = 0; reg < tensors[i].count; reg++) tensors[i].at[reg] = tuples->at[reg].at[i];
  }
  Transfer transfer = transfer_between(&tuples->layout, to);
  emit_transfer(l->e, &transfer, op, tensors, operand_count(op));
  return tensors;
}

Tuples transfer_tuples(Lowering *l, Op op, const Tuples *tuples, const Layout *to) {
  return zip(l, to, unzip_into(l, op, tuples, to), operand_count(op));
}

void set_result_tuples(Lowering *l, Op op, const Tuples *tuples) {
  const Values *tensors = unzip_into(l, op, tuples, lowered_layout(l, result_type(op, 0)));
  for (int i = 0; i < result_count(op); i++) set_lowered(l, op_result(op, i), tensors[i]);
}

Values tuple_of(const Tuples *tuples, uint32_t element) {
  return tuples->at[layout_register_of(&tuples->layout, element)];
}

Values combine(Lowering *l, Op op, Values first, Values second) {
  return lower_region(l, op_region(op, 0), values_concat(l->arena, first, second));
}

static bool is_one_commutative_op(Block body) {
  Op only = first_op(body), exit = last_op(body);
  return argument_count(body) == 2 && same(op_next(only), exit) && op_is_commutative(only) &&
         same(only_user(block_argument(body, 0)), only) &&
         same(only_user(block_argument(body, 1)), only);
}

// From the lane whose number differs by `lane_mask`.
static Values partner_tuple(Lowering *l, Values own, uint32_t lane_mask) {
  Values partner = values_new(l->arena, own.count);
  Value distance = emit_i32(l->e, lane_mask);
  for (int i = 0; i < own.count; i++)
    partner.at[i] = emit_shuffle(l->e, NVVM_SHUFFLE_XOR, values_slice(own, i, 1), distance).at[0];
  return partner;
}

static bool may_fuse_with_a_sum(Value value, int depth) {
  if (exists(emitted_by(value, LLVM_FMUL))) return true;
  Op op = emitted_by(value, LLVM_SELECT);
  if (!exists(op)) op = emitted_by(value, LLVM_FNEG);
  for (int i = 0; exists(op) && depth > 0 && i < operand_count(op); i++)
    if (may_fuse_with_a_sum(op_operand(op, i), depth - 1)) return true;
  return false;
}

Values exchange_tuples(Lowering *l, Values *own, uint32_t lane_mask) {
  enum { MAX_DEPTH = 4 };
  Values partner = partner_tuple(l, *own, lane_mask);
  bool holds_product = false;
  FOR_EACH (value, *own) holds_product |= may_fuse_with_a_sum(*value, MAX_DEPTH);
  if (holds_product) *own = partner_tuple(l, partner, lane_mask);
  return partner;
}

Values combine_lanes(Lowering *l, Op op, Values own, Values partner, Value own_is_first) {
  if (is_one_commutative_op(op_body(op, 0))) return combine(l, op, own, partner);
  Values first = select_tuple(l, own_is_first, own, partner);
  return combine(l, op, first, select_tuple(l, own_is_first, partner, own));
}

Values select_tuple(Lowering *l, Value condition, Values if_true, Values if_false) {
  Values chosen = values_new(l->arena, if_true.count);
  for (int i = 0; i < chosen.count; i++)
    chosen.at[i] = emit_select(l->e, condition, if_true.at[i], if_false.at[i]);
  return chosen;
}
