// The interpreter's loop, and the ops that steer it: scf, cf and calls.
#include "exec/ref/doubt.h"

#include <inttypes.h>
#include <mlir-c/BuiltinAttributes.h>

enum { MAX_CALL_DEPTH = 1000 };

static Slots slots_from(Slots slots, int first) {
  return (Slots){slots.at + first, slots.count - first, 0};
}

// All at once: a loop may yield its own arguments in another order.
static void copy_slots(Interpreter *in, Slots to, Slots from) {
  Tensor *held[from.count + 1];
  for (int i = 0; i < from.count; i++) held[i] = retain(in->values[from.at[i]]);
  for (int i = 0; i < from.count; i++) set_slot(in, to.at[i], held[i]);
}

static bool charge(Interpreter *in, uint64_t cost) {
  if (in->steps_left < cost) return fault_step_limit(&in->worker->fault, in->launch->step_limit);
  in->steps_left -= cost;
  return true;
}

const Step *ref_run_body(Interpreter *in, const Body *body) {
  Frame start = in->paused.count ? POP(in->paused) : (Frame){body->at[0].steps.at};
  const Step *step = start.step;
  in->progress = start.progress;
  while (charge(in, step->cost)) {
    in->step = step;
    if (!step->run) return step;
    if (in->has_unfinished_products && !step->takes_unfinished &&
        !ref_check_operands_ready(in, step, step->operands.count))
      break;
    if (!step->run(in, step)) break;
    for (int i = 0; i < step->last_uses.count; i++) set_slot(in, step->last_uses.at[i], NULL);
    step = in->jump ? in->jump->steps.at : step + 1;
    in->jump = NULL;
  }
  ref_locate_fault(&in->worker->fault, step->op);
  PUSH(in->arena, in->paused, (Frame){step, in->progress});
  return NULL;
}

static bool fail_at(Interpreter *in, uint64_t progress) {
  in->progress = progress;
  return false;
}

static Slots entry_arguments(const Body *body) { return body->at[0].arguments; }

// Runs a region, and gives what it yields as the step's results.
static bool run_for_results(Interpreter *in, const Step *step, const Body *body) {
  if (body->count == 0) return true; // an if without an else
  const Step *yield = ref_run_body(in, body);
  if (yield) copy_slots(in, step->results, yield->operands);
  return yield != NULL;
}

// scf

typedef struct {
  int width;
  bool is_unsigned;
} Counter;

static bool run_for(Interpreter *in, const Step *step) {
  enum { LOWER, UPPER, STRIDE, FIRST_CARRIED };
  const Counter *counter = step->plan;
  // Flipping the sign bit orders signed numbers as unsigned ones.
  uint64_t flip = counter->is_unsigned ? 0 : 1ULL << (counter->width - 1);
  uint64_t upper = scalar_operand(in, step, UPPER) ^ flip;
  uint64_t stride = scalar_operand(in, step, STRIDE);
  uint64_t lower = scalar_operand(in, step, LOWER) ^ flip;
  if (lower < upper && (stride == 0 || stride & flip))
    return fault_set(&in->worker->fault, FAULT_INVALID,
                     "this loop would never end: its step is %" PRId64 ", and must be positive",
                     sign_extend(stride, counter->width));
  Slots arguments = entry_arguments(step->regions);
  Slots carried = slots_from(step->operands, FIRST_CARRIED);
  for (uint64_t at = in->paused.count ? in->progress : lower; at < upper; at += stride) {
    if (!in->paused.count) copy_slots(in, slots_from(arguments, 1), carried);
    set_slot(in, arguments.at[0], filled_tensor(in, 1, at ^ flip));
    const Step *yield = ref_run_body(in, step->regions);
    if (!yield) return fail_at(in, at);
    carried = yield->operands;
    if (stride >= upper - at) break; // even if the counter would wrap
  }
  copy_slots(in, step->results, carried);
  return true;
}

static bool run_while(Interpreter *in, const Step *step) {
  enum { BEFORE, AFTER };
  const Body *before = &step->regions[BEFORE];
  const Body *after = &step->regions[AFTER];
  bool is_in_after = in->paused.count && in->progress == AFTER;
  for (const Step *source = is_in_after ? ref_run_body(in, after) : step; source;
       source = ref_run_body(in, after)) {
    if (!in->paused.count) copy_slots(in, entry_arguments(before), source->operands);
    const Step *condition = ref_run_body(in, before);
    if (!condition) return fail_at(in, BEFORE);
    if (in->tracker) ref_track_branch(in, operand(in, condition, 0));
    bool again = scalar_operand(in, condition, 0);
    copy_slots(in, again ? entry_arguments(after) : step->results,
               slots_from(condition->operands, 1));
    if (!again) return true;
  }
  return fail_at(in, AFTER);
}

static bool run_if(Interpreter *in, const Step *step) {
  return run_for_results(in, step, &step->regions[!scalar_operand(in, step, 0)]);
}

// Branches and switches

typedef struct {
  uint64_t value;
  const Code *target;
  Slots arguments;
} Case;

// The first is the default.
typedef VEC(Case) Cases;

static int chosen_case(const Interpreter *in, const Step *step) {
  const Cases *cases = step->plan;
  for (int i = 1; i < cases->count; i++)
    if (cases->at[i].value == scalar_operand(in, step, 0)) return i;
  return 0;
}

static bool run_chosen_region(Interpreter *in, const Step *step) {
  return run_for_results(in, step, &step->regions[chosen_case(in, step)]);
}

static bool run_branch(Interpreter *in, const Step *step) {
  const Case *taken = &((const Cases *)step->plan)->at[chosen_case(in, step)];
  copy_slots(in, taken->target->arguments, taken->arguments);
  in->jump = taken->target;
  return true;
}

// Each successor's arguments follow the last one's. cond_br is a switch whose one case is 0.
static const Cases *decode_successors(Decoder *decoder, const Step *step) {
  Cases *cases = NEW(decoder->arena, Cases, 1);
  Slot *next = step->operands.at + (step->kind != OP_CF_BR);
  for (int i = 0; i < successor_count(step->op); i++) {
    Block target = op_successor(step->op, i);
    Case added = {0, map_get(&decoder->blocks, target.ptr), {next, argument_count(target), 0}};
    if (step->kind == OP_CF_SWITCH && i > 0) {
      uint64_t index = (uint64_t)i - 1;
      Attr value = mlirElementsAttrGetValue(cf_switch_case_values(step->op), 1, &index);
      added.value =
          (uint64_t)attr_int_or(value, 0) & low_mask(ref_element_width(operand_type(step->op, 0)));
    }
    next += added.arguments.count;
    PUSH(decoder->arena, *cases, added);
  }
  return cases;
}

static const Cases *decode_region_cases(Decoder *decoder, Op op) {
  Cases *cases = NEW(decoder->arena, Cases, 1);
  Attr values = op_attr(op, "cases");
  for (int i = 0; i < region_count(op); i++)
    PUSH(decoder->arena, *cases, (Case){.value = (uint64_t)attr_int_item(values, i - 1)});
  return cases;
}

// Calls

// A function has one set of slots, so it cannot be entered twice.
static bool run_call(Interpreter *in, const Step *step) {
  const Function *callee = step->plan;
  if (in->active[callee->index] || in->call_depth == MAX_CALL_DEPTH)
    return fault_set(&in->worker->fault, FAULT_UNSUPPORTED,
                     "the call to %s is recursive, or nested too deeply", tt_call_callee(step->op));
  copy_slots(in, entry_arguments(&callee->body), step->operands);
  in->active[callee->index] = true;
  in->call_depth++;
  bool returned = run_for_results(in, step, &callee->body);
  in->call_depth--;
  in->active[callee->index] = false;
  return returned;
}

static void decode_call(Decoder *decoder, Step *step) {
  const char *name = tt_call_callee(step->op);
  FOR_OPS (op, op_body(enclosing_op(step->op, OP_BUILTIN_MODULE), 0)) {
    if (op_kind(op) != OP_TT_FUNC || !exists(op_body(op, 0))) continue;
    if (strcmp(tt_func_sym_name(op), name) != 0) continue;
    step->plan = ref_function(decoder, op);
    step->run = run_call;
  }
}

static bool run_unreachable(Interpreter *in, const Step *step) {
  return fault_set(&in->worker->fault, FAULT_ASSERT, "reached '%s'", op_name(step->op));
}

void ref_decode_control(Decoder *decoder, Step *step) {
  switch (step->kind) {
  case OP_SCF_FOR: {
    Counter counter = {ref_element_width(operand_type(step->op, 0)),
                       scf_for_unsigned_cmp(step->op)};
    step->plan = arena_copy(decoder->arena, &counter, 1, sizeof counter);
    step->run = run_for;
    break;
  }
  case OP_SCF_WHILE: step->run = run_while; break;
  case OP_SCF_IF: step->run = run_if; break;
  case OP_SCF_EXECUTE_REGION:
  case OP_SCF_INDEX_SWITCH:
    step->plan = decode_region_cases(decoder, step->op);
    step->run = run_chosen_region;
    break;
  case OP_CF_BR:
  case OP_CF_COND_BR:
  case OP_CF_SWITCH:
    step->plan = decode_successors(decoder, step);
    step->run = run_branch;
    break;
  case OP_TT_CALL: decode_call(decoder, step); break;
  case OP_UB_UNREACHABLE: step->run = run_unreachable; break;
  default: return;
  }
  // Tensors only pass through.
  step->cost = 1;
  step->takes_unfinished = true;
}
