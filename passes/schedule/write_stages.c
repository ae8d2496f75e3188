// Writes a plan's layers into its loop. Each gets copies of its ops at the top of the body, with
// carried values of their own, so that only loaded values cross from one stage to another:
//
//   for i carrying p {                    for i carrying q {
//     x = load(p)                           acquire; store(load(q), slot); commit     stage 0
//     use(x)                      ->        q += step                                 stage 0
//     p += step                             wait; use(read(slot)); release            stage 2
//   }                                     }
#include "ir/rewrite.h"
#include "passes/dot/tile_buffers.h"
#include "passes/schedule/plan.h"
#include "passes/tma/copy_dense_tiles.h"

typedef struct Writer {
  Arena *arena;
  const Plan *plan;
  Builder top; // Between the layers and the loop's own ops.
  Ops text;    // Those own ops.
  CarriedValues carried, added;
  Values buffers;
  Types slots;
  Ring ring;
} Writer;

static void make_buffers(Writer *w) {
  const Plan *plan = w->plan;
  Op extent = plan->is_flattened ? op_parent(plan->loop) : plan->loop;
  Builder before = builder_before(w->arena, extent), after = builder_after(w->arena, extent);
  FOR_EACH (copy, plan->copies) {
    Type slot = tile_buffer_type(result_type(copy->load, 0), &copy->swizzle, true);
    MemDesc all = memdesc_of(slot);
    all.alloc_shape = all.shape = shape_insert(all.shape, 0, slot_count(plan, copy));
    before.loc = op_loc(copy->load);
    PUSH(w->arena, w->slots, slot);
    PUSH(w->arena, w->buffers, build_ttg_local_alloc(&before, memdesc_type(&all), NO_VALUE));
    build_ttg_local_dealloc(&after, LAST(w->buffers));
    w->ring.has_groups |= copy->carrier == BY_CP_ASYNC;
    if (copy->carrier == BY_TMA) w->ring.tma_bytes += shared_bytes(slot);
  }
}

// `map` starts with the loads that the layer above makes, and ends with all this one's values.
static void copy_layer(Writer *w, const Layer *layer, Map *map) {
  CarriedValues own = {0};
  FOR_EACH (value, w->carried) {
    if (!slice_has_argument(&layer->slice, value->argument)) continue;
    map_value(map, value->argument,
              carry_value(w->arena, w->plan->loop, &w->added, value->initial));
    PUSH(w->arena, own, *value);
  }
  Copies copies = w->plan->copies;
  FOR_EACH (op, w->text) {
    if (!slice_has_op(&layer->slice, *op) || set_has(map, op_result(*op, 0).ptr)) continue;
    Op copy = clone_op(&w->top, *op, map);
    int next = w->ring.stores.count;
    if (next == copies.count || !same(*op, copies.at[next].load)) continue;
    Builder b = builder_after(w->arena, copy);
    if (copies.at[next].may_be_dense) op_set_attr(copy, MAY_BE_DENSE, attr_unit(b.context));
    PUSH(w->arena, w->ring.stores,
         build_ttg_local_store(&b, op_result(copy, 0), op_result(w->ring.acquire, next)));
  }
  FOR_EACH (value, own)
    set_next_value(w->added, mapped(map, value->argument), mapped(map, value->next));
}

// Gives a stage to the ops before `end` that have none.
static void set_stage_above(Op end, int stage) {
  for (Op op = op_previous(end); exists(op) && !has_timing(op); op = op_previous(op))
    set_timing(op, (Timing){stage});
}

// Returns the layer's loads, as a map from those of the loop.
static Map write_layer(Writer *w, int lead, Map from_above) {
  const Plan *plan = w->plan;
  const Layer *layer = &plan->layers[lead];
  bool fills = plan->copies.count && lead == plan->stages - 1;
  if (fills) w->ring.acquire = build_ttg_ring_acquire(&w->top, w->slots, w->buffers);
  copy_layer(w, layer, &from_above);
  if (fills) w->ring.commit = build_ttg_ring_commit(&w->top, w->buffers);
  set_stage_above(w->top.before, plan->deepest - lead);
  Map loaded = {.arena = w->arena};
  FOR_EACH (load, layer->loads)
    map_value(&loaded, op_result(*load, 0), mapped(&from_above, op_result(*load, 0)));
  return loaded;
}

static void read_slots(Writer *w) {
  w->ring.wait = build_ttg_ring_wait(&w->top, w->slots, w->buffers);
  Builder end = builder_before(w->arena, last_op(w->top.block));
  w->ring.release = build_ttg_ring_release(&end, w->buffers);
  for (int i = 0; i < w->buffers.count; i++) {
    Op load = w->plan->copies.at[i].load;
    Builder b = builder_before(w->arena, load);
    read_tile_from(&b, op_result(load, 0), op_result(w->ring.wait, i));
  }
}

static void set_count(Op loop, const char *name, int count) {
  if (count) op_set_attr(loop, name, attr_i32(op_context(loop), count));
}

Ring write_stages(Arena *arena, Plan *plan) {
  Block body = op_body(plan->loop, 0);
  Writer w = {arena, plan, builder_at_start(arena, body, op_loc(plan->loop)),
              .carried = loop_carried_values(arena, plan->loop), .ring.depth = plan->stages};
  FOR_OPS (op, body) PUSH(arena, w.text, op);
  make_buffers(&w);
  Map loaded = {.arena = arena};
  for (int lead = plan->deepest; lead > 0; lead--) loaded = write_layer(&w, lead, loaded);
  FOR_EACH (load, plan->layers[1].loads)
    replace_uses(op_result(*load, 0), mapped(&loaded, op_result(*load, 0)));
  if (plan->copies.count) read_slots(&w);
  plan->loop = rebuild_loop(arena, plan->loop, w.added);
  set_stage_above(last_op(body), plan->deepest);
  if (plan->is_flattened)
    op_set_attr(plan->loop, FLATTENED_ATTRIBUTE, attr_unit(op_context(plan->loop)));
  set_count(plan->loop, PRODUCER_WARPS_ATTRIBUTE, plan->producer_warps);
  set_count(plan->loop, PRODUCER_REGISTERS_ATTRIBUTE, plan->producer_registers);
  return w.ring;
}

// The same ring op for those buffers whose mark is `wanted`.
static Op build_for_some(Arena *arena, Op op, const bool *marks, bool wanted) {
  Values buffers = {0}, slots = {0};
  for (int i = 0; i < operand_count(op); i++) {
    if (marks[i] != wanted) continue;
    PUSH(arena, buffers, op_operand(op, i));
    if (result_count(op)) PUSH(arena, slots, op_result(op, i));
  }
  Builder b = builder_before(arena, op);
  Op part = build_like(&b, op, types_of(arena, slots), buffers);
  for (int i = 0; i < slots.count; i++) replace_uses(slots.at[i], op_result(part, i));
  return part;
}

static Op split_op(Arena *arena, Op *op, const bool *leaves) {
  Op whole = *op;
  *op = build_for_some(arena, whole, leaves, false);
  Op other = build_for_some(arena, whole, leaves, true);
  erase_op(whole);
  return other;
}

Ring split_ring(Arena *arena, Ring *ring, const bool *leaves) {
  Ring other = *ring;
  other.acquire = split_op(arena, &ring->acquire, leaves);
  other.commit = split_op(arena, &ring->commit, leaves);
  other.wait = split_op(arena, &ring->wait, leaves);
  other.release = split_op(arena, &ring->release, leaves);
  Ops stores = ring->stores;
  other.stores = ring->stores = (Ops){0};
  for (int i = 0; i < stores.count; i++) {
    Ring *owner = leaves[i] ? &other : ring;
    PUSH(arena, owner->stores, stores.at[i]);
  }
  return other;
}
