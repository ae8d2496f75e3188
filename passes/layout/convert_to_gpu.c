// Gives every tensor a layout. A layout that depends only on the shape agrees with itself across
// elementwise ops, loops, branches and calls, so all tensors get that first. Then the ops that need
// something else, such as dots and those that change a shape, get conversions around them.
#include "dialects/ttg/module.h"
#include "ir/rewrite.h"
#include "passes/layout/default_layouts.h"
#include "passes/layout/layout_rules.h"
#include "passes/list.h"
#include "passes/ttir/required.h"
#include "utils/bits.h"

#include <mlir-c/BuiltinAttributes.h>

// TUNING: four f32 neighbours fill the widest load from shared memory.
enum { MAX_DOT_RUN = 4 };

typedef struct Conversion {
  Arena *arena;
  Team team;
  Map defaults; // From a type without a layout to the same with one.
  Map touched;  // The ops that make or use a tensor that had none.
} Conversion;

static Type with_layout(Conversion *c, Type type) {
  if (!is_tensor(type) || exists(encoding_of(type))) return type;
  Type known = {map_get(&c->defaults, type.ptr)};
  if (exists(known)) return known;
  Shape shape = shape_of(type);
  known = with_encoding(type, default_encoding(type_context(type), &shape, c->team));
  map_put(&c->defaults, type.ptr, known.ptr);
  return known;
}

static void assign_default(Conversion *c, Value value) {
  Type type = with_layout(c, type_of(value));
  if (same(type, type_of(value))) return;
  set_encoding(value, encoding_of(type));
  if (exists(defining_op(value))) set_add(&c->touched, defining_op(value).ptr);
  FOR_USES (use, value) set_add(&c->touched, use_op(use).ptr);
}

static void assign_signature(Conversion *c, Op function) {
  Type signature = mlirTypeAttrGetValue(tt_func_function_type(function));
  Types inputs = function_inputs(c->arena, signature);
  Types results = function_results(c->arena, signature);
  FOR_EACH (type, inputs) *type = with_layout(c, *type);
  FOR_EACH (type, results) *type = with_layout(c, *type);
  tt_func_set_function_type(function,
                            attr_type(function_type(op_context(function), inputs, results)));
}

static void assign_defaults(Conversion *c, Op op) {
  if (op_kind(op) == OP_TT_FUNC) assign_signature(c, op);
  for (int i = 0; i < result_count(op); i++) assign_default(c, op_result(op, i));
  for (int region = 0; region < region_count(op); region++)
    FOR_BLOCKS (block, op_region(op, region))
      for (int i = 0; i < argument_count(block); i++) assign_default(c, block_argument(block, i));
}

// A thread holds all of K for each of its rows and columns, so its share should be square: each bit
// of the thread id halves the batch, or else the longer side.
static Attr dot_result_encoding(Type type, Team team) {
  Shape share = shape_of(type);
  int m = share.rank - 2, n = share.rank - 1;
  Blocking blocking = {.rank = share.rank};
  blocking.cuts = default_cuts(&share, team);
  for (int dim = 0; dim < share.rank; dim++) {
    blocking.threads_per_warp[dim] = blocking.warps_per_cta[dim] = 1;
    blocking.order[dim] = n - dim;
  }
  for (int bit = 0; bit < LANE_BITS + floor_log2((uint64_t)team.warps); bit++) {
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a dot's result has rank 2 or 3
    int dim = m > 0 && share.size[0] > 1 ? 0 : share.size[m] > share.size[n] ? m : n;
    (bit < LANE_BITS ? blocking.threads_per_warp : blocking.warps_per_cta)[dim] *= 2;
    share.size[dim] = MAX(1, share.size[dim] / 2);
  }
  for (int dim = 0; dim < share.rank; dim++)
    blocking.size_per_thread[dim] = (int)MIN(share.size[dim], MAX_DOT_RUN);
  return blocked_encoding(type_context(type), &blocking);
}

static void convert_dot(Conversion *c, Op dot) {
  Attr result = dot_result_encoding(result_type(dot, 0), c->team);
  for (int i = 0; i < 2; i++) convert_operand(c->arena, dot, i, dot_operand_encoding(result, i, 0));
  convert_operand(c->arena, dot, 2, result);
  convert_result(c->arena, op_result(dot, 0), result);
}

// Layouts that are there already settle the numbers of warps and blocks.
static Team team_for(Ops ops, Team requested) {
  FOR_EACH (op, ops) {
    Attr made = encoding_of(result_type(*op, 0)), used = encoding_of(operand_type(*op, 0));
    if (exists(made) || exists(used)) return encoding_team(exists(made) ? made : used);
  }
  return requested;
}

void give_default_layouts(Arena *arena, Ops ops, Team team) {
  Conversion c = {arena, team, {.arena = arena}, {.arena = arena}};
  FOR_EACH (op, ops) assign_defaults(&c, *op);
  FOR_EACH (op, ops) {
    if (!set_has(&c.touched, op->ptr)) continue;
    if (op_kind(*op) == OP_TT_DOT) convert_dot(&c, *op);
    else if (layout_rule(*op) != RULE_NONE) relayout_op(arena, *op, settled_sides(*op));
  }
}

static bool convert_to_gpu(PassRun *run) {
  if (!run_required_rewrites(run)) return false;
  Ops ops = ops_under(run->arena, run->module);
  int warps = (int)attr_int_or(op_attr(run->module, CHOSEN_WARPS_ATTRIBUTE), run->num_warps);
  op_set_attr(run->module, CHOSEN_WARPS_ATTRIBUTE, NO_ATTR);
  Team team = team_for(ops, (Team){warps, run->num_ctas});
  module_set_target(run->module, run->target);
  module_set_threads(run->module, team);
  give_default_layouts(run->arena, ops, team);
  return true;
}

const Pass convert_to_gpu_pass = {
    .flag = "convert-to-gpu",
    .summary = "Give every tensor a layout",
    .description =
        "Records the target and the warp count on the module, and gives each tensor that has no "
        "layout a blocked one with one element a thread. Dots get `dot_op` operands, and ops that "
        "change a shape get layouts under which they move no data, with `ttg.convert_layout` "
        "around them. Block pointers, descriptors and `tt.dot_scaled` without an instruction are "
        "rewritten first.",
    .required = true,
    .uses = USES_TARGET | USES_NUM_WARPS | USES_NUM_CTAS,
    .run = convert_to_gpu,
};
