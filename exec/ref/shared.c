// The ttg ops on shared memory: buffers, loads and stores, and cp.async's copies.
#include "dialects/ttg/buffer_layout.h"
#include "exec/ref/cells.h"
#include "exec/ref/memory.h"

static bool run_alloc(Interpreter *in, const Step *step) {
  Tensor *view = ref_allocate_cells(in, step->plan);
  return view && give(in, step, 0, view) &&
         (step->operands.count == 0 ||
          ref_write_cells(in, view, operand(in, step, 0), by_threads(in)));
}

static bool run_dealloc(Interpreter *in, const Step *step) {
  return ref_free_cells(in, operand(in, step, 0));
}

static bool run_local_load(Interpreter *in, const Step *step) {
  Tensor *result = ref_read_cells(in, operand(in, step, 0), READER_THREADS);
  return result && give(in, step, 0, result);
}

static bool run_local_store(Interpreter *in, const Step *step) {
  return ref_write_cells(in, operand(in, step, 1), operand(in, step, 0), by_threads(in));
}

static bool give_token(Interpreter *in, const Step *step) {
  return give(in, step, 0, filled_tensor(in, 1, 0));
}

static bool run_async_copy(Interpreter *in, const Step *step) {
  enum { SOURCE, VIEW, MASK, OTHER };
  Transfer transfer = {(DataType)step->immediate, operand(in, step, SOURCE),
                       operand(in, step, MASK)};
  Tensor *values = ref_load(in, &transfer, operand(in, step, OTHER));
  Writing writing = {.writer = WRITER_COPY, .number = in->strand->copy_groups.started + 1};
  bool started = values && ref_write_cells(in, operand(in, step, VIEW), values, writing);
  release(in, values);
  return started && give_token(in, step);
}

static bool run_commit(Interpreter *in, const Step *step) {
  in->strand->copy_groups.started++;
  return give_token(in, step);
}

// Only the count matters, as on the GPU: a token does not finish its group.
static bool run_wait(Interpreter *in, const Step *step) {
  queue_wait(&in->strand->copy_groups, (uint64_t)step->immediate);
  return give_token(in, step);
}

// A strand is one thread here, and has no cache.
static bool run_nothing(Interpreter *in, const Step *step) {
  (void)in, (void)step;
  return true;
}

static void decode_alloc(Decoder *decoder, Step *step) {
  Type type = result_type(step->op, 0);
  Allocation allocation = {++decoder->shared_buffer_count, any_shape_of(type),
                           buffer_total_bytes(type),
                           attr_int_or(op_attr(step->op, "allocation.offset"), -1)};
  ref_plan_bytes(decoder, step->op, &allocation);
  step->plan = arena_copy(decoder->arena, &allocation, 1, sizeof allocation);
  step->run = run_alloc;
}

static void decode_async_copy(Decoder *decoder, Step *step) {
  Op op = step->op;
  Value source = ttg_async_copy_global_to_local_src(op);
  step->operands = ref_slots(decoder, VALUES(source, ttg_async_copy_global_to_local_result(op),
                                             ttg_async_copy_global_to_local_mask(op),
                                             ttg_async_copy_global_to_local_other(op)));
  step->immediate = data_type_of(pointee_type(type_of(source)));
  step->run = run_async_copy;
}

void ref_decode_shared(Decoder *decoder, Step *step) {
  switch (step->kind) {
  case OP_TTG_LOCAL_ALLOC: decode_alloc(decoder, step); break;
  case OP_TTG_LOCAL_DEALLOC: step->run = run_dealloc; break;
  case OP_TTG_MEMDESC_REINTERPRET: ref_decode_reinterpret(decoder, step); break;
  case OP_TTG_LOCAL_LOAD: step->run = run_local_load; break;
  case OP_TTG_LOCAL_STORE: step->run = run_local_store; break;
  case OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL: decode_async_copy(decoder, step); break;
  case OP_TTG_ASYNC_COMMIT_GROUP: step->run = run_commit; break;
  case OP_TTG_ASYNC_WAIT:
    step->immediate = ttg_async_wait_num(step->op);
    step->run = run_wait;
    break;
  case OP_TTG_LOCAL_BARRIER:
  case OP_TTNG_CLUSTER_ARRIVE:
  case OP_TTNG_CLUSTER_WAIT:
  case OP_TTG_PREFETCH:
  case OP_GPU_BARRIER: step->run = run_nothing; break;
  default: break;
  }
}
