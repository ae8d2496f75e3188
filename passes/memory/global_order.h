// What must stand between a program's accesses to global memory, so that they happen in its order.
#pragma once

#include "analysis/footprint.h"
#include "analysis/shared_steps.h"
#include "ir/builder.h"

// What goes before an op, in this order.
typedef struct Precaution {
  bool waits;  // For the bulk stores.
  bool fences; // Between the proxies.
  bool meets;
  Polynomials margins; // Otherwise the threads meet only where one of these is not positive.
} Precaution;

// One for each point of the flow. It counts on the barriers that `steps` hold or get.
Precaution *order_global_accesses(GlobalMemory *memory, const Flow *flow, const Step *steps);

// Puts a barrier before `op` that runs only where one of the margins is not positive.
void build_guarded_barrier(GlobalMemory *memory, Op op, Polynomials margins);
