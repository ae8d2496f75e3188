#include "ir/types.h"

#include "ir/attrs.h"
#include "utils/bits.h"

#include <mlir-c/BuiltinTypes.h>

static const struct {
  bool (*is)(Type);
  Type (*get)(Context);
} floats[] = {
    [SCALAR_E4M3] = {mlirTypeIsAFloat8E4M3FN, mlirFloat8E4M3FNTypeGet},
    [SCALAR_E5M2] = {mlirTypeIsAFloat8E5M2, mlirFloat8E5M2TypeGet},
    [SCALAR_F16] = {mlirTypeIsAF16, mlirF16TypeGet},
    [SCALAR_BF16] = {mlirTypeIsABF16, mlirBF16TypeGet},
    [SCALAR_F32] = {mlirTypeIsAF32, mlirF32TypeGet},
    [SCALAR_F64] = {mlirTypeIsAF64, mlirF64TypeGet},
};

Scalar scalar_of(Type type) {
  Type element = element_type(type);
  int bits = number_bits(element);
  for (Scalar scalar = SCALAR_I1; scalar <= SCALAR_F64; scalar++)
    if (scalar_bits(scalar) == bits &&
        (scalar_is_float(scalar) ? floats[scalar].is(element) : is_int(element)))
      return scalar;
  return SCALAR_OTHER;
}

Type scalar_type(Context context, Scalar scalar) {
  if (scalar == SCALAR_OTHER) return NO_TYPE;
  return scalar_is_float(scalar) ? floats[scalar].get(context)
                                 : int_type(context, scalar_bits(scalar));
}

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
