#include "analysis/scratch.h"

#include "analysis/user_code.h"
#include "dialects/ops.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/tma_format.h"
#include "gpu/conversion.h"
#include "utils/bits.h"

// For the op's first `count` operands or results, which move together.
static int64_t scratch_for(const Transfer *transfer, Op op, Type (*type_at)(Op, int), int count) {
  int64_t bytes = 0;
  for (int i = 0; transfer->through_shared && i < count; i++)
    bytes = round_up(bytes, BANK_ROW_BYTES) +
            scratch_size(&transfer->to, stored_bytes(type_at(op, i)), transfer_budget(op, count));
  return bytes;
}

static int64_t movement_scratch_bytes(Op op) {
  Transfer transfer = movement_transfer(op);
  return scratch_for(&transfer, op, result_type, 1);
}

static int64_t atomic_scratch_bytes(Op op) {
  Layout layout = thread_layout(result_type(op, 0), module_team(op));
  Transfer transfer = owners_transfer(&layout);
  return op_is_used(op) ? scratch_for(&transfer, op, result_type, 1) : 0;
}

static int64_t reduce_scratch_bytes(Op op) {
  Layout layout = layout_of(operand_type(op, 0));
  uint32_t axis = layout_dim_mask(&layout, tt_reduce_axis(op));
  Bases beyond = bits_beyond_warp(&layout, axis);
  Layout partial = layout_without(layout, axis & ~bases_mask(&beyond));
  Layout gathered = across_warps(op, &partial, axis);
  Transfer transfer = transfer_between(&partial, &gathered);
  return scratch_for(&transfer, op, result_type, operand_count(op));
}

static int64_t scan_scratch_bytes(Op op) {
  Layout layout = layout_of(operand_type(op, 0));
  uint32_t axis = layout_dim_mask(&layout, tt_scan_axis(op));
  Bases beyond = bits_beyond_warp(&layout, axis);
  uint32_t in_warps = bases_mask(&beyond);
  Layout totals = totals_of_warps(layout, axis, (in_warps & -in_warps) - 1);
  Layout gathered = totals_in_each_warp(op, &totals, axis & -(in_warps & -in_warps));
  Transfer transfer = transfer_between(&totals, &gathered);
  return scratch_for(&transfer, op, result_type, operand_count(op));
}

static int64_t lookup_scratch_bytes(Op op) {
  Type type = lookup_table_type(op);
  return MIN(element_count(type) * stored_bytes(type), transfer_budget(op, 1));
}

int64_t capture_offset(Op fork, int operand) {
  int64_t offset = 0;
  for (int i = 0; i < operand; i++) {
    Type type = operand_type(fork, i);
    int64_t bytes = is_tensor(type) ? element_count(type) * stored_bytes(type) : 1;
    offset += round_up(bytes, 2 * (int64_t)CAPTURE_PART_BYTES);
  }
  return offset;
}

static int64_t user_code_scratch_bytes(Op op) {
  UserCodePlan plan = plan_user_code(op);
  return MAX(scratch_for(&plan.in, op, operand_type, operand_count(op)),
             op_is_used(op) ? scratch_for(&plan.out, op, result_type, result_count(op)) : 0);
}

static bool lacks_layout(Type type) { return is_tensor(type) && !exists(encoding_of(type)); }

int64_t scratch_bytes(Op op) {
  if (lacks_layout(operand_type(op, 0)) || lacks_layout(result_type(op, 0))) return 0;
  switch (op_kind(op)) {
  case OP_TTG_CONVERT_LAYOUT:
  case OP_TTG_FP4_TO_FP:
  case OP_TT_BROADCAST:
  case OP_TT_CAT:
  case OP_TT_EXPAND_DIMS:
  case OP_TT_JOIN:
  case OP_TT_RESHAPE:
  case OP_TT_SPLIT:
  case OP_TT_TRANS: return movement_scratch_bytes(op);
  case OP_TT_REDUCE: return reduce_scratch_bytes(op);
  case OP_TT_SCAN: return scan_scratch_bytes(op);
  case OP_TT_GATHER:
  case OP_TT_HISTOGRAM: return lookup_scratch_bytes(op);
  case OP_TT_ATOMIC_RMW:
  case OP_TT_ATOMIC_CAS: return atomic_scratch_bytes(op);
  case OP_TTG_WARP_SPECIALIZE: return capture_offset(op, operand_count(op));
  case OP_TT_ELEMENTWISE_INLINE_ASM:
  case OP_TT_MAP_ELEMENTWISE: return user_code_scratch_bytes(op);
  case OP_TTNG_TENSORMAP_CREATE: return TENSOR_MAP_SIZE;
  default: return 0;
  }
}
