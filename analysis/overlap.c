// Subtracts one address from the other, and sorts the terms by the run-time stride that they have.
// Take a loop that stores 64 floats at `out + row * stride + column`, one from each thread. Between
// two of its iterations, the difference has two dimensions:
//
//   1        4 * (column - column'), from -252 to 252
//   stride   4 * (row - row'), which is not 0
//
// If each dimension's smallest step is more than those before it can add up to, the difference is 0
// only where every dimension is. That is a linear equation with constant coefficients for each, and
// here the second has no solution. What remains is the margin, 4 * stride - 255 > 0, which is
// proved or else left to be tested at run time.
//
// Offsets of 32 bits wrap, so a difference of 2^32 is as good as none. One more margin says that it
// cannot get so far, unless that is proved or would change nothing.
#include "analysis/overlap.h"

#include "analysis/address_difference.h"
#include "dialects/ops.h"
#include "utils/bits.h"

#include <math.h>

// The verdict

static bool can_be_zero(const Difference *d, const Dimension *dimension, bool in_other_thread) {
  bool has_bytes = dimension == d->dimensions.at;
  int64_t below = has_bytes ? d->side[EARLIER]->bytes - 1 : 0;
  int64_t above = has_bytes ? d->side[LATER]->bytes - 1 : 0;
  return sum_can_reach(d->arena, dimension->summands, -dimension->offset - below,
                       -dimension->offset + above, in_other_thread);
}

// The bits in which the numbers of two threads that make the accesses may differ.
static uint32_t free_thread_bits(const Footprint *a, const Footprint *b) {
  if (!a->threads.count || a->threads.count != b->threads.count) return UINT32_MAX;
  uint32_t bits = 0;
  for (int bit = 0; bit < a->threads.count; bit++)
    bits |= (uint32_t)!(is_zero_in_writers(a, bit) && is_zero_in_writers(b, bit)) << bit;
  return bits;
}

static bool dimensions_can_meet(const Difference *d) {
  bool threads_differ = !d->pair->by_other_thread ||
                        free_thread_bits(d->side[EARLIER], d->side[LATER]) & ~d->compared_threads;
  FOR_EACH (dimension, d->dimensions) {
    if (!can_be_zero(d, dimension, false)) return false;
    threads_differ = threads_differ || can_be_zero(d, dimension, true);
  }
  return threads_differ;
}

// There is at least one program, so a sum of such counts is at least its value for one.
static bool is_surely_positive(const Difference *d, Polynomial p) {
  int64_t least = 0;
  FOR_EACH (term, p.terms) {
    for (int i = 0; i < monomial_degree(term->monomial); i++) {
      Value value = symbolic_unknown(d->symbolic, term->monomial.of[i]).value;
      if (term->coefficient < 0 || !exists(value) ||
          !exists(defined_by(value, OP_TT_GET_NUM_PROGRAMS)))
        return false;
    }
    least += term->coefficient;
  }
  return least > 0;
}

static bool is_testable(const Difference *d, Polynomial p) {
  FOR_EACH (term, p.terms)
    for (int i = 0; i < monomial_degree(term->monomial); i++) {
      Value value = symbolic_unknown(d->symbolic, term->monomial.of[i]).value;
      if (exists(value) && (!is_int(type_of(value)) || number_bits(type_of(value)) == 1))
        return false;
    }
  return polynomial_degree(p) > 0;
}

static void require_positive(const Difference *d, Overlap *overlap, Polynomial margin) {
  if (is_surely_positive(d, margin)) return;
  FOR_EACH (known, overlap->margins)
    if (polynomial_equal(*known, margin)) return;
  if (is_testable(d, margin)) PUSH(d->arena, overlap->margins, margin);
  else overlap->is_possible = true;
}

static Polynomial smallest_step(const Difference *d, const Dimension *dimension) {
  int64_t divisor = common_divisor(dimension->offset, 0);
  FOR_EACH (summand, dimension->summands) divisor = common_divisor(divisor, summand->stride);
  return polynomial_term(d->arena, divisor, dimension->stride);
}

static Polynomial extended(const Difference *d, Polynomial reach, const Dimension *by, int sign) {
  Arena *arena = d->arena;
  int64_t constant = by->offset + (sign > 0 ? by->bits_most : by->bits_least);
  Polynomial extreme = polynomial_add(arena, sign > 0 ? by->most : by->least, 1,
                                      polynomial_constant(arena, constant));
  Polynomial stride = polynomial_term(arena, 1, by->stride);
  return polynomial_add(arena, reach, sign, polynomial_multiply(arena, extreme, stride));
}

static Overlap keep_dimensions_apart(const Difference *d) {
  Arena *arena = d->arena;
  Overlap overlap = {0};
  for (int sign = -1; sign <= 1 && d->dimensions.count > 1; sign += 2) {
    const Footprint *side = d->side[sign > 0 ? EARLIER : LATER];
    Polynomial reach =
        d->uses_masks
            ? polynomial_add(arena, side->row_bytes, -1, polynomial_constant(arena, 1))
            : extended(d, polynomial_constant(arena, side->bytes - 1), d->dimensions.at, sign);
    for (int i = 1; i < d->dimensions.count; i++) {
      const Dimension *dimension = &d->dimensions.at[i];
      require_positive(d, &overlap, polynomial_add(arena, smallest_step(d, dimension), -1, reach));
      reach = extended(d, reach, dimension, sign);
    }
  }
  return overlap;
}

static bool bounds_rows(const Difference *d, const Footprint *f) {
  return f->column.terms.count && all_are_fixed(d, f->row_bytes);
}

// Wrapping

static int64_t period_of(const Difference *d) {
  return MIN(d->side[EARLIER]->period, d->side[LATER]->period);
}

// After a wrap, trips and unknown elements add up to any multiple of what divides them and 2^32.
static bool can_meet_after_wrap(Difference d) {
  if (d.dimensions.count > 1) return true;
  Dimension wrapped = {.offset = d.dimensions.at->offset};
  Summand multiple = {period_of(&d), -UNBOUNDED, UNBOUNDED};
  FOR_EACH (s, d.dimensions.at->summands)
    if (s->max > 1) multiple.stride = common_divisor(multiple.stride, s->stride);
    else PUSH(d.arena, wrapped.summands, *s);
  PUSH(d.arena, wrapped.summands, multiple);
  d.dimensions.at = &wrapped;
  return dimensions_can_meet(&d);
}

// Whether it is positive whatever its scalars of 32 bits are.
static bool is_positive_by_type(const Difference *d, Polynomial p) {
  double least = 0;
  FOR_EACH (term, p.terms) {
    Value value = symbolic_unknown(d->symbolic, term->monomial.of[0]).value;
    if (!monomial_degree(term->monomial)) least += (double)term->coefficient;
    else if (term->monomial.of[1] || element_bits(type_of(value)) != 32) return false;
    else least -= ldexp(fabs((double)term->coefficient), 31);
  }
  return least > 0;
}

static void rule_out_wrap(const Difference *d, Overlap *overlap) {
  Arena *arena = d->arena;
  if (!can_meet_after_wrap(*d)) return;
  for (int sign = -1; sign <= 1; sign += 2) {
    Polynomial reach = polynomial_constant(arena, d->side[sign > 0 ? EARLIER : LATER]->bytes - 1);
    FOR_EACH (dimension, d->dimensions) reach = extended(d, reach, dimension, sign);
    Polynomial margin = polynomial_add(arena, polynomial_constant(arena, period_of(d)), -1, reach);
    if (!is_positive_by_type(d, margin)) require_positive(d, overlap, margin);
  }
}

static Overlap compare(Difference d) {
  Difference near = d;
  subtract_addresses(&d);
  if (dimensions_can_meet(&d)) return (Overlap){.is_possible = true};
  Overlap overlap = keep_dimensions_apart(&d);
  if (overlap.is_possible || period_of(&d) == NEVER_WRAPS) return overlap;
  near.is_near = !d.pair->by_other_thread;
  if (near.is_near) subtract_addresses(&near);
  rule_out_wrap(near.is_near ? &near : &d, &overlap);
  return overlap;
}

Overlap overlap_of(GlobalMemory *memory, const AccessPair *pair) {
  const Footprint *earlier = pair->earlier, *later = pair->later;
  if (!earlier->has_address || !later->has_address) return (Overlap){.is_possible = true};
  if (pair->by_other_thread && !free_thread_bits(earlier, later)) return (Overlap){0};
  Arena scratch = {0};
  Difference d = {&scratch, memory->symbolic, pair, {earlier, later}};
  Overlap best = compare(d);
  if (!never_overlaps(best) && bounds_rows(&d, earlier) && bounds_rows(&d, later)) {
    d.uses_masks = true;
    Overlap masked = compare(d);
    if (!masked.is_possible) best = masked;
  }
  Overlap kept = {best.is_possible};
  FOR_EACH (margin, best.margins)
    PUSH(memory->arena, kept.margins, polynomial_add(memory->arena, *margin, 0, (Polynomial){0}));
  arena_free(&scratch);
  return kept;
}
