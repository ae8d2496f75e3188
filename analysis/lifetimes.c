// A buffer is live wherever a memdesc that may view it is, and wherever an asynchronous op may
// still be using it. Scratch is live while its op runs.
#include "analysis/lifetimes.h"

#include "analysis/in_flight.h"
#include "dialects/effects.h"
#include "dialects/ops.h"
#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "gpu/multiply.h"
#include "utils/bits.h"

Buffer *buffer_made_by(const Lifetimes *memory, Op op) {
  return map_get(&memory->buffer_of_op, op.ptr);
}

static void add_once(Arena *arena, Buffers *set, Buffer *buffer) {
  FOR_EACH (member, *set)
    if (*member == buffer) return;
  PUSH(arena, *set, buffer);
}

void buffers_include(Arena *arena, Buffers *set, Buffers more) {
  FOR_EACH (buffer, more) add_once(arena, set, *buffer);
}

static Values view_sources(const Lifetimes *memory, const Point *definition, Value memdesc) {
  if (definition->kind != POINT_OP) return flow_sources(memory->arena, &memory->flow, memdesc);
  Values operands = op_operands(memory->arena, definition->op);
  bool passes_each_on = op_kind(definition->op) == OP_TTNG_WARP_GROUP_DOT_WAIT;
  return passes_each_on ? values_slice(operands, value_index(memdesc), 1) : operands;
}

Ops allocations_viewed(const Lifetimes *memory, Value memdesc) {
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

Buffers buffers_viewed(const Lifetimes *memory, Value memdesc) {
  Ops allocations = allocations_viewed(memory, memdesc);
  Buffers found = {0};
  FOR_EACH (op, allocations) {
    Buffer *made = buffer_made_by(memory, *op);
    if (made) PUSH(memory->arena, found, made);
  }
  return found;
}

Buffers buffers_used_by(const Lifetimes *memory, Op op) {
  Buffers all = {0};
  for (int i = 0; i < operand_count(op); i++)
    buffers_include(memory->arena, &all, buffers_viewed(memory, op_operand(op, i)));
  return all;
}

static bool starts_function(const Point *point) {
  return point->kind == POINT_BLOCK_START && op_kind(point->op) == OP_TT_FUNC &&
         point->previous.count && op_kind(point->previous.at[0]->op) == OP_TT_CALL;
}

static Op function_of(const Point *point) {
  return op_kind(point->op) == OP_TT_FUNC ? point->op : enclosing_op(point->op, OP_TT_FUNC);
}

// Marks the buffers live on every path from `definition` to the points in the walk. A call on the
// way is entered, but left only towards the same call.
static void keep_live_since(Lifetimes *memory, const Point *definition, Buffers buffers) {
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

static void trace_memdesc(Lifetimes *memory, const Point *definition, Value memdesc) {
  walk_restart(&memory->walk);
  FOR_USES (use, memdesc) {
    Op user = last_reader(use_op(use));
    while (!flow_start(&memory->flow, user)) user = op_parent(user);
    walk_add(&memory->walk, flow_start(&memory->flow, user));
  }
  Buffers viewed = buffers_viewed(memory, memdesc);
  keep_live_since(memory, definition, viewed);
  if (memory->space != &shared_space) return;
  // A view may give the bytes another layout.
  int64_t alignment = shared_alignment(memdesc_of(type_of(memdesc)).encoding);
  FOR_EACH (buffer, viewed) (*buffer)->alignment = MAX((*buffer)->alignment, alignment);
}

static Buffer *add_buffer(Lifetimes *memory, Op op, int64_t bytes) {
  Buffer *buffer = NEW(memory->arena, Buffer, 1);
  *buffer = (Buffer){op, bytes, memory->space->granule, .index = memory->buffers.count};
  PUSH(memory->arena, memory->buffers, buffer);
  PUSH(memory->arena, memory->live[flow_start(&memory->flow, op)->index], buffer);
  return buffer;
}

static void keep_live_through(Lifetimes *memory, Buffer *buffer, Op last) {
  walk_restart(&memory->walk);
  walk_add(&memory->walk, flow_end(&memory->flow, last));
  keep_live_since(memory, flow_start(&memory->flow, buffer->op), (Buffers){&buffer, 1});
}

static void find_buffer(Lifetimes *memory, Op op) {
  Room room = memory->space->room_of(op);
  if (!room.alignment) return;
  Buffer *buffer = add_buffer(memory, op, room.bytes);
  buffer->is_scratch = room.is_scratch;
  buffer->alignment = MAX(buffer->alignment, room.alignment);
  map_put(&memory->buffer_of_op, op.ptr, buffer);
  keep_live_through(memory, buffer, op);
}

static void trace_definitions(Lifetimes *memory, Values values) {
  FOR_EACH (value, values)
    if (is_memdesc(type_of(*value)))
      trace_memdesc(memory, flow_definition(&memory->flow, *value), *value);
}

static void trace_op(Lifetimes *memory, Op op) {
  trace_definitions(memory, op_results(memory->arena, op));
  trace_in_flight(memory, flow_start(&memory->flow, op));
  if (!exists(op_previous(op)))
    trace_definitions(memory, block_arguments(memory->arena, op_block(op)));
}

static Lifetimes *analyze(Arena *arena, Flow flow, const MemorySpace *space, bool trusts_waits) {
  Lifetimes *memory = NEW(arena, Lifetimes, 1);
  *memory =
      (Lifetimes){arena, space, flow, .buffer_of_op.arena = arena, .trusts_waits = trusts_waits};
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

Lifetimes *lifetimes_in(Arena *arena, Op module, const MemorySpace *space) {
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

Lifetimes *lifetimes_around(Arena *arena, Op module, Op first, Op last, const MemorySpace *space) {
  if (!is_one_plain_block(module)) return lifetimes_in(arena, module, space);
  Block body = op_body(first_op(op_body(module, 0)), 0);
  Stretch stretch =
      closed_stretch((Stretch){op_ancestor_in(first, body), op_ancestor_in(last, body)});
  return analyze(arena, flow_of_stretch(arena, stretch), space, false);
}

Lifetimes *shortest_shared_lifetimes(Arena *arena, Op module) {
  return analyze(arena, flow_of(arena, module), &shared_space, true);
}

Buffer *reserve_buffer(Lifetimes *memory, int64_t bytes, Op first, Op last) {
  Buffer *buffer = add_buffer(memory, first, bytes);
  keep_live_through(memory, buffer, last);
  return buffer;
}
