// What the compiler needs from MLIR and LLVM that their C APIs lack.
#pragma once

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

// Registers our passes and those of MLIR's that suit our IR. Calls after the first do nothing.
// `tool_flag` is as for register_passes. Only tt-opt has one; the other tools check support once.
void register_tool_passes(const char *(*tool_flag)(int shared_option));

// MLIR has one registry of passes for the process, and a plugin adds to it while others compile.
typedef enum RegistryAccess { REGISTRY_READ, REGISTRY_WRITE } RegistryAccess;
void lock_pass_registry(RegistryAccess access);
void unlock_pass_registry(RegistryAccess access);

void register_llvm_translations(MlirDialectRegistry registry);

// Runs the function on a new thread, and waits for it.
void run_with_stack(unsigned stack_bytes, void (*run)(void *data), void *data);

#ifdef __cplusplus
}
#endif
