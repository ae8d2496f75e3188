// Where and how often inline assembly and tt.map_elementwise run.
//
// A pack is consecutive elements in row-major order, whatever the layout: with a pack of 4, a
// tensor<2x8> has packs [0, 0..3], [0, 4..7], [1, 0..3] and [1, 4..7]; a tensor<4x2> has two rows
// in each pack; and a tensor<2> is repeated to fill one.
#pragma once

#include "analysis/movement.h"

// The elements of each operand that one run takes. 1 for any other op.
int pack_size(Op op);
// The nearest layout in which each pack lies in one thread.
Layout layout_with_packs(Layout layout, int pack);

// A word of the assembly by which its result depends on the thread that runs it; null if none.
const char *thread_dependence(const char *assembly);
// Whether the op reads the thread's own number. On a vote or a shuffle, threads may agree.
bool reads_own_number(Op op);
// Whether an op under this one does, so that not even scalars need be the same in all threads.
bool may_tell_threads_apart(Arena *arena, Op op);
// Whether it, or an op in it, loads through assembly, and so may fault if it is run on spec.
bool loads_by_assembly(Op op);

// Unlike a user's library, libdevice is known to compute on its arguments alone.
bool is_libdevice_symbol(const char *symbol);

typedef struct UserCodePlan {
  Transfer in, out; // To the layout in which the code runs, and back.
  // Only the owner of an element runs the code, and its results are sent to the copies.
  bool owners_only;
} UserCodePlan;

UserCodePlan plan_user_code(Op op);
