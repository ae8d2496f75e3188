// --issue-wgmma turns a tt.dot that loads its operands from suitable buffers into a
// ttng.warp_group_dot that reads them there:
//
//   %b = ttg.local_load %buffer          %running = ttng.warp_group_dot %a, %buffer, %c
//   %sum = tt.dot %a, %b, %c       ->    %sum = ttng.warp_group_dot_wait %running
//
// Where a loop's schedule has placed the wait already, that one serves.
#include "analysis/pressure.h"
#include "analysis/scratch.h"
#include "analysis/staggering.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "passes/dot/head_start.h"
#include "passes/list.h"
#include "passes/loops.h"
#include "passes/schedule/loop_slice.h"
#include "passes/schedule/wgmma.h"

typedef struct Issued {
  Op dot, wait;
  bool is_scheduled; // Whether the wait was there before.
} Issued;

// Whether the loop hands the sum on, and a wait is the first to get it both there and after the
// end.
static bool is_awaited_next_trip(Value sum) {
  Op yield = only_user(sum), loop = block_parent(value_block(sum));
  if (op_kind(loop) != OP_SCF_FOR || !same(yield, last_op(value_block(sum)))) return false;
  int position = use_index(first_use(sum));
  Op inside = only_user(block_argument(op_body(loop, 0), position + 1));
  Op after = only_user(op_result(loop, position));
  return op_kind(inside) == OP_TTNG_WARP_GROUP_DOT_WAIT && same(op_parent(inside), loop) &&
         op_kind(after) == OP_TTNG_WARP_GROUP_DOT_WAIT && same(after, op_next(loop)) &&
         !ttng_warp_group_dot_wait_pendings(inside) && !ttng_warp_group_dot_wait_pendings(after);
}

// The wait is null if the dot stays, needs none, or has one in the loop's next trip.
static Issued issue(const PassRun *run, Op dot) {
  WgmmaForm form = wgmma_form(dot, run->target);
  if (!exists(form.right) || !pass_allows_rewrite(run, dot)) return (Issued){0};
  Builder b = builder_before(run->arena, dot);
  Value sum = build_ttng_warp_group_dot(&b, result_type(dot, 0), form.left, form.right,
                                        tt_dot_c(dot), NO_VALUE);
  Issued issued = {defining_op(sum), only_user(op_result(dot, 0))};
  ttng_warp_group_dot_set_input_precision(issued.dot, tt_dot_input_precision(dot));
  ttng_warp_group_dot_set_max_num_imprecise_acc(issued.dot, tt_dot_max_num_imprecise_acc(dot));
  ttng_warp_group_dot_set_is_async(issued.dot, form.is_async);
  replace_uses(op_result(dot, 0), sum);
  issued.is_scheduled =
      op_kind(issued.wait) == OP_TTNG_WARP_GROUP_DOT_WAIT && operand_count(issued.wait) == 1;
  if (!issued.is_scheduled)
    issued.wait = form.is_async && !is_awaited_next_trip(sum) ? wait_before_use(&b, sum) : NO_OP;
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
static void carry_untransposed(Arena *arena, Op dot, Op wait) {
  Op in = defined_by(ttng_warp_group_dot_c(dot), OP_TT_TRANS);
  Op out = only_user(op_result(wait, 0));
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
  Value later = build_is_later_trip(&b, loop);
  set_operands(dot, values_concat(arena, op_operands(arena, dot), VALUES(later)));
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

// A persistent loop's next addresses are then computed under the last dot.
static void delay_final_wait(Value total) {
  Op wait = only_user(total);
  if (op_kind(wait) != OP_TTNG_WARP_GROUP_DOT_WAIT || operand_count(wait) != 1) return;
  Op place = op_next(wait);
  while (leaves_dot_alone(place, op_result(wait, 0))) place = op_next(place);
  move_before(wait, place);
}

// If the block's next dot does not need this one's result, waits for this one only after that one
// has been issued, and does the work that needs the result while that one runs.
static void overlap_with_next(Arena *arena, Op wait) {
  Op next = op_next(wait);
  Map followers = ops_that_follow_from(arena, wait);
  Ops delayed = {0};
  for (; exists(next) && op_kind(next) != OP_TTNG_WARP_GROUP_DOT; next = op_next(next)) {
    bool follows = set_has(&followers, next.ptr);
    if (follows ? !op_has_no_effects(next) : op_may_write_memory(next)) return;
    // The dot's buffers would be live beside that scratch, and nothing has left room for both.
    if (!follows && scratch_bytes(next)) return;
    if (follows) PUSH(arena, delayed, next);
  }
  if (!exists(next) || set_has(&followers, next.ptr) || !ttng_warp_group_dot_is_async(next)) return;
  ttng_warp_group_dot_wait_set_pendings(wait, 1);
  while (delayed.count) move_after(POP(delayed), next);
  move_after(wait, next);
}

// TUNING: a row of 128 sums and a column. On an H200, loops with such scales or biases gained 5 to
// 8%, while whole tiles made as many spill.
enum { MOST_REGISTERS_READ_EARLY = 40 };

// The vectors that go with a dot's result are read while it runs. If no other dot follows to keep
// the tensor cores busy, they are read before it, where they do not slow its own reads.
static void read_vectors_early(Issued issued, bool is_only_dot) {
  Op place = issued.wait, before = op_previous(place);
  while (op_has_no_effects(before) && !same(before, issued.dot)) before = op_previous(before);
  if (is_only_dot && same(before, issued.dot)) place = issued.dot;
  int64_t spare = MOST_REGISTERS_READ_EARLY;
  for (Op op = op_next(issued.wait), next; !op_is_terminator(op); op = next) {
    next = op_next(op);
    if (op_kind(op) != OP_TTG_LOCAL_LOAD) {
      if (!op_has_no_effects(op) || scratch_bytes(op) || op_kind(op) == OP_TT_DOT) return;
      continue;
    }
    Type type = result_type(op, 0);
    if (rank_of(type) != 1 || registers_for(type) > spare || operand_count(op) != 1 ||
        !value_dominates(op_operand(op, 0), place))
      continue;
    spare -= registers_for(type);
    move_before(op, place);
  }
}

static bool is_only_dot_in_block(Op dot) {
  FOR_OPS (op, op_block(dot))
    if (is_multiply(op) && !same(op, dot)) return false;
  return true;
}

static void tidy_around(Arena *arena, Issued issued) {
  carry_untransposed(arena, issued.dot, issued.wait);
  int position = accumulator_position(ttng_warp_group_dot_c(issued.dot), op_result(issued.wait, 0));
  if (!issued.is_scheduled) overlap_with_next(arena, issued.wait);
  Op holder = op_parent(issued.dot);
  if (op_kind(holder) == OP_SCF_FOR && same(op_parent(issued.wait), holder) &&
      !is_staggered(holder))
    read_vectors_early(issued, is_only_dot_in_block(issued.dot));
  if (position < 0) return;
  skip_zero_accumulator(arena, issued.dot, position);
  delay_final_wait(op_result(op_parent(issued.dot), position));
}

static bool issue_wgmma(PassRun *run) {
  if (!pass_call(run, &expand_schedule_pass)) return false;
  if (!target_has(run->target, FEATURE_WGMMA)) return true;
  Ops ops = ops_under(run->arena, run->module);
  VEC(Issued) all = {0};
  FOR_EACH (op, ops) {
    Issued issued = issue(run, *op);
    if (exists(issued.dot)) PUSH(run->arena, all, issued);
  }
  if (all.count) erase_dead_ops(run->arena, run->module);
  FOR_EACH (issued, all)
    if (exists(issued->wait)) tidy_around(run->arena, *issued);
  return true;
}

const Pass issue_wgmma_pass = {
    .flag = "issue-wgmma",
    .summary = "Run dots on Hopper's wgmma, asynchronously",
    .description =
        "On sm_90a, a `tt.dot` in a version 3 mma layout whose operand B is loaded from an "
        "`nvmma_shared` buffer becomes a `ttng.warp_group_dot`, with a wait unless a schedule has "
        "given it one. Where a loop only accumulates with it, the first iteration skips a zero "
        "accumulator. Work on one dot's result is put under the next dot if that does not need it, "
        "and in a loop the vectors that go with a result are read before it is waited for. "
        "A dot that stays runs on `mma.sync`.",
    .uses = USES_TARGET,
    .run = issue_wgmma,
};
