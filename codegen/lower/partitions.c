// A kernel with forks is two programs, which meet at a barrier of the whole block:
//
//   default warps                        workers
//   ...                                  loop:
//   send the captures
//   barrier, naming fork k                 k = barrier; exit if it names none
//   take the region's registers            take the partition's registers
//   the default region                     receive the captures; this warp's partition of fork k
//   barrier                                barrier
//   take the registers back                give the registers back
//   ...
//   barrier, naming none
//
// The barrier counts the threads that vote, so naming a fork takes no memory. Where one fork is
// sure to run exactly once, the workers need no loop.
#include "codegen/lower/partitions.h"

#include "analysis/peers.h"
#include "codegen/lower/captures.h"
#include "utils/bits.h"

typedef struct Workers {
  Ops forks; // Numbered from 1.
  bool loop;
  Block start;
} Workers;

// An increase waits until other warps have given up enough.
static void emit_budget_change(Emitter *e, int from, int to) {
  if (!e->plan.launch_registers || from == to) return;
  emit(e, (Instruction){to > from ? NVVM_SETMAXNREG_INC : NVVM_SETMAXNREG_DEC,
                        .operands = VALUES(emit_i32(e, to))});
}

static void emit_meeting(Emitter *e) {
  emit(e, (Instruction){NVVM_MEETING, .operands = VALUES(emit_i32(e, FORK_BARRIER))});
}

static Value emit_vote(Emitter *e, Value vote) {
  return emit_value(
      e, (Instruction){NVVM_MEETING_VOTE, TYPES(e->i32), VALUES(emit_i32(e, FORK_BARRIER), vote)});
}

static void emit_naming(Emitter *e, int number) {
  emit_vote(e, emit_icmp(e, IS_ULT, emit_thread_in_block(e), emit_i32(e, number)));
}

// The default warps

void begin_workers(Lowering *l, Op kernel) {
  Emitter *e = l->e;
  l->workers = NULL;
  if (e->plan.warps == e->threads.warps) return;
  Ops forks = forks_under(l->arena, kernel);
  bool runs_once = forks.count == 1 && same(op_block(forks.at[0]), op_body(kernel, 0));
  Block body = emit_block(e, (Types){0});
  l->workers = NEW(l->arena, Workers, 1);
  *l->workers = (Workers){forks, !runs_once, emit_block(e, (Types){0})};
  emit_branch(e, emit_is_among(e, 0, e->threads.warps), body, (Values){0}, l->workers->start,
              (Values){0});
  emit_continue_in(e, body);
  emit_scope_begin(e);
  emit_budget_change(e, e->plan.launch_registers, e->plan.default_registers);
}

static int fork_number(const Workers *workers, Op fork) {
  int index = 0;
  while (!same(workers->forks.at[index], fork)) index++;
  return index + 1;
}

void lower_fork(Lowering *l, Op fork) {
  Emitter *e = l->e;
  int between = e->plan.default_registers, inside = fork_registers(&e->plan, fork, 0);
  send_captures(l, fork);
  if (l->workers && l->workers->loop) emit_naming(e, fork_number(l->workers, fork));
  else emit_meeting(e);
  emit_budget_change(e, between, inside);
  Values results = lower_region(l, concurrent_region(fork, 0), (Values){0});
  emit_meeting(e);
  emit_budget_change(e, inside, between);
  set_carried(l, op_results(l->arena, fork), results);
}

// The workers

static void lower_partition(Lowering *l, Op fork, int index) {
  Emitter *e = l->e;
  Threads threads = concurrent_threads(fork, index);
  Region region = concurrent_region(fork, index);
  Block join = emit_if(e, emit_is_among(e, threads.first_warp, threads.warps), (Values){0});
  set_threads(l, threads);
  lower_region(l, region, receive_captures(l, fork, first_block(region)));
  set_threads(l, default_threads(fork));
  emit_end_if(e, join, (Values){0});
}

// Where the warps from `first` on stop sharing a warp group or a partition with it.
static int end_of_crew(Op fork, int first) {
  int end = (int)round_up(first + 1, WARP_GROUP_WARPS);
  for (int i = 1; i < concurrent_region_count(fork); i++) {
    Threads threads = concurrent_threads(fork, i);
    if (threads.first_warp == first) end = MAX(end, first + threads.warps);
  }
  return end;
}

// All warps of a group must change their budget by the same instruction.
static void lower_crew(Lowering *l, Op fork, int first, int end) {
  Emitter *e = l->e;
  int idle = e->plan.idle_registers, inside = fork_registers(&e->plan, fork, first);
  emit_budget_change(e, idle, inside);
  for (int i = 1; i < concurrent_region_count(fork); i++) {
    int warp = concurrent_threads(fork, i).first_warp;
    if (warp >= first && warp < end) lower_partition(l, fork, i);
  }
  emit_meeting(e);
  emit_budget_change(e, inside, idle);
}

// If the condition holds, what is emitted up to end_case runs; else what follows that.
static Block begin_case(Emitter *e, Value condition) {
  Block taken = emit_block(e, (Types){0}), otherwise = emit_block(e, (Types){0});
  emit_branch(e, condition, taken, (Values){0}, otherwise, (Values){0});
  emit_continue_in(e, taken);
  emit_scope_begin(e);
  return otherwise;
}

static void end_case(Emitter *e, Block next, Block otherwise) {
  emit_jump(e, next, (Values){0});
  emit_scope_end(e);
  emit_continue_in(e, otherwise);
}

static void lower_crews(Lowering *l, Op fork) {
  Emitter *e = l->e;
  Block done = emit_block(e, (Types){0});
  e->b.loc = op_loc(fork);
  emit_scope_begin(e);
  for (int first = e->threads.warps, end; first < e->plan.warps; first = end) {
    end = end_of_crew(fork, first);
    Value is_ours = end < e->plan.warps ? emit_is_among(e, first, end - first) : emit_bool(e, true);
    Block otherwise = begin_case(e, is_ours);
    lower_crew(l, fork, first, end);
    end_case(e, done, otherwise);
  }
  emit(e, (Instruction){LLVM_UNREACHABLE});
  emit_scope_end(e);
  emit_continue_in(e, done);
}

// What was hoisted out of this loop would take registers from every partition.
static void lower_worker_loop(Lowering *l, Ops forks) {
  Emitter *e = l->e;
  Block top = emit_block(e, (Types){0}), again = emit_block(e, (Types){0});
  emit_jump(e, top, (Values){0});
  emit_continue_in(e, again);
  emit_jump(e, top, (Values){0});
  op_set_attr(last_op(again), "loop_annotation",
              attr_parse(e->b.context, "#llvm.loop_annotation<licm = <disable = true>>"));
  emit_continue_in(e, top);
  // The shuffle tells ptxas that the whole warp takes one way.
  Value votes = emit_vote(e, emit_bool(e, false));
  Value named = emit_shuffle(e, NVVM_SHUFFLE_INDEX, VALUES(votes), emit_i32(e, 0)).at[0];
  for (int i = 0; i < forks.count; i++) {
    Block otherwise = begin_case(e, emit_icmp(e, IS_EQ, named, emit_i32(e, i + 1)));
    lower_crews(l, forks.at[i]);
    end_case(e, again, otherwise);
  }
}

void end_workers(Lowering *l) {
  Emitter *e = l->e;
  const Workers *workers = l->workers;
  if (!workers) return;
  if (workers->loop) emit_naming(e, 0);
  Block exit = emit_block(e, (Types){0});
  end_case(e, exit, workers->start);
  emit_budget_change(e, e->plan.launch_registers, e->plan.idle_registers);
  if (workers->loop) {
    lower_worker_loop(l, workers->forks);
  } else {
    emit_meeting(e);
    lower_crews(l, workers->forks.at[0]);
  }
  emit_jump(e, exit, (Values){0});
  emit_continue_in(e, exit);
}

static bool check_stays_in_block(Arena *arena, Op module) {
  Ops ops = ops_under(arena, module);
  FOR_EACH (op, ops)
    if (needs_cluster_barrier(*op))
      return op_error(*op, "needs a barrier across the cluster, which warps that are specialized "
                           "cannot hold; keep each block's elements in that block");
  return true;
}

bool check_fork(Op fork, bool is_in_kernel, const Target *target) {
  if (!target_has(target, FEATURE_MEMORY_MODEL))
    return op_error(fork, "needs sm_70 or later, where warps can wait for one another");
  if (!is_in_kernel)
    return op_error(fork, "must be in a kernel, not in a function that is called; inline it");
  if (concurrent_region_count(fork) - 1 > NAMED_BARRIERS - FIRST_PARTITION_BARRIER)
    return op_error(fork, "has %d partitions, but a block has barriers for %d",
                    concurrent_region_count(fork) - 1, NAMED_BARRIERS - FIRST_PARTITION_BARRIER);
  for (int i = 1; i < concurrent_region_count(fork); i++) {
    Threads threads = concurrent_threads(fork, i);
    if (threads.first_warp + threads.warps > MAX_THREADS_PER_BLOCK / WARP_SIZE)
      return op_error(fork, "needs more than the %d warps that a block can have",
                      MAX_THREADS_PER_BLOCK / WARP_SIZE);
  }
  return true;
}

bool check_forks_together(Arena *arena, Op kernel) {
  Ops forks = forks_under(arena, kernel);
  if (forks.count > fork_limit(kernel))
    return op_error(forks.at[0], "is one of %d in its kernel, and the limit is %d", forks.count,
                    fork_limit(kernel));
  return check_stays_in_block(arena, op_root(kernel));
}
