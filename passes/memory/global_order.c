// Walks each function with the accesses that no barrier has followed yet, and compares each new
// access with them:
//
//   %x = tt.load %p[i]                  %x = tt.load %p[i]
//   tt.store %p[i], %x          ->      tt.store %p[i], %x      each thread meets its own elements
//   %y = tt.load %p[63 - i]             gpu.barrier
//                                       %y = tt.load %p[63 - i]
//
// A loop's body is walked three times: from nothing; with what that left, as the next iteration
// finds it; and with what came before the loop, for which a barrier before the loop is enough.
#include "passes/memory/global_order.h"

#include "analysis/divergence.h"
#include "analysis/flow.h"
#include "analysis/global_memory.h"
#include "analysis/overlap.h"
#include "dialects/ops.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/threads.h"
#include "passes/memory/pending_accesses.h"

// TUNING: bounds the cost of a test, not measured. More margins give way to a plain barrier.
enum { MAX_MARGINS = 8 };

typedef struct Planner {
  Arena *arena;
  GlobalMemory *memory;
  const Flow *flow;
  const Step *steps;
  Precaution *precautions;
  Map called, divergent;
  Map written; // Bases.
  bool writes_any, writes_unknown, uses_tma, is_cluster;
} Planner;

// A first walk records the accesses that it meets. A second only looks for those that conflict.
typedef struct Visit {
  bool records;
  Op carrier; // The loop that has gone round since the pending accesses.
  Op entered; // The outermost loop that a second walk has entered.
} Visit;

// Conflicts

static Precaution *precaution_at(const Planner *o, Op op) {
  return &o->precautions[flow_start(o->flow, op)->index];
}

// Neither can tell which of them went first.
static bool commute(Op a, Op b) {
  if (op_kind(a) != OP_TT_ATOMIC_RMW || op_kind(b) != OP_TT_ATOMIC_RMW) return false;
  return !op_is_used(a) && !op_is_used(b) && tt_atomic_rmw_atomic_rmw_op(a) != ATOMIC_RMW_EXCH &&
         tt_atomic_rmw_atomic_rmw_op(a) == tt_atomic_rmw_atomic_rmw_op(b) &&
         same(element_type(result_type(a, 0)), element_type(result_type(b, 0)));
}

// A function keeps its own bulk stores apart, but in a cluster each block starts its own.
static bool is_own_bulk_store(const Footprint *f) {
  return f->effect.queue == BULK_STORE_QUEUE && op_kind(f->op) != OP_TT_CALL;
}

static bool may_conflict(const Planner *o, const Footprint *earlier, const Footprint *later) {
  bool are_in_line = !o->is_cluster && is_own_bulk_store(earlier) && is_own_bulk_store(later);
  return (footprint_writes(earlier) || footprint_writes(later)) &&
         roots_may_meet(earlier->roots, later->roots) && !commute(earlier->op, later->op) &&
         !are_in_line && !(earlier->effect.by_leader && later->effect.by_leader);
}

static void add_margin(Planner *o, Precaution *to, const Pending *p, Polynomial margin) {
  for (const Tested *tested = p->tested; tested; tested = tested->next)
    if (polynomial_equal(tested->margin, margin)) return;
  FOR_EACH (known, to->margins)
    if (polynomial_equal(*known, margin)) return;
  PUSH(o->arena, to->margins, margin);
  to->meets |= to->margins.count > MAX_MARGINS || o->memory->tells_threads_apart;
}

// Whether each thread's own elements of the condition are those for its part of the access.
static bool guards_own_elements(Op assertion, const Footprint *access) {
  if (!exists(assertion) || !access->has_address) return false;
  Type checked = operand_type(assertion, 0), pointers = type_of(access->effect.on);
  if (!is_tensor(pointers) || !same(encoding_of(checked), encoding_of(pointers))) return false;
  for (int dim = 0; dim < rank_of(checked); dim++)
    if (dim_size(checked, dim) != 1 && dim_size(checked, dim) != dim_size(pointers, dim))
      return false;
  return true;
}

static void order_pair(Planner *o, const Pending *p, const Footprint *later, Op carrier, Op place) {
  Precaution *needed = precaution_at(o, place);
  if (p->access->effect.action == CHECKS) {
    needed->meets |= p->is_unmet && !guards_own_elements(p->access->op, later);
    return;
  }
  bool waits = p->is_in_flight && is_bulk_store(p);
  bool fences = p->is_unfenced && later->effect.proxy == PROXY_ASYNC;
  needed->meets = needed->meets || (p->is_unmet && may_replace_copies(o->memory, p->access, later));
  if (!(waits || fences || (p->is_unmet && !needed->meets)) || !may_conflict(o, p->access, later))
    return;
  Overlap overlap = overlap_of(o->memory, &(AccessPair){p->access, later, carrier, place, true});
  needed->waits |= waits;
  needed->fences |= fences;
  needed->meets |= overlap.is_possible;
  FOR_EACH (margin, overlap.margins) add_margin(o, needed, p, *margin);
}

static void order_after_pending(Planner *o, Pendings *state, Op op, Visit visit) {
  Footprints accesses = footprints_of(o->memory, op);
  if (!accesses.count) return;
  Op outside = exists(visit.entered) ? visit.entered : op;
  FOR_EACH (later, accesses)
    FOR_EACH (p, *state)
      order_pair(o, p, later, visit.carrier, p->is_in_flight && !is_bulk_store(p) ? op : outside);
  if (exists(visit.entered)) pending_pass_precaution(o->arena, state, precaution_at(o, outside));
  pending_pass_precaution(o->arena, state, precaution_at(o, op));
}

// The kernel's own barriers and releases speak for every base, and for TMA as well.
static void publish(Planner *o, Pendings *state, Op op) {
  Precaution *needed = precaution_at(o, op);
  FOR_EACH (p, *state) {
    needed->waits |= p->is_in_flight && is_bulk_store(p);
    needed->fences |= p->is_unfenced && footprint_writes(p->access);
  }
  pending_pass_precaution(o->arena, state, needed);
}

static bool may_be_written(const Planner *o, Roots roots) {
  FOR_EACH (base, roots.bases)
    if (set_has(&o->written, base->ptr)) return true;
  return o->writes_unknown || (roots.is_unknown && o->writes_any);
}

// Where the walk cannot follow: back to an earlier block, or out to a caller.
static void settle(Planner *o, Pendings *state, Op op) {
  Precaution *needed = precaution_at(o, op);
  FOR_EACH (p, *state)
    if (p->access->effect.action != READS || may_be_written(o, p->access->roots))
      needed->meets |= p->is_unmet || p->is_unfenced || is_bulk_store(p);
  publish(o, state, op);
}

// Ops

// Every thread waits for its block's bulk loads by itself, so only other blocks' leave anything
// behind.
static void record_accesses(Planner *o, Pendings *state, Op op) {
  Footprints accesses = footprints_of(o->memory, op);
  FOR_EACH (f, accesses) {
    AsyncQueue queue = f->effect.queue;
    if (queue == BULK_LOAD_QUEUE && !o->is_cluster) continue;
    if (!may_be_written(o, f->roots) && !loads_copies(f)) continue;
    pending_add(o->arena, state,
                (Pending){f, true, o->uses_tma && !queue && !f->effect.by_leader, queue});
  }
}

// A thread tests only its own elements. Another must not fault on a bad one before that is
// reported.
static void record_assertion(Planner *o, Pendings *state, Op op) {
  if (op_kind(op) != OP_TT_ASSERT || element_count(operand_type(op, 0)) == 1) return;
  Footprint *check = NEW(o->arena, Footprint, 1);
  *check = (Footprint){op, {.action = CHECKS}};
  pending_add(o->arena, state, (Pending){check, .is_unmet = true});
}

// What other programs wrote comes in as if the acquiring thread had written it, anywhere.
static void record_import(Planner *o, Pendings *state, bool acquires) {
  static const Footprint IMPORT = {.effect.action = ACQUIRES, .roots.is_unknown = true};
  Pending import = {&IMPORT, acquires, o->uses_tma};
  if (acquires || o->uses_tma) pending_join(o->arena, state, (Pendings){&import, 1});
}

static const Precaution BARRIER = {.meets = true};

static bool publishes(Op op) {
  return op_effect(op, MEETS, IN_GLOBAL_MEMORY).action || op_does(op, RELEASES);
}

static bool publishes_or_calls(Op op) { return publishes(op) || op_kind(op) == OP_TT_CALL; }

static bool calls_what_may_publish(Planner *o, Op op) {
  return op_kind(op) == OP_TT_CALL &&
         any_op_under(o->arena, callee_of(o->memory, op), publishes_or_calls);
}

static void visit_effects(Planner *o, Pendings *state, Op op, const Step *step, Visit visit) {
  if (publishes(op) || calls_what_may_publish(o, op)) publish(o, state, op);
  if (publishes(op)) pending_pass_precaution(o->arena, state, &BARRIER);
  order_after_pending(o, state, op, visit);
  if (visit.records) {
    record_accesses(o, state, op);
    record_assertion(o, state, op);
  }
  OpEffects effects = op_effects(op);
  FOR_EACH (effect, effects) {
    if (effect->action == WAITS) pending_pass_wait(state, *effect);
    if (visit.records && (effect->action == ACQUIRES || effect->action == POLLS))
      record_import(o, state, effect->action == ACQUIRES);
  }
  if (step->holds_barrier && !o->is_cluster) pending_pass_precaution(o->arena, state, &BARRIER);
}

static void visit_region(Planner *o, Pendings *state, Region region, Visit visit);

static void visit_body(Planner *o, Pendings *state, Op loop, Visit visit, Pendings *leaving) {
  for (int i = 0; i < region_count(loop); i++) {
    visit_region(o, state, op_region(loop, i), visit);
    if (leaving) pending_join(o->arena, leaving, *state);
  }
}

static void visit_loop(Planner *o, Pendings *state, Op loop, Visit visit) {
  Pendings inside = {0}, leaving = {0};
  if (visit.records) {
    visit_body(o, &inside, loop, visit, &leaving);
    FOR_EACH (p, inside) p->tested = NULL;
    visit_body(o, &inside, loop, (Visit){.carrier = loop}, NULL);
    FOR_EACH (p, leaving) p->tested = NULL;
  }
  Pendings before = pending_copy(o->arena, *state);
  Op entered = exists(visit.entered) ? visit.entered : loop;
  visit_body(o, &before, loop, (Visit){false, visit.carrier, entered}, NULL);
  pending_pass_precaution(o->arena, state, precaution_at(o, entered));
  FOR_EACH (p, before)
    if (p->access->effect.queue && !is_bulk_store(p))
      pending_join(o->arena, state, (Pendings){p, 1});
  pending_join(o->arena, state, leaving);
}

static void visit_alternatives(Planner *o, Pendings *state, Op op, Visit visit) {
  Pendings after = {0};
  int concurrent = concurrent_region_count(op);
  for (int i = 0; i < (concurrent ? concurrent : region_count(op)); i++) {
    Pendings branch = pending_copy(o->arena, *state);
    visit_region(o, &branch, concurrent ? concurrent_region(op, i) : op_region(op, i), visit);
    pending_join(o->arena, &after, branch);
  }
  *state = after;
}

// A thread can wait only for the bulk stores that it started, so that is done before the fork.
static void visit_fork(Planner *o, Pendings *state, Op fork, Visit visit) {
  if (o->is_cluster) settle(o, state, fork);
  pending_pass_precaution(o->arena, state, &BARRIER);
  if (!exists(visit.entered)) {
    Pendings before = pending_copy(o->arena, *state);
    visit_alternatives(o, &before, fork, (Visit){false, visit.carrier, fork});
    pending_pass_precaution(o->arena, state, precaution_at(o, fork));
  }
  visit_alternatives(o, state, fork, visit);
  if (o->is_cluster) settle(o, state, op_next(fork));
  pending_pass_precaution(o->arena, state, &BARRIER);
}

static void visit_op(Planner *o, Pendings *state, Op op, Visit visit) {
  const Step *step = &o->steps[flow_start(o->flow, op)->index];
  pending_pass_precaution(o->arena, state, precaution_at(o, op));
  if (step->gets_barrier && !o->is_cluster) pending_pass_precaution(o->arena, state, &BARRIER);
  if (concurrent_region_count(op)) {
    visit_fork(o, state, op, visit);
  } else if (!is_structured_control(op) || set_has(&o->divergent, op.ptr)) {
    visit_effects(o, state, op, step, visit);
  } else if (is_loop(op)) {
    visit_loop(o, state, op, visit);
  } else {
    visit_alternatives(o, state, op, visit);
  }
}

// A caller knows what the function touches, but not what it has acquired, checked or left in
// flight.
static void leave_function(Planner *o, Pendings *state, Op op) {
  if (!set_has(&o->called, tt_func_sym_name(op_parent(op)))) return;
  FOR_EACH (p, *state) {
    Action action = p->access->effect.action;
    if (!p->is_in_flight && action != ACQUIRES && action != CHECKS) continue;
    settle(o, state, op);
    return;
  }
}

static Pendings *entry_state(Planner *o, Map *entries, Block block) {
  if (!set_has(entries, block.ptr)) map_put(entries, block.ptr, NEW(o->arena, Pendings, 1));
  return map_get(entries, block.ptr);
}

static void visit_region(Planner *o, Pendings *state, Region region, Visit visit) {
  if (!exists(first_block(region)) || (!visit.records && !state->count)) return;
  Map entries = {.arena = o->arena}, visited = {.arena = o->arena};
  Pendings now = *state;
  *state = (Pendings){0};
  FOR_BLOCKS (block, region) {
    if (!same(block, first_block(region))) now = *entry_state(o, &entries, block);
    for (Op op = first_op(block); exists(op) && (visit.records || now.count); op = op_next(op))
      visit_op(o, &now, op, visit);
    Op last = last_op(block);
    if (op_kind(last) == OP_TT_RETURN) leave_function(o, &now, last);
    if (!successor_count(last)) pending_join(o->arena, state, now);
    else set_add(&visited, block.ptr);
    for (int i = 0; i < successor_count(last); i++) {
      Block next = op_successor(last, i);
      if (set_has(&visited, next.ptr)) settle(o, &now, last);
      else pending_join(o->arena, entry_state(o, &entries, next), now);
    }
  }
}

// The module

static void survey(Planner *o, Op op) {
  if (region_count(op)) return;
  Footprints accesses = footprints_of(o->memory, op);
  FOR_EACH (f, accesses) {
    o->uses_tma |= f->effect.proxy == PROXY_ASYNC;
    if (!footprint_writes(f)) continue;
    o->writes_any = true;
    o->writes_unknown |= f->roots.is_unknown;
    FOR_EACH (base, f->roots.bases) set_add(&o->written, base->ptr);
  }
}

Precaution *order_global_accesses(GlobalMemory *memory, const Flow *flow, const Step *steps) {
  Arena *arena = memory->arena;
  Planner o = {arena,
               memory,
               flow,
               steps,
               NEW(arena, Precaution, flow->points.count),
               called_functions(arena, memory->module),
               divergent_ops(arena, memory->module),
               .written.arena = arena,
               .is_cluster = module_num_ctas(memory->module) > 1};
  Ops ops = ops_under(arena, memory->module);
  FOR_EACH (op, ops) survey(&o, *op);
  FOR_OPS (op, op_body(memory->module, 0))
    if (op_kind(op) == OP_TT_FUNC)
      visit_region(&o, &(Pendings){0}, op_region(op, 0), (Visit){.records = true});
  return o.precautions;
}
