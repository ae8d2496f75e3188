#include "passes/dot/result_layouts.h"

#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/dot.h"
#include "dialects/ttg/module.h"
#include "gpu/tensor_access.h"
#include "passes/layout/layout_graph.h"
#include "utils/bits.h"

enum {
  MAX_COLUMNS = 256,
  THREAD_TILE_COLUMNS = 4, // TUNING: four f32 neighbours fill the widest load from shared memory.
  ROW_RUN = 32, // What one tcgen05.ld brings. Wider tiles can then be halved within each thread.
};

// Doubles the count along the dimension that leaves the squarest piece of `rest`, and halves that
// piece. A batch goes first, as its parts share no operand.
static void split_once(Shape *rest, int *counts, int64_t least_rows, bool rows_first) {
  int m = rest->rank - 2, n = rest->rank - 1;
  bool by_rows = rest->size[m] > least_rows && (rows_first || rest->size[m] >= rest->size[n]);
  int dim = m > 0 && rest->size[0] > 1 ? 0 : by_rows ? m : n;
  counts[dim] *= 2;
  rest->size[dim] = MAX(1, rest->size[dim] / 2);
}

// What one instruction computes along a dimension, of which a block should have no less.
static int least_part(const MultiplyRow *row, int rank, int dim) {
  if (dim == rank - 1) return WARP_ROWS;
  if (dim < rank - 2) return 1;
  if (row->unit == UNIT_BLOCK && row->scaling.type) return TMEM_LANES;
  return row->unit >= UNIT_WARP_GROUP ? GROUP_ROWS : WARP_ROWS;
}

// A wide result is made square, so that each block loads least. Blocks then take the outermost
// dimensions, as they do in the tensors around the dot, while each keeps whole tiles of the
// instruction. A result that goes on to another dot keeps its rows whole.
static Cuts spread_blocks(const MultiplyRow *row, Shape *rest, int blocks, bool chained) {
  Cuts cuts = {0};
  while (1 << cuts.count < blocks && rest->rank == 2 && !chained && rest->size[1] > rest->size[0] &&
         rest->size[1] > GROUP_ROWS)
    cuts_push(&cuts, rest, 1);
  for (int dim = 0; 1 << cuts.count < blocks;)
    if (dim == rest->rank - chained) cuts_push(&cuts, rest, NO_DIM);
    else if (rest->size[dim] > least_part(row, rest->rank, dim)) cuts_push(&cuts, rest, dim);
    else dim++;
  return cuts;
}

// A warp with whole rows hands its result to the next dot without leaving its registers.
MmaTiling spread_team(const MultiplyRow *row, Shape rest, Team team, bool chained) {
  bool rows_first = chained || row->unit == UNIT_WARP_GROUP;
  MmaTiling tiling = {row, rest.rank, {1, 1, 1}};
  tiling.cuts = spread_blocks(row, &rest, team.blocks, chained);
  for (int count = 1; count < team.warps; count *= 2)
    split_once(&rest, tiling.warps, WARP_ROWS, rows_first);
  // One wgmma's accumulator takes a register for two columns, and may have half of them.
  int64_t widest = MIN(MAX_COLUMNS, REGISTERS_PER_BLOCK / (team.warps * WARP_SIZE));
  tiling.columns = (int)MAX(MIN_COLUMNS, MIN(rest.size[rest.rank - 1], widest));
  return tiling;
}

// Whether nothing meets the sums before the loop ends, so that their layout matters to no other op.
static bool only_accumulates(Op dot) {
  Value sum = before_conversions(dot_addend(dot));
  Op user = only_user(op_result(dot, 0));
  while (op_kind(user) == OP_TTG_CONVERT_LAYOUT) user = only_user(op_result(user, 0));
  return op_kind(op_parent(dot)) == OP_SCF_FOR && op_kind(user) == OP_SCF_YIELD &&
         !exists(defining_op(sum)) && exists(only_user(sum));
}

// A load from shared memory returns twice as fast if lanes i and i ^ 1, or i and i ^ 2, share their
// address. With two lanes along N, the first holds for A and the second for B.
static bool pair_lanes(Shape *rest, int *lanes) {
  enum { COLUMNS = 2, ROWS = WARP_SIZE / COLUMNS };
  int m = rest->rank - 2, n = rest->rank - 1;
  if (rest->size[m] < ROWS || rest->size[n] < COLUMNS) return false;
  lanes[m] = ROWS;
  lanes[n] = COLUMNS;
  rest->size[m] /= ROWS;
  rest->size[n] /= COLUMNS;
  return true;
}

// A thread with an m by n tile loads m + n values for m * n multiplies, so tiles are square.
Attr register_tile_encoding(Op dot) {
  Shape rest = shape_of(result_type(dot, 0));
  Blocking blocking = unit_blocking(rest.rank);
  blocking.cuts = default_cuts(&rest, module_team(dot));
  bool has_lanes = only_accumulates(dot) && pair_lanes(&rest, blocking.threads_per_warp);
  for (int count = 1; count < module_num_warps(dot); count *= 2)
    split_once(&rest, blocking.warps_per_cta, 1, false);
  for (int count = 1; !has_lanes && count < WARP_SIZE; count *= 2)
    split_once(&rest, blocking.threads_per_warp, 1, false);
  blocking.size_per_thread[rest.rank - 1] = (int)MIN(THREAD_TILE_COLUMNS, rest.size[rest.rank - 1]);
  return blocked_encoding(op_context(dot), &blocking);
}

// A thread for each row, as tcgen05.ld gives them. Further warps, and half of each warp if there
// are only 64 rows, divide the columns.
Attr row_encoding(Op dot, Shape part, const MultiplyRow *row, bool chained) {
  Team team = module_team(dot);
  Blocking b = unit_blocking(2);
  b.cuts = spread_blocks(row, &part, team.blocks, chained);
  b.order[0] = 0;
  b.order[1] = 1;
  b.threads_per_warp[0] = (int)MIN(WARP_SIZE, part.size[0] / WARP_GROUP_WARPS);
  b.threads_per_warp[1] = WARP_SIZE / b.threads_per_warp[0];
  b.warps_per_cta[0] = (int)MIN(team.warps, part.size[0] / b.threads_per_warp[0]);
  b.warps_per_cta[1] = team.warps / b.warps_per_cta[0];
  b.size_per_thread[1] =
      (int)MIN(ROW_RUN, MAX(1, part.size[1] / b.threads_per_warp[1] / b.warps_per_cta[1]));
  return blocked_encoding(op_context(dot), &b);
}
