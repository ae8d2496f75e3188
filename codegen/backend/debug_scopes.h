#pragma once

#include "ir/ir.h"

// Wraps the locations in a module's llvm.func ops in the debug scopes that make translation keep
// them. Without `full_debug_info` they give only PTX's .loc and .file directives.
void add_debug_scopes(Arena *arena, Op module, bool full_debug_info);
