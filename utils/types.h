// Builtin types. Queries take any type, null included, and a scalar counts as a tensor of rank 0.
#pragma once

#include "utils/ir.h"

#include <stdint.h>

// A tensor has at most 2^MAX_TENSOR_BITS elements.
enum { MAX_RANK = 24, MAX_TENSOR_BITS = 24 };

typedef struct Shape {
  int rank;
  int64_t size[MAX_RANK];
} Shape;

int64_t shape_elements(const Shape *shape);
bool shape_equal(const Shape *a, const Shape *b);
Shape shape_insert(Shape shape, int dim, int64_t size);
Shape shape_remove(Shape shape, int dim);

// The number types that kernels compute with.
typedef enum Scalar {
  SCALAR_OTHER,
  SCALAR_I1,
  SCALAR_I8,
  SCALAR_I16,
  SCALAR_I32,
  SCALAR_I64,
  SCALAR_E4M3,
  SCALAR_E5M2,
  SCALAR_F16,
  SCALAR_BF16,
  SCALAR_F32,
  SCALAR_F64,
} Scalar;

// The scalar of a type, or of a tensor's elements.
Scalar scalar_of(Type type);
Type scalar_type(Context context, Scalar scalar);
int scalar_bits(Scalar scalar);
const char *scalar_name(Scalar scalar);
static inline bool scalar_is_float(Scalar scalar) { return scalar >= SCALAR_E4M3; }

static inline Context type_context(Type type) { return mlirTypeGetContext(type); }
Type int_type(Context context, int bits);
bool is_int(Type type);
bool is_float(Type type);
// The width of an integer or a float; 0 for anything else.
int number_bits(Type type);

bool is_tensor(Type type);
// A tensor's element type; any other type itself.
Type element_type(Type type);
int rank_of(Type type);
// Dimensions past MAX_RANK, which no verified tensor has, are left out.
Shape shape_of(Type type);
int64_t dim_size(Type type, int dim);
int64_t element_count(Type type);
// Null when there is none.
Attr encoding_of(Type type);

Type tensor_type(const Shape *shape, Type element, Attr encoding);
// For a scalar, with_element gives `element` and with_encoding the scalar.
Type with_element(Type type, Type element);
Type with_encoding(Type type, Attr encoding);

Type function_type(Context context, Types inputs, Types results);
Types function_inputs(Arena *arena, Type function);
Types function_results(Arena *arena, Type function);

const char *type_string(Arena *arena, Type type);
