// What --schedule-loops decides for a loop before it changes any, and the steps that write that
// down.
#pragma once

#include "analysis/alignment.h"
#include "gpu/shared_access.h"
#include "passes/schedule/producer.h"
#include "passes/schedule/running_ahead.h"
#include "passes/schedule/schedule.h"

typedef enum Carrier { BY_CP_ASYNC, BY_TMA, BY_PRODUCER } Carrier;

// A load whose tiles go through a ring, or with BY_PRODUCER the op that computes them from loads.
typedef struct Copy {
  Op load;
  Carrier carrier;
  Swizzle swizzle;   // Of its slots.
  int width;         // The elements that one cp.async moves.
  bool may_be_dense; // See copy_dense_tiles.h.
  bool is_tight;     // It has a slot fewer, and refills each as soon as the iteration has read it.
} Copy;
typedef VEC(Copy) Copies;

// The ops that run for the iteration that is some number ahead.
typedef struct Layer {
  Ops loads;       // Whose results are carried in registers to the layer below.
  LoopSlice slice; // Those, any copies, and what they need.
} Layer;

// What the whole kernel allows of any loop's producer.
typedef struct ProducerLimits {
  bool may_add_threads;
  int fewest_registers; // That each thread must have at the launch.
  int forks_left;       // Each producer takes one.
  KernelTraits traits;
} ProducerLimits;

typedef struct Plan {
  Op loop;
  int stages;           // The slots of a ring, whose copies run one iteration fewer ahead.
  bool is_recurrence;   // It is pipelined unasked, and only through registers: see recurrence.h.
  Ops loads;            // All that may run ahead and are worth it.
  Ops held;             // Those that a store holds back, unless a test clears them.
  const char *obstacle; // Why some load, or every one, must stay; null if none must.
  Copies copies;
  bool is_flattened;
  ProducerLimits limits;
  int producer_warps, producer_registers; // 0 without a producer, and without a budget for it.
  int64_t registers_to_load;   // That the consumers then need for the loads that are left to them.
  Layer layers[MAX_STAGE + 1]; // By their lead. The loop's own iteration has none.
  int deepest;                 // The greatest lead.
} Plan;
typedef VEC(Plan *) Plans;

static inline int slot_count(const Plan *plan, const Copy *copy) {
  return plan->stages - copy->is_tight;
}

// plan_loads.c

Hazards planned_hazards(GlobalMemory *memory, const Plan *plan);
// Sets `loads`, `held` and `obstacle`.
void choose_loads(GlobalMemory *memory, Plan *plan, bool every_load);
// Sets `layers`, once the copies are settled.
void plan_layers(Arena *arena, const Alignments *alignments, Plan *plan);

// plan_copies.c

// Sets `copies`, but to none of the loads in `kept`.
void choose_copies(const PassRun *run, const Alignments *alignments, Plan *plan,
                   const LoopSlice *kept);
// Whether the threads read the copy's slots themselves, and are done with each within an iteration.
bool can_be_tight(const Copy *copy);
// For the addresses of the loads that the copies leave to the loop's own threads.
int64_t registers_to_load(Arena *arena, const Alignments *alignments, const Plan *plan);
// The copies' loads, with all that they depend on.
LoopSlice copied_slice(Arena *arena, const Plan *plan);

// plan_producers.c

ProducerLimits producer_limits(const PassRun *run);
// Whether the loop, or one around it, has tl.range(warp_specialize=True), on a target that can.
bool asks_for_producer(const PassRun *run, const ProducerLimits *limits, Op loop);
// Sets `producer_warps`, and may flatten the loop and change its copies to suit.
void choose_producer(const PassRun *run, GlobalMemory *memory, Plan *plan);
// Once the slots are fitted, and leave room for so many blocks: drops the producers that can no
// longer be had, and shares out the registers.
void settle_producers(const PassRun *run, GlobalMemory *memory, Plans plans, int blocks);
// The shared memory that a producer needs besides the slots.
int64_t producer_bytes(Arena *arena, const Plan *plan);
// Whether the producer computes any of these tiles.
bool computes_any(Copies copies);
// Whether the consumers compute an operand of a wgmma: from a slot, or from another dot's result.
bool computes_operands(const PassRun *run, Op loop);

// share_registers.c

int fewest_launch_registers(const PassRun *run);
// With budgets, and so many blocks on a multiprocessor.
bool has_registers_for_producer(Arena *arena, const Plan *plan, int blocks);
// The same, with budgets or without.
bool fits_with_producer(Arena *arena, const Plan *plan, int blocks);
// Sets each `producer_registers`, and the module's limit, to keep as many of the blocks as it can.
void share_out_registers(const PassRun *run, Plans served, int blocks);

// fit_slots.c

// Takes stages, copies and flattening from the plans until the module's shared memory fits. Inner
// loops come before outer ones, and are the last to lose anything. Returns how many
// blocks a multiprocessor then has shared memory for.
int fit_slots(const PassRun *run, Plans plans);

// write_stages.c

// Gives each layer ops of its own, with their stage, and makes the ring. Replaces the plan's loop.
// Returns the ring, which has no stores if there are no copies.
Ring write_stages(Arena *arena, Plan *plan);
// Makes a ring of its own for the buffers that `leaves` marks, which must be some but not all.
Ring split_ring(Arena *arena, Ring *ring, const bool *leaves);

// write_order.c

// Gives every op its order and its partition, and places the waits of dots.
void write_order(const PassRun *run, const Plan *plan, Ring ring);
// Moves the reads of a dot's operands to just before it, where they can go, and returns the first.
Op gather_reads(Op dot);
// Puts the ops from `first` to before `end` in the second partition.
void set_partition(Op first, Op end);
// Puts a wait between the dot and its users, so many stages after it.
Op add_wait(Arena *arena, Op dot, int stages_later);

// write_handovers.c

// Such a slot is released within its iteration, so the dot cannot be left running into the next.
bool shares_slot_with_later_op(const Ring *ring, Op dot);
// For a loop with a producer. First edits the text, and returns what is then to be moved.
typedef struct Handing Handing;
Handing *write_handovers(const PassRun *run, Op loop, Ring ring, Op deferred);
void order_handovers(const Handing *handing);
