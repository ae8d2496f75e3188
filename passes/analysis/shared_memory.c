// A buffer is live wherever a memdesc that may view it is, and wherever a copy into it may be in
// flight. Two buffers that are ever live together are so where the younger is made, so only those
// points are compared. Offsets are then chosen first-fit, in the better of two orders.
#include "passes/analysis/shared_memory.h"

#include "dialects/ops.h"
#include "dialects/ttg/buffer_layout.h"
#include "passes/lower/scratch.h"
#include "utils/bits.h"

#include <stdlib.h>

// More than any GPU has, and small enough that sums cannot overflow.
#define HUGE_BYTES ((int64_t)1 << 40)

int64_t shared_bytes(Type type) {
  Shape shape = is_memdesc(type) ? memdesc_of(type).shape : shape_of(type);
  int64_t bytes = stored_bytes(type);
  for (int dim = 0; dim < shape.rank; dim++)
    if (__builtin_mul_overflow(bytes, shape.size[dim], &bytes) || bytes > HUGE_BYTES)
      return HUGE_BYTES;
  return bytes;
}

Buffer *shared_memory_buffer(const SharedMemory *memory, Op op) {
  return map_get(&memory->buffer_of_op, op.ptr);
}

static void add_once(Arena *arena, Buffers *set, Buffer *buffer) {
  FOR_EACH (member, *set)
    if (*member == buffer) return;
  PUSH(arena, *set, buffer);
}

Buffers shared_memory_viewed(const SharedMemory *memory, Value memdesc) {
  Arena *arena = memory->arena;
  Buffers found = {0};
  Map seen = {.arena = arena};
  Values waiting = {0};
  PUSH(arena, waiting, memdesc);
  while (waiting.count) {
    Value value = POP(waiting);
    if (!is_memdesc(type_of(value)) || !set_add(&seen, value.ptr)) continue;
    const Point *definition = flow_definition(&memory->flow, value);
    if (!definition) continue;
    if (op_kind(definition->op) == OP_TTG_LOCAL_ALLOC)
      PUSH(arena, found, shared_memory_buffer(memory, definition->op));
    Values sources = definition->kind == POINT_OP ? op_operands(arena, definition->op)
                                                  : flow_sources(arena, &memory->flow, value);
    FOR_EACH (source, sources) PUSH(arena, waiting, *source);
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

static void trace_memdesc(SharedMemory *memory, const Point *definition, Value memdesc) {
  walk_restart(&memory->walk);
  FOR_USES (use, memdesc) {
    Op user = use_op(use);
    while (!flow_start(&memory->flow, user)) user = op_parent(user);
    walk_add(&memory->walk, flow_start(&memory->flow, user));
  }
  keep_live_since(memory, definition, shared_memory_viewed(memory, memdesc));
}

// Follows a copy until a wait is sure to cover it. Points are reached in the order of the number of
// commits on the way, so the first visit is the one on which the copy is covered last.
static void trace_copy(SharedMemory *memory, const Point *copy) {
  Buffers buffers = shared_memory_viewed(memory, ttg_async_copy_global_to_local_result(copy->op));
  Walk *walk = &memory->walk;
  walk_restart(walk);
  Points entries = copy->next;
  for (int commits = 0; entries.count; commits++) {
    walk_add_all(walk, entries);
    entries = (Points){0};
    for (Point *point; (point = walk_next(walk));) {
      FOR_EACH (buffer, buffers) {
        add_once(memory->arena, &memory->live[point->index], *buffer);
        add_once(memory->arena, &memory->in_flight[point->index], *buffer);
      }
      OpKind kind = op_kind(point->op);
      if (kind == OP_TTG_ASYNC_COMMIT_GROUP)
        FOR_EACH (next, point->next) PUSH(memory->arena, entries, *next);
      else if (kind != OP_TTG_ASYNC_WAIT || commits <= ttg_async_wait_num(point->op))
        walk_add_all(walk, point->next);
    }
  }
}

static Buffer *add_buffer(SharedMemory *memory, Op op, int64_t bytes) {
  Buffer *buffer = NEW(memory->arena, Buffer, 1);
  *buffer = (Buffer){op, bytes, SHARED_ALIGNMENT, .index = memory->buffers.count};
  PUSH(memory->arena, memory->buffers, buffer);
  PUSH(memory->arena, memory->live[flow_start(&memory->flow, op)->index], buffer);
  return buffer;
}

static void find_buffer(SharedMemory *memory, Op op) {
  bool is_scratch = op_kind(op) != OP_TTG_LOCAL_ALLOC;
  int64_t bytes = is_scratch ? scratch_bytes(op) : shared_bytes(result_type(op, 0));
  if (is_scratch && !bytes) return;
  Buffer *buffer = add_buffer(memory, op, bytes);
  buffer->is_scratch = is_scratch;
  if (!is_scratch) buffer->alignment = MAX(buffer->alignment, ttg_local_alloc_alignment(op));
  map_put(&memory->buffer_of_op, op.ptr, buffer);
}

static void trace_definitions(SharedMemory *memory, Values values) {
  FOR_EACH (value, values)
    if (is_memdesc(type_of(*value)))
      trace_memdesc(memory, flow_definition(&memory->flow, *value), *value);
}

static void trace_op(SharedMemory *memory, Op op) {
  trace_definitions(memory, op_results(memory->arena, op));
  if (op_kind(op) == OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL)
    trace_copy(memory, flow_start(&memory->flow, op));
  if (!exists(op_previous(op)))
    trace_definitions(memory, block_arguments(memory->arena, op_block(op)));
}

SharedMemory *shared_memory_of(Arena *arena, Op module) {
  SharedMemory *memory = NEW(arena, SharedMemory, 1);
  *memory = (SharedMemory){arena, flow_of(arena, module), .buffer_of_op.arena = arena};
  Points points = memory->flow.points;
  memory->walk = walk_new(arena, &memory->flow);
  memory->live = NEW(arena, Buffers, points.count);
  memory->in_flight = NEW(arena, Buffers, points.count);
  FOR_EACH (point, points)
    if ((*point)->kind == POINT_OP) find_buffer(memory, (*point)->op);
  FOR_EACH (point, points)
    if ((*point)->kind == POINT_OP) trace_op(memory, (*point)->op);
  return memory;
}

Buffer *shared_memory_reserve(SharedMemory *memory, int64_t bytes, Op first, Op last) {
  Buffer *buffer = add_buffer(memory, first, bytes);
  walk_restart(&memory->walk);
  walk_add(&memory->walk, flow_end(&memory->flow, last));
  keep_live_since(memory, flow_start(&memory->flow, first), (Buffers){&buffer, 1});
  return buffer;
}

// Packing

// For each buffer, those that it may not overlap.
static Buffers *find_conflicts(Arena *arena, const SharedMemory *memory) {
  Buffers *conflicts = NEW(arena, Buffers, memory->buffers.count);
  FOR_EACH (buffer, memory->buffers)
    FOR_EACH (other, memory->live[flow_start(&memory->flow, (*buffer)->op)->index]) {
      if (*other == *buffer || !(*other)->bytes || !(*buffer)->bytes) continue;
      PUSH(arena, conflicts[(*buffer)->index], *other);
      PUSH(arena, conflicts[(*other)->index], *buffer);
    }
  return conflicts;
}

enum { UNPLACED = -1 };

static void sort_buffers(Buffers buffers, int (*compare)(const void *, const void *)) {
  if (buffers.count > 1)
    qsort((void *)buffers.at, (size_t)buffers.count, sizeof(Buffer *), compare);
}

static int lower_first(const void *left, const void *right) {
  const Buffer *a = *(Buffer *const *)left, *b = *(Buffer *const *)right;
  return (a->offset > b->offset) - (a->offset < b->offset);
}

static int64_t lowest_free_offset(const Buffer *buffer, Buffers conflicts) {
  sort_buffers(conflicts, lower_first);
  int64_t offset = 0;
  FOR_EACH (other, conflicts) {
    if ((*other)->offset == UNPLACED) continue;
    if (offset + buffer->bytes <= (*other)->offset) break;
    offset = MAX(offset, round_up((*other)->offset + (*other)->bytes, buffer->alignment));
  }
  return offset;
}

static int64_t place_in_order(Buffers order, const Buffers *conflicts) {
  int64_t total = 0;
  FOR_EACH (buffer, order) (*buffer)->offset = UNPLACED;
  FOR_EACH (buffer, order) {
    (*buffer)->offset = lowest_free_offset(*buffer, conflicts[(*buffer)->index]);
    total = MAX(total, (*buffer)->offset + (*buffer)->bytes);
  }
  return total;
}

static int larger_first(const void *left, const void *right) {
  const Buffer *a = *(Buffer *const *)left, *b = *(Buffer *const *)right;
  if (a->bytes != b->bytes) return a->bytes > b->bytes ? -1 : 1;
  return a->index - b->index;
}

// Scratch lives for one op, so placed last it fills the gaps between the buffers.
static int scratch_last(const void *left, const void *right) {
  const Buffer *a = *(Buffer *const *)left, *b = *(Buffer *const *)right;
  return a->is_scratch != b->is_scratch ? a->is_scratch - b->is_scratch : larger_first(left, right);
}

static int64_t place_sorted(Buffers order, const Buffers *conflicts,
                            int (*compare)(const void *, const void *)) {
  sort_buffers(order, compare);
  return place_in_order(order, conflicts);
}

int64_t shared_memory_pack(SharedMemory *memory) {
  Arena arena = {0};
  Buffers *conflicts = find_conflicts(&arena, memory), order = {0};
  FOR_EACH (buffer, memory->buffers) PUSH(&arena, order, *buffer);
  int64_t by_size = place_sorted(order, conflicts, larger_first);
  int64_t total = place_sorted(order, conflicts, scratch_last);
  if (by_size < total) total = place_sorted(order, conflicts, larger_first);
  arena_free(&arena);
  return total;
}
