// The rules of tt.dot and tt.dot_scaled.
#include "dialects/ttg/encoding.h"
#include "dialects/verify.h"

static bool verify_ranks(Op op) {
  int rank = rank_of(result_type(op, 0));
  bool agree = any_shape_of(operand_type(op, 0)).rank == rank &&
               any_shape_of(operand_type(op, 1)).rank == rank;
  return (agree && (rank == 2 || rank == 3)) ||
         op_error(op, "needs matrices, or batches of matrices, throughout");
}

static bool verify_product_shape(Op op, Shape a, Shape b) {
  int last = a.rank - 1;
  if (a.size[last] != b.size[last - 1] || (a.rank == 3 && a.size[0] != b.size[0]))
    return op_error(op, "needs operands that agree in K and in the batch");
  a.size[last] = b.size[last];
  return verify_result_shape(op, a);
}

static bool is_fp8(Type type) { return type_holds_floats(type) && element_bits(type) == 8; }

bool check_product_elements(Op op) {
  Type a = any_element_of(operand_type(op, 0)), b = any_element_of(operand_type(op, 1));
  Type sum = result_type(op, 0);
  if (scalar_of(a) != scalar_of(b) && !(is_fp8(a) && is_fp8(b)))
    return op_error(op, "needs operands of one element type, or two 8-bit float types");
  bool integers = type_holds_integers(a) && element_bits(a) > 1 && type_holds_integers(sum) &&
                  element_bits(sum) >= element_bits(a);
  bool floats = type_holds_floats(a) && type_holds_floats(sum) && !is_fp8(sum);
  return integers || floats ||
         op_error(op, "must sum integers in an integer as wide, or floats in 16 bits or more");
}

static bool verify_operand_layout(Op op, int index) {
  Attr result = encoding_of(result_type(op, 0));
  Encoding operand = encoding_fields(encoding_of(operand_type(op, index)));
  if (!exists(result) || !exists(encoding_of(operand_type(op, index)))) return true;
  if (operand.kind == ENCODING_DOT_OPERAND && operand.operand == index &&
      same(operand.parent, result))
    return true;
  return op_error(op, "needs a #ttg.dot_op layout with opIdx = %d whose parent is the result's",
                  index);
}

bool verify_product(Op op) {
  return verify_ranks(op) && verify_product_shape(op, any_shape_of(operand_type(op, 0)),
                                                  any_shape_of(operand_type(op, 1)));
}

static bool verify_factor_layouts(Op op) {
  Attr a = encoding_of(operand_type(op, 0)), b = encoding_of(operand_type(op, 1));
  Attr sums = encoding_of(result_type(op, 0));
  if (exists(a) != exists(b) || (exists(a) && !exists(sums)))
    return op_error(op, "needs a layout on all of its operands, or on neither factor");
  if (!verify_operand_layout(op, 0) || !verify_operand_layout(op, 1)) return false;
  if (encoding_fields(a).k_width != encoding_fields(b).k_width)
    return op_error(op, "needs factors with the same kWidth");
  return encoding_kind(sums) != ENCODING_MMA || scalar_of(operand_type(op, 0)) != SCALAR_F32 ||
         tt_dot_input_precision(op) != INPUT_PRECISION_IEEE ||
         op_error(op, "has an mma layout, but tensor cores do not multiply f32 in ieee precision");
}

static bool verify_dot(Op op) {
  if (element_bits(operand_type(op, 0)) != element_bits(operand_type(op, 1)))
    return op_error(op, "needs operands whose elements have one width");
  return verify_product(op) && verify_factor_layouts(op);
}

bool check_scaled_storage(Op op, ScaledOperand operand) {
  Type stored = any_element_of(type_of(operand.stored));
  Scalar natural = scaled_format_scalar(operand.format);
  int bits = natural == SCALAR_OTHER ? 8 : scalar_bits(natural);
  bool suits = type_holds_integers(stored) || scalar_of(stored) == natural;
  return (suits && element_bits(stored) == bits) ||
         op_error(op, "needs an operand in its format's own type, or in i%d", bits);
}

bool verify_scale(Op op, const ScaledOperand *operand) {
  Type scale = type_of(operand->scale);
  if (!exists(scale)) return true;
  if (scalar_of(any_element_of(scale)) != SCALAR_I8 && !is_float(any_element_of(scale)))
    return op_error(op, "needs scales that are i8 exponents or floats");
  Shape expected = shape_remove(operand->shape, operand->k_dim), actual = any_shape_of(scale);
  int64_t runs = actual.size[actual.rank - 1];
  expected = shape_insert(expected, expected.rank, runs);
  return (shape_equal(&expected, &actual) && runs <= operand->shape.size[operand->k_dim]) ||
         op_error(op, "needs scales with a row for each of M or N, and at most K columns");
}

static bool verify_dot_scaled(Op op) {
  if (!verify_ranks(op)) return false;
  Type sum = result_type(op, 0);
  if (!type_holds_floats(sum) || is_fp8(sum))
    return op_error(op, "must sum in floats of 16 bits or more");
  ScaledOperand a = scaled_operand(op, 0), b = scaled_operand(op, 1);
  return verify_product_shape(op, a.shape, b.shape) && verify_scale(op, &a) && verify_scale(op, &b);
}

bool verify_dot_op(Op op) {
  switch (op_kind(op)) {
  case OP_TT_DOT: return verify_dot(op);
  case OP_TT_DOT_SCALED: return verify_dot_scaled(op);
  default: return true;
  }
}

bool check_dot_support(Op op) {
  switch (op_kind(op)) {
  case OP_TT_DOT: return check_product_elements(op);
  case OP_TT_DOT_SCALED:
    return check_scaled_storage(op, scaled_operand(op, 0)) &&
           check_scaled_storage(op, scaled_operand(op, 1));
  default: return true;
  }
}
