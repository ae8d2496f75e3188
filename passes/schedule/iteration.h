// Copies of a loop's ops for an iteration other than the one that runs, which may never come.
#pragma once

#include "ir/rewrite.h"

typedef struct Iteration {
  Op loop;
  Value counter;
  Value comes; // Whether the loop gets this far.
  Map map;     // From the body's values to this iteration's, as far as they have been made.
  const struct Iteration *previous;
  const struct Iteration *outer; // Of the loop around; null for the one that runs.
  bool is_in_loop;               // Whether the copies are made where the body runs too.
} Iteration;

// It has no iteration before it, so map the carried values that its ops read.
Iteration *iteration_at(Arena *arena, Op loop, Value counter, Value comes, const Iteration *outer);
Iteration *first_iteration(Builder *b, Op loop, const Iteration *outer);
Iteration *next_iteration(Builder *b, const Iteration *iteration);

// What a value stands for in the iteration. An op of the body must have been copied for it.
Value value_in(const Iteration *iteration, Value value);
// Maps the operands of the op, and of those in it, with value_in.
void map_inputs(Iteration *iteration, Op op);

// If the iteration never comes, the copy loads nothing and divides by one.
void copy_for(Builder *b, Op op, Iteration *iteration);
// A tt.load's mask, but all false if the iteration never comes.
Value build_mask_for(Builder *b, Op load, const Iteration *iteration);
