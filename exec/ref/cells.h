// Shared memory and tensor memory, and who owns each part of them.
//
// Each op that allocates has one buffer, with a cell for each element. The value of a buffer is a
// tensor of cell addresses, so a view is an ordinary change of shape.
//
// Asynchronous work is done at once, and leaves its number on the cells that it touched. A wait
// only advances a count of what has finished, and until then other accesses to those cells are
// faults.
#pragma once

#include "exec/ref/strands.h"

typedef enum {
  WRITER_NONE,
  WRITER_THREADS,
  WRITER_COPY,
  WRITER_BULK_COPY,
  WRITER_TENSOR_CORES,
  WRITER_BARRIER,
} Writer;

typedef struct {
  Writer writer;
  int barrier;     // that a copy signals, or that the cell holds
  uint64_t number; // of the next fence, the copy's group, or the tensor cores' work
  uint64_t phase;  // of the barrier, at whose end the copy is complete; 0 if it signals none
  uint64_t signal; // the first of its strand's copy_signals that covers a copy; 0 if none does
} Writing;

typedef struct {
  int64_t arrivals, missing_arrivals, missing_bytes;
  uint64_t phases;               // that have ended
  uint64_t phases_seen;          // by a wait
  Clock arrived, released;       // of all arrivals, and of those in the phases that have ended
  uint64_t signal, ended_signal; // the latest of copy_signals, likewise; 0 if there was none
} Barrier;

// Each slot of a ring goes through these in turn (rings.c).
typedef enum { RING_ACQUIRE, RING_COMMIT, RING_WAIT, RING_RELEASE, RING_STEP_COUNT } RingStep;

typedef struct {
  uint64_t done[RING_STEP_COUNT];
  const Step *last[RING_STEP_COUNT]; // that did each
} Ring;

// Bytes that threads have used since the last proxy fence.
typedef struct {
  int64_t begin, end;
} Unfenced;

struct SharedMemory {
  struct SharedBuffer *buffers; // by number; the first is never made
  int count;
  uint64_t fences;
  bool fences_are_placed; // so that a missing one is a fault
  VEC(Unfenced) unfenced;
  VEC(Barrier) barriers;
  VEC(struct Aref) arefs; // see arefs.c
  VEC(struct ArefSlot) aref_slots;
};

typedef struct BytePlaces BytePlaces;

enum { LOWER_LANES = 1, UPPER_LANES = 2 };

typedef struct {
  int number;               // from 1
  Shape shape;              // of its cells
  int64_t bytes;            // in one block; in tensor memory, this and the offset count columns
  int64_t offset;           // where the allocator put it; negative before that pass
  const BytePlaces *places; // NULL unless it has a cell for each byte
  unsigned lanes;           // the halves of tensor memory that it is in; 0 in shared memory
} Allocation;

// The address of every cell of a stage that its buffer lacks. Only using one is a fault, since a
// kernel may name a stage for an op that is then predicated off.
static inline uint64_t missing_stage(int64_t index) { return 1ULL << 32 | (uint32_t)index; }

// These give false or NULL after a fault.

// Gives the new buffer's view.
Tensor *ref_allocate_cells(Interpreter *in, const Allocation *allocation);
const Allocation *ref_allocation_of(Interpreter *in, const Tensor *view);
bool ref_free_cells(Interpreter *in, const Tensor *view);
bool ref_write_cells(Interpreter *in, const Tensor *view, const Tensor *values, Writing writing);
// An asynchronous reader has been counted in its queue, and owns the cells until it is waited for.
Tensor *ref_read_cells(Interpreter *in, const Tensor *view, Reader reader);
// Makes the strand's copies that are under way complete when this phase of the barrier ends.
void ref_signal_copies(Interpreter *in, int barrier, uint64_t phase);
// What a ring lets be done with the cells of a slot. Those of any other buffer are open.
typedef enum {
  SLOT_OPEN,
  SLOT_ACQUIRED,
  SLOT_COMMITTED,
  SLOT_AWAITED,
  SLOT_RELEASED,
  SLOT_IN_AREF,
} SlotState;
bool ref_set_slot_state(Interpreter *in, const Tensor *view, SlotState state);
// The ring that the buffer is the first of.
Ring *ref_ring_in(Interpreter *in, const Tensor *view);
// The index of the barrier that the view's first cell holds; negative after a fault.
int ref_barrier_in(Interpreter *in, const Tensor *view);
// Arrives at that barrier for all that the strand has given the tensor cores (bulk.c).
bool ref_commit_to_barrier(Interpreter *in, const Tensor *view);

// Proxy fences before bulk loads (overwrites.c)

void ref_note_unfenced(Interpreter *in, const Allocation *allocation, const Tensor *view,
                       bool is_store);
bool ref_may_overwrite(Interpreter *in, const Allocation *allocation, const Tensor *view);

// Buffers with a cell for each byte (bytes.c)

// From this bit on, an address has the logarithm of the number of cells in its element.
enum { WIDTH_SHIFT = 62 };

// Gives the allocation such cells if its module needs them.
void ref_plan_bytes(Decoder *decoder, Op alloc, Allocation *allocation);
void ref_decode_reinterpret(Decoder *decoder, Step *step);
// A view that starts where `source` does.
Tensor *ref_byte_view(Interpreter *in, const Tensor *source, const BytePlaces *places);
bool ref_write_bytes(Interpreter *in, const Tensor *view, const Tensor *values, Writing writing);
Tensor *ref_read_bytes(Interpreter *in, const Tensor *view, Reader reader);

static inline Writing by_threads(const Interpreter *in) {
  return (Writing){.writer = WRITER_THREADS, .number = in->shared->fences + 1};
}
