// What ops do to global memory, for passes that move accesses past one another.
#pragma once

#include "analysis/footprint.h"

// Whether later loads may rely on the op having run: it waits for others, or checks an index.
bool orders_loads(Op op);
// Whether the op, or one inside it, may tell other programs that the loads before it are over.
bool releases_within(Arena *arena, Op op);
// By itself, whatever the ops in its regions do.
bool may_write_global_memory(Op op);
// By itself, or by an op in its regions.
bool may_write_global_memory_within(Op op);

// Two parameters may point into one array. Even then, a load is sure to see a store without a
// barrier only if both go through pointers, and their tiles have the same shape and element size.
typedef enum Aliasing { SAME_TILES_MAY_ALIAS, ANY_TILES_MAY_ALIAS } Aliasing;
// The loop's writes that the load could miss if it ran in an earlier iteration, up to `most`.
Footprints writes_missed_by(GlobalMemory *memory, Op loop, Op load, Aliasing aliasing, int most);
// A kernel may work in place through two parameters. The thread that stores has loaded by then, but
// those with copies may not have. This is whether that could matter.
bool may_replace_copies(GlobalMemory *memory, const Footprint *read, const Footprint *write);

// Whether `op` comes before `other` in an iteration of a loop that holds both.
bool comes_first(Op op, Op other);

// Whether the op, or one inside it, writes through the load's base pointer. No ranges are compared.
bool writes_through_base_of(GlobalMemory *memory, Op op, Op load);
// The same, or through another parameter where SAME_TILES_MAY_ALIAS says so.
bool may_change_loaded(GlobalMemory *memory, Op op, Op load);
