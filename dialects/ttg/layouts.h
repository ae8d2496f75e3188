// The fields of the layout attributes, as they cross between C and the generated C++ classes.
#pragma once

#include <mlir-c/IR.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum EncodingKind {
  ENCODING_NONE, // A null attribute, or one that is no layout.
  ENCODING_BLOCKED,
  ENCODING_SLICE,
  ENCODING_MMA,
  ENCODING_DOT_OPERAND,
  ENCODING_LINEAR,
  ENCODING_SWIZZLED_SHARED,
  ENCODING_NVMMA_SHARED,
  ENCODING_SHARED_LINEAR,
  ENCODING_PADDED_SHARED,
  ENCODING_SHARED_MEMORY,
} EncodingKind;

// Each kind fills its own fields; see TTGLayouts.td. Read lists with attr_int_item.
typedef struct Encoding {
  EncodingKind kind;
  MlirAttribute parent;
  MlirAttribute size_per_thread, threads_per_warp, warps_per_cta, order, instr_shape;
  MlirAttribute registers, lanes, warps;
  MlirAttribute blocks;               // CGALayout, or the bases called `block`.
  MlirAttribute offsets, shape, gaps; // A gap is a list of its interval and its length.
  int64_t dim, operand, k_width, version, minor_version, vec, per_phase, max_phase;
  int64_t swizzle_bytes, element_bits, rank, alignment;
  bool transposed, fp4_padded;
} Encoding;

Encoding encoding_fields(MlirAttribute attr);
// The fields must be valid.
MlirAttribute encoding_create(MlirContext context, const Encoding *fields);

// Implemented in C: what is wrong with the fields, or null.
const char *encoding_problem(const Encoding *fields);

#ifdef __cplusplus
}
#endif
