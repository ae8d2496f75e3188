// Each block is walked backwards, counting its own values. Those of the blocks around it are added
// where they hold it. A value that only a branch of an scf.if goes on to use may die in there.
#include "analysis/pressure.h"

#include "analysis/memory_spaces.h"
#include "dialects/ops.h"
#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "utils/bits.h"
#include "utils/map.h"

enum { REGISTER_BYTES = 4 };

// All of the value, if it has no layout.
static int64_t bytes_per_thread(Type type) {
  if (!is_register_encoding(encoding_of(type))) return shared_bytes(type);
  Layout layout = layout_of(type);
  return (int64_t)layout_register_count(&layout) * stored_bytes(type);
}

int64_t registers_for(Type type) {
  return round_up(bytes_per_thread(type), REGISTER_BYTES) / REGISTER_BYTES;
}

int register_limit(int warps) {
  return MIN(MAX_REGISTERS_PER_THREAD, REGISTERS_PER_BLOCK / WARP_SIZE / MAX(1, warps));
}

typedef struct Live {
  Block block;
  Map values;
  int64_t registers;
  const struct Live *around; // What is live after the scf.if, if the block is a branch of one.
} Live;

static bool repeats_elements(Op op) {
  OpKind kind = op_kind(op);
  return kind == OP_ARITH_CONSTANT || kind == OP_TT_SPLAT || kind == OP_TT_BROADCAST;
}

static bool is_dot_operand(Type type) {
  return encoding_kind(encoding_of(type)) == ENCODING_DOT_OPERAND;
}

// A tile goes to shared memory as it arrives, and comes back one step of its dot at a time.
static bool is_streamed(Value value) {
  Op user = only_user(value);
  if (!exists(user) || !same(op_block(user), value_block(value))) return false;
  if (exists(defined_by(value, OP_TT_LOAD)) || exists(defined_by(value, OP_TT_DESCRIPTOR_LOAD)))
    return op_kind(user) == OP_TTG_LOCAL_ALLOC || op_kind(user) == OP_TTG_LOCAL_STORE ||
           is_dot_operand(result_type(user, 0));
  return exists(defining_op(value)) && is_dot_operand(type_of(value));
}

Op place_before_operand_reads(Op op) {
  // TUNING: on an H100, smaller operands gained as often as they lost by being read first.
  enum { MOST_REGISTERS_HELD = 32 };
  Op place = op;
  for (op = op_previous(op); exists(op); op = op_previous(op)) {
    if (op_kind(op) == OP_TTG_LOCAL_LOAD && is_dot_operand(result_type(op, 0))) {
      if (registers_for(result_type(op, 0)) > MOST_REGISTERS_HELD) place = op;
    } else if (op_kind(op) != OP_TTG_MEMDESC_TRANS && op_kind(op) != OP_TTG_MEMDESC_INDEX) {
      break;
    }
  }
  return place;
}

static int64_t registers_of(Value value) {
  Type type = type_of(value);
  if (!is_tensor(type) || exists(pointee_type(type)) || is_streamed(value)) return 0;
  if (exists(defining_op(value)) && repeats_elements(defining_op(value))) return 0;
  bool is_sum = encoding_kind(encoding_of(type)) == ENCODING_MMA &&
                (!exists(defining_op(value)) || is_dot(defining_op(value)));
  return is_sum || scalar_is_float(scalar_of(type)) ? registers_for(type) : 0;
}

static bool is_counted_by(const Live *live, Value value) {
  for (; live && !set_has(&live->values, value.ptr); live = live->around)
    if (same(value_block(value), live->block)) return true;
  return false;
}

static void add_operands(Live *live, Op op) {
  for (int i = 0; i < operand_count(op); i++) {
    Value value = op_operand(op, i);
    if (is_counted_by(live, value) && set_add(&live->values, value.ptr))
      live->registers += registers_of(value);
  }
}

static void remove_results(Live *live, Op op) {
  for (int i = 0; i < result_count(op); i++)
    if (set_has(&live->values, op_result(op, i).ptr))
      live->registers -= registers_of(op_result(op, i));
}

static int64_t peak_within(Arena *arena, Op op, const Live *around);

static int64_t block_peak(Arena *arena, Block block, const Live *around) {
  Live live = {block, {.arena = arena}, .around = around};
  Ops ops = {0};
  FOR_OPS (op, block) PUSH(arena, ops, op);
  int64_t peak = 0;
  for (int i = ops.count - 1; i >= 0; i--) {
    Op op = ops.at[i];
    remove_results(&live, op);
    if (region_count(op)) {
      bool is_choice = op_kind(op) == OP_SCF_IF;
      int64_t after = live.registers, inside = peak_within(arena, op, is_choice ? &live : NULL);
      Ops nested = ops_under(arena, op);
      FOR_EACH (inner, nested) add_operands(&live, *inner);
      peak = MAX(peak, (is_choice ? after : live.registers) + inside);
    }
    add_operands(&live, op);
    peak = MAX(peak, live.registers);
  }
  return peak;
}

static int64_t peak_within(Arena *arena, Op op, const Live *around) {
  int64_t peak = 0;
  for (int i = 0; i < region_count(op); i++)
    FOR_BLOCKS (block, op_region(op, i)) {
      int64_t inside = block_peak(arena, block, around);
      peak = MAX(peak, inside);
    }
  return peak;
}

int64_t peak_registers(Arena *arena, Op op) { return peak_within(arena, op, NULL); }

// TUNING: set by hand, on matmuls. Addresses, counters and the operands of one step of a dot need
// what is left of 255 registers.
enum { TENSOR_REGISTERS = 180 };
// TUNING: of that rest, what does not shrink with the tiles. From MoE kernels of 16 rows.
enum { FIXED_REGISTERS = 39 };

static int warps_in_block(Op op) { return MAX(1, module_num_warps(op)); }

int blocks_by_registers(Arena *arena, Op loop) {
  int warps = warps_in_block(loop);
  int64_t needed = FIXED_REGISTERS + peak_registers(arena, loop) *
                                         (MAX_REGISTERS_PER_THREAD - FIXED_REGISTERS) /
                                         TENSOR_REGISTERS;
  return (int)(REGISTERS_PER_BLOCK / WARP_SIZE / warps / MIN(needed, register_limit(warps)));
}

int64_t tensor_registers_left(Arena *arena, Op op) {
  int limit = register_limit(warps_in_block(op));
  return limit * TENSOR_REGISTERS / MAX_REGISTERS_PER_THREAD - peak_registers(arena, op);
}

int64_t spare_registers(Arena *arena, Op loop, Purpose purpose) {
  // TUNING: set by hand, on matmuls and attention.
  static const int MOST[] = {[FOR_LOADS_AHEAD] = 64,
                             [FOR_RESIDENT_OPERAND] = 32,
                             [FOR_TILES_READ_EARLY] = 32,
                             [FOR_LOADS_AFTER_LOOP] = 8};
  return MAX(FEW_REGISTERS, MIN(MOST[purpose], tensor_registers_left(arena, loop)));
}
