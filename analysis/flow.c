// One sweep makes the points and joins those of a block; a second adds the jumps. A function has
// one set of points, so its returns lead to the point after each of its calls. An op whose regions
// run at once leads to all of them, and each leads to the point after the op.
#include "analysis/flow.h"

#include "dialects/ops.h"
#include "dialects/ttg/threads.h"
#include "ir/attrs.h"
#include "ir/bridge/control.h"

typedef struct FlowBuilder {
  Arena *arena;
  Flow flow;
  Map functions; // By name.
} FlowBuilder;

Point *flow_start(const Flow *flow, Op op) { return map_get(&flow->starts, op.ptr); }

Point *flow_end(const Flow *flow, Op op) {
  Point *end = map_get(&flow->ends, op.ptr);
  return end ? end : flow_start(flow, op);
}

static Point *block_start(const Flow *flow, Block block) {
  return map_get(&flow->starts, block.ptr);
}

Point *flow_definition(const Flow *flow, Value value) {
  Op op = defining_op(value);
  return exists(op) ? flow_end(flow, op) : block_start(flow, value_block(value));
}

static Point *add_point(FlowBuilder *f, PointKind kind, Op op) {
  Point *point = NEW(f->arena, Point, 1);
  *point = (Point){kind, f->flow.points.count, op};
  PUSH(f->arena, f->flow.points, point);
  return point;
}

static void join(FlowBuilder *f, Point *from, Point *to) {
  PUSH(f->arena, from->next, to);
  PUSH(f->arena, to->previous, from);
}

bool is_structured_control(Op op) { return region_count(op) && op_branches_to_regions(op); }

bool is_loop(Op op) { return op_kind(op) == OP_SCF_FOR || op_kind(op) == OP_SCF_WHILE; }

static bool is_defined_function(Op op) {
  return op_kind(op) == OP_TT_FUNC && exists(op_body(op, 0));
}

// Null unless the op calls a function that has a body.
static Op callee_of(const FlowBuilder *f, Op op) {
  if (op_kind(op) != OP_TT_CALL) return NO_OP;
  Op callee = {map_get(&f->functions, tt_call_callee(op))};
  return is_defined_function(callee) ? callee : NO_OP;
}

static void add_region(FlowBuilder *f, Op holder, Region region);

// Returns the op's last point.
static Point *add_op(FlowBuilder *f, Op op, Point *previous) {
  Point *start = add_point(f, POINT_OP, op);
  map_put(&f->flow.starts, op.ptr, start);
  join(f, previous, start);
  int concurrent = concurrent_region_count(op);
  bool has_regions = concurrent || is_structured_control(op);
  if (!has_regions && !exists(callee_of(f, op))) return start;
  for (int i = 0; i < (concurrent ? concurrent : region_count(op)); i++)
    add_region(f, op, concurrent ? concurrent_region(op, i) : op_region(op, i));
  Point *end = add_point(f, has_regions ? POINT_AFTER_REGION : POINT_AFTER_CALL, op);
  map_put(&f->flow.ends, op.ptr, end);
  return end;
}

static Point *add_block_start(FlowBuilder *f, Op holder, Block block) {
  Point *start = add_point(f, POINT_BLOCK_START, holder);
  map_put(&f->flow.starts, block.ptr, start);
  return start;
}

static void add_region(FlowBuilder *f, Op holder, Region region) {
  FOR_BLOCKS (block, region) {
    Point *last = add_block_start(f, holder, block);
    FOR_OPS (op, block) last = add_op(f, op, last);
  }
}

// Jumps

typedef struct Jump {
  FlowBuilder *f;
  Point *from;
} Jump;

static void add_edge(void *data, Block block, Op holder) {
  const Jump *jump = data;
  const Flow *flow = &jump->f->flow;
  join(jump->f, jump->from, exists(block) ? block_start(flow, block) : flow_end(flow, holder));
}

static void add_source(void *data, int operand, Value to) {
  const Jump *jump = data;
  FlowBuilder *f = jump->f;
  Values *sources = map_get(&f->flow.sources, to.ptr);
  if (!sources) map_put(&f->flow.sources, to.ptr, sources = NEW(f->arena, Values, 1));
  PUSH(f->arena, *sources, op_operand(jump->from->op, operand));
}

// The op enters the region with its operands, and gets its results from the terminators that leave.
static void join_through(FlowBuilder *f, Point *start, Region region) {
  Block entry = first_block(region);
  join(f, start, block_start(&f->flow, entry));
  for (int i = 0; i < argument_count(entry); i++)
    add_source(&(Jump){f, start}, i, block_argument(entry, i));
  FOR_BLOCKS (block, region) {
    Op last = last_op(block);
    if (successor_count(last) || op_kind(last) == OP_UB_UNREACHABLE) continue;
    Jump back = {f, flow_start(&f->flow, last)};
    join(f, back.from, flow_end(&f->flow, start->op));
    for (int i = 0; i < operand_count(last); i++) add_source(&back, i, op_result(start->op, i));
  }
}

static void add_jumps(FlowBuilder *f, Point *point) {
  Op op = point->op;
  visit_control(op, &(ControlVisitor){add_edge, add_source, &(Jump){f, point}});
  if (exists(callee_of(f, op))) join_through(f, point, op_region(callee_of(f, op), 0));
  for (int i = 0; i < concurrent_region_count(op); i++)
    join_through(f, point, concurrent_region(op, i));
}

// Regions that run at once

// The points of a region of `fork`, and of the functions that it calls.
static Points points_within(FlowBuilder *f, Walk *walk, Op fork, int region) {
  Points found = {0};
  walk_restart(walk);
  walk_add(walk, block_start(&f->flow, first_block(concurrent_region(fork, region))));
  for (Point *point; (point = walk_next(walk));) {
    if (point == flow_end(&f->flow, fork)) continue;
    PUSH(f->arena, found, point);
    if (exists(callee_of(f, point->op))) walk_add(walk, flow_end(&f->flow, point->op));
    if (op_kind(point->op) != OP_TT_RETURN) walk_add_all(walk, point->next);
  }
  return found;
}

// A region's points share one list, but for those of a function that another region calls too.
static void add_concurrent(Arena *arena, Points own, Points others) {
  FOR_EACH (point, own) {
    Points *known = &(*point)->concurrent;
    if (known->count)
      FOR_EACH (other, others) PUSH(arena, *known, *other);
    else *known = (Points){others.at, others.count, 0};
  }
}

static void link_regions(FlowBuilder *f, Walk *walk, Op fork) {
  int count = concurrent_region_count(fork);
  if (!count) return;
  Points *regions = NEW(f->arena, Points, count);
  for (int i = 0; i < count; i++) regions[i] = points_within(f, walk, fork, i);
  for (int own = 0; own < count; own++) {
    Points others = {0};
    for (int i = 0; i < count; i++)
      if (i != own)
        FOR_EACH (point, regions[i]) PUSH(f->arena, others, *point);
    add_concurrent(f->arena, regions[own], others);
  }
}

Map functions_by_name(Arena *arena, Op module) {
  Map functions = {.arena = arena};
  FOR_OPS (op, op_body(module, 0))
    if (op_kind(op) == OP_TT_FUNC) map_put(&functions, tt_func_sym_name(op), op.ptr);
  return functions;
}

Map called_functions(Arena *arena, Op module) {
  Map called = {.arena = arena};
  Ops ops = ops_under(arena, module);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TT_CALL) set_add(&called, tt_call_callee(*op));
  return called;
}

static FlowBuilder new_builder(Arena *arena, Map functions) {
  Map empty = {.arena = arena};
  return (FlowBuilder){arena, {.starts = empty, .ends = empty, .sources = empty}, functions};
}

static Flow link_points(FlowBuilder *f) {
  FOR_EACH (point, f->flow.points)
    if ((*point)->kind == POINT_OP) add_jumps(f, *point);
  Walk walk = walk_new(f->arena, &f->flow);
  FOR_EACH (point, f->flow.points)
    if ((*point)->kind == POINT_OP) link_regions(f, &walk, (*point)->op);
  return f->flow;
}

// The graph leaves out scalar regions, such as a combiner, and so what their calls pass.
static void forget_sources_of_hidden_calls(FlowBuilder *f, Op module) {
  Ops ops = ops_under(f->arena, module);
  FOR_EACH (op, ops) {
    if (!exists(callee_of(f, *op)) || flow_start(&f->flow, *op)) continue;
    Values parameters = block_arguments(f->arena, op_body(callee_of(f, *op), 0));
    FOR_EACH (parameter, parameters)
      map_put(&f->flow.sources, parameter->ptr, NEW(f->arena, Values, 1));
  }
}

Flow flow_of(Arena *arena, Op module) {
  FlowBuilder f = new_builder(arena, functions_by_name(arena, module));
  FOR_OPS (op, op_body(module, 0))
    if (is_defined_function(op)) add_region(&f, op, op_region(op, 0));
  link_points(&f);
  if (f.functions.count > 1) forget_sources_of_hidden_calls(&f, module);
  return f.flow;
}

Flow flow_of_stretch(Arena *arena, Stretch stretch) {
  FlowBuilder f = new_builder(arena, (Map){.arena = arena});
  Point *last = add_block_start(&f, op_parent(stretch.first), op_block(stretch.first));
  for (Op op = stretch.first; !same(op, op_next(stretch.last)); op = op_next(op))
    last = add_op(&f, op, last);
  return link_points(&f);
}

Values flow_sources(Arena *arena, const Flow *flow, Value value) {
  const Values *sources = map_get(&flow->sources, value.ptr);
  return sources ? values_concat(arena, *sources, (Values){0}) : (Values){0};
}

Walk walk_new(Arena *arena, const Flow *flow) {
  return (Walk){arena, .seen_in_round = NEW(arena, int, flow->points.count), .round = 1};
}

void walk_restart(Walk *walk) {
  walk->waiting.count = 0;
  walk->round++;
}

void walk_add(Walk *walk, Point *point) {
  if (walk->seen_in_round[point->index] == walk->round) return;
  walk->seen_in_round[point->index] = walk->round;
  PUSH(walk->arena, walk->waiting, point);
}

void walk_add_all(Walk *walk, Points points) {
  FOR_EACH (point, points) walk_add(walk, *point);
}

Point *walk_next(Walk *walk) { return walk->waiting.count ? POP(walk->waiting) : NULL; }
