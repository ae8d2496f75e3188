// Vector clocks, which say what each of a program's agents is ordered after. Only barriers and
// fences move them, so they do not depend on which warp happens to run first.
#pragma once

#include "utils/arena.h"

#include <stdbool.h>
#include <stdint.h>

// The agents are the warps of a cluster, the engine that makes bulk copies, and then each warp's
// pipeline, which runs its tcgen05 multiplies and copies in order.
enum { MAX_CLUSTER_WARPS = 128, MAX_AGENTS = 2 * MAX_CLUSTER_WARPS + 1 };

// For each agent, the last of its stretches between barriers that is known to be over, and the last
// that a fence is known to have followed: a proxy fence, or for a pipeline a tcgen05.fence.
typedef struct {
  uint32_t of[MAX_AGENTS], fenced[MAX_AGENTS];
  uint32_t handed[MAX_CLUSTER_WARPS]; // likewise for a warp's tcgen05.fence::before_thread_sync
} Clock;

typedef struct {
  int warps; // also the number of the bulk-copy engine
  int agents;
  bool has_pipelines;
  Clock *at;     // by agent
  Clock *taken;  // by warp: in `of`, what its last tcgen05.fence::after_thread_sync came after
  Clock settled; // what every warp is ordered after
} Clocks;

// Lives in the arena. Reset it before each program.
Clocks *clocks_create(Arena *arena, int warps, bool has_pipelines);
void clocks_reset(Clocks *clocks);

static inline int pipeline_of(const Clocks *clocks, int warp) { return clocks->warps + 1 + warp; }
static inline bool is_pipeline(const Clocks *clocks, int agent) { return agent > clocks->warps; }

// What a warp did before it arrives at a barrier is ordered before what others do after they leave.
void clocks_arrive(Clocks *clocks, int warp, Clock *barrier);
// `warps` has a bit for each, counting from `first`.
void clocks_leave(Clocks *clocks, int first, uint32_t warps, const Clock *barrier);

// The last stretch of `other` between barriers that `warp` is ordered after; its own present one.
uint32_t clocks_time(const Clocks *clocks, int warp, int other);

void clocks_join(const Clocks *clocks, Clock *into, const Clock *other);

// Lets those who leave the barrier see the bulk copies that land from now until the next call.
void clocks_complete_bulk(Clocks *clocks, Clock *barrier);

// Lets the asynchronous proxy see the writes that the warp is ordered after.
void clocks_fence(Clocks *clocks, int warp);

// The agent for the warp's next pipelined operation, which follows all that the warp has seen.
int clocks_issue(Clocks *clocks, int warp);

// The two halves of tcgen05.fence. With a barrier between them, they put the second warp's pipeline
// behind what the first one's has been given, though that may still be running.
// They also order the tensor-memory accesses that have been waited for.
void clocks_hand_over(Clocks *clocks, int warp);
void clocks_take_over(Clocks *clocks, int warp);
