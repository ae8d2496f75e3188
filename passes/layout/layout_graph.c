// One walk, in an order that meets each value before its uses.
#include "passes/layout/layout_graph.h"

#include "analysis/fact_rules.h"
#include "analysis/forwarding.h"
#include "analysis/rare_paths.h"
#include "ir/bridge/core.h"
#include "utils/bits.h"

// TUNING: guesses, not measured. How often code runs, relative to a function's body.
enum { BODY_FREQUENCY = 4, LOOP_FACTOR = 16, BRANCH_DIVISOR = 2, MAX_FREQUENCY = 1 << 18 };

// TUNING: what each op adds to the depth of a recomputable value. The limit admits any ordinary
// address or mask, but not a random number generator.
enum { TRIVIAL_DEPTH = 1, CHEAP_DEPTH = 2, SHUFFLING_DEPTH = 4, SLOW_DEPTH = 6, MAX_DEPTH = 72 };

typedef struct SharedChoice {
  Value buffer;
  Type pointers;
  Node *node;
} SharedChoice;

typedef struct GraphBuilder {
  LayoutGraph *graph;
  Arena *arena;
  VEC(SharedChoice) accesses;
} GraphBuilder;

Value before_conversions(Value value) {
  for (Op op; exists(op = defined_by(value, OP_TTG_CONVERT_LAYOUT));) value = op_operand(op, 0);
  return value;
}

bool is_dot_operand(Attr encoding) {
  Encoding fields = encoding_fields(encoding);
  return fields.kind == ENCODING_SLICE ? is_dot_operand(fields.parent)
                                       : fields.kind == ENCODING_DOT_OPERAND;
}

// 0 for an op that must not be repeated.
static int depth_added_by(Op op) {
  if (result_count(op) != 1 || !is_tensor(result_type(op, 0))) return 0;
  switch (op_kind(op)) {
  case OP_ARITH_CONSTANT:
  case OP_UB_POISON:
  case OP_TT_MAKE_RANGE:
  case OP_TT_SPLAT:
  case OP_TT_BROADCAST:
  case OP_TT_EXPAND_DIMS: return TRIVIAL_DEPTH;
  case OP_TT_TRANS: return SHUFFLING_DEPTH;
  case OP_TT_RESHAPE: return tt_reshape_allow_reorder(op) ? 0 : SHUFFLING_DEPTH;
  case OP_TT_LOAD:
    return is_tensor_access(op) && is_small_access(op) && !tt_load_is_volatile(op) ? SLOW_DEPTH : 0;
  case OP_TT_MULHIUI: return SLOW_DEPTH; // Once in each of a generator's rounds.
  case OP_TT_ELEMENTWISE_INLINE_ASM: return 0;
  default:
    if (!op_is_elementwise(op) || !op_has_no_effects(op)) return 0;
    return is_slow_op(op) ? SLOW_DEPTH : CHEAP_DEPTH;
  }
}

// Where bits of the index of an op's operand lie in that of its result.
static uint32_t bits_after(Op op, uint32_t bits) {
  if (op_is_elementwise(op) || op_kind(op) == OP_TT_LOAD) return bits;
  Facts before = unknown_facts(operand_type(op, 0));
  before = facts_opaque(before.width, before.index_bits, ~bits);
  Facts after = transfer(op_result(op, 0), (const Facts *[MAX_TRANSFER_INPUTS]){&before});
  return (uint32_t)low_mask(after.index_bits) & ~facts_constant_bits(&after);
}

static Work *work_on(Arena *arena, Works *works, uint32_t bits) {
  FOR_EACH (work, *works)
    if (work->bits == bits) return work;
  PUSH(arena, *works, (Work){bits});
  return &LAST(*works);
}

static bool add_if_recomputable(LayoutGraph *graph, Op op, int64_t frequency) {
  int added = depth_added_by(op);
  if (!added) return false;
  Recomputable whole = {added, added < SLOW_DEPTH};
  for (int i = 0; i < operand_count(op); i++) {
    if (!is_tensor(operand_type(op, i))) continue;
    const Recomputable *part =
        map_get(&graph->recomputable, before_conversions(op_operand(op, i)).ptr);
    if (!part) return false;
    whole.depth = MAX(whole.depth, part->depth + added);
    whole.is_trivial &= part->is_trivial;
    FOR_EACH (work, part->works) {
      Work *kept = work_on(graph->arena, &whole.works, bits_after(op, work->bits));
      kept->cost = MAX(kept->cost, work->cost);
    }
  }
  uint32_t all = (uint32_t)element_count(result_type(op, 0)) - 1;
  if (added == SLOW_DEPTH)
    work_on(graph->arena, &whole.works, all)->cost +=
        frequency * (is_slow_op(op) ? SLOW_OP_COST : 1);
  if (whole.depth > MAX_DEPTH) return false;
  if (!whole.is_trivial && is_dot_operand(encoding_of(result_type(op, 0)))) return false;
  map_put(&graph->recomputable, op_result(op, 0).ptr,
          arena_copy(graph->arena, &whole, 1, sizeof whole));
  return true;
}

// What is in a dot operand's layout was put there on purpose.
static Node *new_node(Arena *arena, Sides sides, bool is_fixed) {
  Node *node = NEW(arena, Node, 1);
  node->sides = sides;
  node->is_fixed = is_fixed || is_dot_operand(sides.operands) || is_dot_operand(sides.results);
  return node;
}

static Node *node_like(Arena *arena, Value value, bool is_fixed) {
  Attr encoding = encoding_of(type_of(value));
  return new_node(arena, (Sides){encoding, encoding}, is_fixed);
}

static Tensor *add_output(LayoutGraph *graph, Node *node, Value value, int64_t frequency) {
  Tensor *tensor = NEW(graph->arena, Tensor, 1);
  *tensor = (Tensor){value, node, frequency};
  map_put(&graph->tensor_of, value.ptr, tensor);
  PUSH(graph->arena, graph->tensors, tensor);
  PUSH(graph->arena, node->outputs, tensor);
  return tensor;
}

// A value that no rule and no merge has claimed keeps its layout.
static void claim(LayoutGraph *graph, Value value, int64_t frequency) {
  if (!is_tensor(type_of(value))) return;
  Tensor *tensor = map_get(&graph->tensor_of, value.ptr);
  if (tensor) tensor->frequency = frequency;
  else add_output(graph, node_like(graph->arena, value, true), value, frequency);
}

static void add_demand(LayoutGraph *graph, Op op, int index, Node *user, int64_t frequency) {
  Demand demand = {op, index, before_conversions(op_operand(op, index)), user, frequency};
  PUSH(graph->arena, graph->demands, demand);
  Tensor *tensor = map_get(&graph->tensor_of, demand.value.ptr);
  const Recomputable *recomputable = map_get(&graph->recomputable, demand.value.ptr);
  if (user && recomputable && !recomputable->is_trivial)
    PUSH(graph->arena, user->recomputed, demand.value);
  if (!tensor || !user) return;
  PUSH(graph->arena, tensor->demands, demand);
  PUSH(graph->arena, user->inputs, tensor);
}

// The user of an operand of an op that has no rule.
static Node *receiver_of(LayoutGraph *graph, Op op, int index, Destinations to) {
  if (op_kind(op) == OP_TT_PRINT) return NULL;
  if (!to.count || !exists(to.at[0])) return node_like(graph->arena, op_operand(op, index), true);
  const Tensor *known = map_get(&graph->tensor_of, to.at[0].ptr);
  if (known) return known->source;
  Node *merge = node_like(graph->arena, to.at[0], false);
  FOR_EACH (value, to) add_output(graph, merge, *value, BODY_FREQUENCY);
  return merge;
}

Value buffer_of(const LayoutGraph *graph, Op access) {
  Roots roots = roots_of(graph->roots, op_operand(access, 0));
  return roots.bases.count ? roots.bases.at[0] : op_operand(access, 0);
}

// Where each thread meets only its own elements again, no barrier is needed. So accesses to a
// written buffer that agree on a layout go on agreeing.
static Node *node_for_access(GraphBuilder *b, Op op) {
  SharedChoice access = {buffer_of(b->graph, op), operand_type(op, 0)};
  FOR_EACH (other, b->accesses)
    if (same(other->buffer, access.buffer) && same(other->pointers, access.pointers))
      return other->node;
  access.node = new_node(b->arena, settled_sides(op), false);
  PUSH(b->arena, b->accesses, access);
  return access.node;
}

// Null for an op without a rule.
static Node *node_for(GraphBuilder *b, Op op) {
  if (layout_rule(op) == RULE_NONE) return NULL;
  if (op_kind(op) == OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL)
    return new_node(b->arena, settled_sides(op), true);
  if (is_tensor_access(op) && !is_small_access(op) &&
      set_has(&b->graph->written, buffer_of(b->graph, op).ptr))
    return node_for_access(b, op);
  return new_node(b->arena, settled_sides(op), false);
}

static bool touches_tensors(Op op) {
  for (int i = 0; i < operand_count(op); i++)
    if (is_tensor(operand_type(op, i))) return true;
  return is_tensor(result_type(op, 0));
}

static int64_t frequency_inside(Op op, int region, int64_t outside) {
  if (is_rare_region(op, 1)) return region == 1 ? MAX(outside / LOOP_FACTOR, 1) : outside;
  switch (op_kind(op)) {
  case OP_SCF_FOR:
  case OP_SCF_WHILE: return MIN(outside * LOOP_FACTOR, MAX_FREQUENCY);
  case OP_SCF_IF: return MAX(outside / BRANCH_DIVISOR, 1);
  default: return outside;
  }
}

static void add_regions(GraphBuilder *b, Op op, int64_t outside);

static void add_op(GraphBuilder *b, Op op, int64_t frequency) {
  LayoutGraph *graph = b->graph;
  if (op_kind(op) == OP_TTG_CONVERT_LAYOUT || add_if_recomputable(graph, op, frequency)) {
    PUSH(b->arena, graph->dissolved, op);
    return;
  }
  Node *node = touches_tensors(op) ? node_for(b, op) : NULL;
  if (node) PUSH(b->arena, node->ops, (Placed){op, frequency});
  const Destinations *to = node ? NULL : forwarded_to(b->arena, op);
  for (int i = 0; i < operand_count(op); i++) {
    if (!is_tensor(operand_type(op, i))) continue;
    Node *user = !node                         ? receiver_of(graph, op, i, to[i])
                 : operand_follows_rule(op, i) ? node
                                               : NULL;
    add_demand(graph, op, i, user, frequency);
  }
  add_regions(b, op, frequency);
  for (int i = 0; i < result_count(op); i++)
    if (node && is_tensor(result_type(op, i))) add_output(graph, node, op_result(op, i), frequency);
    else claim(graph, op_result(op, i), frequency);
}

static void add_regions(GraphBuilder *b, Op op, int64_t outside) {
  for (int region = 0; region < region_count(op); region++) {
    int64_t frequency = frequency_inside(op, region, outside);
    Blocks blocks = reachable_blocks(b->arena, op_region(op, region));
    FOR_EACH (block, blocks) {
      for (int i = 0; i < argument_count(*block); i++)
        claim(b->graph, block_argument(*block, i), frequency);
      FOR_OPS (inner, *block) add_op(b, inner, frequency);
    }
  }
}

static bool lacks_layout(Value value) {
  return is_tensor(type_of(value)) && !exists(encoding_of(type_of(value)));
}

static bool can_be_graphed(Arena *arena, Op op) {
  for (int i = 0; i < operand_count(op); i++)
    if (lacks_layout(op_operand(op, i))) return false;
  for (int i = 0; i < result_count(op); i++)
    if (lacks_layout(op_result(op, i))) return false;
  for (int region = 0; region < region_count(op); region++) {
    int unreached = -reachable_blocks(arena, op_region(op, region)).count;
    FOR_BLOCKS (block, op_region(op, region)) {
      unreached++;
      FOR_OPS (inner, block)
        if (!can_be_graphed(arena, inner)) return false;
    }
    if (unreached) return false;
  }
  return true;
}

static void find_written_buffers(LayoutGraph *graph, Op module) {
  Ops ops = ops_under(graph->arena, module);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TT_STORE || op_kind(*op) == OP_TT_ATOMIC_RMW ||
        op_kind(*op) == OP_TT_ATOMIC_CAS)
      set_add(&graph->written, buffer_of(graph, *op).ptr);
}

bool build_layout_graph(LayoutGraph *graph, Arena *arena, Op module) {
  if (!can_be_graphed(arena, module)) return false;
  Alignments *alignments = analyze_alignments(arena, module);
  *graph = (LayoutGraph){arena,
                         alignments,
                         estimate_distances(arena, alignments, module),
                         analyze_roots(arena, module),
                         .tensor_of.arena = arena,
                         .recomputable.arena = arena,
                         .layouts.arena = arena,
                         .patterns.arena = arena,
                         .written.arena = arena};
  find_written_buffers(graph, module);
  add_regions(&(GraphBuilder){graph, arena}, module, BODY_FREQUENCY);
  return true;
}
