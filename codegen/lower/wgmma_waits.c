// A wgmma reads its left operand's registers until it has been waited for. The IR has no such
// hazard, as each trip of a loop makes a new value; but PTX gives them all the same registers.
#include "codegen/lower/wgmma.h"

// Whether a wait from `first` to before `end` covers a dot that has `*later` dots behind it.
static bool is_awaited(Op first, Op end, int *later) {
  for (Op op = first; exists(op) && !same(op, end); op = op_next(op)) {
    if (op_kind(op) == OP_TTNG_WARP_GROUP_DOT_WAIT &&
        ttng_warp_group_dot_wait_pendings(op) <= *later)
      return true;
    if (op_kind(op) != OP_TTNG_WARP_GROUP_DOT) continue;
    if (!ttng_warp_group_dot_is_async(op)) return true;
    ++*later;
  }
  return false;
}

// These ops may only rename registers.
static Value unmoved(Value value) {
  switch (op_kind(defining_op(value))) {
  case OP_TT_BITCAST:
  case OP_TT_RESHAPE:
  case OP_TT_SPLIT:
  case OP_TT_TRANS:
  case OP_TTG_CONVERT_LAYOUT: return unmoved(op_operand(defining_op(value), 0));
  default: return value;
  }
}

// Where the loop's next trip starts to write the registers of the dot's left operand.
static Op next_write(Op dot, Block body) {
  Value a = unmoved(op_operand(dot, 0));
  if (same(value_block(a), body) && !exists(defining_op(a))) return first_op(body);
  Op writer = exists(defining_op(a)) ? op_ancestor_in(defining_op(a), body) : NO_OP;
  return exists(writer) ? writer : op_ancestor_in(dot, body);
}

bool dot_outlives_its_registers(Op dot) {
  if (is_memdesc(operand_type(dot, 0)) || !ttng_warp_group_dot_is_async(dot)) return false;
  int later = 0;
  for (Op op = dot; !is_awaited(op_next(op), NO_OP, &later); op = op_parent(op)) {
    Block block = op_block(op);
    if (op_kind(op_parent(op)) == OP_SCF_IF) continue;
    // Other control flow is not followed.
    return op_kind(op_parent(op)) != OP_SCF_FOR ||
           !is_awaited(first_op(block), next_write(dot, block), &later);
  }
  return false;
}
