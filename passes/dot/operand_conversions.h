// Finds the layout conversions that lead to the operands of dots.
#pragma once

#include "ir/ir.h"
#include "passes/pass.h"

bool has_operand_layout(Value value);
// Only tensors in a dot_op layout are moved or replaced, so no rewrite disturbs another's source.
bool can_be_source(Value value);
// Whether each thread makes its results from its own registers.
bool stays_in_thread(Op op);

// Moves them past transposes and reshapes, to where a buffer can take their place.
void expose_operand_conversions(const PassRun *run);
Ops operand_conversions(Arena *arena, Op module);
