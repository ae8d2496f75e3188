// The parts of expanding a schedule that flattening uses too.
#pragma once

#include "ir/builder.h"
#include "passes/schedule/pipeline_schedule.h"

typedef struct Expansion {
  Arena *arena;
  const Schedule *schedule;
  Op loop;
  Ops ahead;             // The fetches and all that they depend on.
  CarriedValues carried; // Those that `ahead` reads.
  CarriedValues added;
  Values slots;      // For each fetch on the shared route.
  Value mbarriers;   // If TMA does any of them.
  bool has_groups;   // If cp.async does.
  Value read, phase; // The body's arguments for the slot that it reads, and that mbarrier's phase.
  struct Relay *relay; // If the slots pass from run to run of a flattened loop.
} Expansion;

// An iteration as the slice that runs ahead sees it.
typedef struct Iteration {
  Value counter;
  Value comes;    // Whether the loop gets this far.
  Values carried; // Like Expansion's.
  Value slot;
  bool before_loop;
  Map *map; // To the values of the latest copy of the slice, and of any outer loop's.
} Iteration;

// What the slice gives: the tokens or the tiles of its fetches, and the next iteration's carried
// values.
typedef struct Fetched {
  Values results, carried;
} Fetched;

static inline Map *map_new(Arena *arena) {
  Map *map = NEW(arena, Map, 1);
  map->arena = arena;
  return map;
}

Expansion expansion_of(Arena *arena, const Schedule *schedule, const LoopSlice *slice);
// Gives the loop a new carried value, and returns the body's argument for it.
Value carry_value(Expansion *x, Value initial);
void set_next_value(Expansion *x, Value argument, Value next);
Values carry_values(Expansion *x, Values initial);
void set_next_values(Expansion *x, Values arguments, Values next);

// Of the run of the loop that `outer` stands for; if that is null, of the present run.
Iteration first_iteration(const Expansion *x, Builder *b, const Iteration *outer);
void advance_iteration(Builder *b, Op loop, Iteration *iteration);
// On the shared route, an iteration without a slot copies nothing.
Fetched run_ahead(const Expansion *x, Builder *b, const Iteration *iteration);
// Runs the slice for the first iterations, and leaves `iteration` at the one after them.
Fetched build_prologue(const Expansion *x, Builder *b, Iteration *iteration, bool copies);
void build_drain(const Expansion *x, Builder *b);
Value build_next_slot(const Expansion *x, Builder *b, Value slot);
