// One sweep makes the points and joins those of a block; a second adds the jumps. A function has
// one set of points, so its returns lead to the point after each of its calls.
#include "analysis/flow.h"

#include "analysis/forwarding.h"
#include "dialects/ops.h"
#include "ir/attrs.h"

typedef struct FlowBuilder {
  Arena *arena;
  Flow flow;
  Map functions; // By name, which the context keeps in one place.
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

bool is_structured_control(Op op) {
  switch (op_kind(op)) {
  case OP_SCF_FOR:
  case OP_SCF_WHILE:
  case OP_SCF_IF:
  case OP_SCF_INDEX_SWITCH:
  case OP_SCF_EXECUTE_REGION: return true;
  default: return false;
  }
}

// Null unless the op calls a function that has a body.
static Op callee_of(const FlowBuilder *f, Op op) {
  if (op_kind(op) != OP_TT_CALL) return NO_OP;
  return (Op){map_get(&f->functions, attr_text(op_attr(op, "callee")))};
}

static void add_regions(FlowBuilder *f, Op holder);

// Returns the op's last point.
static Point *add_op(FlowBuilder *f, Op op, Point *previous) {
  Point *start = add_point(f, POINT_OP, op);
  map_put(&f->flow.starts, op.ptr, start);
  join(f, previous, start);
  bool has_regions = is_structured_control(op);
  if (!has_regions && !exists(callee_of(f, op))) return start;
  add_regions(f, op);
  Point *end = add_point(f, has_regions ? POINT_AFTER_REGION : POINT_AFTER_CALL, op);
  map_put(&f->flow.ends, op.ptr, end);
  return end;
}

static void add_regions(FlowBuilder *f, Op holder) {
  for (int i = 0; i < region_count(holder); i++)
    FOR_BLOCKS (block, op_region(holder, i)) {
      Point *last = add_point(f, POINT_BLOCK_START, holder);
      map_put(&f->flow.starts, block.ptr, last);
      FOR_OPS (op, block) last = add_op(f, op, last);
    }
}

// An empty region, such as a missing else, leads straight out.
static Point *region_start(const Flow *flow, Op op, int region) {
  Block body = op_body(op, region);
  return exists(body) ? block_start(flow, body) : flow_end(flow, op);
}

static void join_call(FlowBuilder *f, Point *call, Op callee) {
  join(f, call, region_start(&f->flow, callee, 0));
  FOR_BLOCKS (block, op_region(callee, 0))
    if (op_kind(last_op(block)) == OP_TT_RETURN)
      join(f, flow_start(&f->flow, last_op(block)), flow_end(&f->flow, call->op));
}

static void add_jumps(FlowBuilder *f, Point *point) {
  const Flow *flow = &f->flow;
  Op op = point->op, parent = op_parent(op);
  OpKind kind = op_kind(op);
  for (int i = 0; i < successor_count(op); i++)
    join(f, point, block_start(flow, op_successor(op, i)));
  if (exists(callee_of(f, op))) join_call(f, point, callee_of(f, op));

  if (is_structured_control(op)) {
    int entries = kind == OP_SCF_WHILE ? 1 : region_count(op);
    for (int i = 0; i < entries; i++) join(f, point, region_start(flow, op, i));
    if (kind == OP_SCF_FOR) join(f, point, flow_end(flow, op));
  } else if (kind == OP_SCF_CONDITION) {
    join(f, point, region_start(flow, parent, 1));
    join(f, point, flow_end(flow, parent));
  } else if (kind == OP_SCF_YIELD) {
    OpKind owner = op_kind(parent);
    if (owner == OP_SCF_FOR || owner == OP_SCF_WHILE) join(f, point, region_start(flow, parent, 0));
    if (owner != OP_SCF_WHILE) join(f, point, flow_end(flow, parent));
  }
}

static bool is_defined_function(Op op) {
  return op_kind(op) == OP_TT_FUNC && exists(op_body(op, 0));
}

Map called_functions(Arena *arena, Op module) {
  Map called = {.arena = arena};
  Ops ops = ops_under(arena, module);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TT_CALL) set_add(&called, tt_call_callee(*op));
  return called;
}

Flow flow_of(Arena *arena, Op module) {
  FlowBuilder f = {arena, {.starts.arena = arena, .ends.arena = arena}, {.arena = arena}};
  FOR_OPS (op, op_body(module, 0))
    if (is_defined_function(op)) map_put(&f.functions, attr_text(op_attr(op, "sym_name")), op.ptr);
  FOR_OPS (op, op_body(module, 0))
    if (is_defined_function(op)) add_regions(&f, op);
  FOR_EACH (point, f.flow.points)
    if ((*point)->kind == POINT_OP) add_jumps(&f, *point);
  return f.flow;
}

static bool hands_over(Op jump, int operand, Value value) {
  if (op_kind(jump) == OP_TT_CALL || op_kind(jump) == OP_TT_RETURN)
    return operand == value_index(value);
  Destinations destinations = forwarded_to(jump, operand);
  FOR_EACH (destination, destinations)
    if (same(*destination, value)) return true;
  return false;
}

Values flow_sources(Arena *arena, const Flow *flow, Value value) {
  Values sources = {0};
  const Point *definition = flow_definition(flow, value);
  if (!definition || definition->kind == POINT_OP) return sources;
  FOR_EACH (from, definition->previous)
    for (int i = 0; i < operand_count((*from)->op); i++)
      if (hands_over((*from)->op, i, value)) PUSH(arena, sources, op_operand((*from)->op, i));
  return sources;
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
