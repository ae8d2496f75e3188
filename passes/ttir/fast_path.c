// The fast path uses min(scalar, limit), which is the scalar wherever that path is taken. So its
// facts need no knowledge of the branch, and stay true whichever way later passes move its ops.
#include "passes/ttir/fast_path.h"

#include "analysis/rare_paths.h"
#include "dialects/ops.h"
#include "passes/compare.h"
#include "passes/loops.h"
#include "passes/ttir/frugal_path.h"

typedef struct Version {
  Builder b;
  Map copies;
  Map widened_copies;
  const Supposition *supposition;
  const Map *members; // The ops of the stretch, and those nested in them.
} Version;

// Each version has its own tensors of indices, so that neither pays for the other's.
static void repeat_inputs(Version *v, Op op) {
  for (int i = 0; i < operand_count(op); i++) {
    Value input = op_operand(op, i);
    Op source = defining_op(input);
    if (!exists(source) || set_has(v->members, source.ptr) || !is_index_arithmetic(source) ||
        !set_has(&v->supposition->dependents, input.ptr) || map_get(&v->copies, input.ptr))
      continue;
    repeat_inputs(v, source);
    clone_op(&v->b, source, &v->copies);
  }
}

static void build_version(Version *v, Ops ops, Ops nested, Values results) {
  FOR_EACH (op, nested) repeat_inputs(v, *op);
  FOR_EACH (op, ops) {
    Ops copies = ops_under(v->b.arena, clone_op(&v->b, *op, &v->copies));
    Ops originals = ops_under(v->b.arena, *op);
    for (int i = 0; i < copies.count; i++)
      if (set_has(&v->supposition->widened, originals.at[i].ptr))
        set_add(&v->widened_copies, copies.at[i].ptr);
  }
  build_scf_yield(&v->b, mapped_values(&v->copies, results));
}

static Values used_outside(Arena *arena, Ops ops, const Map *members) {
  Values results = {0};
  FOR_EACH (op, ops)
    for (int i = 0; i < result_count(*op); i++) {
      bool escapes = false;
      FOR_USES (use, op_result(*op, i)) escapes |= !set_has(members, use_op(use).ptr);
      if (escapes) PUSH(arena, results, op_result(*op, i));
    }
  return results;
}

// Maps each scalar to its clamped form, and returns whether none was changed by that.
static Value build_test(Builder *b, Values scalars, const Map *limits, Map *clamped) {
  Value all = NO_VALUE;
  FOR_EACH (scalar, scalars) {
    Value limit = build_int(b, type_of(*scalar), *(int64_t *)map_get(limits, scalar->ptr));
    map_value(clamped, *scalar, build_arith_minui(b, *scalar, limit));
    Value fits = build_compare(b, CMPI_ULE, *scalar, limit);
    all = exists(all) ? build_arith_andi(b, all, fits) : fits;
  }
  mark_likely(all);
  return all;
}

void build_fast_path(Arena *arena, Stretch stretch, Values scalars,
                     const Supposition *supposition) {
  Ops ops = {0}, nested = {0};
  for (Op op = stretch.first; !same(op, op_next(stretch.last)); op = op_next(op)) {
    PUSH(arena, ops, op);
    PUSH(arena, nested, op);
    Ops inside = ops_under(arena, op);
    FOR_EACH (inner, inside) PUSH(arena, nested, *inner);
  }
  Map members = {.arena = arena};
  FOR_EACH (op, nested) set_add(&members, op->ptr);
  Values results = used_outside(arena, ops, &members);

  Builder b = builder_before(arena, stretch.first);
  Version fast = {.copies = {.arena = arena},
                  .widened_copies.arena = arena,
                  .supposition = supposition,
                  .members = &members};
  Version general = fast;
  Op choice = build_scf_if(&b, types_of(arena, results),
                           build_test(&b, scalars, &supposition->limits, &fast.copies));
  Block likely = append_block(scf_if_then_region(choice), (Types){0}, b.loc);
  Block rare = append_block(scf_if_else_region(choice), (Types){0}, b.loc);
  fast.b = builder_at_end(arena, likely, b.loc);
  general.b = builder_at_end(arena, rare, b.loc);
  map_values(&general.copies, scalars, scalars);
  build_version(&fast, ops, nested, results);
  build_version(&general, ops, nested, results);
  make_frugal(arena, rare, &general.widened_copies);

  for (int i = 0; i < results.count; i++) replace_uses(results.at[i], op_result(choice, i));
  for (int i = ops.count - 1; i >= 0; i--) erase_op(ops.at[i]);
}
