#pragma once

#include "utils/arena.h"

#include <llvm-c/Types.h>
#include <stdbool.h>

// Cuts each very long block into a chain of short ones. Returns whether there was any.
bool cut_long_blocks(Arena *arena, LLVMModuleRef module);
