// The table from old values to each thread's new ones.
#include "codegen/lower/lowering.h"

#include "dialects/ttg/encoding.h"
#include "dialects/ttng/tensor_memory.h"
#include "utils/bits.h"

Type lowered_type(const Lowering *l, Type type) {
  Type element = element_type(type);
  if (is_pointer(element)) return l->e->global_pointer;
  return number_bits(element) == 8 ? l->e->i8 : element;
}

const Layout *lowered_layout(Lowering *l, Type type) {
  Layout *layout = map_get(&l->layouts, type.ptr);
  if (layout) return layout;
  layout = NEW(l->arena, Layout, 1);
  *layout = thread_layout(type, (Team){l->e->threads.warps, l->e->cluster_blocks});
  map_put(&l->layouts, type.ptr, layout);
  return layout;
}

Values lowered(const Lowering *l, Value value) {
  const Values *registers = exists(value) ? map_get(&l->values, value.ptr) : NULL;
  return registers ? *registers : (Values){0};
}

void set_lowered(Lowering *l, Value value, Values registers) {
  Values *kept = NEW(l->arena, Values, 1);
  *kept = values_concat(l->arena, registers, (Values){0});
  map_put(&l->values, value.ptr, kept);
}

Value lowered_at(const Lowering *l, Value value, int reg) {
  Values registers = lowered(l, value);
  return registers.count ? registers.at[registers.count == 1 ? 0 : reg] : NO_VALUE;
}

Value emit_coordinate(Emitter *e, const Layout *layout, int reg, int dim) {
  Bases threads = layout_threads(layout);
  FOR_EACH (basis, threads) *basis = (uint32_t)layout_coordinate(layout, *basis, dim);
  return emit_add(e, emit_linear_map(e, &threads, emit_thread_id(e)),
                  emit_i32(e, layout_coordinate(layout, layout_element(layout, reg, 0), dim)));
}

Value emit_is_owner(Emitter *e, const Layout *layout) {
  return emit_bits_equal(e, emit_thread_id(e), layout_copy_mask(layout), 0);
}

// How a scalar or tensor is carried: `count` values of `unit`.
typedef struct Carriage {
  Type unit;
  int count;
} Carriage;

static Carriage carriage_of(Lowering *l, Type type) {
  Carriage plain = {lowered_type(l, type), layout_register_count(lowered_layout(l, type))};
  int bits = number_bits(plain.unit);
  if (bits < 8 || bits >= 32 || bits * plain.count < 32) return plain;
  return (Carriage){l->e->i32, bits * plain.count / 32};
}

static void append_carried_types(Lowering *l, Types *flat, Type type) {
  if (is_memdesc(type)) {
    if (!in_tensor_memory(type)) PUSH(l->arena, *flat, l->e->shared_pointer);
    PUSH(l->arena, *flat, l->e->i32);
  } else if (is_tensordesc(type)) {
    PUSH(l->arena, *flat, l->e->generic_pointer);
    PUSH(l->arena, *flat, l->e->i32);
  } else if (!is_token(type)) {
    Carriage carriage = carriage_of(l, type);
    for (int i = 0; i < carriage.count; i++) PUSH(l->arena, *flat, carriage.unit);
  }
}

Types carried_types(Lowering *l, Types types) {
  Types flat = {0};
  FOR_EACH (type, types) append_carried_types(l, &flat, *type);
  return flat;
}

Values carried(Lowering *l, Values values) {
  Values flat = {0};
  FOR_EACH (value, values) {
    Values parts = lowered(l, *value);
    Type type = type_of(*value);
    if (is_tensor(type)) parts = emit_repack(l->e, parts, carriage_of(l, type).unit);
    FOR_EACH (part, parts) PUSH(l->arena, flat, *part);
  }
  return flat;
}

void set_carried(Lowering *l, Values values, Values flat) {
  int taken = 0;
  FOR_EACH (value, values) {
    Type type = type_of(*value);
    Values parts = values_slice(flat, taken, carried_types(l, TYPES(type)).count);
    taken += parts.count;
    set_lowered(l, *value,
                is_tensor(type) ? emit_repack(l->e, parts, lowered_type(l, type)) : parts);
  }
}
