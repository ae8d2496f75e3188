#include "utils/types.h"

#include "utils/attrs.h"
#include "utils/bits.h"

#include <mlir-c/BuiltinTypes.h>

int64_t shape_elements(const Shape *shape) {
  int64_t count = 1;
  for (int dim = 0; dim < shape->rank; dim++)
    if (__builtin_mul_overflow(count, shape->size[dim], &count)) return INT64_MAX;
  return count;
}

bool shape_equal(const Shape *a, const Shape *b) {
  if (a->rank != b->rank) return false;
  for (int dim = 0; dim < a->rank; dim++)
    if (a->size[dim] != b->size[dim]) return false;
  return true;
}

Shape shape_insert(Shape shape, int dim, int64_t size) {
  shape.rank = MIN(shape.rank + 1, MAX_RANK);
  for (int i = shape.rank - 1; i > dim; i--) shape.size[i] = shape.size[i - 1];
  if (dim < shape.rank) shape.size[dim] = size;
  return shape;
}

Shape shape_remove(Shape shape, int dim) {
  shape.rank--;
  for (int i = dim; i < shape.rank; i++) shape.size[i] = shape.size[i + 1];
  return shape;
}

static const struct {
  const char *name;
  int bits;
  bool (*is)(Type);
  Type (*get)(Context);
} scalars[] = {
    [SCALAR_OTHER] = {"other", 0, NULL, NULL},
    [SCALAR_I1] = {"i1", 1, NULL, NULL},
    [SCALAR_I8] = {"i8", 8, NULL, NULL},
    [SCALAR_I16] = {"i16", 16, NULL, NULL},
    [SCALAR_I32] = {"i32", 32, NULL, NULL},
    [SCALAR_I64] = {"i64", 64, NULL, NULL},
    [SCALAR_E4M3] = {"e4m3", 8, mlirTypeIsAFloat8E4M3FN, mlirFloat8E4M3FNTypeGet},
    [SCALAR_E5M2] = {"e5m2", 8, mlirTypeIsAFloat8E5M2, mlirFloat8E5M2TypeGet},
    [SCALAR_F16] = {"f16", 16, mlirTypeIsAF16, mlirF16TypeGet},
    [SCALAR_BF16] = {"bf16", 16, mlirTypeIsABF16, mlirBF16TypeGet},
    [SCALAR_F32] = {"f32", 32, mlirTypeIsAF32, mlirF32TypeGet},
    [SCALAR_F64] = {"f64", 64, mlirTypeIsAF64, mlirF64TypeGet},
};

Scalar scalar_of(Type type) {
  Type element = element_type(type);
  int bits = number_bits(element);
  for (Scalar scalar = SCALAR_I1; scalar <= SCALAR_F64; scalar++)
    if (scalars[scalar].bits == bits &&
        (scalar_is_float(scalar) ? scalars[scalar].is(element) : is_int(element)))
      return scalar;
  return SCALAR_OTHER;
}

Type scalar_type(Context context, Scalar scalar) {
  if (scalar == SCALAR_OTHER) return NO_TYPE;
  return scalar_is_float(scalar) ? scalars[scalar].get(context)
                                 : int_type(context, scalars[scalar].bits);
}

int scalar_bits(Scalar scalar) { return scalars[scalar].bits; }
const char *scalar_name(Scalar scalar) { return scalars[scalar].name; }

Type int_type(Context context, int bits) { return mlirIntegerTypeGet(context, (unsigned)bits); }
bool is_int(Type type) { return exists(type) && mlirTypeIsAInteger(type); }
bool is_float(Type type) { return exists(type) && mlirTypeIsAFloat(type); }

int number_bits(Type type) {
  if (is_int(type)) return (int)mlirIntegerTypeGetWidth(type);
  return is_float(type) ? (int)mlirFloatTypeGetWidth(type) : 0;
}

bool is_tensor(Type type) { return exists(type) && mlirTypeIsARankedTensor(type); }

Type element_type(Type type) { return is_tensor(type) ? mlirShapedTypeGetElementType(type) : type; }

int rank_of(Type type) { return is_tensor(type) ? (int)mlirShapedTypeGetRank(type) : 0; }

Shape shape_of(Type type) {
  Shape shape = {.rank = MIN(rank_of(type), MAX_RANK)};
  for (int dim = 0; dim < shape.rank; dim++) shape.size[dim] = mlirShapedTypeGetDimSize(type, dim);
  return shape;
}

int64_t dim_size(Type type, int dim) {
  return dim >= 0 && dim < rank_of(type) ? mlirShapedTypeGetDimSize(type, dim) : 1;
}

int64_t element_count(Type type) {
  Shape shape = shape_of(type);
  return shape_elements(&shape);
}

Attr encoding_of(Type type) {
  return is_tensor(type) ? mlirRankedTensorTypeGetEncoding(type) : NO_ATTR;
}

Type tensor_type(const Shape *shape, Type element, Attr encoding) {
  return mlirRankedTensorTypeGet(shape->rank, shape->size, element, encoding);
}

Type with_element(Type type, Type element) {
  Shape shape = shape_of(type);
  return is_tensor(type) ? tensor_type(&shape, element, encoding_of(type)) : element;
}

Type with_encoding(Type type, Attr encoding) {
  Shape shape = shape_of(type);
  return is_tensor(type) ? tensor_type(&shape, element_type(type), encoding) : type;
}

Type function_type(Context context, Types inputs, Types results) {
  return mlirFunctionTypeGet(context, inputs.count, inputs.at, results.count, results.at);
}

Types function_inputs(Arena *arena, Type function) {
  Types inputs = {0};
  for (intptr_t i = 0; i < mlirFunctionTypeGetNumInputs(function); i++)
    PUSH(arena, inputs, mlirFunctionTypeGetInput(function, i));
  return inputs;
}

Types function_results(Arena *arena, Type function) {
  Types results = {0};
  for (intptr_t i = 0; i < mlirFunctionTypeGetNumResults(function); i++)
    PUSH(arena, results, mlirFunctionTypeGetResult(function, i));
  return results;
}

const char *type_string(Arena *arena, Type type) {
  Text text = {.arena = arena};
  mlirTypePrint(type, append_to_text, &text);
  return text_string(&text);
}
