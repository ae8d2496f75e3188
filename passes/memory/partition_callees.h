// A function's scratch and barrier belong to the threads that run it, so each partition needs its
// own copy of the functions that it calls.
#pragma once

#include "ir/ir.h"

// Makes those copies, and erases the functions that then lose their last call.
void copy_partition_callees(Arena *arena, Op module);
