// How a ring's slots pass between a producer and the consumers.
#pragma once

#include "passes/schedule/schedule.h"

typedef struct Handover {
  Ring ring;
  Value full, empty;      // An mbarrier of each for every slot.
  bool needs_fence;       // Between the consumers' reads of a slot and its release.
  bool is_for_multiplier; // Which then waits for the slots, and has the tensor cores release them.
} Handover;
typedef VEC(Handover) Handovers;

// Makes and sets up the mbarriers of each of the schedule's rings.
Handovers build_handovers(Builder *b, const Schedule *schedule);

Op build_warps_arrive(Builder *b, Value mbarrier, Value condition);

// Each turns the ring ops of one side into ops on the mbarriers, and replaces the loop, with the
// one around it if it is flattened.
void fill_rings(Arena *arena, Op loop, Handovers handovers, const Map *contiguities);
void empty_rings(const Schedule *schedule, Handovers all);

// A partition's copy of a production, with the copy of each value and op.
typedef struct Copier {
  const Production *production;
  Map values, ops;
} Copier;

// The builder is in the partition's block.
Copier copy_production(Builder *b, const Production *production, Op fork);
static inline Op copy_of(const Copier *c, Op op) { return (Op){map_get(&c->ops, op.ptr)}; }
