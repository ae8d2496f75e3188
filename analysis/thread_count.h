// Whether a kernel could tell that it runs on more threads than it asked for.
#pragma once

#include "ir/ir.h"

// Code that is not ours may count the threads. And fewer of the larger blocks are resident, so a
// loop that waits for another program might never end.
bool can_add_threads(Arena *arena, Op module);
// Whether the op is user code that may read how many threads there are, or wait for them all.
bool may_count_threads(Op op);
