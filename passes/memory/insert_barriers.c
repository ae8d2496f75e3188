// Two accesses to the same bytes of shared or tensor memory, one of them a write, need a barrier on
// every path from one to the other.
//
// 1. In the order of the text, each access that such a path still reaches gets a barrier before it.
// 2. Barriers that the later ones made needless go again.
// 3. A barrier that only a loop's first iteration needs moves out of the loop.
// 4. wgmma and TMA follow an ordinary access only if its thread ran a proxy fence before that
//    barrier. Each barrier and each loop gets one, and those that are needless go, the most often
//    run first.
// 5. A loop stays staggered only if that is safe with these barriers.
// 6. Accesses to global memory get what they still need; see global_order.c.
#include "analysis/pressure.h"
#include "analysis/scratch.h"
#include "analysis/staggering.h"
#include "dialects/ops.h"
#include "dialects/ttg/module.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/memory/global_order.h"
#include "utils/bits.h"

typedef struct Placement {
  Arena *arena;
  const Lifetimes *memory;
  Step *steps;
  Walk backward, forward;
} Placement;

static bool has_barrier(const Step *step) { return step->gets_barrier || step->holds_barrier; }

// Barriers

// Whether a conflicting access reaches the point without a barrier on the way.
static bool races(Placement *p, const Point *point) {
  const Step *step = &p->steps[point->index];
  if (step->gets_barrier || !(step->first.ranges.count || step->tensor.access.ranges.count))
    return false;
  walk_restart(&p->backward);
  walk_add_all(&p->backward, point->previous);
  for (Point *earlier; (earlier = walk_next(&p->backward));) {
    const Step *before = &p->steps[earlier->index];
    if (steps_race(before, step)) return true;
    if (!has_barrier(before)) walk_add_all(&p->backward, earlier->previous);
  }
  return false;
}

// Takes the point's barrier away unless something that it guarded would race.
static bool try_removing(Placement *p, Point *point) {
  p->steps[point->index].gets_barrier = false;
  walk_restart(&p->forward);
  walk_add(&p->forward, point);
  for (Point *later; (later = walk_next(&p->forward));) {
    if (races(p, later)) {
      p->steps[point->index].gets_barrier = true;
      return false;
    }
    if (!has_barrier(&p->steps[later->index])) walk_add_all(&p->forward, later->next);
  }
  return true;
}

static void remove_needless(Placement *p) {
  FOR_EACH (point, p->memory->flow.points)
    if (p->steps[(*point)->index].gets_barrier) try_removing(p, *point);
}

static void hoist(Placement *p, Point *point) {
  for (Op loop = op_parent(point->op); exists(loop); loop = op_parent(loop)) {
    if (!is_loop(loop)) continue;
    Point *entry = flow_start(&p->memory->flow, loop);
    bool had_barrier = p->steps[entry->index].gets_barrier;
    p->steps[entry->index].gets_barrier = true;
    if (!try_removing(p, point)) {
      p->steps[entry->index].gets_barrier = had_barrier;
      return;
    }
    point = entry;
  }
}

static const Point *place_for_barrier(const Placement *p, const Point *point) {
  if (op_kind(point->op) != OP_TTG_LOCAL_LOAD) return point;
  return flow_start(&p->memory->flow, place_before_operand_reads(point->op));
}

static void place_barriers(Placement *p) {
  Points points = p->memory->flow.points;
  FOR_EACH (point, points)
    if (races(p, *point)) p->steps[place_for_barrier(p, *point)->index].gets_barrier = true;
  remove_needless(p);
  for (int i = 0; i < points.count; i++)
    if (p->steps[i].gets_barrier) hoist(p, points.at[i]);
  remove_needless(p);
}

// Proxy fences

// The nearest points with a barrier on the paths that lead to this one, which may be itself.
static Points barriers_before(Placement *p, Point *point) {
  Points found = {0};
  walk_restart(&p->backward);
  if (p->steps[point->index].gets_barrier) walk_add(&p->backward, point);
  else walk_add_all(&p->backward, point->previous);
  for (Point *earlier; (earlier = walk_next(&p->backward));)
    if (has_barrier(&p->steps[earlier->index])) PUSH(p->arena, found, earlier);
    else walk_add_all(&p->backward, earlier->previous);
  return found;
}

// An access through the async proxy.
typedef struct ProxyAccess {
  const Access *access;
  Points barriers;
} ProxyAccess;
typedef VEC(ProxyAccess) ProxyAccesses;

// Whether a conflicting ordinary access reaches one of its barriers without a fence.
static bool lacks_fence(Placement *p, const ProxyAccess *user) {
  walk_restart(&p->backward);
  walk_add_all(&p->backward, user->barriers);
  for (Point *point; (point = walk_next(&p->backward));) {
    if (p->steps[point->index].gets_fence) continue;
    FOR_EACH (earlier, point->previous) {
      const Step *before = &p->steps[(*earlier)->index];
      if (needs_proxy_fence(&before->first, user->access)) return true;
      if (!before->is_fence) walk_add(&p->backward, *earlier);
    }
  }
  return false;
}

// Takes the point's fence away unless an access that it guarded would lack one. `users` lists them
// at each of their barriers.
static void try_removing_fence(Placement *p, Point *point, const ProxyAccesses *users) {
  Step *step = &p->steps[point->index];
  step->gets_fence = false;
  walk_restart(&p->forward);
  walk_add(&p->forward, point);
  for (Point *later; (later = walk_next(&p->forward));) {
    if (p->steps[later->index].gets_fence) continue;
    FOR_EACH (user, users[later->index])
      if (lacks_fence(p, user)) {
        step->gets_fence = true;
        return;
      }
    walk_add_all(&p->forward, later->next);
  }
}

static int loop_depth(Op op) {
  int depth = 0;
  for (op = op_parent(op); exists(op); op = op_parent(op)) depth += is_loop(op);
  return depth;
}

static void place_fences(Placement *p) {
  Points points = p->memory->flow.points, fences = {0};
  ProxyAccesses *users = NEW(p->arena, ProxyAccesses, points.count);
  bool is_any_lacking = false;
  FOR_EACH (point, points) {
    const Access *access = &p->steps[(*point)->index].first;
    if (access->proxy != PROXY_ASYNC) continue;
    ProxyAccess user = {access, barriers_before(p, *point)};
    if (!lacks_fence(p, &user)) continue;
    FOR_EACH (barrier, user.barriers) PUSH(p->arena, users[(*barrier)->index], user);
    is_any_lacking = true;
  }
  if (!is_any_lacking) return;

  int deepest = 0;
  FOR_EACH (point, points) {
    Step *step = &p->steps[(*point)->index];
    if ((*point)->kind != POINT_OP || !(has_barrier(step) || is_loop((*point)->op))) continue;
    step->gets_fence = true;
    PUSH(p->arena, fences, *point);
    deepest = MAX(deepest, loop_depth((*point)->op));
  }
  for (int depth = deepest; depth >= 0; depth--)
    FOR_EACH (point, fences)
      if (loop_depth((*point)->op) == depth) try_removing_fence(p, *point, users);
}

// In a cluster, only global memory needs the threads of the other blocks.
static void build_before(GlobalMemory *global, Op op, const Step *step, const Precaution *needed) {
  Builder b = builder_before(global->arena, op);
  if (needed->waits) build_ttng_async_tma_store_wait(&b, 0);
  if (step->gets_fence || needed->fences) {
    Op fence = build_ttng_fence_async_shared(&b, false);
    if (needed->fences) op_set_attr(fence, GLOBAL_FENCE_ATTRIBUTE, attr_unit(b.context));
  }
  if (needed->meets || (step->gets_barrier && module_num_ctas(op) <= 1)) {
    build_gpu_barrier(&b);
    return;
  }
  if (step->gets_barrier) build_ttg_local_barrier(&b);
  if (needed->margins.count) build_guarded_barrier(global, op, needed->margins);
}

static bool insert_barriers(PassRun *run) {
  if (!pass_require(run, &allocate_shared_memory_pass)) return false;
  Arena *arena = run->arena;
  const Lifetimes *memory = shared_lifetimes(arena, run->module);
  FOR_EACH (buffer, memory->buffers)
    if (!attr_is_int(op_attr((*buffer)->op, OFFSET_ATTRIBUTE)))
      return op_error((*buffer)->op, "has no " OFFSET_ATTRIBUTE "; run --allocate-shared-memory");

  Points points = memory->flow.points;
  Placement p = {arena, memory, shared_steps(memory), walk_new(arena, &memory->flow),
                 walk_new(arena, &memory->flow)};
  place_barriers(&p);
  place_fences(&p);
  FOR_EACH (point, points) {
    Op op = (*point)->op;
    if ((*point)->kind == POINT_OP && is_staggered(op) && !can_be_staggered(memory, p.steps, op))
      op_set_attr(op, STAGGERED_ATTRIBUTE, NO_ATTR);
  }
  GlobalMemory *global = global_memory_of(arena, run->module);
  const Precaution *precautions = order_global_accesses(global, &memory->flow, p.steps);
  for (int i = 0; i < points.count; i++)
    build_before(global, points.at[i]->op, &p.steps[i], &precautions[i]);
  return true;
}

const Pass insert_barriers_pass = {
    .flag = "insert-barriers",
    .summary = "Put a barrier between accesses to memory that would race",
    .description =
        "Adds a `gpu.barrier` on every path between two accesses to the same bytes of which one "
        "writes, through loops, branches and calls. Where "
        "wgmma or TMA follows an ordinary access, a `ttng.fence_async_shared` goes before the "
        "barrier. Accesses to global memory through one base pointer get a barrier unless they "
        "cannot touch one element from different threads; where that depends on run-time strides, "
        "the "
        "barrier stands under a test of them. Runs `--allocate-shared-memory` first if the "
        "module's offsets are not current.",
    .required = true,
    .uses = USES_TARGET,
    .mark = "ttg.barriers-inserted",
    .run = insert_barriers,
};
