// Runs a stretch of ops in two versions: one for when some scalars are small, and a general one.
#pragma once

#include "ir/rewrite.h"
#include "ir/stretch.h"

// That each scalar in `limits` lies between zero and the int64_t that it maps to.
typedef struct Supposition {
  Map limits;
  Map dependents; // The values that are computed from any of those scalars.
  Map widened;    // The accesses that are wider if it holds.
} Supposition;

// Puts the stretch in an scf.if. Its first region is taken if `scalars` are within their limits,
// and is written so that the alignment analysis sees as much.
void build_fast_path(Arena *arena, Stretch stretch, Values scalars, const Supposition *supposition);
