// A store and a load are told apart in one of two ways. Through two parameters, their extents may
// lie apart: each covers every element of every iteration, masked or not. And through one base, or
// two that turn out to be one because the kernel works in place, the strides may keep iterations
// apart.
#include "passes/schedule/arrays_apart.h"

#include "analysis/global_memory.h"
#include "analysis/overlap.h"
#include "analysis/rare_paths.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "passes/ttir/polynomials.h"

// An address is `fixed` plus, for each term of the others, anything from zero to that term.
typedef struct Extent {
  Polynomial fixed, rising, falling; // By the sign of their coefficients.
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

// Extents

// False if the term has an unknown that cannot be bounded before the loop.
static bool add_term(const Tester *t, Extent *extent, const Term *term) {
  Arena *arena = t->b.arena;
  Symbolic *symbolic = t->memory->symbolic;
  Polynomial most = polynomial_constant(arena, term->coefficient);
  Polynomial *sum = &extent->fixed;
  for (int i = 0; i < monomial_degree(term->monomial); i++) {
    Unknown unknown = symbolic_unknown(symbolic, term->monomial.of[i]);
    Polynomial factor = polynomial_term(arena, 1, (Monomial){{term->monomial.of[i]}});
    if (unknown.kind != SCALAR) sum = term->coefficient > 0 ? &extent->rising : &extent->falling;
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

static Extent *extent_of(Tester *t, const Footprint *access) {
  Extent *extent = map_get(&t->extents, access->op.ptr);
  if (extent) return extent;
  map_put(&t->extents, access->op.ptr, extent = NEW(t->b.arena, Extent, 1));
  *extent = (Extent){.bytes = access->bytes, .is_known = access->has_address};
  FOR_EACH (term, access->address.terms) extent->is_known &= add_term(t, extent, term);
  return extent;
}

static void widen(Tester *t, Extent *extent, Polynomial spread) {
  Builder *b = &t->b;
  Value zero = build_int(b, type_of(extent->start), 0);
  FOR_EACH (term, spread.terms) {
    Value most = build_polynomial(b, t->memory->symbolic,
                                  polynomial_term(b->arena, term->coefficient, term->monomial));
    extent->start = build_arith_addi(b, extent->start, build_arith_minsi(b, most, zero));
    extent->end = build_arith_addi(b, extent->end, build_arith_maxsi(b, most, zero));
  }
}

static Value build_ends_before(Tester *t, Extent *first, Extent *second) {
  Builder *b = &t->b;
  Extent *both[] = {first, second};
  for (int i = 0; i < COUNT_OF(both); i++) {
    Extent *extent = both[i];
    if (exists(extent->start)) continue;
    extent->start = build_polynomial(b, t->memory->symbolic, extent->fixed);
    extent->end =
        build_arith_addi(b, extent->start, build_int(b, type_of(extent->start), extent->bytes));
    widen(t, extent, extent->rising);
    widen(t, extent, extent->falling);
  }
  return build_arith_cmpi(b, int_type(b->context, 1), first->end, second->start, CMPI_SLE);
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

// The factors of a term that differ from one element or iteration to another, or the rest.
static Monomial part_of(const Tester *t, Monomial whole, bool varies) {
  Monomial part = {0};
  for (int i = 0; i < monomial_degree(whole); i++)
    if (is_at_hand(symbolic_unknown(t->memory->symbolic, whole.of[i]), t->loop) != varies)
      part = monomial_times(part, whole.of[i]);
  return part;
}

// Two addresses are always equal if whatever varies has the same factor in both.
static void require_equal(const Tester *t, Condition *c, Polynomial a, Polynomial b) {
  Arena *arena = t->b.arena;
  Polynomial rest = polynomial_add(arena, a, -1, b);
  c->is_known &= !rest.is_too_large;
  while (c->is_known && rest.terms.count) {
    Monomial varying = part_of(t, rest.terms.at[0].monomial, true);
    Polynomial factor = {0}, others = {0};
    FOR_EACH (term, rest.terms) {
      bool belongs = !monomial_compare(part_of(t, term->monomial, true), varying);
      Polynomial *sum = belongs ? &factor : &others;
      Monomial kept = belongs ? part_of(t, term->monomial, false) : term->monomial;
      *sum = polynomial_add(arena, *sum, 1, polynomial_term(arena, term->coefficient, kept));
    }
    c->is_known = polynomial_degree(factor) > 0;
    PUSH(arena, c->zeros, factor);
    rest = others;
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

static Value build_all_are(Tester *t, Value so_far, Polynomials all, CmpIPredicate to_zero) {
  Builder *b = &t->b;
  FOR_EACH (p, all) {
    Value value = build_polynomial(b, t->memory->symbolic, *p);
    Value holds =
        build_arith_cmpi(b, type_of(so_far), value, build_int(b, type_of(value), 0), to_zero);
    so_far = build_arith_andi(b, so_far, holds);
  }
  return so_far;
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

bool can_be_tested(const Hazards *hazards, Op load) {
  Tester t = tester_for(hazards);
  const Footprint *read = footprints_of(t.memory, load).at;
  Footprints writes = writes_missed_by(t.memory, t.loop, load, hazards->aliasing);
  FOR_EACH (write, writes)
    if (!have_extents(&t, write, read) && !strides_condition(&t, write, read).is_known)
      return false;
  return true;
}

static Value build_misses(Tester *t, const Footprint *write, const Footprint *read) {
  Builder *b = &t->b;
  Condition c = strides_condition(t, write, read);
  Value misses = build_int(b, int_type(b->context, 1), c.is_known);
  if (c.is_known)
    misses = build_all_are(t, build_all_are(t, misses, c.zeros, CMPI_EQ), c.margins, CMPI_SGT);
  if (!have_extents(t, write, read)) return misses;
  Value below = build_ends_before(t, extent_of(t, read), extent_of(t, write));
  Value above = build_ends_before(t, extent_of(t, write), extent_of(t, read));
  return build_arith_ori(b, misses, build_arith_ori(b, below, above));
}

Value build_array_test(const Hazards *hazards, Ops loads) {
  Tester t = tester_for(hazards);
  Value test = NO_VALUE;
  FOR_EACH (load, loads) {
    Footprints writes = writes_missed_by(t.memory, t.loop, *load, hazards->aliasing);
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
