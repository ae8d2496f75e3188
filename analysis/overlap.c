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

#include "analysis/equation.h"
#include "dialects/ops.h"
#include "ir/bridge/core.h"
#include "utils/bits.h"

#include <math.h>

typedef enum Side { EARLIER, LATER } Side;

// An unknown that both addresses may have: none at all, a bit of the thread's number, or a trip.
typedef struct Common {
  enum { NOTHING, THREAD_BIT, SAME_TRIP, CARRIED_TRIP } kind;
  int number;
  int64_t coefficient[2];
} Common;

typedef struct Dimension {
  Monomial stride;
  bool is_column; // Holds the masks' columns.
  VEC(Common) commons;
  int64_t offset;
  Summands summands;
  int64_t bits_least, bits_most; // What the summands that are bits can add up to.
  Polynomial least, most;        // The same for the others.
} Dimension;

typedef struct Difference {
  Arena *arena;
  Symbolic *symbolic;
  const AccessPair *pair;
  const Footprint *side[2];
  bool uses_masks;
  bool is_near;              // The carrier goes round at most MAX_TRIPS_AHEAD times.
  VEC(Dimension) dimensions; // The first has the stride 1, and holds the bytes of an element.
  uint32_t compared_threads; // Bits of the thread's number whose difference is a marked summand.
} Difference;

static const Polynomial NO_BOUND = {.is_too_large = true};

// TUNING: bounds compile time, since each question across blocks builds a dominator tree.
enum { MAX_BLOCKS_SEARCHED = 32 };

static bool has_few_blocks(Op function) {
  int count = 0;
  FOR_BLOCKS (block, op_region(function, 0))
    if (++count > MAX_BLOCKS_SEARCHED) return false;
  return true;
}

static bool value_is_at_hand(Value value, Op place) {
  Op definition = defining_op(value), holder = op_ancestor_in(place, value_block(value));
  if (exists(holder)) return !exists(definition) || op_is_before(definition, holder);
  Op function = block_parent(value_block(value));
  if (op_kind(function) != OP_TT_FUNC || !op_is_inside(place, function)) return false;
  return same(value_block(value), op_body(function, 0)) ||
         (has_few_blocks(function) && value_dominates(value, place));
}

bool is_at_hand(Unknown unknown, Op place) {
  if (unknown.kind == SCALAR) return value_is_at_hand(unknown.value, place);
  return unknown.kind == FINAL_TRIP && value_is_at_hand(scf_for_lower_bound(unknown.loop), place) &&
         value_is_at_hand(scf_for_upper_bound(unknown.loop), place) &&
         value_is_at_hand(scf_for_step(unknown.loop), place);
}

bool is_polynomial_at_hand(const Symbolic *symbolic, Polynomial p, Op place) {
  FOR_EACH (term, p.terms)
    for (int i = 0; i < monomial_degree(term->monomial); i++)
      if (!is_at_hand(symbolic_unknown(symbolic, term->monomial.of[i]), place)) return false;
  return true;
}

static bool is_carried(const Difference *d, Value value) {
  return exists(d->pair->carrier) && value_is_defined_inside(value, d->pair->carrier);
}

// Whether it has one value for both accesses, and a test could read that.
static bool is_fixed(const Difference *d, int number) {
  Unknown unknown = symbolic_unknown(d->symbolic, number);
  if (!is_at_hand(unknown, d->pair->place)) return false;
  if (unknown.kind == SCALAR) return !is_carried(d, unknown.value);
  return !is_carried(d, scf_for_lower_bound(unknown.loop)) &&
         !is_carried(d, scf_for_upper_bound(unknown.loop)) &&
         !is_carried(d, scf_for_step(unknown.loop));
}

static bool all_are_fixed(const Difference *d, Polynomial p) {
  FOR_EACH (term, p.terms)
    for (int i = 0; i < monomial_degree(term->monomial); i++)
      if (!is_fixed(d, term->monomial.of[i])) return false;
  return !p.is_too_large;
}

// Summands

static void add_summand(Difference *d, Dimension *to, Summand s, Polynomial max) {
  Polynomial min = s.min == -UNBOUNDED ? NO_BOUND : polynomial_constant(d->arena, s.min);
  PUSH(d->arena, to->summands, s);
  to->least = polynomial_add(d->arena, to->least, s.stride, s.stride > 0 ? min : max);
  to->most = polynomial_add(d->arena, to->most, s.stride, s.stride > 0 ? max : min);
}

static void add_bit(Difference *d, Dimension *to, int64_t stride, int64_t min, bool is_marked) {
  if (!stride) return;
  PUSH(d->arena, to->summands, (Summand){stride, min, 1, is_marked});
  to->bits_least += MIN(stride * min, stride);
  to->bits_most += MAX(stride * min, stride);
}

static void add_trips(Difference *d, Dimension *to, int64_t stride, int64_t min, int number) {
  if (!stride) return;
  Op loop = symbolic_unknown(d->symbolic, number).loop;
  Polynomial final =
      op_kind(loop) == OP_SCF_FOR ? symbolic_final_trip(d->symbolic, loop) : NO_BOUND;
  bool is_constant = !final.is_too_large && !polynomial_degree(final);
  int64_t max = is_constant ? polynomial_coefficient(final, (Monomial){0}) : UNBOUNDED;
  add_summand(d, to, (Summand){stride, min, max}, all_are_fixed(d, final) ? final : NO_BOUND);
}

// Of the threads that hold copies of an element, only the first writes it.
static bool is_zero_in_writers(const Footprint *f, int thread_bit) {
  return footprint_writes(f) && !f->threads.at[thread_bit];
}

static void add_thread_bit(Difference *d, Dimension *to, int bit, int64_t earlier, int64_t later) {
  bool is_compared = earlier == later || is_zero_in_writers(d->side[EARLIER], bit) ||
                     is_zero_in_writers(d->side[LATER], bit);
  d->compared_threads |= (uint32_t)is_compared << bit;
  add_bit(d, to, earlier, earlier == later ? -1 : 0, is_compared);
  if (earlier != later) add_bit(d, to, -later, 0, is_compared);
}

static void add_common(Difference *d, Dimension *to, const Common *common) {
  int64_t earlier = common->coefficient[EARLIER], later = common->coefficient[LATER];
  switch (common->kind) {
  case NOTHING: to->offset = earlier - later; break;
  case THREAD_BIT: add_thread_bit(d, to, common->number, earlier, later); break;
  // The later trip is the earlier one, plus at least 1 if the loop went round.
  case CARRIED_TRIP:
    if (!d->is_near) add_trips(d, to, -later, 1, common->number);
    else if (later)
      add_summand(d, to, (Summand){-later, 1, MAX_TRIPS_AHEAD},
                  polynomial_constant(d->arena, MAX_TRIPS_AHEAD));
    __attribute__((fallthrough));
  case SAME_TRIP: add_trips(d, to, earlier - later, 0, common->number);
  }
}

// Terms

static Dimension *dimension_for(Difference *d, Monomial stride, bool is_column) {
  FOR_EACH (known, d->dimensions)
    if (known->is_column == is_column && !monomial_compare(known->stride, stride)) return known;
  PUSH(d->arena, d->dimensions, (Dimension){stride, is_column});
  return &LAST(d->dimensions);
}

static void note_common(Difference *d, Dimension *in, Common key, Side side, int64_t coefficient) {
  FOR_EACH (known, in->commons) {
    if (known->kind != key.kind || known->number != key.number) continue;
    known->coefficient[side] += coefficient;
    return;
  }
  key.coefficient[side] = coefficient;
  PUSH(d->arena, in->commons, key);
}

static bool is_same_trip(const Difference *d, Op loop) {
  const AccessPair *pair = d->pair;
  return op_is_inside(pair->earlier->op, loop) && op_is_inside(pair->place, loop) &&
         !(exists(pair->carrier) && op_is_inside(loop, pair->carrier));
}

static void add_term(Difference *d, Side side, const Term *term) {
  Monomial stride = {0}, varying = {0};
  for (int i = 0; i < monomial_degree(term->monomial); i++) {
    Monomial *part = is_fixed(d, term->monomial.of[i]) ? &stride : &varying;
    *part = monomial_times(*part, term->monomial.of[i]);
  }
  bool is_column = d->uses_masks && polynomial_coefficient(d->side[side]->column, term->monomial);
  Dimension *in = dimension_for(d, stride, is_column);
  int64_t coefficient = term->coefficient, signed_one = side == EARLIER ? 1 : -1;
  int number = varying.of[0];
  Unknown unknown = symbolic_unknown(d->symbolic, number);
  if (!number) {
    note_common(d, in, (Common){NOTHING}, side, coefficient);
  } else if (varying.of[1] || (unknown.kind != INDEX_BIT && unknown.kind != TRIP)) {
    add_summand(d, in, (Summand){coefficient, -UNBOUNDED, UNBOUNDED}, NO_BOUND);
  } else if (unknown.kind == INDEX_BIT) {
    int bit = bases_find(&d->side[side]->threads, 1U << unknown.bit);
    if (bit >= 0) note_common(d, in, (Common){THREAD_BIT, bit}, side, coefficient);
    else add_bit(d, in, signed_one * coefficient, 0, false);
  } else if (same(unknown.loop, d->pair->carrier)) {
    note_common(d, in, (Common){CARRIED_TRIP, number}, side, coefficient);
  } else if (is_same_trip(d, unknown.loop)) {
    note_common(d, in, (Common){SAME_TRIP, number}, side, coefficient);
  } else {
    add_trips(d, in, signed_one * coefficient, 0, number);
  }
}

// Smaller steps should come first: constant strides, those that a mask mentions, those of a tile
// from its last dimension on, and then the rest. A bad guess only makes a test fail.
static int rank_of_dimension(const Difference *d, const Dimension *dimension) {
  if (dimension == d->dimensions.at) return -3;
  if (!monomial_degree(dimension->stride)) return -2;
  if (d->uses_masks && polynomial_coefficient(d->side[LATER]->row_bytes, dimension->stride))
    return -1;
  for (int bit = 0; bit < MAX_TENSOR_BITS && monomial_degree(dimension->stride) < MAX_DEGREE; bit++)
    if (polynomial_coefficient(d->side[LATER]->address, monomial_times(dimension->stride, bit + 1)))
      return bit;
  return MAX_TENSOR_BITS + dimension->most.is_too_large + dimension->least.is_too_large;
}

static void subtract(Difference *d) {
  dimension_for(d, (Monomial){0}, d->uses_masks);
  for (Side side = EARLIER; side <= LATER; side++)
    FOR_EACH (term, d->side[side]->address.terms) add_term(d, side, term);
  int kept = 0;
  FOR_EACH (dimension, d->dimensions) {
    FOR_EACH (common, dimension->commons) add_common(d, dimension, common);
    if (kept && !dimension->offset && !dimension->summands.count) continue;
    Dimension next = *dimension;
    int at = kept++;
    for (; at > 1 && rank_of_dimension(d, &d->dimensions.at[at - 1]) > rank_of_dimension(d, &next);
         at--)
      d->dimensions.at[at] = d->dimensions.at[at - 1];
    d->dimensions.at[at] = next;
  }
  d->dimensions.count = kept;
}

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
  subtract(&d);
  if (dimensions_can_meet(&d)) return (Overlap){.is_possible = true};
  Overlap overlap = keep_dimensions_apart(&d);
  if (overlap.is_possible || period_of(&d) == NEVER_WRAPS) return overlap;
  near.is_near = !d.pair->by_other_thread;
  if (near.is_near) subtract(&near);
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
