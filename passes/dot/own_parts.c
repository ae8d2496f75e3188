// Where two blocks each compute half the rows of a product, each loads half the rows of A and all
// of B. No element then changes blocks, and the loop needs no barrier of the cluster:
//
//   result   CGALayout = [[1, 0]]
//   A        CGALayout = [[1, 0]]
//   B        CGALayout = [[0, 0]]
#include "passes/dot/own_parts.h"

#include "dialects/ttg/tma_format.h"
#include "ir/rewrite.h"
#include "passes/layout/layout_rules.h"

// For a tile whose K lies along `k_dim`.
static Cuts operand_cuts(const DotPlan *plan, int index, int k_dim) {
  Cuts cuts = cuts_of(dot_operand_encoding(plan->encoding, index, plan->k_width));
  int rank = encoding_rank(plan->encoding);
  FOR_EACH (cut, cuts)
    if (cut->dim == k_dim) cut->dim = rank - 1 - index; // The two have changed places.
  return cuts;
}

static Attr with_cuts(Type tile, Cuts cuts) {
  Blocking blocking = blocking_of(encoding_of(tile));
  blocking.cuts = cuts;
  Shape part = cuts_part(&cuts, shape_of(tile));
  blocking_spread_threads(&blocking, &part, encoding_team(encoding_of(tile)).warps);
  return blocked_encoding(type_context(tile), &blocking);
}

// TMA's box is part of the tensor map, so only a map that is made for this load can be divided.
static void divide_tensor_map(Op load) {
  Value map = op_operand(load, 0);
  Layout layout = layout_of(result_type(load, 0));
  if (!exists(defined_by(map, OP_TT_MAKE_TENSOR_DESCRIPTOR)) || !exists(only_user(map)) ||
      rank_of(tensordesc_block(type_of(map))) != layout.rank)
    return;
  Type divided = as_tensor_map(type_of(map), layout_cuts(&layout));
  if (!tensor_map_problem(divided)) set_type(map, divided);
}

void load_own_parts(Arena *arena, const DotPlan *plan, int index) {
  Origin origin = origin_of(&plan->operands[index]);
  if (encoding_team(plan->encoding).blocks == 1 || !exists(origin.tile) ||
      !exists(only_user(origin.tile)) ||
      encoding_kind(encoding_of(type_of(origin.tile))) != ENCODING_BLOCKED)
    return;
  Op load = defining_op(origin.tile);
  Attr encoding = with_cuts(type_of(origin.tile), operand_cuts(plan, index, origin.k_dim));
  relayout_op(arena, load, (Sides){encoding, encoding});
  if (is_tma_access(load)) divide_tensor_map(load);
}
