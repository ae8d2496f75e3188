// Buffers in Blackwell's tensor memory, and the products that use them.
#pragma once

#include "dialects/ops.h"
#include "dialects/ttng/layouts.h"
#include "gpu/tensor_access.h"

enum { LEAST_SCALE_COLUMNS = 2 };

// These two take any type.
static inline bool in_tensor_memory(Type type) {
  return is_tensor_memory(memdesc_storage(type).space);
}
static inline TmemLayout tmem_layout_of(Type type) {
  return tmem_layout(memdesc_storage(type).encoding);
}

// Why a memdesc that has tensor memory's space or one of its layouts is not valid; null if it is.
const char *tmem_buffer_problem(Type memdesc);

// What a whole buffer takes in each block: all lanes or half of them, in some columns.
typedef struct TmemExtent {
  int64_t lanes, columns;
} TmemExtent;
TmemExtent tmem_extent(Type memdesc);
// From one stage to the next.
int64_t tmem_stage_columns(Type memdesc);

Type tmem_buffer_type(const Shape *shape, Type element, const TmemLayout *layout, bool is_mutable);

// The barriers that either form of product signals, and then the condition for each.
Values tmem_product_signals(Arena *arena, Op product);
