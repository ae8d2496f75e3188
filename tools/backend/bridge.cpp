#include "tools/backend/bridge.h"

#include "mlir/CAPI/IR.h"
#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "llvm-c/ErrorHandling.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

void initialize_nvptx(void (*fatal_error_handler)(const char *)) {
  static std::once_flag once;
  std::call_once(once, [=] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    LLVMInstallFatalErrorHandler(fatal_error_handler);
    llvm::cl::getRegisteredOptions().lookup("nvptx-short-ptr")->addOccurrence(0, "", "true");
  });
}

void allow_fma_contraction(LLVMTargetMachineRef machine) {
  reinterpret_cast<llvm::TargetMachine *>(machine)->Options.AllowFPOpFusion =
      llvm::FPOpFusion::Fast;
}

bool add_debug_scopes(MlirOperation module, bool full_debug_info) {
  using mlir::LLVM::DIEmissionKind;
  mlir::PassManager manager(unwrap(module)->getName());
  manager.enableVerifier(false);
  manager.addPass(mlir::LLVM::createDIScopeForLLVMFuncOpPass(
      {full_debug_info ? DIEmissionKind::Full : DIEmissionKind::DebugDirectivesOnly}));
  return mlir::succeeded(manager.run(unwrap(module)));
}

bool link_needed_symbols(LLVMModuleRef module, LLVMModuleRef library) {
  return !llvm::Linker::linkModules(*llvm::unwrap(module),
                                    std::unique_ptr<llvm::Module>(llvm::unwrap(library)),
                                    llvm::Linker::LinkOnlyNeeded);
}
