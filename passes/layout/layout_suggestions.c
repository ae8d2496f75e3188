// Variations on an op's layout that may suit it better. The search decides whether they do.
#include "analysis/user_code.h"
#include "passes/layout/layout_graph.h"
#include "utils/bits.h"

enum { LANES_PER_LINE = 8 };

// Moves threads off `axis`, warps before lanes, to dimensions that have room for them, until at
// most `limit` are left along it.
static Attr with_fewer_threads_along(Attr blocked, Type type, int axis, int limit) {
  Blocking b = blocking_of(blocked);
  Shape whole = shape_of(type), part = block_part(blocked, &whole);
  for (int i = 0; i < b.rank; i++) {
    int dim = b.order[i];
    while (dim != axis && b.threads_per_warp[axis] * b.warps_per_cta[axis] > limit &&
           b.size_per_thread[dim] * b.threads_per_warp[dim] * b.warps_per_cta[dim] <
               part.size[dim]) {
      int *counts = b.warps_per_cta[axis] > 1 ? b.warps_per_cta : b.threads_per_warp;
      counts[axis] /= 2;
      counts[dim] *= 2;
    }
  }
  return blocked_encoding(type_context(type), &b);
}

// Cuts other dimensions instead of `axis`, the longest first, as far as they can be cut.
static Attr with_axis_in_one_block(Attr blocked, Type type, int axis) {
  Shape whole = shape_of(type), part = whole;
  if (block_part(blocked, &whole).size[axis] == whole.size[axis]) return blocked;
  Blocking b = blocking_of(blocked);
  Team team = encoding_team(blocked);
  for (b.cuts.count = 0; 1 << b.cuts.count < team.blocks;) {
    int longest = axis;
    for (int dim = 0; dim < b.rank; dim++)
      if (dim != axis && part.size[dim] > (longest == axis ? 1 : part.size[longest])) longest = dim;
    cuts_push(&b.cuts, &part, part.size[longest] > 1 ? longest : NO_DIM);
  }
  blocking_spread_threads(&b, &part, team.warps);
  return blocked_encoding(type_context(type), &b);
}

// A reduction or scan over many rows needs no barrier if each row stays in one warp, and fewer
// shuffles if it stays in the few lanes that fill a cache line, and none if in one thread.
static Suggestions keeping_rows_together(Attr present, Type type, int axis) {
  if (encoding_kind(present) != ENCODING_BLOCKED) return (Suggestions){0};
  present = with_axis_in_one_block(present, type, axis);
  return (Suggestions){3,
                       {with_fewer_threads_along(present, type, axis, WARP_SIZE),
                        with_fewer_threads_along(present, type, axis, LANES_PER_LINE),
                        with_fewer_threads_along(present, type, axis, 1)}};
}

// A scan is cheapest where each thread has one run along its axis, and lanes go across that.
static Attr with_runs_along(Attr blocked, Type type, int axis) {
  Blocking b = blocking_of(blocked);
  Shape whole = shape_of(type), part = block_part(blocked, &whole);
  int warps = encoding_team(blocked).warps, placed = 0;
  for (int i = 0; i < b.rank; i++) {
    b.size_per_thread[i] = 1;
    if (b.order[i] != axis) b.order[placed++] = b.order[i];
  }
  b.order[placed] = axis;
  b.size_per_thread[axis] =
      (int)MAX(1, MIN(part.size[axis], shape_elements(&part) / (warps * WARP_SIZE)));
  blocking_spread_threads(&b, &part, warps);
  return blocked_encoding(type_context(type), &b);
}

static Suggestions easing_scan(Attr present, Type type, int axis) {
  Suggestions all = keeping_rows_together(present, type, axis);
  if (all.count) all.at[all.count++] = with_runs_along(all.at[0], type, axis);
  return all;
}

// The first `lanes` bits of the lane go along a row. Where the next go across short rows, they take
// the rest of a row's line from the registers instead.
static void fill_lines(const AccessPattern *pattern, Layout *layout, int lanes) {
  uint32_t in_line = layout_dim_mask(layout, pattern->order[0]) & ~pattern->leaving_line;
  FOR_EACH (basis, layout->registers) {
    if (lanes == LANE_BITS || !(layout->lanes.at[lanes] & pattern->leaving_line)) return;
    if (*basis != 2 * layout->lanes.at[lanes - 1] || !(*basis & in_line)) continue;
    uint32_t across = layout->lanes.at[lanes];
    layout->lanes.at[lanes++] = *basis;
    *basis = across;
  }
}

// When a thread holds more neighbours than one store can write, each store leaves gaps between the
// lanes. Trading the excess for the lanes' bits closes them, and moves nothing between warps.
static Suggestions closing_gaps(const AccessPattern *pattern, Op store, Attr present) {
  Type type = with_encoding(operand_type(store, 0), present);
  Layout layout = layout_of(type);
  int dim = pattern->order[0];
  if (layout.rank == 0) return (Suggestions){0};
  int run = layout_run_length(&layout, dim);
  int excess = run >> run_in_layout(&pattern->unmasked_run, &layout).count;
  uint32_t after_run = (uint32_t)run << layout_dim_shift(&layout, dim);
  int lanes = 0;
  while (lanes < LANE_BITS &&
         (after_run << lanes & layout_dim_mask(&layout, dim) & layout.lanes.at[lanes]))
    lanes++;
  if (excess <= 1 || !lanes) return (Suggestions){0};
  for (int lane = 0; lane < lanes; lane++) layout.lanes.at[lane] /= (uint32_t)excess;
  FOR_EACH (basis, layout.registers)
    if (*basis >= after_run / (uint32_t)excess && *basis < after_run) *basis <<= lanes;
  Attr closed = encoding_from_layout(type_context(type), &layout);
  fill_lines(pattern, &layout, lanes);
  return (Suggestions){2, {closed, encoding_from_layout(type_context(type), &layout)}};
}

static Suggestions keeping_packs_whole(Op op, Attr present) {
  Layout layout = layout_of(with_encoding(result_type(op, 0), present));
  Layout packed = layout_with_packs(layout, pack_size(op));
  if (layout_same_threads(&layout, &packed)) return (Suggestions){0};
  return (Suggestions){1, {encoding_from_layout(op_context(op), &packed)}};
}

Suggestions suggest_encodings(LayoutGraph *graph, const Demand *demand) {
  Op op = demand->op;
  Attr present = demand->user->sides.operands;
  switch (op_kind(op)) {
  case OP_TT_REDUCE: return keeping_rows_together(present, operand_type(op, 0), tt_reduce_axis(op));
  case OP_TT_SCAN: return easing_scan(present, operand_type(op, 0), tt_scan_axis(op));
  case OP_TT_STORE: return closing_gaps(pattern_of(graph, op), op, present);
  default: return pack_size(op) > 1 ? keeping_packs_whole(op, present) : (Suggestions){0};
  }
}
