// The part of analysis/lifetimes.h that follows asynchronous ops.
#pragma once

#include "analysis/lifetimes.h"

// Keeps the buffers of the op at `start` live for as long as it may be using them.
void trace_in_flight(Lifetimes *memory, const Point *start);
