// Keeps the long, rare part of libdevice's sine, cosine and tangent out of line.
#pragma once

#include <llvm-c/Core.h>

// Where the function's first test leads to a path that needs local memory, that path gives way to
// a call of a whole copy of the function at its end. Other functions stay.
void call_out_for_far_arguments(LLVMValueRef function);
