// Inline assembly can read the thread's number. A barrier under a branch on that would hang.
#pragma once

#include "ir/ir.h"
#include "utils/map.h"

// The ops that take a scalar which may differ between threads, as a set.
Map divergent_ops(Arena *arena, Op module);
