// Given a constant, LLVM zeroes a loop's sums twice: once for its exit and once for its body. So
// they are zeroed by assembly, and only on the way around the body where its first trip ignores
// them. ptxas took a quarter of its time for a matmul to follow those zeros into the wgmmas.
#include "codegen/lower/first_sums.h"

#include "analysis/flow.h"
#include "codegen/emit/ptx.h"
#include "dialects/ttg/encoding.h"

static bool is_zeroed_sum(Value initial) {
  if (!is_zero_constant(initial) || !is_tensor(type_of(initial))) return false;
  Encoding encoding = encoding_fields(encoding_of(type_of(initial)));
  return encoding.kind == ENCODING_MMA && encoding.version == UNIT_WARP_GROUP;
}

static bool is_false_on_first_trip(Value condition, Op loop) {
  Op test = exists(condition) ? defining_op(condition) : NO_OP;
  return op_kind(test) == OP_ARITH_CMPI && arith_cmpi_predicate(test) == CMPI_NE &&
         same(arith_cmpi_lhs(test), block_argument(op_body(loop, 0), 0)) &&
         same(arith_cmpi_rhs(test), scf_for_lower_bound(loop));
}

// Inside another loop, ptxas would keep unwritten registers live from one outer trip to the next.
static bool can_start_unwritten(Op loop, int position) {
  Value sum = block_argument(op_body(loop, 0), 1 + position);
  Op dot = only_user(sum);
  return op_kind(dot) == OP_TTNG_WARP_GROUP_DOT && same(ttng_warp_group_dot_c(dot), sum) &&
         is_false_on_first_trip(ttng_warp_group_dot_use_c(dot), loop) &&
         !exists(outermost_loop_around(loop));
}

static Values emit_own_zeros(Emitter *e, Types words) {
  PtxOperands operands = {0};
  FOR_EACH (word, words) PUSH(e->b.arena, operands, ptx_out(e, *word));
  return emit_ptx_repeated(e, PTX_ZERO, words.count, operands);
}

Values emit_entering_values(Lowering *l, Op loop) {
  Values initial = scf_for_init_args(l->arena, loop), entering = {0};
  for (int i = 0; i < initial.count; i++) {
    Types types = carried_types(l, TYPES(type_of(initial.at[i])));
    Values words = {0};
    if (!is_zeroed_sum(initial.at[i])) words = carried(l, VALUES(initial.at[i]));
    else if (!can_start_unwritten(loop, i)) words = emit_own_zeros(l->e, types);
    else
      FOR_EACH (type, types) PUSH(l->arena, words, emit_poison(l->e, *type));
    FOR_EACH (word, words) PUSH(l->arena, entering, *word);
  }
  return entering;
}

Values emit_skipping_values(Lowering *l, Op loop, Values entering) {
  Values initial = scf_for_init_args(l->arena, loop), skipping = {0};
  for (int i = 0; i < initial.count; i++) {
    Types types = carried_types(l, TYPES(type_of(initial.at[i])));
    Values words = is_zeroed_sum(initial.at[i]) && can_start_unwritten(loop, i)
                       ? emit_own_zeros(l->e, types)
                       : values_slice(entering, skipping.count, types.count);
    FOR_EACH (word, words) PUSH(l->arena, skipping, *word);
  }
  return skipping;
}
