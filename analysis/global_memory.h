// What ops do to global memory, for passes that move accesses past one another.
#pragma once

#include "analysis/footprint.h"

// Whether later loads may rely on the op having run: it waits for others, or checks an index.
bool orders_loads(Op op);
// By itself, whatever the ops in its regions do.
bool may_write_global_memory(Op op);

// Two parameters may point into one array. Even then, a load sees a store without a barrier only if
// both go through pointers, and their tiles have the same shape and element size.
typedef enum Aliasing { PARAMETERS_MAY_ALIAS, PARAMETERS_APART } Aliasing;
// An op of the loop whose write one of the loads among `readers` would miss if it ran in an earlier
// iteration; null if there is none.
Op writer_missed_by(GlobalMemory *memory, Op loop, Ops readers, Aliasing aliasing);
// The loop's writes through other parameters that the load would see, if both led to one array.
Footprints writes_through_others(GlobalMemory *memory, Op loop, Op load);
