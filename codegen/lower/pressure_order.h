// Orders one thread's code so that it needs few registers, and waits for memory seldom.
#pragma once

#include "codegen/emit/emit.h"

// For the function that `e` has just emitted, whose threads may have `limit` registers each.
// Returns whether that many seem to be enough to start every load in its place.
bool order_for_registers(Emitter *e, int limit);
