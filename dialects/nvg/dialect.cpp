// Instantiates the nvg dialect's generated classes.
#include "dialects/nvg/dialect.h"

#include "dialects/forwarding.h"

#include <mlir-c/Dialect/LLVM.h>

static mlir::Type pointerTo(mlir::MLIRContext *context, unsigned space) {
  return unwrap(mlirLLVMPointerTypeGet(wrap(context), space));
}

#define GET_OP_CLASSES
#include "dialects/nvg/NVGOps.h.inc"

#include "dialects/nvg/NVGDialect.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/nvg/NVGOps.cpp.inc"

void mlir::nvg::NVGDialect::initialize() {
  getContext()->getOrLoadDialect("llvm");
  addOperations<
#define GET_OP_LIST
#include "dialects/nvg/NVGOps.cpp.inc"
      >();
}
