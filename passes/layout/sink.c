#include "passes/layout/sink.h"

#include "dialects/ops.h"
#include "utils/map.h"

// The first op of `block` that holds a use; null if a use lies elsewhere. It is walked to, since
// op_is_before would number the whole block again after each op that the caller moves.
static Op first_user_in(Arena *scratch, Op op, Block block) {
  Map holders = {.arena = scratch};
  Op first = NO_OP;
  for (int i = 0; i < result_count(op); i++)
    FOR_USES (use, op_result(op, i)) {
      first = op_ancestor_in(use_op(use), block);
      if (!exists(first)) return NO_OP;
      set_add(&holders, first.ptr);
    }
  if (holders.count <= 1) return first;
  first = same(block, op_block(op)) ? op : first_op(block);
  while (exists(first) && !set_has(&holders, first.ptr)) first = op_next(first);
  return first;
}

Op latest_place(Op op) {
  Arena scratch = {0};
  Op place = first_user_in(&scratch, op, op_block(op));
  while (op_kind(place) == OP_SCF_IF) {
    Op inner = first_user_in(&scratch, op, op_body(place, 0));
    if (!exists(inner) && exists(op_body(place, 1)))
      inner = first_user_in(&scratch, op, op_body(place, 1));
    if (!exists(inner)) break;
    place = inner;
  }
  arena_free(&scratch);
  return place;
}
