// The fields of tensor memory's attributes, as they cross from the generated C++ classes to C.
#pragma once

#include <mlir-c/IR.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum TmemContents { TMEM_NONE, TMEM_MATRIX, TMEM_SCALES } TmemContents;

// See TTNGDialect.td. Scales have only the parts.
typedef struct TmemLayout {
  TmemContents contents; // TMEM_NONE for a null attribute, or one of another kind.
  int64_t row_parts, column_parts;
  int64_t tile_rows, tile_columns, stride;
  bool is_paired;
} TmemLayout;

TmemLayout tmem_layout(MlirAttribute encoding);
bool is_tensor_memory(MlirAttribute space);
// The fields must be valid.
MlirAttribute tmem_encoding(MlirContext context, const TmemLayout *layout);
MlirAttribute tensor_memory_space(MlirContext context);

// Implemented in C: what is wrong with the fields, or null.
const char *tmem_layout_problem(const TmemLayout *layout);

#ifdef __cplusplus
}
#endif
