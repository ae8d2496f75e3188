// Triton chains the accesses to a buffer in tensor memory with tokens. Our passes ask the ops'
// effects instead, and take the ops without them.
#include "dialects/ops.h"
#include "dialects/ttng/products.h"
#include "ir/rewrite.h"
#include "passes/list.h"

static bool gives_token(Op op) {
  OpKind kind = op_kind(op);
  return (is_tensor_product(op) || kind == OP_TTNG_TMEM_ALLOC || kind == OP_TTNG_TMEM_LOAD ||
          kind == OP_TTNG_TMEM_STORE) &&
         is_token(result_type(op, result_count(op) - 1));
}

static void remove_token(Arena *arena, Op op) {
  Values operands = {0}, results = op_results(arena, op);
  for (int i = 0; i < operand_count(op); i++)
    if (!is_token(operand_type(op, i))) PUSH(arena, operands, op_operand(op, i));
  Value token = POP(results);
  Builder b = builder_before(arena, op);
  Op plain = build_like(&b, op, types_of(arena, results), operands);
  if (is_tensor_product(op)) empty_operand_group(plain, PRODUCT_D + 1);
  if (results.count) replace_uses(results.at[0], op_result(plain, 0));
  if (is_used(token))
    replace_uses(token,
                 build_value(&b, (OpSpec){op_kind_name(OP_UB_POISON), TYPES(type_of(token))}));
  erase_op(op);
}

static bool remove_tensor_memory_tokens(PassRun *run) {
  Ops ops = ops_under(run->arena, run->module);
  for (int i = ops.count - 1; i >= 0; i--)
    if (gives_token(ops.at[i])) remove_token(run->arena, ops.at[i]);
  return true;
}

const Pass remove_tensor_memory_tokens_pass = {
    .flag = "remove-tensor-memory-tokens",
    .summary = "Drop the tokens that chain accesses to tensor memory",
    .description = "The ops keep their order. A token that a loop carries becomes `ub.poison`.",
    .run = remove_tensor_memory_tokens,
};
