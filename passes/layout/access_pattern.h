// How the addresses of one global access lie, whatever its layout. From that follows the layout
// that is best for it alone, and what it costs in any other.
#pragma once

#include "analysis/distances.h"
#include "analysis/runs.h"

// Its masks are of the bits of an element's index.
typedef struct AccessPattern {
  Bases run, unmasked_run;
  uint32_t repeated; // A load would bring the same again.
  uint32_t leaving_sector, leaving_line;
  int order[MAX_RANK]; // The dimensions, from where addresses lie closest to where they are equal.
  bool is_load, is_atomic;
  bool skips_cache; // The L1 cache.
} AccessPattern;

// For an op of which is_tensor_access holds.
AccessPattern access_pattern(const Alignments *alignments, const Distances *distances, Op op);

// In rough issue slots for one warp: its instructions, and the lines and sectors that they touch.
int64_t access_cost(const AccessPattern *pattern, const Layout *layout);

// Whether a tile so accessed is likely to leave no part of its cache lines to other programs.
bool covers_whole_lines(const AccessPattern *pattern, Type tile);
