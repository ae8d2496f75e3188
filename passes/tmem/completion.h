// Waiting for tcgen05's products. Both functions replace the scf.for ops around the places that
// they choose, whose bodies stay the same blocks.
#pragma once

#include "ir/ir.h"
#include "passes/pass.h"

// On such a wait.
#define COMPLETION_ATTRIBUTE "ttng.completion"

// A commit and the wait for it, with an mbarrier of their own. The commit goes before `commit_at`,
// and so covers the products ahead of that. The wait goes before `wait_at`, in the same block.
typedef struct Completion {
  Op commit_at, wait_at;
  Op product; // Says whether a pair of blocks does the work.
} Completion;

void build_completion(Arena *arena, Completion completion);

// Waits as late as nothing can tell for a product that is running once `op` is over. That is the
// product itself, or a loop around it.
void await_after(const PassRun *run, Op product, Op op);
