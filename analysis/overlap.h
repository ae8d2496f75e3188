// Whether two accesses to global memory through one base may touch the same byte.
#pragma once

#include "analysis/footprint.h"

// No schedule runs a load further ahead.
enum { MAX_TRIPS_AHEAD = 32 };

typedef struct AccessPair {
  const Footprint *earlier, *later;
  Op carrier; // The loop that goes round between them; null if they are in one iteration.
  Op place;   // `later` or a loop around it, before which a test could stand.
  // Leaves out the bytes that both touch from one and the same thread. Without it, the question is
  // whether `later` may run ahead, and only iterations up to MAX_TRIPS_AHEAD apart count.
  bool by_other_thread;
} AccessPair;

typedef struct Overlap {
  // Unless it is possible whatever the run-time values are, it is ruled out where all of these are
  // positive. Their unknowns are scalars and final trips that are at hand before `place`.
  bool is_possible;
  Polynomials margins;
} Overlap;

static inline bool never_overlaps(Overlap o) { return !o.is_possible && !o.margins.count; }

// The margins live in the memory's arena.
Overlap overlap_of(GlobalMemory *memory, const AccessPair *pair);
