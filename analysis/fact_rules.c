// Values that are neither integers nor pointers get facts too, but only strides of zero.
#include "analysis/fact_rules.h"

#include "ir/rewrite.h"
#include "utils/bits.h"

enum { REPEATED = -1 };

static int bits_for(int64_t count) { return floor_log2((uint64_t)count); }

static BitField field_in(const Shape *shape, int dim) {
  BitField field = {0, dim < shape->rank ? bits_for(shape->size[dim]) : 0};
  for (int inner = dim + 1; inner < shape->rank; inner++)
    field.first += bits_for(shape->size[inner]);
  return field;
}

BitField index_field(Type type, int dim) {
  Shape shape = shape_of(type);
  return field_in(&shape, dim);
}

int64_t unit_step(Type type) { return MAX(1, element_bits(pointee_type(type)) / 8); }

static bool is_tracked(Type type) {
  Type element = element_type(type);
  return is_pointer(element) ||
         (is_int(element) && number_bits(element) >= 1 && number_bits(element) <= 64);
}

Facts unknown_facts(Type type) {
  return facts_unknown(is_tracked(type) ? element_bits(type) : 64, bits_for(element_count(type)));
}

Op op_that_computes(Value value) {
  Op op = defining_op(value);
  if (exists(op)) return op_kind(op) == OP_SCF_FOR ? NO_OP : op;
  Op owner = block_parent(value_block(value));
  return op_kind(owner) == OP_SCF_FOR && value_index(value) == 0 ? owner : NO_OP;
}

// Splats, broadcasts and transposes.
static Facts rearranged(Op op, const Facts *x, int index_bits) {
  Shape from = shape_of(operand_type(op, 0)), to = shape_of(result_type(op, 0));
  int source[MAX_TENSOR_BITS] = {0};
  for (int dim = 0; dim < to.rank; dim++) {
    int from_dim = op_kind(op) == OP_TT_TRANS ? (int)attr_int_item(tt_trans_order(op), dim) : dim;
    BitField old = field_in(&from, from_dim), now = field_in(&to, dim);
    for (int i = 0; i < now.count; i++)
      source[now.first + i] = old.count ? old.first + i : REPEATED;
  }
  return facts_rearrange(x, index_bits, source);
}

static Facts advanced(Op addptr, const Facts *pointers, const Facts *offsets) {
  Facts wide = facts_resize(offsets, POINTER_BITS, true);
  Facts size = facts_constant(POINTER_BITS, wide.index_bits, unit_step(result_type(addptr, 0)));
  Facts bytes = facts_binary(INT_MUL, &wide, &size);
  bytes.near = offsets->near;
  return facts_binary(INT_ADD, pointers, &bytes);
}

static Facts compared(Op op, const Facts *x, const Facts *y) {
  switch (arith_cmpi_predicate(op)) {
  case CMPI_SLT:
  case CMPI_SGE: return facts_less(x, y, true);
  case CMPI_ULT:
  case CMPI_UGE: return facts_less(x, y, false);
  case CMPI_SLE:
  case CMPI_SGT: return facts_at_most(x, y, true);
  case CMPI_ULE:
  case CMPI_UGT: return facts_at_most(x, y, false);
  default: return facts_opaque(1, x->index_bits, facts_constant_bits(x) & facts_constant_bits(y));
  }
}

// A scalar operand is the same for every element.
static uint32_t constant_bits_of(const Facts *x) {
  return x->index_bits ? facts_constant_bits(x) : UINT32_MAX;
}

// Whether equal operands give equal results, element by element.
static bool is_function_of_elements(Op op) {
  switch (op_kind(op)) {
  case OP_TT_LOAD: return !tt_load_is_volatile(op) && is_tensor(operand_type(op, 0));
  case OP_TT_ELEMENTWISE_INLINE_ASM: return false; // It may read the lane id, or mix a pack.
  default: return op_is_elementwise(op) && op_has_no_effects(op);
  }
}

static Facts of_other_op(Op op, const Facts *const *inputs, Facts unknown) {
  if (operand_count(op) > MAX_TRANSFER_INPUTS || !is_function_of_elements(op)) return unknown;
  uint32_t constant_bits = UINT32_MAX;
  for (int i = 0; i < operand_count(op); i++) constant_bits &= constant_bits_of(inputs[i]);
  return facts_opaque(unknown.width, unknown.index_bits, constant_bits);
}

bool is_integer_division(OpKind kind) {
  switch (kind) {
  case OP_ARITH_DIVSI:
  case OP_ARITH_DIVUI:
  case OP_ARITH_REMSI:
  case OP_ARITH_REMUI:
  case OP_ARITH_CEILDIVSI:
  case OP_ARITH_CEILDIVUI:
  case OP_ARITH_FLOORDIVSI: return true;
  default: return false;
  }
}

static IntOp int_op_of(OpKind kind) {
  static const OpKind kinds[INT_OP_COUNT] = {
      [INT_ADD] = OP_ARITH_ADDI,
      [INT_SUB] = OP_ARITH_SUBI,
      [INT_MUL] = OP_ARITH_MULI,
      [INT_DIV_SIGNED] = OP_ARITH_DIVSI,
      [INT_DIV_UNSIGNED] = OP_ARITH_DIVUI,
      [INT_REM_SIGNED] = OP_ARITH_REMSI,
      [INT_REM_UNSIGNED] = OP_ARITH_REMUI,
      [INT_AND] = OP_ARITH_ANDI,
      [INT_OR] = OP_ARITH_ORI,
      [INT_XOR] = OP_ARITH_XORI,
      [INT_SHIFT_LEFT] = OP_ARITH_SHLI,
      [INT_SHIFT_RIGHT_SIGNED] = OP_ARITH_SHRSI,
      [INT_SHIFT_RIGHT_UNSIGNED] = OP_ARITH_SHRUI,
      [INT_MIN_SIGNED] = OP_ARITH_MINSI,
      [INT_MIN_UNSIGNED] = OP_ARITH_MINUI,
      [INT_MAX_SIGNED] = OP_ARITH_MAXSI,
      [INT_MAX_UNSIGNED] = OP_ARITH_MAXUI,
  };
  IntOp op = 0;
  while (op < INT_OP_COUNT && kinds[op] != kind) op++;
  return op;
}

// CUDA launches no larger grid.
static int64_t most_programs(int axis) { return axis == 0 ? INT32_MAX : UINT16_MAX; }

// The op's result and its first operand, if any, are integers or pointers.
static Facts of_integer_op(Op op, const Facts *const *inputs, Facts unknown) {
  const Facts *x = inputs[0], *y = inputs[1];
  switch (op_kind(op)) {
  case OP_TT_MAKE_RANGE: return facts_range(unknown.index_bits, tt_make_range_start(op));
  case OP_TT_GET_PROGRAM_ID:
    return facts_between(unknown.width, 0, most_programs(tt_get_program_id_axis(op)) - 1);
  case OP_TT_GET_NUM_PROGRAMS:
    return facts_between(unknown.width, 1, most_programs(tt_get_num_programs_axis(op)));
  case OP_TT_ADDPTR: return advanced(op, x, y);
  case OP_ARITH_CMPI: return compared(op, x, y);
  case OP_ARITH_EXTUI: return facts_resize(x, unknown.width, false);
  case OP_ARITH_EXTSI:
  case OP_ARITH_TRUNCI:
  case OP_ARITH_BITCAST:
  case OP_TT_BITCAST:
  case OP_TT_INT_TO_PTR:
  case OP_TT_PTR_TO_INT: return facts_resize(x, unknown.width, true);
  default: {
    IntOp arithmetic = int_op_of(op_kind(op));
    return arithmetic < INT_OP_COUNT ? facts_binary(arithmetic, x, y)
                                     : of_other_op(op, inputs, unknown);
  }
  }
}

static Facts of_constant(Value value, Facts unknown) {
  int64_t number;
  if (is_tracked(type_of(value)) && match_int(value, &number))
    return facts_constant(unknown.width, unknown.index_bits, number);
  return facts_opaque(unknown.width, unknown.index_bits,
                      exists(uniform_constant(value)) ? UINT32_MAX : 0);
}

Facts transfer(Value value, const Facts *const inputs[MAX_TRANSFER_INPUTS]) {
  Op op = op_that_computes(value);
  Facts unknown = unknown_facts(type_of(value));
  if (!exists(op)) return unknown;
  switch (op_kind(op)) {
  case OP_ARITH_CONSTANT: return of_constant(value, unknown);
  case OP_SCF_FOR:
    if (!is_tracked(type_of(value)) || (scf_for_unsigned_cmp(op) && inputs[1]->min < 0))
      return unknown;
    return facts_counter(inputs[0], inputs[1], inputs[2]);
  case OP_TT_EXPAND_DIMS:
  case OP_TT_UNSPLAT:
  case OP_TTG_CONVERT_LAYOUT: return *inputs[0];
  case OP_TT_RESHAPE: return tt_reshape_allow_reorder(op) ? unknown : *inputs[0];
  case OP_TT_SPLAT:
  case OP_TT_BROADCAST:
  case OP_TT_TRANS: return rearranged(op, inputs[0], unknown.index_bits);
  case OP_ARITH_SELECT: return facts_select(constant_bits_of(inputs[0]), inputs[1], inputs[2]);
  default:
    if (is_tracked(type_of(value)) && (!operand_count(op) || is_tracked(operand_type(op, 0))))
      return of_integer_op(op, inputs, unknown);
    return of_other_op(op, inputs, unknown);
  }
}
