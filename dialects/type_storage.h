// Makes and reads the dialects' types, in C++. Use dialects/types.h, which builds on this.
#pragma once

#include <mlir-c/IR.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The queries take any type, null included; they give null or 0 for one of another kind.

MlirType pointer_type_in(MlirType pointee, int address_space);
MlirType pointer_pointee(MlirType pointer);
int pointer_address_space(MlirType pointer);

// `block` is a tensor type.
MlirType tensordesc_type(MlirType block);
MlirType tensordesc_block(MlirType descriptor);

MlirType token_type(MlirContext context);
bool is_token(MlirType type);

// The arrays belong to the context when they are read, and are copied when a type is made.
typedef struct MemDescStorage {
  const int64_t *shape, *alloc_shape;
  int rank, alloc_rank;
  MlirType element;
  MlirAttribute encoding, space;
  bool is_mutable;
} MemDescStorage;
MlirType memdesc_from_storage(const MemDescStorage *storage);
MemDescStorage memdesc_storage(MlirType memdesc);

#ifdef __cplusplus
}
#endif
