// Moves tensors from one register layout to another: by renaming, by shuffles, or through an op's
// scratch. Conversions, shape ops, reductions and scans are all built on it.
#pragma once

#include "codegen/lower/shared_memory.h"
#include "dialects/ttg/buffer_layout.h"

typedef struct Transfer {
  Layout from, to;
  bool through_shared;
} Transfer;

// By the cheapest way.
Transfer transfer_between(const Layout *from, const Layout *to);

// For `count` tensors that move together, with the element types of the op's first results.
int64_t transfer_scratch_bytes(const Transfer *transfer, Op op, int count);

// Replaces each of `count` tensors. Several share one barrier. `op` owns the scratch.
void emit_transfer(Emitter *e, const Transfer *transfer, Op op, Values *tensors, int count);
