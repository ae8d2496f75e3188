// A store and a load are told apart in one of two ways. Through two parameters, their extents may
// lie apart: each covers what all iterations touch. And through one base, or two that turn out to
// be one because the kernel works in place, the strides may keep the iterations apart.
#include "passes/schedule/arrays_apart.h"

#include "analysis/at_hand.h"
#include "analysis/global_memory.h"
#include "analysis/overlap.h"
#include "analysis/rare_paths.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "passes/compare.h"
#include "passes/ttir/polynomials.h"

// TUNING: bounds compile time, not measured on a GPU. Each pair adds to the code before the loop.
enum { MAX_TESTED_PAIRS = 1024 };

// A value is `fixed` plus, for each term of the others, anything from zero to that term.
typedef struct Spread {
  Polynomial fixed, rising, falling; // By the sign of their coefficients.
} Spread;

typedef struct Extent {
  Spread address, ceiling; // The second is no less than the first, wherever the mask is set,
  Polynomials strides;     // if none of these is negative.
  int bytes;
  bool is_known;
  Value start, end; // Once they are built.
} Extent;

typedef struct Tester {
  GlobalMemory *memory;
  Op loop;
  Builder b;
  Map extents;
} Tester;

// The factors of a term that differ from one element or iteration to another, or the rest.
static Monomial part_of(const Tester *t, Monomial whole, bool varies) {
  Monomial part = {0};
  for (int i = 0; i < monomial_degree(whole); i++)
    if (is_at_hand(symbolic_unknown(t->memory->symbolic, whole.of[i]), t->loop) != varies)
      part = monomial_times(part, whole.of[i]);
  return part;
}

// What multiplies `varying` in a polynomial.
static Polynomial factor_of(const Tester *t, Polynomial p, Monomial varying) {
  Arena *arena = t->b.arena;
  Polynomial factor = {0};
  FOR_EACH (term, p.terms)
    if (!monomial_compare(part_of(t, term->monomial, true), varying))
      factor = polynomial_add(arena, factor, term->coefficient,
                              polynomial_term(arena, 1, part_of(t, term->monomial, false)));
  return factor;
}

// Extents

// False if the term has an unknown that cannot be bounded before the loop.
static bool add_term(const Tester *t, Spread *spread, const Term *term) {
  Arena *arena = t->b.arena;
  Symbolic *symbolic = t->memory->symbolic;
  Polynomial most = polynomial_constant(arena, term->coefficient);
  Polynomial *sum = &spread->fixed;
  for (int i = 0; i < monomial_degree(term->monomial); i++) {
    Unknown unknown = symbolic_unknown(symbolic, term->monomial.of[i]);
    Polynomial factor = polynomial_term(arena, 1, (Monomial){{term->monomial.of[i]}});
    if (unknown.kind != SCALAR) sum = term->coefficient > 0 ? &spread->rising : &spread->falling;
    if (unknown.kind == INDEX_BIT) continue;
    if (unknown.kind == TRIP) {
      if (op_kind(unknown.loop) != OP_SCF_FOR || scf_for_unsigned_cmp(unknown.loop)) return false;
      factor = symbolic_final_trip(symbolic, unknown.loop);
      unknown.kind = FINAL_TRIP;
    }
    if (!is_at_hand(unknown, t->loop)) return false;
    most = polynomial_multiply(arena, most, factor);
  }
  *sum = polynomial_add(arena, *sum, 1, most);
  return !sum->is_too_large;
}

static bool find_spread(const Tester *t, Polynomial p, Spread *spread) {
  bool is_known = !p.is_too_large;
  FOR_EACH (term, p.terms) is_known &= add_term(t, spread, term);
  return is_known;
}

// A tile often overhangs its array, and would then seem to reach into the next. Under the mask
// `row < n`, the address `row * stride` is at most `(n - 1) * stride`.
static void lower_ceiling(const Tester *t, Extent *extent, Polynomial *ceiling, Polynomial slack) {
  Arena *arena = t->b.arena;
  FOR_EACH (step, slack.terms) {
    if (step->coefficient != -1 || monomial_degree(part_of(t, step->monomial, false))) continue;
    if (!monomial_degree(step->monomial)) continue;
    Polynomial stride = factor_of(t, *ceiling, step->monomial);
    Polynomial spare = polynomial_add(arena, slack, -1, polynomial_constant(arena, 1));
    Polynomial lower =
        polynomial_add(arena, *ceiling, 1, polynomial_multiply(arena, stride, spare));
    Spread spread = {0};
    if (stride.terms.count != 1 || stride.terms.at[0].coefficient < 0 ||
        !find_spread(t, lower, &spread))
      return;
    *ceiling = lower;
    extent->ceiling = spread;
    PUSH(arena, extent->strides, stride);
    return;
  }
}

static Extent *extent_of(Tester *t, const Footprint *access) {
  Extent *extent = map_get(&t->extents, access->op.ptr);
  if (extent) return extent;
  map_put(&t->extents, access->op.ptr, extent = NEW(t->b.arena, Extent, 1));
  extent->bytes = access->bytes;
  extent->is_known = access->has_address && find_spread(t, access->address, &extent->address);
  Polynomial ceiling = access->address;
  FOR_EACH (slack, access->slacks) lower_ceiling(t, extent, &ceiling, *slack);
  return extent;
}

static Value build_extreme(Tester *t, const Spread *spread,
                           Value (*pick)(Builder *, Value, Value)) {
  Builder *b = &t->b;
  Value sum = build_polynomial(b, t->memory->symbolic, spread->fixed);
  Value zero = build_int(b, type_of(sum), 0);
  const Polynomial parts[] = {spread->rising, spread->falling};
  for (int i = 0; i < COUNT_OF(parts); i++)
    FOR_EACH (term, parts[i].terms) {
      Polynomial most = polynomial_term(b->arena, term->coefficient, term->monomial);
      sum = build_arith_addi(b, sum, pick(b, build_polynomial(b, t->memory->symbolic, most), zero));
    }
  return sum;
}

static Value build_all_are(Tester *t, Polynomials all, CmpIPredicate to_zero) {
  Builder *b = &t->b;
  Value so_far = build_int(b, int_type(b->context, 1), true);
  FOR_EACH (p, all) {
    Value value = build_polynomial(b, t->memory->symbolic, *p);
    Value zero = build_int(b, type_of(value), 0);
    so_far = build_arith_andi(b, so_far, build_compare(b, to_zero, value, zero));
  }
  return so_far;
}

static void build_extent(Tester *t, Extent *extent) {
  if (exists(extent->start)) return;
  Builder *b = &t->b;
  extent->start = build_extreme(t, &extent->address, build_arith_minsi);
  Value last = build_extreme(t, &extent->address, build_arith_maxsi);
  if (extent->strides.count) {
    Value masked =
        build_arith_minsi(b, last, build_extreme(t, &extent->ceiling, build_arith_maxsi));
    last = build_arith_select(b, type_of(last), build_all_are(t, extent->strides, CMPI_SGE), masked,
                              last);
  }
  extent->end = build_arith_addi(b, last, build_int(b, type_of(last), extent->bytes));
}

static Value build_ends_before(Tester *t, Extent *first, Extent *second) {
  build_extent(t, first);
  build_extent(t, second);
  return build_compare(&t->b, CMPI_SLE, first->end, second->start);
}

// Strides

// Holds if each of `zeros` is zero and each of `margins` is positive.
typedef struct Condition {
  bool is_known;
  Polynomials zeros, margins;
} Condition;

static void require_apart(const Tester *t, Condition *c, AccessPair pair) {
  Overlap overlap = overlap_of(t->memory, &pair);
  c->is_known &= !overlap.is_possible;
  FOR_EACH (margin, overlap.margins) {
    c->is_known &= is_polynomial_at_hand(t->memory->symbolic, *margin, t->loop);
    PUSH(t->b.arena, c->margins, *margin);
  }
}

// Two addresses are always equal if whatever varies has the same factor in both.
static void require_equal(const Tester *t, Condition *c, Polynomial a, Polynomial b) {
  Arena *arena = t->b.arena;
  Polynomial rest = polynomial_add(arena, a, -1, b);
  c->is_known &= !rest.is_too_large;
  while (c->is_known && rest.terms.count) {
    Monomial varying = part_of(t, rest.terms.at[0].monomial, true);
    Polynomial factor = factor_of(t, rest, varying);
    c->is_known = polynomial_degree(factor) > 0;
    PUSH(arena, c->zeros, factor);
    rest = polynomial_add(arena, rest, -1,
                          polynomial_multiply(arena, factor, polynomial_term(arena, 1, varying)));
  }
}

static Condition strides_condition(const Tester *t, const Footprint *write, const Footprint *read) {
  Condition c = {write->has_address && read->has_address};
  Footprint in_place = *write;
  if (c.is_known && !roots_may_meet(write->roots, read->roots)) {
    require_equal(t, &c, write->address, read->address);
    in_place.address = read->address;
  }
  if (c.is_known) require_apart(t, &c, (AccessPair){&in_place, read, t->loop, read->op});
  if (c.is_known && comes_first(write->op, read->op))
    require_apart(t, &c, (AccessPair){&in_place, read, NO_OP, read->op});
  return c;
}

// The test

static Tester tester_for(const Hazards *hazards) {
  Arena *arena = hazards->memory->arena;
  return (Tester){hazards->memory, hazards->loop, builder_before(arena, hazards->loop),
                  .extents.arena = arena};
}

static bool have_extents(Tester *t, const Footprint *write, const Footprint *read) {
  return !roots_may_meet(write->roots, read->roots) && extent_of(t, write)->is_known &&
         extent_of(t, read)->is_known;
}

bool can_be_tested(const Hazards *hazards, Op load, int *pairs) {
  Tester t = tester_for(hazards);
  const Footprint *read = footprints_of(t.memory, load).at;
  int pairs_left = MAX_TESTED_PAIRS - *pairs;
  Footprints writes = writes_missed_by(t.memory, t.loop, load, hazards->aliasing, pairs_left + 1);
  if (writes.count > pairs_left || t.memory->tells_threads_apart) return false;
  FOR_EACH (write, writes)
    if (!have_extents(&t, write, read) && !strides_condition(&t, write, read).is_known)
      return false;
  *pairs += writes.count;
  return true;
}

static Value build_misses(Tester *t, const Footprint *write, const Footprint *read) {
  Builder *b = &t->b;
  Condition c = strides_condition(t, write, read);
  Value misses = build_int(b, int_type(b->context, 1), false);
  if (c.is_known) {
    Value is_in_place = build_all_are(t, c.zeros, CMPI_EQ);
    misses = build_arith_andi(b, is_in_place, build_all_are(t, c.margins, CMPI_SGT));
  }
  if (!have_extents(t, write, read)) return misses;
  Value below = build_ends_before(t, extent_of(t, read), extent_of(t, write));
  Value above = build_ends_before(t, extent_of(t, write), extent_of(t, read));
  return build_arith_ori(b, misses, build_arith_ori(b, below, above));
}

Value build_array_test(const Hazards *hazards, Ops loads) {
  Tester t = tester_for(hazards);
  Value test = NO_VALUE;
  FOR_EACH (load, loads) {
    Footprints writes =
        writes_missed_by(t.memory, t.loop, *load, hazards->aliasing, MAX_TESTED_PAIRS);
    FOR_EACH (write, writes) {
      Value misses = build_misses(&t, write, footprints_of(t.memory, *load).at);
      test = exists(test) ? build_arith_andi(&t.b, test, misses) : misses;
    }
  }
  return test;
}

Op guard_loop(Arena *arena, Op loop, Value test, Ops tested) {
  mark_likely(test);
  Builder b = builder_before(arena, loop);
  Values results = op_results(arena, loop);
  Op choice = build_scf_if(&b, types_of(arena, results), test);
  for (int i = 0; i < results.count; i++) replace_uses(results.at[i], op_result(choice, i));

  b = builder_at_end(arena, append_block(scf_if_else_region(choice), (Types){0}, b.loc), b.loc);
  Op careful = clone_op(&b, loop, &(Map){.arena = arena});
  build_scf_yield(&b, op_results(arena, careful));
  b = builder_at_end(arena, append_block(scf_if_then_region(choice), (Types){0}, b.loc), b.loc);
  move_before(loop, build_scf_yield(&b, results));
  FOR_EACH (load, tested) op_set_attr(*load, TESTED_ATTRIBUTE, attr_unit(b.context));
  return careful;
}
