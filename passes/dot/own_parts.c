// Where two blocks each compute half the rows of a product, each loads half the rows of A and all
// of B. No element then changes blocks, and the loop needs no barrier of the cluster:
//
//   result   CGALayout = [[1, 0]]
//   A        CGALayout = [[1, 0]]
//   B        CGALayout = [[0, 0]]
#include "passes/dot/own_parts.h"

#include "analysis/forwarding.h"
#include "dialects/ttg/encoding.h"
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

void load_own_parts(Arena *arena, const DotPlan *plan, int index) {
  Origin origin = origin_of(&plan->operands[index]);
  if (encoding_team(plan->encoding).blocks == 1 || !exists(origin.tile) ||
      !exists(only_user(origin.tile)) ||
      encoding_kind(encoding_of(type_of(origin.tile))) != ENCODING_BLOCKED)
    return;
  Op load = defining_op(origin.tile);
  Attr encoding = with_cuts(type_of(origin.tile), operand_cuts(plan, index, origin.k_dim));
  relayout_op(arena, load, (Sides){encoding, encoding});
}

static void store_in_parts(Arena *arena, Op store, Cuts cuts) {
  Type tile = operand_type(store, 1);
  if (encoding_kind(encoding_of(tile)) != ENCODING_BLOCKED) return;
  Attr encoding = with_cuts(tile, cuts);
  relayout_op(arena, store, (Sides){encoding, encoding});
}

void store_own_parts(Arena *arena, const DotPlan *plan, Op dot) {
  if (encoding_team(plan->encoding).blocks == 1) return;
  Cuts cuts = cuts_of(plan->encoding);
  FOR_EACH (cut, cuts)
    if (plan->transposed && cut->dim != NO_DIM) cut->dim = 1 - cut->dim;
  Map seen = {.arena = arena};
  Values waiting = op_results(arena, dot);
  Ops stores = {0};
  while (waiting.count) {
    Value sums = POP(waiting);
    if (!set_add(&seen, sums.ptr)) continue;
    FOR_USES (use, sums) {
      Op user = use_op(use);
      OpKind kind = op_kind(user);
      Destinations to = forwarded_to(arena, user)[use_index(use)];
      for (int i = 0; i < to.count; i++) PUSH(arena, waiting, to.at[i]);
      if (op_is_elementwise(user) || kind == OP_TTG_CONVERT_LAYOUT)
        PUSH(arena, waiting, op_result(user, 0));
      else if ((kind == OP_TT_STORE || kind == OP_TT_DESCRIPTOR_STORE) && use_index(use) == 1)
        PUSH(arena, stores, user);
    }
  }
  FOR_EACH (store, stores) store_in_parts(arena, *store, cuts);
}
