// Lowering takes one op at a time, so a thread would compute all of one tensor before any of the
// next. ptxas undoes that only in part, and not at all across the branches of a library function.
// So in each block the ops with effects keep their order, and every other op goes to where one of
// them first needs it, or to where it frees as many registers as it takes:
//
//   x0 x1 = load    e0 = exp x0    e1 = exp x1    y0 = e0 * 2    y1 = e1 * 2    store y0 y1
//   x0 x1 = load    e0 = exp x0    y0 = e0 * 2    e1 = exp x1    y1 = e1 * 2    store y0 y1
//
// To save a few registers ptxas also likes to wait for one load before it starts the next. Where
// there is room for all the loads that stand together, it is told to leave them so. Where there is
// not, each load too goes to where it is needed. Loads that wait for no other go first:
//
//   i0 = load    x0 = load p[i0]    i1 = load    x1 = load p[i1]
//   i0 = load    i1 = load          x0 = load p[i0]    x1 = load p[i1]
#include "codegen/lower/pressure_order.h"

#include "codegen/lower/block_graph.h"
#include "utils/bits.h"

#include <stdlib.h>

// TUNING: the most ops in a loop that ptxas unrolls, whose loads it then groups across trips. It is
// read from its output.
enum { MAX_UNROLLED_OPS = 40 };

// TUNING: an estimate. With this many awaited by every thread that fits beside it, a multiprocessor
// has some 100 KB on its way, several times what hides the latency of an H100's memory.
enum { ENOUGH_REGISTERS_IN_FLIGHT = 32 };

// TUNING: where loads gain nothing by going later, ptxas makes do with so few of its own. Liger's
// cross entropy, at 58 of 64, is 1.3 times as fast on an H200 with its loads together.
enum { LEAST_SPARE_REGISTERS = 4 };

// TUNING: not timed. It lets the addresses of eight gathered rows be live at once. Near a thread's
// limit, that made ptxas spill.
enum { REGISTERS_FOR_WAVES = 16 };

// TUNING: with more, the general path of a torch.compile kernel took 40 registers and not 32.
enum { RARE_LOADS_TOGETHER = 4 };

typedef struct Order {
  Arena *arena;
  GraphNodes nodes;
  int live, peak;
} Order;

// Making an order

static Order start_order(const BlockGraph *graph) {
  Order order = {graph->arena};
  FOR_EACH (node, graph->ops) {
    (*node)->is_placed = false;
    (*node)->uses_left = (*node)->use_count;
  }
  FOR_EACH (node, graph->entering) {
    (*node)->is_placed = true;
    (*node)->uses_left = (*node)->use_count;
    order.live += (*node)->registers;
  }
  return order;
}

static void append(Order *order, GraphNode *node) {
  node->is_placed = true;
  PUSH(order->arena, order->nodes, node);
  FOR_EACH (operand, node->operands)
    if (--(*operand)->uses_left == 0) order->live -= (*operand)->registers;
  if (node->use_count) order->live += node->registers;
  order->peak = MAX(order->peak, order->live);
}

// Whether its operands are at hand, and those that die with it leave room for its result.
static bool costs_nothing_now(const GraphNode *node) {
  if (node->is_placed || node->mobility != FREE) return false;
  int freed = 0;
  FOR_EACH (operand, node->operands) {
    if (!(*operand)->is_placed && (*operand)->mobility == FREE && !(*operand)->operands.count)
      continue;
    if (!(*operand)->is_placed) return false;
    int uses = 0;
    FOR_EACH (other, node->operands) uses += *other == *operand;
    if ((*operand)->uses_left == uses) freed += (*operand)->registers;
  }
  return node->is_part || (freed && freed >= node->registers);
}

static void add_users(Arena *arena, GraphNodes *waiting, const GraphNode *node) {
  if (node->users.count > MAX_PRIVATE_USES) return;
  FOR_EACH (user, node->users) PUSH(arena, *waiting, *user);
}

// Places an op whose operands are placed, and then all that has become free to follow it. Nothing
// follows a load, or it would be waited for.
static void place_with_followers(Order *order, GraphNode *node) {
  append(order, node);
  GraphNodes waiting = {0};
  if (node->mobility == LOAD) {
    FOR_EACH (user, node->users)
      if ((*user)->is_part) append(order, *user);
    return;
  }
  for (GraphNode *done = node; done;) {
    if (done->operands.count) add_users(order->arena, &waiting, done);
    FOR_EACH (operand, done->operands) add_users(order->arena, &waiting, *operand);
    for (done = NULL; waiting.count && !done;) {
      GraphNode *next = POP(waiting);
      if (costs_nothing_now(next)) done = next;
    }
    if (!done) break;
    FOR_EACH (constant, done->operands)
      if (!(*constant)->is_placed) append(order, *constant);
    append(order, done);
  }
}

// Null if all are placed.
static GraphNode *deepest_missing_operand(const GraphNode *node) {
  GraphNode *deepest = NULL;
  FOR_EACH (operand, node->operands)
    if (!(*operand)->is_placed && (!deepest || (*operand)->depth > deepest->depth))
      deepest = *operand;
  return deepest;
}

static void place(Order *order, GraphNode *goal) {
  GraphNodes path = {0};
  PUSH(order->arena, path, goal);
  while (path.count) {
    GraphNode *node = LAST(path), *missing = node->is_placed ? NULL : deepest_missing_operand(node);
    if (missing) PUSH(order->arena, path, missing);
    else if (!POP(path)->is_placed) place_with_followers(order, node);
  }
}

static int compare_waves(const void *left, const void *right) {
  const GraphNode *a = *(GraphNode *const *)left, *b = *(GraphNode *const *)right;
  return a->wave != b->wave ? a->wave - b->wave : a->position - b->position;
}

static void place_all(Order *order, GraphNodes *loads) {
  FOR_EACH (load, *loads) place(order, *load);
  loads->count = 0;
}

typedef enum LoadPlace { IN_WAVES, IN_PLACE, WHEN_NEEDED } LoadPlace;

static Order order_by_need(const BlockGraph *graph, LoadPlace where) {
  Order order = start_order(graph);
  GraphNodes loads = {0};
  FOR_EACH (at, graph->ops) {
    GraphNode *node = *at;
    if (node->mobility == LOAD) PUSH(order.arena, loads, node);
    if (node->mobility == LOAD || node->mobility == FREE) continue;
    if (where == IN_WAVES && loads.count)
      qsort((void *)loads.at, (size_t)loads.count, sizeof *loads.at, compare_waves);
    if (where != WHEN_NEEDED) place_all(&order, &loads);
    if (node->mobility == SHUFFLE) {
      place(&order, node);
      continue;
    }
    FOR_EACH (operand, node->operands) place(&order, *operand);
    place_all(&order, &loads);
    if (node == LAST(graph->ops))
      FOR_EACH (left, graph->ops) place(&order, *left);
    else place(&order, node);
  }
  return order;
}

static Order order_as_emitted(const BlockGraph *graph) {
  Order order = start_order(graph);
  FOR_EACH (node, graph->ops) append(&order, *node);
  return order;
}

// Following an order

static void move_into_order(const Order *order, Block block) {
  Op terminator = last_op(block);
  FOR_EACH (node, order->nodes)
    if (!same((*node)->op, terminator)) move_before((*node)->op, terminator);
}

static bool waits_for_load(const GraphNode *node) {
  FOR_EACH (operand, node->operands)
    if ((*operand)->is_awaited) return true;
  return false;
}

static void fence_after(Emitter *e, const GraphNode *node) {
  emit_keep_order_before(e, op_next(node->op));
}

// Loads, and their parts, that are started before any of them is waited for.
static void keep_together(Emitter *e, GraphNodes started) {
  int loads = 0, registers = 0;
  const GraphNode *last = NULL;
  FOR_EACH (node, started) {
    if ((*node)->mobility == LOAD && registers >= ENOUGH_REGISTERS_IN_FLIGHT) break;
    loads += (*node)->mobility == LOAD;
    registers += (*node)->registers;
    last = *node;
  }
  if (loads > 1) fence_after(e, last);
}

static void keep_loads_together(Emitter *e, const Order *order) {
  GraphNodes started = {0};
  FOR_EACH (at, order->nodes) {
    GraphNode *node = *at;
    if (!node->is_part && (waits_for_load(node) || node == LAST(order->nodes))) {
      keep_together(e, started);
      while (started.count) POP(started)->is_awaited = false;
    }
    if (node->mobility != LOAD && !waits_for_load(node)) continue;
    node->is_awaited = true;
    PUSH(order->arena, started, node);
  }
}

static bool may_be_unrolled(const BlockGraph *graph, Block block) {
  return graph->ops.count <= MAX_UNROLLED_OPS && same(op_successor(last_op(block), 0), block);
}

// ptxas does not unroll a loop whose counter steps before a predicated instruction.
static void count_at_end(Block block) {
  Op branch = last_op(block), test = emitted_by(op_operand(branch, 0), LLVM_ICMP);
  Op step = exists(test) ? emitted_by(op_operand(test, 0), LLVM_ADD) : NO_OP;
  if (!exists(step) || !same(op_block(step), block) || !exists(only_user(op_result(test, 0))))
    return;
  FOR_USES (use, op_result(step, 0))
    if (!same(use_op(use), test) && !same(use_op(use), branch)) return;
  move_before(test, branch);
  move_before(step, test);
}

// Returns the peak with every load in its place.
static int order_block(Emitter *e, Block block, int limit) {
  Arena arena = {0};
  BlockGraph graph = block_graph_of(&arena, e, block);
  Order best = order_by_need(&graph, IN_PLACE);
  int peak = best.peak;
  bool has_room = peak + LEAST_SPARE_REGISTERS <= limit;
  if (peak + SPARE_REGISTERS > limit) {
    const Order others[] = {order_by_need(&graph, WHEN_NEEDED), order_as_emitted(&graph)};
    for (int i = 0; i < COUNT_OF(others); i++)
      if (others[i].peak < best.peak) best = others[i];
    has_room &= best.peak == peak;
  } else if (has_late_wave(&graph)) {
    Order waves = order_by_need(&graph, IN_WAVES);
    if (waves.peak <= MIN(peak + REGISTERS_FOR_WAVES, limit / 2)) best = waves;
  }
  move_into_order(&best, block);
  if (may_be_unrolled(&graph, block)) count_at_end(block);
  else if (has_room) keep_loads_together(e, &best);
  arena_free(&arena);
  return peak;
}

// A path that seldom runs must not set the kernel's registers, so it starts few loads at a time.
static void order_rare_block(Emitter *e, Block block) {
  Arena arena = {0};
  BlockGraph graph = block_graph_of(&arena, e, block);
  Order order = order_by_need(&graph, WHEN_NEEDED);
  move_into_order(&order, block);
  int loads = 0;
  FOR_EACH (node, order.nodes)
    if ((*node)->mobility == LOAD && ++loads % RARE_LOADS_TOGETHER == 0) fence_after(e, *node);
  arena_free(&arena);
}

// Most of a tensor of addresses, say, which would seem to keep its operands alive.
static void erase_unused(Emitter *e, Op function) {
  Ops ops = ops_under(e->b.arena, function);
  while (ops.count) {
    Op op = POP(ops);
    if (result_count(op) && !op_is_used(op) && emitted_is_pure(e, op)) erase_op(op);
  }
}

int order_for_registers(Emitter *e, int limit) {
  erase_unused(e, block_parent(e->entry));
  int peak = 0;
  FOR_BLOCKS (block, block_region(e->entry)) {
    if (set_has(&e->rare_blocks, block.ptr)) {
      order_rare_block(e, block);
      continue;
    }
    int in_block = order_block(e, block, limit);
    peak = MAX(peak, in_block);
  }
  return peak;
}
