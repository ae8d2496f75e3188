// The types of the tt and ttg dialects. Queries take any type, null included.
#pragma once

#include "dialects/hooks.h"
#include "dialects/type_storage.h"
#include "ir/types.h"

enum { GLOBAL_ADDRESS_SPACE = 1, POINTER_BITS = 64 };

// A !tt.ptr itself, block pointers included. type_holds_pointers also looks into tensors.
static inline bool is_pointer(Type type) { return exists(pointer_pointee(type)); }
static inline Type pointer_type(Type pointee) {
  return pointer_type_in(pointee, GLOBAL_ADDRESS_SPACE);
}
// What a pointer, or each pointer of a tensor, points to.
static inline Type pointee_type(Type type) { return pointer_pointee(element_type(type)); }
// The width of a number or a pointer, or of a tensor's or buffer's elements; 0 for anything else.
int element_bits(Type type);

static inline bool is_tensordesc(Type type) { return exists(tensordesc_block(type)); }
// The block as tensors hold it: with signless integers.
Type tensordesc_signless_block(Type descriptor);
bool tensordesc_is_unsigned(Type descriptor);

typedef struct MemDesc {
  Shape shape;
  Type element;
  Attr encoding;
  Attr space; // Null when making a type: #ttg.shared_memory.
  bool is_mutable;
  Shape alloc_shape; // Of the buffer that this is a part of. Rank 0 when making a type: `shape`.
} MemDesc;

static inline bool is_memdesc(Type type) { return exists(memdesc_storage(type).element); }
// All zeros for a type of another kind.
MemDesc memdesc_of(Type type);
Type memdesc_type(const MemDesc *memdesc);

// Of a tensor or a buffer.
static inline Shape any_shape_of(Type type) {
  return is_memdesc(type) ? memdesc_of(type).shape : shape_of(type);
}
static inline Type any_element_of(Type type) {
  return is_memdesc(type) ? memdesc_of(type).element : element_type(type);
}
