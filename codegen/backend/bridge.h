// What the back end needs from LLVM that its C API lacks.
#pragma once

#include <llvm-c/TargetMachine.h>
#include <mlir-c/IR.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct LlvmOption {
  const char *name, *value;
} LlvmOption;

// Registers the NVPTX target and sets the options, which end with one that has no name. Later calls
// do nothing.
void initialize_nvptx(const LlvmOption *options);

// LLVM ends the process on an instruction that the target lacks. Within this call, and on this
// thread alone, such an error returns false instead, with its reason in `reason`. LLVM cannot be
// unwound, so whatever `run` was working on must then be neither used nor freed.
bool run_recoverably(void (*run)(void *data), void *data, char *reason, size_t reason_size);

// Unlike mlirTranslateModuleToLLVMIR, which prints what it finds, this does not verify the result.
LLVMModuleRef translate_unverified(MlirOperation module, LLVMContextRef context);

void allow_fma_contraction(LLVMTargetMachineRef machine);

// `names` ends with null, and holds only passes that initialize_nvptx registers. LLVMRunPasses
// would link every pass of LLVM, and set up all their options whenever a tool starts.
void run_llvm_passes(LLVMTargetMachineRef machine, LLVMModuleRef module, const char *const *names);

// Moves the instruction and those after it to a new block, to which the old one jumps.
void split_block_before(LLVMValueRef instruction);

// Adds the copy to the same module.
LLVMValueRef clone_function(LLVMValueRef function);

// Takes a name as in `llc -debug-pass=Arguments`, and whether the pass has come up before.
typedef bool (*PassPredicate)(const void *data, const char *pass, bool is_repeat);

// Runs the code generator, without the passes that are not wanted. The caller owns the text.
LLVMMemoryBufferRef generate_assembly(LLVMTargetMachineRef machine, LLVMModuleRef module,
                                      PassPredicate is_wanted, const void *data);

// Brings in what `module` needs of `library`, and frees the library.
bool link_needed_symbols(LLVMModuleRef module, LLVMModuleRef library);

#ifdef __cplusplus
}
#endif
