#include "analysis/peers.h"

#include "analysis/movement.h"
#include "analysis/scratch.h"
#include "dialects/ops.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"

static bool store_leaves_block(const SharedLayout *shared, const Layout *layout, int blocks) {
  return !shared_is_at_hand(shared, layout, blocks) || shared_spread_ranks(shared, layout, blocks);
}

static bool access_leaves_block(Type tensor, Type memdesc, bool stores, int blocks) {
  if (!is_tensor(tensor)) return false;
  Layout layout = layout_of(tensor);
  SharedLayout shared = buffer_layout(memdesc);
  return stores ? store_leaves_block(&shared, &layout, blocks)
                : !shared_is_at_hand(&shared, &layout, blocks);
}

static bool movement_leaves_block(Op op, int blocks) {
  Transfer transfer = movement_transfer(op);
  SharedLayout scratch = {0};
  shared_follow_blocks(&scratch, &transfer.to, blocks);
  return store_leaves_block(&scratch, &transfer.from, blocks);
}

static bool axis_spans_blocks(Op op, int axis, int blocks) {
  Layout layout = layout_of(operand_type(op, 0));
  Bases held = layout_blocks(&layout, blocks);
  return bases_mask(&held) & layout_dim_mask(&layout, axis);
}

bool needs_cluster_barrier(Op op) {
  int blocks = module_num_ctas(op);
  OpKind kind = op_kind(op);
  if (kind == OP_TTNG_CLUSTER_ARRIVE || kind == OP_TTNG_CLUSTER_WAIT) return true;
  if (blocks <= 1) return false;
  switch (kind) {
  case OP_TTG_LOCAL_ALLOC:
    return access_leaves_block(operand_type(op, 0), result_type(op, 0), true, blocks);
  case OP_TTG_LOCAL_STORE:
  case OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL:
    return access_leaves_block(operand_type(op, 0), operand_type(op, 1), true, blocks);
  case OP_TTG_LOCAL_LOAD:
    return access_leaves_block(result_type(op, 0), operand_type(op, 0), false, blocks);
  case OP_TTG_CONVERT_LAYOUT: return movement_leaves_block(op, blocks);
  case OP_TT_REDUCE: return axis_spans_blocks(op, tt_reduce_axis(op), blocks);
  case OP_TT_SCAN: return axis_spans_blocks(op, tt_scan_axis(op), blocks);
  case OP_TTG_WARP_SPECIALIZE:
  case OP_TTNG_TENSORMAP_CREATE: return false;
  default: return scratch_bytes(op) > 0;
  }
}
