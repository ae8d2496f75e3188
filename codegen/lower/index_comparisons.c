// A thread's indices differ from one another by constants, so one difference serves for all its
// masks, each of which is then one instruction and keeps no index in a register:
//
//   i < n    i + 128 < n    i + 256 < n      ->      d = i - n    d < 0    d < -128    d < -256
#include "analysis/alignment.h"
#include "codegen/emit/ptx.h"
#include "codegen/lower/elementwise.h"
#include "dialects/tt/dimensions.h"
#include "utils/bits.h"

// Bounds the search, and keeps every constant far from the ends of an i32.
enum { MAX_DEPTH = 8, MAX_STRIDE = 1 << 24 };

// Whether the value changes along `dim` only by sums of ranges. Kernels promise that other indices
// are contiguous although they wrap around at an array's end, and their masks must still be right.
static bool is_sum_of_ranges(Value value, int dim, int depth) {
  if (dim_size(type_of(value), dim) == 1) return true;
  Op op = defining_op(value);
  switch (op_kind(op)) {
  case OP_TT_MAKE_RANGE:
  case OP_TT_SPLAT: return true;
  case OP_ARITH_CONSTANT: return exists(uniform_constant(value));
  case OP_ARITH_ADDI:
  case OP_ARITH_SUBI:
  case OP_ARITH_MULI:
  case OP_ARITH_EXTSI:
  case OP_TT_BROADCAST:
  case OP_TT_EXPAND_DIMS:
    for (int i = 0; i < operand_count(op); i++)
      if (!depth || !is_sum_of_ranges(op_operand(op, i), operand_dim(op, dim), depth - 1))
        return false;
    return true;
  default: return false;
  }
}

// The index bits in a thread's registers along which both sides are such sums.
static uint32_t bits_of_ranges(Op op, const Layout *layout) {
  uint32_t bits = 0;
  for (int dim = 0; dim < layout->rank; dim++)
    if (is_sum_of_ranges(arith_cmpi_lhs(op), dim, MAX_DEPTH) &&
        is_sum_of_ranges(arith_cmpi_rhs(op), dim, MAX_DEPTH))
      bits |= layout_dim_mask(layout, dim);
  return bits & bases_mask(&layout->registers);
}

// Whether the strides are small, and hold without wrapping: the range is too short for
// that, or all strides only fill the low bits that are zero otherwise.
static bool has_exact_strides(const Facts *x) {
  int64_t reach = 0;
  bool ascends = true;
  for (int bit = 0; bit < x->index_bits; bit++) {
    if (x->stride[bit] > MAX_STRIDE || x->stride[bit] < -MAX_STRIDE) return false;
    reach += x->stride[bit];
    ascends &= x->stride[bit] >= 0;
  }
  bool is_short = (uint64_t)x->max - (uint64_t)x->min <= low_mask(x->width - 1);
  return is_short || (ascends && !x->has_vague_zeros &&
                      (uint64_t)reach <= low_mask(MIN(x->zeros, x->width - 1)));
}

static bool difference_fits(const Facts *x, const Facts *y, int bits) {
  int64_t least = 0, most = 0;
  return !__builtin_sub_overflow(x->min, y->max, &least) &&
         !__builtin_sub_overflow(x->max, y->min, &most) &&
         least == sign_extend((uint64_t)least, bits) && most == sign_extend((uint64_t)most, bits);
}

// x - y as an i32, which stays at the type's end where it would go beyond.
static Value emit_difference(Emitter *e, Value x, Value y, bool fits) {
  Type type = fits ? e->i32 : e->i64;
  Value difference = emit_sub(e, emit_resize(e, x, type, true), emit_resize(e, y, type, true));
  if (fits) return difference;
  return emit_ptx(e, PTX_CVT, ptx_text(".sat"), ptx_text("s32"), ptx_text("s64"),
                  ptx_out(e, e->i32), ptx_in(difference))
      .at[0];
}

// TUNING: up to how many masks the difference does not pay, by the instructions and registers that
// ptxas gives each form. It costs more if it must be narrowed, and saves less on a bare range.
static int few_masks(Value index, bool fits) {
  return fits || element_bits(type_of(index)) == 64    ? 2
         : exists(defined_by(index, OP_TT_MAKE_RANGE)) ? 8
                                                       : 4;
}

// With the range of a thread's first element.
static Facts of_first_register(Facts x, uint32_t held) {
  if ((uint64_t)x.max - (uint64_t)x.min > low_mask(x.width - 1)) return x; // It may wrap.
  for (; held; held &= held - 1) {
    int64_t stride = x.stride[trailing_zeros(held)];
    *(stride > 0 ? &x.max : &x.min) -= stride;
  }
  return x;
}

// A mask is a constant if the least and the greatest difference lie on one side of its bound.
static Value emit_mask_at(Emitter *e, Comparison comparison, Value difference,
                          const int64_t ends[2], int64_t bound) {
  // Whether a difference at the bound compares like a lower one, or like a higher one.
  bool as_lower = comparison == IS_SLE || comparison == IS_SGT;
  bool as_higher = comparison == IS_SLT || comparison == IS_SGE;
  bool is_less = ends[1] < bound + as_lower;
  bool is_more = ends[0] > bound - as_higher;
  if (!is_less && !is_more) return emit_icmp(e, comparison, difference, emit_i32(e, bound));
  return emit_bool(e,
                   comparison == IS_NE || (is_less ? comparison == IS_SLT || comparison == IS_SLE
                                                   : comparison == IS_SGT || comparison == IS_SGE));
}

bool lower_index_comparison(Lowering *l, Op op) {
  if (op_kind(op) != OP_ARITH_CMPI || (Comparison)arith_cmpi_predicate(op) > IS_SGE) return false;
  Value left = arith_cmpi_lhs(op), right = arith_cmpi_rhs(op);
  const Layout *layout = lowered_layout(l, type_of(left));
  Facts x = value_facts(l->alignments, left), y = value_facts(l->alignments, right);
  // A difference that wraps still tells whether two numbers are equal.
  bool is_ordered = (Comparison)arith_cmpi_predicate(op) > IS_NE;
  uint32_t held = bits_of_ranges(op, layout) & x.known & y.known;
  bool is_bounded = difference_fits(&x, &y, 64);
  if (x.width < 32 || !has_exact_strides(&x) || !has_exact_strides(&y) ||
      (is_ordered && !is_bounded))
    return false;
  uint32_t varying = held & ~value_constant_bits(l->alignments, op_result(op, 0));
  bool fits = difference_fits(&x, &y, 32);
  if (1 << count_ones(varying) <= few_masks(left, fits)) return false;

  uint32_t stepping = bases_invert(&layout->registers, held);
  Facts first_x = of_first_register(x, held), first_y = of_first_register(y, held);
  const int64_t ends[] = {is_bounded ? first_x.min - first_y.max : INT64_MIN,
                          is_bounded ? first_x.max - first_y.min : INT64_MAX};
  Values masks = values_new(l->arena, layout_register_count(layout));
  for (int reg = 0; reg < masks.count; reg++) {
    int first = (int)(reg & ~stepping);
    Value difference =
        emit_difference(l->e, lowered_at(l, left, first), lowered_at(l, right, first), fits);
    uint32_t element = layout_element(layout, reg, 0) & varying;
    masks.at[reg] = emit_mask_at(l->e, (Comparison)arith_cmpi_predicate(op), difference, ends,
                                 facts_offset(&y, element) - facts_offset(&x, element));
  }
  set_lowered(l, op_result(op, 0), masks);
  return true;
}
