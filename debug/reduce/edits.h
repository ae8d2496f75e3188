// Ways to make a module smaller. An edit may leave it invalid, or no smaller: the caller checks.
#pragma once

#include "exec/launch/inputs.h"
#include "ir/rewrite.h"

// Where an edit is tried.
typedef struct Site {
  Arena *arena;
  Op module;
  Op op;                      // For an edit of one op.
  int choice;                 // Which of the edit's alternatives there, from 0.
  const InputRequest *inputs; // Any argument that it gives fixes the kernel's parameters.
  bool is_for_triton;         // Which cannot compile a constant whose elements differ.
} Site;

typedef enum EditResult {
  EDIT_MADE,
  EDIT_DECLINED,  // The module is as it was, but a later choice may apply.
  EDIT_EXHAUSTED, // So it is, and none will.
} EditResult;

typedef EditResult Edit(const Site *site);

// Of one op (edits.c)

// Erases an op whose results nobody uses.
Edit drop_op;
// Keeps only what one value needs, and stores that value to a new parameter.
Edit keep_one_value;
// Replaces a result by a constant.
Edit use_constant;
// Replaces a result by an operand, or by another value of its type from before it.
Edit use_earlier_value;
// Replaces an operand by another of the same op.
Edit repeat_operand;
// Replaces a result by a load from a new parameter, or by its addresses.
Edit use_new_input;
// Replaces a loop by one trip, a conditional by one of its regions, or a branch by one way.
Edit drop_control_flow;
// Stops a loop from carrying one value.
Edit drop_carried_value;
Edit drop_mask;

// Of the whole module (whole_edits.c)

// Halves every dimension, or those of one size.
Edit halve_tensors;
Edit drop_parameters;
Edit merge_equal_values;
// Replaces scalar parameters by their given values, so that generated inputs may serve.
Edit bind_scalars;

// Erases what an edit has left unused.
void tidy_module(Arena *arena, Op module);

// It is known to be aligned, as most are.
Value add_pointer_parameter(Arena *arena, Op kernel, Type type);
