// In attention each dot waits for the softmax, and the softmax for a dot, so the tensor cores and
// the other units take turns. This pass runs the first dot, and the start of what follows it, one
// iteration ahead. An iteration then has two independent halves, which --issue-wgmma overlaps:
//
//   tensor cores:  next scores        | this iteration's second dot
//   other units:   these exponentials | the next scores' scaling and maximum
#include "dialects/ops.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "passes/gpu/pipeline_schedule.h"
#include "passes/list.h"
#include "utils/rewrite.h"

enum {
  // Smaller blocks share a multiprocessor and overlap with each other; larger lack the registers.
  OVERLAPPED_WARPS = 8,
  // Of a thread's registers, for accumulators. Addresses and the second dot's operand need the
  // rest.
  MAX_ACCUMULATOR_BYTES = 192 * 4,
};

static bool is_for_wgmma(Op op) {
  return op_kind(op) == OP_TT_DOT &&
         encoding_fields(encoding_of(result_type(op, 0))).version == UNIT_WARP_GROUP;
}

static int64_t result_bytes(Op dot) {
  Layout layout = layout_of(result_type(dot, 0));
  return (int64_t)layout_register_count(&layout) * stored_bytes(result_type(dot, 0));
}

static bool only_stages_operand(Op op) {
  return op_kind(op) == OP_TTG_LOCAL_ALLOC || op_kind(op) == OP_TTG_LOCAL_LOAD;
}

// Whether the op, and all that it needs, can be computed for an iteration that may never come.
static bool can_lead(Arena *arena, Op loop, Op dot, Op op) {
  LoopSlice inputs = slice_new(arena, loop);
  slice_add_inputs(&inputs, op);
  if (slice_has_op(&inputs, op)) return false;
  Ops ops = slice_ops(&inputs);
  PUSH(arena, ops, op);
  FOR_EACH (input, ops)
    if (!same(*input, dot) && !only_stages_operand(*input) && !can_run_ahead(arena, *input))
      return false;
  return true;
}

static bool keeps_elements_apart(Op op) {
  return op_is_elementwise(op) || op_kind(op) == OP_TTG_CONVERT_LAYOUT;
}

// The dot's result as far as it has one use, and the reductions of that.
static Fetches leading_values(Arena *arena, Op loop, Op dot) {
  Op last = dot;
  for (Op user; exists(user = only_user(op_result(last, 0))); last = user)
    if (!keeps_elements_apart(user) || result_count(user) != 1 ||
        !same(op_block(user), op_block(dot)) || !can_lead(arena, loop, dot, user))
      break;
  Fetches fetches = {0};
  PUSH(arena, fetches, (Fetch){last});
  for (Op op = last; exists(op); op = op_next(op))
    if (op_kind(op) == OP_TT_REDUCE && operand_count(op) == 1 &&
        same(op_operand(op, 0), op_result(last, 0)) && can_lead(arena, loop, dot, op))
      PUSH(arena, fetches, (Fetch){op});
  return fetches;
}

// The first of a loop's two dots, if it feeds the second and gains from leading; else null.
static Op dot_to_lead(Arena *arena, Op loop) {
  Ops dots = {0};
  FOR_OPS (op, op_body(loop, 0)) {
    if (op_may_write_memory(op) && !only_stages_operand(op)) return NO_OP;
    if (op_kind(op) == OP_TT_DOT) PUSH(arena, dots, op);
  }
  if (dots.count != 2 || !is_for_wgmma(dots.at[0]) || !is_for_wgmma(dots.at[1]) ||
      2 * result_bytes(dots.at[0]) + result_bytes(dots.at[1]) > MAX_ACCUMULATOR_BYTES)
    return NO_OP;
  Op first = dots.at[0];
  Map followers = ops_that_follow_from(arena, first);
  return set_has(&followers, dots.at[1].ptr) && can_lead(arena, loop, first, first) ? first : NO_OP;
}

static bool overlap_dots(PassRun *run) {
  if (module_num_warps(run->module) != OVERLAPPED_WARPS || run->num_stages < 2) return true;
  Ops ops = ops_under_children_first(run->arena, run->module), loops = {0};
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_SCF_FOR) PUSH(run->arena, loops, *op);
  bool changed = false;
  FOR_EACH (loop, loops) {
    Op dot = dot_to_lead(run->arena, *loop);
    if (!exists(dot) || !pass_allows_rewrite(run, *loop)) continue;
    Schedule schedule = {*loop, ROUTE_REGISTERS, .stages = 2,
                         .fetches = leading_values(run->arena, *loop, dot)};
    expand_schedule(run->arena, &schedule);
    changed = true;
  }
  if (changed) erase_dead_ops(run->arena, run->module);
  return true;
}

const Pass overlap_dots_pass = {
    .flag = "overlap-dots",
    .summary = "Compute the first of two chained dots an iteration ahead",
    .description =
        "In a loop of 8 warps whose first wgmma dot feeds its second, as in attention, the first "
        "dot and the elementwise ops and reductions right after it move one iteration ahead, if "
        "the registers suffice. The tensor cores then work while the softmax runs.",
    .uses = USES_NUM_STAGES,
    .run = overlap_dots,
};
