// Gives each global access the layout that is best for it alone: a thread takes as many elements as
// one instruction can move, and the lanes of a warp take those that lie nearest. For bytes:
//
//   p + k[:, None] + n[None, :] * stride          a thread has 16 of k, and lanes go along k
//   p + k[:, None] // 2 + n[None, :] * stride     it has 32 of k, which are still 16 bytes
//   p + k[:, None] * 9 + n[None, :] * stride      it has one, and lanes still go along k
//
// Agreement between accesses is left to --remove-layout-conversions.
#include "analysis/async_copy.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/tma_format.h"
#include "passes/layout/access_pattern.h"
#include "passes/layout/address_terms.h"
#include "passes/layout/layout_graph.h"
#include "passes/list.h"
#include "utils/bits.h"

#include <string.h>

typedef struct Coalesced {
  Op op;
  Attr encoding;
} Coalesced;

// Lets a thread have the element bit, and the lower ones of its dimension. False if that would
// leave other threads with copies.
static bool give_to_thread(Blocking *blocking, const Layout *shape, uint32_t bit, int64_t *share) {
  int dim = layout_dim_of(shape, bit), *size = &blocking->size_per_thread[dim];
  int factor = MAX(1, 2 * layout_coordinate(shape, bit, dim) / *size);
  if (factor > *share) return false;
  *share /= factor;
  *size *= factor;
  return true;
}

static Blocking coalesced_blocking(Type tile, const AccessPattern *pattern, int64_t least_share) {
  Shape part = shape_of(tile);
  Layout whole = layout_empty(&part);
  Team team = encoding_team(encoding_of(tile));
  Blocking blocking = unit_blocking(part.rank);
  memcpy(blocking.order, pattern->order, sizeof blocking.order);
  blocking.cuts = default_cuts(&part, team);
  int64_t share = MAX(least_share, shape_elements(&part) / (team.warps * WARP_SIZE));
  FOR_EACH (bit, pattern->run)
    if (!give_to_thread(&blocking, &whole, *bit, &share)) break;
  // Lanes would only read one address along these.
  uint32_t fastest = layout_dim_mask(&whole, pattern->order[0]);
  if (fastest & ~pattern->repeated)
    for (uint32_t bit = fastest & -fastest; bit & pattern->repeated; bit *= 2)
      give_to_thread(&blocking, &whole, bit, &share);
  blocking_spread_threads(&blocking, &part, team.warps);
  return blocking;
}

// A dot's scales are better copied ahead by some of the threads than loaded by all.
static int64_t least_share(Op access) {
  if (op_kind(access) != OP_TT_LOAD || is_small_access(access)) return 0;
  int64_t share = MIN_COPY_BYTES / stored_bytes(result_type(access, 0));
  return share > 1 && feeds_dot_in_loop(access) ? share : 0;
}

static Attr coalesced_encoding(Op access, const AccessPattern *pattern) {
  Type tile = operand_type(access, 0);
  Blocking blocking = coalesced_blocking(tile, pattern, least_share(access));
  if (!pattern->run.count) share_address_terms(&blocking, access);
  return blocked_encoding(type_context(tile), &blocking);
}

// An asynchronous copy keeps its layout, which its `contiguity` speaks of.
static bool can_coalesce(Op op) {
  Type pointers = operand_type(op, 0);
  return is_tensor_access(op) && op_kind(op) != OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL &&
         rank_of(pointers) > 0 && exists(encoding_of(pointers));
}

// TMA's buffer keeps the runs of 16 bytes along the last dimension.
static Attr tma_encoding(Type tile) {
  AccessPattern rows = {0};
  memcpy(rows.order, unit_blocking(rank_of(tile)).order, sizeof rows.order);
  int64_t run = MIN(MAX_VECTOR_BYTES / stored_bytes(tile), dim_size(tile, rank_of(tile) - 1));
  for (uint32_t bit = 1; bit < run; bit *= 2) bases_push(&rows.run, bit);
  Blocking blocking = coalesced_blocking(tile, &rows, 0);
  return blocked_encoding(type_context(tile), &blocking);
}

static bool coalesce(PassRun *run) {
  Alignments *alignments = analyze_alignments(run->arena, run->module);
  Distances *distances = estimate_distances(run->arena, alignments, run->module);
  Ops ops = ops_under(run->arena, run->module);
  // All are planned first, since the analysis does not know the conversions that a change adds.
  VEC(Coalesced) plan = {0};
  FOR_EACH (op, ops) {
    if (is_tma_access(*op) && exists(encoding_of(accessed_tile(*op))))
      PUSH(run->arena, plan, (Coalesced){*op, tma_encoding(accessed_tile(*op))});
    if (!can_coalesce(*op) || !pass_allows_rewrite(run, *op)) continue;
    AccessPattern pattern = access_pattern(alignments, distances, *op);
    PUSH(run->arena, plan, (Coalesced){*op, coalesced_encoding(*op, &pattern)});
  }
  FOR_EACH (access, plan)
    relayout_op(run->arena, access->op, (Sides){access->encoding, access->encoding});
  return true;
}

const Pass coalesce_pass = {
    .flag = "coalesce",
    .summary = "Lay out global loads, stores and atomics for wide, adjacent accesses",
    .description =
        "Gives each access through a tensor of pointers a blocked layout whose fastest dimension "
        "is the one along which addresses are adjacent. A thread gets up to 16 bytes at a time, as "
        "far as contiguity, alignment and an unchanging mask are proved. Conversions are left "
        "around the access for `--remove-layout-conversions`.",
    .run = coalesce,
};
