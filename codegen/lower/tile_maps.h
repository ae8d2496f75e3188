// ttng.find_tile_map and ttng.tile_descriptor.
#pragma once

#include "codegen/lower/lowering.h"

// The descriptor lowers to two more values than others do, which are coordinates for its copies.
void lower_tile_map(Lowering *l, Op op);
// For legality.c: nothing else knows what to do with those.
bool check_tile_descriptor(Op op);
