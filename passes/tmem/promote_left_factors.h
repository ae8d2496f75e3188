// What the scheduler and --issue-tcgen05 need of --promote-left-factors.
#pragma once

#include "ir/ir.h"
#include "passes/pass.h"

// On a ttg.local_alloc whose room the scheduler has given to slots.
#define PROMOTED_ATTRIBUTE "ttng.promoted"

// Whether the op stages a tt.dot's left factor, which is sure of a place in tensor memory.
bool can_be_promoted(const PassRun *run, Op op);
// Takes a ttg.local_alloc, and leaves it alone unless only products read it, and could do so there.
void promote_left_factor(const PassRun *run, Op alloc);
