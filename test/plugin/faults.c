// Passes that are wrong on purpose, and a few that only look wrong, to test what finds bad passes.
// Each rewrites the ops of some names; with only=N, it spoils just the Nth.
#include "include/tt-opt/plugin.h"
#include "ir/rewrite.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/Diagnostics.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

// `b` builds before the op. False fails the pass.
typedef bool Plant(Builder *b, Op op);

static Value build_binary(Builder *b, const char *name, Value x, Value y) {
  return build_value(b, (OpSpec){name, TYPES(type_of(x)), VALUES(x, y)});
}

static bool replace_value(Op op, Value with) {
  replace_uses(op_result(op, 0), with);
  erase_op(op);
  return true;
}

// Answers

static bool wrong_operand(Builder *b, Op op) {
  (void)b;
  set_operand(op, 1, op_operand(op, 0));
  return true;
}

static bool swap_operands(Builder *b, Op op) {
  (void)b;
  set_operands(op, VALUES(op_operand(op, 1), op_operand(op, 0)));
  return true;
}

static bool drop_dot(Builder *b, Op op) { return (void)b, replace_value(op, op_operand(op, 2)); }

static bool drop_accumulator(Builder *b, Op op) {
  set_operand(op, 2, build_number(b, result_type(op, 0), 0));
  return true;
}

// Zeroes the last row of B, and so one of the K terms of each sum.
static bool drop_term(Builder *b, Op op) {
  Type type = operand_type(op, 1);
  int64_t count = element_count(type);
  Attr *factors = NEW(b->arena, Attr, count);
  for (int64_t i = 0; i < count; i++)
    factors[i] = attr_float(element_type(type), i < count - dim_size(type, rank_of(type) - 1));
  Attr value = mlirDenseElementsAttrGet(type, count, factors);
  Value mask =
      build_value(b, (OpSpec){"arith.constant", TYPES(type), .attrs = ATTRS({"value", value})});
  set_operand(op, 1, build_binary(b, "arith.mulf", op_operand(op, 1), mask));
  return true;
}

static bool short_loop(Builder *b, Op op) {
  set_operand(op, 1, build_binary(b, "arith.subi", op_operand(op, 1), op_operand(op, 2)));
  return true;
}

static bool endless_loop(Builder *b, Op op) {
  set_operand(op, 2, build_binary(b, "arith.subi", op_operand(op, 2), op_operand(op, 2)));
  return true;
}

static bool drop_op(Builder *b, Op op) {
  (void)b;
  erase_op(op);
  return true;
}

static bool drop_mask(Builder *b, Op op) {
  if (operand_count(op) > 2) set_operand(op, 2, build_int(b, operand_type(op, 2), 1));
  return true;
}

static bool lose_precision(Builder *b, Op op) {
  Type type = operand_type(op, 0);
  if (scalar_of(type) != SCALAR_F32) return true;
  Type narrow = with_element(type, scalar_type(b->context, SCALAR_BF16));
  Value rounded =
      build_value(b, (OpSpec){"arith.truncf", TYPES(narrow), VALUES(op_operand(op, 0))});
  set_operand(op, 0, build_value(b, (OpSpec){"arith.extf", TYPES(type), VALUES(rounded)}));
  return true;
}

static bool subtract_in_llvm(Builder *b, Op op) {
  return replace_value(op, build_binary(b, "llvm.fsub", op_operand(op, 0), op_operand(op, 1)));
}

// Shared memory

static bool drop_wait(Builder *b, Op op) {
  enum { MORE_THAN_ANY_PIPELINE = 64 };
  op_set_attr(op, "num", attr_i32(b->context, MORE_THAN_ANY_PIPELINE));
  return true;
}

static bool overlap_buffers(Builder *b, Op op) {
  if (exists(op_attr(op, "allocation.offset")))
    op_set_attr(op, "allocation.offset", attr_i32(b->context, 0));
  return true;
}

// The compiler itself

static bool crash(Builder *b, Op op) { return (void)b, (void)op, raise(SIGSEGV) == 0; }

static bool hang(Builder *b, Op op) {
  (void)b, (void)op;
  for (volatile bool for_ever = true; for_ever;) continue;
  return true;
}

static bool give_up(Builder *b, Op op) {
  mlirEmitError(op_loc(op), "this op is beyond <b>me</b>");
  return (void)b, false;
}

static bool break_types(Builder *b, Op op) {
  set_type(op_result(op, 0), with_element(result_type(op, 0), int_type(b->context, 1)));
  return true;
}

// Changes that the IR allows

static bool fuse(Builder *b, Op op) {
  Op product = defining_op(op_operand(op, 0));
  if (!exists(product) || strcmp(op_name(product), "arith.mulf") != 0) return true;
  Values operands = VALUES(op_operand(product, 0), op_operand(product, 1), op_operand(op, 1));
  return replace_value(op,
                       build_value(b, (OpSpec){"math.fma", TYPES(result_type(op, 0)), operands}));
}

static bool fill_masked(Builder *b, Op op) {
  if (operand_count(op) != 2) return true;
  Values operands =
      VALUES(op_operand(op, 0), op_operand(op, 1), build_number(b, result_type(op, 0), 1));
  Attr segments = attr_i32_array(b->context, (int32_t[]){1, 1, 1}, operands.count);
  return replace_value(op, build_value(b, (OpSpec){"tt.load", TYPES(result_type(op, 0)), operands,
                                                   ATTRS({"operandSegmentSizes", segments})}));
}

static bool untruncate(Builder *b, Op op) {
  enum { IEEE = 2 };
  op_set_attr(op, "inputPrecision", attr_i32(b->context, IEEE));
  return true;
}

// `names` has a space on both sides of each.
static bool plant_all(const TtPassRun *run, const char *names, Plant *plant) {
  Arena arena = {0};
  Ops ops = ops_under(&arena, run->module);
  long long only = strtoll(run->option(run, "only"), NULL, 10);
  bool succeeded = true;
  for (int i = 0, number = 0; i < ops.count && succeeded; i++) {
    if (!strstr(names, arena_format(&arena, " %s ", op_name(ops.at[i])))) continue;
    Builder b = builder_before(&arena, ops.at[i]);
    number++;
    if (run->allows_rewrite(run, ops.at[i]) && (!only || only == number))
      succeeded = plant(&b, ops.at[i]);
  }
  arena_free(&arena);
  return succeeded;
}

#define PLANTS(PLANT)                                                                              \
  PLANT(wrong_operand, "fault-wrong-operand", "arith.addf arith.subf arith.mulf", wrong_operand)   \
  PLANT(swapped, "fault-swap-operands", "arith.subf arith.divf", swap_operands)                    \
  PLANT(drop_dot, "fault-drop-dot", "tt.dot", drop_dot)                                            \
  PLANT(drop_accumulator, "fault-drop-accumulator", "tt.dot", drop_accumulator)                    \
  PLANT(drop_term, "fault-drop-term", "tt.dot", drop_term)                                         \
  PLANT(short_loop, "fault-short-loop", "scf.for", short_loop)                                     \
  PLANT(endless_loop, "fault-endless-loop", "scf.for", endless_loop)                               \
  PLANT(drop_store, "fault-drop-store", "tt.store", drop_op)                                       \
  PLANT(drop_mask, "fault-drop-mask", "tt.store", drop_mask)                                       \
  PLANT(lose_precision, "fault-lose-precision", "arith.addf arith.subf", lose_precision)           \
  PLANT(drop_wait, "fault-drop-wait", "ttg.async_wait", drop_wait)                                 \
  PLANT(overlap, "fault-overlap-buffers", "ttg.local_alloc", overlap_buffers)                      \
  PLANT(drop_barrier, "fault-drop-barrier", "gpu.barrier", drop_op)                                \
  PLANT(subtract, "fault-subtract-in-llvm", "llvm.fadd", subtract_in_llvm)                         \
  PLANT(crash, "fault-crash", "tt.dot", crash)                                                     \
  PLANT(hang, "fault-hang", "tt.dot", hang)                                                        \
  PLANT(give_up, "fault-give-up", "tt.dot", give_up)                                               \
  PLANT(break_types, "fault-break-types", "tt.dot", break_types)                                   \
  PLANT(commute, "harmless-commute", "arith.addf arith.mulf tt.cat", swap_operands)                \
  PLANT(fuse, "harmless-fuse", "arith.addf", fuse)                                                 \
  PLANT(fill, "harmless-fill-masked", "tt.load", fill_masked)                                      \
  PLANT(untruncate, "harmless-ieee-dot", "tt.dot", untruncate)

#define DEFINE_PASS(name, flag, ops, plant)                                                        \
  static bool run_##name(const TtPassRun *run) { return plant_all(run, " " ops " ", plant); }
PLANTS(DEFINE_PASS)

#define LIST_PASS(name, flag, ops, plant)                                                          \
  {flag, "A test of tt-bisect", run_##name, {{"only", "0", "Change only this op, from 1"}}},
static const TtPass passes[] = {PLANTS(LIST_PASS)};
TT_PLUGIN(passes)
