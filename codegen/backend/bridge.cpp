#include "codegen/backend/bridge.h"

#include "mlir/CAPI/IR.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm-c/ErrorHandling.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/ScopeExit.h"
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
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <csetjmp>
#include <cstdio>
#include <mutex>

namespace llvm {
ModulePass *createNVVMReflectPass(unsigned sm_version); // Its header is not installed.
}

namespace {

struct Recovery {
  std::jmp_buf place;
  char *reason;
  size_t reason_size;
};

thread_local Recovery *recovery;

} // namespace

static void recover(const char *reason) {
  if (!recovery) return;
  std::snprintf(recovery->reason, recovery->reason_size, "%s", reason);
  std::longjmp(recovery->place, 1);
}

// LLVM's own CrashRecoveryContext would take over the program's signals.
bool run_recoverably(void (*run)(void *), void *data, char *reason, size_t reason_size) {
  Recovery here = {{}, reason, reason_size};
  const void *stack = llvm::SavePrettyStackState();
  auto leave = llvm::scope_exit([] { recovery = nullptr; });
  recovery = &here;
  if (setjmp(here.place)) {
    llvm::RestorePrettyStackState(stack);
    return false;
  }
  run(data);
  return true;
}

void initialize_nvptx(const LlvmOption *options) {
  static std::once_flag once;
  std::call_once(once, [options] {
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
    LLVMInstallFatalErrorHandler(recover);
    for (const LlvmOption *option = options; option->name; option++)
      llvm::cl::getRegisteredOptions().lookup(option->name)->addOccurrence(0, "", option->value);
  });
}

LLVMModuleRef translate_unverified(MlirOperation module, LLVMContextRef context) {
  return llvm::wrap(mlir::translateModuleToLLVMIR(unwrap(module), *llvm::unwrap(context),
                                                  "LLVMDialectModule", /*disableVerification=*/true)
                        .release());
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

LLVMValueRef clone_function(LLVMValueRef function) {
  llvm::ValueToValueMapTy copies;
  return llvm::wrap(llvm::CloneFunction(llvm::unwrap<llvm::Function>(function), copies));
}

void split_block_before(LLVMValueRef instruction) {
  auto *first = llvm::unwrap<llvm::Instruction>(instruction);
  first->getParent()->splitBasicBlock(first);
}

namespace {

struct FilteringPassManager : llvm::legacy::PassManager {
  FilteringPassManager(PassPredicate is_wanted, const void *data)
      : is_wanted(is_wanted), data(data) {}

  void add(llvm::Pass *pass) override {
    const llvm::PassInfo *info = llvm::Pass::lookupPassInfo(pass->getPassID());
    bool is_repeat = !seen.insert(info).second;
    if (!info || is_wanted(data, info->getPassArgument().str().c_str(), is_repeat))
      PassManager::add(pass);
    else delete pass;
  }

  PassPredicate is_wanted;
  const void *data;
  llvm::DenseSet<const llvm::PassInfo *> seen;
};

} // namespace

LLVMMemoryBufferRef generate_assembly(LLVMTargetMachineRef machine, LLVMModuleRef module,
                                      PassPredicate is_wanted, const void *data) {
  llvm::SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  {
    FilteringPassManager passes(is_wanted, data); // Its printer flushes when it dies.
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
