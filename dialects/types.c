// Questions about the dialects' types, for passes and for the TableGen constraints.
#include "dialects/types.h"

#include "ir/attrs.h"
#include "utils/bits.h"

#include <mlir-c/BuiltinTypes.h>

bool type_holds_integers(Type type) { return is_int(element_type(type)); }
bool type_holds_booleans(Type type) { return scalar_of(type) == SCALAR_I1; }
bool type_holds_floats(Type type) { return is_float(element_type(type)); }
bool type_is_block_pointer(Type type) { return is_tensor(pointer_pointee(type)); }

bool type_holds_pointers(Type type) {
  Type pointee = pointee_type(type);
  return exists(pointee) && !is_tensor(pointee);
}

bool type_holds_data(Type type) {
  return type_holds_integers(type) || type_holds_floats(type) || type_holds_pointers(type);
}

Type mask_type(Type type) {
  Type shaped = type_is_block_pointer(type) ? pointer_pointee(type) : type;
  return with_element(shaped, int_type(type_context(type), 1));
}

// The parser derives types before it has checked anything, so these accept any type.

Type loaded_type(Type address) {
  if (type_is_block_pointer(address)) return pointer_pointee(address);
  return type_holds_pointers(address) ? with_element(address, pointee_type(address)) : address;
}

Type block_base_type(Type block_pointer) {
  if (!type_is_block_pointer(block_pointer)) return block_pointer;
  return pointer_type_in(element_type(pointer_pointee(block_pointer)),
                         pointer_address_space(block_pointer));
}

Type unsplat_type(Type tensor) { return element_type(tensor); }

int element_bits(Type type) {
  Type element = is_memdesc(type) ? memdesc_storage(type).element : element_type(type);
  return is_pointer(element) ? POINTER_BITS : number_bits(element);
}

Type tensordesc_signless_block(Type descriptor) {
  Type block = tensordesc_block(descriptor);
  if (!exists(block) || !mlirTypeIsAInteger(element_type(block))) return block;
  int bits = (int)mlirIntegerTypeGetWidth(element_type(block));
  return with_element(block, int_type(type_context(block), bits));
}

bool tensordesc_is_unsigned(Type descriptor) {
  Type element = element_type(tensordesc_block(descriptor));
  return is_int(element) && mlirIntegerTypeIsUnsigned(element);
}

static Shape shape_from(const int64_t *sizes, int rank) {
  Shape shape = {.rank = MIN(rank, MAX_RANK)};
  for (int dim = 0; dim < shape.rank; dim++) shape.size[dim] = sizes[dim];
  return shape;
}

MemDesc memdesc_of(Type type) {
  MemDescStorage storage = memdesc_storage(type);
  return (MemDesc){.shape = shape_from(storage.shape, storage.rank),
                   .element = storage.element,
                   .encoding = storage.encoding,
                   .space = storage.space,
                   .is_mutable = storage.is_mutable,
                   .alloc_shape = shape_from(storage.alloc_shape, storage.alloc_rank)};
}

Type memdesc_type(const MemDesc *memdesc) {
  const Shape *whole = memdesc->alloc_shape.rank ? &memdesc->alloc_shape : &memdesc->shape;
  Attr space = memdesc->space;
  if (!exists(space)) space = attr_parse(type_context(memdesc->element), "#ttg.shared_memory");
  return memdesc_from_storage(&(MemDescStorage){.shape = memdesc->shape.size,
                                                .rank = memdesc->shape.rank,
                                                .alloc_shape = whole->size,
                                                .alloc_rank = whole->rank,
                                                .element = memdesc->element,
                                                .encoding = memdesc->encoding,
                                                .space = space,
                                                .is_mutable = memdesc->is_mutable});
}
