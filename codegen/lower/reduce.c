// tt.reduce folds away the bits of its axis wherever they lie: first those in registers, then those
// in lanes, by shuffles. Bits in warps and blocks are moved into registers and lanes, and folded
// the same way.
#include "codegen/lower/combine.h"

static Tuples fold_register_bit(Lowering *l, Op op, const Tuples *tuples, uint32_t bit) {
  Tuples folded = tuples_new(l, layout_without(tuples->layout, bit));
  for (int reg = 0; reg < layout_register_count(&folded.layout); reg++) {
    uint32_t element = layout_element(&folded.layout, reg, 0);
    folded.at[reg] = combine(l, op, tuple_of(tuples, element), tuple_of(tuples, element | bit));
  }
  return folded;
}

static Tuples fold_lane_bit(Lowering *l, Op op, const Tuples *tuples, uint32_t bit) {
  Tuples folded = tuples_new(l, layout_without(tuples->layout, bit));
  uint32_t lane_mask = bases_invert(&tuples->layout.lanes, bit);
  Value is_first = emit_bits_equal(l->e, emit_thread_id(l->e), lane_mask, 0);
  for (int reg = 0; reg < layout_register_count(&folded.layout); reg++) {
    Values own = tuples->at[reg];
    Values partner = exchange_tuples(l, &own, lane_mask);
    folded.at[reg] = combine_lanes(l, op, own, partner, is_first);
  }
  return folded;
}

static Tuples fold_within_warp(Lowering *l, Op op, Tuples tuples, uint32_t axis) {
  Bases in_registers = bases_within(&tuples.layout.registers, axis);
  Bases in_lanes = bases_within(&tuples.layout.lanes, axis);
  FOR_EACH (bit, in_registers) tuples = fold_register_bit(l, op, &tuples, *bit);
  FOR_EACH (bit, in_lanes) tuples = fold_lane_bit(l, op, &tuples, *bit);
  return tuples;
}

void lower_reduce(Lowering *l, Op op) {
  Tuples tuples = operand_tuples(l, op);
  uint32_t axis = layout_dim_mask(&tuples.layout, tt_reduce_axis(op));
  tuples = fold_within_warp(l, op, tuples, axis);
  Layout gathered = across_warps(op, &tuples.layout, axis);
  tuples = fold_within_warp(l, op, transfer_tuples(l, op, &tuples, &gathered), axis);
  tuples.layout = layout_resize(&tuples.layout, tt_reduce_axis(op), 1);
  set_result_tuples(l, op, &tuples);
}
