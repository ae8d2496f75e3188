// A loop that multiplies nothing still waits a whole trip to memory in each iteration, if what its
// body does keeps ptxas from starting the next loads early:
//
//   for t in range(T):                          x = load(p)
//     state = state * decay + load(p + t)  =>   for t in range(T):
//     store(out + t, state)                       next = load(p + t + 1, t + 1 < T)
//                                                 state = state * decay + x; store(...); x = next
#pragma once

#include "analysis/alignment.h"

// Whether it stores, and carries floats.
bool stores_running_state(Arena *arena, Op loop);
// Whether the loop is such a one.
bool is_recurrence(Arena *arena, Op loop);
// Whether it pays to run these of its loads ahead. One that stayed would cost the whole wait.
bool pays_to_prefetch(Arena *arena, const Alignments *alignments, Op loop, Ops loads);
