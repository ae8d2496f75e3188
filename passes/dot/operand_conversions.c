#include "passes/dot/operand_conversions.h"

#include "analysis/pressure.h"
#include "analysis/scratch.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "passes/dot/tile_buffers.h"
#include "passes/layout/layout_rules.h"

bool has_operand_layout(Value value) {
  return encoding_kind(encoding_of(type_of(value))) == ENCODING_DOT_OPERAND;
}

bool can_be_source(Value value) {
  Type type = type_of(value);
  return is_register_encoding(encoding_of(type)) && !has_operand_layout(value) &&
         number_bits(element_type(type)) > 1;
}

bool stays_in_thread(Op op) {
  if (op_kind(op) == OP_TTG_CONVERT_LAYOUT || region_count(op)) return false;
  return layout_rule(op) != RULE_NONE && op_has_no_effects(op) && !scratch_bytes(op);
}

// The tensors of which threads make operands, such as packed weights before a reshape.
static Map find_ingredients(Arena *arena, Ops ops) {
  Map ingredients = {.arena = arena};
  for (int i = ops.count - 1; i >= 0; i--) {
    Op op = ops.at[i];
    Value made = op_result(op, 0);
    if (!exists(made) || !(has_operand_layout(made) || set_has(&ingredients, made.ptr)) ||
        !stays_in_thread(op))
      continue;
    for (int j = 0; j < operand_count(op); j++) set_add(&ingredients, op_operand(op, j).ptr);
  }
  return ingredients;
}

// A row or a column that is broadcast is too small to be worth a buffer.
static bool converts_to_operand(Op op, const Map *ingredients) {
  if (op_kind(op) != OP_TTG_CONVERT_LAYOUT || !op_is_used(op)) return false;
  Value result = op_result(op, 0);
  bool is_operand = has_operand_layout(result) || set_has(ingredients, result.ptr);
  return is_operand && rank_of(type_of(result)) > 1 && can_be_source(op_operand(op, 0)) &&
         op_kind(only_user(result)) != OP_TT_BROADCAST;
}

// A transposition between the conversion and the dot goes before the conversion, to become a view.
static void convert_after_transposing(const PassRun *run, Op trans) {
  Op conversion = defined_by(tt_trans_src(trans), OP_TTG_CONVERT_LAYOUT);
  if (!exists(conversion) || !has_operand_layout(op_result(trans, 0)) ||
      !can_be_source(op_operand(conversion, 0)) || !pass_allows_rewrite(run, trans))
    return;
  Builder b = builder_before(run->arena, trans);
  Value transposed = build_transposed(&b, op_operand(conversion, 0), tt_trans_order(trans));
  replace_op(trans, VALUES(build_ttg_convert_layout(&b, result_type(trans, 0), transposed)));
  if (!op_is_used(conversion)) erase_op(conversion);
}

// A loaded tile is converted before it is reshaped, so that it can be read from a copy's buffer.
static void convert_before_reshaping(const PassRun *run, Op conversion) {
  Op reshape = defining_op(ttg_convert_layout_src(conversion));
  if (op_kind(reshape) != OP_TT_EXPAND_DIMS && op_kind(reshape) != OP_TT_RESHAPE) return;
  Value tile = op_operand(reshape, 0);
  Sides sides = {.results = encoding_of(result_type(conversion, 0))};
  if (!exists(defined_by(tile, OP_TT_LOAD)) || rank_of(type_of(tile)) < 2 ||
      !same(only_user(op_result(reshape, 0)), conversion) || !infer_operands(reshape, &sides) ||
      !pass_allows_rewrite(run, conversion))
    return;
  Builder b = builder_before(run->arena, conversion);
  Value converted = build_in_encoding(&b, tile, sides.operands);
  Op moved = build_like(&b, reshape, TYPES(result_type(conversion, 0)), VALUES(converted));
  replace_op(conversion, VALUES(op_result(moved, 0)));
  erase_op(reshape);
}

// An operand of several dots would be read once and held for all. One that is too large for that
// is converted for each, and --share-buffers joins their buffers again.
static void convert_for_each_dot(const PassRun *run, Op conversion) {
  // TUNING: what a loop may hold for loads that run ahead. Without tensor cores, operands take
  // more.
  enum { MOST_REGISTERS_HELD = 64 };
  Value operand = op_result(conversion, 0);
  if (!has_operand_layout(operand) || registers_for(type_of(operand)) <= MOST_REGISTERS_HELD)
    return;
  Builder b = builder_before(run->arena, conversion);
  FOR_USES (use, operand)
    if (!exists(only_user(operand)) && op_kind(use_op(use)) == OP_TT_DOT &&
        pass_allows_rewrite(run, conversion))
      set_operand(use_op(use), use_index(use),
                  build_ttg_convert_layout(&b, type_of(operand), op_operand(conversion, 0)));
}

void expose_operand_conversions(const PassRun *run) {
  Ops given = ops_under(run->arena, run->module);
  FOR_EACH (op, given)
    if (op_kind(*op) == OP_TTG_CONVERT_LAYOUT) convert_for_each_dot(run, *op);
  Ops before = ops_under(run->arena, run->module);
  Map converted = find_ingredients(run->arena, before);
  FOR_EACH (op, before)
    if (op_kind(*op) == OP_TT_TRANS) convert_after_transposing(run, *op);
    else if (op_kind(*op) == OP_TTG_CONVERT_LAYOUT && set_has(&converted, op_result(*op, 0).ptr))
      convert_before_reshaping(run, *op);
}

Ops operand_conversions(Arena *arena, Op module) {
  Ops ops = ops_under(arena, module), conversions = {0};
  Map ingredients = find_ingredients(arena, ops);
  FOR_EACH (op, ops)
    if (converts_to_operand(*op, &ingredients)) PUSH(arena, conversions, *op);
  return conversions;
}
