#include "exec/sim/clocks.h"

#include "utils/bits.h"

#include <string.h>

Clocks *clocks_create(Arena *arena, int warps, bool has_pipelines) {
  int agents = warps + 1 + (has_pipelines ? warps : 0);
  Clocks *clocks = NEW(arena, Clocks, 1);
  *clocks = (Clocks){warps, agents, has_pipelines, .at = NEW(arena, Clock, agents),
                     .taken = NEW(arena, Clock, warps)};
  return clocks;
}

void clocks_reset(Clocks *clocks) {
  clocks->settled = (Clock){0};
  for (int agent = 0; agent < clocks->agents; agent++) {
    clocks->at[agent] = (Clock){0};
    clocks->at[agent].of[agent] = 1;
  }
  if (clocks->has_pipelines) memset(clocks->taken, 0, clocks->warps * sizeof(Clock));
}

static void join(const Clocks *clocks, uint32_t *into, const uint32_t *other) {
  for (int agent = 0; agent < clocks->agents; agent++) into[agent] = MAX(into[agent], other[agent]);
}

void clocks_join(const Clocks *clocks, Clock *into, const Clock *other) {
  join(clocks, into->of, other->of);
  join(clocks, into->fenced, other->fenced);
  for (int warp = 0; clocks->has_pipelines && warp < clocks->warps; warp++)
    into->handed[warp] = MAX(into->handed[warp], other->handed[warp]);
}

uint32_t clocks_time(const Clocks *clocks, int warp, int other) {
  return clocks->at[warp].of[other];
}

void clocks_arrive(Clocks *clocks, int warp, Clock *barrier) {
  clocks_join(clocks, barrier, &clocks->at[warp]);
  clocks->at[warp].of[warp]++;
}

void clocks_leave(Clocks *clocks, int first, uint32_t warps, const Clock *barrier) {
  for (; warps; warps &= warps - 1)
    clocks_join(clocks, &clocks->at[first + trailing_zeros(warps)], barrier);
  for (int agent = 0; agent < clocks->agents; agent++) {
    uint32_t over = clocks->at[agent].of[agent] - 1, fenced = over;
    for (int warp = 0; warp < clocks->warps; warp++) {
      over = MIN(over, clocks->at[warp].of[agent]);
      fenced = MIN(fenced, clocks->at[warp].fenced[agent]);
    }
    clocks->settled.of[agent] = over;
    clocks->settled.fenced[agent] = fenced;
  }
}

void clocks_complete_bulk(Clocks *clocks, Clock *barrier) {
  int engine = clocks->warps;
  barrier->of[engine] = ++clocks->at[engine].of[engine];
}

void clocks_fence(Clocks *clocks, int warp) {
  Clock *clock = &clocks->at[warp];
  join(clocks, clock->fenced, clock->of);
  clock->of[warp]++;
}

int clocks_issue(Clocks *clocks, int warp) {
  int pipeline = pipeline_of(clocks, warp);
  clocks_join(clocks, &clocks->at[pipeline], &clocks->at[warp]);
  return pipeline;
}

void clocks_hand_over(Clocks *clocks, int warp) {
  int pipeline = pipeline_of(clocks, warp);
  clocks->at[warp].fenced[pipeline] = clocks->at[pipeline].of[pipeline]++;
  clocks->at[warp].handed[warp] = clocks->at[warp].of[warp]++;
}

void clocks_take_over(Clocks *clocks, int warp) {
  const Clock *clock = &clocks->at[warp];
  uint32_t *over = clocks->at[pipeline_of(clocks, warp)].of, *taken = clocks->taken[warp].of;
  memcpy(taken, clock->handed, clocks->warps * sizeof *taken);
  for (int agent = pipeline_of(clocks, 0); agent < clocks->agents; agent++) {
    over[agent] = MAX(over[agent], clock->fenced[agent]);
    taken[agent] = MAX(clock->of[agent], clock->fenced[agent]);
  }
}
