// Strides and zeros are facts modulo 2^width, which sums and products keep by themselves. Division,
// comparison and extension are not modular. They keep a stride in two cases: the range shows that
// nothing wraps, or the stride only moves the value inside an aligned window (see low_bits).
#include "analysis/facts.h"

#include "utils/bits.h"

#include <string.h>

typedef __int128 Wide;

// TUNING: a guess. Neighbours this many elements apart still share sectors.
enum { MAX_NEAR_FACTOR = 4 };

#define FOR_BITS(bit, mask)                                                                        \
  for (uint32_t bit##_rest = (mask), bit = 0;                                                      \
       bit##_rest && (bit = (uint32_t)trailing_zeros(bit##_rest), true);                           \
       bit##_rest &= bit##_rest - 1)

static int64_t largest(int width) { return (int64_t)low_mask(width - 1); }
static int64_t smallest(int width) { return -largest(width) - 1; }
static int zeros_in(int64_t number, int width) {
  return MIN(trailing_zeros((uint64_t)number), width);
}

// A range that leaves the type has wrapped, and says nothing.
static void set_range(Facts *x, Wide min, Wide max) {
  bool fits = min >= smallest(x->width) && max <= largest(x->width);
  x->min = fits ? (int64_t)min : smallest(x->width);
  x->max = fits ? (int64_t)max : largest(x->width);
}

// No element lies between two multiples of what divides them all. That is what shows that a block
// at a loop's counter ends before the type does.
void facts_narrow(Facts *x, int64_t min, int64_t max) {
  int64_t between = (int64_t)low_mask(MIN(facts_sure_zeros(x), x->width - 1));
  Wide first = ((Wide)MAX(x->min, min) + between) & ~(Wide)between;
  Wide last = MIN(x->max, max) & ~between;
  if (first <= last) set_range(x, first, last);
}

void facts_set_stride(Facts *x, int bit, int64_t stride) {
  x->known |= 1U << bit;
  x->stride[bit] = sign_extend((uint64_t)stride, x->width);
}

Facts facts_unknown(int width, int index_bits) {
  return (Facts){width, index_bits, .min = smallest(width), .max = largest(width)};
}

Facts facts_opaque(int width, int index_bits, uint32_t constant_bits) {
  Facts x = facts_unknown(width, index_bits);
  x.known = constant_bits & (uint32_t)low_mask(index_bits);
  return x;
}

Facts facts_constant(int width, int index_bits, int64_t value) {
  Facts x = facts_opaque(width, index_bits, UINT32_MAX);
  value = sign_extend((uint64_t)value, width);
  x.zeros = zeros_in(value, width);
  set_range(&x, value, value);
  return x;
}

Facts facts_range(int index_bits, int64_t start) {
  Facts x = facts_constant(32, index_bits, start);
  for (int bit = 0; bit < index_bits; bit++) facts_set_stride(&x, bit, 1LL << bit);
  set_range(&x, x.min, x.min + (Wide)low_mask(index_bits));
  x.near = x.known & 1;
  return x;
}

Facts facts_between(int width, int64_t min, int64_t max) {
  Facts x = facts_unknown(width, 0);
  set_range(&x, min, max);
  return x;
}

// A loop's step is positive, and the loop ends before its counter could wrap.
Facts facts_counter(const Facts *lower, const Facts *upper, const Facts *step) {
  Facts x = facts_unknown(lower->width, 0);
  x.zeros = MIN(lower->zeros, step->zeros);
  facts_narrow(&x, lower->min, upper->max > lower->min ? upper->max - 1 : lower->min);
  return x;
}

uint32_t facts_constant_bits(const Facts *x) {
  uint32_t constant = 0;
  FOR_BITS (bit, x->known)
    if (x->stride[bit] == 0) constant |= 1U << bit;
  return constant;
}

int facts_zeros(const Facts *x, uint32_t fixed) {
  int zeros = x->zeros;
  FOR_BITS (bit, x->known & ~fixed) zeros = MIN(zeros, zeros_in(x->stride[bit], x->width));
  return zeros;
}

int facts_run_bits(const Facts *x, int first, int limit, int64_t step) {
  int count = 0;
  while (count < limit && x->known >> (first + count) & 1 &&
         x->stride[first + count] == step << count)
    count++;
  return count;
}

int64_t facts_offset(const Facts *x, uint32_t bits) {
  int64_t offset = 0;
  FOR_BITS (bit, bits) offset += x->stride[bit];
  return offset;
}

bool facts_equal(const Facts *a, const Facts *b) {
  return a->known == b->known && a->zeros == b->zeros && a->min == b->min && a->max == b->max &&
         a->near == b->near && a->has_vague_zeros == b->has_vague_zeros &&
         memcmp(a->stride, b->stride, sizeof a->stride) == 0;
}

// Forgets every stride but those of `kept`.
static Facts keeping(const Facts *x, uint32_t kept) {
  Facts result = *x;
  result.zeros = facts_zeros(x, kept);
  result.known &= kept;
  FOR_BITS (bit, x->known & ~kept) result.stride[bit] = 0;
  return result;
}

Facts facts_rearrange(const Facts *x, int index_bits, const int *source) {
  Facts result = {x->width,      index_bits,    .zeros = x->zeros,
                  .min = x->min, .max = x->max, .has_vague_zeros = x->has_vague_zeros};
  for (int bit = 0; bit < index_bits; bit++) {
    int old = source[bit];
    if (old < 0 || x->known >> old & 1)
      facts_set_stride(&result, bit, old < 0 ? 0 : x->stride[old]);
    if (old >= 0) result.near |= (x->near >> old & 1) << bit;
  }
  return result;
}

Facts facts_select(uint32_t condition_constant_bits, const Facts *a, const Facts *b) {
  uint32_t agreed = 0;
  FOR_BITS (bit, a->known & b->known & condition_constant_bits)
    if (a->stride[bit] == b->stride[bit]) agreed |= 1U << bit;
  Facts result = keeping(a, agreed);
  result.zeros = MIN(result.zeros, facts_zeros(b, agreed));
  result.min = MIN(a->min, b->min);
  result.max = MAX(a->max, b->max);
  result.has_vague_zeros |= b->has_vague_zeros;
  result.near |= b->near;
  return result;
}

Facts facts_either(const Facts *a, const Facts *b) { return facts_select(UINT32_MAX, a, b); }

// The index bits that only move the value inside one aligned window of at most 2^limit numbers:
// their strides add up to less than the window, and everything else is a multiple of it.
static uint32_t low_bits(const Facts *x, int limit) {
  for (int bits = MIN(MIN(limit, x->zeros), x->width - 1); bits > 0; bits--) {
    uint32_t low = 0;
    Wide window = (Wide)1 << bits, reach = 0;
    FOR_BITS (bit, x->known) {
      if (x->stride[bit] && zeros_in(x->stride[bit], x->width) >= bits) continue;
      low |= 1U << bit;
      reach += x->stride[bit] < 0 ? window : x->stride[bit];
    }
    if (reach < window) return low;
  }
  return facts_constant_bits(x);
}

uint32_t facts_bits_between_multiples(const Facts *x, const Facts *y) {
  return low_bits(x, x->has_vague_zeros ? 0 : facts_sure_zeros(y)) & facts_constant_bits(y);
}

static uint32_t constant_in_both(const Facts *x, const Facts *y) {
  return facts_constant_bits(x) & facts_constant_bits(y);
}

static Facts opaque_like(const Facts *x, uint32_t constant_bits) {
  return facts_opaque(x->width, x->index_bits, constant_bits);
}

static Facts add_or_subtract(const Facts *x, const Facts *y, bool subtracts) {
  Facts sum = opaque_like(x, 0);
  FOR_BITS (bit, x->known & y->known) {
    uint64_t first = (uint64_t)x->stride[bit], second = (uint64_t)y->stride[bit];
    facts_set_stride(&sum, (int)bit, (int64_t)(subtracts ? first - second : first + second));
  }
  sum.zeros = MIN(facts_zeros(x, sum.known), facts_zeros(y, sum.known));
  sum.near = x->near | y->near;
  if (subtracts) set_range(&sum, (Wide)x->min - y->max, (Wide)x->max - y->min);
  else set_range(&sum, (Wide)x->min + y->min, (Wide)x->max + y->max);
  return sum;
}

static Facts multiply(const Facts *x, const Facts *y) {
  if (facts_are_constant(x) && !facts_are_constant(y)) return multiply(y, x);
  Facts product = opaque_like(x, constant_in_both(x, y));
  if (facts_are_constant(y)) {
    FOR_BITS (bit, x->known)
      facts_set_stride(&product, (int)bit, (int64_t)((uint64_t)x->stride[bit] * (uint64_t)y->min));
    if (y->min >= -MAX_NEAR_FACTOR && y->min <= MAX_NEAR_FACTOR) product.near = x->near;
  }
  product.zeros = MIN(facts_zeros(x, product.known) + facts_zeros(y, product.known), x->width);

  const Wide corners[] = {(Wide)x->min * y->min, (Wide)x->min * y->max, (Wide)x->max * y->min,
                          (Wide)x->max * y->max};
  set_range(&product, MIN(MIN(corners[0], corners[1]), MIN(corners[2], corners[3])),
            MAX(MAX(corners[0], corners[1]), MAX(corners[2], corners[3])));
  return product;
}

// Signed division rounds toward zero, so below zero a window's first number leaves the others.
static uint32_t bits_with_one_quotient(const Facts *x, const Facts *y, bool is_signed) {
  return is_signed && x->min < 0 ? constant_in_both(x, y) : facts_bits_between_multiples(x, y);
}

// The index bits whose stride is exactly a multiple of a constant divisor.
static uint32_t bits_that_step_by_multiples(const Facts *x, const Facts *y) {
  uint32_t bits = 0;
  if (x->min >= 0 && facts_are_constant(y) && y->min > 0)
    FOR_BITS (bit, x->known)
      if (x->stride[bit] % y->min == 0) bits |= 1U << bit;
  return bits;
}

static Facts divide(const Facts *x, const Facts *y, bool is_signed) {
  Facts quotient = opaque_like(x, bits_with_one_quotient(x, y, is_signed));
  FOR_BITS (bit, bits_that_step_by_multiples(x, y))
    facts_set_stride(&quotient, (int)bit, x->stride[bit] / y->min);
  if (facts_are_constant(y) && is_power_of_two(y->min))
    quotient.zeros = MAX(0, facts_zeros(x, quotient.known) - floor_log2((uint64_t)y->min));

  if (x->min >= 0 && (y->min >= 0 || !is_signed))
    set_range(&quotient, y->min > 0 ? x->min / y->max : 0, x->max / MAX(1, y->min));
  else if (is_signed) set_range(&quotient, MIN(x->min, -(Wide)x->max), MAX(x->max, -(Wide)x->min));
  return quotient;
}

static Facts remainder_of(const Facts *x, const Facts *y, bool is_signed) {
  if (x->min >= 0 && x->max < y->min) return *x;
  uint32_t unchanged = bits_with_one_quotient(x, y, is_signed);
  uint32_t cancelled = bits_that_step_by_multiples(x, y);
  Facts rest = keeping(x, unchanged | cancelled);
  FOR_BITS (bit, cancelled) rest.stride[bit] = 0;
  rest.zeros = MIN(rest.zeros, facts_zeros(y, 0));

  // The result is no further from zero than x, and nearer than y.
  Wide bound = y->min >= 0 ? MAX(y->max, 1) - 1 : largest(x->width);
  if (x->min >= 0) set_range(&rest, 0, MIN(x->max, bound));
  else if (is_signed) set_range(&rest, MAX(x->min, -bound), MIN(MAX(x->max, 0), bound));
  else set_range(&rest, y->min >= 0 ? 0 : smallest(x->width), bound);
  return rest;
}

static Facts bitwise_and(const Facts *x, const Facts *y) {
  if (facts_are_constant(x) && !facts_are_constant(y)) return bitwise_and(y, x);
  if (facts_are_constant(y) && y->min < largest(y->width) && is_power_of_two(y->min + 1)) {
    Facts modulus = facts_constant(y->width, y->index_bits, y->min + 1);
    return remainder_of(x, &modulus, false);
  }
  Facts result =
      opaque_like(x, facts_bits_between_multiples(x, y) | facts_bits_between_multiples(y, x));
  result.zeros = MAX(facts_zeros(x, result.known), facts_zeros(y, result.known));
  if (x->min >= 0 || y->min >= 0)
    set_range(&result, 0, MIN(x->min >= 0 ? x->max : INT64_MAX, y->min >= 0 ? y->max : INT64_MAX));
  return result;
}

// For or and xor, which act as a sum where one side's low bits are zero.
static Facts merge_bits(const Facts *x, const Facts *y) {
  Facts result = opaque_like(x, 0);
  FOR_BITS (bit, facts_bits_between_multiples(x, y))
    facts_set_stride(&result, (int)bit, x->stride[bit]);
  FOR_BITS (bit, facts_bits_between_multiples(y, x))
    facts_set_stride(&result, (int)bit, y->stride[bit]);
  result.zeros = MIN(facts_zeros(x, result.known), facts_zeros(y, result.known));
  result.near = x->near | y->near;
  if (x->min >= 0 && y->min >= 0)
    set_range(&result, 0, low_mask(floor_log2((uint64_t)(x->max | y->max)) + 1));
  return result;
}

static Facts shift(IntOp op, const Facts *x, const Facts *y) {
  if (!facts_are_constant(y) || y->min < 0 || y->min >= x->width - 1) {
    Facts result = opaque_like(x, constant_in_both(x, y));
    if (op == INT_SHIFT_LEFT) result.zeros = facts_zeros(x, 0);
    else if (x->min >= 0) set_range(&result, 0, x->max);
    return result;
  }
  Facts factor = facts_constant(x->width, x->index_bits, 1LL << y->min);
  if (op == INT_SHIFT_LEFT) return multiply(x, &factor);
  if (op == INT_SHIFT_RIGHT_UNSIGNED || x->min >= 0) return divide(x, &factor, false);
  Facts result = opaque_like(x, facts_bits_between_multiples(x, &factor));
  result.zeros = MAX(0, facts_zeros(x, result.known) - (int)y->min);
  set_range(&result, x->min >> y->min, x->max >> y->min);
  return result;
}

Facts facts_less(const Facts *x, const Facts *y, bool is_signed) {
  bool ordered = is_signed || (x->min >= 0 && y->min >= 0);
  bool decided = ordered && (x->max < y->min || x->min >= y->max);
  return facts_opaque(1, x->index_bits, decided ? UINT32_MAX : facts_bits_between_multiples(x, y));
}

Facts facts_at_most(const Facts *x, const Facts *y, bool is_signed) {
  Facts result = facts_less(y, x, is_signed);
  if (facts_are_constant(y) && y->min < largest(y->width) && (is_signed || y->min != -1)) {
    Facts next = facts_constant(y->width, y->index_bits, y->min + 1);
    result.known |= facts_less(x, &next, is_signed).known;
  }
  return result;
}

static Facts extremum(const Facts *x, const Facts *y, bool is_max, bool is_signed) {
  bool ordered = is_signed || (x->min >= 0 && y->min >= 0);
  if (ordered && x->max <= y->min) return is_max ? *y : *x;
  if (ordered && y->max <= x->min) return is_max ? *x : *y;
  Facts result = facts_select(constant_in_both(x, y), x, y);
  if (ordered && is_max) set_range(&result, MAX(x->min, y->min), result.max);
  else if (ordered) set_range(&result, result.min, MIN(x->max, y->max));
  else if (!is_max && y->min >= 0) set_range(&result, 0, y->max);
  return result;
}

static Facts apply(IntOp op, const Facts *x, const Facts *y) {
  switch (op) {
  case INT_ADD:
  case INT_SUB: return add_or_subtract(x, y, op == INT_SUB);
  case INT_MUL: return multiply(x, y);
  case INT_DIV_SIGNED:
  case INT_DIV_UNSIGNED: return divide(x, y, op == INT_DIV_SIGNED);
  case INT_REM_SIGNED:
  case INT_REM_UNSIGNED: return remainder_of(x, y, op == INT_REM_SIGNED);
  case INT_AND: return bitwise_and(x, y);
  case INT_OR:
  case INT_XOR: return merge_bits(x, y);
  case INT_MIN_SIGNED:
  case INT_MIN_UNSIGNED: return extremum(x, y, false, op == INT_MIN_SIGNED);
  case INT_MAX_SIGNED:
  case INT_MAX_UNSIGNED: return extremum(x, y, true, op == INT_MAX_SIGNED);
  default: return shift(op, x, y);
  }
}

Facts facts_binary(IntOp op, const Facts *x, const Facts *y) {
  Facts result = apply(op, x, y);
  result.has_vague_zeros = x->has_vague_zeros || y->has_vague_zeros;
  facts_narrow(&result, result.min, result.max);
  return facts_are_constant(&result) ? facts_constant(x->width, x->index_bits, result.min) : result;
}

Facts facts_resize(const Facts *x, int width, bool is_signed) {
  if (width == x->width) return *x;
  bool keeps_values = is_signed || x->min >= 0 || width < x->width;
  // Differences in a range this short cannot have wrapped.
  bool exact = width < x->width || (keeps_values && (Wide)x->max - x->min <= largest(x->width));
  Facts result = exact ? *x : keeping(x, low_bits(x, x->width));
  result.width = width;
  result.zeros = MIN(result.zeros, width);
  FOR_BITS (bit, result.known) facts_set_stride(&result, (int)bit, result.stride[bit]);
  if (keeps_values) set_range(&result, x->min, x->max);
  else set_range(&result, 0, low_mask(x->width));
  return result;
}
