#include "analysis/forwarding.h"

#include "dialects/ops.h"

enum { FOR_CONTROL_OPERANDS = 3 };

static Destinations only(Value value) { return (Destinations){1, {value}}; }

static Destinations carried_by(Op loop, int index) {
  return (Destinations){2, {block_argument(op_body(loop, 0), index + 1), op_result(loop, index)}};
}

static Destinations yielded_to(Op parent, int index) {
  switch (op_kind(parent)) {
  case OP_SCF_FOR: return carried_by(parent, index);
  case OP_SCF_WHILE: return only(block_argument(op_body(parent, 0), index));
  default: return only(op_result(parent, index));
  }
}

// A branch's operands end with those of each successor in turn.
static Destinations branched_to(Op branch, int operand) {
  int first = operand_count(branch);
  for (int i = successor_count(branch) - 1; i >= 0; i--) {
    Block successor = op_successor(branch, i);
    first -= argument_count(successor);
    if (operand >= first) return only(block_argument(successor, operand - first));
  }
  return (Destinations){0};
}

Destinations forwarded_to(Op op, int operand) {
  switch (op_kind(op)) {
  case OP_SCF_FOR:
    if (operand < FOR_CONTROL_OPERANDS) return (Destinations){0};
    return carried_by(op, operand - FOR_CONTROL_OPERANDS);
  case OP_SCF_WHILE: return only(block_argument(op_body(op, 0), operand));
  case OP_SCF_YIELD: return yielded_to(op_parent(op), operand);
  case OP_SCF_CONDITION: {
    if (operand == 0) return (Destinations){0};
    Op loop = op_parent(op);
    return (Destinations){
        2, {block_argument(op_body(loop, 1), operand - 1), op_result(loop, operand - 1)}};
  }
  default: return branched_to(op, operand);
  }
}
