#include "ir/stretch.h"

void stretch_widen(Stretch *stretch, Op op) {
  if (!exists(stretch->first) || op_is_before(op, stretch->first)) stretch->first = op;
  if (!exists(stretch->last) || op_is_before(stretch->last, op)) stretch->last = op;
}

static Stretch uses_from(Value value, Block block, Op from) {
  Stretch stretch = {0};
  FOR_USES (use, value) {
    Op user = op_ancestor_in(use_op(use), block);
    if (exists(user) && (!exists(from) || op_is_before(from, user))) stretch_widen(&stretch, user);
  }
  return stretch;
}

Stretch uses_in(Value value, Block block) { return uses_from(value, block, NO_OP); }

Stretch uses_after(Value value, Op op) { return uses_from(value, op_block(op), op); }
