// Block pointers and tensor descriptors. An access through either spells out its block's addresses
// and mask, and is then an ordinary transfer.
#include "exec/ref/memory.h"

#include <inttypes.h>
#include <math.h>
#include <mlir-c/BuiltinTypes.h>

static uint64_t signed_operand(const Interpreter *in, const Step *step, int index) {
  return (uint64_t)(int32_t)scalar_operand(in, step, index);
}

// The operands are the base, the shape, the strides and, for a block pointer, the offsets.
static bool run_make_window(Interpreter *in, const Step *step) {
  bool is_block_pointer = step->kind == OP_TT_MAKE_TENSOR_PTR;
  int rank = (step->operands.count - 1) / (is_block_pointer ? 3 : 2);
  Tensor *window = filled_tensor(in, window_words(rank), 0);
  for (int i = 0; i < window_padding_at(rank); i++) window->at[i] = scalar_operand(in, step, i);
  window->at[window_padding_at(rank)] = (uint64_t)step->immediate;
  for (int d = 0; d < rank; d++) {
    if (is_block_pointer)
      window->at[window_offsets_at(rank) + d] =
          signed_operand(in, step, window_padding_at(rank) + d);
    else window->at[WINDOW_SHAPE + d] = signed_operand(in, step, WINDOW_SHAPE + d);
  }
  return give(in, step, 0, window);
}

static bool run_advance(Interpreter *in, const Step *step) {
  int rank = step->operands.count - 1;
  Tensor *window = new_tensor(in, window_words(rank));
  memcpy(window->at, operand(in, step, 0)->at, (size_t)window->count * sizeof *window->at);
  for (int d = 0; d < rank; d++)
    window->at[window_offsets_at(rank) + d] += signed_operand(in, step, 1 + d);
  return give(in, step, 0, window);
}

typedef enum { BLOCK_LOAD, BLOCK_STORE, BLOCK_UPDATE } BlockAction;

typedef struct {
  BlockAction action;
  Update update;
  Shape block;
  DataType type;
  bool checked[MAX_RANK]; // whether positions outside the array are masked
  bool pads_with_nan;     // as well as when the window says so
  bool is_volatile, is_descriptor, counts_halves;
  int row_width; // of the integers in ROWS
} BlockAccess;

// An access's operands. Indices move the block; a gather or scatter has rows in place of the first.
enum { WINDOW, VALUE, ROWS, FIRST_INDEX };

static int64_t position(const Interpreter *in, const Step *step, const uint64_t *window, int d,
                        int64_t within) {
  const BlockAccess *plan = step->plan;
  const Tensor *rows = operand(in, step, ROWS);
  if (d == 0 && rows) return sign_extend(rows->at[within], plan->row_width);
  uint64_t start = window[window_offsets_at(plan->block.rank) + d];
  if (FIRST_INDEX + d < step->operands.count) start += signed_operand(in, step, FIRST_INDEX + d);
  if (plan->counts_halves && d == plan->block.rank - 1) start = (uint64_t)((int64_t)start / 2);
  return (int64_t)(start + (uint64_t)within);
}

// Works from the last dimension out: each position repeats what the inner dimensions have made.
static void spell_out(const Interpreter *in, const Step *step, const uint64_t *window,
                      Tensor *addresses, Tensor *mask) {
  const BlockAccess *plan = step->plan;
  int rank = plan->block.rank;
  addresses->at[0] = window[WINDOW_BASE];
  mask->at[0] = true;
  int64_t made = 1;
  for (int d = rank - 1; d >= 0; made *= plan->block.size[d--]) {
    uint64_t stride = window[window_strides_at(rank) + d] * (uint64_t)data_bytes(plan->type);
    for (int64_t i = plan->block.size[d] - 1; i >= 0; i--) {
      int64_t at = position(in, step, window, d, i);
      bool inside = !plan->checked[d] || (at >= 0 && at < (int64_t)window[WINDOW_SHAPE + d]);
      for (int64_t j = 0; j < made; j++) {
        addresses->at[i * made + j] = addresses->at[j] + (uint64_t)at * stride;
        mask->at[i * made + j] = mask->at[j] && inside;
      }
    }
  }
}

static bool load_block(Interpreter *in, const Step *step, const uint64_t *window,
                       const Transfer *transfer) {
  const BlockAccess *plan = step->plan;
  bool nan = plan->pads_with_nan || window[window_padding_at(plan->block.rank)];
  Tensor *padding = NULL;
  if (nan && data_is_float(plan->type))
    padding = filled_tensor(
        in, transfer->addresses->count,
        float_encode(data_format(plan->type), NAN, ROUND_NEAREST_EVEN, OVERFLOW_IEEE));
  Tensor *result = ref_load(in, transfer, padding);
  release(in, padding);
  return result && give(in, step, 0, result) && (!plan->is_volatile || worker_poll(in->worker));
}

// The stride of a dimension with one element is never used, nor is any part of an empty array.
static bool check_alignment(Interpreter *in, const BlockAccess *plan, const uint64_t *window) {
  Worker *worker = in->worker;
  int rank = plan->block.rank;
  for (int d = 0; d < rank; d++)
    if ((int64_t)window[WINDOW_SHAPE + d] <= 0) return true;
  if (window[WINDOW_BASE] % DESCRIPTOR_ALIGNMENT)
    return fault_misaligned(&worker->fault, worker->memory.memory, "descriptor",
                            window[WINDOW_BASE], DESCRIPTOR_ALIGNMENT);
  for (int d = 0; d < rank - 1; d++) {
    int64_t bytes = (int64_t)(window[window_strides_at(rank) + d] * data_bytes(plan->type));
    if (bytes % DESCRIPTOR_ALIGNMENT && window[WINDOW_SHAPE + d] > 1)
      return fault_set(&worker->fault, FAULT_MISALIGNED,
                       "misaligned descriptor: stride %d is %" PRId64
                       " bytes, which is not a multiple of %d",
                       d, bytes, DESCRIPTOR_ALIGNMENT);
  }
  return true;
}

static bool run_block_access(Interpreter *in, const Step *step) {
  const BlockAccess *plan = step->plan;
  int rank = plan->block.rank;
  uint64_t window[window_words(rank)];
  memcpy(window, operand(in, step, WINDOW)->at, sizeof window);
  if (window[window_padding_at(rank)] == WINDOW_IN_MAP &&
      !ref_read_tensor_map(in, rank, plan->type, window))
    return false;
  if (plan->is_descriptor && !check_alignment(in, plan, window)) return false;
  Tensor *addresses = new_tensor(in, shape_elements(&plan->block));
  Tensor *mask = new_tensor(in, addresses->count);
  spell_out(in, step, window, addresses, mask);
  Transfer transfer = {plan->type, addresses, mask};
  bool done;
  if (plan->action == BLOCK_LOAD) {
    done = load_block(in, step, window, &transfer);
  } else if (plan->action == BLOCK_STORE) {
    done = ref_store(in, &transfer, operand(in, step, VALUE));
  } else {
    Tensor *olds = ref_update(in, &transfer, plan->update, operand(in, step, VALUE), NULL);
    done = olds != NULL;
    release(in, olds);
  }
  release(in, addresses);
  release(in, mask);
  return done;
}

static Update update_of(DescriptorReduce kind, Type element) {
  bool is_unsigned = is_int(element) && mlirIntegerTypeIsUnsigned(element);
  switch (kind) {
  case DESCRIPTOR_REDUCE_MIN: return is_unsigned ? UPDATE_MIN_UNSIGNED : UPDATE_MIN;
  case DESCRIPTOR_REDUCE_MAX: return is_unsigned ? UPDATE_MAX_UNSIGNED : UPDATE_MAX;
  case DESCRIPTOR_REDUCE_INC: return UPDATE_INCREMENT;
  case DESCRIPTOR_REDUCE_DEC: return UPDATE_DECREMENT;
  case DESCRIPTOR_REDUCE_AND: return UPDATE_AND;
  case DESCRIPTOR_REDUCE_OR: return UPDATE_OR;
  case DESCRIPTOR_REDUCE_XOR: return UPDATE_XOR;
  default: return UPDATE_ADD;
  }
}

static void finish_access(Decoder *decoder, Step *step, const BlockAccess *plan, Values operands) {
  decoder->communicates |= plan->is_volatile || plan->action == BLOCK_UPDATE;
  step->operands = ref_slots(decoder, operands);
  step->plan = arena_copy(decoder->arena, plan, 1, sizeof *plan);
  step->run = run_block_access;
}

static void decode_block_pointer_access(Decoder *decoder, Step *step) {
  Op op = step->op;
  Type block = pointee_type(operand_type(op, WINDOW));
  bool loads = step->kind == OP_TT_LOAD;
  BlockAccess plan = {.action = loads ? BLOCK_LOAD : BLOCK_STORE,
                      .block = shape_of(block),
                      .type = data_type_of(block),
                      .pads_with_nan = loads && tt_load_padding(op) == PADDING_OPTION_NAN,
                      .is_volatile = loads && tt_load_is_volatile(op)};
  Attr checked = loads ? tt_load_boundary_check(op) : tt_store_boundary_check(op);
  for (int i = 0; i < attr_length(checked); i++) plan.checked[attr_int_item(checked, i)] = true;
  finish_access(decoder, step, &plan,
                VALUES(op_operand(op, WINDOW), loads ? NO_VALUE : tt_store_value(op), NO_VALUE));
}

void ref_plan_descriptor_access(Decoder *decoder, Step *step, const DescriptorAccess *access) {
  Type block =
      tensordesc_block(exists(access->narrowed) ? access->narrowed : type_of(access->descriptor));
  BlockAccess plan = {.action = access->source == NO_SLOT ? BLOCK_LOAD : BLOCK_STORE,
                      .block = shape_of(block),
                      .type = data_type_of(block),
                      .is_descriptor = true,
                      .counts_halves = access->counts_halves};
  for (int d = 0; d < plan.block.rank; d++) plan.checked[d] = true;
  if (access->reduce) {
    plan.action = BLOCK_UPDATE;
    plan.update = update_of(access->reduce, element_type(block));
  }
  Value rows = access->by_rows ? access->indices.at[0] : NO_VALUE;
  if (access->by_rows) {
    plan.block.size[0] = element_count(type_of(rows));
    plan.row_width = ref_element_width(type_of(rows));
  }
  finish_access(
      decoder, step, &plan,
      values_concat(decoder->arena, VALUES(access->descriptor, NO_VALUE, rows), access->indices));
  step->operands.at[VALUE] = access->source;
}

static void decode_descriptor_access(Decoder *decoder, Step *step) {
  Op op = step->op;
  Values given = op_operands(decoder->arena, op);
  DescriptorAccess access = {.descriptor = op_operand(op, 0),
                             .indices = values_from(given, 1),
                             .by_rows = step->kind == OP_TT_DESCRIPTOR_GATHER ||
                                        step->kind == OP_TT_DESCRIPTOR_SCATTER};
  if (step->kind == OP_TT_DESCRIPTOR_REDUCE) access.reduce = tt_descriptor_reduce_kind(op);
  if (step->kind == OP_TT_DESCRIPTOR_SCATTER) {
    access.source = ref_slot(decoder, tt_descriptor_scatter_src(op));
    access.indices.count--;
  } else if (step->results.count == 0) {
    access.source = ref_slot(decoder, op_operand(op, 1));
    access.indices = values_from(given, 2);
  }
  ref_plan_descriptor_access(decoder, step, &access);
}

void ref_decode_window(Decoder *decoder, Step *step) {
  switch (step->kind) {
  case OP_TT_MAKE_TENSOR_DESCRIPTOR:
    step->immediate = tt_make_tensor_descriptor_padding(step->op) == PADDING_OPTION_NAN;
    step->run = run_make_window;
    break;
  case OP_TT_MAKE_TENSOR_PTR: step->run = run_make_window; break;
  case OP_TT_ADVANCE: step->run = run_advance; break;
  case OP_TT_LOAD:
  case OP_TT_STORE: decode_block_pointer_access(decoder, step); break;
  case OP_TT_DESCRIPTOR_LOAD:
  case OP_TT_DESCRIPTOR_STORE:
  case OP_TT_DESCRIPTOR_REDUCE:
  case OP_TT_DESCRIPTOR_GATHER:
  case OP_TT_DESCRIPTOR_SCATTER: decode_descriptor_access(decoder, step); break;
  default: break;
  }
}
