// Watches global memory for races between threads and between programs, and shared memory for races
// between the lanes of a warp. shadow.h watches for those between warps.
#pragma once

#include "exec/sim/access.h"

// One for each worker, whose programs it compares with one another. Lives in the arena.
Races *races_create(Arena *arena, const Grid *grid);
void races_start_program(Races *races, const uint32_t id[3]);
// At a bar.warp.sync.
void races_sync_warp(Races *races, int warp);

// Call once a lane's access has reached `bytes`, and before it changes them. False after filling
// the step's fault.
bool sim_watch(Step *step, const Request *request, unsigned lane, uint64_t address,
               const uint8_t *bytes);
// The same for global memory that the current copy of sightings.h reaches.
bool sim_watch_copy(Step *step, const Request *request, unsigned lane, uint64_t address,
                    const uint8_t *bytes);
