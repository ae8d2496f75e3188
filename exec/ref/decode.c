// Turns functions into steps: numbers the values, lets a family of ops claim each step, and finds
// where each value is last used. An op that nobody claims is a fault only if it is reached.
#include "exec/ref/doubt.h"

enum { ELEMENTS_PER_STEP = 32 };

static void (*const FAMILIES[])(Decoder *, Step *) = {
    ref_decode_constant, ref_decode_elementwise,   ref_decode_shape,     ref_decode_control,
    ref_decode_global,   ref_decode_window,        ref_decode_combining, ref_decode_dot,
    ref_decode_shared,   ref_decode_report,        ref_decode_foreign,   ref_decode_product,
    ref_decode_bulk,     ref_decode_tensor_map,    ref_decode_ring,      ref_decode_fork,
    ref_decode_aref,     ref_decode_tensor_memory,
};

void ref_locate_fault(Fault *fault, Op op) {
  SourceLine source;
  if (!fault->source.file[0] && loc_source_line(op_loc(op), &source))
    fault_place(&fault->source, source.file, source.line, source.column);
}

Slot ref_new_slot(Decoder *decoder) { return ++decoder->slot_count; }

Slot ref_slot(Decoder *decoder, Value value) {
  if (!exists(value)) return NO_SLOT;
  Slot *slot = map_get(&decoder->slots, value.ptr);
  if (slot) return *slot;
  slot = NEW(decoder->arena, Slot, 1);
  *slot = ref_new_slot(decoder);
  map_put(&decoder->slots, value.ptr, slot);
  return *slot;
}

Slots ref_slots(Decoder *decoder, Values values) {
  Slots slots = {NEW(decoder->arena, Slot, values.count), values.count, values.count};
  for (int i = 0; i < values.count; i++) slots.at[i] = ref_slot(decoder, values.at[i]);
  return slots;
}

const Function *ref_function(Decoder *decoder, Op op) {
  Function *function = map_get(&decoder->functions, op.ptr);
  if (function) return function;
  function = NEW(decoder->arena, Function, 1);
  function->index = decoder->function_count++;
  map_put(&decoder->functions, op.ptr, function);
  PUSH(decoder->arena, decoder->pending, (PendingFunction){op, function});
  return function;
}

static bool run_unsupported(Interpreter *in, const Step *step) {
  return fault_set(&in->worker->fault, FAULT_UNSUPPORTED, "the interpreter cannot run '%s'%s",
                   op_name(step->op), (const char *)step->plan);
}

static bool leaves_region(OpKind kind) {
  return kind == OP_SCF_YIELD || kind == OP_SCF_CONDITION || kind == OP_TT_RETURN ||
         kind == OP_TT_REDUCE_RETURN || kind == OP_TT_SCAN_RETURN ||
         kind == OP_TT_MAP_ELEMENTWISE_RETURN || kind == OP_TTG_WARP_YIELD ||
         kind == OP_TTG_WARP_RETURN || kind == OP_NVWS_WARP_GROUP_YIELD ||
         kind == OP_NVWS_WARP_GROUP_RETURN;
}

static bool decode_region(Decoder *decoder, Region region, Body *body);

static bool decode_op(Decoder *decoder, Op op, Step *step) {
  Arena *arena = decoder->arena;
  Values operands = op_operands(arena, op);
  Values results = op_results(arena, op);
  *step = (Step){.op = op, .kind = op_kind(op), .cost = 1};
  step->operands = ref_slots(decoder, operands);
  step->results = ref_slots(decoder, results);
  step->regions = NEW(arena, Body, region_count(op));
  for (int i = 0; i < region_count(op); i++)
    if (!decode_region(decoder, op_region(op, i), &step->regions[i])) return false;
  if (leaves_region(step->kind)) return true;
  Values values = values_concat(arena, operands, results);
  FOR_EACH (value, values) {
    int64_t words = ref_word_count(type_of(*value));
    step->cost = MAX(step->cost, (uint64_t)words / ELEMENTS_PER_STEP);
    if (words > 0) continue;
    step->run = run_unsupported;
    step->plan = arena_format(arena, " on %s", type_string(arena, type_of(*value)));
  }
  for (int i = 0; !step->run && i < COUNT_OF(FAMILIES); i++) FAMILIES[i](decoder, step);
  if (!step->run) {
    step->run = run_unsupported;
    step->plan = "";
  }
  if (decoder->tracks) ref_track_step(step);
  if (decoder->fault->kind != FAULT_NONE) ref_locate_fault(decoder->fault, op);
  return decoder->fault->kind == FAULT_NONE;
}

// A value that reaches another block, or a terminator, stays until its slot is written again.
static void release_after_last_use(Decoder *decoder, Value value, Block block, const Map *steps,
                                   Step *definition) {
  Step *last = definition;
  FOR_USES (use, value) {
    Op user = op_ancestor_in(use_op(use), block);
    if (!exists(user)) return;
    Step *step = map_get(steps, user.ptr);
    if (!last || step > last) last = step;
  }
  if (last && last->run) PUSH(decoder->arena, last->last_uses, ref_slot(decoder, value));
}

static void find_last_uses(Decoder *decoder, Block block, Code *code) {
  Map steps = {.arena = decoder->arena};
  FOR_EACH (step, code->steps) map_put(&steps, step->op.ptr, step);
  const Step *terminator = &LAST(code->steps);
  for (int i = 0; i < argument_count(block); i++)
    release_after_last_use(decoder, block_argument(block, i), block, &steps, NULL);
  FOR_EACH (step, code->steps)
    for (int i = 0; i < step->results.count; i++)
      release_after_last_use(decoder, op_result(step->op, i), block, &steps, step);
  // A branch may have just written the slots that it read.
  if (terminator->run) LAST(code->steps).last_uses.count = 0;
}

// Gives each block its Code first, so that branches can point forward.
static bool decode_region(Decoder *decoder, Region region, Body *body) {
  FOR_BLOCKS (block, region) PUSH(decoder->arena, *body, (Code){0});
  Code *code = body->at;
  FOR_BLOCKS (block, region) map_put(&decoder->blocks, block.ptr, code++);
  FOR_BLOCKS (block, region) {
    code = map_get(&decoder->blocks, block.ptr);
    code->arguments = ref_slots(decoder, block_arguments(decoder->arena, block));
    ref_decode_hints(decoder, block_arguments(decoder->arena, block), code);
    FOR_OPS (op, block) {
      Step step;
      if (!decode_op(decoder, op, &step)) return false;
      ref_decode_scratch(decoder, op, code);
      PUSH(decoder->arena, code->steps, step);
      ref_decode_hints(decoder, op_results(decoder->arena, op), code);
    }
    if (code->steps.count > 0) find_last_uses(decoder, block, code);
  }
  return true;
}

bool ref_decode_pending(Decoder *decoder) {
  while (decoder->pending.count > 0) {
    PendingFunction next = POP(decoder->pending);
    if (!decode_region(decoder, tt_func_body(next.op), &next.function->body)) return false;
  }
  return true;
}
