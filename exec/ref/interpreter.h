// The interpreter's insides.
//
// The IR is decoded once into steps, which name values by slot, so that running never calls MLIR.
// A value is an immutable, counted array of words in row-major order, one word for each element,
// whatever its type or layout. It is released after its last use and recycled, which keeps the
// working set in cache and makes views and loop-carried values free.
//
// Elements come into being in only three ways: an elementwise kernel, a strided copy (walk.h), and
// a transfer to or from memory. Doubts about elements (doubt.h) travel beside them through those.
#pragma once

#include "dialects/ops.h"
#include "exec/ref/ref.h"
#include "ir/attrs.h"
#include "utils/bits.h"
#include "utils/map.h"

typedef struct Tensor {
  int64_t count;
  int references; // CONSTANT_REFERENCES for a constant, which all threads share
  struct Tensor *next_free;
  struct Tensor *doubts; // NULL unless the run is tracked and has some; this tensor owns it
  uint64_t product;      // the number of the asynchronous dot that makes it (products.c); else 0
  uint64_t at[];         // bit patterns, zero-extended
} Tensor;

enum { CONSTANT_REFERENCES = -1 };

typedef int Slot;
enum { NO_SLOT = 0 }; // an absent operand, whose value is NULL
typedef VEC(Slot) Slots;

typedef struct Step Step;
typedef struct Interpreter Interpreter;

// Fills the worker's fault on failure; the caller adds the place.
typedef bool StepFunction(Interpreter *in, const Step *step);

typedef struct {
  Slots arguments;
  VEC(Step) steps; // the last is a terminator
} Code;

// A region's blocks, the entry first.
typedef VEC(Code) Body;

struct Step {
  StepFunction *run;           // NULL for a terminator that leaves its region
  StepFunction *run_untracked; // in a tracked run, what `run` wraps
  const void *plan;            // what `run` needs beyond the fields here
  int64_t immediate;
  Slots operands, results;
  Slots last_uses; // to release after it
  Body *regions;
  uint64_t cost;         // against the step limit
  bool is_lanewise;      // on scalars, it also takes vectors of them
  bool takes_unfinished; // it may be given the result of a dot that is still running
  OpKind kind;
  Op op;
};

typedef struct {
  Body body;
  int index;
} Function;

typedef struct {
  Op op;
  Function *function;
} PendingFunction;

typedef struct {
  Arena *arena;
  const ForeignCode *foreign;
  Fault *fault;
  Map slots, blocks, functions;
  int slot_count, function_count, shared_buffer_count;
  int partition_count;                       // the most in any ttg.warp_specialize
  int64_t scratch_bytes;                     // of global memory, for each program
  bool communicates;                         // see Executor
  bool has_sought_reinterpret, reinterprets; // see bytes.c
  bool tracks;                               // see tracking.h
  VEC(PendingFunction) pending;
} Decoder;

typedef struct SharedMemory SharedMemory;
typedef struct Tracker Tracker;
typedef struct Strand Strand;

// A step that failed, and how far it had come. Running its region again goes on from there.
typedef struct {
  const Step *step;
  uint64_t progress;
} Frame;
typedef VEC(Frame) Frames;

struct Interpreter {
  Arena *arena;
  const Launch *launch;
  Worker *worker;
  Tensor **values; // by slot
  Tensor *free_lists[64];
  uint64_t steps_left;
  const Code *jump; // set by a branch: the block to go on with
  bool *active;     // by function
  int call_depth;
  const Step *step;         // that is running
  Frames paused;            // the innermost first; a step that finds any is being run again
  uint64_t progress;        // of a step that is failing, or is being run again
  Strand *strands, *strand; // all, and the one that is running
  int strand_count;
  SharedMemory *shared;
  bool has_unfinished_products;
  bool is_cluster;  // on a GPU, a program would be several blocks
  uint64_t scratch; // the address of all programs' global scratch
  Tracker *tracker; // NULL unless the run is tracked
};

// Values

static inline int ref_size_class(int64_t count) {
  return count <= 1 ? 0 : floor_log2((uint64_t)count - 1) + 1;
}

// Uninitialized, and with one reference, which is the caller's.
static inline Tensor *new_tensor(Interpreter *in, int64_t count) {
  int size_class = ref_size_class(count);
  Tensor *tensor = in->free_lists[size_class];
  if (tensor) in->free_lists[size_class] = tensor->next_free;
  else tensor = arena_alloc(in->arena, 1, sizeof(Tensor) + (sizeof(uint64_t) << size_class));
  tensor->count = count;
  tensor->references = 1;
  tensor->doubts = NULL;
  tensor->product = 0;
  return tensor;
}

// Zeroed, for the decoder to fill.
Tensor *ref_constant(Arena *arena, int64_t count);

static inline Tensor *filled_tensor(Interpreter *in, int64_t count, uint64_t bits) {
  Tensor *tensor = new_tensor(in, count);
  for (int64_t i = 0; i < count; i++) tensor->at[i] = bits;
  return tensor;
}

static inline Tensor *retain(Tensor *tensor) {
  if (tensor->references != CONSTANT_REFERENCES) tensor->references++;
  return tensor;
}

static inline void release(Interpreter *in, Tensor *tensor) {
  if (!tensor || tensor->references == CONSTANT_REFERENCES) return;
  if (--tensor->references > 0) return;
  if (tensor->doubts) release(in, tensor->doubts);
  Tensor **list = &in->free_lists[ref_size_class(tensor->count)];
  tensor->next_free = *list;
  *list = tensor;
}

// A new reference to `tensor`, with a single element repeated to make `count`.
static inline Tensor *widened(Interpreter *in, Tensor *tensor, int64_t count) {
  if (tensor->count == count) return retain(tensor);
  Tensor *wide = filled_tensor(in, count, tensor->at[0]);
  if (tensor->doubts) wide->doubts = filled_tensor(in, count, tensor->doubts->at[0]);
  return wide;
}

// Takes the caller's reference.
static inline void set_slot(Interpreter *in, Slot slot, Tensor *tensor) {
  release(in, in->values[slot]);
  in->values[slot] = tensor;
}

static inline Tensor *operand(const Interpreter *in, const Step *step, int index) {
  return in->values[step->operands.at[index]];
}

static inline uint64_t scalar_operand(const Interpreter *in, const Step *step, int index) {
  return operand(in, step, index)->at[0];
}

// Takes the caller's reference, and is true, for `return give(...)`.
static inline bool give(Interpreter *in, const Step *step, int index, Tensor *tensor) {
  set_slot(in, step->results.at[index], tensor);
  return true;
}

// Running (control.c)

// Gives the terminator that left the region, whose operands hold what it yields; NULL on a fault.
const Step *ref_run_body(Interpreter *in, const Body *body);

// Decoding (decode.c)

Slot ref_slot(Decoder *decoder, Value value);
Slot ref_new_slot(Decoder *decoder); // for a value that the IR does not have
Slots ref_slots(Decoder *decoder, Values values);
// Its body is filled by ref_decode_pending().
const Function *ref_function(Decoder *decoder, Op op);
bool ref_decode_pending(Decoder *decoder);
void ref_locate_fault(Fault *fault, Op op);

// Types (types.c)

// Of a number, a pointer, or the elements of a tensor or buffer; false if no DataType fits.
bool ref_data_type(Type type, DataType *data_type);
// The same for a type that is known to have one.
static inline DataType data_type_of(Type type) {
  DataType data_type = DATA_I64;
  ref_data_type(type, &data_type);
  return data_type;
}
int ref_element_width(Type type);
// How many words a value of the type has; 0 if we cannot hold one.
int64_t ref_word_count(Type type);

// Each family of ops sets `run`, and the plan that it needs, if it knows the step's op.
void ref_decode_control(Decoder *decoder, Step *step);
void ref_decode_fork(Decoder *decoder, Step *step);
void ref_decode_constant(Decoder *decoder, Step *step);
void ref_decode_elementwise(Decoder *decoder, Step *step);
void ref_decode_shape(Decoder *decoder, Step *step);
void ref_decode_combining(Decoder *decoder, Step *step);
void ref_decode_dot(Decoder *decoder, Step *step);
void ref_decode_global(Decoder *decoder, Step *step);
void ref_decode_window(Decoder *decoder, Step *step);
void ref_decode_shared(Decoder *decoder, Step *step);
void ref_decode_ring(Decoder *decoder, Step *step);
void ref_decode_product(Decoder *decoder, Step *step);
void ref_decode_tensor_memory(Decoder *decoder, Step *step);
void ref_decode_aref(Decoder *decoder, Step *step);
void ref_decode_bulk(Decoder *decoder, Step *step);
void ref_decode_tensor_map(Decoder *decoder, Step *step);
void ref_decode_report(Decoder *decoder, Step *step);
void ref_decode_foreign(Decoder *decoder, Step *step);

// Hints (hints.c)

// Adds a step that checks each of these values that has hints.
void ref_decode_hints(Decoder *decoder, Values values, Code *code);
// Adds a step that notes the op's use of scratch, if it has some.
void ref_decode_scratch(Decoder *decoder, Op op, Code *code);
// The largest number in any hint about the value; 0 if it has none.
int64_t ref_largest_hint(Value value);

// Dots (dot.c, products.c)

// Makes the step a tt.dot of its op's first three operands, or of values in their shapes.
void ref_plan_dot(Decoder *decoder, Step *step, InputPrecision precision);
// The same for a scaled dot. It leaves the step alone if a format has no meaning here.
void ref_plan_scaled_dot(Decoder *decoder, Step *step);
// Faults if one of the first `count` operands is the result of a dot that is still running.
bool ref_check_operands_ready(Interpreter *in, const Step *step, int count);

// Shared memory (cells.c)

// At a program's end; false after a fault.
bool ref_check_stores_awaited(Interpreter *in);
SharedMemory *ref_shared_memory(Arena *arena, int buffer_count, bool fences_are_placed);
void ref_reset_shared_memory(SharedMemory *shared);

// "[2, 17]", for the element at a flat index.
const char *ref_index_text(Arena *arena, const Shape *shape, int64_t index);
