// Library calls and inline assembly, which the caller's ForeignCode runs.
#include "exec/ref/interpreter.h"

typedef struct {
  const ForeignCode *code;
  const void *prepared;
} Foreign;

static bool run_foreign(Interpreter *in, const Step *step) {
  const Foreign *foreign = step->plan;
  int operand_count = step->operands.count;
  int64_t count = step->immediate;
  for (int i = 0; i < operand_count; i++) count = MAX(count, operand(in, step, i)->count);
  Tensor *held[operand_count + 1];
  const uint64_t *operands[operand_count + 1];
  uint64_t *results[step->results.count + 1];
  for (int i = 0; i < operand_count; i++) {
    held[i] = widened(in, operand(in, step, i), count);
    operands[i] = held[i]->at;
  }
  for (int i = 0; i < step->results.count; i++) {
    Tensor *result = new_tensor(in, count);
    results[i] = result->at;
    give(in, step, i, result);
  }
  bool ran = foreign->code->run(foreign->prepared, operands, results, count, in->worker);
  for (int i = 0; i < operand_count; i++) release(in, held[i]);
  return ran;
}

// Assembly that names an address may be a spin on a flag, like a volatile load.
static bool run_foreign_access(Interpreter *in, const Step *step) {
  return run_foreign(in, step) && worker_poll(in->worker);
}

void ref_decode_foreign(Decoder *decoder, Step *step) {
  bool is_assembly = step->kind == OP_TT_ELEMENTWISE_INLINE_ASM;
  if (!decoder->foreign || (!is_assembly && step->kind != OP_TT_EXTERN_ELEMENTWISE)) return;
  Op op = step->op;
  Foreign foreign = {decoder->foreign,
                     decoder->foreign->prepare(decoder->foreign->context, op, decoder->fault)};
  bool touches_memory = is_assembly && strchr(tt_elementwise_inline_asm_asm_string(op), '[');
  for (int i = 0; i < step->operands.count; i++)
    touches_memory |= type_holds_pointers(operand_type(op, i));
  decoder->communicates |= touches_memory;
  step->immediate = step->results.count ? element_count(result_type(op, 0)) : 1;
  step->is_lanewise = !is_assembly && tt_extern_elementwise_pure(op);
  step->plan = arena_copy(decoder->arena, &foreign, 1, sizeof foreign);
  step->run = touches_memory ? run_foreign_access : run_foreign;
}
