#include "analysis/at_hand.h"

#include "dialects/ops.h"
#include "ir/bridge/core.h"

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
