#pragma once

#include "ir/ir.h"

// Renames each function whose name PTX does not allow, in a module of any stage. A function that is
// only declared cannot be renamed, so calling such a one is an error.
bool make_function_names_valid(Arena *arena, Op module);
