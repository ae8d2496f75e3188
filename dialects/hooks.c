// The hooks of dialects/hooks.h that no op needs yet.
#include "dialects/ops.h"

bool verify_op(Op op) { return exists(op); }
bool verify_call(Op call, Op callee) {
  return exists(callee) || op_error(call, "calls no function");
}
bool verify_attribute(Op op, const char *name, Attr value) {
  return exists(op) && name && exists(value);
}
Folded fold_op(Op op, const Attr *constants) {
  (void)op, (void)constants;
  return (Folded){0};
}
bool canonicalize_op(MlirRewriterBase rewriter, Op op) {
  (void)rewriter, (void)op;
  return false;
}
bool function_may_be_inlined(Op function) { return !attr_int_or(op_attr(function, "noinline"), 0); }
