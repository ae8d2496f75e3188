#include "codegen/backend/bridge.h"

#include "llvm-c/ErrorHandling.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/InitializePasses.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Pass.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

namespace llvm {
ModulePass *createNVVMReflectPass(unsigned sm_version); // Its header is not installed.
}

void initialize_nvptx(void (*fatal_error_handler)(const char *)) {
  static std::once_flag once;
  std::call_once(once, [=] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    for (auto initialize :
         {llvm::initializeAlwaysInlinerLegacyPassPass, llvm::initializeCFGSimplifyPassPass,
          llvm::initializeGlobalDCELegacyPassPass, llvm::initializeInstSimplifyLegacyPassPass,
          llvm::initializeInstructionCombiningPassPass, llvm::initializeLegacyLICMPassPass,
          llvm::initializeSROALegacyPassPass})
      initialize(*llvm::PassRegistry::getPassRegistry());
    LLVMInstallFatalErrorHandler(fatal_error_handler);
    llvm::cl::getRegisteredOptions().lookup("nvptx-short-ptr")->addOccurrence(0, "", "true");
  });
}

void allow_fma_contraction(LLVMTargetMachineRef machine) {
  reinterpret_cast<llvm::TargetMachine *>(machine)->Options.AllowFPOpFusion =
      llvm::FPOpFusion::Fast;
}

static llvm::Pass *create_pass(llvm::StringRef name) {
  if (name == "nvvm-reflect") return llvm::createNVVMReflectPass(0);
  return llvm::PassRegistry::getPassRegistry()->getPassInfo(name)->createPass();
}

void run_llvm_passes(LLVMTargetMachineRef machine, LLVMModuleRef module, const char *const *names) {
  auto *target = reinterpret_cast<llvm::TargetMachine *>(machine);
  llvm::legacy::PassManager passes;
  passes.add(new llvm::TargetLibraryInfoWrapperPass(target->getTargetTriple()));
  passes.add(llvm::createTargetTransformInfoWrapperPass(target->getTargetIRAnalysis()));
  for (; *names; names++) passes.add(create_pass(*names));
  passes.run(*llvm::unwrap(module));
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
