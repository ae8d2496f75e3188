#include "analysis/address_difference.h"

#include "analysis/at_hand.h"
#include "dialects/ops.h"
#include "utils/bits.h"

static const Polynomial NO_BOUND = {.is_too_large = true};

static bool is_carried(const Difference *d, Value value) {
  return exists(d->pair->carrier) && value_is_defined_inside(value, d->pair->carrier);
}

static bool is_fixed(const Difference *d, int number) {
  Unknown unknown = symbolic_unknown(d->symbolic, number);
  if (!is_at_hand(unknown, d->pair->place)) return false;
  if (unknown.kind == SCALAR) return !is_carried(d, unknown.value);
  return !is_carried(d, scf_for_lower_bound(unknown.loop)) &&
         !is_carried(d, scf_for_upper_bound(unknown.loop)) &&
         !is_carried(d, scf_for_step(unknown.loop));
}

bool all_are_fixed(const Difference *d, Polynomial p) {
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

void subtract_addresses(Difference *d) {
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
