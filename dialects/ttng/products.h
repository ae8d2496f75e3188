// A ttng.tc_gen5_mma, its scaled form or a ttng.tmem_copy, as tcgen05's instructions carry it out.
#pragma once

#include "gpu/matrix_format.h"
#include "gpu/target.h"
#include "ir/types.h"

// Both forms of product start with these operands.
enum { PRODUCT_A, PRODUCT_B, PRODUCT_D };

bool is_tensor_product(Op op);
// Either form ends with these two, before the barriers that it signals.
int product_use_d_index(Op product);
static inline Value product_use_d(Op product) {
  return op_operand(product, product_use_d_index(product));
}
static inline Value product_pred(Op product) {
  return op_operand(product, product_use_d_index(product) + 1);
}
static inline bool product_is_async(Op product) { return exists(op_attr(product, "is_async")); }
// Whether a product or a commit is the work of a pair of blocks.
static inline bool is_paired(Op op) { return exists(op_attr(op, "two_ctas")); }

// Says that an optional or variadic operand of the product has no values any more. A negative
// number counts from the end.
void empty_operand_group(Op product, int group);

// The buffer for a dot's sums; null unless their threads can load and store one as they hold them.
Type sums_buffer_type(Type sums);

// A matrix in shared memory, as a descriptor walks through it.
typedef struct StoredMatrix {
  MatrixFormat format;
  Bases k, across; // From a coordinate to its offset.
} StoredMatrix;

typedef struct TensorProduct {
  const char *kind;        // As PTX spells it.
  uint32_t descriptor;     // The instruction's, without the scales' bytes.
  int rows, columns;       // Of D, for one instruction in one block.
  int steps;               // Along K.
  int k_step;              // How far each goes, in the coordinates of the factors' matrices.
  int scale_step;          // The same for the scales; 0 without any.
  StoredMatrix factors[2]; // A's is unset if that is in tensor memory.
} TensorProduct;

// Each returns why the hardware cannot do it; null if it can.
const char *plan_tensor_product(Op product, TensorProduct *plan);
// The same for a ttng.tc_gen5_mma on buffers of these types.
const char *plan_plain_product(Type a, Type b, Type d, bool is_paired, TensorProduct *plan);
// Whether such a product computes the tt.dot from buffers of these types.
bool suits_tcgen05(Op dot, Type a, Type b, const Target *target);
// The same for a tt.dot_scaled. Its scales are in buffers of shared memory, or in tensors.
bool suits_scaled_tcgen05(Op dot, const Value buffers[2], const Value scales[2],
                          const Target *target);

typedef struct TensorCopy {
  const char *shape;   // As PTX spells it.
  int step, bytes;     // Of each lane, for one instruction and for all.
  StoredMatrix source; // K counts those bytes.
} TensorCopy;

const char *plan_tensor_copy(Type source, Type destination, TensorCopy *plan);
