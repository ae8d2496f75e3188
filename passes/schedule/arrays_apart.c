// An access's extent covers every element of every iteration, masked or not.
#include "passes/schedule/arrays_apart.h"

#include "analysis/global_memory.h"
#include "analysis/overlap.h"
#include "analysis/rare_paths.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "passes/schedule/running_ahead.h"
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

Value build_array_test(GlobalMemory *memory, Op loop, Ops loads, Ops *tested) {
  Tester t = {memory, loop, builder_before(memory->arena, loop), {.arena = memory->arena}};
  Value test = NO_VALUE;
  FOR_EACH (load, loads) {
    Footprints writes = writes_through_others(memory, loop, *load);
    Extent *read = extent_of(&t, footprints_of(memory, *load).at);
    bool is_known = writes.count && read->is_known;
    FOR_EACH (write, writes) is_known &= extent_of(&t, write)->is_known;
    if (!is_known) continue;
    PUSH(memory->arena, *tested, *load);
    FOR_EACH (write, writes) {
      Value below = build_ends_before(&t, read, extent_of(&t, write));
      Value apart = build_arith_ori(&t.b, below, build_ends_before(&t, extent_of(&t, write), read));
      test = exists(test) ? build_arith_andi(&t.b, test, apart) : apart;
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
