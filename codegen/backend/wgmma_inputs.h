// ptxas 12.8 and 13.0 can take a register that only a wgmma reads for dead after it, although the
// next iteration reads it again. It happens where the loop goes on to wait on an mbarrier.
#pragma once

#include <llvm-c/Core.h>
#include <stdbool.h>

bool is_wgmma(LLVMValueRef instruction);

// Gives each word that a loop's wgmmas get from outside it an ordinary use after that loop.
void keep_wgmma_inputs_alive(LLVMModuleRef module);
