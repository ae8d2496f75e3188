#include "passes/ttir/polynomials.h"

#include "dialects/ops.h"

static Value build_wide(Builder *b, Value value) {
  Type i64 = int_type(b->context, 64);
  if (type_holds_pointers(type_of(value))) return build_tt_ptr_to_int(b, i64, value);
  if (!is_int(type_of(value))) return build_arith_index_cast(b, i64, value);
  return same(type_of(value), i64) ? value : build_arith_extsi(b, i64, value);
}

static Value build_bound(Builder *b, Op loop, Value bound) {
  if (!scf_for_unsigned_cmp(loop) || !is_int(type_of(bound)) || number_bits(type_of(bound)) == 64)
    return build_wide(b, bound);
  return build_arith_extui(b, int_type(b->context, 64), bound);
}

static Value build_unknown(Builder *b, Unknown unknown) {
  if (unknown.kind == SCALAR) return build_wide(b, unknown.value);
  Op loop = unknown.loop;
  Value one = build_int(b, int_type(b->context, 64), 1);
  Value upper = build_bound(b, loop, scf_for_upper_bound(loop));
  Value length = build_arith_subi(b, upper, build_bound(b, loop, scf_for_lower_bound(loop)));
  Value step = build_arith_maxsi(b, build_bound(b, loop, scf_for_step(loop)), one);
  return build_arith_divsi(b, build_arith_subi(b, length, one), step);
}

Value build_polynomial(Builder *b, const Symbolic *symbolic, Polynomial p) {
  Value sum = NO_VALUE;
  FOR_EACH (term, p.terms) {
    Value product = build_int(b, int_type(b->context, 64), term->coefficient);
    for (int i = 0; i < monomial_degree(term->monomial); i++)
      product = build_arith_muli(
          b, product, build_unknown(b, symbolic_unknown(symbolic, term->monomial.of[i])));
    sum = exists(sum) ? build_arith_addi(b, sum, product) : product;
  }
  return exists(sum) ? sum : build_int(b, int_type(b->context, 64), 0);
}
