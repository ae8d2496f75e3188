#include "tools/backend/bridge.h"

#include "llvm-c/ErrorHandling.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Pass.h"
#include "llvm/PassInfo.h"
#include "llvm/Support/MemoryBuffer.h"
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

namespace {

struct FilteringPassManager : llvm::legacy::PassManager {
  explicit FilteringPassManager(bool (*is_wanted)(const char *)) : is_wanted(is_wanted) {}

  void add(llvm::Pass *pass) override {
    const llvm::PassInfo *info = llvm::Pass::lookupPassInfo(pass->getPassID());
    if (!info || is_wanted(info->getPassArgument().str().c_str())) PassManager::add(pass);
    else delete pass;
  }

  bool (*is_wanted)(const char *);
};

} // namespace

LLVMMemoryBufferRef generate_assembly(LLVMTargetMachineRef machine, LLVMModuleRef module,
                                      bool (*is_wanted)(const char *)) {
  llvm::SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  {
    FilteringPassManager passes(is_wanted); // Its printer flushes when it dies.
    reinterpret_cast<llvm::TargetMachine *>(machine)->addPassesToEmitFile(
        passes, stream, nullptr, llvm::CodeGenFileType::AssemblyFile);
    passes.run(*llvm::unwrap(module));
  }
  return llvm::wrap(llvm::MemoryBuffer::getMemBufferCopy(text).release());
}

bool link_needed_symbols(LLVMModuleRef module, LLVMModuleRef library) {
  return !llvm::Linker::linkModules(*llvm::unwrap(module),
                                    std::unique_ptr<llvm::Module>(llvm::unwrap(library)),
                                    llvm::Linker::LinkOnlyNeeded);
}
