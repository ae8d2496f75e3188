// Moves the body of each function that is called in only one place to that place:
//
//   tt.func @k(%x) { %y = tt.call @f(%x) ... }
//   tt.func private @f(%a) { %b = arith.negf %a      =>    tt.func @k(%x) { %b = arith.negf %x ...
//   }
//                            tt.return %b }
//
// --inline works from the innermost call outwards, and copies and simplifies each body again at
// every level, so n nested calls cost it n * n. Working inwards moves each op once.
//
// Functions that each call the next twice would double at every level. Where that gets out of hand,
// some are marked noinline.
#include "dialects/ops.h"
#include "ir/attrs.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "utils/bits.h"

#include <string.h>

// TUNING: a call is slow, so everything is inlined up to a size that takes a second to reach PTX.
// Beyond that, copies add at most so many ops for each op of the input.
enum { MOST_COPIED_OPS = 1 << 15, FRUGAL_GROWTH = 16 };

typedef struct Callee {
  Op function;
  int calls;
  int64_t size; // With what it inlines; 0 until that is known.
} Callee;

// By the function's name, which MLIR interns.
static Map count_calls(Arena *arena, Op module) {
  Map callees = {.arena = arena};
  FOR_OPS (op, op_body(module, 0))
    if (op_kind(op) == OP_TT_FUNC)
      map_put(&callees, tt_func_sym_name(op), arena_copy(arena, &(Callee){op}, 1, sizeof(Callee)));
  Ops ops = ops_under(arena, module);
  FOR_EACH (op, ops) {
    Callee *callee = op_kind(*op) == OP_TT_CALL ? map_get(&callees, tt_call_callee(*op)) : NULL;
    if (callee) callee->calls++;
  }
  return callees;
}

static bool is_noinline(Op function) { return attr_int_or(op_attr(function, "noinline"), 0); }

// Gives the ops that inlining adds in this function and in those it calls, if they are met first
// here. With a `run`, it keeps that in proportion.
static int64_t measure(Arena *arena, const Map *callees, Callee *caller, PassRun *run) {
  if (caller->size) return 0;
  Ops ops = ops_under(arena, caller->function);
  int64_t copied = 0, size = caller->size = ops.count + 1;
  FOR_EACH (op, ops) {
    Callee *callee = op_kind(*op) == OP_TT_CALL ? map_get(callees, tt_call_callee(*op)) : NULL;
    if (!callee) continue;
    copied += measure(arena, callees, callee, run);
    if (!is_noinline(callee->function)) size += callee->size;
  }
  caller->size = MIN(size, INT32_MAX);
  int64_t copies = MIN(MAX(caller->calls - 1, 0) * caller->size, INT32_MAX);
  if (run && copies > FRUGAL_GROWTH * ((int64_t)ops.count + caller->calls) &&
      pass_allows_rewrite(run, caller->function))
    op_set_attr(caller->function, "noinline", attr_bool(run->context, true));
  return copied + (is_noinline(caller->function) ? 0 : copies);
}

static int64_t measure_all(Arena *arena, Op module, PassRun *run) {
  Map callees = count_calls(arena, module);
  int64_t copied = 0;
  FOR_OPS (op, op_body(module, 0))
    if (op_kind(op) == OP_TT_FUNC)
      copied += measure(arena, &callees, map_get(&callees, tt_func_sym_name(op)), run);
  return copied;
}

// If the first block returns, any others cannot be reached.
static bool is_movable(const Callee *callee) {
  if (!callee || callee->calls != 1) return false;
  Op function = callee->function, exit = last_op(op_body(function, 0));
  const char *visibility = tt_func_sym_visibility(function);
  return visibility && !strcmp(visibility, "private") && exists(exit) &&
         op_kind(exit) == OP_TT_RETURN && !is_noinline(function);
}

static void push_calls(Arena *arena, Op function, Ops *calls) {
  Ops ops = ops_under(arena, function);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TT_CALL) PUSH(arena, *calls, *op);
}

// Leaves the function with only blocks that were never reached, which may use the moved values.
static void move_body(Arena *arena, Op function, Op call) {
  Ops ops = ops_under(arena, function);
  FOR_EACH (op, ops)
    mlirOperationSetLocation(*op, mlirLocationCallSiteGet(op_loc(*op), op_loc(call)));
  Block body = op_body(function, 0);
  for (int i = 0; i < argument_count(body); i++)
    replace_uses(block_argument(body, i), op_operand(call, i));
  Op exit = last_op(body);
  FOR_OPS (op, body)
    if (!same(op, exit)) move_before(op, call);
  replace_op(call, op_operands(arena, exit));
}

static bool inline_single_calls(PassRun *run) {
  Arena *arena = run->arena;
  if (measure_all(arena, run->module, NULL) > MOST_COPIED_OPS) measure_all(arena, run->module, run);
  Map callees = count_calls(arena, run->module);
  Ops calls = {0}, emptied = {0};
  FOR_OPS (op, op_body(run->module, 0))
    if (op_kind(op) == OP_TT_FUNC && !is_movable(map_get(&callees, tt_func_sym_name(op))))
      push_calls(arena, op, &calls);
  for (int i = 0; i < calls.count; i++) {
    Op call = calls.at[i];
    const Callee *callee = map_get(&callees, tt_call_callee(call));
    if (!is_movable(callee)) continue;
    push_calls(arena, callee->function, &calls);
    if (!pass_allows_rewrite(run, call)) continue;
    move_body(arena, callee->function, call);
    PUSH(arena, emptied, callee->function);
  }
  FOR_EACH (function, emptied) erase_op(*function);
  return true;
}

const Pass inline_single_calls_pass = {
    .flag = "inline-single-calls",
    .summary = "Inline the functions that are called once",
    .description = "Moves the body of a private function that has one call and one exit to that "
                   "call, in time that grows only with the module. `--inline` takes the rest. If "
                   "that would copy over 32,768 ops, the functions that are copied most are first "
                   "marked `noinline`.",
    .run = inline_single_calls,
};
