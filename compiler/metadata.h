#pragma once

#include "compiler/compile.h"

// What a launcher needs to run the first kernel of a module in the LLVM dialect, as JSON.
const char *kernel_metadata_json(Arena *arena, MlirOperation module, const Target *target,
                                 const CompileOptions *options);
