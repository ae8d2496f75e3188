#include "analysis/movement.h"

#include "analysis/scratch.h"
#include "dialects/ops.h"
#include "dialects/ttg/encoding.h"
#include "gpu/conversion.h"
#include "utils/bits.h"

Transfer transfer_between(const Layout *from, const Layout *to) {
  return (Transfer){*from, *to, conversion_kind(from, to) >= CONVERT_SHARED};
}

int transfer_budget(Op op, int count) {
  int64_t granted = attr_int_or(op_attr(op, BUDGET_ATTRIBUTE), SCRATCH_BUDGET_BYTES);
  return MAX(BANK_ROW_BYTES, (int)MIN(MAX(granted, 0), MAX_BUDGET_BYTES) / count);
}

// Two tensors of one layout, joined along `dim`: the second is in the upper half of the registers.
static Layout paired(Layout half, const Shape *whole, int dim) {
  Shape shape = *whole;
  shape.size[dim] /= 2;
  half = layout_reshape(half, &shape);
  return layout_resize(&half, dim, whole->size[dim]);
}

Transfer movement_transfer(Op op) {
  Layout from = layout_of(operand_type(op, 0)), to = layout_of(result_type(op, 0));
  Shape source = layout_shape(&from), result = layout_shape(&to);
  int order[MAX_RANK] = {0};
  switch (op_kind(op)) {
  case OP_TT_TRANS:
    for (int dim = 0; dim < from.rank; dim++)
      order[dim] = (int)attr_int_item(tt_trans_order(op), dim);
    from = layout_transpose(&from, order);
    break;
  case OP_TT_BROADCAST:
    for (int dim = 0; dim < to.rank; dim++) to = layout_resize(&to, dim, source.size[dim]);
    break;
  case OP_TT_CAT: from = paired(from, &result, 0); break;
  case OP_TT_JOIN: from = paired(from, &result, result.rank - 1); break;
  case OP_TT_SPLIT: to = paired(to, &source, source.rank - 1); break;
  case OP_TTG_FP4_TO_FP:
    source = shape_insert(source, ttg_fp4_to_fp_axis(op) + 1, 2);
    from = paired(from, &source, ttg_fp4_to_fp_axis(op) + 1);
    break;
  default: break; // The other ops keep every element's index.
  }
  return transfer_between(&from, &to);
}

// Only the first of the warps with copies stores, so a transfer onto the same layout spreads it.
Transfer owners_transfer(const Layout *layout) {
  return (Transfer){*layout, *layout, layout_copy_mask(layout) >= WARP_SIZE, true};
}

// TUNING: up to here it is quicker for a thread to load other warps' results than to shuffle them,
// though it then combines more often. That pays only if the combiner is a few ops.
enum { FEW_REGISTER_BITS = 3, FEW_OPS = 8 };

static int register_bits_worth_loading(Op op) {
  int ops = 0;
  FOR_OPS (inner, op_body(op, 0)) ops++;
  return ops <= FEW_OPS ? FEW_REGISTER_BITS : 1;
}

Bases bits_beyond_warp(const Layout *layout, uint32_t bits) {
  Bases warps = layout_team_warps(layout);
  return bases_within(&warps, bits);
}

Layout across_warps(Op reduce, const Layout *operands, uint32_t axis) {
  Layout gathered = layout_without(*operands, axis);
  Bases in_warps = bits_beyond_warp(operands, axis);
  FOR_EACH (bit, in_warps) {
    int free_lane = bases_find(&gathered.lanes, 0);
    if (free_lane < 0 || gathered.registers.count < register_bits_worth_loading(reduce))
      bases_push(&gathered.registers, *bit);
    else gathered.lanes.at[free_lane] = *bit;
  }
  return gathered;
}

// The highest bits go to the lanes that are free, unless there are only a few.
Layout totals_in_each_warp(Op scan, const Layout *totals, uint32_t bits) {
  uint32_t moving = bits & ~bases_mask(&totals->lanes);
  Layout gathered = layout_without(*totals, moving);
  int free_lanes = count_ones(layout_copy_mask(&gathered) % WARP_SIZE);
  if (count_ones(moving) <= register_bits_worth_loading(scan)) free_lanes = 0;
  for (; moving; moving &= moving - 1)
    if (count_ones(moving) > free_lanes) bases_push(&gathered.registers, moving & -moving);
    else gathered.lanes.at[bases_find(&gathered.lanes, 0)] = moving & -moving;
  return gathered;
}

// TUNING: from the rates in NVIDIA's programming guide. A multiprocessor starts four sums in the
// time of two selects, or of one shuffle.
enum { SUM_COST = 1, SELECT_COST = 2, SHUFFLE_COST = 4 };

// With fewer steps left, the selects cost more than the shuffles that they save. A single pair of
// registers would only wait longer.
bool trade_first_lane(Layout *layout, uint32_t bits) {
  enum { FEWEST_STEPS = 3, FEWEST_REGISTER_BITS = 2 };
  uint32_t others = bits & ~bases_mask(&layout->lanes);
  Bases steps = bases_within(&layout->lanes, bits & ((others & -others) - 1));
  if (steps.count < FEWEST_STEPS || layout->registers.count < FEWEST_REGISTER_BITS) return false;
  layout->lanes.at[bases_find(&layout->lanes, bits & -bits)] = LAST(layout->registers);
  LAST(layout->registers) = bits & -bits;
  return true;
}

Layout totals_of_warps(Layout layout, uint32_t axis, uint32_t done) {
  for (; axis & done; axis &= axis - 1) {
    trade_first_lane(&layout, axis);
    layout = layout_without(layout, axis & -axis);
  }
  return layout;
}

// What was shared out must be fetched back, unless it goes on through shared memory.
LaneFolds plan_lane_folds(const Layout *layout, uint32_t axis) {
  int steps = bases_within(&layout->lanes, axis).count;
  int halvings = MIN(steps, bases_within(&layout->registers, ~axis).count);
  int64_t results = 1LL << bases_within(&layout->registers, ~axis).count;
  int64_t left = results >> halvings, step = SHUFFLE_COST + SUM_COST;
  LaneFolds apart = {0, results * steps * step};
  LaneFolds shared = {halvings, (results - left) * (step + 2 * SELECT_COST) +
                                    left * (steps - halvings) * step};
  if (!bits_beyond_warp(layout, axis).count) shared.cost += results * SHUFFLE_COST;
  return shared.cost < apart.cost ? shared : apart;
}

Type lookup_table_type(Op op) {
  return op_kind(op) == OP_TT_GATHER ? type_of(tt_gather_src(op)) : result_type(op, 0);
}

bool has_scalar_region(Op op) {
  OpKind kind = op_kind(op);
  return kind == OP_TT_MAP_ELEMENTWISE || kind == OP_TT_REDUCE || kind == OP_TT_SCAN;
}

bool runs_once_per_program(Op op) {
  for (op = op_parent(op); exists(op); op = op_parent(op))
    if (has_scalar_region(op)) return false;
  return true;
}
