// What a run can say of its own answer: for each element that it left in memory, how far another
// right run may differ. This is what makes "the same answer" exact; see docs/bisecting.md.
#pragma once

#include "exec/ref/ref.h"

typedef enum Certainty {
  CERTAINTY_EXACT,     // the same bits, or any NaN for a NaN
  CERTAINTY_INEXACT,   // within `radius`
  CERTAINTY_UNORDERED, // exact, but it may trade places with others of its kind
  CERTAINTY_UNDEFINED, // anything
} Certainty;

typedef struct ElementRecord {
  Certainty certainty;
  double radius;
  Op writer;     // The last op that stored it; null if none did.
  int64_t index; // Its flat index in the tensor that the writer stored.
} ElementRecord;

typedef struct Tracking Tracking;

// For one run. `programs_race` allows for devices that run programs in no fixed order.
Tracking *tracking_create(Arena *arena, bool programs_race);

// As ref_run, on one thread and several times slower.
bool ref_run_tracking(Op kernel, const Launch *launch, const ForeignCode *foreign,
                      Tracking *tracking, Fault *fault);

// `offset` is in bytes. The record's op is valid while the kernel is.
ElementRecord tracking_element(const Tracking *tracking, const Buffer *buffer, int64_t offset);
// The steps that the longest program took.
uint64_t tracking_steps(const Tracking *tracking);
