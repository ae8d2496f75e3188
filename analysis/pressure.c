// Each block is walked backwards, counting its own values. Those of the blocks around it are added
// where they hold it.
#include "analysis/pressure.h"

#include "dialects/ops.h"
#include "dialects/ttg/encoding.h"
#include "utils/bits.h"
#include "utils/map.h"

enum { REGISTER_BITS = 32 };

typedef struct Live {
  Block block;
  Map values;
  int64_t registers;
} Live;

static bool repeats_elements(Op op) {
  OpKind kind = op_kind(op);
  return kind == OP_ARITH_CONSTANT || kind == OP_TT_SPLAT || kind == OP_TT_BROADCAST;
}

static int64_t registers_of(Value value) {
  Type type = type_of(value);
  if (!is_tensor(type) || exists(pointee_type(type)) || !scalar_is_float(scalar_of(type))) return 0;
  if (exists(defining_op(value)) && repeats_elements(defining_op(value))) return 0;
  Layout layout = layout_of(type);
  return (int64_t)layout_register_count(&layout) * element_bits(type) / REGISTER_BITS;
}

static void add_operands(Live *live, Op op) {
  for (int i = 0; i < operand_count(op); i++) {
    Value value = op_operand(op, i);
    if (same(value_block(value), live->block) && set_add(&live->values, value.ptr))
      live->registers += registers_of(value);
  }
}

static void remove_results(Live *live, Op op) {
  for (int i = 0; i < result_count(op); i++)
    if (set_has(&live->values, op_result(op, i).ptr))
      live->registers -= registers_of(op_result(op, i));
}

static int64_t block_peak(Arena *arena, Block block) {
  Live live = {block, {.arena = arena}};
  Ops ops = {0};
  FOR_OPS (op, block) PUSH(arena, ops, op);
  int64_t peak = 0;
  for (int i = ops.count - 1; i >= 0; i--) {
    Op op = ops.at[i];
    remove_results(&live, op);
    if (region_count(op)) {
      Ops nested = ops_under(arena, op);
      FOR_EACH (inner, nested) add_operands(&live, *inner);
      int64_t inside = peak_registers(arena, op);
      peak = MAX(peak, live.registers + inside);
    }
    add_operands(&live, op);
    peak = MAX(peak, live.registers);
  }
  return peak;
}

int64_t peak_registers(Arena *arena, Op op) {
  int64_t peak = 0;
  for (int i = 0; i < region_count(op); i++)
    FOR_BLOCKS (block, op_region(op, i)) {
      int64_t inside = block_peak(arena, block);
      peak = MAX(peak, inside);
    }
  return peak;
}
