// Waiting for tcgen05's products.
#pragma once

#include "ir/builder.h"

// A commit and the wait for it, with an mbarrier of their own. The commit goes before `commit_at`,
// and so covers the products ahead of that. The wait goes before `wait_at`, in the same block.
typedef struct Completion {
  Op commit_at, wait_at;
  Op product; // Says whether a pair of blocks does the work.
} Completion;

// Replaces the scf.for ops around the two, whose bodies stay the same blocks.
void build_completion(Arena *arena, Completion completion);

// Makes the product only start, and returns the latest op of its block that the wait may go before.
Op start_product(Op product);
