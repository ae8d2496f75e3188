// Where control and values go, as ops declare it through MLIR's branch interfaces.
#pragma once

#include <mlir-c/IR.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// Whether the op says how control passes through its regions, one at a time, as scf.for does.
bool op_branches_to_regions(MlirOperation op);

typedef struct ControlVisitor {
  // Control may go to the start of `block`; if that is null, to just after `holder`.
  void (*edge)(void *data, MlirBlock block, MlirOperation holder);
  // On some edge, the op's operand becomes this block argument or result.
  void (*forward)(void *data, int operand, MlirValue to);
  void *data;
} ControlVisitor;

// Visits the ways on from a branch, from an op that branches to its regions, or from a terminator
// of such a region. Any other op has none.
void visit_control(MlirOperation op, const ControlVisitor *visitor);

#ifdef __cplusplus
}
#endif
