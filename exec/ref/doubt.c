// Runs a step, and then gives its results the doubts that the step did not carry itself.
#include "exec/ref/doubt.h"
#include "exec/ref/walk.h"
#include "ir/bridge/core.h"

static bool has_open_value(const Tensor *tensor) {
  for (int64_t i = 0; tensor && tensor->doubts && i < tensor->count; i++)
    if (radius_in_place(tensor->doubts->at[i]) > 0) return true;
  return false;
}

static bool has_open_operand(const Interpreter *in, const Step *step, int count) {
  for (int i = 0; i < count; i++)
    if (has_open_value(operand(in, step, i))) return true;
  return false;
}

// The tensor may be another value's too, or a constant; then the slot gets a copy.
static void set_slot_doubts(Interpreter *in, Slot slot, Tensor *doubts) {
  Doubt any = 0;
  for (int64_t i = 0; i < doubts->count; i++) any |= doubts->at[i];
  if (!any) release(in, doubts);
  Tensor *tensor = in->values[slot];
  if (!any && !tensor->doubts) return;
  if (tensor->references != 1) {
    Tensor *copy = new_tensor(in, tensor->count);
    memcpy(copy->at, tensor->at, (size_t)tensor->count * sizeof *copy->at);
    set_slot(in, slot, copy);
    tensor = copy;
  }
  release(in, tensor->doubts);
  tensor->doubts = any ? doubts : NULL;
}

void ref_set_doubts(Interpreter *in, const Step *step, int index, Tensor *doubts) {
  set_slot_doubts(in, step->results.at[index], doubts);
}

typedef Doubt DoubtChange(Doubt doubt);

static Doubt undefined(Doubt doubt) { return (void)doubt, DOUBT_UNDEFINED; }
static Doubt unordered(Doubt doubt) { return doubt | DOUBT_UNORDERED; }
static Doubt in_any_order(Doubt doubt) { return doubt & ~DOUBT_UNORDERED; }
static Doubt in_place(Doubt doubt) { return doubt & DOUBT_UNORDERED ? DOUBT_UNDEFINED : doubt; }

static void change_doubts(Interpreter *in, Slots slots, DoubtChange *change) {
  FOR_EACH (slot, slots) {
    const Tensor *tensor = in->values[*slot];
    if (!tensor->doubts && !change(0)) continue;
    Tensor *doubts = new_tensor(in, tensor->count);
    for (int64_t i = 0; i < tensor->count; i++) doubts->at[i] = change(doubt_at(tensor, i));
    set_slot_doubts(in, *slot, doubts);
  }
}

// Runs the step on operands whose doubts are changed for it alone.
static bool run_on_changed(Interpreter *in, const Step *step, DoubtChange *change,
                           StepFunction *run) {
  int count = step->operands.count;
  Tensor *kept[count];
  for (int i = 0; i < count; i++) kept[i] = retain(operand(in, step, i));
  change_doubts(in, step->operands, change);
  bool ran = run(in, step);
  for (int i = 0; i < count; i++) set_slot(in, step->operands.at[i], kept[i]);
  return ran;
}

void ref_track_branch(Interpreter *in, const Tensor *condition) {
  if (has_open_value(condition)) ref_track_divergence(in);
}

// For a step of whose results nothing is known once one of its first `count` operands is open.
static bool run_all_or_nothing(Interpreter *in, const Step *step, int count) {
  bool is_open = has_open_operand(in, step, count);
  if (is_open && op_may_write_memory(step->op)) ref_track_divergence(in);
  if (!step->run_untracked(in, step)) return false;
  if (is_open) change_doubts(in, step->results, undefined);
  return true;
}

static bool run_on_all_or_nothing(Interpreter *in, const Step *step) {
  return run_all_or_nothing(in, step, step->operands.count);
}

static bool run_in_two_orders(Interpreter *in, const Step *step) {
  return step->run_untracked(in, step) && ref_track_order(in, step);
}

// Only a reduction of the whole tensor forgets the order of its elements.
static bool run_combining(Interpreter *in, const Step *step) {
  bool takes_all = step->kind == OP_TT_REDUCE && !is_tensor(result_type(step->op, 0));
  in->tracker->reassociating++;
  bool ran = run_on_changed(in, step, takes_all ? in_any_order : in_place, run_in_two_orders);
  in->tracker->reassociating--;
  return ran;
}

static void track_gather(Interpreter *in, const Step *step) {
  const AroundAxis *around = step->plan;
  const Tensor *source = operand(in, step, 0);
  const Tensor *indices = operand(in, step, 1);
  Tensor *doubts = new_tensor(in, indices->count);
  for (int64_t i = 0; i < indices->count; i++) {
    int64_t from = ref_gathered_element(around, indices, i);
    bool is_known = from >= 0 && radius_in_place(doubt_at(indices, i)) == 0;
    doubts->at[i] = is_known ? in_place(doubt_at(source, from)) : DOUBT_UNDEFINED;
  }
  ref_set_doubts(in, step, 0, doubts);
}

static bool track_results(Interpreter *in, const Step *step) {
  switch (step->kind) {
  case OP_UB_POISON: change_doubts(in, step->results, undefined); break;
  case OP_TT_CAT: change_doubts(in, step->results, unordered); break;
  case OP_TT_RESHAPE:
    if (tt_reshape_allow_reorder(step->op) && operand(in, step, 0)->count > 1)
      change_doubts(in, step->results, unordered);
    break;
  case OP_TT_SPLIT:
  case OP_TT_BROADCAST: change_doubts(in, step->results, in_place); break;
  case OP_TT_GATHER: track_gather(in, step); break;
  case OP_GPU_BARRIER: ref_track_barrier(in); break;
  case OP_ARITH_SELECT:
  case OP_TT_EXTERN_ELEMENTWISE:
  case OP_TT_ELEMENTWISE_INLINE_ASM: return ref_track_elementwise(in, step);
  default: return !step->is_lanewise || !step->operands.count || ref_track_elementwise(in, step);
  }
  return true;
}

static bool run_tracked(Interpreter *in, const Step *step) {
  enum { LOOP_BOUNDS = 3 };
  in->tracker->step = step;
  switch (step->kind) {
  case OP_TT_REDUCE:
  case OP_TT_SCAN: return run_combining(in, step);
  case OP_TT_HISTOGRAM: return run_on_changed(in, step, in_any_order, run_on_all_or_nothing);
  case OP_TT_MAKE_TENSOR_PTR:
  case OP_TT_MAKE_TENSOR_DESCRIPTOR:
  case OP_TT_ADVANCE:
  case OP_TTG_FP4_TO_FP:
  case OP_TTNG_TENSORMAP_CREATE:
  case OP_TTNG_FIND_TILE_MAP:
  case OP_TTNG_TILE_DESCRIPTOR:
  case OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL:
  case OP_TTNG_ASYNC_TMA_GATHER:
  case OP_NVWS_DESCRIPTOR_LOAD:
  case OP_NVWS_DESCRIPTOR_GATHER:
  case OP_TT_DESCRIPTOR_LOAD:
  case OP_TT_DESCRIPTOR_GATHER: return run_on_all_or_nothing(in, step);
  case OP_SCF_FOR: return run_all_or_nothing(in, step, LOOP_BOUNDS);
  case OP_SCF_IF:
  case OP_SCF_INDEX_SWITCH: return run_all_or_nothing(in, step, 1);
  case OP_CF_COND_BR:
  case OP_CF_SWITCH: ref_track_branch(in, operand(in, step, 0)); break;
  default: break;
  }
  return step->run_untracked(in, step) && track_results(in, step);
}

void ref_track_step(Step *step) {
  step->run_untracked = step->run;
  step->run = run_tracked;
}
