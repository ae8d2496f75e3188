// --issue-wgmma turns a tt.dot that loads its operands from suitable buffers into a
// ttng.warp_group_dot that reads them there, and a wait.
//
// A loop that only accumulates with one such dot then waits for the dot before, not for this one:
//
//   wait for this iteration's copies
//   issue this iteration's dot
//   wait for the last iteration's dot
//   copy into the slots that it read
#include "analysis/scratch.h"
#include "dialects/ops.h"
#include "dialects/ttg/dot.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/schedule/loop_slice.h"

// The buffer that the operand was loaded from, if it holds the same at the dot; else the operand.
static Value buffer_behind(Op dot, int index) {
  Value operand = op_operand(dot, index);
  Op load = defined_by(operand, OP_TTG_LOCAL_LOAD);
  if (!exists(load)) return operand;
  Value buffer = ttg_local_load_src(load);
  if (!same(op_block(load), op_block(dot))) return operand;
  for (Op op = load; memdesc_of(type_of(buffer)).is_mutable && !same(op, dot); op = op_next(op))
    if (op_may_write_memory(op) && op_kind(op) != OP_TTG_LOCAL_ALLOC) return operand;
  return buffer;
}

static void wait_before_use(Builder *b, Value sum) {
  Op wait = build_ttng_warp_group_dot_wait(b, TYPES(type_of(sum)), VALUES(sum), 0);
  replace_uses(sum, op_result(wait, 0));
  set_operand(wait, 0, sum);
}

// Returns the new dot, or null if this one stays.
static Op issue(const PassRun *run, Op dot) {
  Value left = buffer_behind(dot, 0), right = buffer_behind(dot, 1);
  if (!is_memdesc(type_of(right))) return NO_OP;
  if (wgmma_problem(dot, type_of(left), type_of(right), run->target)) left = tt_dot_a(dot);
  if (wgmma_problem(dot, type_of(left), type_of(right), run->target)) return NO_OP;
  const MultiplyRow *row = multiply_row(run->target, UNIT_WARP_GROUP, dot_product(dot));
  if (needs_precise_sums(dot, row) || !pass_allows_rewrite(run, dot)) return NO_OP;

  Builder b = builder_before(run->arena, dot);
  Value sum =
      build_ttng_warp_group_dot(&b, result_type(dot, 0), left, right, tt_dot_c(dot), NO_VALUE);
  Op issued = defining_op(sum);
  ttng_warp_group_dot_set_input_precision(issued, tt_dot_input_precision(dot));
  ttng_warp_group_dot_set_max_num_imprecise_acc(issued, tt_dot_max_num_imprecise_acc(dot));
  // One that adds its parts in f32 has to wait for each.
  bool is_async = !imprecise_depth(issued, row);
  ttng_warp_group_dot_set_is_async(issued, is_async);
  replace_uses(op_result(dot, 0), sum);
  if (is_async) wait_before_use(&b, sum);
  erase_op(dot);
  return issued;
}

// Moves the tt.trans that ends a loop's body to after the loop, whose result `value` is.
static void transpose_result(Op trans, Value value) {
  set_type(value, operand_type(trans, 0));
  replace_uses(op_result(trans, 0), op_operand(trans, 0));
  move_after(trans, defining_op(value));
  replace_uses(value, op_result(trans, 0));
  set_operand(trans, 0, value);
}

// A loop that accumulates a transposed product carries it as it is computed, and the transposes
// move out. A zero start stays a constant.
static void carry_untransposed(Arena *arena, Op dot) {
  Op in = defined_by(ttng_warp_group_dot_c(dot), OP_TT_TRANS);
  Op out = only_user(op_result(op_next(dot), 0));
  if (!exists(in) || op_kind(out) != OP_TT_TRANS || !same(only_user(op_result(in, 0)), dot) ||
      !same(tt_trans_order(in), tt_trans_order(out)))
    return;
  Value argument = tt_trans_src(in);
  int position = accumulator_position(argument, op_result(out, 0));
  if (position < 0 || !same(op_block(dot), op_block(in))) return;
  Op loop = op_parent(in);
  Type type = result_type(in, 0);
  int initial = operand_count(loop) - result_count(loop) + position;
  Builder b = builder_before(arena, loop);
  Value start = op_operand(loop, initial);
  Attr uniform = uniform_constant(start);
  set_operand(loop, initial,
              exists(uniform) ? build_constant(&b, type, uniform)
                              : build_tt_trans(&b, type, start, tt_trans_order(in)));
  set_type(argument, type);
  replace_op(in, VALUES(argument));
  transpose_result(out, op_result(loop, position));
}

static void skip_zero_accumulator(Arena *arena, Op dot, int position) {
  Op loop = op_parent(dot);
  if (!is_zero_constant(scf_for_init_args(arena, loop).at[position])) return;
  Builder b = builder_before(arena, dot);
  Value later = build_arith_cmpi(&b, int_type(b.context, 1), block_argument(op_body(loop, 0), 0),
                                 scf_for_lower_bound(loop), CMPI_NE);
  set_operands(dot, values_concat(arena, op_operands(arena, dot), VALUES(later)));
}

// Whether the op starts a copy into a slot, or goes with one that does.
static bool is_fetch(Op op) {
  switch (op_kind(op)) {
  case OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL:
  case OP_TTG_ASYNC_COMMIT_GROUP:
  case OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL:
  case OP_TTNG_BARRIER_EXPECT: return true;
  default: return false;
  }
}

static bool is_wait_for_fetch(Op op) {
  return op_kind(op) == OP_TTG_ASYNC_WAIT || op_kind(op) == OP_TTNG_WAIT_BARRIER;
}

// Fetches can go after the dot if they come after every wait, and only other fetches use them.
static bool can_delay_fetches(Op dot) {
  bool fetched = false;
  FOR_OPS (op, op_block(dot)) {
    if (is_wait_for_fetch(op) && fetched) return false;
    if (!is_fetch(op)) {
      bool harmless = same(op, dot) || same(op, op_next(dot)) || is_wait_for_fetch(op) ||
                      op_is_terminator(op) || !op_may_write_memory(op);
      if (!harmless || op_kind(op) == OP_TTG_LOCAL_ALLOC) return false;
      continue;
    }
    // One after the dot may be refilling the very slot that the dot reads.
    if (op_is_before(dot, op)) return false;
    fetched = true;
    if (result_count(op))
      FOR_USES (use, op_result(op, 0))
        if (!is_fetch(use_op(use))) return false;
  }
  return true;
}

// Whether a running dot can go on while the op runs.
static bool leaves_dot_alone(Op op, Value sum) {
  if (op_uses(op, sum)) return false;
  switch (op_kind(op)) {
  case OP_TTG_ASYNC_WAIT:
  case OP_TTNG_INIT_BARRIER:
  case OP_TTNG_INVAL_BARRIER:
  case OP_TTNG_BARRIER_EXPECT: return true;
  default:
    return op_has_no_effects(op) && !op_is_terminator(op) && !region_count(op) &&
           op_kind(op) != OP_TT_DOT && !scratch_bytes(op);
  }
}

static void leave_in_flight(Arena *arena, Op dot, int position) {
  Op wait = op_next(dot), last = wait;
  ttng_warp_group_dot_wait_set_pendings(wait, 1);
  FOR_OPS (op, op_block(dot)) {
    if (same(op, dot)) break;
    if (!is_fetch(op)) continue;
    move_after(op, last);
    last = op;
  }
  // A persistent loop's next addresses are then computed under the last dot.
  Value total = op_result(op_parent(dot), position);
  Op place = op_next(op_parent(dot));
  while (leaves_dot_alone(place, total)) place = op_next(place);
  Builder after = builder_before(arena, place);
  wait_before_use(&after, total);
}

// If the block's next dot does not need this one's result, waits for this one only after that one
// has been issued, and does the work that needs the result while that one runs.
static void overlap_with_next(Arena *arena, Op dot) {
  Op wait = op_next(dot), next = op_next(wait);
  Map followers = ops_that_follow_from(arena, wait);
  Ops delayed = {0};
  for (; exists(next) && op_kind(next) != OP_TTNG_WARP_GROUP_DOT; next = op_next(next)) {
    bool follows = set_has(&followers, next.ptr);
    if (follows ? !op_has_no_effects(next) : op_may_write_memory(next)) return;
    if (follows) PUSH(arena, delayed, next);
  }
  if (!exists(next) || set_has(&followers, next.ptr) || !ttng_warp_group_dot_is_async(next)) return;
  ttng_warp_group_dot_wait_set_pendings(wait, 1);
  while (delayed.count) move_after(POP(delayed), next);
  move_after(wait, next);
}

static bool is_followed_by_own_wait(Op dot) {
  Op wait = op_next(dot);
  return op_kind(wait) == OP_TTNG_WARP_GROUP_DOT_WAIT &&
         same(op_operand(wait, 0), op_result(dot, 0));
}

static bool issue_wgmma(PassRun *run) {
  Ops ops = ops_under(run->arena, run->module), issued = {0};
  FOR_EACH (op, ops) {
    Op dot = op_kind(*op) == OP_TT_DOT ? issue(run, *op) : NO_OP;
    if (exists(dot)) PUSH(run->arena, issued, dot);
  }
  if (issued.count) erase_dead_ops(run->arena, run->module);
  FOR_EACH (dot, issued) {
    if (!is_followed_by_own_wait(*dot)) continue;
    carry_untransposed(run->arena, *dot);
    int position = accumulator_position(ttng_warp_group_dot_c(*dot), op_result(op_next(*dot), 0));
    overlap_with_next(run->arena, *dot);
    if (position < 0) continue;
    skip_zero_accumulator(run->arena, *dot, position);
    // Registers of A could not be written again while the last iteration's dot reads them.
    if (is_memdesc(operand_type(*dot, 0)) && can_delay_fetches(*dot))
      leave_in_flight(run->arena, *dot, position);
  }
  return true;
}

const Pass issue_wgmma_pass = {
    .flag = "issue-wgmma",
    .summary = "Run dots on Hopper's wgmma, asynchronously",
    .description =
        "On sm_90a, a `tt.dot` in a version 3 mma layout whose operand B is loaded from an "
        "`nvmma_shared` buffer becomes a `ttng.warp_group_dot` and its wait. Where a loop only "
        "accumulates with it, the first iteration skips a zero accumulator, and each dot stays in "
        "flight until the next has been issued. Work on one dot's result is put under the next dot "
        "if that does not need it. A dot that stays runs on `mma.sync`.",
    .uses = USES_TARGET,
    .run = issue_wgmma,
};
