#pragma once

#include "ir/ir.h"

// On a module whose kernels do not have both.
#define SCRATCH_PARAMETERS_ATTRIBUTE "ttg.scratch-parameters"

// From the value of --scratch-parameters, which may be null. Negative if it is not 0, 1 or 2.
int scratch_parameter_count(const char *option);

// Leaves the kernels of a module in the LLVM dialect with `count` of their two scratch parameters,
// for the launchers of older Tritons. Reports an error if one that would go is needed.
bool keep_scratch_parameters(Arena *arena, Op module, int count);
