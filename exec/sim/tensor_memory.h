// What the tcgen05 instructions share. A block's tensor memory is 128 lanes of 512 columns of 32
// bits, and each warp of a group of four has its own quarter of the lanes.
#pragma once

#include "exec/sim/access.h"

enum { QUARTERS = TENSOR_LANES / LANES };

// Some columns of one lane.
typedef struct {
  int rank; // of the block
  uint32_t lane, column, count;
} Strip;

static inline Strip strip_at(int rank, uint64_t address, uint32_t count) {
  return (Strip){rank, (uint32_t)address >> 16, (uint16_t)address, count};
}

// Null after a fault, if the cells are not all allocated.
uint32_t *find_strip(Step *step, Strip strip);
// The cells, for the shadow.
Hold strip_hold(const Step *step, Strip strip);

// Finds cells that the warp's pipeline reads or writes. Null after a fault.
uint32_t *pipe_strip(Step *step, Strip strip, Use use);

// Runs a multiply or a copy for each lane, as work of the warp's pipeline.
bool issue_lanes(Step *step, bool (*run)(Step *step, unsigned lane));

// The blocks that the instruction works on are these, starting at the rank of the first.
static inline int group_size(const Step *step) {
  return has_flag(step->modifiers, FLAG_PAIR) ? 2 : 1;
}
static inline int group_start(const Step *step) {
  return step->warp->block->rank & -group_size(step);
}

#define TCGEN05(words, operands, run, more_traits)                                                 \
  FORM("tcgen05 " words, operands, run, .since = {100, 86},                                        \
       .traits = FORM_TENSOR_MEMORY | (more_traits))
