#include "dialects/hints.h"

#include "dialects/ops.h"
#include "ir/attrs.h"

static const char *const HINTS[] = {"tt.divisibility", "tt.contiguity", "tt.constancy"};

// Triton's front end puts a hint on whichever op defines the value, and so does not say which of
// several results it means. Control flow may have had more, since its unused results are dropped.
static bool is_about_result(Op op) {
  OpKind kind = op_kind(op);
  return result_count(op) == 1 && (!region_count(op) || kind == OP_TT_REDUCE || kind == OP_TT_SCAN);
}

Attr hint_on(Value value, const char *name) {
  Op op = defining_op(value);
  if (exists(op))
    return is_about_result(op) ? mlirOperationGetDiscardableAttributeByName(op, string_ref(name))
                               : NO_ATTR;
  Op owner = block_parent(value_block(value));
  if (op_kind(owner) != OP_TT_FUNC || !same(op_body(owner, 0), value_block(value))) return NO_ATTR;
  return attr_field(attr_item(tt_func_arg_attrs(owner), value_index(value)), name);
}

bool op_has_hints(Op op) {
  for (int i = 0; i < COUNT_OF(HINTS); i++)
    if (exists(op_attr(op, HINTS[i]))) return true;
  return false;
}

void drop_hints(Op op) {
  for (int i = 0; i < COUNT_OF(HINTS); i++) op_set_attr(op, HINTS[i], NO_ATTR);
}
