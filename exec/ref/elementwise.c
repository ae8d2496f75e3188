// Runs elementwise kernels, and holds those on integers and pointers.
//
// The lane count comes from the values rather than from the types, and a single element stands for
// as many as are needed. That lets a reduction run its scalar region on whole rows at once.
#include "exec/ref/elementwise.h"

static int64_t floor_quotient(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a ^ b) < 0); }
static int64_t ceil_quotient(int64_t a, int64_t b) { return a / b + (a % b != 0 && (a ^ b) >= 0); }

static uint64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t power = 1;
  uint64_t square = (uint64_t)base;
  for (uint64_t rest = (uint64_t)exponent; rest; rest >>= 1, square *= square)
    if (rest & 1) power *= square;
  return power;
}

static uint64_t high_product(__int128 a, __int128 b, int width) {
  return (uint64_t)((unsigned __int128)a * (unsigned __int128)b >> width);
}

// A signed division by -1 is a negation, so that the most negative number wraps rather than traps.
#define SIGNED_DIVISION(quotient) (b == 0 ? 0 : sb == -1 ? -a : (uint64_t)(quotient))

// The operands are a, b and c, or sa and sb as signed numbers; `width` is that of a.
#define INTEGER_KERNELS(KERNEL)                                                                    \
  KERNEL(add, a + b)                                                                               \
  KERNEL(subtract, a - b)                                                                          \
  KERNEL(multiply, (a) * b)                                                                        \
  KERNEL(bit_and, (a) & b)                                                                         \
  KERNEL(bit_or, a | b)                                                                            \
  KERNEL(bit_xor, a ^ b)                                                                           \
  KERNEL(divide_unsigned, b ? a / b : 0)                                                           \
  KERNEL(divide_signed, SIGNED_DIVISION(sa / sb))                                                  \
  KERNEL(ceil_divide_unsigned, b ? a / b + (a % b != 0) : 0)                                       \
  KERNEL(ceil_divide_signed, SIGNED_DIVISION(ceil_quotient(sa, sb)))                               \
  KERNEL(floor_divide_signed, SIGNED_DIVISION(floor_quotient(sa, sb)))                             \
  KERNEL(remainder_unsigned, b ? a % b : 0)                                                        \
  KERNEL(remainder_signed, b == 0 || sb == -1 ? 0 : sa % sb)                                       \
  KERNEL(shift_left, b < (uint64_t)width ? a << b : 0)                                             \
  KERNEL(shift_right_unsigned, b < (uint64_t)width ? a >> b : 0)                                   \
  KERNEL(shift_right_signed, sa >> MIN(b, 63))                                                     \
  KERNEL(min_unsigned, MIN(a, b))                                                                  \
  KERNEL(max_unsigned, MAX(a, b))                                                                  \
  KERNEL(min_signed, MIN(sa, sb))                                                                  \
  KERNEL(max_signed, MAX(sa, sb))                                                                  \
  KERNEL(high_unsigned, high_product(a, b, width))                                                 \
  KERNEL(high_signed, high_product(sa, sb, width))                                                 \
  KERNEL(carry, ((a + b) & mask) < a)                                                              \
  KERNEL(absolute, sa < 0 ? -a : a)                                                                \
  KERNEL(leading_zeros, a ? width - 1 - floor_log2(a) : width)                                     \
  KERNEL(low_zeros, MIN(trailing_zeros(a), width))                                                 \
  KERNEL(population, count_ones(a))                                                                \
  KERNEL(power, integer_power(sa, sb))                                                             \
  KERNEL(resize_unsigned, a)                                                                       \
  KERNEL(resize_signed, sa)                                                                        \
  KERNEL(pick, a ? b : c)                                                                          \
  KERNEL(add_offset, a + (uint64_t)sb * immediate)                                                 \
  KERNEL(equal, a == b)                                                                            \
  KERNEL(unequal, a != b)                                                                          \
  KERNEL(less_signed, sa < sb)                                                                     \
  KERNEL(at_most_signed, sa <= sb)                                                                 \
  KERNEL(greater_signed, sa > sb)                                                                  \
  KERNEL(at_least_signed, sa >= sb)                                                                \
  KERNEL(less_unsigned, a < b)                                                                     \
  KERNEL(at_most_unsigned, a <= b)                                                                 \
  KERNEL(greater_unsigned, a > b)                                                                  \
  KERNEL(at_least_unsigned, a >= b)                                                                \
  KERNEL(flip_sign, a ^ ~(mask >> 1))                                                              \
  KERNEL(clear_sign, (a) & (mask >> 1))                                                            \
  KERNEL(copy_sign, (a & (mask >> 1)) | (b & ~(mask >> 1)))

#define DEFINE_KERNEL(name, expression)                                                            \
  static void name(const Elementwise *plan, const Lanes *lanes) {                                  \
    const Lanes own = *lanes;                                                                      \
    const int width = plan->from_width, last_width = plan->last_width;                             \
    const uint64_t mask = low_mask(plan->to_width), immediate = plan->immediate;                   \
    for (int64_t i = 0; i < own.count; i++) {                                                      \
      const uint64_t a = own.in[0][i], b = own.in[1][i], c = own.in[2][i];                         \
      const int64_t sa = sign_extend(a, width), sb = sign_extend(b, last_width);                   \
      (void)c, (void)sa, (void)sb, (void)immediate;                                                \
      own.out[i] = (uint64_t)(expression) & mask;                                                  \
    }                                                                                              \
  }
INTEGER_KERNELS(DEFINE_KERNEL)

static LaneKernel *const KERNELS[OP_KIND_COUNT][MAX_KERNEL_RESULTS] = {
    [OP_ARITH_ADDI] = {add},
    [OP_ARITH_SUBI] = {subtract},
    [OP_ARITH_MULI] = {multiply},
    [OP_ARITH_ANDI] = {bit_and},
    [OP_ARITH_ORI] = {bit_or},
    [OP_ARITH_XORI] = {bit_xor},
    [OP_ARITH_DIVUI] = {divide_unsigned},
    [OP_ARITH_DIVSI] = {divide_signed},
    [OP_ARITH_CEILDIVUI] = {ceil_divide_unsigned},
    [OP_ARITH_CEILDIVSI] = {ceil_divide_signed},
    [OP_ARITH_FLOORDIVSI] = {floor_divide_signed},
    [OP_ARITH_REMUI] = {remainder_unsigned},
    [OP_ARITH_REMSI] = {remainder_signed},
    [OP_ARITH_SHLI] = {shift_left},
    [OP_ARITH_SHRUI] = {shift_right_unsigned},
    [OP_ARITH_SHRSI] = {shift_right_signed},
    [OP_ARITH_MINUI] = {min_unsigned},
    [OP_ARITH_MAXUI] = {max_unsigned},
    [OP_ARITH_MINSI] = {min_signed},
    [OP_ARITH_MAXSI] = {max_signed},
    [OP_ARITH_ADDUI_EXTENDED] = {add, carry},
    [OP_ARITH_MULUI_EXTENDED] = {multiply, high_unsigned},
    [OP_ARITH_MULSI_EXTENDED] = {multiply, high_signed},
    [OP_ARITH_EXTUI] = {resize_unsigned},
    [OP_ARITH_EXTSI] = {resize_signed},
    [OP_ARITH_TRUNCI] = {resize_unsigned},
    [OP_ARITH_INDEX_CASTUI] = {resize_unsigned},
    [OP_ARITH_INDEX_CAST] = {resize_signed},
    [OP_ARITH_BITCAST] = {resize_unsigned},
    [OP_ARITH_SELECT] = {pick},
    [OP_ARITH_NEGF] = {flip_sign},
    [OP_MATH_ABSF] = {clear_sign},
    [OP_MATH_COPYSIGN] = {copy_sign},
    [OP_MATH_ABSI] = {absolute},
    [OP_MATH_CTLZ] = {leading_zeros},
    [OP_MATH_CTTZ] = {low_zeros},
    [OP_MATH_CTPOP] = {population},
    [OP_MATH_IPOWI] = {power},
    [OP_TT_MULHIUI] = {high_unsigned},
    [OP_TT_ADDPTR] = {add_offset},
    [OP_TT_BITCAST] = {resize_unsigned},
    [OP_TT_INT_TO_PTR] = {resize_unsigned},
    [OP_TT_PTR_TO_INT] = {resize_unsigned},
};

static LaneKernel *const COMPARISONS[] = {
    [CMPI_EQ] = equal,
    [CMPI_NE] = unequal,
    [CMPI_SLT] = less_signed,
    [CMPI_SLE] = at_most_signed,
    [CMPI_SGT] = greater_signed,
    [CMPI_SGE] = at_least_signed,
    [CMPI_ULT] = less_unsigned,
    [CMPI_ULE] = at_most_unsigned,
    [CMPI_UGT] = greater_unsigned,
    [CMPI_UGE] = at_least_unsigned,
};

static void plan_integer_op(Op op, Elementwise *plan) {
  OpKind kind = op_kind(op);
  for (int i = 0; i < MAX_KERNEL_RESULTS; i++) plan->kernels[i] = KERNELS[kind][i];
  if (kind == OP_ARITH_CMPI) plan->kernels[0] = COMPARISONS[arith_cmpi_predicate(op)];
  if (kind == OP_TT_ADDPTR)
    plan->immediate = (uint64_t)data_bytes(data_type_of(pointee_type(result_type(op, 0))));
}

static bool run_elementwise(Interpreter *in, const Step *step) {
  const Elementwise *plan = step->plan;
  Lanes lanes = {.count = 1};
  Tensor *inputs[MAX_KERNEL_OPERANDS] = {0};
  int count = plan->operand_count;
  for (int i = 0; i < count; i++) lanes.count = MAX(lanes.count, operand(in, step, i)->count);
  for (int i = 0; i < MAX_KERNEL_OPERANDS; i++) {
    if (i < count) inputs[i] = widened(in, operand(in, step, i), lanes.count);
    lanes.in[i] = i < count ? inputs[i]->at : lanes.in[0];
  }
  for (int i = 0; i < step->results.count; i++) {
    Tensor *result = new_tensor(in, lanes.count);
    lanes.out = result->at;
    plan->kernels[i](plan, &lanes);
    give(in, step, i, result);
  }
  for (int i = 0; i < MAX_KERNEL_OPERANDS; i++) release(in, inputs[i]);
  return true;
}

// One condition picks a whole value, which need not be made of elements.
static bool run_select(Interpreter *in, const Step *step) {
  if (operand(in, step, 0)->count > 1) return run_elementwise(in, step);
  return give(in, step, 0, retain(operand(in, step, scalar_operand(in, step, 0) ? 1 : 2)));
}

void ref_decode_elementwise(Decoder *decoder, Step *step) {
  Op op = step->op;
  int count = step->operands.count;
  if (count < 1 || count > MAX_KERNEL_OPERANDS || step->results.count < 1) return;
  Elementwise plan = {
      .operand_count = count,
      .from_width = ref_element_width(operand_type(op, 0)),
      .last_width = ref_element_width(operand_type(op, count - 1)),
      .to_width = ref_element_width(result_type(op, 0)),
      .from = data_type_of(operand_type(op, 0)),
      .to = data_type_of(result_type(op, 0)),
  };
  plan_integer_op(op, &plan);
  if (!plan.kernels[0]) ref_plan_float_op(op, &plan);
  if (!plan.kernels[0]) return;
  step->plan = arena_copy(decoder->arena, &plan, 1, sizeof plan);
  step->run = step->kind == OP_ARITH_SELECT ? run_select : run_elementwise;
  step->takes_unfinished = step->kind == OP_ARITH_SELECT && !is_tensor(operand_type(op, 0));
  step->is_lanewise = plan.to_width > 0 && !type_is_block_pointer(result_type(op, 0));
}
