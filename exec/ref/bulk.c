// Hopper's bulk copies (TMA), and the barriers in shared memory that say when they have arrived.
//
// A barrier's phase ends once it misses no arrival and no byte. A wait for a phase that cannot
// end by now is a deadlock, unless another strand can still run.
#include "dialects/effects.h"
#include "dialects/ttg/layouts.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/tma_format.h"
#include "exec/ref/cells.h"
#include "exec/ref/memory.h"

#include <inttypes.h>

// Barriers. Their ops have these operands; the predicate may be absent.
enum { BARRIER, PREDICATE, PHASE };

static bool is_skipped(const Interpreter *in, const Step *step) {
  return operand(in, step, PREDICATE) && !scalar_operand(in, step, PREDICATE);
}

// NULL after a fault.
static Barrier *barrier_of(Interpreter *in, const Step *step) {
  int index = ref_barrier_in(in, operand(in, step, BARRIER));
  return index < 0 ? NULL : &in->shared->barriers.at[index];
}

// Each block of a cluster counts only its own share of the bytes, so there they are not checked.
static void end_phase_if_due(const Interpreter *in, Barrier *barrier) {
  if (barrier->missing_arrivals > 0 || (barrier->missing_bytes != 0 && !in->is_cluster)) return;
  barrier->missing_arrivals = barrier->arrivals;
  barrier->released = barrier->arrived;
  barrier->ended_signal = barrier->signal;
  barrier->phases++;
}

static bool overwrite_barrier(Interpreter *in, const Step *step, Writing writing) {
  const Tensor *view = operand(in, step, BARRIER);
  Tensor *zeros = filled_tensor(in, view->count, 0);
  bool written = ref_write_cells(in, view, zeros, writing);
  release(in, zeros);
  return written;
}

static bool run_init_barrier(Interpreter *in, const Step *step) {
  Writing writing = {.writer = WRITER_BARRIER, .barrier = in->shared->barriers.count};
  PUSH(in->arena, in->shared->barriers, (Barrier){step->immediate, step->immediate});
  return overwrite_barrier(in, step, writing);
}

static bool run_inval_barrier(Interpreter *in, const Step *step) {
  return barrier_of(in, step) && overwrite_barrier(in, step, (Writing){WRITER_NONE});
}

static bool arrive(Interpreter *in, const Tensor *view, int64_t arrivals, int64_t expected_bytes,
                   bool covers_tensor_cores) {
  int index = ref_barrier_in(in, view);
  if (index < 0) return false;
  Barrier *barrier = &in->shared->barriers.at[index];
  end_phase_if_due(in, barrier);
  ref_release(in, &barrier->arrived);
  if (covers_tensor_cores) ref_cover_tensor_cores(in, &barrier->arrived);
  barrier->missing_bytes += expected_bytes;
  barrier->missing_arrivals -= arrivals;
  return barrier->missing_arrivals >= 0 ||
         fault_set(&in->worker->fault, FAULT_INVALID,
                   "more arrivals than the %" PRId64 " that a phase of this barrier takes",
                   barrier->arrivals);
}

bool ref_commit_to_barrier(Interpreter *in, const Tensor *view) {
  return arrive(in, view, 1, 0, true);
}

// The immediate counts bytes for barrier_expect, which arrives once, and arrivals otherwise.
static bool run_arrive(Interpreter *in, const Step *step) {
  bool expects = step->kind == OP_TTNG_BARRIER_EXPECT;
  int64_t arrivals = expects ? !only_expects(step->op) : step->immediate;
  return is_skipped(in, step) ||
         arrive(in, operand(in, step, BARRIER), arrivals, expects ? step->immediate : 0, false);
}

// The immediate counts the arrivals: one for each thread, or none if each first raises the count.
static bool run_copies_arrive(Interpreter *in, const Step *step) {
  if (!run_arrive(in, step)) return false;
  const Barrier *barrier = barrier_of(in, step);
  ref_signal_copies(in, (int)(barrier - in->shared->barriers.at), barrier->phases + 1);
  return true;
}

static bool run_wait_barrier(Interpreter *in, const Step *step) {
  if (is_skipped(in, step)) return true;
  Barrier *barrier = barrier_of(in, step);
  if (!barrier) return false;
  uint64_t parity = scalar_operand(in, step, PHASE) & 1;
  if (barrier->phases % 2 == parity) end_phase_if_due(in, barrier);
  if (barrier->phases % 2 == parity)
    return fault_set(&in->worker->fault, FAULT_DEADLOCK,
                     "deadlock: this waits for a phase that still misses %" PRId64
                     " of its arrivals and %" PRId64 " bytes",
                     barrier->missing_arrivals, barrier->missing_bytes);
  barrier->phases_seen = barrier->phases;
  Queue *signals = &in->strands[barrier->ended_signal >> STRAND_SHIFT].copy_signals;
  if (signals->finished < barrier->ended_signal) signals->finished = barrier->ended_signal;
  ref_acquire(in, &barrier->released);
  return true;
}

// Copies. A load's first operands are a barrier's; the buffer is the last of any copy's.

typedef struct {
  Step access; // to global memory, with the block's elements in `block`
  Slot block;
  int64_t bytes;
} BulkCopy;

static bool run_bulk_load(Interpreter *in, const Step *step) {
  const BulkCopy *copy = step->plan;
  if (is_skipped(in, step)) return true;
  Barrier *barrier = barrier_of(in, step);
  if (!barrier || !copy->access.run(in, &copy->access)) return false;
  barrier->missing_bytes -= copy->bytes;
  Writing writing = {WRITER_BULK_COPY, (int)(barrier - in->shared->barriers.at),
                     .phase = barrier->phases + 1};
  if (!ref_write_cells(in, in->values[LAST(step->operands)], in->values[copy->block], writing))
    return false;
  ref_release(in, &barrier->arrived);
  return true;
}

static bool run_bulk_store(Interpreter *in, const Step *step) {
  const BulkCopy *copy = step->plan;
  in->strand->readers[READER_BULK_STORE].started++;
  Tensor *block = ref_read_cells(in, in->values[LAST(step->operands)], READER_BULK_STORE);
  set_slot(in, copy->block, block);
  return block && copy->access.run(in, &copy->access);
}

static bool run_store_wait(Interpreter *in, const Step *step) {
  queue_wait(&in->strand->readers[READER_BULK_STORE], (uint64_t)step->immediate);
  return true;
}

static bool run_fence(Interpreter *in, const Step *step) {
  (void)step;
  in->shared->fences++;
  in->shared->unfenced.count = 0;
  return true;
}

// The operands are the descriptor, its indices, and then a store's buffer, or a load's barrier,
// buffer and predicate.
static void decode_copy(Decoder *decoder, Step *step, bool loads, bool by_rows) {
  Values given = op_operands(decoder->arena, step->op);
  int index_count = given.count - (loads ? 4 : 2);
  Value buffer = op_operand(step->op, 1 + index_count + loads);
  BulkCopy *copy = NEW(decoder->arena, BulkCopy, 1);
  *copy = (BulkCopy){*step, ref_new_slot(decoder),
                     ref_word_count(type_of(buffer)) * data_bytes(data_type_of(type_of(buffer)))};
  DescriptorAccess access = {.descriptor = op_operand(step->op, 0),
                             .narrowed = by_rows ? NO_TYPE : copied_map(step->op),
                             .indices = values_slice(given, 1, index_count),
                             .by_rows = by_rows,
                             .source = loads ? NO_SLOT : copy->block};
  Attr layout = encoding_of(tensordesc_block(type_of(access.descriptor)));
  access.counts_halves = encoding_fields(layout).fp4_padded;
  if (step->kind == OP_TTNG_ASYNC_TMA_REDUCE) access.reduce = ttng_async_tma_reduce_kind(step->op);
  ref_plan_descriptor_access(decoder, &copy->access, &access);
  copy->access.results = (Slots){&copy->block, 1, 0};
  if (loads) {
    Values head = values_concat(
        decoder->arena,
        VALUES(op_operand(step->op, 1 + index_count), op_operand(step->op, given.count - 1)),
        values_slice(given, 0, 1 + index_count));
    step->operands = ref_slots(decoder, values_concat(decoder->arena, head, VALUES(buffer)));
  }
  step->plan = copy;
  step->run = loads ? run_bulk_load : run_bulk_store;
}

static void decode_barrier(Decoder *decoder, Step *step, StepFunction *run, int64_t immediate,
                           Value predicate, Value phase) {
  step->operands = ref_slots(decoder, VALUES(op_operand(step->op, 0), predicate, phase));
  step->immediate = immediate;
  step->run = run;
}

void ref_decode_bulk(Decoder *decoder, Step *step) {
  Op op = step->op;
  switch (step->kind) {
  case OP_TTNG_INIT_BARRIER:
    decode_barrier(decoder, step, run_init_barrier, ttng_init_barrier_count(op), NO_VALUE,
                   NO_VALUE);
    break;
  case OP_TTNG_INVAL_BARRIER: step->run = run_inval_barrier; break;
  case OP_TTNG_BARRIER_EXPECT:
    decode_barrier(decoder, step, run_arrive, ttng_barrier_expect_size(op),
                   ttng_barrier_expect_pred(op), NO_VALUE);
    break;
  case OP_TTNG_ARRIVE_BARRIER: {
    int64_t arrivers = arrives_by_warps(op) ? module_num_warps(op) : 1;
    decode_barrier(decoder, step, run_arrive, arrivers * ttng_arrive_barrier_count(op),
                   ttng_arrive_barrier_pred(op), NO_VALUE);
    break;
  }
  case OP_TTNG_ASYNC_COPY_MBARRIER_ARRIVE: {
    int threads = module_num_warps(op) * WARP_SIZE;
    decode_barrier(decoder, step, run_copies_arrive,
                   ttng_async_copy_mbarrier_arrive_no_increment(op) ? threads : 0, NO_VALUE,
                   NO_VALUE);
    break;
  }
  case OP_TTNG_WAIT_BARRIER:
    decode_barrier(decoder, step, run_wait_barrier, 0, ttng_wait_barrier_pred(op),
                   ttng_wait_barrier_phase(op));
    break;
  case OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL: decode_copy(decoder, step, true, false); break;
  case OP_TTNG_ASYNC_TMA_GATHER: decode_copy(decoder, step, true, true); break;
  case OP_TTNG_ASYNC_TMA_COPY_LOCAL_TO_GLOBAL:
  case OP_TTNG_ASYNC_TMA_REDUCE: decode_copy(decoder, step, false, false); break;
  case OP_TTNG_ASYNC_TMA_SCATTER: decode_copy(decoder, step, false, true); break;
  case OP_TTNG_ASYNC_TMA_STORE_WAIT:
    step->immediate = ttng_async_tma_store_wait_pendings(op);
    step->run = run_store_wait;
    break;
  case OP_TTNG_FENCE_ASYNC_SHARED: step->run = run_fence; break;
  default: break;
  }
}
