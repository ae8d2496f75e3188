// Walks forward from an asynchronous op, to each point that no wait for it is sure to precede.
#include "analysis/in_flight.h"

#include "analysis/scratch.h"
#include "dialects/effects.h"
#include "dialects/ops.h"
#include "dialects/ttng/products.h"
#include "ir/rewrite.h"

// Asynchronous ops are closed into groups, and a wait finishes all but the latest few of its queue.
static Effect queue_effect(Op op, Action action, AsyncQueue queue) {
  OpEffects effects = op_effects(op);
  FOR_EACH (effect, effects)
    if (effect->action == action && effect->queue == queue) return *effect;
  return (Effect){0};
}

static bool commits_to(AsyncQueue queue, Op op) { return queue_effect(op, COMMITS, queue).action; }

// The op's end of an mbarrier, by a wait or by freeing it, if that can only be one of `barriers`.
static Effect end_of_barrier(const Lifetimes *memory, Op op, Ops barriers) {
  Effect wait = queue_effect(op, WAITS, BULK_LOAD_QUEUE);
  Effect end = wait.action ? wait : op_effect(op, FREES, IN_SHARED_MEMORY);
  Ops named = end.action ? allocations_viewed(memory, end.on) : (Ops){0};
  bool is_same = named.count == 1 && barriers.count == 1 && same(named.at[0], barriers.at[0]);
  return is_same ? end : (Effect){0};
}

static Value signalled_barrier(Op op) {
  return op_kind(op) == OP_TTNG_ASYNC_COPY_MBARRIER_ARRIVE
             ? ttng_async_copy_mbarrier_arrive_barrier(op)
             : op_effect(op, SIGNALS, IN_SHARED_MEMORY).on;
}

// The points at which a wait on the barriers is still to come, or may be running in a partition.
static Map points_before_waits(Lifetimes *memory, Ops barriers) {
  Map found = {.arena = memory->arena};
  Walk *walk = &memory->walk;
  walk_restart(walk);
  FOR_EACH (each, memory->flow.points) {
    Point *point = *each;
    if (point->kind != POINT_OP || end_of_barrier(memory, point->op, barriers).action != WAITS)
      continue;
    walk_add(walk, point);
    walk_add_all(walk, point->concurrent);
  }
  for (Point *point; (point = walk_next(walk));) {
    set_add(&found, point);
    walk_add_all(walk, point->previous);
  }
  return found;
}

static bool has_next_in(const Point *point, const Map *points) {
  FOR_EACH (next, point->next)
    if (set_has(points, *next)) return true;
  return false;
}

// With several mbarriers in one buffer, a wait may be for another one. If it comes to that, a load
// is trusted to have ended by the next wait, or where none is to come, and a product by the last.
static void trace_until_seen(Lifetimes *memory, const Point *signal, Buffers buffers) {
  Ops barriers = allocations_viewed(memory, signalled_barrier(signal->op));
  bool is_alone =
      barriers.count == 1 && shared_bytes(result_type(barriers.at[0], 0)) == MBARRIER_BYTES;
  bool is_load = !commits_to(TENSOR_CORE_QUEUE, signal->op);
  Map pending = memory->trusts_waits ? points_before_waits(memory, barriers) : (Map){0};
  Walk *walk = &memory->walk;
  walk_restart(walk);
  walk_add_all(walk, signal->next);
  for (Point *point; (point = walk_next(walk));) {
    if (is_load && pending.count && !set_has(&pending, point)) continue;
    buffers_include(memory->arena, &memory->live[point->index], buffers);
    Action end = end_of_barrier(memory, point->op, barriers).action;
    bool is_trusted = memory->trusts_waits && (is_load || !has_next_in(point, &pending));
    if (!end || (end == WAITS && !is_trusted && !is_alone)) walk_add_all(walk, point->next);
  }
}

static bool signals_end_of(AsyncQueue queue, Op op) {
  return op_kind(op) == OP_TTNG_ASYNC_COPY_MBARRIER_ARRIVE && queue == COPY_QUEUE;
}

// Follows an op until a wait is sure to cover it. Points are reached in the order of the number of
// commits on the way, so the first visit is the one on which the op is covered last.
static void trace_queued(Lifetimes *memory, AsyncQueue queue, const Point *start, Buffers buffers) {
  Walk *walk = &memory->walk;
  walk_restart(walk);
  Points entries = start->next, signals = {0};
  for (int commits = commits_to(queue, start->op); entries.count; commits++) {
    walk_add_all(walk, entries);
    entries = (Points){0};
    for (Point *point; (point = walk_next(walk));) {
      buffers_include(memory->arena, &memory->live[point->index], buffers);
      Effect wait = queue_effect(point->op, WAITS, queue);
      if (wait.action) {
        buffers_include(memory->arena, &memory->awaited[point->index], buffers);
        if (commits > wait.groups_left) continue;
      }
      if (memory->trusts_waits && signals_end_of(queue, point->op))
        PUSH(memory->arena, signals, point);
      else if (!commits_to(queue, point->op)) walk_add_all(walk, point->next);
      else
        FOR_EACH (next, point->next) PUSH(memory->arena, entries, *next);
    }
  }
  FOR_EACH (signal, signals) trace_until_seen(memory, *signal, buffers);
}

static bool always_follows(Op commit, Op start) {
  Value condition = ttng_tc_gen5_commit_pred(commit);
  int64_t known = 0;
  return !exists(condition) || (match_int(condition, &known) && known) ||
         (is_tensor_product(start) && same(condition, product_pred(start)) &&
          same(op_block(commit), op_block(start)));
}

static bool frees(const Lifetimes *memory, Op op, const Buffer *buffer) {
  Buffers freed = buffers_viewed(memory, op_effect(op, FREES, IN_SHARED_MEMORY).on);
  return freed.count == 1 && freed.at[0] == buffer;
}

// The tensor cores have a buffer until a later commit is seen, or the kernel frees it.
static void trace_tensor_cores(Lifetimes *memory, const Point *start, Buffer *buffer) {
  Walk *walk = &memory->walk;
  Points commits = {0};
  walk_restart(walk);
  walk_add_all(walk, start->next);
  for (Point *point; (point = walk_next(walk));) {
    buffers_include(memory->arena, &memory->live[point->index], (Buffers){&buffer, 1});
    if (commits_to(TENSOR_CORE_QUEUE, point->op) && always_follows(point->op, start->op))
      PUSH(memory->arena, commits, point);
    else if (!frees(memory, point->op, buffer)) walk_add_all(walk, point->next);
  }
  FOR_EACH (commit, commits) trace_until_seen(memory, *commit, (Buffers){&buffer, 1});
}

void trace_in_flight(Lifetimes *memory, const Point *start) {
  AsyncQueue queue = op_starts(start->op);
  if (!queue || queue_effect(start->op, WAITS, queue).action) return;
  Buffers buffers = buffers_used_by(memory, start->op);
  if (!buffers.count) return;
  if (queue == BULK_LOAD_QUEUE) trace_until_seen(memory, start, buffers);
  else if (queue != TENSOR_CORE_QUEUE) trace_queued(memory, queue, start, buffers);
  else
    FOR_EACH (buffer, buffers) trace_tensor_cores(memory, start, *buffer);
}
