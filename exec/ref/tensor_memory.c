// Blackwell's tensor memory, whose buffers have cells as those of shared memory do (cells.h), and
// the products and copies that its tensor cores run in order, beside the program:
//
//   ttng.tc_gen5_mma %a, %b, %d ... {is_async}   number 1 of the strand's queue now owns all three
//   ttng.tc_gen5_commit %barrier                 the barrier's phase covers the queue up to 1
//   ttng.wait_barrier %barrier, %phase           1 is finished, so %d may be loaded and %a written
#include "dialects/ttng/tensor_memory.h"
#include "exec/ref/cells.h"
#include "exec/ref/doubt.h"
#include "exec/ref/walk.h"

static bool is_true(Interpreter *in, const Step *step, int index) {
  const Tensor *condition = operand(in, step, index);
  if (condition && in->tracker) ref_track_branch(in, condition);
  return !condition || condition->at[0];
}

// The results from `first` on are tokens, which hold nothing.
static bool give_tokens(Interpreter *in, const Step *step, int first) {
  for (int i = first; i < step->results.count; i++) give(in, step, i, filled_tensor(in, 1, 0));
  return true;
}

// The asynchronous proxy does not lead to tensor memory, so no fence is due.
static const Writing BY_THREADS = {.writer = WRITER_THREADS};

static bool run_alloc(Interpreter *in, const Step *step) {
  Tensor *view = ref_allocate_cells(in, step->plan);
  return view && give(in, step, 0, view) && give_tokens(in, step, 1) &&
         (!step->operands.count || ref_write_cells(in, view, operand(in, step, 0), BY_THREADS));
}

static bool run_load(Interpreter *in, const Step *step) {
  Tensor *result = ref_read_cells(in, operand(in, step, 0), READER_THREADS);
  return result && give(in, step, 0, result) && give_tokens(in, step, 1);
}

static bool run_store(Interpreter *in, const Step *step) {
  enum { VIEW, VALUES, PREDICATE };
  return (!is_true(in, step, PREDICATE) ||
          ref_write_cells(in, operand(in, step, VIEW), operand(in, step, VALUES), BY_THREADS)) &&
         give_tokens(in, step, 0);
}

static bool run_subslice(Interpreter *in, const Step *step) {
  return give(in, step, 0, ref_take(in, operand(in, step, 0), step->plan));
}

// The tensor cores

static Queue *queue_of(Interpreter *in) { return &in->strand->readers[READER_TENSOR_CORES]; }

static Writing by_tensor_cores(Interpreter *in) {
  return (Writing){.writer = WRITER_TENSOR_CORES, .number = queue_of(in)->started};
}

static bool run_commit(Interpreter *in, const Step *step) {
  enum { BARRIER, PREDICATE };
  return !is_true(in, step, PREDICATE) || ref_commit_to_barrier(in, operand(in, step, BARRIER));
}

static bool run_copy(Interpreter *in, const Step *step) {
  enum { SOURCE, VIEW, BARRIER };
  queue_of(in)->started++;
  Tensor *values = ref_read_cells(in, operand(in, step, SOURCE), READER_TENSOR_CORES);
  bool started =
      values && ref_write_cells(in, operand(in, step, VIEW), values, by_tensor_cores(in));
  release(in, values);
  return started &&
         (step->operands.count <= BARRIER || ref_commit_to_barrier(in, operand(in, step, BARRIER)));
}

// A product's operands. The buffers are in the order of a dot's; barriers and their conditions
// follow.
enum { A, B, D, A_SCALE, B_SCALE, USES_D, PREDICATE, SIGNALS };

typedef struct {
  Step dot; // on slots of its own, which hold the buffers' values
  Slot sums;
  bool is_async;
} Product;

static bool multiply(Interpreter *in, const Step *step) {
  const Product *product = step->plan;
  const Slot *inputs = product->dot.operands.at;
  queue_of(in)->started++;
  for (int i = A; i <= B_SCALE; i++) {
    const Tensor *view = operand(in, step, i);
    if (!view) continue;
    set_slot(in, inputs[i],
             i == D && !is_true(in, step, USES_D) ? filled_tensor(in, view->count, 0)
                                                  : ref_read_cells(in, view, READER_TENSOR_CORES));
    if (!in->values[inputs[i]]) return false;
  }
  return product->dot.run(in, &product->dot) &&
         ref_write_cells(in, operand(in, step, D), in->values[product->sums], by_tensor_cores(in));
}

static bool run_product(Interpreter *in, const Step *step) {
  const Product *product = step->plan;
  if (!is_true(in, step, PREDICATE)) return give_tokens(in, step, 0);
  if (!multiply(in, step)) return false;
  if (!product->is_async) ref_cover_tensor_cores(in, &in->strand->clock);
  int barriers = (step->operands.count - SIGNALS) / 2;
  for (int i = SIGNALS; i < SIGNALS + barriers; i++)
    if (is_true(in, step, i + barriers) && !ref_commit_to_barrier(in, operand(in, step, i)))
      return false;
  return give_tokens(in, step, 0);
}

// Decoding

static void decode_alloc(Decoder *decoder, Step *step) {
  Type type = result_type(step->op, 0);
  TmemExtent extent = tmem_extent(type);
  bool is_upper = attr_int_or(op_attr(step->op, "tensor_memory_row_offset"), 0) != 0;
  Allocation allocation = {.number = ++decoder->shared_buffer_count,
                           .shape = any_shape_of(type),
                           .bytes = extent.columns,
                           .offset = attr_int_or(op_attr(step->op, "tensor_memory_col_offset"), -1),
                           .lanes = extent.lanes == TMEM_LANES ? LOWER_LANES | UPPER_LANES
                                    : is_upper                 ? UPPER_LANES
                                                               : LOWER_LANES};
  step->plan = arena_copy(decoder->arena, &allocation, 1, sizeof allocation);
  step->run = run_alloc;
}

static void decode_subslice(Decoder *decoder, Step *step) {
  Shape from = any_shape_of(operand_type(step->op, 0)), to = any_shape_of(result_type(step->op, 0));
  Walk walk = run_walk(ttng_tmem_subslice_n(step->op), to.size[0], from.size[1], to.size[1]);
  step->plan = arena_copy(decoder->arena, &walk, 1, sizeof walk);
  step->run = run_subslice;
}

// `controls` are the operands from A_SCALE to PREDICATE.
static void decode_product(Decoder *decoder, Step *step, Values controls) {
  Arena *arena = decoder->arena;
  Product *product = NEW(arena, Product, 1);
  *product = (Product){*step, ref_new_slot(decoder), exists(op_attr(step->op, "is_async"))};
  if (step->kind == OP_TTNG_TC_GEN5_MMA) ref_plan_dot(decoder, &product->dot, INPUT_PRECISION_TF32);
  else ref_plan_scaled_dot(decoder, &product->dot);
  if (!product->dot.run) return;
  FOR_EACH (slot, product->dot.operands)
    if (*slot != NO_SLOT) *slot = ref_new_slot(decoder);
  product->dot.results = (Slots){&product->sums, 1, 0};
  Values buffers = values_slice(op_operands(arena, step->op), A, D + 1);
  step->operands = ref_slots(decoder, values_concat(arena, values_concat(arena, buffers, controls),
                                                    tmem_product_signals(arena, step->op)));
  step->cost = product->dot.cost;
  step->plan = product;
  step->run = run_product;
}

void ref_decode_tensor_memory(Decoder *decoder, Step *step) {
  Op op = step->op;
  switch (step->kind) {
  case OP_TTNG_TMEM_ALLOC: decode_alloc(decoder, step); break;
  case OP_TTNG_TMEM_LOAD: step->run = run_load; break;
  case OP_TTNG_TMEM_STORE:
    step->operands = ref_slots(decoder, VALUES(ttng_tmem_store_dst(op), ttng_tmem_store_src(op),
                                               ttng_tmem_store_pred(op)));
    step->run = run_store;
    break;
  case OP_TTNG_TMEM_SUBSLICE: decode_subslice(decoder, step); break;
  case OP_TTNG_TMEM_COPY: step->run = run_copy; break;
  case OP_TTNG_TC_GEN5_COMMIT:
    step->operands =
        ref_slots(decoder, VALUES(ttng_tc_gen5_commit_barrier(op), ttng_tc_gen5_commit_pred(op)));
    step->run = run_commit;
    break;
  case OP_TTNG_TC_GEN5_MMA:
    decode_product(
        decoder, step,
        VALUES(NO_VALUE, NO_VALUE, ttng_tc_gen5_mma_use_d(op), ttng_tc_gen5_mma_pred(op)));
    break;
  case OP_TTNG_TC_GEN5_MMA_SCALED:
    decode_product(decoder, step,
                   VALUES(ttng_tc_gen5_mma_scaled_a_scale(op), ttng_tc_gen5_mma_scaled_b_scale(op),
                          ttng_tc_gen5_mma_scaled_use_d(op), ttng_tc_gen5_mma_scaled_pred(op)));
    break;
  default: break;
  }
}
