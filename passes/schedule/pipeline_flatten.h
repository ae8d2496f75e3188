// Starts the copies of an inner loop's next run before the present one's result is used.
#pragma once

#include "passes/schedule/pipeline_expand.h"

// Sets `relay` if the slots pass from run to run. The functions below are for that case only.
void open_runs_early(Expansion *x, Builder *before_nest, Builder *before_loop);

// The next run takes the slot, unless the present run's iteration `comes`.
void offer_opening_slot(const Expansion *x, Builder *b, Value comes);
void offer_slot_in_loop(Expansion *x, Builder *b, Value comes, Value slot);

typedef struct Ring {
  Value read, filled, phase;
} Ring;
// Where the slots stand when the inner loop starts. Call it after the opening slots are offered.
Ring ring_at_start(const Expansion *x);

// Takes the rebuilt inner loop, and replaces the outer one.
void finish_relay(const Expansion *x, Op loop);
