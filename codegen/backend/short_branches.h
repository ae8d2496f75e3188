// Takes the branch out of libdevice's short functions, such as tanh.
#pragma once

#include <llvm-c/Core.h>

// Moves both arms ahead of the branch, which simplifycfg then makes a select. Other functions stay.
void flatten_short_branch(LLVMValueRef function);
