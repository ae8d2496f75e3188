#include "codegen/lower/combine.h"

#include "analysis/flow.h"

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

static Values *unzip(Lowering *l, Op op, const Tuples *tuples, Transfer transfer) {
  Values *tensors = NEW(l->arena, Values, operand_count(op));
  for (int i = 0; i < operand_count(op); i++) {
    tensors[i] = values_new(l->arena, layout_register_count(&tuples->layout));
    for (int reg = 0; reg < tensors[i].count; reg++) tensors[i].at[reg] = tuples->at[reg].at[i];
  }
  emit_transfer(l->e, &transfer, op, tensors, operand_count(op));
  return tensors;
}

Tuples transfer_tuples(Lowering *l, Op op, const Tuples *tuples, const Layout *to) {
  return zip(l, to, unzip(l, op, tuples, transfer_between(&tuples->layout, to)), operand_count(op));
}

Tuples shuffle_tuples(Lowering *l, Op op, const Tuples *tuples, const Layout *to) {
  return zip(l, to, unzip(l, op, tuples, (Transfer){tuples->layout, *to}), operand_count(op));
}

void set_result_tuples(Lowering *l, Op op, const Tuples *tuples) {
  const Layout *to = lowered_layout(l, result_type(op, 0));
  const Values *tensors = unzip(l, op, tuples, (Transfer){tuples->layout, *to});
  for (int i = 0; i < result_count(op); i++) set_lowered(l, op_result(op, i), tensors[i]);
}

Values tuple_of(const Tuples *tuples, uint32_t element) {
  return tuples->at[layout_register_of(&tuples->layout, element)];
}

Values combine(Lowering *l, Op op, Values first, Values second) {
  return lower_region(l, op_region(op, 0), values_concat(l->arena, first, second));
}

static bool may_harm(Op op) { return is_loop(op) || !op_has_no_effects(op); }

bool is_harmless(Op op) {
  Arena arena = {0};
  bool harms = any_op_under(&arena, op, may_harm);
  arena_free(&arena);
  return !harms;
}

Values combine_unless(Lowering *l, Op op, Value skips, Values first, Values second) {
  if (emitted_is(skips, 1)) return second;
  if (is_harmless(op)) return select_tuple(l, skips, second, combine(l, op, first, second));
  Block join = emit_if(l->e, emit_not(l->e, skips), second);
  return emit_end_if(l->e, join, combine(l, op, first, second));
}

Values shuffle_tuple(Lowering *l, Opcode shuffle, Values own, Value lane) {
  Values got = values_new(l->arena, own.count);
  for (int i = 0; i < own.count; i++)
    got.at[i] = emit_shuffle(l->e, shuffle, values_slice(own, i, 1), lane).at[0];
  return got;
}

Values select_tuple(Lowering *l, Value condition, Values if_true, Values if_false) {
  Values chosen = values_new(l->arena, if_true.count);
  for (int i = 0; i < chosen.count; i++)
    chosen.at[i] = emit_select(l->e, condition, if_true.at[i], if_false.at[i]);
  return chosen;
}
