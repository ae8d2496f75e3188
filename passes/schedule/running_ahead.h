// What may run before its iteration does, for the scheduler to ask and the expander to check.
#pragma once

#include "analysis/alignment.h"
#include "analysis/global_memory.h"
#include "passes/schedule/loop_slice.h"

// On a load that runs only after a test has shown that its loop's stores miss it.
#define TESTED_ATTRIBUTE "schedule.tested"

// A load that TMA can bring to a slot.
bool is_tma_load(Op op);

// Whether the op may run for an iteration that never comes, once loads are masked.
bool can_run_ahead(Arena *arena, Op op);

// However little a load brings, it holds a register until that has come.
int64_t registers_in_flight(const Alignments *alignments, Op load);

// The ops of a loop that a load may not pass.
typedef struct Hazards {
  GlobalMemory *memory;
  Op loop;
  Op fence; // One that no load may pass; may be null.
  Aliasing aliasing;
} Hazards;

Hazards hazards_in(GlobalMemory *memory, Op loop);
// Why the loads among the ops must stay in their iteration; null if none must.
const char *obstacle_to(const Hazards *hazards, Ops ops);

// The ops of the outer loop's body that are needed to start an inner loop and run a slice of it.
LoopSlice opening_inputs(Arena *arena, const LoopSlice *inner);
// Why that may not be done an iteration of the outer loop early; null if it may.
const char *obstacle_to_flattening(GlobalMemory *memory, const LoopSlice *inner);
