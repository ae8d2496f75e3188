// Starts a tile's stores while its change of layout is still under way.
#pragma once

#include "codegen/emit/emit.h"

// The stores are those of one op, and the last that was emitted. They may run in any order, and
// their data takes so many registers.
void store_between_rounds(Emitter *e, Ops stores, int registers);
