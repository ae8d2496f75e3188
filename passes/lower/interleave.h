// Spreads what comes just before a dot among the dot's steps along K.
#pragma once

#include "passes/lower/emit.h"

// `steps` has the last op emitted before each step, and the last op of the last step. Nothing at or
// before `fixed`, which may be null, is moved.
void interleave_with_steps(Arena *arena, Ops steps, Op fixed);
