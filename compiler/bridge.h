// What the tools need from MLIR that its C API lacks.
#pragma once

#include "compiler/sources.h"

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

// Registers our passes and those of MLIR's that suit our IR. Calls after the first do nothing.
// `tool_flag` is as for register_passes. Only tt-opt has one; the other tools check support once.
void register_tool_passes(const char *(*tool_flag)(int shared_option));

void register_llvm_translations(MlirDialectRegistry registry);

#ifdef __cplusplus
}
#endif
