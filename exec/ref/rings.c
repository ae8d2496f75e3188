// The rings of a scheduled loop. The loop runs as its text says, one whole iteration at a time, so
// each ring op also checks that its stage and order would put it after the op that it relies on.
#include "dialects/ttg/timing.h"
#include "exec/ref/cells.h"
#include "exec/ref/walk.h"

typedef struct {
  RingStep step;
  int64_t depth;
  Timing timing;
} RingPlan;

static const char *const NAMES[] = {"acquire", "commit", "wait", "release"};

// Whether the step's op would run after the one that served its slot, `distance` iterations before.
static bool is_scheduled_after(const RingPlan *plan, const RingPlan *earlier, int64_t distance) {
  int64_t trips = plan->timing.stage + distance - earlier->timing.stage;
  if (trips) return trips > 0;
  return plan->timing.order > earlier->timing.order ||
         (plan->timing.order == earlier->timing.order && !distance);
}

// An acquire relies on the release of the ring's last round, and any other op on the one before it.
static bool check_turn(Interpreter *in, const Ring *ring, const RingPlan *plan) {
  RingStep needed = (plan->step + RING_STEP_COUNT - 1) % RING_STEP_COUNT;
  int64_t distance = plan->step == RING_ACQUIRE ? plan->depth : 0;
  if (ring->done[plan->step] < (uint64_t)distance) return true;
  if (ring->done[plan->step] >= ring->done[needed] + (uint64_t)distance)
    return fault_set(&in->worker->fault, FAULT_ASYNC,
                     "ttg.ring_%s finds no slot that a ttg.ring_%s has left for it",
                     NAMES[plan->step], NAMES[needed]);
  const RingPlan *earlier = ring->last[needed]->plan;
  return is_scheduled_after(plan, earlier, distance) ||
         fault_set(&in->worker->fault, FAULT_ASYNC,
                   "ttg.ring_%s at stage %d, order %d would run before its slot's ttg.ring_%s at "
                   "stage %d, order %d",
                   NAMES[plan->step], plan->timing.stage, plan->timing.order, NAMES[needed],
                   earlier->timing.stage, earlier->timing.order);
}

static bool run_ring_step(Interpreter *in, const Step *step) {
  const RingPlan *plan = step->plan;
  Ring *ring = ref_ring_in(in, operand(in, step, 0));
  if (!ring || !check_turn(in, ring, plan)) return false;
  int64_t slot = (int64_t)(ring->done[plan->step]++ % (uint64_t)plan->depth);
  ring->last[plan->step] = step;
  for (int i = 0; i < step->operands.count; i++) {
    const Tensor *buffer = operand(in, step, i);
    int64_t cells = buffer->count / plan->depth;
    Walk walk = run_walk(slot * cells, 1, 0, cells);
    Tensor *view = ref_take(in, buffer, &walk);
    bool is_there = ref_set_slot_state(in, view, (SlotState)(SLOT_ACQUIRED + plan->step));
    if (step->results.count) give(in, step, i, view);
    else release(in, view);
    if (!is_there) return false;
  }
  return true;
}

void ref_decode_ring(Decoder *decoder, Step *step) {
  static const OpKind KINDS[] = {OP_TTG_RING_ACQUIRE, OP_TTG_RING_COMMIT, OP_TTG_RING_WAIT,
                                 OP_TTG_RING_RELEASE};
  for (RingStep i = 0; i < RING_STEP_COUNT; i++) {
    if (step->kind != KINDS[i]) continue;
    RingPlan plan = {i, any_shape_of(operand_type(step->op, 0)).size[0], timing_of(step->op)};
    step->plan = arena_copy(decoder->arena, &plan, 1, sizeof plan);
    step->run = run_ring_step;
  }
}
