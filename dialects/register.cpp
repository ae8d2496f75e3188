// Upstream dialects go in through their C handles, which spares compiling their headers.
#include "dialects/register.h"

#include "dialects/bytecode.h"
#include "dialects/nvg/dialect.h"
#include "dialects/nvws/dialect.h"

#include <mlir-c/Dialect/Arith.h>
#include <mlir-c/Dialect/ControlFlow.h>
#include <mlir-c/Dialect/GPU.h>
#include <mlir-c/Dialect/LLVM.h>
#include <mlir-c/Dialect/Math.h>
#include <mlir-c/Dialect/NVVM.h>
#include <mlir-c/Dialect/SCF.h>
#include <mlir-c/Dialect/UB.h>
#include <mlir/Dialect/LLVMIR/Transforms/InlinerInterfaceImpl.h>

void register_dialects(MlirDialectRegistry registry) {
  unwrap(registry)
      ->insert<mlir::tt::TTDialect, mlir::ttg::TTGDialect, mlir::ttng::TTNGDialect,
               mlir::nvws::NVWSDialect, mlir::nvg::NVGDialect>();
  register_bytecode_versions(*unwrap(registry));
  for (MlirDialectHandle upstream :
       {mlirGetDialectHandle__arith__(), mlirGetDialectHandle__math__(),
        mlirGetDialectHandle__scf__(), mlirGetDialectHandle__cf__(), mlirGetDialectHandle__ub__(),
        mlirGetDialectHandle__gpu__(), mlirGetDialectHandle__llvm__(),
        mlirGetDialectHandle__nvvm__()})
    mlirDialectHandleInsertDialect(upstream, registry);
  // Functions may hold llvm.intr.assume.
  mlir::LLVM::registerInlinerInterface(*unwrap(registry));
}
