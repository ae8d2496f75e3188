// What the tools need from MLIR that its C API lacks.
#pragma once

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

// Registers our passes and those of MLIR's that suit our IR. Calls after the first do nothing.
// `tool_flag` is as for register_passes.
void register_tool_passes(const char *(*tool_flag)(int shared_option));

void register_llvm_translations(MlirDialectRegistry registry);

// Source text, and a handler that prints the context's diagnostics with a caret under the place.
typedef struct Sources Sources;

// The text must end in a NUL and outlive the sources, which must die before the context.
Sources *sources_create(MlirContext context, const char *name, const char *text, size_t size);
void sources_destroy(Sources *sources);
// A verified module, which the caller owns; null after a diagnostic.
MlirOperation sources_parse(Sources *sources);

#ifdef __cplusplus
}
#endif
