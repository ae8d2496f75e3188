// Runs a stretch of ops in two versions: one for when some scalars are small, and a general one.
#pragma once

#include "ir/rewrite.h"

// Ops of one block, both included.
typedef struct Stretch {
  Op first, last;
} Stretch;

// Puts the stretch in an scf.if. Its first region is taken if each of `scalars` lies between zero
// and the int64_t that `limits` maps it to, and is written so that the alignment analysis sees as
// much. `dependents` is the set of values computed from any scalar in `limits`.
void build_fast_path(Arena *arena, Stretch stretch, Values scalars, const Map *limits,
                     const Map *dependents);
