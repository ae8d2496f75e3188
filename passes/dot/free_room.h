// Shared memory that an optimization can take at no cost.
#pragma once

#include "analysis/lifetimes.h"

// The most that the module can take while as many of its blocks stay resident as now.
int64_t free_shared_room(Lifetimes *memory, Op module, const Target *target);
// Takes room for a tile or a buffer from `first` to `last`, and wherever those that it replaces are
// live, if all then fits in `room`.
bool reserve_within(Lifetimes *memory, int64_t room, Type type, Op first, Op last,
                    Buffers replaced);
