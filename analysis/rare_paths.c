#include "analysis/rare_paths.h"

#include "dialects/ops.h"

static const char LIKELY[] = "tt.likely";

void mark_likely(Value condition) {
  Op op = defining_op(condition);
  op_set_attr(op, LIKELY, attr_unit(op_context(op)));
}

bool is_rare_region(Op op, int region) {
  Op test = op_kind(op) == OP_SCF_IF ? defining_op(scf_if_condition(op)) : NO_OP;
  return region == 1 && exists(test) && exists(op_attr(test, LIKELY));
}

bool runs_rarely(Op op) {
  for (Op parent; exists(parent = op_parent(op)); op = parent)
    if (is_rare_region(parent, same(op_block(op), op_body(parent, 1)))) return true;
  return false;
}
