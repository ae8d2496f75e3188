// What --schedule-loops decides for a loop before it changes any, and the steps that write that
// down.
#pragma once

#include "analysis/alignment.h"
#include "gpu/shared_access.h"
#include "passes/schedule/schedule.h"

// A load whose tiles go through a ring.
typedef struct Copy {
  Op load;
  int width;       // The elements that one cp.async moves; 0 for TMA.
  Swizzle swizzle; // Of its slots.
} Copy;
typedef VEC(Copy) Copies;

// The ops that run for the iteration that is some number ahead.
typedef struct Layer {
  Ops loads;       // Whose results are carried in registers to the layer below.
  LoopSlice slice; // Those, any copies, and what they need.
} Layer;

typedef struct Plan {
  Op loop;
  int stages; // The slots of a ring, whose copies run one iteration fewer ahead.
  bool multiplies;
  Ops loads;            // All that may run ahead and are worth it.
  Ops held;             // Those that a store holds back, with the loads that they need.
  const char *obstacle; // Why some load, or every one, must stay; null if none must.
  Copies copies;
  bool is_flattened;
  Layer layers[MAX_STAGE + 1]; // By their lead. The loop's own iteration has none.
  int deepest;                 // The greatest lead.
} Plan;
typedef VEC(Plan *) Plans;

// plan_loads.c

// Sets `loads`, `held` and `obstacle`.
void choose_loads(GlobalMemory *memory, Plan *plan, bool every_load);
// Sets `layers`, once the copies are settled.
void plan_layers(Arena *arena, const Alignments *alignments, Plan *plan);

// plan_copies.c

// Sets `copies`, but to none of the loads in `kept`.
void choose_copies(const PassRun *run, const Alignments *alignments, Plan *plan,
                   const LoopSlice *kept);
// The copies' loads, with all that they depend on.
LoopSlice copied_slice(Arena *arena, const Plan *plan);

// fit_slots.c

// Takes stages, copies and flattening from the plans until the module's shared memory fits. Inner
// loops come before outer ones, and are the last to lose anything.
void fit_slots(const PassRun *run, Plans plans);

// write_stages.c

// Gives each layer ops of its own, with their stage, and makes the ring. Replaces the plan's loop.
// Returns the ring, which has no stores if there are no copies.
Ring write_stages(Arena *arena, Plan *plan);
// Makes a ring of its own for the buffers that `leaves` marks, which must be some but not all.
Ring split_ring(Arena *arena, Ring *ring, const bool *leaves);

// write_order.c

// Gives every op its order and its partition, and places the waits of dots.
void write_order(const PassRun *run, const Plan *plan, Ring ring);
