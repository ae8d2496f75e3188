#include "dialects/tt/combiner.h"

#include "ir/bridge/core.h"

bool is_symmetric(Op op) {
  Block body = op_body(op, 0);
  int count = operand_count(op);
  int ops = 0;
  FOR_OPS (inner, body) ops++;
  if (exists(next_block(body)) || ops != count + 1) return false;
  for (int i = 0; i < count; i++) {
    Op maker = defining_op(op_operand(last_op(body), i));
    if (!exists(maker) || !op_is_commutative(maker) || operand_count(maker) != 2 ||
        !op_uses(maker, block_argument(body, i)) ||
        !op_uses(maker, block_argument(body, count + i)))
      return false;
  }
  return true;
}

Op only_combining_op(Op op) {
  return operand_count(op) == 1 && is_symmetric(op) ? first_op(op_body(op, 0)) : NO_OP;
}
