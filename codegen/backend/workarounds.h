// Replaces instructions that LLVM's code generator or ptxas gets wrong. Lowering cannot just avoid
// them, since LLVM's own passes make them out of others.
#pragma once

#include <llvm-c/Core.h>

void avoid_miscompiled_instructions(LLVMModuleRef module);
