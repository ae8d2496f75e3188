// A loop's schedule, as read from the IR. This one loads its tiles two iterations ahead:
//
//   %ring = ttg.local_alloc : memdesc<3x64x64xf16>
//   scf.for ... {                                 stage  order
//     %empty = ttg.ring_acquire %ring               0      1
//     %x = tt.load %p                               0      1
//     ttg.local_store %x, %empty                    0      1
//     ttg.ring_commit %ring                         0      1
//     %full = ttg.ring_wait %ring                   2      0
//     %a = ttg.local_load %full                     2      2
//     %sum = tt.dot %a, %b, %last                   2      2
//     ttg.ring_release %ring                        2      2
//   }
//
// --schedule-loops writes it, and --expand-schedule carries it out.
#pragma once

#include "analysis/footprint.h"
#include "analysis/overlap.h"
#include "dialects/ops.h"
#include "dialects/ttg/timing.h"
#include "passes/pass.h"
#include "passes/schedule/producer.h"

// On a loop whose rings start to fill for its next run while the loop around it ends this one.
#define FLATTENED_ATTRIBUTE "schedule.flattened"
// On an expanded loop whose partitions take turns, with a barrier between each and the next.
#define TURNS_ATTRIBUTE "schedule.turns"
// On a module whose loops have all been decided on, until they are expanded.
#define DECIDED_ATTRIBUTE "schedule.decided"

// Each stage adds a copy of the address computation, and deeper rings hide no more latency.
enum { MAX_SLOTS = 16, MAX_STAGE = MAX_TRIPS_AHEAD };

typedef struct Ring {
  Op acquire, commit, wait, release;
  Ops stores;        // For each buffer, the ttg.local_store that fills its slot.
  int depth;         // The number of slots.
  bool has_groups;   // Whether cp.async fills any of them.
  bool has_stores;   // Whether a producer computes any tile, and stores it.
  int64_t tma_bytes; // What TMA brings to each slot.
} Ring;
typedef VEC(Ring *) Rings;

typedef struct Schedule {
  Arena *arena;
  Op loop;
  Block body;
  Ops text, sequence; // The body less its terminator: as written, and as a trip runs it.
  int last_stage;     // The loop's own iteration. Only waits for dots and releases come later.
  Rings rings;
  Map entries, ring_of_op;
} Schedule;

bool is_ring_op(Op op);
// Whether the op is an scf.for with a stage or a ring op in its body.
bool is_scheduled(Op op);
// False after an error diagnostic, if the attributes or the rings are not well formed.
bool read_schedule(Arena *arena, Op loop, Schedule *schedule);

// These take ops of the body itself.

// An op that has none goes with its first user.
Timing timing_in(const Schedule *schedule, Op op);
int position_of(const Schedule *schedule, Op op); // In the sequence.
// How many iterations the op is ahead of the loop; negative if it is behind.
int lead_of(const Schedule *schedule, Op op);
// Whether an iteration of `first` runs before the iteration of `second` that is `distance` later.
bool runs_before(const Schedule *schedule, Op first, Op second, int distance);
// The ring of a ring op, or of a load or a store that fills a slot; else null.
Ring *ring_of(const Schedule *schedule, Op op);

static inline Op load_behind(Op store) { return defining_op(ttg_local_store_src(store)); }
// Whether a store to a slot and the load behind it are to become one asynchronous copy.
bool stands_for_copy(Op store);
// The ops that fill the rings, with all that they depend on.
LoopSlice ring_fills(const Schedule *schedule);
Production schedule_production(const Schedule *schedule);

// False after an error diagnostic, if running the schedule could change what the loop computes.
bool check_schedule(const PassRun *run, GlobalMemory *memory, const Schedule *schedule);
