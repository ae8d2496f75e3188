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

#include "analysis/global_memory.h"
#include "analysis/overlap.h"
#include "analysis/user_code.h"
#include "dialects/ops.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/threads.h"

#include <string.h>

// TUNING: bounds on compile time and on the cost of a test, not measured. More accesses through one
// base are remembered as one that may touch anything, and more margins give way to a plain barrier.
enum { MAX_ALIKE = 64, MAX_MARGINS = 8 };

typedef struct Tested {
  Polynomial margin;
  const struct Tested *next;
} Tested;

// An access that a later one may still have to be ordered after.
typedef struct Pending {
  const Footprint *access;
  bool is_unmet;        // No barrier has followed it.
  bool is_unfenced;     // The asynchronous proxy may not see it.
  bool is_in_flight;    // No wait has covered it.
  const Tested *tested; // The margins of the guarded barriers that have followed it.
} Pending;
typedef VEC(Pending) State;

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

// States

static State copied(Planner *o, State state) {
  return (State){arena_copy(o->arena, state.at, state.count, sizeof(Pending)), state.count};
}

static void drop_settled(State *state) {
  int kept = 0;
  FOR_EACH (p, *state)
    if (p->is_unmet || p->is_unfenced || p->is_in_flight) state->at[kept++] = *p;
  state->count = kept;
}

static void absorb(Pending *into, const Pending *other) {
  into->is_unmet |= other->is_unmet;
  into->is_unfenced |= other->is_unfenced;
  into->is_in_flight |= other->is_in_flight;
  if (into->tested != other->tested) into->tested = NULL;
}

// Two paths mostly keep the same accesses in the same order, so each search starts at the last hit.
static void join(Planner *o, State *into, State other) {
  int known = into->count, at = 0;
  FOR_EACH (p, other) {
    int tries = 0;
    while (tries < known && into->at[at].access != p->access) tries++, at = (at + 1) % known;
    if (tries < known) absorb(&into->at[at], p);
    else PUSH(o->arena, *into, *p);
  }
}

static bool is_alike(const Footprint *a, const Footprint *b) {
  Values mine = a->roots.bases, theirs = b->roots.bases;
  return a->effect.action == b->effect.action && a->effect.queue == b->effect.queue &&
         a->roots.is_unknown == b->roots.is_unknown && mine.count == theirs.count &&
         (!mine.count || !memcmp(mine.at, theirs.at, mine.count * sizeof(Value)));
}

// A repeated store needs no entry of its own.
static bool is_same_store(Op a, Op b) {
  return op_kind(a) == OP_TT_STORE && op_kind(b) == OP_TT_STORE &&
         same(tt_store_ptr(a), tt_store_ptr(b)) && same(tt_store_mask(a), tt_store_mask(b));
}

static void remember(Planner *o, State *state, Pending added) {
  FOR_EACH (p, *state)
    if (is_same_store(p->access->op, added.access->op)) {
      absorb(p, &added);
      return;
    }
  int alike = 0;
  FOR_EACH (p, *state) alike += is_alike(p->access, added.access);
  if (alike >= MAX_ALIKE) {
    Footprint *all = NEW(o->arena, Footprint, 1);
    *all = (Footprint){NO_OP, added.access->effect, added.access->roots};
    FOR_EACH (p, *state) {
      if (!is_alike(p->access, all)) continue;
      absorb(&added, p);
      *p = (Pending){p->access};
    }
    drop_settled(state);
    added.access = all;
  }
  PUSH(o->arena, *state, added);
}

static bool is_bulk_store(const Pending *p) { return p->access->effect.queue == BULK_STORE_QUEUE; }

// A copy reads until it is waited for, so a barrier counts only from then on. Which of the bulk
// loads a wait is for is not known.
static void pass_wait(State *state, Effect wait) {
  bool leaves_some = wait.groups_left > 0 || wait.queue == BULK_LOAD_QUEUE;
  FOR_EACH (p, *state) {
    if (!p->is_in_flight || p->access->effect.queue != wait.queue) continue;
    *p = (Pending){p->access, .is_unmet = true, .is_in_flight = leaves_some};
  }
}

static void pass_precaution(Planner *o, State *state, const Precaution *taken) {
  if (taken->waits) pass_wait(state, (Effect){.queue = BULK_STORE_QUEUE});
  if (!taken->fences && !taken->meets && !taken->margins.count) return;
  FOR_EACH (p, *state) {
    p->is_unfenced &= !taken->fences;
    p->is_unmet &= !taken->meets;
    FOR_EACH (margin, taken->margins)
      p->tested = arena_copy(o->arena, &(Tested){*margin, p->tested}, 1, sizeof(Tested));
  }
  drop_settled(state);
}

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

// Whoever starts bulk stores also keeps them apart, but in a cluster each block starts its own.
static bool may_conflict(const Planner *o, const Footprint *earlier, const Footprint *later) {
  bool are_in_line = !o->is_cluster && earlier->effect.queue == BULK_STORE_QUEUE &&
                     later->effect.queue == BULK_STORE_QUEUE;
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
  to->meets |= to->margins.count > MAX_MARGINS;
}

static void order_pair(Planner *o, const Pending *p, const Footprint *later, Op carrier, Op place) {
  Precaution *needed = precaution_at(o, place);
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

static void order_after_pending(Planner *o, State *state, Op op, Visit visit) {
  Footprints accesses = footprints_of(o->memory, op);
  if (!accesses.count) return;
  Op outside = exists(visit.entered) ? visit.entered : op;
  FOR_EACH (later, accesses)
    FOR_EACH (p, *state)
      order_pair(o, p, later, visit.carrier, p->is_in_flight && !is_bulk_store(p) ? op : outside);
  if (exists(visit.entered)) pass_precaution(o, state, precaution_at(o, outside));
  pass_precaution(o, state, precaution_at(o, op));
}

// The kernel's own barriers and releases speak for every base, and for TMA as well.
static void publish(Planner *o, State *state, Op op) {
  Precaution *needed = precaution_at(o, op);
  FOR_EACH (p, *state) {
    needed->waits |= p->is_in_flight && is_bulk_store(p);
    needed->fences |= p->is_unfenced && footprint_writes(p->access);
  }
  pass_precaution(o, state, needed);
}

static bool may_be_written(const Planner *o, Roots roots) {
  FOR_EACH (base, roots.bases)
    if (set_has(&o->written, base->ptr)) return true;
  return o->writes_unknown || (roots.is_unknown && o->writes_any);
}

// Where the walk cannot follow: back to an earlier block, or out to a caller.
static void settle(Planner *o, State *state, Op op) {
  Precaution *needed = precaution_at(o, op);
  FOR_EACH (p, *state)
    if (p->access->effect.action != READS || may_be_written(o, p->access->roots))
      needed->meets |= p->is_unmet || p->is_unfenced || is_bulk_store(p);
  publish(o, state, op);
}

// Ops

// Every thread waits for its block's bulk loads by itself, so only other blocks' leave anything
// behind.
static void record_accesses(Planner *o, State *state, Op op) {
  Footprints accesses = footprints_of(o->memory, op);
  FOR_EACH (f, accesses) {
    AsyncQueue queue = f->effect.queue;
    if (queue == BULK_LOAD_QUEUE && !o->is_cluster) continue;
    if (!may_be_written(o, f->roots) && !loads_copies(f)) continue;
    remember(o, state, (Pending){f, true, o->uses_tma && !queue && !f->effect.by_leader, queue});
  }
}

// What other programs wrote comes in as if the acquiring thread had written it, anywhere.
static void record_import(Planner *o, State *state, bool acquires) {
  static const Footprint IMPORT = {.effect.action = ACQUIRES, .roots.is_unknown = true};
  Pending import = {&IMPORT, acquires, o->uses_tma};
  if (acquires || o->uses_tma) join(o, state, (State){&import, 1});
}

static const Precaution BARRIER = {.meets = true};

static void visit_effects(Planner *o, State *state, Op op, const Step *step, Visit visit) {
  bool meets = op_effect(op, MEETS, IN_GLOBAL_MEMORY).action || op_does(op, RELEASES);
  if (meets) {
    publish(o, state, op);
    pass_precaution(o, state, &BARRIER);
  }
  order_after_pending(o, state, op, visit);
  if (visit.records) record_accesses(o, state, op);
  OpEffects effects = op_effects(op);
  FOR_EACH (effect, effects) {
    if (effect->action == WAITS) pass_wait(state, *effect);
    if (visit.records && (effect->action == ACQUIRES || effect->action == POLLS))
      record_import(o, state, effect->action == ACQUIRES);
  }
  if (step->holds_barrier && !o->is_cluster) pass_precaution(o, state, &BARRIER);
}

static void visit_region(Planner *o, State *state, Region region, Visit visit);

static void visit_body(Planner *o, State *state, Op loop, Visit visit, State *leaving) {
  for (int i = 0; i < region_count(loop); i++) {
    visit_region(o, state, op_region(loop, i), visit);
    if (leaving) join(o, leaving, *state);
  }
}

static void visit_loop(Planner *o, State *state, Op loop, Visit visit) {
  State inside = {0}, leaving = {0};
  if (visit.records) {
    visit_body(o, &inside, loop, visit, &leaving);
    FOR_EACH (p, inside) p->tested = NULL;
    visit_body(o, &inside, loop, (Visit){.carrier = loop}, NULL);
    FOR_EACH (p, leaving) p->tested = NULL;
  }
  State before = copied(o, *state);
  Op entered = exists(visit.entered) ? visit.entered : loop;
  visit_body(o, &before, loop, (Visit){false, visit.carrier, entered}, NULL);
  pass_precaution(o, state, precaution_at(o, entered));
  FOR_EACH (p, before)
    if (p->access->effect.queue && !is_bulk_store(p)) join(o, state, (State){p, 1});
  join(o, state, leaving);
}

static void visit_alternatives(Planner *o, State *state, Op op, Visit visit) {
  State after = {0};
  int concurrent = concurrent_region_count(op);
  for (int i = 0; i < (concurrent ? concurrent : region_count(op)); i++) {
    State branch = copied(o, *state);
    visit_region(o, &branch, concurrent ? concurrent_region(op, i) : op_region(op, i), visit);
    join(o, &after, branch);
  }
  *state = after;
}

static void visit_op(Planner *o, State *state, Op op, Visit visit) {
  const Step *step = &o->steps[flow_start(o->flow, op)->index];
  pass_precaution(o, state, precaution_at(o, op));
  if (step->gets_barrier && !o->is_cluster) pass_precaution(o, state, &BARRIER);
  if (concurrent_region_count(op)) {
    if (o->is_cluster) settle(o, state, op);
    pass_precaution(o, state, &BARRIER);
    visit_alternatives(o, state, op, visit);
    if (o->is_cluster) settle(o, state, op_next(op));
    pass_precaution(o, state, &BARRIER);
  } else if (!is_structured_control(op) || set_has(&o->divergent, op.ptr)) {
    visit_effects(o, state, op, step, visit);
  } else if (op_kind(op) == OP_SCF_FOR || op_kind(op) == OP_SCF_WHILE) {
    visit_loop(o, state, op, visit);
  } else {
    visit_alternatives(o, state, op, visit);
  }
}

// A caller knows what the function touches, but not what it has acquired or left in flight.
static void leave_function(Planner *o, State *state, Op op) {
  if (!set_has(&o->called, tt_func_sym_name(op_parent(op)))) return;
  FOR_EACH (p, *state)
    if (p->is_in_flight || p->access->effect.action == ACQUIRES) {
      settle(o, state, op);
      return;
    }
}

static State *entry_state(Planner *o, Map *entries, Block block) {
  if (!set_has(entries, block.ptr)) map_put(entries, block.ptr, NEW(o->arena, State, 1));
  return map_get(entries, block.ptr);
}

static void visit_region(Planner *o, State *state, Region region, Visit visit) {
  if (!exists(first_block(region)) || (!visit.records && !state->count)) return;
  Map entries = {.arena = o->arena}, visited = {.arena = o->arena};
  State now = *state;
  *state = (State){0};
  FOR_BLOCKS (block, region) {
    if (!same(block, first_block(region))) now = *entry_state(o, &entries, block);
    for (Op op = first_op(block); exists(op) && (visit.records || now.count); op = op_next(op))
      visit_op(o, &now, op, visit);
    Op last = last_op(block);
    if (op_kind(last) == OP_TT_RETURN) leave_function(o, &now, last);
    if (!successor_count(last)) join(o, state, now);
    else set_add(&visited, block.ptr);
    for (int i = 0; i < successor_count(last); i++) {
      Block next = op_successor(last, i);
      if (set_has(&visited, next.ptr)) settle(o, &now, last);
      else join(o, entry_state(o, &entries, next), now);
    }
  }
}

// The module

// Inline assembly can read the thread's number. A barrier under a branch on that would hang.
static void mark_divergence(Planner *o, Op source) {
  Ops waiting = {0};
  if (set_add(&o->divergent, source.ptr)) PUSH(o->arena, waiting, source);
  while (waiting.count) {
    Op op = POP(waiting);
    for (int i = 0; i < result_count(op); i++)
      FOR_USES (use, op_result(op, i)) {
        Op user = use_op(use);
        if (op_kind(user) == OP_SCF_CONDITION) user = op_parent(user);
        bool is_passed_on = op_kind(user) == OP_SCF_FOR && use_index(use) > 2;
        if (!is_tensor(result_type(op, i)) && !is_passed_on && set_add(&o->divergent, user.ptr))
          PUSH(o->arena, waiting, user);
      }
  }
}

static void survey(Planner *o, Op op) {
  if (op_kind(op) == OP_TT_ELEMENTWISE_INLINE_ASM) {
    const char *text = tt_elementwise_inline_asm_asm_string(op);
    if (differs_between_threads(text)) mark_divergence(o, op);
  }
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
               .divergent.arena = arena,
               .written.arena = arena,
               .is_cluster = module_num_ctas(memory->module) > 1};
  Ops ops = ops_under(arena, memory->module);
  FOR_EACH (op, ops) survey(&o, *op);
  FOR_OPS (op, op_body(memory->module, 0))
    if (op_kind(op) == OP_TT_FUNC)
      visit_region(&o, &(State){0}, op_region(op, 0), (Visit){.records = true});
  return o.precautions;
}
