// Which warps have seen each bulk copy of a program end, and when. A copy uses global memory from
// its start until then, so a later access must be ordered after one of those sightings.
#pragma once

#include "exec/sim/machine.h"

// Lives in the arena. Reset it before each program.
Sightings *sightings_create(Arena *arena, const Grid *grid);
void sightings_reset(Sightings *sightings);

// A lane starts a copy, which is the current one until the next starts.
void sightings_start_load(Step *step);
void sightings_start_store(Step *step, unsigned lane);
uint32_t sightings_current(const Sightings *sightings);
// The current copy ends with the mbarrier's present phase. A multicast has several such.
void sightings_link(Sightings *sightings, Mbarrier *mbarrier);

// The step's warp has waited for the mbarrier's complete phases.
void sightings_see_loads(Step *step, const Mbarrier *mbarrier);
// The step's lanes have waited for all but their `pending` newest groups.
void sightings_see_stores(Step *step, uint32_t pending);

// Whether the step's warp is ordered after the end of the copy.
bool sightings_show_end(const Step *step, uint32_t copy);
