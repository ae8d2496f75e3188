// What a program promises about a value: tl.multiple_of, tl.max_contiguous and tl.max_constancy
// leave attributes with a number for each dimension, and tl.assume an op. Promises are trusted.
#include "dialects/hints.h"
#include "analysis/fact_rules.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "utils/bits.h"

#include <mlir-c/BuiltinAttributes.h>

// The exponent of the greatest power of two that divides the hint's number for `dim`.
static int hinted_bits(Attr hint, int dim) {
  int64_t number = attr_int_or(attr_uniform_value(hint), 1);
  if (exists(hint) && mlirAttributeIsADenseIntElements(hint) &&
      scalar_of(mlirAttributeGetType(hint)) == SCALAR_I32 &&
      dim < mlirElementsAttrGetNumElements(hint))
    number = mlirDenseElementsAttrGetInt32Value(hint, dim);
  return number > 0 ? trailing_zeros((uint64_t)number) : 0;
}

static void promise_runs(Facts *facts, Type type, Attr hint, int64_t step) {
  for (int dim = 0; exists(hint) && dim < rank_of(type); dim++) {
    BitField field = index_field(type, dim);
    for (int i = 0; i < MIN(hinted_bits(hint, dim), field.count); i++)
      facts_set_stride(facts, field.first + i, step << i);
  }
}

// The promise is about the first element of each contiguous group. Where the program gives no
// length for them, its groups may be longer than those we proved, which then start in between.
static void promise_multiple(Facts *facts, Type type, Attr hint, bool has_lengths) {
  int64_t step = unit_step(type);
  int most = 0, limit = facts->width;
  for (int dim = 0; dim < MAX(rank_of(type), 1); dim++) {
    BitField field = index_field(type, dim);
    int run = facts_run_bits(facts, field.first, field.count, step);
    bool may_go_on = !has_lengths && run < field.count;
    facts->has_vague_zeros |= may_go_on && !(facts->known >> (field.first + run) & 1);
    if (may_go_on && facts->near >> field.first & 1)
      limit = MIN(limit, run + floor_log2((uint64_t)step));
    most = MAX(most, hinted_bits(hint, dim));
  }
  facts->zeros = MAX(facts->zeros, MIN(most, limit));
}

// Whether the comparison is assumed whenever `value` is computed.
static bool is_assumed(Op comparison, Value value) {
  FOR_USES (use, op_result(comparison, 0))
    if (op_kind(use_op(use)) == OP_LLVM_INTR_ASSUME && use_index(use) == 0 &&
        same(op_block(use_op(use)), value_block(value)))
      return true;
  return false;
}

static void apply_assumptions(Value value, Facts *facts) {
  FOR_USES (use, value) {
    Op user = use_op(use);
    int64_t bound;
    if (op_kind(user) != OP_ARITH_CMPI || use_index(use) != 0 || !is_assumed(user, value) ||
        !match_int(arith_cmpi_rhs(user), &bound) || bound >= facts->max)
      continue;
    CmpIPredicate predicate = arith_cmpi_predicate(user);
    if (predicate != CMPI_SGE && predicate != CMPI_SGT) continue;
    facts_narrow(facts, bound + (predicate == CMPI_SGT), facts->max);
  }
}

void apply_hints(Value value, Facts *facts) {
  Type type = type_of(value);
  promise_runs(facts, type, hint_on(value, "tt.constancy"), 0);
  if (!is_int(element_type(type)) && !type_holds_pointers(type)) return;
  Attr contiguity = hint_on(value, "tt.contiguity"), multiple = hint_on(value, "tt.divisibility");
  promise_runs(facts, type, contiguity, unit_step(type));
  if (exists(multiple)) promise_multiple(facts, type, multiple, exists(contiguity));
  if (is_int(type) && facts->width > 1) apply_assumptions(value, facts);
}
