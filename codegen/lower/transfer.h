// Moves tensors from one register layout to another: by renaming, by shuffles, or through an op's
// scratch. Conversions, shape ops, reductions and scans are all built on it.
#pragma once

#include "analysis/movement.h"
#include "codegen/lower/shared_memory.h"
#include "dialects/ttg/buffer_layout.h"

// Replaces each of `count` tensors. Several share one barrier. `op` owns the scratch.
void emit_transfer(Emitter *e, const Transfer *transfer, Op op, Values *tensors, int count);

// Gives the lanes that hold copies the values of the first of them.
Values shuffle_from_owners(Emitter *e, const Layout *layout, Values registers);
