// A bulk load may overtake what threads did to its bytes before, unless a proxy fence lies between.
// Those bytes may have been another buffer's, or an op's scratch, so they are kept as ranges.
#include "dialects/ops.h"
#include "exec/ref/cells.h"

// Until buffers have offsets, each has an address range of its own.
enum { UNPLACED_SHIFT = 40 };

// From the view's first cell to its last. That is exact for a buffer or a stage.
static Unfenced range_of(const Allocation *allocation, const Tensor *view) {
  int64_t first = INT64_MAX, last = 0, cells = shape_elements(&allocation->shape);
  for (int64_t i = 0; i < view->count; i++) {
    int64_t index = (int64_t)(view->at[i] & low_mask(MAX_TENSOR_BITS));
    first = MIN(first, index);
    last = MAX(last, index);
  }
  int64_t base =
      allocation->offset >= 0 ? allocation->offset : (int64_t)allocation->number << UNPLACED_SHIFT;
  return (Unfenced){base + first * allocation->bytes / cells,
                    base + (last + 1) * allocation->bytes / cells};
}

static bool is_checked(const Interpreter *in, bool is_store) {
  return in->shared->fences_are_placed &&
         in->launch->fence_rule >= (is_store ? FENCES_AFTER_STORES : FENCES_AFTER_LOADS);
}

static void note(Interpreter *in, Unfenced range) {
  FOR_EACH (known, in->shared->unfenced)
    if (known->begin <= range.begin && known->end >= range.end) return;
  PUSH(in->arena, in->shared->unfenced, range);
}

void ref_note_unfenced(Interpreter *in, const Allocation *allocation, const Tensor *view,
                       bool is_store) {
  if (!allocation->lanes && is_checked(in, is_store)) note(in, range_of(allocation, view));
}

bool ref_may_overwrite(Interpreter *in, const Allocation *allocation, const Tensor *view) {
  if (!in->shared->unfenced.count) return true;
  Unfenced range = range_of(allocation, view);
  FOR_EACH (used, in->shared->unfenced)
    if (used->begin < range.end && range.begin < used->end)
      return fault_set(&in->worker->fault, FAULT_ASYNC,
                       "bulk copy over shared memory that threads have used, with no "
                       "ttng.fence_async_shared since (a missing fence), in buffer %d",
                       allocation->number);
  return true;
}

// The IR does not say how long scratch is.
static bool run_scratch(Interpreter *in, const Step *step) {
  if (is_checked(in, true)) note(in, (Unfenced){step->immediate, step->immediate + 1});
  return true;
}

// Making a tensor map ends in a fence of its own. In a called function, Triton counts offsets from
// that of the call.
void ref_decode_scratch(Decoder *decoder, Op op, Code *code) {
  int64_t offset = attr_int_or(op_attr(op, "allocation.offset"), -1);
  if (offset < 0 || op_kind(op) == OP_TTG_LOCAL_ALLOC || op_kind(op) == OP_TT_CALL ||
      op_kind(op) == OP_TTNG_TENSORMAP_CREATE)
    return;
  Op function = enclosing_op(op, OP_TT_FUNC);
  if (!same(function, ref_find_kernel(op_parent(function)))) return;
  PUSH(decoder->arena, code->steps, (Step){.run = run_scratch, .immediate = offset, .op = op});
}
