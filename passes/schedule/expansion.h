// What the parts of --expand-schedule share.
#pragma once

#include "passes/schedule/iteration.h"
#include "passes/schedule/schedule.h"

// Where the rings of one depth stand in a trip of the loop.
typedef struct Cursor {
  Value slots[MAX_SLOTS]; // Of the iteration that is so far ahead, modulo the depth; as needed.
  Value phase;            // Of the mbarrier of slots[0].
} Cursor;

typedef struct Expansion {
  Arena *arena;
  const Schedule *schedule;
  const Map *contiguities; // To an int for each tt.load that fills a slot: what its copy promises.
  CarriedValues added;
  Cursor cursors[MAX_SLOTS + 1]; // By depth.
  Map mbarriers;                 // Of each ring that TMA fills.
  Map tokens;                    // Of each copy since the last commit, by its store.
  struct Relay *relay;           // If the slots pass from run to run of a flattened loop.
} Expansion;

// The iterations that a prologue starts, from the loop's first.
typedef VEC(Iteration *) Iterations;

// expand_schedule.c

// Runs the trips before the first, for the run of the loop that `outer` stands for. Only ops among
// `chosen` are copied, or all if that is null; rings are filled only if `fills`.
Iterations build_prologue(Expansion *x, Builder *b, const Iteration *outer, const LoopSlice *chosen,
                          bool fills);

// expand_rings.c

void build_ring_barriers(Expansion *x, Builder *b);
// Before the first slot is filled, and after the last is read.
void open_rings(const Expansion *x, Builder *b);
void drain_rings(const Expansion *x, Builder *b);

// Makes the loop carry the cursors. They start at `start`, or at slot 0 if that is null.
void carry_cursors(Expansion *x, Builder *before_loop, const Cursor *start);
void advance_cursors(Expansion *x, Builder *b);
Value slot_in_loop(const Expansion *x, const Ring *ring, int lead);
Value build_next_slot(Builder *b, Value slot, int depth);
Value build_next_phase(Builder *b, Value phase, Value slot, int depth);
// The view that a result of an acquire or a wait stands for.
Value build_slot_view(Builder *b, Value result, Value slot);
// Starts a tt.load, with mapped operands, as cp.async. Returns the token.
Value build_async_copy(Builder *b, Op load, const Map *map, Value view, Value mask,
                       const Map *contiguities);

// Expands a ring's acquire or commit, or the load or the store that fills one of its slots.
void expand_fill(Expansion *x, Builder *b, Op op, Iteration *iteration, Value slot);
void expand_wait(const Expansion *x, Builder *b, const Ring *ring);
// The waits that the prologue owes, which come last so that they hold up no copy.
void expand_opening_waits(const Expansion *x, Builder *b);
// The view that a result of a ttg.ring_wait stands for.
Value build_full_slot(const Expansion *x, Builder *b, Value result);

// expand_flattened.c

// Fills the rings for the first run before the nest, and for each later one in the run before.
// Returns the iterations that start the present run, and carries the cursors.
Iterations open_runs_early(Expansion *x, Builder *before_nest, Builder *before_loop,
                           Builder *after_loop);
// The next run takes the slot, unless the present run's iteration `comes`.
void offer_slot_in_loop(Expansion *x, Builder *b, Value comes, Value slot);
// Takes the rebuilt inner loop, and replaces the outer one.
void finish_relay(const Expansion *x, Op loop);

// expand_producer.c

// Turns each of the loops that has a producer into a ttg.warp_specialize of two scheduled loops
// without rings. False after an error diagnostic.
bool split_off_producers(const PassRun *run, Ops loops, const Map *contiguities);
