// tt.reduce folds away the bits of its axis wherever they lie: first those in registers, then those
// in lanes, by shuffles. Bits in warps and blocks are moved into registers and lanes, and folded
// the same way.
//
// Lanes that have several results to compute share them out, which halves the later steps' work:
//
//   lane 0:  a0 b0      sends b0, and computes a0 + a1
//   lane 1:  a1 b1      sends a1, and computes b0 + b1
#include "codegen/lower/combine.h"

#include "utils/bits.h"

static Tuples fold_register_bit(Lowering *l, Op op, const Tuples *tuples, uint32_t bit) {
  Tuples folded = tuples_new(l, layout_without(tuples->layout, bit));
  for (int reg = 0; reg < layout_register_count(&folded.layout); reg++) {
    uint32_t element = layout_element(&folded.layout, reg, 0);
    folded.at[reg] = combine(l, op, tuple_of(tuples, element), tuple_of(tuples, element | bit));
  }
  return folded;
}

// The lane bit that held `bit` takes over the last bit of the registers.
static Tuples fold_and_share_out(Lowering *l, Op op, const Tuples *tuples, uint32_t bit) {
  int lane = bases_find(&tuples->layout.lanes, bit);
  Layout layout = tuples->layout;
  layout.lanes.at[lane] = POP(layout.registers);
  Tuples folded = tuples_new(l, layout);
  Value is_first = emit_bits_equal(l->e, emit_thread_id(l->e), 1U << lane, 0);
  int half = layout_register_count(&layout);
  for (int reg = 0; reg < half; reg++) {
    Values low = tuples->at[reg], high = tuples->at[reg + half];
    Values got = shuffle_tuple(l, NVVM_SHUFFLE_XOR, select_tuple(l, is_first, high, low),
                               emit_i32(l->e, 1 << lane));
    folded.at[reg] = is_symmetric(op) ? combine(l, op, select_tuple(l, is_first, low, high), got)
                                      : combine(l, op, select_tuple(l, is_first, low, got),
                                                select_tuple(l, is_first, got, high));
  }
  return folded;
}

static bool may_fuse_with_a_sum(Value value, int depth) {
  if (exists(emitted_by(value, LLVM_FMUL))) return true;
  Op op = emitted_by(value, LLVM_SELECT);
  if (!exists(op)) op = emitted_by(value, LLVM_FNEG);
  for (int i = 0; exists(op) && depth > 0 && i < operand_count(op); i++)
    if (may_fuse_with_a_sum(op_operand(op, i), depth - 1)) return true;
  return false;
}

// A lane could fuse its own product with the sum but not its partner's, and the two would then
// round differently.
static bool holds_product(Values tuple) {
  enum { MAX_DEPTH = 4 };
  FOR_EACH (value, tuple)
    if (may_fuse_with_a_sum(*value, MAX_DEPTH)) return true;
  return false;
}

// Each lane puts its own tuple first. Where that matters, all take the first lane's result.
static Values fold_lanes(Lowering *l, Op op, Values own, uint32_t lanes) {
  Emitter *e = l->e;
  bool all_agree = !lanes || (is_symmetric(op) && !holds_product(own));
  for (uint32_t rest = lanes; rest; rest &= rest - 1)
    own = combine(l, op, own, shuffle_tuple(l, NVVM_SHUFFLE_XOR, own, emit_i32(e, rest & -rest)));
  if (all_agree) return own;
  return shuffle_tuple(l, NVVM_SHUFFLE_INDEX, own,
                       emit_mask(e, emit_thread_id(e), (WARP_SIZE - 1) & ~lanes));
}

static Tuples fold_within_warp(Lowering *l, Op op, Tuples tuples, uint32_t axis) {
  Bases in_registers = bases_within(&tuples.layout.registers, axis);
  FOR_EACH (bit, in_registers) tuples = fold_register_bit(l, op, &tuples, *bit);
  Bases in_lanes = bases_within(&tuples.layout.lanes, axis);
  int shared_out = plan_lane_folds(&tuples.layout, axis).shared_out;
  for (int i = 0; i < shared_out; i++) tuples = fold_and_share_out(l, op, &tuples, in_lanes.at[i]);
  Tuples folded = tuples_new(l, layout_without(tuples.layout, axis & bases_mask(&in_lanes)));
  for (int reg = 0; reg < layout_register_count(&folded.layout); reg++)
    folded.at[reg] = fold_lanes(l, op, tuples.at[reg], bases_invert(&tuples.layout.lanes, axis));
  return folded;
}

void lower_reduce(Lowering *l, Op op) {
  Tuples tuples = operand_tuples(l, op);
  uint32_t axis = layout_dim_mask(&tuples.layout, tt_reduce_axis(op));
  Layout gathered = across_warps(op, &tuples.layout, axis);
  bool leaves_warp = bits_beyond_warp(&tuples.layout, axis).count > 0;
  tuples = fold_within_warp(l, op, tuples, axis);
  if (leaves_warp)
    tuples = fold_within_warp(l, op, transfer_tuples(l, op, &tuples, &gathered), axis);
  tuples.layout = layout_resize(&tuples.layout, tt_reduce_axis(op), 1);
  set_result_tuples(l, op, &tuples);
}
