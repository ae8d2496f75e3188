// In an scf.for with STAGGERED_ATTRIBUTE, the second half of the warps runs one barrier behind the
// first. That changes only the timing, as long as the loop can bear it.
#pragma once

#include "analysis/shared_steps.h"

#define STAGGERED_ATTRIBUTE "ttg.staggered"

bool is_staggered(Op op);
// Whether the loop runs on the default warps of a lone block, and each half is whole warp groups.
bool can_stagger_warps(Op loop);

// Whether the op, with all in it, neither writes nor waits for anything outside its warp's
// registers, and reads only global memory.
bool keeps_to_its_warp(Arena *arena, Op op);

// Whether two barriers lie between any two of the loop's accesses that race, and nothing in it
// relies on a barrier for anything else.
bool can_be_staggered(const Lifetimes *memory, const Step *steps, Op loop);
