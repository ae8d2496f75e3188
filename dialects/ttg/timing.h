// The attributes in which a schedule says when each op of an scf.for's body runs. They change only
// timing: the loop means what its text says. docs/loops.md describes them.
#pragma once

#include "ir/attrs.h"

#define STAGE_ATTRIBUTE "schedule.stage"
#define ORDER_ATTRIBUTE "schedule.order"
#define PARTITION_ATTRIBUTE "schedule.partition"

// Iteration i of an op runs in trip i + stage. Within a trip, ops run by their order, and then as
// the text has them.
typedef struct Timing {
  int stage, order;
  int partition; // Ops of different partitions may run at the same time.
} Timing;

bool has_timing(Op op);
// A missing attribute counts as 0.
Timing timing_of(Op op);
void set_timing(Op op, Timing timing);
void clear_timing(Op op);
