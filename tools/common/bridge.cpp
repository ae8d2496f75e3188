#include "tools/common/bridge.h"

#include "passes/registry.h"

#include "mlir-c/Transforms.h"
#include "mlir/CAPI/IR.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "llvm/Support/SourceMgr.h"

#include <mutex>

void register_tool_passes(const char *(*tool_flag)(int)) {
  static std::once_flag once;
  std::call_once(once, [=] {
    mlirRegisterTransformsCanonicalizer();
    mlirRegisterTransformsCSE();
    mlirRegisterTransformsInliner();
    mlirRegisterTransformsLoopInvariantCodeMotion();
    mlirRegisterTransformsSCCP();
    mlirRegisterTransformsStripDebugInfo();
    mlirRegisterTransformsSymbolDCE();
    mlir::registerPass([] { return mlir::createSCFToControlFlowPass(); });
    register_passes(tool_flag);
  });
}

void register_llvm_translations(MlirDialectRegistry registry) {
  mlir::registerBuiltinDialectTranslation(*unwrap(registry));
  mlir::registerLLVMDialectTranslation(*unwrap(registry));
  mlir::registerNVVMDialectTranslation(*unwrap(registry));
}

struct Sources {
  explicit Sources(mlir::MLIRContext *context) : context(context), handler(manager, context) {}
  mlir::MLIRContext *context;
  llvm::SourceMgr manager;
  mlir::SourceMgrDiagnosticHandler handler;
};

Sources *sources_create(MlirContext context, const char *name, const char *text, size_t size) {
  auto *sources = new Sources(unwrap(context));
  sources->context->printOpOnDiagnostic(false);
  sources->manager.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer({text, size}, name), {});
  return sources;
}

void sources_destroy(Sources *sources) { delete sources; }

MlirOperation sources_parse(Sources *sources) {
  auto module = mlir::parseSourceFile<mlir::ModuleOp>(sources->manager, sources->context);
  return wrap(module.release().getOperation());
}
