// Hopper's dots, which read their factors from shared memory and may run on while the program does.
// Until a wait covers one, it owns those cells, and its result may only be the next one's
// accumulator.
#include "exec/ref/cells.h"

enum { A, B, C, USE_C };

typedef struct {
  Step dot; // on slots of its own, which hold the factors' values
  bool in_shared_memory[2];
  bool is_async;
} Product;

bool ref_check_operands_ready(Interpreter *in, const Step *step, int count) {
  for (int i = 0; i < count; i++) {
    const Tensor *value = operand(in, step, i);
    if (value && value->product > in->strand->readers[READER_PRODUCT].finished)
      return fault_set(&in->worker->fault, FAULT_ASYNC,
                       "operand %d is the result of an asynchronous dot that no "
                       "ttng.warp_group_dot_wait has covered",
                       i);
  }
  return true;
}

static void await_products(Interpreter *in, uint64_t pending) {
  Queue *queue = &in->strand->readers[READER_PRODUCT];
  queue_wait(queue, pending);
  in->has_unfinished_products = queue->finished < queue->started;
}

static bool run_product(Interpreter *in, const Step *step) {
  const Product *product = step->plan;
  const Slot *inputs = product->dot.operands.at;
  if (!ref_check_operands_ready(in, step, C)) return false;
  uint64_t number = ++in->strand->readers[READER_PRODUCT].started;
  for (int i = A; i <= B; i++) {
    Tensor *given = operand(in, step, i);
    Tensor *factor =
        product->in_shared_memory[i] ? ref_read_cells(in, given, READER_PRODUCT) : retain(given);
    if (!factor) return false;
    set_slot(in, inputs[i], factor);
  }
  Tensor *c = operand(in, step, C);
  bool uses_c = step->operands.count <= USE_C || scalar_operand(in, step, USE_C);
  set_slot(in, inputs[C], uses_c ? retain(c) : filled_tensor(in, c->count, 0));
  if (!product->dot.run(in, &product->dot)) return false;
  for (int i = A; i <= C; i++) set_slot(in, inputs[i], NULL);
  in->values[step->results.at[0]]->product = number;
  await_products(in, product->is_async ? UINT64_MAX : 0);
  return true;
}

static bool run_product_wait(Interpreter *in, const Step *step) {
  await_products(in, (uint64_t)step->immediate);
  for (int i = 0; i < step->results.count; i++) give(in, step, i, retain(operand(in, step, i)));
  return true;
}

static void decode_product(Decoder *decoder, Step *step) {
  Product *product = NEW(decoder->arena, Product, 1);
  product->dot = *step;
  ref_plan_dot(decoder, &product->dot, ttng_warp_group_dot_input_precision(step->op));
  for (int i = A; i <= C; i++) product->dot.operands.at[i] = ref_new_slot(decoder);
  for (int i = A; i <= B; i++) product->in_shared_memory[i] = is_memdesc(operand_type(step->op, i));
  product->is_async = ttng_warp_group_dot_is_async(step->op);
  step->cost = product->dot.cost;
  step->plan = product;
  step->run = run_product;
}

void ref_decode_product(Decoder *decoder, Step *step) {
  if (step->kind == OP_TTNG_WARP_GROUP_DOT) {
    decode_product(decoder, step);
  } else if (step->kind == OP_TTNG_WARP_GROUP_DOT_WAIT) {
    step->immediate = ttng_warp_group_dot_wait_pendings(step->op);
    step->run = run_product_wait;
  }
  step->takes_unfinished = step->run != NULL;
}
