#include "tools/backend/bridge.h"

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

bool link_needed_symbols(LLVMModuleRef module, LLVMModuleRef library) {
  return !llvm::Linker::linkModules(*llvm::unwrap(module),
                                    std::unique_ptr<llvm::Module>(llvm::unwrap(library)),
                                    llvm::Linker::LinkOnlyNeeded);
}
