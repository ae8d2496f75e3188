// Links the functions that a module calls from NVIDIA's math library.
#pragma once

#include "codegen/backend/toolkit.h"

#include <llvm-c/Core.h>

bool calls_libdevice(LLVMModuleRef module);

// For a module that calls it. `diagnostic` is where the module's context keeps LLVM's first error.
bool link_libdevice(const Backend *backend, LLVMModuleRef module, const Error *diagnostic,
                    Error *error);
