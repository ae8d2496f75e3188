// How a ring's slots pass between a producer and the consumers.
#pragma once

#include "passes/schedule/schedule.h"

typedef struct Handover {
  Ring ring;
  Value full, empty; // An mbarrier of each for every slot.
  bool needs_fence;  // Between the consumers' reads of a slot and its release.
} Handover;
typedef VEC(Handover) Handovers;

// Makes and sets up the mbarriers of each of the schedule's rings.
Handovers build_handovers(Builder *b, const Schedule *schedule);

// Each turns the ring ops of one side into ops on the mbarriers, and replaces the loop, with the
// one around it if it is flattened.
void fill_rings(Arena *arena, Op loop, Handovers handovers, const Map *contiguities);
void empty_rings(const Schedule *schedule, Handovers handovers);
