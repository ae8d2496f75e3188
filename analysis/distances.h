// How far apart the elements of an integer or pointer tensor typically are. Unlike the facts of
// analysis/facts.h these are guesses: they choose layouts, and no answer may depend on them.
#pragma once

#include "analysis/alignment.h"

typedef struct Distances Distances;

// Lives in the arena, and like `alignments` knows nothing about values made later.
Distances *estimate_distances(Arena *arena, const Alignments *alignments, Op module);

// By how much the value mostly changes when this bit of the element's index is set; bytes for a
// pointer. Never negative.
int64_t distance_along(const Distances *distances, Value value, int bit);
