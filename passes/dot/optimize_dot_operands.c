// Chooses how each operand of a dot gets to its dot_op layout.
//
// 1. From the conversion, look back through transposes and cheap elementwise ops for the tensor
//    that is best to move: the narrowest, or else one that comes straight from a load.
// 2. If it must cross shared memory and there is room, give it a buffer. The buffer is read just
//    before the dot, so that one barrier serves both operands, and is filled outside any loop that
//    does not change the tensor.
// 3. Redo the transposes as views of the buffer, and the elementwise ops in the dot_op layout.
#include "analysis/flow.h"
#include "analysis/lifetimes.h"
#include "analysis/pressure.h"
#include "dialects/ops.h"
#include "dialects/ttg/buffer_layout.h"
#include "gpu/conversion.h"
#include "ir/rewrite.h"
#include "passes/dot/operand_conversions.h"
#include "passes/dot/tile_buffers.h"
#include "passes/layout/sink.h"
#include "passes/list.h"

// TUNING: set by hand. Warps hold copies of an operand, so each op after the conversion is done
// several times.
enum { MAX_OPS_REDONE = 4 };

// How one operand gets to its layout.
typedef struct Route {
  Op conversion;
  Value source;    // What crosses to the dot_op layout.
  Ops transposes;  // Between the source and the conversion, last first.
  Ops elementwise; // Likewise.
  Ops followers;   // The ops from the conversion to the dot, which stay next to the read.
  bool gets_buffer;
  Op write_before, read_before;
} Route;

// What to move

static bool is_cheap_elementwise(Op op) {
  switch (op_kind(op)) {
  case OP_ARITH_EXTF:
  case OP_ARITH_EXTSI:
  case OP_ARITH_EXTUI:
  case OP_ARITH_SITOFP:
  case OP_ARITH_UITOFP:
  case OP_ARITH_TRUNCF:
  case OP_ARITH_TRUNCI:
  case OP_ARITH_BITCAST:
  case OP_TT_BITCAST:
  case OP_TT_FP_TO_FP:
  case OP_ARITH_NEGF:
  case OP_MATH_ABSF:
  case OP_ARITH_ADDF:
  case OP_ARITH_SUBF:
  case OP_ARITH_MULF:
  case OP_ARITH_ADDI:
  case OP_ARITH_SUBI:
  case OP_ARITH_ANDI:
  case OP_ARITH_ORI:
  case OP_ARITH_XORI:
  case OP_ARITH_SHLI:
  case OP_ARITH_SHRSI:
  case OP_ARITH_SHRUI: return true;
  default: return false;
  }
}

static bool is_uniform(Value tensor) {
  return exists(uniform_constant(tensor)) || exists(defined_by(tensor, OP_TT_SPLAT));
}

// The operand that is not the same in every element; null unless there is exactly one.
static Value varying_operand(Op op) {
  Value found = NO_VALUE;
  for (int i = 0; i < operand_count(op); i++) {
    if (is_uniform(op_operand(op, i))) continue;
    if (exists(found)) return NO_VALUE;
    found = op_operand(op, i);
  }
  return found;
}

// Under a blocked parent dozens of threads hold each element, so no op is worth redoing.
static bool can_redo_elementwise(Op conversion) {
  Attr parent = encoding_fields(encoding_of(result_type(conversion, 0))).parent;
  return has_operand_layout(op_result(conversion, 0)) && encoding_kind(parent) == ENCODING_MMA;
}

// Steps back over the op that defines the source, if it can be redone after the conversion.
static bool step_back(Arena *arena, Route *operand) {
  Op op = defining_op(operand->source);
  OpKind kind = op_kind(op);
  if (kind == OP_TT_TRANS) {
    PUSH(arena, operand->transposes, op);
  } else if (kind == OP_TTG_CONVERT_LAYOUT) {
    if (!exists(only_user(operand->source))) return false;
  } else {
    if (!is_cheap_elementwise(op) || operand->elementwise.count == MAX_OPS_REDONE ||
        !can_redo_elementwise(operand->conversion))
      return false;
    PUSH(arena, operand->elementwise, op);
  }
  operand->source = varying_operand(op);
  return can_be_source(operand->source);
}

static bool is_better_to_move(const Route *candidate, const Route *best, const Target *target) {
  int bits = element_bits(type_of(candidate->source));
  int best_bits = element_bits(type_of(best->source));
  if (bits != best_bits) return bits < best_bits;
  if (candidate->elementwise.count == best->elementwise.count) return true;
  // --pipeline can copy a loaded tile to its buffer without passing through registers.
  return target_has(target, FEATURE_ASYNC_COPY) &&
         (exists(defined_by(candidate->source, OP_TT_LOAD)) ||
          exists(defined_by(candidate->source, OP_TT_DESCRIPTOR_LOAD)));
}

static Route choose_source(const PassRun *run, Op conversion) {
  Route best = {conversion, ttg_convert_layout_src(conversion)}, candidate = best;
  while (step_back(run->arena, &candidate))
    if (is_better_to_move(&candidate, &best, run->target)) best = candidate;
  return best;
}

// The dot_op layout, in the coordinates of the source.
static Layout reader_layout(const Route *operand) {
  Layout layout = layout_of(result_type(operand->conversion, 0));
  FOR_EACH (transpose, operand->transposes)
    layout = layout_before_transpose(&layout, tt_trans_order(*transpose));
  return layout;
}

// Where to write and read the buffer

static bool varies_in(const Route *operand, Op loop) {
  FOR_EACH (op, operand->elementwise)
    for (int i = 0; i < operand_count(*op); i++) {
      Op splat = defined_by(op_operand(*op, i), OP_TT_SPLAT);
      if (exists(splat) && value_is_defined_inside(tt_splat_src(splat), loop)) return true;
    }
  return value_is_defined_inside(operand->source, loop);
}

// The outermost loop around the read in which the operand stays the same; null if there is none.
static Op invariant_loop(const Route *operand) {
  Op found = NO_OP;
  for (Op op = op_parent(operand->read_before); !varies_in(operand, op); op = op_parent(op))
    if (is_loop(op)) found = op;
  return found;
}

static bool is_follower(Op op, Block block) {
  return exists(op) && stays_in_thread(op) && result_count(op) == 1 && same(op_block(op), block);
}

static void read_where_written(Route *operand) {
  operand->read_before = operand->write_before;
  operand->followers.count = 0;
}

static void choose_places(Arena *arena, const Flow *flow, Route *operand) {
  Block block = op_block(operand->conversion);
  Value value = op_result(operand->conversion, 0);
  for (; is_follower(only_user(value), block); value = op_result(only_user(value), 0))
    PUSH(arena, operand->followers, only_user(value));
  operand->write_before = operand->conversion;
  // Only a value with one use is read inside a loop that it was converted before.
  Op reader = exists(only_user(value)) ? only_user(value) : latest_place(defining_op(value));
  if (exists(reader) && flow_start(flow, reader)) operand->read_before = reader;
  else read_where_written(operand);

  Op loop = invariant_loop(operand);
  if (!exists(loop)) return;
  if (op_is_inside(operand->conversion, loop)) operand->write_before = loop;
  if (registers_for(type_of(value)) <= spare_registers(arena, loop, FOR_RESIDENT_OPERAND))
    read_where_written(operand);
}

static Route plan_operand(const PassRun *run, const Flow *flow, Op conversion) {
  Route operand = choose_source(run, conversion);
  Layout writer = layout_of(type_of(operand.source)), reader = reader_layout(&operand);
  operand.gets_buffer = conversion_kind(&writer, &reader) >= CONVERT_SHARED;
  if (operand.gets_buffer) choose_places(run->arena, flow, &operand);
  return operand;
}

typedef VEC(Route) Routes;

// Takes room for the operands' buffers in place of their conversions' scratch, if all still fits.
static bool reserve_buffers(Lifetimes *memory, Routes operands, const Target *target) {
  Buffers taken = {0}, replaced = {0};
  FOR_EACH (operand, operands) {
    if (!operand->gets_buffer) continue;
    Buffer *scratch = buffer_made_by(memory, operand->conversion);
    if (scratch) PUSH(memory->arena, replaced, scratch);
    PUSH(memory->arena, taken,
         reserve_buffer(memory, shared_bytes(type_of(operand->source)), operand->write_before,
                        operand->read_before));
  }
  if (!taken.count || buffers_fit_without(memory, replaced, target)) return true;
  FOR_EACH (buffer, taken) (*buffer)->bytes = 0;
  return false;
}

// Nearly always all fit, which takes one packing to see.
static void settle_buffers(const PassRun *run, Lifetimes *memory, Routes operands) {
  if (reserve_buffers(memory, operands, run->target)) return;
  FOR_EACH (operand, operands) {
    if (reserve_buffers(memory, (Routes){operand, 1}, run->target)) continue;
    operand->gets_buffer = false;
    if (run->remarks)
      report(op_loc(operand->conversion), SEVERITY_REMARK,
             "this dot operand is converted in rounds, as a buffer for all of it would not fit the "
             "shared memory of %s; smaller blocks would be faster",
             run->target->name);
  }
}

// Rewriting

// The conversion's result type, with the elements of `value`.
static Type converted_type(const Route *operand, Value value) {
  return with_element(result_type(operand->conversion, 0), element_type(type_of(value)));
}

static Value write_buffer(const PassRun *run, const Route *operand) {
  Builder b = builder_before(run->arena, operand->write_before);
  b.loc = op_loc(operand->conversion);
  Type tensor = type_of(operand->source);
  Layout writer = layout_of(tensor), reader = reader_layout(operand);
  Swizzle swizzle = choose_swizzle(&writer, &reader, stored_bytes(tensor), -1, run->target);
  swizzle.cuts = layout_cuts(&reader);
  Value view =
      build_ttg_local_alloc(&b, tile_buffer_type(tensor, &swizzle, false), operand->source);
  for (int i = operand->transposes.count - 1; i >= 0; i--)
    view = build_transposed_view(&b, view, tt_trans_order(operand->transposes.at[i]));
  return view;
}

static Value convert_in_registers(Builder *b, const Route *operand) {
  Value value = operand->source;
  for (int i = operand->transposes.count - 1; i >= 0; i--)
    value = build_transposed(b, value, tt_trans_order(operand->transposes.at[i]));
  return build_ttg_convert_layout(b, converted_type(operand, value), value);
}

static Value redo_input(Builder *b, const Route *operand, Value input, Value varying) {
  if (!is_uniform(input)) return varying;
  Type type = converted_type(operand, input);
  Op splat = defined_by(input, OP_TT_SPLAT);
  return exists(splat) ? build_tt_splat(b, type, tt_splat_src(splat))
                       : build_constant(b, type, uniform_constant(input));
}

static Value redo_elementwise(Builder *b, const Route *operand, Value value) {
  for (int i = operand->elementwise.count - 1; i >= 0; i--) {
    Op op = operand->elementwise.at[i];
    b->loc = op_loc(op);
    Values inputs = op_operands(b->arena, op);
    FOR_EACH (input, inputs) *input = redo_input(b, operand, *input, value);
    Type type = converted_type(operand, op_result(op, 0));
    value = op_result(build_like(b, op, TYPES(type), inputs), 0);
  }
  return value;
}

// The op that it goes before may be moved down, as another operand's follower. An unused one stays.
static void pin_read(Arena *arena, Route *operand) {
  if (!operand->gets_buffer || same(operand->read_before, operand->write_before)) return;
  Builder b = builder_before(arena, operand->read_before);
  operand->read_before = defining_op(build_i32(&b, 0));
}

// Leaves the old ops in place, unused, since other operands' plans may name them.
static void rewrite_operand(const PassRun *run, const Route *operand) {
  Builder b = builder_before(run->arena, operand->conversion);
  Value moved;
  if (operand->gets_buffer) {
    Value view = write_buffer(run, operand);
    b.block = op_block(operand->read_before);
    b.before = operand->read_before;
    moved = build_ttg_local_load(&b, converted_type(operand, operand->source), view, NO_VALUE);
  } else {
    moved = convert_in_registers(&b, operand);
  }
  replace_uses(op_result(operand->conversion, 0), redo_elementwise(&b, operand, moved));
  if (operand->gets_buffer)
    FOR_EACH (follower, operand->followers) move_before(*follower, operand->read_before);
}

static bool optimize_dot_operands(PassRun *run) {
  expose_operand_conversions(run);
  Ops conversions = operand_conversions(run->arena, run->module);
  if (!conversions.count) return true;
  Lifetimes *memory = shared_lifetimes(run->arena, run->module);
  Routes operands = {0};
  FOR_EACH (op, conversions)
    if (flow_start(&memory->flow, *op) && pass_allows_rewrite(run, *op))
      PUSH(run->arena, operands, plan_operand(run, &memory->flow, *op));
  settle_buffers(run, memory, operands);
  FOR_EACH (operand, operands) pin_read(run->arena, operand);
  FOR_EACH (operand, operands)
    if (operand->gets_buffer || operand->elementwise.count) rewrite_operand(run, operand);
  if (operands.count) erase_dead_ops(run->arena, run->module);
  return true;
}

const Pass optimize_dot_operands_pass = {
    .flag = "optimize-dot-operands",
    .summary = "Bring dot operands through shared memory in their narrowest form",
    .description =
        "Replaces a conversion to a `dot_op` layout by `ttg.local_alloc` and `ttg.local_load` if "
        "it needs shared memory and the buffer fits the target. Widening casts and other cheap "
        "elementwise ops move after the load, a transpose becomes a view of the buffer, and an "
        "operand that a loop does not change is stored once. No operand's layout changes.",
    .uses = USES_TARGET | USES_REMARKS,
    .run = optimize_dot_operands,
};
