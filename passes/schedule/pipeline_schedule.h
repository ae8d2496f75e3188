// The two halves of --pipeline: a schedule says which of a loop's loads run ahead, how far and by
// what route, and expanding it rewrites the loop.
#pragma once

#include "gpu/shared_access.h"
#include "passes/pass.h"
#include "passes/schedule/loop_slice.h"

typedef struct Fetch {
  Op load; // A tt.load, or a tt.descriptor_load through a tensor map.
  // For a copy to shared memory only.
  int width;       // The elements that one cp.async moves; 0 for TMA.
  Swizzle swizzle; // Of its slots.
  int contiguity;  // What the copy may promise of that width.
} Fetch;
typedef VEC(Fetch) Fetches;

typedef enum Route {
  ROUTE_SHARED,    // Asynchronous copies into one slot for each stage.
  ROUTE_REGISTERS, // Loads whose results the loop carries. There are two stages.
} Route;

typedef struct Schedule {
  Op loop;
  Route route;
  int stages;      // The fetches run stages - 1 iterations ahead.
  Fetches fetches; // In the order of the body. None needs another's result.
  Op outer;        // If set, the loop around this one, whose next iteration's copies start early.
} Schedule;

// Of the loads that are worth running ahead and may, those that no other of them depends on.
// Loads that an earlier expansion has moved ahead are not among them.
Ops loads_to_run_ahead(Arena *arena, Op loop, bool every_load);

// Each takes those of the loads that suit its route, which may be none.
Schedule schedule_copies(const PassRun *run, Op loop, Ops loads, int stages);
Schedule schedule_registers(const PassRun *run, Op loop, Ops loads);

// Sets `outer` if the copies that open the loop can run at the end of its previous run, and their
// slots fit beside all else in that loop. Otherwise returns why not.
const char *schedule_across_runs(const PassRun *run, Schedule *schedule, Op outer);
// The ops of the outer loop's body that those copies depend on.
LoopSlice opening_inputs(Arena *arena, const Schedule *schedule, Op outer);

// What TMA brings in each iteration.
int64_t tma_bytes(const Schedule *schedule);
// Division by zero is the one fault that running a pure op too often can bring.
bool is_integer_division(Op op);

// Returns the loop that replaces the schedule's.
Op expand_schedule(Arena *arena, const Schedule *schedule);
