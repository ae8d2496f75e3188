// Searches a module that may have several kernels. A trial runs a module's first, so each kernel in
// turn is made the first of a copy.
#pragma once

#include "debug/bisection.h"

// Judges the options' kernel, or each up to the first bad one. With Triton's passes, `source` is
// the module as it was written, or null. Never null; the search may have failed.
Bisection *bisect_module(Arena *arena, const JudgeOptions *options, const char *name, Op module,
                         PassList passes, const char *source);

// Makes the module the one that was searched for this kernel.
void choose_kernel(Arena *arena, const JudgeOptions *options, Op module, const char *kernel);
