// A buffer is live wherever a memdesc that may view it is, and wherever an asynchronous op may
// still be using it. Scratch is live while its op runs.
#include "analysis/shared_memory.h"

#include "analysis/scratch.h"
#include "dialects/effects.h"
#include "dialects/ops.h"
#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "dialects/ttng/products.h"
#include "gpu/multiply.h"
#include "ir/rewrite.h"
#include "utils/bits.h"

int64_t bytes_per_thread(Type type) {
  if (!is_register_encoding(encoding_of(type))) return shared_bytes(type);
  Layout layout = layout_of(type);
  return (int64_t)layout_register_count(&layout) * stored_bytes(type);
}

Buffer *shared_memory_buffer(const SharedMemory *memory, Op op) {
  return map_get(&memory->buffer_of_op, op.ptr);
}

static void add_once(Arena *arena, Buffers *set, Buffer *buffer) {
  FOR_EACH (member, *set)
    if (*member == buffer) return;
  PUSH(arena, *set, buffer);
}

static Values view_sources(const SharedMemory *memory, const Point *definition, Value memdesc) {
  if (definition->kind != POINT_OP) return flow_sources(memory->arena, &memory->flow, memdesc);
  Values operands = op_operands(memory->arena, definition->op);
  bool passes_each_on = op_kind(definition->op) == OP_TTNG_WARP_GROUP_DOT_WAIT;
  return passes_each_on ? values_slice(operands, value_index(memdesc), 1) : operands;
}

// In any space.
static Ops allocations_viewed(const SharedMemory *memory, Value memdesc) {
  Arena *arena = memory->arena;
  Ops found = {0};
  Map seen = {.arena = arena};
  Values waiting = {0};
  PUSH(arena, waiting, memdesc);
  while (waiting.count) {
    Value value = POP(waiting);
    if (!is_memdesc(type_of(value)) || !set_add(&seen, value.ptr)) continue;
    const Point *definition = flow_definition(&memory->flow, value);
    if (!definition) continue;
    if (op_does(definition->op, ALLOCATES)) PUSH(arena, found, definition->op);
    Values sources = view_sources(memory, definition, value);
    FOR_EACH (source, sources) PUSH(arena, waiting, *source);
  }
  return found;
}

Buffers shared_memory_viewed(const SharedMemory *memory, Value memdesc) {
  Ops allocations = allocations_viewed(memory, memdesc);
  Buffers found = {0};
  FOR_EACH (op, allocations) {
    Buffer *made = shared_memory_buffer(memory, *op);
    if (made) PUSH(memory->arena, found, made);
  }
  return found;
}

// Lifetimes

static bool starts_function(const Point *point) {
  return point->kind == POINT_BLOCK_START && op_kind(point->op) == OP_TT_FUNC &&
         point->previous.count && op_kind(point->previous.at[0]->op) == OP_TT_CALL;
}

static Op function_of(const Point *point) {
  return op_kind(point->op) == OP_TT_FUNC ? point->op : enclosing_op(point->op, OP_TT_FUNC);
}

// Marks the buffers live on every path from `definition` to the points in the walk. A call on the
// way is entered, but left only towards the same call.
static void keep_live_since(SharedMemory *memory, const Point *definition, Buffers buffers) {
  Walk *walk = &memory->walk;
  for (Point *point; (point = walk_next(walk));) {
    if (point == definition) continue;
    bool recurses = point->kind == POINT_AFTER_CALL && point->previous.count &&
                    same(function_of(point->previous.at[0]), function_of(definition));
    FOR_EACH (buffer, buffers) {
      add_once(memory->arena, &memory->live[point->index], *buffer);
      if (recurses || point == flow_start(&memory->flow, (*buffer)->op))
        (*buffer)->overlaps_itself = true;
    }
    if (point->kind == POINT_AFTER_CALL) walk_add(walk, flow_start(&memory->flow, point->op));
    if (!starts_function(point)) walk_add_all(walk, point->previous);
  }
}

static bool may_read_buffers(Op dot) {
  Encoding result = encoding_fields(encoding_of(result_type(dot, 0)));
  if (result.kind == ENCODING_MMA) return result.version >= UNIT_WARP_GROUP;
  const Target *target = module_target(dot);
  return !target || target_has(target, FEATURE_TENSOR_MEMORY);
}

// A dot that is to become a wgmma or a tcgen05 product reads an operand in panels where it lies.
static Op last_reader(Op user) {
  if (op_kind(user) != OP_TTG_LOCAL_LOAD) return user;
  Op dot = only_user(op_result(user, 0));
  Encoding layout = encoding_fields(memdesc_of(operand_type(user, 0)).encoding);
  bool reads_in_place = op_kind(dot) == OP_TT_DOT
                            ? layout.swizzle_bytes != 0
                            : is_dot(dot) && layout.kind != ENCODING_SWIZZLED_SHARED;
  return reads_in_place && may_read_buffers(dot) && same(op_block(dot), op_block(user)) ? dot
                                                                                        : user;
}

static void trace_memdesc(SharedMemory *memory, const Point *definition, Value memdesc) {
  walk_restart(&memory->walk);
  FOR_USES (use, memdesc) {
    Op user = last_reader(use_op(use));
    while (!flow_start(&memory->flow, user)) user = op_parent(user);
    walk_add(&memory->walk, flow_start(&memory->flow, user));
  }
  Buffers viewed = shared_memory_viewed(memory, memdesc);
  keep_live_since(memory, definition, viewed);
  if (memory->space != &shared_space) return;
  // A view may give the bytes another layout.
  int64_t alignment = shared_alignment(memdesc_of(type_of(memdesc)).encoding);
  FOR_EACH (buffer, viewed) (*buffer)->alignment = MAX((*buffer)->alignment, alignment);
}

// Asynchronous ops are closed into groups, and a wait finishes all but the latest few of its queue.
static Effect queue_effect(Op op, Action action, AsyncQueue queue) {
  OpEffects effects = op_effects(op);
  FOR_EACH (effect, effects)
    if (effect->action == action && effect->queue == queue) return *effect;
  return (Effect){0};
}

static bool commits_to(AsyncQueue queue, Op op) { return queue_effect(op, COMMITS, queue).action; }

Buffers shared_memory_operands(const SharedMemory *memory, Op op) {
  Buffers all = {0};
  for (int i = 0; i < operand_count(op); i++) {
    Buffers viewed = shared_memory_viewed(memory, op_operand(op, i));
    FOR_EACH (buffer, viewed) add_once(memory->arena, &all, *buffer);
  }
  return all;
}

static void add_all(Arena *arena, Buffers *set, Buffers buffers) {
  FOR_EACH (buffer, buffers) add_once(arena, set, *buffer);
}

// The op's end of an mbarrier, by a wait or by freeing it, if that can only be one of `barriers`.
static Effect end_of_barrier(const SharedMemory *memory, Op op, Ops barriers) {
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
static Map points_before_waits(SharedMemory *memory, Ops barriers) {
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
static void trace_until_seen(SharedMemory *memory, const Point *signal, Buffers buffers) {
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
    add_all(memory->arena, &memory->live[point->index], buffers);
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
static void trace_queued(SharedMemory *memory, AsyncQueue queue, const Point *start,
                         Buffers buffers) {
  Walk *walk = &memory->walk;
  walk_restart(walk);
  Points entries = start->next, signals = {0};
  for (int commits = commits_to(queue, start->op); entries.count; commits++) {
    walk_add_all(walk, entries);
    entries = (Points){0};
    for (Point *point; (point = walk_next(walk));) {
      add_all(memory->arena, &memory->live[point->index], buffers);
      Effect wait = queue_effect(point->op, WAITS, queue);
      if (wait.action) {
        add_all(memory->arena, &memory->awaited[point->index], buffers);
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

static bool frees(const SharedMemory *memory, Op op, const Buffer *buffer) {
  Buffers freed = shared_memory_viewed(memory, op_effect(op, FREES, IN_SHARED_MEMORY).on);
  return freed.count == 1 && freed.at[0] == buffer;
}

// The tensor cores have a buffer until a later commit is seen, or the kernel frees it.
static void trace_tensor_cores(SharedMemory *memory, const Point *start, Buffer *buffer) {
  Walk *walk = &memory->walk;
  Points commits = {0};
  walk_restart(walk);
  walk_add_all(walk, start->next);
  for (Point *point; (point = walk_next(walk));) {
    add_once(memory->arena, &memory->live[point->index], buffer);
    if (commits_to(TENSOR_CORE_QUEUE, point->op) && always_follows(point->op, start->op))
      PUSH(memory->arena, commits, point);
    else if (!frees(memory, point->op, buffer)) walk_add_all(walk, point->next);
  }
  FOR_EACH (commit, commits) trace_until_seen(memory, *commit, (Buffers){&buffer, 1});
}

static void trace_in_flight(SharedMemory *memory, const Point *start) {
  AsyncQueue queue = op_starts(start->op);
  if (!queue || queue_effect(start->op, WAITS, queue).action) return;
  Buffers buffers = shared_memory_operands(memory, start->op);
  if (!buffers.count) return;
  if (queue == BULK_LOAD_QUEUE) trace_until_seen(memory, start, buffers);
  else if (queue != TENSOR_CORE_QUEUE) trace_queued(memory, queue, start, buffers);
  else
    FOR_EACH (buffer, buffers) trace_tensor_cores(memory, start, *buffer);
}

static Buffer *add_buffer(SharedMemory *memory, Op op, int64_t bytes) {
  Buffer *buffer = NEW(memory->arena, Buffer, 1);
  *buffer = (Buffer){op, bytes, memory->space->granule, .index = memory->buffers.count};
  PUSH(memory->arena, memory->buffers, buffer);
  PUSH(memory->arena, memory->live[flow_start(&memory->flow, op)->index], buffer);
  return buffer;
}

static void keep_live_through(SharedMemory *memory, Buffer *buffer, Op last) {
  walk_restart(&memory->walk);
  walk_add(&memory->walk, flow_end(&memory->flow, last));
  keep_live_since(memory, flow_start(&memory->flow, buffer->op), (Buffers){&buffer, 1});
}

static void find_buffer(SharedMemory *memory, Op op) {
  Room room = memory->space->room_of(op);
  if (!room.alignment) return;
  Buffer *buffer = add_buffer(memory, op, room.bytes);
  buffer->is_scratch = room.is_scratch;
  buffer->alignment = MAX(buffer->alignment, room.alignment);
  map_put(&memory->buffer_of_op, op.ptr, buffer);
  keep_live_through(memory, buffer, op);
}

static void trace_definitions(SharedMemory *memory, Values values) {
  FOR_EACH (value, values)
    if (is_memdesc(type_of(*value)))
      trace_memdesc(memory, flow_definition(&memory->flow, *value), *value);
}

static void trace_op(SharedMemory *memory, Op op) {
  trace_definitions(memory, op_results(memory->arena, op));
  trace_in_flight(memory, flow_start(&memory->flow, op));
  if (!exists(op_previous(op)))
    trace_definitions(memory, block_arguments(memory->arena, op_block(op)));
}

static SharedMemory *analyze(Arena *arena, Flow flow, const MemorySpace *space, bool trusts_waits) {
  SharedMemory *memory = NEW(arena, SharedMemory, 1);
  *memory =
      (SharedMemory){arena, space, flow, .buffer_of_op.arena = arena, .trusts_waits = trusts_waits};
  Points points = memory->flow.points;
  memory->walk = walk_new(arena, &memory->flow);
  memory->live = NEW(arena, Buffers, points.count);
  memory->awaited = NEW(arena, Buffers, points.count);
  FOR_EACH (point, points)
    if ((*point)->kind == POINT_OP) find_buffer(memory, (*point)->op);
  if (space->ordering == ORDERED_BY_NOTHING) return memory;
  FOR_EACH (point, points)
    if ((*point)->kind == POINT_OP) trace_op(memory, (*point)->op);
  return memory;
}

SharedMemory *memory_of(Arena *arena, Op module, const MemorySpace *space) {
  return analyze(arena, flow_of(arena, module), space, false);
}

static void add_users_of_buffers(Stretch *stretch, Op op) {
  for (int i = 0; i < result_count(op); i++) {
    Op user = is_memdesc(result_type(op, i)) ? uses_after(op_result(op, i), op).last : NO_OP;
    if (exists(user)) stretch_widen(stretch, user);
  }
}

// The least stretch around `inner` that no memdesc enters or leaves.
static Stretch closed_stretch(Stretch inner) {
  Stretch stretch = {0};
  FOR_OPS (op, op_block(inner.first)) {
    stretch_widen(&stretch, same(op, inner.first) ? inner.last : op);
    stretch_widen(&stretch, op);
    add_users_of_buffers(&stretch, op);
    if (!same(op, stretch.last)) continue;
    if (!op_is_before(op, inner.last)) break;
    stretch = (Stretch){0};
  }
  return stretch;
}

static bool is_one_plain_block(Op module) {
  Op function = first_op(op_body(module, 0));
  if (op_kind(function) != OP_TT_FUNC || exists(op_next(function))) return false;
  Block body = op_body(function, 0);
  for (int i = 0; i < argument_count(body); i++)
    if (is_memdesc(type_of(block_argument(body, i)))) return false;
  return !exists(next_block(body));
}

SharedMemory *memory_around(Arena *arena, Op module, Op first, Op last, const MemorySpace *space) {
  if (!is_one_plain_block(module)) return memory_of(arena, module, space);
  Block body = op_body(first_op(op_body(module, 0)), 0);
  Stretch stretch =
      closed_stretch((Stretch){op_ancestor_in(first, body), op_ancestor_in(last, body)});
  return analyze(arena, flow_of_stretch(arena, stretch), space, false);
}

SharedMemory *least_shared_memory_of(Arena *arena, Op module) {
  return analyze(arena, flow_of(arena, module), &shared_space, true);
}

Buffer *shared_memory_reserve(SharedMemory *memory, int64_t bytes, Op first, Op last) {
  Buffer *buffer = add_buffer(memory, first, bytes);
  keep_live_through(memory, buffer, last);
  return buffer;
}
