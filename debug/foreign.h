// Gives the interpreter its library calls and inline assembly, by compiling each such op into a
// kernel of its own and running that in the simulator.
#pragma once

#include "compiler/compile.h"
#include "exec/ref/ref.h"

// The options' target, if any, is the one that assembly is held to.
ForeignCode foreign_code_create(Arena *arena, const CompileOptions *options);
void foreign_code_destroy(const ForeignCode *code);
