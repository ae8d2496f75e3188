// Orders one thread's code so that it needs few registers, and waits for memory seldom.
#pragma once

#include "codegen/emit/emit.h"

// TUNING: what ptxas needs beside the values that are counted here, read from its output.
enum { SPARE_REGISTERS = 24 };

// For the function that `e` has just emitted, whose threads may have `limit` registers each.
// Returns how many its values take if every load starts in its place.
int order_for_registers(Emitter *e, int limit);
