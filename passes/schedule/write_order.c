// Orders the ops within a trip of a loop whose stages are written. There are three outcomes:
//
//   plain                     a dot in flight           staggered
//
//   wait for the slot         wait for the slot         start the first dot; wait for later slots
//   refill the last one       start the dot             ---
//   read it and multiply      wait for the last dot     refill its slot; wait for it; the softmax
//                             refill its slot           ---
//                                                       refill the second dot's slot; that dot
//
// A tight ring has no slot to spare, so it is refilled at the end of the trip that reads it. A
// plain loop with work before its first wgmma refills under its last. The ops are moved into the
// order, numbered, and put back as the text had them.
#include "analysis/scratch.h"
#include "dialects/tt/scaled_dot.h"
#include "ir/rewrite.h"
#include "passes/layout/sink.h"
#include "passes/schedule/plan.h"
#include "passes/schedule/plan_staggering.h"
#include "passes/schedule/wgmma.h"

static int stage_of(Op op) { return timing_of(op).stage; }

static void set_stage(Op op, int stage) { set_timing(op, (Timing){stage}); }

Op add_wait(Arena *arena, Op dot, int stages_later) {
  Builder b = builder_after(arena, dot);
  Op wait = wait_before_use(&b, op_result(dot, 0));
  set_stage(wait, stage_of(dot) + stages_later);
  return wait;
}

// Plain

// Loads into registers come first, so that they are on their way during the wait.
static void wait_before_refilling(const Ring *ring) {
  Op first = ring->acquire;
  for (Op op = op_next(ring->commit), next; !same(op, ring->wait); op = next) {
    next = op_next(op);
    if (!is_ring_op(op)) move_before(op, first);
  }
  move_before(ring->wait, first);
}

// The next tile's load goes after this tile's last use, where it can take the same registers, if
// its latency is still hidden: by a dot that follows, or by the whole trip if it only gives an
// address.
static void delay_until_consumed(Op load, int last_stage) {
  Op last = load;
  bool is_hidden = true;
  FOR_USES (use, op_result(load, 0)) {
    Op user = op_ancestor_in(use_op(use), op_block(load));
    if (op_is_terminator(user) || stage_of(user) == stage_of(load)) return;
    if (op_is_before(last, user)) last = user;
    is_hidden &= stage_of(user) < last_stage;
  }
  for (Op later = op_next(last); exists(later); later = op_next(later)) is_hidden |= is_dot(later);
  if (is_hidden && !same(last, load)) move_after(load, last);
}

// Tight

static void refill_on_release(const Ring *ring) {
  move_after(ring->commit, ring->release);
  move_before(ring->acquire, ring->commit);
  FOR_EACH (store, ring->stores) move_before(*store, ring->commit);
}

// The addresses are worked out there too, so that they hold no registers across the dots.
static void bring_addresses(const Ring *ring) {
  FOR_EACH (store, ring->stores) move_before(load_behind(*store), *store);
  for (Op op = op_previous(ring->acquire), next; exists(op); op = next) {
    next = op_previous(op);
    if (stage_of(op) == stage_of(ring->acquire) && op_has_no_effects(op) && op_is_used(op))
      move_before(op, op_ancestor_in(latest_place(op), op_block(op)));
  }
}

static void refill_last(const Ring *ring) {
  refill_on_release(ring);
  bring_addresses(ring);
}

// Returns the ring of the tight copies, and leaves the others in `ring`. Either may be empty.
static Ring take_tight_ring(Arena *arena, const Plan *plan, Ring *ring) {
  bool *is_tight = NEW(arena, bool, plan->copies.count);
  int count = 0;
  for (int i = 0; i < plan->copies.count; i++) count += is_tight[i] = plan->copies.at[i].is_tight;
  if (!count) return (Ring){0};
  if (count < plan->copies.count) return split_ring(arena, ring, is_tight);
  Ring whole = *ring;
  *ring = (Ring){0};
  return whole;
}

// Under the last dot

static bool is_of_ring(const Ring *ring, Op op) {
  return is_ring_op(op) || (ring->stores.count && stage_of(op) == stage_of(ring->acquire));
}

// Whether the op keeps a later dot from starting. A load for a later trip is not waited for, but
// its registers crowd those of an operand that is computed.
static bool holds_up(const Plan *plan, Op op, WgmmaForm dot) {
  if (op_kind(op) == OP_TT_LOAD && stage_of(op) < plan->deepest)
    return !is_memdesc(type_of(dot.left));
  return op_kind(op) != OP_TTG_LOCAL_LOAD && (!op_has_no_effects(op) || scratch_bytes(op));
}

// Copies that the first dot follows directly go among its steps. Others would hold up the trip, and
// start while its last dot runs, if they are still a whole trip ahead from there.
static Op dot_to_refill_under(const PassRun *run, const Plan *plan, const Ring *ring) {
  if (!ring->stores.count || !ring->has_groups || plan->stages < 3) return NO_OP;
  Ops dots = {0};
  FOR_OPS (op, op_body(plan->loop, 0))
    if (wgmma_form(op, run->target).is_async) PUSH(run->arena, dots, op);
  if (!dots.count) return NO_OP;
  WgmmaForm first = wgmma_form(dots.at[0], run->target);
  for (Op op = op_previous(dots.at[0]); exists(op); op = op_previous(op))
    if (!is_of_ring(ring, op) && holds_up(plan, op, first)) return LAST(dots);
  return NO_OP;
}

static void refill_before(const Ring *ring, Op wait) {
  move_before(ring->acquire, wait);
  FOR_EACH (store, ring->stores) move_before(*store, wait);
  move_before(ring->commit, wait);
  bring_addresses(ring);
}

// A dot in flight

// The dot that the loop only accumulates with, and that nothing but the ring disturbs. Registers of
// its A could not be written again while the last iteration's dot reads them.
static Op dot_to_leave_in_flight(const PassRun *run, Op loop, const Ring *ring) {
  Op dot = NO_OP;
  FOR_OPS (op, op_body(loop, 0)) {
    if (is_of_ring(ring, op) || !disturbs_running_dot(run->arena, op, run->target)) continue;
    WgmmaForm form = wgmma_form(op, run->target);
    if (exists(dot) || !form.is_async || !is_memdesc(type_of(form.left)) ||
        accumulator_position(dot_addend(op), op_result(op, 0)) < 0)
      return NO_OP;
    dot = op;
  }
  return dot;
}

static void release_after(const Ring *ring, Op wait) {
  move_after(ring->release, wait);
  set_stage(ring->release, stage_of(wait));
  refill_on_release(ring);
}

// Staggered

// A read brings along the views that it is made through.
static void move_read(Op read, Op place) {
  Op view = defined_by(op_operand(read, 0), OP_TTG_MEMDESC_TRANS);
  if (exists(view) && same(op_block(view), op_block(place)) && op_is_before(place, view))
    move_read(view, place);
  move_before(read, place);
}

// A dot becomes a wgmma only if nothing comes between the reads of its operands and itself.
Op gather_reads(Op dot) {
  Op first = dot;
  for (int i = operand_count(dot) - 1; i >= 0; i--) {
    Op read = i == DOT_ACCUMULATOR ? NO_OP : defined_by(op_operand(dot, i), OP_TTG_LOCAL_LOAD);
    if (!exists(read) || !same(op_block(read), op_block(dot)) || !same(latest_place(read), dot))
      continue;
    move_before(read, first);
    first = read;
  }
  return first;
}

typedef struct Staggering {
  Turns turns;
  Ops stores;       // Of all rings, in the order of `turns.phases`.
  Ring early, late; // With cp.async, the tiles of PHASE_AFTER form a group of their own.
  Op first_wait, second_wait;
} Staggering;

// Returns the first store that it moves, or else `place`.
static Op move_stores(const Staggering *s, Phase phase, bool is_read, Op place) {
  Op first = place;
  for (int i = s->stores.count - 1; i >= 0; i--) {
    if (s->turns.phases[i] != phase || s->turns.is_read[i] != is_read) continue;
    move_before(s->stores.at[i], first);
    first = s->stores.at[i];
  }
  return first;
}

static Staggering prepare_turns(Arena *arena, Turns turns, Ring ring) {
  Staggering s = {turns, ring.stores, ring};
  s.first_wait = add_wait(arena, turns.first, 0);
  s.second_wait = add_wait(arena, turns.second, 0);
  if (!ring.has_groups) return s;
  bool *is_late = NEW(arena, bool, ring.stores.count);
  int late = 0;
  for (int i = 0; i < ring.stores.count; i++) late += is_late[i] = turns.phases[i] == PHASE_AFTER;
  if (late == ring.stores.count) {
    s.late = ring;
    s.early = (Ring){0};
  } else if (late) {
    s.late = split_ring(arena, &s.early, is_late);
  }
  return s;
}

// The views that are made of its results come along.
static void move_wait(Op op, Op place) {
  move_before(op, place);
  for (int i = 0; i < result_count(op); i++)
    FOR_USES (use, op_result(op, i))
      if (op_kind(use_op(use)) == OP_TTG_MEMDESC_TRANS && op_is_before(use_op(use), op))
        move_wait(use_op(use), place);
}

void set_partition(Op first, Op end) {
  for (Op op = first; !same(op, end); op = op_next(op))
    set_timing(op, (Timing){stage_of(op), .partition = 1});
}

// The halves are one barrier apart, so two must lie between accesses that race. Each slot is
// refilled in the phase in which the slot before it was last read, and a cp.async is waited for
// before the cut: a trip early if the next trip starts by reading it.
static void take_turns(const Staggering *s) {
  const Ring *early = &s->early, *late = &s->late;
  bool has_groups = early->has_groups || late->has_groups;
  Op opening = NO_OP, closing = NO_OP;
  FOR_EACH (dot, s->turns.dots) {
    Op start = gather_reads(*dot);
    if (!exists(opening)) opening = start;
    if (same(*dot, s->turns.second)) closing = start;
  }
  move_stores(s, PHASE_BEFORE, false, opening);
  move_stores(s, PHASE_BEFORE, true, s->first_wait);
  FOR_EACH (read, s->turns.reads) move_read(*read, s->first_wait);
  if (early->has_groups) {
    move_before(early->wait, s->first_wait);
    set_stage(early->wait, stage_of(early->wait) - 1);
  }
  if (late->has_groups) move_wait(late->wait, s->first_wait);
  Op cut = move_stores(s, PHASE_CUT, false, s->first_wait);
  if (early->has_groups) move_before(early->commit, s->first_wait);
  if (early->has_groups && same(cut, s->first_wait)) cut = early->commit;
  set_partition(cut, closing);

  // cp.async goes among the dot's steps, and TMA's few instructions after them.
  Op refill = has_groups ? closing : s->second_wait;
  move_stores(s, PHASE_AFTER, false, refill);
  if (late->has_groups) move_before(late->commit, refill);
  if (has_groups) return;
  move_before(early->commit, refill);
  move_before(early->acquire, early->wait);
}

// Numbering

// Ops share a number while they are of one stage and partition, and follow the text.
static void number_ops(Arena *arena, Block body, Ops text) {
  Map lines = {.arena = arena};
  FOR_EACH (op, text) map_put(&lines, op->ptr, op);
  Timing last = {.order = -1};
  const Op *last_line = NULL;
  FOR_OPS (op, body) {
    if (op_is_terminator(op)) break;
    const Op *line = map_get(&lines, op.ptr);
    Timing timing = timing_of(op);
    timing.order = last.order + (!last_line || line < last_line || timing.stage != last.stage ||
                                 timing.partition != last.partition);
    set_timing(op, timing);
    last = timing;
    last_line = line;
  }
  FOR_EACH (op, text) move_before(*op, last_op(body));
}

static Ops text_of(Arena *arena, Op loop) {
  Ops text = {0};
  FOR_OPS (op, op_body(loop, 0))
    if (!op_is_terminator(op)) PUSH(arena, text, op);
  return text;
}

// Both return the body as its text has it.

static Ops order_own_refills(const PassRun *run, const Plan *plan, Ring ring, Op deferred) {
  Op loop = plan->loop;
  Ring tight = take_tight_ring(run->arena, plan, &ring);
  Turns turns =
      exists(deferred) || tight.stores.count ? (Turns){0} : choose_turns(run, loop, &ring);
  Staggering staggering =
      exists(turns.first) ? prepare_turns(run->arena, turns, ring) : (Staggering){0};
  if (exists(turns.first))
    ring = exists(staggering.early.wait) ? staggering.early : staggering.late;
  Op last = exists(deferred) || exists(turns.first) ? NO_OP : dot_to_refill_under(run, plan, &ring);
  Op last_wait = exists(last) ? add_wait(run->arena, last, 0) : NO_OP;
  Ops text = text_of(run->arena, loop);
  if (ring.stores.count) wait_before_refilling(&ring);
  if (exists(last)) refill_before(&ring, last_wait);
  if (ring.stores.count && exists(deferred)) release_after(&ring, deferred);
  if (ring.stores.count && tight.stores.count) move_after(tight.wait, ring.wait);
  if (tight.stores.count) refill_last(&tight);
  if (exists(turns.first)) take_turns(&staggering);
  return text;
}

static Ops order_beside_producer(const PassRun *run, const Plan *plan, Ring ring, Op deferred) {
  Op loop = plan->loop;
  int last_stage = stage_of(ring.wait);
  const Handing *handing = write_handovers(run, loop, ring, deferred);
  Ops text = text_of(run->arena, loop);
  order_handovers(handing);
  // The producer keeps no step with the others, but a slot is only ever filled after its release.
  FOR_EACH (op, text)
    if (stage_of(*op) < last_stage && (is_ring_op(*op) || op_kind(*op) == OP_TTG_LOCAL_STORE))
      move_before(*op, last_op(op_body(loop, 0)));
  return text;
}

void write_order(const PassRun *run, const Plan *plan, Ring ring) {
  Op loop = plan->loop, dot = dot_to_leave_in_flight(run, loop, &ring);
  if (exists(dot) && has_producer(loop) && shares_slot_with_later_op(&ring, dot)) dot = NO_OP;
  Op deferred = exists(dot) ? add_wait(run->arena, dot, 1) : NO_OP;
  Ops text =
      (has_producer(loop) ? order_beside_producer : order_own_refills)(run, plan, ring, deferred);
  bool takes_turns = false;
  FOR_EACH (op, text) {
    if (op_kind(*op) == OP_TT_LOAD && stage_of(*op) < plan->deepest)
      delay_until_consumed(*op, plan->deepest);
    takes_turns |= timing_of(*op).partition;
  }
  number_ops(run->arena, op_body(loop, 0), text);
  if (run->remarks && takes_turns)
    report(op_loc(loop), SEVERITY_REMARK, "two halves of the warps take turns at its dots");
}
