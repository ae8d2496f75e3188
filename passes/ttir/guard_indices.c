// Signed division rounds toward zero, so `(pid * 1024 + arange(0, 1024)) % 96` ascends in runs only
// while the product has not wrapped below zero. No proof of that is to be had, so it is tested:
//
//   x = load(p + (pid * 1024 + arange) % 96)
//
// becomes
//
//   if pid <= LIMIT:  x = load(p + (min(pid, LIMIT) * 1024 + arange) % 96)      16 bytes at a time
//   else:             x = load(p + (pid * 1024 + arange) % 96)                  element by element
//
// The analysis runs as it is and as if the limits held. Only ops that gain by them are repeated.
#include "analysis/fact_rules.h"
#include "analysis/flow.h"
#include "analysis/rare_paths.h"
#include "analysis/user_code.h"
#include "dialects/ops.h"
#include "dialects/tt/scaled_dot.h"
#include "passes/list.h"
#include "passes/loops.h"
#include "passes/ttir/fast_path.h"
#include "passes/ttir/index_limits.h"
#include "utils/bits.h"

// TUNING: bounds the search from an op back to its scalars.
enum { MAX_SLICE = 512 };

typedef struct Guard {
  Stretch stretch;
  Values scalars;
} Guard;

typedef struct Guarding {
  Arena *arena;
  const Alignments *proved, *supposed;
  Flow flow;
  Supposition given;
  VEC(Guard) guards; // In the order of the text; none holds another.
} Guarding;

// What a value is computed from. For one that a loop carries, that is what enters the loop.
static Values inputs_of(const Guarding *g, Value value) {
  Op op = op_that_computes(value);
  if (op_kind(op) == OP_SCF_FOR) return values_slice(op_operands(g->arena, op), 0, 2);
  if (exists(op)) return region_count(op) ? (Values){0} : op_operands(g->arena, op);
  bool is_carried =
      !exists(defining_op(value)) && op_kind(block_parent(value_block(value))) == OP_SCF_FOR;
  return is_carried ? flow_sources(g->arena, &g->flow, value) : (Values){0};
}

static void note_if_dependent(Guarding *g, Value value) {
  bool depends = map_get(&g->given.limits, value.ptr);
  Values inputs = inputs_of(g, value);
  FOR_EACH (input, inputs) depends |= set_has(&g->given.dependents, input->ptr);
  if (depends) set_add(&g->given.dependents, value.ptr);
}

static void find_dependents(Guarding *g, Ops ops) {
  Values values = values_defined_by(g->arena, ops);
  FOR_EACH (value, values) note_if_dependent(g, *value);
}

// The limited scalars that reach the op; none if they are too far away.
static Values scalars_behind(const Guarding *g, Op op) {
  Values waiting = op_operands(g->arena, op), scalars = {0};
  Map seen = {.arena = g->arena};
  while (waiting.count) {
    Value value = waiting.at[--waiting.count];
    if (!set_has(&g->given.dependents, value.ptr) || !set_add(&seen, value.ptr)) continue;
    if (seen.count > MAX_SLICE) return (Values){0};
    if (map_get(&g->given.limits, value.ptr)) {
      PUSH(g->arena, scalars, value);
      continue;
    }
    Values inputs = inputs_of(g, value);
    FOR_EACH (input, inputs) PUSH(g->arena, waiting, *input);
  }
  return scalars;
}

static bool is_more_constant(const Guarding *g, Value value) {
  return is_tensor(type_of(value)) &&
         value_constant_bits(g->supposed, value) != value_constant_bits(g->proved, value);
}

// An access gains by being wider. It and float arithmetic also gain by being done once for a run of
// equal elements.
static bool gains(Guarding *g, Op op) {
  if (is_tensor_access(op) &&
      widest_access(g->supposed, op).elements > widest_access(g->proved, op).elements) {
    set_add(&g->given.widened, op.ptr);
    return true;
  }
  return !region_count(op) && !is_index_arithmetic(op) && is_more_constant(g, op_result(op, 0));
}

static bool any_is_inside(Values values, Op op) {
  FOR_EACH (value, values)
    if (value_is_defined_inside(*value, op)) return true;
  return false;
}

// The test goes outside every loop in which the scalars do not change. Null where it would have to
// be around a load in a loop of dots, which could then not run ahead.
static Op what_to_repeat(const Guarding *g, Op op, Values scalars) {
  Op repeated = op, outer = op_parent(op);
  for (; is_structured_control(outer) && !any_is_inside(scalars, outer); outer = op_parent(outer))
    if (is_loop(outer)) repeated = outer;
  bool ends_pipelining = same(repeated, op) && op_kind(op) == OP_TT_LOAD &&
                         op_kind(op_parent(op)) == OP_SCF_FOR &&
                         loop_multiplies(g->arena, op_parent(op));
  return ends_pipelining ? NO_OP : repeated;
}

static bool all_precede(Values values, Op op) {
  FOR_EACH (value, values)
    if (!value_dominates(*value, op)) return false;
  return true;
}

// Lets the stretch reach `last`, unless much would be repeated for nothing. Index arithmetic on the
// way moves out, so that it stays plain to see for the ops that follow.
static bool extend(Arena *arena, Stretch *stretch, Op last, Values scalars) {
  if (!same(op_block(last), op_block(stretch->last))) return false;
  for (Op op = op_next(stretch->last), next; !same(op, last); op = next) {
    next = op_next(op);
    if (region_count(op) || is_dot(op)) return false;
    if (is_index_arithmetic(op) && all_precede(op_operands(arena, op), stretch->first))
      move_before(op, stretch->first);
  }
  if (!all_precede(scalars, stretch->first)) return false;
  stretch->last = last;
  return true;
}

static void add_scalars(Arena *arena, Guard *guard, Values scalars) {
  FOR_EACH (scalar, scalars) {
    bool is_new = true;
    FOR_EACH (known, guard->scalars) is_new &= !same(*known, *scalar);
    if (is_new) PUSH(arena, guard->scalars, *scalar);
  }
}

static void plan_guard(Guarding *g, Op op) {
  Values scalars = scalars_behind(g, op);
  Op repeated = scalars.count ? what_to_repeat(g, op, scalars) : NO_OP;
  if (!exists(repeated) || !all_precede(scalars, repeated)) return;
  while (g->guards.count && !same(LAST(g->guards).stretch.last, repeated) &&
         op_is_inside(LAST(g->guards).stretch.last, repeated))
    g->guards.count--;
  Guard *latest = g->guards.count ? &LAST(g->guards) : NULL;
  if (latest && op_is_inside(repeated, latest->stretch.last)) {
    if (all_precede(scalars, latest->stretch.first)) add_scalars(g->arena, latest, scalars);
  } else if (latest && extend(g->arena, &latest->stretch, repeated, scalars)) {
    add_scalars(g->arena, latest, scalars);
  } else {
    PUSH(g->arena, g->guards, (Guard){{repeated, repeated}, scalars});
  }
}

// Its condition, say, would be divided out once for a run of elements.
static bool takes_cheaper_index(const Guarding *g, Op op) {
  if (region_count(op) || is_dot(op) || op_is_terminator(op) || is_index_arithmetic(op))
    return false;
  for (int i = 0; i < operand_count(op); i++) {
    Value input = op_operand(op, i);
    if (exists(defining_op(input)) && is_index_arithmetic(defining_op(input)) &&
        is_more_constant(g, input))
      return true;
  }
  return false;
}

// That is worth a longer stretch, but no test of its own.
static void join_guard(Guarding *g, Op op) {
  Values scalars = scalars_behind(g, op);
  if (scalars.count && extend(g->arena, &LAST(g->guards).stretch, op, scalars))
    add_scalars(g->arena, &LAST(g->guards), scalars);
}

static bool guard_indices(PassRun *run) {
  Arena *arena = run->arena;
  Ops ops = ops_under(arena, run->module);
  Guarding g = {arena, analyze_alignments(arena, run->module),
                .given = {.dependents.arena = arena, .widened.arena = arena}};
  g.given.limits = limits_for_dividends(arena, g.proved, ops);
  if (!g.given.limits.count || may_tell_threads_apart(arena, run->module)) return true;
  g.supposed = analyze_alignments_supposing(arena, run->module, &g.given.limits);
  g.flow = flow_of(arena, run->module);
  find_dependents(&g, ops);
  FOR_EACH (op, ops) {
    if (!flow_start(&g.flow, *op)) continue;
    if (gains(&g, *op) && !runs_rarely(*op)) plan_guard(&g, *op);
    else if (g.guards.count && takes_cheaper_index(&g, *op)) join_guard(&g, *op);
  }
  // From the last, since building one replaces values that later ones may test.
  for (int i = g.guards.count - 1; i >= 0; i--) {
    const Guard *guard = &g.guards.at[i];
    if (pass_allows_rewrite(run, guard->stretch.first))
      build_fast_path(arena, guard->stretch, guard->scalars, &g.given);
  }
  erase_dead_ops(arena, run->module);
  return true;
}

const Pass guard_indices_pass = {
    .flag = "guard-indices",
    .summary = "Test at run time that indices do not wrap, where that makes accesses wide",
    .description =
        "A tensor of indices stays contiguous under signed `//` and `%` only if it is not "
        "negative. Where that cannot be proved, but would follow from limits on a few scalars such "
        "as a program id, the ops that gain are put in an `scf.if` that tests those limits. Its "
        "else region keeps them as they were.",
    .run = guard_indices,
};
