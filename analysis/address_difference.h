// One access's address less another's, with the terms sorted by the run-time stride that they have.
// overlap.c has an example, and decides whether the difference can be 0.
#pragma once

#include "analysis/equation.h"
#include "analysis/overlap.h"

typedef enum Side { EARLIER, LATER } Side;

// An unknown that both addresses may have: none at all, a bit of the thread's number, or a trip.
typedef struct Common {
  enum { NOTHING, THREAD_BIT, SAME_TRIP, CARRIED_TRIP } kind;
  int number;
  int64_t coefficient[2];
} Common;

typedef struct Dimension {
  Monomial stride;
  bool is_column; // Holds the masks' columns.
  VEC(Common) commons;
  int64_t offset;
  Summands summands;
  int64_t bits_least, bits_most; // What the summands that are bits can add up to.
  Polynomial least, most;        // The same for the others.
} Dimension;

typedef struct Difference {
  Arena *arena;
  Symbolic *symbolic;
  const AccessPair *pair;
  const Footprint *side[2];
  bool uses_masks;
  bool is_near;              // The carrier goes round at most MAX_TRIPS_AHEAD times.
  VEC(Dimension) dimensions; // The first has the stride 1, and holds the bytes of an element.
  uint32_t compared_threads; // Bits of the thread's number whose difference is a marked summand.
} Difference;

// Of the threads that hold copies of an element, only the first writes it.
static inline bool is_zero_in_writers(const Footprint *f, int thread_bit) {
  return footprint_writes(f) && !f->threads.at[thread_bit];
}

// Fills in the dimensions, smaller steps first, and the compared threads.
void subtract_addresses(Difference *d);
// Whether each unknown has one value for both accesses, and a test could read that.
bool all_are_fixed(const Difference *d, Polynomial p);
