#include "passes/tma/tma_copies.h"

#include "dialects/ops.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"

static Type mbarrier_type(const Builder *b, Shape shape) {
  Swizzle plain = {1, 1, 1};
  cuts_fill(&plain.cuts, module_num_ctas(mlirBlockGetParentOperation(b->block)));
  return memdesc_type(&(MemDesc){shape, int_type(b->context, 64),
                                 swizzled_encoding(b->context, 1, &plain), .is_mutable = true});
}

Value build_mbarriers(Builder *b, int count) {
  return build_ttg_local_alloc(b, mbarrier_type(b, (Shape){2, {count, 1}}), NO_VALUE);
}

Value build_mbarrier(Builder *b, Value mbarriers, Value index) {
  return build_ttg_memdesc_index(b, mbarrier_type(b, (Shape){1, {1}}), mbarriers, index);
}

static Values build_each_mbarrier(Builder *b, Value mbarriers) {
  Values each = values_new(b->arena, (int)memdesc_of(type_of(mbarriers)).shape.size[0]);
  for (int i = 0; i < each.count; i++) each.at[i] = build_mbarrier(b, mbarriers, build_i32(b, i));
  return each;
}

void build_init_mbarriers(Builder *b, Value mbarriers, int arrivals) {
  Values each = build_each_mbarrier(b, mbarriers);
  FOR_EACH (mbarrier, each) build_ttng_init_barrier(b, *mbarrier, arrivals);
}

void build_inval_mbarriers(Builder *b, Value mbarriers) {
  Values each = build_each_mbarrier(b, mbarriers);
  FOR_EACH (mbarrier, each) build_ttng_inval_barrier(b, *mbarrier);
}

void build_mbarrier_wait(Builder *b, Value mbarrier, Value phase) {
  build_ttng_wait_barrier(b, mbarrier, phase, NO_VALUE, (Values){0});
}

void build_tma_load(Builder *b, Op load, const Map *map, Value buffer, Value mbarrier,
                    Value condition) {
  Values indices = mapped_values(map, tt_descriptor_load_indices(b->arena, load));
  Op copy = build_ttng_async_tma_copy_global_to_local(b, mapped(map, tt_descriptor_load_desc(load)),
                                                      indices, mbarrier, buffer, condition);
  ttng_async_tma_copy_global_to_local_set_evict(copy, tt_descriptor_load_evict(load));
}
