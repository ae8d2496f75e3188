// The rules of the ops that treat each element alone.
#include "dialects/verify.h"
#include "utils/bits.h"

enum { MAX_PACK = 256 };

static bool verify_address_width(Op op, Type integer) {
  return element_bits(integer) == POINTER_BITS || op_error(op, "needs i64 for an address");
}

static bool verify_bitcast(Op op) {
  Type from = operand_type(op, 0), to = result_type(op, 0);
  if (type_holds_pointers(from) != type_holds_pointers(to))
    return op_error(op, "cannot cast between pointers and numbers; use tt.ptr_to_int or "
                        "tt.int_to_ptr");
  return element_bits(from) == element_bits(to) ||
         op_error(op, "cannot cast %d bits to %d", element_bits(from), element_bits(to));
}

static bool verify_fp_to_fp(Op op) {
  bool narrows = element_bits(result_type(op, 0)) < element_bits(operand_type(op, 0));
  return !narrows || tt_fp_to_fp_has_rounding(op) ||
         op_error(op, "needs a rounding mode, as it narrows");
}

static bool verify_packed(Op op, int pack) {
  if (!result_count(op)) return op_error(op, "needs a result");
  if (pack < 1 || pack > MAX_PACK)
    return op_error(op, "must take from 1 to %d elements at a time", MAX_PACK);
  return verify_one_shape(op);
}

static Types packed_elements(Arena *arena, Values tensors, int pack) {
  Types elements = {0};
  FOR_EACH (tensor, tensors)
    for (int i = 0; i < pack; i++) PUSH(arena, elements, element_type(type_of(*tensor)));
  return elements;
}

static bool verify_no_store(Arena *arena, Op op) {
  Ops inner = ops_under(arena, op);
  FOR_EACH (each, inner)
    if (op_kind(*each) == OP_TT_STORE) return op_error(*each, "cannot be in a tt.map_elementwise");
  return true;
}

static bool verify_map_elementwise(Op op) {
  int pack = tt_map_elementwise_pack(op);
  if (!verify_packed(op, pack)) return false;
  if (!operand_count(op) || !is_power_of_two(pack))
    return op_error(op, "needs an operand, and a power of two for pack");
  Arena arena = {0};
  bool ok =
      verify_region_arguments(op, 0, packed_elements(&arena, op_operands(&arena, op), pack)) &&
      verify_yields(op, OP_TT_MAP_ELEMENTWISE_RETURN,
                    packed_elements(&arena, op_results(&arena, op), pack)) &&
      verify_no_store(&arena, op);
  arena_free(&arena);
  return ok;
}

// Scalars may stand among the tensors.
static bool verify_tensor_shapes(Op op) {
  for (int i = 0; result_count(op) && i < operand_count(op); i++) {
    Shape operand = shape_of(operand_type(op, i)), result = shape_of(result_type(op, 0));
    if (operand.rank && !shape_equal(&operand, &result)) return verify_one_shape(op);
  }
  return true;
}

// A tensor that is smaller than a pack is padded.
static bool verify_whole_packs(Op op) {
  int pack = tt_elementwise_inline_asm_packed_element(op);
  Type first = operand_count(op) ? operand_type(op, 0) : NO_TYPE;
  return !is_tensor(first) || pack < 1 || element_count(first) < pack ||
         element_count(first) % pack == 0 ||
         op_error(op, "needs packed_element to divide the number of elements");
}

static bool check_print(Op op) {
  return attr_length(tt_print_is_signed(op)) == operand_count(op) ||
         op_error(op, "needs an entry of isSigned for each operand");
}

bool verify_elementwise_op(Op op) {
  switch (op_kind(op)) {
  case OP_TT_INT_TO_PTR:
    return verify_one_shape(op) && verify_address_width(op, operand_type(op, 0));
  case OP_TT_PTR_TO_INT:
    return verify_one_shape(op) && verify_address_width(op, result_type(op, 0));
  case OP_TT_BITCAST: return verify_one_shape(op) && verify_bitcast(op);
  case OP_TT_FP_TO_FP: return verify_one_shape(op) && verify_fp_to_fp(op);
  case OP_TT_ADDPTR: return verify_one_shape(op);
  case OP_TT_EXTERN_ELEMENTWISE: return verify_tensor_shapes(op);
  case OP_TT_ELEMENTWISE_INLINE_ASM: return verify_tensor_shapes(op) && verify_whole_packs(op);
  case OP_TT_MAP_ELEMENTWISE: return verify_map_elementwise(op);
  default: return true;
  }
}

bool check_elementwise_support(Op op) {
  switch (op_kind(op)) {
  case OP_TT_EXTERN_ELEMENTWISE: return verify_one_shape(op);
  case OP_TT_ELEMENTWISE_INLINE_ASM:
    return verify_packed(op, tt_elementwise_inline_asm_packed_element(op));
  case OP_TT_PRINT: return check_print(op);
  default: return true;
  }
}
