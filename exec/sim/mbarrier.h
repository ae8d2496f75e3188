// What bulk copies and tcgen05.commit need of mbarriers.
#pragma once

#include "exec/sim/access.h"

// Credits a copy that has just written `size` bytes at `bytes` to the mbarrier at this shared
// address, as the number `moved`, which leaves out padding. They belong to the copy until some warp
// has seen that phase complete.
bool mbarrier_complete_copy(Step *step, unsigned lane, uint32_t address, const uint8_t *bytes,
                            uint32_t size, uint32_t moved);

// Arrives once at the mbarrier, with all that the agent has done.
bool mbarrier_arrive_for(Step *step, int agent, unsigned lane, uint32_t address);
