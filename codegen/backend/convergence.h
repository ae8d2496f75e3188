// MLIR cannot say that inline assembly is convergent. LLVM would then copy an instruction that a
// warp must run together into both sides of a branch on the thread.
#pragma once

#include <llvm-c/Core.h>

void mark_convergent_assembly(LLVMModuleRef module);
