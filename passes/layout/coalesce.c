// Gives each global access the layout that is best for it alone: a thread takes as many neighbours
// as one instruction can move, and the lanes of a warp take the next ones. Agreement between
// accesses is left to --remove-layout-conversions.
#include "analysis/alignment.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/tma_format.h"
#include "passes/layout/layout_rules.h"
#include "passes/list.h"
#include "utils/bits.h"

typedef struct Coalesced {
  Op op;
  Attr encoding;
} Coalesced;

static Attr coalesced_encoding(Type pointers, AccessWidth widest) {
  Shape shape = shape_of(pointers);
  Team team = encoding_team(encoding_of(pointers));
  Blocking blocking = {.rank = shape.rank, .order = {widest.dim}};
  for (int dim = shape.rank - 1, placed = 1; dim >= 0; dim--) {
    blocking.size_per_thread[dim] = 1;
    if (dim != widest.dim) blocking.order[placed++] = dim;
  }
  blocking.cuts = default_cuts(&shape, team);
  // A wider access than this would leave threads with copies.
  int64_t share = MAX(1, shape_elements(&shape) / (team.warps * WARP_SIZE));
  blocking.size_per_thread[widest.dim] = (int)MIN(widest.elements, share);
  blocking_spread_threads(&blocking, &shape, team.warps);
  return blocked_encoding(type_context(pointers), &blocking);
}

// An asynchronous copy keeps its layout, which its `contiguity` speaks of.
static bool can_coalesce(Op op) {
  Type pointers = operand_type(op, 0);
  return is_tensor_access(op) && op_kind(op) != OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL &&
         rank_of(pointers) > 0 && exists(encoding_of(pointers));
}

// TMA's buffer keeps the runs of 16 bytes along the last dimension.
static Attr tma_encoding(Type tile) {
  return coalesced_encoding(
      tile, (AccessWidth){rank_of(tile) - 1, MAX_VECTOR_BYTES / stored_bytes(tile)});
}

static bool coalesce(PassRun *run) {
  Alignments *alignments = analyze_alignments(run->arena, run->module);
  Ops ops = ops_under(run->arena, run->module);
  // All are planned first, since the analysis does not know the conversions that a change adds.
  VEC(Coalesced) plan = {0};
  FOR_EACH (op, ops) {
    if (is_tma_access(*op) && exists(encoding_of(accessed_tile(*op))))
      PUSH(run->arena, plan, (Coalesced){*op, tma_encoding(accessed_tile(*op))});
    if (!can_coalesce(*op) || !pass_allows_rewrite(run, *op)) continue;
    Attr encoding = coalesced_encoding(operand_type(*op, 0), widest_access(alignments, *op));
    PUSH(run->arena, plan, (Coalesced){*op, encoding});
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
