// Checks each access to shared memory against the state of its cells.
#include "exec/ref/cells.h"

#include "exec/ref/doubt.h"

// A cell's address: its buffer's number, the buffer's generation, and its index.
enum { GENERATION_SHIFT = MAX_TENSOR_BITS, GENERATION_BITS = 20 };
enum { BUFFER_SHIFT = GENERATION_SHIFT + GENERATION_BITS };

typedef struct {
  uint64_t value;
  Writing writing;
  SlotState slot_state;
  uint64_t read_by[ASYNC_READER_COUNT]; // the latest of each queue
} Cell;

typedef struct SharedBuffer {
  const Allocation *allocation; // NULL until it first runs
  uint64_t generation;
  const char *ended_by; // why it is no longer there; NULL while it is
  Cell *cells;
  Ring ring;
  Touch *histories;                     // NULL unless there are several strands
  Doubt *doubts;                        // NULL unless the run is tracked
  uint64_t read_by[ASYNC_READER_COUNT]; // the latest of any cell
} SharedBuffer;

static const char *const READER_OWNS[ASYNC_READER_COUNT] = {
    [READER_PRODUCT] =
        "an asynchronous dot still owns (no ttng.warp_group_dot_wait has covered it)",
    [READER_BULK_STORE] = "a bulk store still owns (no ttng.async_tma_store_wait has covered it)",
    [READER_TENSOR_CORES] =
        "the tensor cores still own (no ttng.wait_barrier has seen a commit after their op)",
};

SharedMemory *ref_shared_memory(Arena *arena, int buffer_count, bool fences_are_placed) {
  SharedMemory *shared = NEW(arena, SharedMemory, 1);
  *shared = (SharedMemory){.buffers = NEW(arena, SharedBuffer, buffer_count + 1),
                           .count = buffer_count + 1,
                           .fences_are_placed = fences_are_placed};
  shared->buffers[0].ended_by = "is undefined";
  return shared;
}

void ref_reset_shared_memory(SharedMemory *shared) {
  shared->barriers.count = shared->arefs.count = shared->aref_slots.count = 0;
  shared->unfenced.count = 0;
  for (int i = 1; i < shared->count; i++) {
    shared->buffers[i].ended_by = "is another program's";
    memset(shared->buffers[i].read_by, 0, sizeof shared->buffers[i].read_by);
  }
}

static uint64_t first_cell(const SharedBuffer *buffer) {
  uint64_t generation = buffer->generation & low_mask(GENERATION_BITS);
  return (uint64_t)buffer->allocation->number << BUFFER_SHIFT | generation << GENERATION_SHIFT;
}

static uint64_t cell_index(uint64_t address) { return address & low_mask(GENERATION_SHIFT); }

static const char *memory_of(const SharedBuffer *buffer) {
  return buffer->allocation && buffer->allocation->lanes ? "tensor" : "shared";
}

// NULL after a fault.
static SharedBuffer *buffer_of(Interpreter *in, const Tensor *view, const char *what) {
  uint64_t first = view->at[0] & low_mask(WIDTH_SHIFT);
  if (first == missing_stage((int32_t)first)) {
    fault_set(&in->worker->fault, FAULT_OUT_OF_BOUNDS,
              "out-of-bounds index %d into a shared-memory buffer's stages", (int32_t)first);
    return NULL;
  }
  SharedBuffer *buffer = &in->shared->buffers[first >> BUFFER_SHIFT];
  const char *problem = buffer->ended_by;
  if (!problem && first - cell_index(first) != first_cell(buffer))
    problem = "has since been allocated again";
  if (!problem) return buffer;
  fault_set(&in->worker->fault, FAULT_INVALID, "%s a %s-memory buffer that %s", what,
            memory_of(buffer), problem);
  return NULL;
}

// The tensor cores do one strand's work in order, so that work never waits for itself.
static inline bool is_running(const Interpreter *in, Reader queue, uint64_t number,
                              bool by_tensor_cores) {
  const Strand *owner = &in->strands[number >> STRAND_SHIFT];
  if (queue != READER_TENSOR_CORES) return number > owner->readers[queue].finished;
  return number > in->strand->clock.tensor_cores[owner->index] &&
         !(by_tensor_cores && owner == in->strand);
}

// Each of these four ends the sentence "... shared memory that", or is NULL if all is well.

static inline const char *unfinished_write(const Interpreter *in, const Writing *writing,
                                           bool by_tensor_cores) {
  if (writing->writer == WRITER_TENSOR_CORES)
    return is_running(in, READER_TENSOR_CORES, writing->number, by_tensor_cores)
               ? READER_OWNS[READER_TENSOR_CORES]
               : NULL;
  if (writing->phase && writing->phase <= in->shared->barriers.at[writing->barrier].phases_seen)
    return NULL;
  if (writing->writer == WRITER_BULK_COPY)
    return "a bulk copy still owns (no ttng.wait_barrier has seen its phase end)";
  if (writing->writer != WRITER_COPY) return NULL;
  const Strand *copier = &in->strands[writing->number >> STRAND_SHIFT];
  if (writing->signal && writing->signal <= copier->copy_signals.finished) return NULL;
  const Queue *groups = &copier->copy_groups;
  if (writing->number <= groups->finished) return NULL;
  return writing->number <= groups->started || writing->phase
             ? "an asynchronous copy still owns (no wait has covered its group)"
             : "an asynchronous copy still owns (its group is not committed)";
}

static inline const char *unfinished_read(const Interpreter *in, const uint64_t *read_by,
                                          bool by_tensor_cores) {
  for (int i = 0; i < ASYNC_READER_COUNT; i++)
    if (is_running(in, (Reader)i, read_by[i], by_tensor_cores)) return READER_OWNS[i];
  return NULL;
}

static inline const char *unreadable(const Interpreter *in, const Writing *writing, Reader reader) {
  const SharedMemory *shared = in->shared;
  if (writing->writer == WRITER_NONE) return "nothing wrote";
  if (writing->writer == WRITER_BARRIER) return "holds a barrier";
  if (writing->writer == WRITER_THREADS && reader != READER_THREADS && shared->fences_are_placed &&
      writing->number > shared->fences)
    return "was written with no ttng.fence_async_shared since (a missing fence)";
  return unfinished_write(in, writing, reader == READER_TENSOR_CORES);
}

static inline const char *kept_by_ring(const Cell *cell, SlotState needed) {
  static const char *const PROBLEMS[] = {
      [SLOT_ACQUIRED] = "a ring's writer still owns (no ttg.ring_commit has handed it over)",
      [SLOT_COMMITTED] = "a ring holds (it is committed, and no ttg.ring_wait has taken it)",
      [SLOT_AWAITED] = "a ring's reader still owns (no ttg.ring_release has given it back)",
      [SLOT_RELEASED] = "a ring holds (it is free, and no ttg.ring_acquire has taken it)",
      [SLOT_IN_AREF] = "an aref holds (it has been left, and no enter op has taken it)",
  };
  return cell->slot_state == needed ? NULL : PROBLEMS[cell->slot_state];
}

static bool refuse_cell(Interpreter *in, const SharedBuffer *buffer, uint64_t index, FaultKind kind,
                        const char *what, const char *problem) {
  const Allocation *allocation = buffer->allocation;
  return fault_set(&in->worker->fault, kind, "%s %s memory that %s, at address %s of buffer %d",
                   what, memory_of(buffer), problem,
                   ref_index_text(in->arena, &allocation->shape, (int64_t)index),
                   allocation->number);
}

static bool touch_cell(Interpreter *in, const SharedBuffer *buffer, uint64_t index, bool writes) {
  Touch *history = &buffer->histories[index * (uint64_t)(1 + in->strand_count)];
  const Touch *earlier = ref_touch(in, history, writes);
  if (!earlier) return true;
  const char *problem =
      arena_format(in->arena, "%s %s with no barrier between", ref_touch_text(in->arena, earlier),
                   earlier == history ? "wrote" : "read");
  return refuse_cell(in, buffer, index, FAULT_RACE, writes ? "race: write to" : "race: read of",
                     problem);
}

bool ref_write_cells(Interpreter *in, const Tensor *view, const Tensor *values, Writing writing) {
  if (view->at[0] >> WIDTH_SHIFT) return ref_write_bytes(in, view, values, writing);
  SharedBuffer *buffer = buffer_of(in, view, "write to");
  if (!buffer) return false;
  bool by_tensor_cores = writing.writer == WRITER_TENSOR_CORES;
  if (by_tensor_cores) buffer->read_by[READER_TENSOR_CORES] = writing.number;
  for (int64_t i = 0; i < view->count; i++) {
    uint64_t index = cell_index(view->at[i]);
    Cell *cell = &buffer->cells[index];
    if (buffer->histories && !touch_cell(in, buffer, index, true)) return false;
    const char *problem = unfinished_write(in, &cell->writing, by_tensor_cores);
    if (!problem) problem = unfinished_read(in, cell->read_by, by_tensor_cores);
    if (!problem) problem = kept_by_ring(cell, SLOT_ACQUIRED);
    if (problem) return refuse_cell(in, buffer, index, FAULT_ASYNC, "write to", problem);
    cell->value = values->at[i];
    cell->writing = writing;
    if (buffer->doubts) buffer->doubts[index] = doubt_at(values, i);
  }
  if (writing.writer == WRITER_THREADS) ref_note_unfenced(in, buffer->allocation, view, true);
  return writing.writer != WRITER_BULK_COPY || ref_may_overwrite(in, buffer->allocation, view);
}

Tensor *ref_read_cells(Interpreter *in, const Tensor *view, Reader reader) {
  if (view->at[0] >> WIDTH_SHIFT) return ref_read_bytes(in, view, reader);
  SharedBuffer *buffer = buffer_of(in, view, "read of");
  if (!buffer) return NULL;
  if (reader == READER_THREADS) ref_note_unfenced(in, buffer->allocation, view, false);
  else buffer->read_by[reader] = in->strand->readers[reader].started;
  // Ahead of a loop with no trips, Triton's pipeliner loads the result of a product that it skips.
  bool may_be_unwritten = buffer->allocation->lanes && reader == READER_THREADS;
  Tensor *result = new_tensor(in, view->count);
  for (int64_t i = 0; i < view->count; i++) {
    uint64_t index = cell_index(view->at[i]);
    Cell *cell = &buffer->cells[index];
    if (buffer->histories && !touch_cell(in, buffer, index, false)) return NULL;
    bool is_undefined = may_be_unwritten && cell->writing.writer == WRITER_NONE;
    const char *problem = is_undefined ? NULL : unreadable(in, &cell->writing, reader);
    if (!problem) problem = kept_by_ring(cell, SLOT_AWAITED);
    if (problem) {
      FaultKind kind = cell->writing.writer == WRITER_NONE ? FAULT_UNINITIALIZED : FAULT_ASYNC;
      refuse_cell(in, buffer, index, kind, "read of", problem);
      return NULL;
    }
    if (reader != READER_THREADS) cell->read_by[reader] = buffer->read_by[reader];
    result->at[i] = cell->value;
    if (buffer->doubts)
      set_doubt(in, result, i, is_undefined ? DOUBT_UNDEFINED : buffer->doubts[index]);
  }
  return result;
}

void ref_signal_copies(Interpreter *in, int barrier, uint64_t phase) {
  const Queue *groups = &in->strand->copy_groups;
  uint64_t signal = in->shared->barriers.at[barrier].signal = ++in->strand->copy_signals.started;
  for (int i = 1; i < in->shared->count; i++) {
    const SharedBuffer *buffer = &in->shared->buffers[i];
    int64_t count = buffer->ended_by ? 0 : shape_elements(&buffer->allocation->shape);
    for (Cell *cell = buffer->cells; count-- > 0; cell++) {
      Writing *writing = &cell->writing;
      if (writing->writer == WRITER_COPY && !writing->phase && writing->number > groups->finished &&
          writing->number <= groups->started + 1)
        *writing = (Writing){WRITER_COPY, barrier, writing->number, phase, signal};
    }
  }
}

bool ref_set_slot_state(Interpreter *in, const Tensor *view, SlotState state) {
  SharedBuffer *buffer = buffer_of(in, view, "ring in");
  for (int64_t i = 0; buffer && i < view->count; i++) {
    Cell *cell = &buffer->cells[cell_index(view->at[i])];
    cell->slot_state = state;
    if (state == SLOT_ACQUIRED) cell->writing.writer = WRITER_NONE;
  }
  return buffer != NULL;
}

Ring *ref_ring_in(Interpreter *in, const Tensor *view) {
  SharedBuffer *buffer = buffer_of(in, view, "ring in");
  return buffer ? &buffer->ring : NULL;
}

int ref_barrier_in(Interpreter *in, const Tensor *view) {
  const SharedBuffer *buffer = buffer_of(in, view, "barrier in");
  if (!buffer) return -1;
  uint64_t index = cell_index(view->at[0]);
  const Writing *writing = &buffer->cells[index].writing;
  if (writing->writer == WRITER_BARRIER) return writing->barrier;
  refuse_cell(in, buffer, index, FAULT_UNINITIALIZED, "barrier in",
              "no ttng.init_barrier has made one");
  return -1;
}

static bool overlap(const Allocation *a, const Allocation *b) {
  if (a->lanes != b->lanes && !(a->lanes & b->lanes)) return false;
  return a == b || (a->offset >= 0 && b->offset >= 0 && a->offset < b->offset + b->bytes &&
                    b->offset < a->offset + a->bytes);
}

// Making a buffer ends those whose bytes it takes: its own last, and once there are offsets,
// others. In tensor memory it inherits what the strand's tensor cores are still doing there, which
// only they may overtake.
static bool end_overlapping(Interpreter *in, const Allocation *made, uint64_t *inherited) {
  SharedMemory *shared = in->shared;
  for (int i = 1; i < shared->count; i++) {
    SharedBuffer *other = &shared->buffers[i];
    if (!other->allocation || !overlap(other->allocation, made)) continue;
    const char *problem = unfinished_read(in, other->read_by, made->lanes != 0);
    if (problem) return refuse_cell(in, other, 0, FAULT_ASYNC, "reuse of", problem);
    uint64_t latest = other->read_by[READER_TENSOR_CORES];
    if (is_running(in, READER_TENSOR_CORES, latest, false)) *inherited = MAX(*inherited, latest);
    other->ended_by = made->lanes ? "has lost its columns to another"
                                  : "has lost its bytes to another with the same allocation.offset";
  }
  return true;
}

Tensor *ref_allocate_cells(Interpreter *in, const Allocation *allocation) {
  SharedBuffer *buffer = &in->shared->buffers[allocation->number];
  int64_t count = shape_elements(&allocation->shape);
  size_t touches = in->strand_count > 1 ? (size_t)count * (size_t)(1 + in->strand_count) : 0;
  uint64_t inherited = 0;
  if (!end_overlapping(in, allocation, &inherited)) return NULL;
  if (!buffer->allocation) {
    buffer->allocation = allocation;
    buffer->cells = NEW(in->arena, Cell, count);
    buffer->histories = touches ? NEW(in->arena, Touch, touches) : NULL;
    buffer->doubts = in->tracker ? NEW(in->arena, Doubt, count) : NULL;
  }
  buffer->generation++;
  buffer->ring = (Ring){0};
  buffer->ended_by = NULL;
  memset(buffer->cells, 0, (size_t)count * sizeof *buffer->cells);
  buffer->read_by[READER_TENSOR_CORES] = inherited;
  for (int64_t i = 0; inherited && i < count; i++)
    buffer->cells[i].read_by[READER_TENSOR_CORES] = inherited;
  if (touches) memset(buffer->histories, 0, touches * sizeof(Touch));
  Tensor *view = new_tensor(in, count);
  uint64_t first = first_cell(buffer);
  for (int64_t i = 0; i < count; i++) view->at[i] = first + (uint64_t)i;
  if (!allocation->places) return view;
  Tensor *elements = ref_byte_view(in, view, allocation->places);
  release(in, view);
  return elements;
}

const Allocation *ref_allocation_of(Interpreter *in, const Tensor *view) {
  const SharedBuffer *buffer = buffer_of(in, view, "view of");
  return buffer ? buffer->allocation : NULL;
}

bool ref_free_cells(Interpreter *in, const Tensor *view) {
  SharedBuffer *buffer = buffer_of(in, view, "release of");
  if (!buffer) return false;
  int64_t count = in->launch->awaits_copies ? shape_elements(&buffer->allocation->shape) : 0;
  for (int64_t i = 0; i < count; i++) {
    const Writing *writing = &buffer->cells[i].writing;
    const char *problem =
        writing->writer == WRITER_COPY ? unfinished_write(in, writing, false) : NULL;
    if (problem) return refuse_cell(in, buffer, (uint64_t)i, FAULT_ASYNC, "release of", problem);
  }
  buffer->ended_by = "has been deallocated";
  return true;
}

bool ref_check_stores_awaited(Interpreter *in) {
  for (int i = 1; in->launch->awaits_copies && i < in->shared->count; i++) {
    const SharedBuffer *buffer = &in->shared->buffers[i];
    if (is_running(in, READER_BULK_STORE, buffer->read_by[READER_BULK_STORE], false))
      return refuse_cell(in, buffer, 0, FAULT_ASYNC, "the program ends with",
                         READER_OWNS[READER_BULK_STORE]);
  }
  return true;
}
