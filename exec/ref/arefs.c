// Triton's arefs. Their slots are used in turns, which are numbered from 0; turn t has slot
// t % depth. A token is the number of its turn, and the cells of a slot are closed to everyone
// while nobody is between an enter op and its exit.
//
// Until a loop is divided, its text runs as one strand, and an op names its partition in an
// attribute. Each partition that gets from an aref takes every turn. Stage and phase operands are
// ignored: in every module that Triton prints, they are still placeholders.
#include "dialects/nvws/arefs.h"
#include "exec/ref/cells.h"
#include "exec/ref/memory.h"
#include "exec/ref/walk.h"

enum { AREF, TOKEN, ALL_PARTITIONS = -1 };

typedef struct ArefSlot {
  uint64_t filled; // how many turns have been handed to the consumers
  uint64_t freed;  // how many they have all given back
  int holders, departed;
  Clock left; // of all exits
} ArefSlot;

typedef struct Aref {
  int64_t depth;
  int consumers;
  int first_slot; // in the program's list
  uint64_t puts, gets[MAX_STRANDS];
} Aref;

typedef struct {
  bool puts;
  bool covers_tensor_cores; // of an exit
  int partition;
  int buffer_count;
  int64_t *cells; // in each buffer
} ArefPlan;

// An aref's value is its index in the program's list, and then its buffers' views.
static Aref *aref_of(Interpreter *in, const Step *step) {
  uint64_t number = scalar_operand(in, step, AREF);
  if (number && number <= (uint64_t)in->shared->arefs.count)
    return &in->shared->arefs.at[number - 1];
  fault_set(&in->worker->fault, FAULT_INVALID, "no nvws.aref.create has made this aref");
  return NULL;
}

static ArefSlot *slot_of(Interpreter *in, const Aref *aref, uint64_t turn) {
  return &in->shared->aref_slots.at[(uint64_t)aref->first_slot + turn % (uint64_t)aref->depth];
}

static Tensor *slot_view(Interpreter *in, const Step *step, const Aref *aref, uint64_t turn,
                         int buffer) {
  const ArefPlan *plan = step->plan;
  int64_t start = 1, cells = plan->cells[buffer] / aref->depth;
  for (int i = 0; i < buffer; i++) start += plan->cells[i];
  Walk walk = run_walk(start + (int64_t)(turn % (uint64_t)aref->depth) * cells, 1, 0, cells);
  return ref_take(in, operand(in, step, AREF), &walk);
}

static bool set_state(Interpreter *in, const Step *step, const Aref *aref, uint64_t turn,
                      SlotState state) {
  const ArefPlan *plan = step->plan;
  bool is_there = true;
  for (int i = 0; is_there && i < plan->buffer_count; i++) {
    Tensor *view = slot_view(in, step, aref, turn, i);
    is_there = ref_set_slot_state(in, view, state);
    release(in, view);
  }
  return is_there;
}

static void give_views(Interpreter *in, const Step *step, const Aref *aref, uint64_t turn) {
  const ArefPlan *plan = step->plan;
  for (int i = 0; i < plan->buffer_count; i++)
    give(in, step, i, slot_view(in, step, aref, turn, i));
}

static bool run_create(Interpreter *in, const Step *step) {
  SharedMemory *shared = in->shared;
  Aref aref = *(const Aref *)step->plan;
  aref.first_slot = shared->aref_slots.count;
  PUSH(in->arena, shared->arefs, aref);
  for (int i = 0; i < aref.depth; i++) PUSH(in->arena, shared->aref_slots, (ArefSlot){0});
  Tensor *value = new_tensor(in, step->immediate);
  uint64_t *next = value->at;
  *next++ = (uint64_t)shared->arefs.count;
  for (int i = 0; i < step->operands.count; i++) {
    const Tensor *buffer = operand(in, step, i);
    memcpy(next, buffer->at, (size_t)buffer->count * sizeof *next);
    next += buffer->count;
  }
  return give(in, step, 0, value);
}

// An op of no partition acts for all of them.
static uint64_t next_get(const Aref *aref, int partition) {
  if (partition != ALL_PARTITIONS) return aref->gets[partition];
  uint64_t turn = 0;
  for (int i = 0; i < MAX_STRANDS; i++) turn = MAX(turn, aref->gets[i]);
  return turn;
}

static bool run_enter(Interpreter *in, const Step *step) {
  const ArefPlan *plan = step->plan;
  Aref *aref = aref_of(in, step);
  if (!aref) return false;
  uint64_t turn = plan->puts ? aref->puts : next_get(aref, plan->partition);
  uint64_t round = turn / (uint64_t)aref->depth;
  ArefSlot *slot = slot_of(in, aref, turn);
  if (plan->puts ? slot->freed < round : slot->filled <= round)
    return fault_set(&in->worker->fault, FAULT_DEADLOCK,
                     "deadlock: this waits for a slot that no nvws.aref.%s.exit has left for it",
                     plan->puts ? "get" : "put");
  aref->puts += plan->puts;
  for (int i = 0; !plan->puts && i < MAX_STRANDS; i++)
    if (plan->partition == i || plan->partition == ALL_PARTITIONS) aref->gets[i] = turn + 1;
  slot->holders++;
  ref_acquire(in, &slot->left);
  give(in, step, plan->buffer_count, filled_tensor(in, 1, turn));
  give_views(in, step, aref, turn);
  return set_state(in, step, aref, turn, SLOT_OPEN);
}

static bool run_exit(Interpreter *in, const Step *step) {
  const ArefPlan *plan = step->plan;
  const Aref *aref = aref_of(in, step);
  if (!aref) return false;
  uint64_t turn = scalar_operand(in, step, TOKEN), round = turn / (uint64_t)aref->depth;
  ArefSlot *slot = slot_of(in, aref, turn);
  if (!slot->holders || slot->freed != round || slot->filled != round + !plan->puts)
    return fault_set(&in->worker->fault, FAULT_ASYNC,
                     "this leaves a slot that no nvws.aref.%s.enter holds",
                     plan->puts ? "put" : "get");
  ref_release(in, &slot->left);
  if (plan->covers_tensor_cores) ref_cover_tensor_cores(in, &slot->left);
  if (plan->puts) {
    slot->filled++;
  } else if (++slot->departed == aref->consumers || plan->partition == ALL_PARTITIONS) {
    slot->departed = 0;
    slot->freed++;
  }
  return --slot->holders > 0 || set_state(in, step, aref, turn, SLOT_IN_AREF);
}

static bool run_buffer(Interpreter *in, const Step *step) {
  const Aref *aref = aref_of(in, step);
  if (aref) give_views(in, step, aref, scalar_operand(in, step, TOKEN));
  return aref != NULL;
}

// The plan is the descriptor's load, and the buffer is the last operand.
static bool run_load(Interpreter *in, const Step *step) {
  const Step *load = step->plan;
  return load->run(in, load) &&
         ref_write_cells(in, in->values[LAST(step->operands)], in->values[load->results.at[0]],
                         (Writing){.writer = WRITER_THREADS});
}

// Decoding

static int partition_of(Op op) {
  Op group = enclosing_op(op, OP_NVWS_WARP_GROUP);
  for (int i = 0; exists(group) && i < MIN(region_count(group), MAX_STRANDS); i++)
    FOR_BLOCKS (block, op_region(group, i))
      if (exists(op_ancestor_in(op, block))) return i;
  Attr named = op_attr(op, "ttg.partition");
  int64_t partition = attr_length(named) == 1 ? attr_int_item(named, 0) : ALL_PARTITIONS;
  return partition >= 0 && partition < MAX_STRANDS ? (int)partition : ALL_PARTITIONS;
}

static int count_consumers(Value aref) {
  uint64_t partitions = 0;
  FOR_USES (use, aref) {
    if (op_kind(use_op(use)) != OP_NVWS_AREF_GET_EXIT) continue;
    int partition = partition_of(use_op(use));
    if (partition != ALL_PARTITIONS) partitions |= 1ULL << partition;
  }
  return MAX(1, __builtin_popcountll(partitions));
}

static void decode_create(Decoder *decoder, Step *step) {
  Aref aref = {aref_slot_count(operand_type(step->op, 0)), count_consumers(op_result(step->op, 0))};
  step->immediate = 1;
  for (int i = 0; i < step->operands.count; i++)
    step->immediate += ref_word_count(operand_type(step->op, i));
  step->plan = arena_copy(decoder->arena, &aref, 1, sizeof aref);
  step->run = run_create;
}

static bool lists_tensor_cores(Attr async_ops) {
  for (int i = 0; i < attr_length(async_ops); i++) {
    const char *unit = async_op_unit(attr_item(async_ops, i));
    if (!strcmp(unit, "tc5mma") || !strcmp(unit, "tmem_copy")) return true;
  }
  return false;
}

static void decode_use(Decoder *decoder, Step *step, StepFunction *run, bool puts) {
  Op op = step->op;
  Type aref = operand_type(op, AREF);
  ArefPlan plan = {.puts = puts,
                   .covers_tensor_cores =
                       run == run_exit && lists_tensor_cores(op_attr(op, "async_ops")),
                   .partition = partition_of(op),
                   .buffer_count = aref_buffer_count(aref)};
  plan.cells = NEW(decoder->arena, int64_t, plan.buffer_count);
  for (int i = 0; i < plan.buffer_count; i++) plan.cells[i] = ref_word_count(aref_buffer(aref, i));
  step->plan = arena_copy(decoder->arena, &plan, 1, sizeof plan);
  step->run = run;
}

static void decode_load(Decoder *decoder, Step *step) {
  Values given = op_operands(decoder->arena, step->op);
  Step *load = arena_copy(decoder->arena, step, 1, sizeof *step);
  ref_plan_descriptor_access(
      decoder, load,
      &(DescriptorAccess){.descriptor = given.at[0],
                          .indices = values_slice(given, 1, given.count - 2),
                          .by_rows = step->kind == OP_NVWS_DESCRIPTOR_GATHER});
  load->results = (Slots){NEW(decoder->arena, Slot, 1), 1, 0};
  load->results.at[0] = ref_new_slot(decoder);
  step->plan = load;
  step->run = run_load;
}

void ref_decode_aref(Decoder *decoder, Step *step) {
  switch (step->kind) {
  case OP_NVWS_AREF_CREATE: decode_create(decoder, step); break;
  case OP_NVWS_AREF_PUT_ENTER: decode_use(decoder, step, run_enter, true); break;
  case OP_NVWS_AREF_GET_ENTER: decode_use(decoder, step, run_enter, false); break;
  case OP_NVWS_AREF_PUT_EXIT: decode_use(decoder, step, run_exit, true); break;
  case OP_NVWS_AREF_GET_EXIT: decode_use(decoder, step, run_exit, false); break;
  case OP_NVWS_AREF_BUFFER: decode_use(decoder, step, run_buffer, false); break;
  case OP_NVWS_DESCRIPTOR_LOAD:
  case OP_NVWS_DESCRIPTOR_GATHER: decode_load(decoder, step); break;
  default: break;
  }
}
