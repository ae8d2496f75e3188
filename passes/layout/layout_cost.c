// What an op costs in a layout. Only differences matter: a layout with copies repeats work, one
// that spreads a reduction over warps needs a barrier, and one that scatters a warp's addresses
// touches more of memory.
#include "analysis/movement.h"
#include "analysis/peers.h"
#include "analysis/user_code.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/tma_format.h"
#include "gpu/conversion.h"
#include "ir/rewrite.h"
#include "passes/layout/layout_graph.h"
#include "utils/bits.h"
#include "utils/min_cut.h"

#include <string.h>

// TUNING: estimates of issue slots, not measured one by one.
enum { SHUFFLE_COST = 2, CROSS_WARP_COST = 64 };
// TUNING: a scan's shuffles come with selects. At 3, a 64x64 cumsum on two warps took twice as
// long.
enum { SCAN_SHUFFLE_COST = 4 };
// TUNING: a conversion also stalls, and takes shared memory from other blocks.
enum { CONVERSION_FACTOR = 2, RENAME_COST = 1 };

static const Layout *layout_at(LayoutGraph *graph, Type type, Attr encoding) {
  Type key = with_encoding(type, encoding);
  const Layout *known = map_get(&graph->layouts, key.ptr);
  if (known) return known;
  Layout *layout = NEW(graph->arena, Layout, 1);
  *layout = layout_of(key);
  map_put(&graph->layouts, key.ptr, layout);
  return layout;
}

int64_t convert_cost(LayoutGraph *graph, Type type, Attr from, Attr to) {
  if (same(from, to)) return 0;
  int64_t cost = conversion_cost(layout_at(graph, type, from), layout_at(graph, type, to),
                                 MAX(1, element_bits(type) / 8));
  return RENAME_COST + CONVERSION_FACTOR * cost;
}

bool is_slow_op(Op op) {
  switch (op_kind(op)) {
  case OP_MATH_ABSF:
  case OP_MATH_ABSI:
  case OP_MATH_FMA: return false;
  case OP_ARITH_DIVF:
  case OP_ARITH_REMF:
  case OP_TT_PRECISE_DIVF:
  case OP_TT_PRECISE_SQRT:
  case OP_TT_EXTERN_ELEMENTWISE:
  case OP_TT_MAP_ELEMENTWISE: return true;
  default: return strncmp(op_name(op), "math.", strlen("math.")) == 0;
  }
}

static int thread_count(Type tensor) { return team_threads(encoding_team(encoding_of(tensor))); }

bool is_small_access(Op op) {
  Type pointers = operand_type(op, 0);
  return element_count(pointers) < thread_count(pointers);
}

int64_t recompute_cost(LayoutGraph *graph, Value value, Attr encoding) {
  const Recomputable *recomputable = map_get(&graph->recomputable, value.ptr);
  uint32_t held = bases_mask(&layout_at(graph, type_of(value), encoding)->registers);
  int64_t cost = 0;
  FOR_EACH (work, recomputable->works) cost += work->cost * combinations(work->bits & held);
  return cost;
}

const AccessPattern *pattern_of(LayoutGraph *graph, Op access) {
  AccessPattern *pattern = map_get(&graph->patterns, access.ptr);
  if (pattern) return pattern;
  pattern = NEW(graph->arena, AccessPattern, 1);
  *pattern = access_pattern(graph->alignments, graph->distances, access);
  map_put(&graph->patterns, access.ptr, pattern);
  return pattern;
}

// An access keeps its width, unless it only broadcasts a few elements, as a bias does.
static bool is_too_narrow(LayoutGraph *graph, Op op, const Layout *layout) {
  Type type = operand_type(op, 0);
  uint32_t same_address = value_constant_bits(graph->alignments, op_operand(op, 0));
  if (element_count(type) / combinations(same_address) <= thread_count(type)) return false;
  const Layout *present = layout_at(graph, type, encoding_of(type));
  return access_width_in(graph->alignments, op, layout).elements <
         access_width_in(graph->alignments, op, present).elements;
}

// Only one of the threads that hold copies stores, so it would have to wait for the others to load.
static bool needs_barrier(const LayoutGraph *graph, Op op, const Layout *layout) {
  return op_kind(op) == OP_TT_LOAD && layout_copy_mask(layout) && !is_small_access(op) &&
         set_has(&graph->written, buffer_of(graph, op).ptr);
}

static int64_t global_access_cost(LayoutGraph *graph, Op op, const Layout *layout) {
  Type type = operand_type(op, 0);
  bool is_present = layout == layout_at(graph, type, encoding_of(type));
  if (!is_present && (is_too_narrow(graph, op, layout) || needs_barrier(graph, op, layout)))
    return FORBIDDEN;
  return access_cost(pattern_of(graph, op), layout);
}

static int64_t combiner_cost(Op op) {
  int64_t cost = 0;
  FOR_OPS (inner, op_body(op, 0))
    if (!op_is_terminator(inner)) cost += is_slow_op(inner) ? SLOW_OP_COST : 1;
  return cost;
}

static int64_t meeting_cost(const Layout *layout, uint32_t along) {
  if (bases_mask(&layout->blocks) & along) return CROSS_BLOCK_COST;
  return bases_mask(&layout->warps) & along ? CROSS_WARP_COST : 0;
}

// Each thread combines its own elements, and the partial results then cross lanes, warps and
// blocks.
static int64_t reduction_cost(Op op, const Layout *layout) {
  uint32_t along = layout_dim_mask(layout, tt_reduce_axis(op));
  uint32_t own = bases_mask(&layout->registers) & along;
  int64_t registers = layout_register_count(layout), combiner = combiner_cost(op);
  int64_t step = combiner + (int64_t)operand_count(op) * SHUFFLE_COST;
  return registers * combiner + registers / combinations(own) * count_ones(along & ~own) * step +
         meeting_cost(layout, along);
}

// Follows the recursion of codegen/lower/scan.c, from the lowest bit of the axis to the highest.
static int64_t scan_cost(Op op, Layout layout) {
  uint32_t left = layout_dim_mask(&layout, tt_scan_axis(op));
  int64_t combiner = combiner_cost(op), shuffle = (int64_t)operand_count(op) * SCAN_SHUFFLE_COST;
  int64_t cost = meeting_cost(&layout, left);
  while (left) {
    uint32_t bit = left & -left, lanes = left & bases_mask(&layout.lanes);
    int64_t registers = layout_register_count(&layout);
    if (bit & bases_mask(&layout.registers)) {
      cost += registers * combiner;
    } else if (bit & lanes) {
      bool hands_on_total = !(bit * 2 & lanes);
      cost += registers * (combiner + shuffle) * (1 + hands_on_total);
    } else {
      layout = totals_in_each_warp(op, &layout, left);
      cost += (registers + layout_register_count(&layout)) * shuffle;
      continue;
    }
    layout = layout_without(layout, bit);
    left ^= bit;
  }
  return cost;
}

// The threads' part is only the way between their registers and TMA's buffer.
static int64_t tma_cost(LayoutGraph *graph, Op op, Attr encoding) {
  Type tile = accessed_tile(op);
  Shape shape = shape_of(tile);
  Swizzle swizzle = access_swizzle(op);
  SharedLayout buffer = shared_layout_swizzled(&shape, stored_bytes(tile), &swizzle);
  return plan_shared_access(layout_at(graph, tile, encoding), &buffer, true).cost;
}

// Where a layout splits the packs of inline assembly or a map, lowering converts around the op.
static int64_t packing_cost(Op op, const Layout *layout) {
  Layout packed = layout_with_packs(*layout, pack_size(op));
  if (layout_same_threads(layout, &packed)) return 0;
  int64_t cost = 0;
  for (int i = 0; i < operand_count(op); i++)
    cost += conversion_cost(layout, &packed, stored_bytes(operand_type(op, i)));
  for (int i = 0; i < result_count(op); i++)
    cost += conversion_cost(&packed, layout, stored_bytes(result_type(op, i)));
  return CONVERSION_FACTOR * cost;
}

static int64_t peer_cost(Type tensor, Attr encoding, Type buffer, bool stores) {
  if (encoding_team(encoding).blocks == 1) return 0;
  return access_leaves_block(with_encoding(tensor, encoding), buffer, stores)
             ? CONVERSION_FACTOR * CROSS_BLOCK_COST
             : 0;
}

int64_t op_cost(LayoutGraph *graph, Op op, Sides sides) {
  if (is_tma_access(op))
    return tma_cost(graph, op, result_count(op) ? sides.results : sides.operands);
  if (is_tensor_access(op))
    return global_access_cost(graph, op, layout_at(graph, operand_type(op, 0), sides.operands));
  bool by_result = is_tensor(result_type(op, 0)) && op_kind(op) != OP_TT_REDUCE &&
                   op_kind(op) != OP_TT_HISTOGRAM;
  const Layout *layout = by_result ? layout_at(graph, result_type(op, 0), sides.results)
                                   : layout_at(graph, operand_type(op, 0), sides.operands);
  int64_t registers = layout_register_count(layout);
  switch (op_kind(op)) {
  case OP_TT_REDUCE: return reduction_cost(op, layout);
  case OP_TT_SCAN: return scan_cost(op, *layout);
  case OP_TTG_LOCAL_ALLOC:
    return registers + peer_cost(operand_type(op, 0), sides.operands, result_type(op, 0), true);
  case OP_TTG_LOCAL_STORE:
    return registers + peer_cost(operand_type(op, 0), sides.operands, operand_type(op, 1), true);
  case OP_TTG_LOCAL_LOAD:
    return registers + peer_cost(result_type(op, 0), sides.results, operand_type(op, 0), false);
  default:
    return registers * (is_slow_op(op) ? SLOW_OP_COST : 1) +
           (pack_size(op) > 1 ? packing_cost(op, layout) : 0);
  }
}
