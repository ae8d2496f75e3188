#include "compiler/bridge.h"

#include "passes/registry.h"

#include "mlir-c/Transforms.h"
#include "mlir/CAPI/IR.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "llvm/Support/thread.h"

#include <mutex>
#include <shared_mutex>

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
    register_passes(tool_flag, /*checks_support=*/tool_flag != nullptr);
  });
}

static std::shared_mutex pass_registry;

void lock_pass_registry(RegistryAccess access) {
  access == REGISTRY_WRITE ? pass_registry.lock() : pass_registry.lock_shared();
}

void unlock_pass_registry(RegistryAccess access) {
  access == REGISTRY_WRITE ? pass_registry.unlock() : pass_registry.unlock_shared();
}

void register_llvm_translations(MlirDialectRegistry registry) {
  mlir::registerBuiltinDialectTranslation(*unwrap(registry));
  mlir::registerLLVMDialectTranslation(*unwrap(registry));
  mlir::registerNVVMDialectTranslation(*unwrap(registry));
}

void run_with_stack(unsigned stack_bytes, void (*run)(void *), void *data) {
  llvm::thread(std::optional(stack_bytes), [=] { run(data); }).join();
}
