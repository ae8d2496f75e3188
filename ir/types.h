// Builtin types. Queries take any type, null included, and a scalar counts as a tensor of rank 0.
#pragma once

#include "ir/ir.h"
#include "utils/scalar.h"
#include "utils/shape.h"

// The scalar of a type, or of a tensor's elements.
Scalar scalar_of(Type type);
Type scalar_type(Context context, Scalar scalar);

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
