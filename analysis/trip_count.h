// How often an scf.for runs.
#pragma once

#include "ir/ir.h"

// Whether the bounds and the step are constants; if so, how often the body runs.
bool constant_trip_count(Op loop, uint64_t *count);
