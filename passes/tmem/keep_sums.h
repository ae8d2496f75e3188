// The rewrites of --keep-sums-in-tensor-memory, some of which --issue-tcgen05 needs too.
#pragma once

#include "ir/ir.h"
#include "passes/pass.h"

// Moves the buffer that the op makes in an scf.for's body out of the loop, if the loop carries its
// contents and there is room. Returns the new ttng.tmem_alloc, or null. Replaces the loop.
Op hoist_sums(const PassRun *run, Op alloc);
// If the buffer starts as zeros, lets its first product overwrite it instead. May replace the op.
void skip_zeros(Arena *arena, Op alloc);
// Before `place`, for a buffer that the loop's first product overwrites.
void store_zeros_unless_run(Arena *arena, Op loop, Value zeros, Value buffer, Op place);
