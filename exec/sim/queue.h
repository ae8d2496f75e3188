// Groups of asynchronous operations, which cp.async, bulk stores and wgmma each commit and wait for
// in the same way.
#pragma once

#include "exec/sim/access.h"

// Notes that an operation of the lane, which has just reached these shared bytes, holds them.
static inline void queue_hold(Step *step, QueueKind kind, unsigned lane, const uint8_t *bytes,
                              uint32_t size) {
  Queue *queue = &step->warp->queues[kind];
  queue->latest = step->instruction;
  PUSH(
      step->program->arena, queue->holds,
      (Hold){shared_offset(step, bytes), size, current_ticket(step), lane, queue->committed[lane]});
}

static inline bool queue_commit(Step *step, QueueKind kind) {
  FOR_LANES (lane, step->lanes) step->warp->queues[kind].committed[lane]++;
  return true;
}

// Ends the holds of all but each lane's `pending` newest groups.
bool queue_wait(Step *step, QueueKind kind, uint32_t pending);
