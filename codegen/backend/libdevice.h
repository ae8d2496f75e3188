// Links the functions that a module calls from the user's libraries, in order, and then from
// NVIDIA's math library.
#pragma once

#include "codegen/backend/toolkit.h"

#include <llvm-c/Core.h>

bool is_from_libdevice(LLVMValueRef function);
bool needs_linking(const Backend *backend, LLVMModuleRef module);

// `diagnostic` is where the module's context keeps LLVM's first error.
bool link_libraries(const Backend *backend, LLVMModuleRef module, const Error *diagnostic,
                    Error *error);
