// Forgets the module's conversions, chooses layouts afresh, and puts back the conversions that the
// choice still needs:
//
//   1. Offsets that loops carry become scalars, so that they belong to no layout.
//   2. The module becomes a graph of choices (layout_graph.h), which choose_layouts improves.
//   3. Results are retyped in place. Each operand gets its value in the layout that its op chose:
//      as it is, computed again, or converted once for all who want that layout.
//
// So in store(convert(exp(convert(load(p))))), the exp takes the load's layout, and one conversion
// is left if the store needs another, or none.
#include "dialects/hints.h"
#include "ir/rewrite.h"
#include "passes/layout/carried_offsets.h"
#include "passes/layout/layout_graph.h"
#include "passes/layout/sink.h"
#include "passes/list.h"

// A value in one more layout.
typedef struct Version {
  Value value;
  struct Version *next;
} Version;

typedef struct Rebuild {
  const LayoutGraph *graph;
  Arena *arena;
  Map versions;
  Ops conversions;
} Rebuild;

static Value provide(Rebuild *r, Value value, Attr encoding);

// The copy goes beside the original, so that a load still reads what it did.
static Value recompute(Rebuild *r, Op op, Attr encoding) {
  Sides sides = {.results = encoding};
  infer_operands(op, &sides);
  Builder b = builder_before(r->arena, op);
  Op copy = builder_insert(&b, mlirOperationClone(op));
  for (int i = 0; i < operand_count(op); i++)
    if (is_tensor(operand_type(op, i)))
      set_operand(copy, i, provide(r, before_conversions(op_operand(op, i)), sides.operands));
  set_encoding(op_result(copy, 0), encoding);
  return op_result(copy, 0);
}

// Whether a dot operand's copies would make each thread compute more of a whole tile.
static bool repeats_work(Value value, Attr encoding) {
  Type type = type_of(value);
  if (!is_dot_operand(encoding) || exists(defined_by(value, OP_TT_BROADCAST)) ||
      element_count(type) < team_threads(encoding_team(encoding)))
    return false;
  Layout operand = layout_of(with_encoding(type, encoding));
  return layout_copy_mask(&operand) != 0;
}

// Each transposition multiplies the layouts in which its operand is wanted.
static bool has_too_many_versions(const Rebuild *r, Value value, Attr encoding) {
  enum { MAX_VERSIONS = 32 }; // TUNING: bounds compile time, and no library kernel reaches it.
  int count = 0;
  for (Version *known = map_get(&r->versions, value.ptr); known; known = known->next) count++;
  Op op = defining_op(value);
  return count >= MAX_VERSIONS && !same(encoding, encoding_of(type_of(value))) &&
         operand_count(op) && is_tensor(operand_type(op, 0));
}

static Value make_version(Rebuild *r, Value value, Attr encoding) {
  const Recomputable *recomputable = map_get(&r->graph->recomputable, value.ptr);
  if (recomputable && !has_too_many_versions(r, value, encoding) &&
      (recomputable->is_trivial || !repeats_work(value, encoding)))
    return recompute(r, defining_op(value), encoding);
  Value source = provide(r, value, encoding_of(type_of(value)));
  Builder b = builder_after_value(r->arena, source);
  Value converted = build_in_encoding(&b, source, encoding);
  PUSH(r->arena, r->conversions, defining_op(converted));
  return converted;
}

// A store in place must wait for all versions of a load, though it needs only one.
static void mark_if_repeated(const Version *version) {
  Op load = defined_by(version->value, OP_TT_LOAD);
  for (const Version *other = version->next; exists(load) && other; other = other->next) {
    Op twin = defined_by(other->value, OP_TT_LOAD);
    if (!exists(twin)) continue;
    op_set_attr(load, REPEATED_ATTRIBUTE, attr_unit(op_context(load)));
    op_set_attr(twin, REPEATED_ATTRIBUTE, attr_unit(op_context(load)));
  }
}

static Value provide(Rebuild *r, Value value, Attr encoding) {
  if (same(encoding_of(type_of(value)), encoding) && !set_has(&r->graph->recomputable, value.ptr))
    return value;
  for (Version *known = map_get(&r->versions, value.ptr); known; known = known->next)
    if (same(encoding_of(type_of(known->value)), encoding)) return known->value;
  Version *version = NEW(r->arena, Version, 1);
  version->value = make_version(r, value, encoding);
  version->next = map_get(&r->versions, value.ptr);
  map_put(&r->versions, value.ptr, version);
  if (version->next) mark_if_repeated(version);
  return version->value;
}

static void rebuild(const LayoutGraph *graph, Arena *arena) {
  Rebuild r = {graph, arena, {.arena = arena}};
  FOR_EACH (tensor, graph->tensors)
    set_encoding((*tensor)->value, (*tensor)->source->sides.results);
  FOR_EACH (demand, graph->demands) {
    Attr wanted = demand->user ? demand->user->sides.operands : encoding_of(type_of(demand->value));
    set_operand(demand->op, demand->index, provide(&r, demand->value, wanted));
  }
  for (int i = graph->dissolved.count - 1; i >= 0; i--) erase_op(graph->dissolved.at[i]);
  FOR_EACH (conversion, r.conversions) {
    Op place = latest_place(*conversion);
    if (exists(place)) move_before(*conversion, place);
  }
}

static bool remove_layout_conversions(PassRun *run) {
  // Layouts are chosen for the whole module at once, so these are its only two rewrites.
  if (pass_allows_rewrite(run, run->module)) carry_offsets_as_scalars(run->arena, run->module);
  if (!pass_allows_rewrite(run, run->module)) return true;
  LayoutGraph graph;
  if (!build_layout_graph(&graph, run->arena, run->module)) return true;
  choose_layouts(&graph);
  rebuild(&graph, run->arena);
  return true;
}

const Pass remove_layout_conversions_pass = {
    .flag = "remove-layout-conversions",
    .summary = "Choose layouts so that little data moves between threads",
    .description =
        "Spreads the layouts of memory accesses and dots through elementwise ops, shape ops, "
        "reductions and control flow. Index arithmetic and small loads are computed again in each "
        "layout that needs them. A conversion that must stay goes where it moves the fewest bytes, "
        "outside loops if it can. A wide global access is never narrowed. What unpacks or scales a "
        "dot's operand takes its `dot_op` layout, where the narrow form is then cheaper to move.",
    .run = remove_layout_conversions,
};
