// Shared-memory buffers and asynchronous copies.
//
// Each ttg.local_alloc has one buffer, with a cell for each element. The value of a buffer is a
// tensor of cell addresses, so a view is an ordinary change of shape. A cell remembers the group of
// the copy that wrote it; a wait only advances the count of finished groups.
#include "exec/ref/doubt.h"

// A cell's address: its buffer's number from 1, the buffer's generation, and its index.
enum { GENERATION_SHIFT = MAX_TENSOR_BITS, GENERATION_BITS = 20 };
enum { BUFFER_SHIFT = GENERATION_SHIFT + GENERATION_BITS };

// A cell's state. Group g, from 0, is FIRST_GROUP + g.
enum { UNWRITTEN, WRITTEN, FIRST_GROUP };

typedef struct {
  int number;
  Shape shape;
  int element_bytes;
  int64_t offset; // where the allocator put it; negative before that pass
} Allocation;

typedef struct {
  const Allocation *allocation; // NULL until it first runs
  uint64_t generation;
  const char *ended_by; // why it is no longer there; NULL while it is
  uint64_t *values, *states;
  Doubt *doubts; // NULL unless the run is tracked
} SharedBuffer;

struct SharedMemory {
  SharedBuffer *buffers; // by number; the first is never made
  int count;
  uint64_t committed_groups, finished_groups;
};

SharedMemory *ref_shared_memory(Arena *arena, int buffer_count) {
  SharedMemory *shared = NEW(arena, SharedMemory, 1);
  *shared = (SharedMemory){NEW(arena, SharedBuffer, buffer_count + 1), buffer_count + 1};
  shared->buffers[0].ended_by = "is undefined";
  return shared;
}

void ref_reset_shared_memory(SharedMemory *shared) {
  shared->committed_groups = shared->finished_groups = 0;
  for (int i = 1; i < shared->count; i++) shared->buffers[i].ended_by = "is another program's";
}

static uint64_t first_cell(const SharedBuffer *buffer) {
  uint64_t generation = buffer->generation & low_mask(GENERATION_BITS);
  return (uint64_t)buffer->allocation->number << BUFFER_SHIFT | generation << GENERATION_SHIFT;
}

static uint64_t cell_index(uint64_t address) { return address & low_mask(GENERATION_SHIFT); }

// NULL after a fault.
static SharedBuffer *buffer_of(Interpreter *in, const Tensor *view, const char *what) {
  SharedBuffer *buffer = &in->shared->buffers[view->at[0] >> BUFFER_SHIFT];
  const char *problem = buffer->ended_by;
  if (!problem && view->at[0] - cell_index(view->at[0]) != first_cell(buffer))
    problem = "has since been allocated again";
  if (!problem) return buffer;
  fault_set(&in->worker->fault, FAULT_INVALID, "%s a shared-memory buffer that %s", what, problem);
  return NULL;
}

static bool is_in_flight(const SharedMemory *shared, uint64_t state) {
  return state >= FIRST_GROUP + shared->finished_groups;
}

static bool refuse_cell(Interpreter *in, const SharedBuffer *buffer, uint64_t index,
                        const char *what) {
  const Allocation *allocation = buffer->allocation;
  uint64_t state = buffer->states[index];
  const char *problem = "nothing wrote";
  if (state != UNWRITTEN)
    problem = state - FIRST_GROUP < in->shared->committed_groups
                  ? "an asynchronous copy still owns (no wait has covered its group)"
                  : "an asynchronous copy still owns (its group is not committed)";
  return fault_set(&in->worker->fault, state == UNWRITTEN ? FAULT_UNINITIALIZED : FAULT_ASYNC,
                   "%s shared memory that %s, at address %s of buffer %d", what, problem,
                   ref_index_text(in->arena, &allocation->shape, (int64_t)index),
                   allocation->number);
}

static bool write_cells(Interpreter *in, const Tensor *view, const Tensor *values, uint64_t state) {
  SharedBuffer *buffer = buffer_of(in, view, "write to");
  if (!buffer) return false;
  for (int64_t i = 0; i < view->count; i++) {
    uint64_t index = cell_index(view->at[i]);
    if (is_in_flight(in->shared, buffer->states[index]))
      return refuse_cell(in, buffer, index, "write to");
    buffer->values[index] = values->at[i];
    buffer->states[index] = state;
    if (buffer->doubts) buffer->doubts[index] = doubt_at(values, i);
  }
  return true;
}

static int64_t end_offset(const Allocation *allocation) {
  return allocation->offset + shape_elements(&allocation->shape) * allocation->element_bytes;
}

// Once buffers have offsets, making one ends those whose bytes it takes.
static void end_overlapping(SharedMemory *shared, const Allocation *made) {
  for (int i = 1; i < shared->count && made->offset >= 0; i++) {
    const Allocation *other = shared->buffers[i].allocation;
    if (other && other->offset >= 0 && other->offset < end_offset(made) &&
        made->offset < end_offset(other))
      shared->buffers[i].ended_by = "has lost its bytes to another with the same allocation.offset";
  }
}

static bool run_alloc(Interpreter *in, const Step *step) {
  const Allocation *allocation = step->plan;
  SharedBuffer *buffer = &in->shared->buffers[allocation->number];
  int64_t count = shape_elements(&allocation->shape);
  if (!buffer->allocation) {
    buffer->allocation = allocation;
    buffer->values = NEW(in->arena, uint64_t, count);
    buffer->states = NEW(in->arena, uint64_t, count);
    buffer->doubts = in->tracker ? NEW(in->arena, Doubt, count) : NULL;
  }
  end_overlapping(in->shared, allocation);
  buffer->generation++;
  buffer->ended_by = NULL;
  memset(buffer->states, UNWRITTEN, (size_t)count * sizeof *buffer->states);
  Tensor *view = new_tensor(in, count);
  uint64_t first = first_cell(buffer);
  for (int64_t i = 0; i < count; i++) view->at[i] = first + (uint64_t)i;
  give(in, step, 0, view);
  return step->operands.count == 0 || write_cells(in, view, operand(in, step, 0), WRITTEN);
}

static bool run_dealloc(Interpreter *in, const Step *step) {
  SharedBuffer *buffer = buffer_of(in, operand(in, step, 0), "release of");
  if (buffer) buffer->ended_by = "has been deallocated";
  return buffer != NULL;
}

static bool run_local_load(Interpreter *in, const Step *step) {
  const Tensor *view = operand(in, step, 0);
  const SharedBuffer *buffer = buffer_of(in, view, "read of");
  if (!buffer) return false;
  Tensor *result = new_tensor(in, view->count);
  for (int64_t i = 0; i < view->count; i++) {
    uint64_t index = cell_index(view->at[i]);
    uint64_t state = buffer->states[index];
    if (state == UNWRITTEN || is_in_flight(in->shared, state))
      return refuse_cell(in, buffer, index, "read of");
    result->at[i] = buffer->values[index];
    if (buffer->doubts) set_doubt(in, result, i, buffer->doubts[index]);
  }
  return give(in, step, 0, result);
}

static bool run_local_store(Interpreter *in, const Step *step) {
  return write_cells(in, operand(in, step, 1), operand(in, step, 0), WRITTEN);
}

static bool give_token(Interpreter *in, const Step *step) {
  return give(in, step, 0, filled_tensor(in, 1, 0));
}

static bool run_async_copy(Interpreter *in, const Step *step) {
  enum { SOURCE, VIEW, MASK, OTHER };
  Transfer transfer = {(DataType)step->immediate, operand(in, step, SOURCE),
                       operand(in, step, MASK)};
  Tensor *values = ref_load(in, &transfer, operand(in, step, OTHER));
  bool started = values && write_cells(in, operand(in, step, VIEW), values,
                                       FIRST_GROUP + in->shared->committed_groups);
  release(in, values);
  return started && give_token(in, step);
}

static bool run_commit(Interpreter *in, const Step *step) {
  in->shared->committed_groups++;
  return give_token(in, step);
}

// Only the count matters, as on the GPU: a token does not finish its group.
static bool run_wait(Interpreter *in, const Step *step) {
  SharedMemory *shared = in->shared;
  uint64_t pending = (uint64_t)step->immediate;
  if (shared->committed_groups - shared->finished_groups > pending)
    shared->finished_groups = shared->committed_groups - pending;
  return give_token(in, step);
}

// A program is one thread here.
static bool run_barrier(Interpreter *in, const Step *step) {
  (void)in, (void)step;
  return true;
}

static void decode_alloc(Decoder *decoder, Step *step) {
  Type type = result_type(step->op, 0);
  Allocation allocation = {++decoder->shared_buffer_count, ref_shape(type),
                           data_bytes(data_type_of(type)),
                           attr_int_or(op_attr(step->op, "allocation.offset"), -1)};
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
  case OP_TTG_LOCAL_LOAD: step->run = run_local_load; break;
  case OP_TTG_LOCAL_STORE: step->run = run_local_store; break;
  case OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL: decode_async_copy(decoder, step); break;
  case OP_TTG_ASYNC_COMMIT_GROUP: step->run = run_commit; break;
  case OP_TTG_ASYNC_WAIT:
    step->immediate = ttg_async_wait_num(step->op);
    step->run = run_wait;
    break;
  case OP_GPU_BARRIER: step->run = run_barrier; break;
  default: break;
  }
}
