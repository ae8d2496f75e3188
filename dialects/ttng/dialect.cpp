// Instantiates the ttng dialect's generated classes.
#include "dialects/ttng/dialect.h"

#include "dialects/forwarding.h"

#define GET_OP_CLASSES
#include "dialects/ttng/TTNGOps.h.inc"

#include "dialects/ttng/TTNGDialect.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/ttng/TTNGOps.cpp.inc"

void mlir::ttng::TTNGDialect::initialize() {
  getContext()->getOrLoadDialect<ttg::TTGDialect>();
  addOperations<
#define GET_OP_LIST
#include "dialects/ttng/TTNGOps.cpp.inc"
      >();
  addInterfaces<tt::InlinedAnywhere>();
}
