// Ops that rearrange elements. A buffer's value is a tensor of its cells' addresses (see cells.h),
// so the views of buffers are here too.
#include "exec/ref/cells.h"
#include "exec/ref/walk.h"

static bool run_same_words(Interpreter *in, const Step *step) {
  return give(in, step, 0, retain(operand(in, step, 0)));
}

static bool run_splat(Interpreter *in, const Step *step) {
  return give(in, step, 0, widened(in, operand(in, step, 0), step->immediate));
}

// One walk over the operand for each result.
static bool run_take(Interpreter *in, const Step *step) {
  const Walk *walks = step->plan;
  for (int i = 0; i < step->results.count; i++)
    give(in, step, i, ref_take(in, operand(in, step, 0), &walks[i]));
  return true;
}

// One walk over the result for each operand.
static bool run_put(Interpreter *in, const Step *step) {
  const Walk *walks = step->plan;
  Tensor *result = new_tensor(in, 2 * operand(in, step, 0)->count);
  for (int i = 0; i < step->operands.count; i++)
    ref_put(in, result, &walks[i], operand(in, step, i));
  return give(in, step, 0, result);
}

static bool run_index(Interpreter *in, const Step *step) {
  const AroundAxis *around = step->plan;
  int64_t index = (int32_t)scalar_operand(in, step, 1);
  if (index < 0 || index >= around->size)
    return give(in, step, 0, filled_tensor(in, around->inner, missing_stage(index)));
  Walk walk = run_walk(index * around->inner, 1, 0, around->inner);
  return give(in, step, 0, ref_take(in, operand(in, step, 0), &walk));
}

// An index out of range gives an undefined element: zero.
static bool run_gather(Interpreter *in, const Step *step) {
  const AroundAxis *around = step->plan;
  const Tensor *source = operand(in, step, 0);
  const Tensor *indices = operand(in, step, 1);
  Tensor *result = new_tensor(in, indices->count);
  for (int64_t i = 0; i < indices->count; i++) {
    int64_t from = ref_gathered_element(around, indices, i);
    result->at[i] = from >= 0 ? source->at[from] : 0;
  }
  return give(in, step, 0, result);
}

typedef struct {
  int64_t bins;
  int count_width;
} Histogram;

static bool run_histogram(Interpreter *in, const Step *step) {
  const Histogram *plan = step->plan;
  const Tensor *values = operand(in, step, 0);
  const Tensor *mask = step->operands.count > 1 ? operand(in, step, 1) : NULL;
  Tensor *counts = filled_tensor(in, plan->bins, 0);
  for (int64_t i = 0; i < values->count; i++) {
    uint64_t bin = values->at[i];
    if (bin < (uint64_t)plan->bins && (!mask || mask->at[i]))
      counts->at[bin] = (counts->at[bin] + 1) & low_mask(plan->count_width);
  }
  return give(in, step, 0, counts);
}

// The walk over the first operand that gives the first result.
static Walk source_walk(const Step *step) {
  Shape from = any_shape_of(operand_type(step->op, 0));
  Walk dense = ref_dense_walk(&from);
  Walk walk = dense;
  walk.shape = any_shape_of(result_type(step->op, 0));
  for (int d = 0; d < walk.shape.rank; d++) {
    if (step->kind == OP_TT_BROADCAST && from.size[d] == 1) walk.strides[d] = 0;
    if (step->kind == OP_TT_TRANS || step->kind == OP_TTG_MEMDESC_TRANS)
      walk.strides[d] = dense.strides[attr_int_item(op_attr(step->op, "order"), d)];
    if (step->kind == OP_TTG_MEMDESC_SUBSLICE)
      walk.start += attr_int_item(ttg_memdesc_subslice_offsets(step->op), d) * dense.strides[d];
  }
  return walk;
}

static void decode_walks(Decoder *decoder, Step *step) {
  Walk *walks = NEW(decoder->arena, Walk, 2);
  int64_t count = ref_word_count(operand_type(step->op, 0));
  for (int i = 0; i < 2; i++) {
    switch (step->kind) {
    case OP_TT_CAT: walks[i] = run_walk(i * count, 1, 0, count); break;
    case OP_TT_JOIN: walks[i] = run_walk(i, count, 2, 1); break;
    case OP_TT_SPLIT: walks[i] = run_walk(i, count / 2, 2, 1); break;
    default: walks[i] = source_walk(step);
    }
  }
  step->plan = walks;
  step->run = step->operands.count == 2 ? run_put : run_take;
}

static void decode_along_axis(Decoder *decoder, Step *step, int axis, StepFunction *run) {
  Shape shape = any_shape_of(operand_type(step->op, 0));
  AroundAxis around = ref_around_axis(&shape, axis);
  step->plan = arena_copy(decoder->arena, &around, 1, sizeof around);
  step->run = run;
}

void ref_decode_shape(Decoder *decoder, Step *step) {
  Op op = step->op;
  switch (step->kind) {
  case OP_TT_EXPAND_DIMS:
  case OP_TT_RESHAPE:
  case OP_TT_UNSPLAT:
  case OP_TTG_CONVERT_LAYOUT:
  case OP_TTG_MEMDESC_RESHAPE: step->run = run_same_words; break;
  case OP_TT_SPLAT:
    step->immediate = element_count(result_type(op, 0));
    step->run = run_splat;
    break;
  case OP_TT_BROADCAST:
  case OP_TT_TRANS:
  case OP_TT_CAT:
  case OP_TT_JOIN:
  case OP_TT_SPLIT:
  case OP_TTG_MEMDESC_TRANS:
  case OP_TTG_MEMDESC_SUBSLICE: decode_walks(decoder, step); break;
  case OP_TTG_MEMDESC_INDEX: decode_along_axis(decoder, step, 0, run_index); break;
  case OP_TT_GATHER: decode_along_axis(decoder, step, tt_gather_axis(op), run_gather); break;
  case OP_TT_HISTOGRAM: {
    Histogram plan = {element_count(result_type(op, 0)), ref_element_width(result_type(op, 0))};
    step->plan = arena_copy(decoder->arena, &plan, 1, sizeof plan);
    step->run = run_histogram;
    break;
  }
  default: break;
  }
}
