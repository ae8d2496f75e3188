// From the LLVM dialect to LLVM IR, and from there to PTX.
#pragma once

#include "codegen/backend/toolkit.h"
#include "ir/ir.h"

// Null when a module in the LLVM dialect has no kernel.
Op first_kernel(Op module);

typedef struct LlvmModule LlvmModule;

// The backend must have its PTX version and outlive the result; the strings below live as long
// as both. Adds debug scopes and the register cap to `module`. Null on failure.
LlvmModule *llvm_module_translate(const Backend *backend, Op module, Error *error);
// Accepts null.
void llvm_module_free(LlvmModule *llvm);

// Brings in the functions that the module calls from libdevice, if any.
bool llvm_module_link(LlvmModule *llvm, Error *error);
bool llvm_module_optimize(LlvmModule *llvm, Error *error);
const char *llvm_module_text(const LlvmModule *llvm);
// Changes the module as it goes, so ask for its text first. Null on failure.
const char *llvm_module_ptx(LlvmModule *llvm, Error *error);
