#include "passes/layout/sink.h"

#include "dialects/ops.h"

// The first op of `block` that holds a use; null if a use lies elsewhere.
static Op first_user_in(Op op, Block block) {
  Op first = NO_OP;
  for (int i = 0; i < result_count(op); i++)
    FOR_USES (use, op_result(op, i)) {
      Op holder = op_ancestor_in(use_op(use), block);
      if (!exists(holder)) return NO_OP;
      if (!exists(first) || (!same(holder, first) && op_is_before(holder, first))) first = holder;
    }
  return first;
}

Op latest_place(Op op) {
  Op place = first_user_in(op, op_block(op));
  while (op_kind(place) == OP_SCF_IF) {
    Op inner = first_user_in(op, op_body(place, 0));
    if (!exists(inner) && exists(op_body(place, 1))) inner = first_user_in(op, op_body(place, 1));
    if (!exists(inner)) break;
    place = inner;
  }
  return place;
}
