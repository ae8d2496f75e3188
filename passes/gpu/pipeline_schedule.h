// The two halves of --pipeline: a schedule says which of a loop's loads run ahead, how far and by
// what route, and expanding it rewrites the loop.
#pragma once

#include "passes/gpu/loop_slice.h"
#include "passes/pass.h"
#include "utils/shared_access.h"

typedef struct Fetch {
  Op load;
  // For a copy to shared memory only.
  int width;       // The elements that one instruction moves.
  Swizzle swizzle; // Of its slots.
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
} Schedule;

// Of the loads that are worth running ahead and may, those that no other of them depends on.
// Loads that an earlier expansion has moved ahead are not among them.
Ops loads_to_run_ahead(Arena *arena, Op loop, bool every_load);

// Each takes those of the loads that suit its route, which may be none.
Schedule schedule_copies(const PassRun *run, Op loop, Ops loads, int stages);
Schedule schedule_registers(Arena *arena, Op loop, Ops loads);

// Whether a user of a loaded tile only puts it in a buffer to be read, so that a slot can serve.
bool only_stages_tile(Op user);
// Division by zero is the one fault that running a pure op too often can bring.
bool is_integer_division(Op op);

// Returns the loop that replaces the schedule's.
Op expand_schedule(Arena *arena, const Schedule *schedule);
