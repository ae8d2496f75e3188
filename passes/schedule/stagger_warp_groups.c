// In attention each dot waits for the softmax, and the softmax for a dot, so the tensor cores and
// the other units take turns at being idle. This pass cuts such a loop into two phases, and the
// lowering starts one warp group a phase behind the other. Each then multiplies while the other
// does its softmax.
//
//   issue the first dot; copy ahead and read any other tiles; wait for the next iteration's copies
//   barrier
//   copy ahead for the first dot; wait for that dot; the softmax
//   barrier
//   copy ahead for the second dot; issue it, and wait for it
//
// The groups are one barrier apart, so two lie between any access and another that races with it.
#include "analysis/staggering.h"
#include "dialects/ops.h"
#include "dialects/ttg/dot.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/schedule/loop_slice.h"

// Of a thread's registers, for what it reads early.
enum { MAX_READ_BYTES = 32 * 4 };

// A pipelined loop's ops that touch shared memory.
typedef struct Loop {
  Op loop;
  Op arrival; // The wait for this iteration's copies, a ttg.async_wait or a ttng.wait_barrier.
  Op group;   // What makes one group of the copies: their commit, or the ttng.barrier_expect.
  Ops copies, dots;
  Ops reads; // Of other tiles that the softmax needs, such as a bias.
} Loop;

static Value buffer_under(Value view) {
  for (Op op; op_kind(op = defining_op(view)) == OP_TTG_MEMDESC_INDEX ||
              op_kind(op) == OP_TTG_MEMDESC_TRANS;)
    view = op_operand(op, 0);
  return view;
}

static Value copied_buffer(Op copy) {
  return buffer_under(op_kind(copy) == OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL
                          ? ttg_async_copy_global_to_local_result(copy)
                          : ttng_async_tma_copy_global_to_local_result(copy));
}

static bool multiplies(Op dot, Value buffer) {
  return same(buffer_under(op_operand(dot, 0)), buffer) ||
         same(buffer_under(op_operand(dot, 1)), buffer);
}

static bool set_once(Op *place, Op op) {
  bool is_first = !exists(*place);
  *place = op;
  return is_first;
}

static bool is_only_committed(Op op) {
  if (!result_count(op)) return true;
  FOR_USES (use, op_result(op, 0))
    if (op_kind(use_op(use)) != OP_TTG_ASYNC_COMMIT_GROUP) return false;
  return true;
}

// False if the op has no place in the order that --pipeline and --issue-wgmma give a loop.
static bool sort_op(Arena *arena, Loop *found, Op op) {
  bool is_fetching = exists(found->arrival) && !found->dots.count;
  switch (op_kind(op)) {
  case OP_TTG_ASYNC_WAIT:
  case OP_TTNG_WAIT_BARRIER: return set_once(&found->arrival, op);
  case OP_TTG_ASYNC_COMMIT_GROUP:
  case OP_TTNG_BARRIER_EXPECT: return is_fetching && set_once(&found->group, op);
  case OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL:
  case OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL:
    PUSH(arena, found->copies, op);
    // A commit comes after its copies, and the bytes are announced before theirs.
    return is_fetching && is_only_committed(op) && exists(found->group) == !result_count(op);
  case OP_TTG_LOCAL_LOAD:
    PUSH(arena, found->reads, op);
    return found->dots.count == 1 && operand_count(op) == 1;
  case OP_TTNG_WARP_GROUP_DOT:
    PUSH(arena, found->dots, op);
    return op_kind(op_next(op)) == OP_TTNG_WARP_GROUP_DOT_WAIT && ttng_warp_group_dot_is_async(op);
  case OP_TTNG_WARP_GROUP_DOT_WAIT:
    return operand_count(op) == 1 && !ttng_warp_group_dot_wait_pendings(op) &&
           same(only_user(op_operand(op, 0)), op) &&
           same(defining_op(op_operand(op, 0)), op_previous(op));
  default: return keeps_to_its_warp(arena, op);
  }
}

static bool has_spare_slot(const Loop *found) {
  if (op_kind(found->arrival) == OP_TTNG_WAIT_BARRIER)
    return op_kind(found->group) == OP_TTNG_BARRIER_EXPECT;
  // Copies are waited for an iteration before they are read, which two stages do not allow.
  return op_kind(found->group) == OP_TTG_ASYNC_COMMIT_GROUP && !op_is_used(found->group) &&
         !operand_count(found->arrival) && !op_is_used(found->arrival) &&
         ttg_async_wait_num(found->arrival) > 0;
}

static bool match_loop(Arena *arena, Op loop, Loop *found) {
  *found = (Loop){loop};
  FOR_OPS (op, op_body(loop, 0))
    if (!sort_op(arena, found, op)) return false;
  if (found->dots.count != 2 || !exists(found->group) || !has_spare_slot(found)) return false;
  Op first = found->dots.at[0], second = found->dots.at[1];
  FOR_EACH (copy, found->copies)
    if (multiplies(first, copied_buffer(*copy)) && multiplies(second, copied_buffer(*copy)))
      return false;
  Map followers = ops_that_follow_from(arena, first);
  int64_t read_bytes = 0;
  FOR_EACH (read, found->reads) {
    Value buffer = buffer_under(ttg_local_load_src(*read));
    read_bytes += bytes_per_thread(result_type(*read, 0));
    if (multiplies(second, buffer) || multiplies(first, buffer) || read_bytes > MAX_READ_BYTES ||
        value_is_defined_inside(buffer, loop) || set_has(&followers, read->ptr))
      return false;
  }
  return set_has(&followers, second.ptr);
}

// Whether it pays

// What the tensor cores take for one warp group's share of the dot.
static int64_t dot_cycles(Op dot) {
  enum { ROWS = 64, BYTES_PER_CYCLE = 64 };
  int64_t depth_bytes = dot_product(dot).k * scalar_bits(dot_product(dot).a) / 8;
  return element_count(result_type(dot, 0)) / 2 / ROWS * depth_bytes / BYTES_PER_CYCLE;
}

// About one instruction for each element that a thread works on.
static int64_t instructions(Op op) {
  if (!op_is_elementwise(op) && op_kind(op) != OP_TT_REDUCE) return 0;
  Type type = operand_type(op, 0);
  if (encoding_kind(encoding_of(type)) != ENCODING_MMA) return 0;
  Layout layout = layout_of(type);
  return layout_register_count(&layout);
}

// Only one group is in the softmax at a time, so a long one keeps the other group waiting.
static bool is_balanced(const Loop *found) {
  enum { MIN_PERCENT_OF_SOFTMAX = 125 };
  Op first = found->dots.at[0], second = found->dots.at[1];
  int64_t softmax = 0, rest = dot_cycles(first) + dot_cycles(second);
  FOR_OPS (op, op_block(first))
    *(op_is_before(first, op) && op_is_before(op, second) ? &softmax : &rest) += instructions(op);
  return 100 * rest >= MIN_PERCENT_OF_SOFTMAX * softmax;
}

// Rewriting

static void build_barrier(Builder *b) { build_op(b, (OpSpec){op_kind_name(OP_GPU_BARRIER)}); }

// The dot whose operand the copy brings; null for any other tile.
static Op dot_fed_by(const Loop *found, Op copy) {
  FOR_EACH (dot, found->dots)
    if (multiplies(*dot, copied_buffer(copy))) return *dot;
  return NO_OP;
}

// Moves the copies for one dot, or for none, to the builder's place, and adds their tokens.
static Values place_copies(Builder *b, const Loop *found, Op dot, Values tokens) {
  FOR_EACH (copy, found->copies) {
    if (!same(dot_fed_by(found, *copy), dot)) continue;
    move_before(*copy, b->before);
    if (result_count(*copy)) PUSH(b->arena, tokens, op_result(*copy, 0));
  }
  return tokens;
}

static void commit(Builder *b, const Loop *found, Values tokens) {
  if (op_kind(found->arrival) == OP_TTG_ASYNC_WAIT)
    build_ttg_async_commit_group(b, token_type(b->context), tokens);
}

// The loop now commits twice an iteration, and waits an iteration early for all but the second
// dot's half. Empty groups make the same count hold for the copies from before the loop.
static void wait_early(Builder *b, const Loop *found) {
  int groups = ttg_async_wait_num(found->arrival);
  Builder outside = builder_before(b->arena, found->loop);
  build_ttg_async_wait(&outside, token_type(b->context), (Values){0}, groups);
  for (int i = 0; i < groups; i++)
    build_ttg_async_commit_group(&outside, token_type(b->context), (Values){0});
  build_ttg_async_wait(b, token_type(b->context), (Values){0}, 2 * groups - 1);
}

// Moves the op, with what it needs from between the two, before `place`.
static void hoist_above(Op op, Op place) {
  for (int i = 0; i < operand_count(op); i++) {
    Op input = defining_op(op_operand(op, i));
    if (exists(input) && same(op_block(input), op_block(place)) && op_is_before(place, input))
      hoist_above(input, place);
  }
  move_before(op, place);
}

static void stagger(Arena *arena, const Loop *found) {
  Op first = found->dots.at[0], second = found->dots.at[1], loop = found->loop;
  Builder b = builder_after(arena, first);
  bool has_groups = op_kind(found->arrival) == OP_TTG_ASYNC_WAIT;
  Values tokens = place_copies(&b, found, NO_OP, (Values){0});
  FOR_EACH (read, found->reads) hoist_above(*read, b.before);
  if (has_groups) wait_early(&b, found);
  build_barrier(&b);
  commit(&b, found, place_copies(&b, found, first, tokens));
  b = builder_before(arena, second);
  build_barrier(&b);
  // cp.async goes among the dot's steps, and TMA's few instructions after them.
  if (!has_groups) b = builder_after(arena, second);
  commit(&b, found, place_copies(&b, found, second, (Values){0}));

  if (has_groups) {
    erase_op(found->group);
    erase_op(found->arrival);
  } else {
    hoist_above(found->group, found->arrival);
  }
  op_set_attr(loop, STAGGERED_ATTRIBUTE, attr_unit(b.context));
}

static bool stagger_warp_groups(PassRun *run) {
  if (module_num_warps(run->module) != STAGGERED_WARPS) return true;
  Ops ops = ops_under(run->arena, run->module), loops = {0};
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_SCF_FOR) PUSH(run->arena, loops, *op);
  FOR_EACH (loop, loops) {
    Loop found;
    if (match_loop(run->arena, *loop, &found) && is_balanced(&found) &&
        pass_allows_rewrite(run, *loop))
      stagger(run->arena, &found);
  }
  return true;
}

const Pass stagger_warp_groups_pass = {
    .flag = "stagger-warp-groups",
    .summary = "Run one warp group's softmax under the other's dots",
    .description =
        "Applies to a pipelined loop of 8 warps whose first wgmma dot feeds its second, as in "
        "attention, and in which nothing but its copies writes shared memory. With `cp.async` it "
        "needs three "
        "stages. Two barriers cut the loop into a phase that multiplies and a phase that does the "
        "rest, and `ttg.staggered` makes the second warp group run one phase behind the first.",
    .run = stagger_warp_groups,
};
