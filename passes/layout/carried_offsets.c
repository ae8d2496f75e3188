// Integers wrap alike whichever way they are summed. A pointer's steps are summed in 64 bits.
#include "passes/layout/carried_offsets.h"

#include "dialects/ttg/encoding.h"
#include "ir/rewrite.h"
#include "passes/layout/layout_graph.h"
#include "passes/loops.h"

// TUNING: from here on, a thread's addresses are too dear to keep, at two registers each.
enum { MANY_ADDRESSES = 16 };

// The scalar of a splat, the constant of a splat constant, or null.
static Value uniform_source(Value tensor) {
  tensor = before_conversions(tensor);
  Op splat = defined_by(tensor, OP_TT_SPLAT);
  if (exists(splat)) return op_operand(splat, 0);
  return exists(uniform_constant(tensor)) ? tensor : NO_VALUE;
}

// Collects the uniform steps that lead from `carried` to `next`, if nothing else does.
static bool find_steps(Arena *arena, Value carried, Value next, Values *steps) {
  for (next = before_conversions(next); !same(next, carried);) {
    Op add = defining_op(next);
    if (op_kind(add) != OP_ARITH_ADDI && op_kind(add) != OP_TT_ADDPTR) return false;
    if (mlirOperationGetNumDiscardableAttributes(add)) return false; // A hint would be lost.
    int side = op_kind(add) == OP_ARITH_ADDI && !exists(uniform_source(op_operand(add, 1))) ? 0 : 1;
    Value step = uniform_source(op_operand(add, side));
    if (!exists(step)) return false;
    PUSH(arena, *steps, step);
    next = before_conversions(op_operand(add, 1 - side));
  }
  return steps->count > 0;
}

// The uses of carried pointers that are not steps back to the top of the loop.
typedef struct Consumers {
  int count;
  int addresses; // That one thread needs for them.
} Consumers;

static int addresses_per_thread(Type pointers) {
  Encoding fields = encoding_fields(encoding_of(pointers));
  if (fields.kind != ENCODING_BLOCKED) return 0;
  Layout layout = layout_of(pointers);
  int64_t run = attr_int_item(fields.size_per_thread, (int)attr_int_item(fields.order, 0));
  return (int)(layout_register_count(&layout) / run);
}

static void add_consumers(Value value, Consumers *consumers) {
  FOR_USES (use, value) {
    Op user = use_op(use);
    if (op_kind(user) == OP_TTG_CONVERT_LAYOUT ||
        (op_kind(user) == OP_TT_ADDPTR && use_index(use) == 0)) {
      add_consumers(op_result(user, 0), consumers);
    } else if (op_kind(user) != OP_SCF_YIELD) {
      consumers->count++;
      consumers->addresses += addresses_per_thread(type_of(value));
    }
  }
}

// Whether the pointers are offsets from one scalar, with no hint that moving it would make false.
static bool has_one_base(Value pointers) {
  Op op = defining_op(pointers);
  if (!exists(op) || mlirOperationGetNumDiscardableAttributes(op)) return false;
  switch (op_kind(op)) {
  case OP_TT_SPLAT: return true;
  case OP_TT_ADDPTR:
  case OP_TT_BROADCAST:
  case OP_TT_EXPAND_DIMS:
  case OP_TTG_CONVERT_LAYOUT: return has_one_base(op_operand(op, 0));
  default: return false;
  }
}

static Value build_on_moved_base(Builder *b, Value pointers, Value total) {
  Op op = defining_op(pointers);
  Values operands = op_operands(b->arena, op);
  operands.at[0] = op_kind(op) == OP_TT_SPLAT
                       ? build_tt_addptr(b, operand_type(op, 0), operands.at[0], total)
                       : build_on_moved_base(b, operands.at[0], total);
  return op_result(build_like(b, op, TYPES(type_of(pointers)), operands), 0);
}

static Value build_on_splat(Builder *b, Value start, Value total) {
  Type tensor = type_of(start);
  Value splat = build_tt_splat(b, with_element(tensor, type_of(total)), total);
  return type_holds_pointers(tensor) ? build_tt_addptr(b, tensor, start, splat)
                                     : build_arith_addi(b, start, splat);
}

// Makes `value` the scalar total, and gives its users the tensor that it stood for.
static void replace_by_total(Arena *arena, Value value, Value start, Type total, bool moves_base) {
  set_type(value, total);
  if (!is_used(value)) return;
  Builder b = builder_after_value(arena, value);
  Value stand_in = build_int(&b, total, 0);
  replace_uses(value, (moves_base ? build_on_moved_base : build_on_splat)(&b, start, stand_in));
  replace_op(defining_op(stand_in), VALUES(value));
}

static Value build_step(Builder *b, Value step, Type total) {
  int64_t number;
  if (is_tensor(type_of(step)) && match_int(step, &number)) return build_int(b, total, number);
  return same(type_of(step), total) ? step : build_arith_extsi(b, total, step);
}

// Gates and scales are wanted in other layouts than the one that they are best copied in.
static bool is_small_vector(Arena *arena, Op loop, Type pointers) {
  return element_count(pointers) <= 2 * team_threads(encoding_team(encoding_of(pointers))) &&
         loop_multiplies(arena, loop);
}

static void carry_as_scalar(Arena *arena, Op loop, int index, bool always) {
  Block body = op_body(loop, 0);
  Op yield = last_op(body);
  Value carried = block_argument(body, index + 1);
  Type type = type_of(carried);
  Values steps = {0};
  if (!(always ? is_tensor(type) : exists(encoding_of(type))) ||
      !find_steps(arena, carried, op_operand(yield, index), &steps))
    return;
  FOR_EACH (step, steps)
    if (element_bits(type_of(*step)) == 1) return;
  int operand = operand_count(loop) - result_count(loop) + index;
  Value start = op_operand(loop, operand), sum = carried;
  bool moves_base = false;
  if (!always && type_holds_pointers(type)) {
    Consumers consumers = {0};
    add_consumers(carried, &consumers);
    moves_base = consumers.addresses >= MANY_ADDRESSES && has_one_base(start);
    if (consumers.count <= 1 && !moves_base && !is_small_vector(arena, loop, type)) return;
  }

  Type total = int_type(type_context(type), element_bits(type));
  Builder b = builder_before(arena, loop);
  set_operand(loop, operand, build_int(&b, total, 0));
  replace_by_total(arena, carried, start, total, moves_base);
  replace_by_total(arena, op_result(loop, index), start, total, moves_base);
  b = builder_before(arena, yield);
  FOR_EACH (step, steps) sum = build_arith_addi(&b, sum, build_step(&b, *step, total));
  set_operand(yield, index, sum);
}

void carry_offsets_as_scalars(Arena *arena, Op module) {
  // An inner loop's result becomes a step of the outer one.
  Ops ops = ops_under_children_first(arena, module);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_SCF_FOR)
      for (int i = 0; i < result_count(*op); i++) carry_as_scalar(arena, *op, i, false);
}

void carry_all_as_scalars(Arena *arena, Op loop) {
  for (int i = 0; i < result_count(loop); i++) carry_as_scalar(arena, loop, i, true);
}
