#include "analysis/peers.h"

#include "analysis/movement.h"
#include "analysis/scratch.h"
#include "dialects/ops.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "gpu/conversion.h"

bool access_leaves_block(Type tensor, Type memdesc, bool stores) {
  if (!is_tensor(tensor)) return false;
  Layout layout = layout_of(tensor);
  SharedLayout shared = buffer_layout(memdesc);
  return !shared_is_at_hand(&shared, &layout) || (stores && shared_spread_ranks(&shared, &layout));
}

static bool movement_leaves_block(Op op) {
  Transfer transfer = movement_transfer(op);
  return conversion_kind(&transfer.from, &transfer.to) == CONVERT_PEERS;
}

static bool axis_spans_blocks(Op op, int axis) {
  Layout layout = layout_of(operand_type(op, 0));
  return bases_mask(&layout.blocks) & layout_dim_mask(&layout, axis);
}

bool needs_cluster_barrier(Op op) {
  OpKind kind = op_kind(op);
  if (kind == OP_TTNG_CLUSTER_ARRIVE || kind == OP_TTNG_CLUSTER_WAIT) return true;
  if (module_num_ctas(op) == 1) return false;
  switch (kind) {
  case OP_TTG_LOCAL_ALLOC:
    return access_leaves_block(operand_type(op, 0), result_type(op, 0), true);
  case OP_TTG_LOCAL_STORE:
  case OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL:
    return access_leaves_block(operand_type(op, 0), operand_type(op, 1), true);
  case OP_TTG_LOCAL_LOAD:
    return access_leaves_block(result_type(op, 0), operand_type(op, 0), false);
  case OP_TTG_CONVERT_LAYOUT: return movement_leaves_block(op);
  case OP_TT_REDUCE: return axis_spans_blocks(op, tt_reduce_axis(op));
  case OP_TT_SCAN: return axis_spans_blocks(op, tt_scan_axis(op));
  case OP_TTG_WARP_SPECIALIZE:
  case OP_TTNG_TENSORMAP_CREATE: return false;
  default: return scratch_bytes(op) > 0;
  }
}
