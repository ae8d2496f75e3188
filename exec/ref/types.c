// What the IR's types are to the interpreter.
#include "dialects/nvws/types.h"
#include "exec/ref/interpreter.h"
#include "exec/ref/memory.h"

#include <mlir-c/BuiltinTypes.h>

bool ref_data_type(Type type, DataType *data_type) {
  static bool (*const IS_FLOAT[DATA_TYPE_COUNT])(MlirType) = {
      [DATA_E4M3] = mlirTypeIsAFloat8E4M3FN,
      [DATA_E5M2] = mlirTypeIsAFloat8E5M2,
      [DATA_E4M3FNUZ] = mlirTypeIsAFloat8E4M3FNUZ,
      [DATA_E5M2FNUZ] = mlirTypeIsAFloat8E5M2FNUZ,
      [DATA_E4M3B11FNUZ] = mlirTypeIsAFloat8E4M3B11FNUZ,
      [DATA_F16] = mlirTypeIsAF16,
      [DATA_BF16] = mlirTypeIsABF16,
      [DATA_F32] = mlirTypeIsAF32,
      [DATA_F64] = mlirTypeIsAF64,
  };
  Type element = any_element_of(type);
  int integer_width = is_float(element) ? 0 : ref_element_width(type);
  for (DataType candidate = 0; exists(element) && candidate < DATA_TYPE_COUNT; candidate++) {
    if (IS_FLOAT[candidate] ? !IS_FLOAT[candidate](element)
                            : data_width(candidate) != integer_width)
      continue;
    *data_type = candidate;
    return true;
  }
  return false;
}

int ref_element_width(Type type) {
  Type element = any_element_of(type);
  return exists(element) && mlirTypeIsAIndex(element) ? POINTER_BITS : element_bits(element);
}

static int64_t window_word_count(Type block) {
  DataType element;
  return ref_data_type(block, &element) && ref_word_count(block) ? window_words(rank_of(block)) : 0;
}

int64_t ref_word_count(Type type) {
  if (is_token(type) || aref_buffer_count(type)) return 1; // An aref also carries its views.
  if (is_tensordesc(type)) return window_word_count(tensordesc_block(type));
  if (type_is_block_pointer(type)) return window_word_count(pointee_type(type));
  DataType ignored;
  int width = ref_element_width(type);
  bool is_odd_integer = is_int(any_element_of(type)) && width > 0 && width < POINTER_BITS;
  if ((!is_odd_integer && !ref_data_type(type, &ignored)) || rank_of(type) > MAX_RANK) return 0;
  if (type_holds_pointers(type) && !ref_data_type(pointee_type(type), &ignored)) return 0;
  Shape shape = any_shape_of(type);
  int64_t count = 1;
  for (int d = 0; d < shape.rank; d++) {
    if (shape.size[d] < 1 || shape.size[d] > (1 << MAX_TENSOR_BITS) / count) return 0;
    count *= shape.size[d];
  }
  return count;
}
