#include "passes/schedule/wgmma.h"

#include "dialects/effects.h"
#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/dot.h"
#include "dialects/ttg/tma_format.h"
#include "dialects/ttng/products.h"
#include "dialects/ttng/scales.h"
#include "ir/rewrite.h"

// A new buffer is another one, and multiplying only reads.
static bool may_change_buffers(Op op) {
  return op_may_write_memory(op) && op_kind(op) != OP_TTG_LOCAL_ALLOC &&
         op_kind(op) != OP_TTNG_WARP_GROUP_DOT &&
         op_access(op, IN_TENSOR_MEMORY).action == NO_ACTION &&
         op_kind(op) != OP_TTNG_WARP_GROUP_DOT_WAIT;
}

// The buffer that the operand was loaded from, if it holds the same at the dot; else the operand.
static Value buffer_behind(Op dot, int index) {
  Value operand = op_operand(dot, index);
  Op load = defined_by(operand, OP_TTG_LOCAL_LOAD);
  if (!exists(load)) return operand;
  Value buffer = ttg_local_load_src(load);
  if (!same(op_block(load), op_block(dot))) return operand;
  for (Op op = load; memdesc_of(type_of(buffer)).is_mutable && !same(op, dot); op = op_next(op))
    if (may_change_buffers(op)) return operand;
  return buffer;
}

static WgmmaForm scaled_form(Op dot, const Target *target) {
  if (!exists(tt_dot_scaled_a_scale(dot)) || !exists(tt_dot_scaled_b_scale(dot)))
    return (WgmmaForm){0};
  const Value buffers[] = {buffer_behind(dot, 0), buffer_behind(dot, 1)};
  WgmmaForm form = {buffers[0], buffers[1], true};
  for (int i = 0; i < COUNT_OF(buffers); i++) {
    if (!is_memdesc(type_of(buffers[i]))) return (WgmmaForm){0};
    Value behind = buffer_behind(dot, DOT_FIRST_SCALES + i);
    bool is_copied = is_memdesc(type_of(behind)) && can_copy_scales(type_of(behind));
    form.scales[i] = is_copied ? behind : op_operand(dot, DOT_FIRST_SCALES + i);
    form.is_async &= is_copied;
  }
  return suits_scaled_tcgen05(dot, buffers, form.scales, target) ? form : (WgmmaForm){0};
}

WgmmaForm wgmma_form(Op op, const Target *target) {
  if (op_kind(op) == OP_TT_DOT_SCALED) return scaled_form(op, target);
  if (op_kind(op) != OP_TT_DOT) return (WgmmaForm){0};
  Value left = buffer_behind(op, 0), right = buffer_behind(op, 1);
  if (!is_memdesc(type_of(right))) return (WgmmaForm){0};
  if (target_has(target, FEATURE_TENSOR_MEMORY)) {
    bool suits =
        is_memdesc(type_of(left)) && suits_tcgen05(op, type_of(left), type_of(right), target);
    return suits ? (WgmmaForm){left, right, true} : (WgmmaForm){0};
  }
  if (wgmma_problem(op, type_of(left), type_of(right), target)) left = tt_dot_a(op);
  if (wgmma_problem(op, type_of(left), type_of(right), target)) return (WgmmaForm){0};
  const MultiplyRow *row = multiply_row(target, UNIT_WARP_GROUP, dot_product(op));
  if (needs_precise_sums(op, row)) return (WgmmaForm){0};
  return (WgmmaForm){left, right, !imprecise_depth(op, row)};
}

bool is_for_tcgen05(Op op, const Target *target, const Map *called_functions) {
  return target_has(target, FEATURE_TENSOR_MEMORY) && exists(wgmma_form(op, target).right) &&
         !set_has(called_functions, tt_func_sym_name(enclosing_op(op, OP_TT_FUNC)));
}

bool is_read_by_wgmma(Op read, const Target *target) {
  FOR_USES (use, op_result(read, 0)) {
    WgmmaForm form = wgmma_form(use_op(use), target);
    const Value operands[] = {form.left, form.right, NO_VALUE, form.scales[0], form.scales[1]};
    if (!exists(form.right) || !same(operands[use_index(use)], ttg_local_load_src(read)))
      return false;
  }
  return true;
}

Op wait_before_use(Builder *b, Value sum) {
  Op wait = build_ttng_warp_group_dot_wait(b, TYPES(type_of(sum)), VALUES(sum), 0);
  replace_uses(sum, op_result(wait, 0));
  set_operand(wait, 0, sum);
  return wait;
}

bool disturbs_running_dot(Arena *arena, Op op, const Target *target) {
  if (op_may_write_memory(op)) return true;
  Ops ops = ops_under(arena, op);
  PUSH(arena, ops, op);
  FOR_EACH (inner, ops)
    if (is_tma_access(*inner) || exists(wgmma_form(*inner, target).right)) return true;
  return false;
}
