// The one way into memory, where every check is made: bounds, alignment and shared-memory hazards.
#pragma once

#include "exec/sim/machine.h"

typedef struct {
  Space space;
  Use use;
  uint32_t size, alignment; // the latter a power of two
  const uint8_t *stored;    // what a write or a copy is about to store
  int pipeline;             // the agent that makes the access, if it is not the warp; else 0
} Request;

uint8_t *sim_reach_any(Step *step, const Request *request, unsigned lane, uint64_t address);

// Where the bytes that a lane asks for are on the host. Null after filling the step's fault.
static inline uint8_t *sim_reach(Step *step, const Request *request, unsigned lane,
                                 uint64_t address) {
  uint8_t *bytes = NULL;
  if (request->space == SPACE_GLOBAL && !(address & (request->alignment - 1)))
    bytes = memory_access(&step->program->worker->memory, address, request->size,
                          request->use == USE_READ ? ACCESS_READ : ACCESS_WRITE);
  return bytes ? bytes : sim_reach_any(step, request, lane, address);
}

// A shared address names a block above these bits: 0 is the thread's own, and r + 1 that of rank r.
enum { RANK_SHIFT = 24 };

static inline uint32_t address_in_block(uint64_t address, uint32_t rank) {
  return (rank + 1) << RANK_SHIFT | (uint32_t)(address & low_mask(RANK_SHIFT));
}

static inline uint32_t rank_at(const Step *step, uint64_t address) {
  uint32_t named = (uint32_t)address >> RANK_SHIFT;
  return named ? named - 1 : (uint32_t)step->warp->block->rank;
}

static inline uint32_t shared_offset(const Step *step, const uint8_t *bytes) {
  return (uint32_t)(bytes - step->program->shared);
}

// Starts another use of shared memory within one step.
static inline void next_touch(Step *step) { step->program->touches++; }

// What a borrowing that starts now is known by.
static inline uint32_t current_ticket(const Step *step) { return (uint32_t)step->program->touches; }

// Records an agent's use of a stretch of the shadow, as shadow_touch() does. False after a fault.
bool sim_touch(Step *step, int agent, Use use, Hold stretch, const uint8_t *before,
               const uint8_t *after);

// Ends the hold that an asynchronous operation of `warp` has on shared or tensor memory.
bool sim_release(Step *step, int warp, Use use, Hold hold);

// The space that a generic address falls in.
static inline Space space_at(uint64_t address) {
  uint64_t window = address >> WINDOW_BITS;
  return window > SPACE_GENERIC && window < SPACE_GLOBAL ? (Space)window : SPACE_GLOBAL;
}
