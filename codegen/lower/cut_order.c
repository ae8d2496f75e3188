// Between its dots, a staggered warp has its scheduler to itself, so nothing hides its waits. The
// unit for exponentials is the slowest, yet ptxas starts it late and leaves other work for the end.
// So a softmax is taken row by row, and a fence ends each part. The sum of a row's lanes, which the
// next dot does not need, comes after that dot has started:
//
//   max0 max1 exp0 exp1 sum0 sum1 rescale0 rescale1 | dot
//   max0 | exp0 sum0 rescale0 max1 | exp1 sum1 rescale1 | dot, and the sums' shuffles
#include "codegen/lower/cut_order.h"

#include "codegen/lower/block_graph.h"
#include "utils/bits.h"

// TUNING: an estimate. A shorter row casts too little shadow for the next one's maximum.
enum { FEWEST_EXPS_IN_ROW = 8 };

enum { AFTER_FIRST_EXP = 2, AFTER_DOT = INT32_MAX };

typedef struct Task {
  GraphNode *node;
  struct Task *row; // The last shuffle that it waits for, which tells the rows apart.
  bool is_needed;   // Before the dot starts.
  int part;         // From 1, and 0 until it is known.

  // For a row's shuffle. The leader is the exponential that gives the most other work.
  struct Task *leader;
  int exps, exps_part;
} Task;

// Ops that follow each other and may change places: arithmetic, shuffles and asynchronous copies.
typedef struct Run {
  Task *at;
  int first, count;
} Run;

static Task *task_of(const Run *run, const GraphNode *node) {
  int index = node->position - run->first;
  return exists(node->op) && index >= 0 && index < run->count ? &run->at[index] : NULL;
}

static void find_rows(const Emitter *e, const Run *run) {
  FOR_EACH (task, *run) {
    GraphNode *node = task->node;
    FOR_EACH (operand, node->operands) {
      Task *earlier = task_of(run, *operand);
      if (earlier && earlier->row && (!task->row || earlier->row > task->row))
        task->row = earlier->row;
    }
    if (node->mobility == SHUFFLE) task->row = task;
    Task *row = task->row;
    if (!row || !(emitted_as(e, node->op, PTX_EX2_FTZ) || emitted_as(e, node->op, PTX_EX2)))
      continue;
    if (!row->exps++ || node->users.count > row->leader->node->users.count) row->leader = task;
  }
}

static bool is_copy(const Task *task) { return task->node->mobility == FIXED; }

// What will use a value after the dot has not been emitted yet, and so does not count.
static void find_needs(const Run *run) {
  for (int i = run->count - 1; i >= 0; i--) {
    Task *task = &run->at[i];
    task->is_needed = is_copy(task);
    FOR_EACH (user, task->node->users)
      task->is_needed |= !task_of(run, *user) || task_of(run, *user)->is_needed;
  }
}

// Each leader ends a part. Returns the number of parts.
static int place_leaders(const Run *run) {
  int parts = 1;
  FOR_EACH (row, *run) {
    if (row->exps < FEWEST_EXPS_IN_ROW) continue;
    row->leader->part = parts;
    row->exps_part = ++parts;
  }
  for (int i = run->count - 1; i >= 0; i--)
    FOR_EACH (user, run->at[i].node->users) {
      Task *task = &run->at[i], *later = task_of(run, *user);
      if (later && later->part && (!task->part || later->part < task->part))
        task->part = later->part;
    }
  return parts;
}

// All else goes as early as it can, but not ahead of the first exponential. Copies keep their
// order.
static void place_others(const Run *run) {
  int copies_part = AFTER_FIRST_EXP;
  FOR_EACH (task, *run) {
    if (task->part) continue;
    task->part =
        MAX(is_copy(task) ? copies_part : AFTER_FIRST_EXP, task->row ? task->row->exps_part : 0);
    if (task->node->mobility == SHUFFLE && !task->is_needed) task->part = AFTER_DOT;
    FOR_EACH (operand, task->node->operands)
      if (task_of(run, *operand)) task->part = MAX(task->part, task_of(run, *operand)->part);
    if (is_copy(task)) copies_part = task->part;
  }
}

static void order_run(Emitter *e, const BlockGraph *graph, int first, int end) {
  Run run = {NEW(graph->arena, Task, end - first), first, end - first};
  for (int i = 0; i < run.count; i++) run.at[i].node = graph->ops.at[first + i];
  find_rows(e, &run);
  int parts = place_leaders(&run);
  if (parts == 1) return;
  find_needs(&run);
  place_others(&run);
  Op after = graph->ops.at[end]->op;
  for (int part = 1; part <= parts; part++) {
    if (part > 1) emit_keep_order_before(e, after);
    FOR_EACH (task, run)
      if (task->part == part) move_before(task->node->op, after);
  }
  // ptxas would take the barrier that follows into the last part.
  if (emitted_as(e, after, PTX_WGMMA_FENCE)) emit_keep_order_before(e, after);
  FOR_EACH (task, run)
    if (task->part == AFTER_DOT) move_after(task->node->op, last_op(op_block(after)));
}

static bool holds_its_place(const Emitter *e, const GraphNode *node) {
  return (node->mobility == FIXED || node->mobility == LOAD) && !emitted_is_copy(e, node->op);
}

void order_cut(Emitter *e, Op fence) {
  Arena arena = {0};
  BlockGraph graph = block_graph_of(&arena, e, op_block(fence));
  int end = 0;
  while (!same(graph.ops.at[end]->op, fence)) end++;
  for (int i = end - 1; i >= 0 && !emitted_as(e, graph.ops.at[end]->op, PTX_WGMMA_WAIT); i--) {
    if (!holds_its_place(e, graph.ops.at[i])) continue;
    order_run(e, &graph, i + 1, end);
    end = i;
  }
  arena_free(&arena);
}
