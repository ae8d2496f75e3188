// A loop's multiplier: one further warp beside a producer, on a target with tensor memory. It
// starts the dots that need nothing from the consumers, and hands their sums over in a ring of its
// own. The scheduler asks here which dots those are, and the expander checks the same.
#pragma once

#include "passes/schedule/handover.h"
#include "passes/schedule/producer.h"

// On a dot that the multiplier runs: the slots that its sums have in tensor memory.
#define SUM_SLOTS_ATTRIBUTE "schedule.sum_slots"
// On the arrival that gives such a slot back, and says nothing of the products that still run.
#define RETURNS_SUMS_ATTRIBUTE "returns_sums"

static inline bool is_multiplied_apart(Op dot) { return exists(op_attr(dot, SUM_SLOTS_ATTRIBUTE)); }

// Whether the consumers of an unscheduled loop could work on a dot's sums while the next are made.
bool gains_from_multiplier(const PassRun *run, Op loop);
// Marks the dots of scheduled loops that their multipliers are to run.
void choose_multiplied_dots(const PassRun *run);
// False after an error diagnostic, if a marked dot cannot be run apart.
bool check_multiplier(const PassRun *run, GlobalMemory *memory, const Schedule *schedule);

// Whether the multiplier reads the ring's slots, which then nothing else does.
bool is_read_by_multiplier(const Ring *ring);
// The views from which such a dot loads A, B and any scales.
Values factors_of(Arena *arena, Op dot);
// If the loop only accumulates with the dot, the position of that carried value; else -1.
int position_of_sums(Op dot);
// Of tensor memory, however the dot's loop is scheduled.
int64_t most_columns_for_sums(Op dot);

// expand_multiplier.c

// Adds the multiplier, if any dot is marked, to the fork in whose default region the body is. Its
// rings' waits and releases are still there.
void split_off_multiplier(Arena *arena, Op fork, Block body, Handovers handovers);
