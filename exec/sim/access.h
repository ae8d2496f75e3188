// The one way into memory, where every check is made: bounds, alignment and shared-memory hazards.
#pragma once

#include "exec/sim/machine.h"

typedef struct {
  Space space;
  Use use;
  uint32_t size, alignment; // the latter a power of two
  const uint8_t *stored;    // what a write or a copy is about to store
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

// The space that a generic address falls in.
static inline Space space_at(uint64_t address) {
  uint64_t window = address >> WINDOW_BITS;
  return window > SPACE_GENERIC && window < SPACE_GLOBAL ? (Space)window : SPACE_GLOBAL;
}
