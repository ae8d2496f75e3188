// A partition computes a capture again if it is a few ops on constants and kernel parameters, as a
// buffer's address is: ptxas then knows that all lanes agree on it. Any other goes through the
// fork's scratch.
#include "codegen/lower/captures.h"

#include "analysis/scratch.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "ir/bridge/core.h"

// TUNING: not measured; it bounds the code that each partition repeats.
enum { MAX_REPEATED_OPS = 16 };

static SharedView capture_view(Emitter *e, Op fork, int capture) {
  Type type = operand_type(fork, capture);
  SharedLayout row_major = {.element_bytes = stored_bytes(type)};
  for (int64_t step = 1; step < element_count(type); step *= 2)
    bases_push(&row_major.offsets, (uint32_t)(step * row_major.element_bytes));
  if (is_tensor(type)) {
    Layout layout = layout_of(type);
    shared_follow_blocks(&row_major, &layout);
  }
  return allocated_view(e, fork, capture_offset(fork, capture), &row_major);
}

static Value part_address(Emitter *e, Op fork, int capture, int part) {
  return emit_offset(e, capture_view(e, fork, capture).base, emit_i32(e, part), CAPTURE_PART_BYTES);
}

static bool fits_budget(const Emitter *e, Value value, int *ops_left) {
  Op op = defining_op(value);
  if (!exists(op)) return same(value_block(value), e->entry);
  if (--*ops_left < 0 || !op_has_no_effects(op) || exists(emitted_by(value, NVVM_TID)))
    return false;
  for (int i = 0; i < operand_count(op); i++)
    if (!fits_budget(e, op_operand(op, i), ops_left)) return false;
  return true;
}

static bool is_repeatable(const Emitter *e, Value value) {
  int ops_left = MAX_REPEATED_OPS;
  return fits_budget(e, value, &ops_left);
}

static Value repeat(Emitter *e, Value value) {
  Op op = defining_op(value);
  if (!exists(op)) return value;
  Values operands = op_operands(e->b.arena, op);
  FOR_EACH (operand, operands) *operand = repeat(e, *operand);
  return op_result(build_like(&e->b, op, TYPES(type_of(value)), operands), 0);
}

static void send_parts(Emitter *e, Op fork, int capture, Values parts) {
  for (int i = 0; i < parts.count; i++) {
    if (is_repeatable(e, parts.at[i])) continue;
    Block join =
        emit_if(e, emit_icmp(e, IS_EQ, emit_thread_in_block(e), emit_i32(e, 0)), (Values){0});
    emit(e, (Instruction){LLVM_STORE,
                          .operands = VALUES(parts.at[i], part_address(e, fork, capture, i))});
    emit_end_if(e, join, (Values){0});
  }
}

static Values receive_parts(Emitter *e, Op fork, int capture, Values sent) {
  Values parts = values_new(e->b.arena, sent.count);
  for (int i = 0; i < sent.count; i++) {
    Instruction load = {LLVM_LOAD, TYPES(type_of(sent.at[i])),
                        VALUES(part_address(e, fork, capture, i))};
    parts.at[i] = is_repeatable(e, sent.at[i]) ? repeat(e, sent.at[i]) : emit_value(e, load);
  }
  return parts;
}

void send_captures(Lowering *l, Op fork) {
  for (int i = 0; i < operand_count(fork); i++) {
    Value capture = op_operand(fork, i);
    SharedView view = capture_view(l->e, fork, i);
    if (is_tensor(type_of(capture)))
      store_to_shared(l->e, &view, lowered_layout(l, type_of(capture)), lowered(l, capture));
    else send_parts(l->e, fork, i, lowered(l, capture));
  }
}

Values receive_captures(Lowering *l, Op fork, Block partition) {
  for (int i = 0; i < operand_count(fork); i++) {
    Type type = operand_type(fork, i);
    SharedView view = capture_view(l->e, fork, i);
    set_lowered(l, block_argument(partition, i),
                is_tensor(type)
                    ? load_from_shared(l->e, &view, lowered_layout(l, type), lowered_type(l, type))
                    : receive_parts(l->e, fork, i, lowered(l, op_operand(fork, i))));
  }
  return carried(l, block_arguments(l->arena, partition));
}
