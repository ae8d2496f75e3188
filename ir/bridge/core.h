// IR services that MLIR's C API lacks. Use them through ir/ir.h and ir/rewrite.h where those
// offer a form.
#pragma once

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

MlirOperation bridge_previous_op(MlirOperation op);
MlirOperation bridge_last_op(MlirBlock block);
MlirLocation bridge_file_location(MlirLocation loc);
void bridge_emit_warning(MlirLocation loc, const char *message);
void bridge_emit_remark(MlirLocation loc, const char *message);

// Properties that ops declare; the first three look into regions too.
bool op_has_no_effects(MlirOperation op);
bool op_is_speculatable(MlirOperation op);
bool op_may_write_memory(MlirOperation op);
bool op_is_dead(MlirOperation op);
bool op_is_terminator(MlirOperation op);
bool op_is_elementwise(MlirOperation op);
bool op_is_commutative(MlirOperation op);

// Whether `op` could use `value`. Costs a dominator tree only across the blocks of one region.
bool value_dominates(MlirValue value, MlirOperation op);

// What an op with one result gives if its operands are these constants; null if it does not fold.
MlirAttribute fold_on_constants(MlirOperation op, const MlirAttribute *operands);

// These rewrite the regions of `root`. Dead code includes cycles through block arguments.
void eliminate_common_subexpressions(MlirOperation root);
void eliminate_dead_code(MlirOperation root);
void canonicalize_ops(MlirOperation root);

#ifdef __cplusplus
}
#endif
