// Triton's lowering spells out a thread's whole structure at each of its fields, so a module's text
// grows with the square of a tile.
#pragma once

#include "utils/arena.h"

// The same module, on the same lines, with an alias for each long structure.
const char *with_long_types_named(Arena *arena, const char *text);
