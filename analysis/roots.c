// Roots spread forwards from the kernels' parameters until nothing changes. An address that they
// never reach is unknown, and spreads that in turn.
#include "analysis/roots.h"

#include "analysis/flow.h"
#include "dialects/ops.h"
#include "ir/bridge/core.h"

// A value with more bases is unknown, which bounds the work for each.
enum { MAX_BASES_KEPT = 16 };

struct PointerRoots {
  Arena *arena;
  Map of_value;
  Map receivers; // For each value, those that take its roots.
  Values changed;
};

static bool is_address(Value value) {
  return type_holds_pointers(type_of(value)) || type_is_block_pointer(type_of(value)) ||
         is_tensordesc(type_of(value));
}

Roots roots_of(const PointerRoots *roots, Value value) {
  const Roots *known = map_get(&roots->of_value, value.ptr);
  return known ? *known : (Roots){.is_unknown = is_address(value)};
}

static bool has_base(Roots roots, Value wanted) {
  FOR_EACH (base, roots.bases)
    if (same(*base, wanted)) return true;
  return false;
}

bool roots_may_meet(Roots a, Roots b) {
  if (a.is_unknown || b.is_unknown) return has_roots(a) && has_roots(b);
  FOR_EACH (base, a.bases)
    if (has_base(b, *base)) return true;
  return false;
}

// Where roots go

static void add_edge(PointerRoots *r, Value from, Value to) {
  Values *receivers = map_get(&r->receivers, from.ptr);
  if (!receivers) map_put(&r->receivers, from.ptr, receivers = NEW(r->arena, Values, 1));
  PUSH(r->arena, *receivers, to);
}

// An integer keeps its roots only where it is certain to be an address: moved, offset or aligned.
static bool keeps_integer_address(Op op) {
  switch (op_kind(op)) {
  case OP_TT_PTR_TO_INT:
  case OP_ARITH_ADDI:
  case OP_ARITH_SUBI:
  case OP_ARITH_ANDI:
  case OP_ARITH_BITCAST:
  case OP_TT_BITCAST:
  case OP_TT_SPLAT:
  case OP_TT_EXPAND_DIMS:
  case OP_TT_BROADCAST:
  case OP_TTG_CONVERT_LAYOUT: return true;
  default: return false;
  }
}

// A tensor map stands for the array that it describes.
static void join_tensor_map(PointerRoots *r, Op create) {
  FOR_USES (use, ttng_tensormap_create_desc_ptr(create))
    if (op_kind(use_op(use)) == OP_TTNG_REINTERPRET_TENSOR_DESCRIPTOR)
      add_edge(r, ttng_tensormap_create_global_address(create), op_result(use_op(use), 0));
}

static void join_operands(PointerRoots *r, Op op, Value result) {
  if (region_count(op) || !op_has_no_effects(op)) return;
  bool takes_integers = op_kind(op) == OP_TT_INT_TO_PTR || keeps_integer_address(op);
  if (!takes_integers && !is_address(result)) return;
  for (int i = 0; i < operand_count(op); i++)
    if (is_address(op_operand(op, i)) || takes_integers) add_edge(r, op_operand(op, i), result);
}

static void join_sources(PointerRoots *r, const Flow *flow, Value value) {
  if (exists(defining_op(value))) join_operands(r, defining_op(value), value);
  if (!is_address(value)) return;
  Values sources = flow_sources(r->arena, flow, value);
  FOR_EACH (source, sources) add_edge(r, *source, value);
}

// Spreading

static void add_roots(PointerRoots *r, Value value, Roots more) {
  Roots *roots = map_get(&r->of_value, value.ptr);
  if (!roots) map_put(&r->of_value, value.ptr, roots = NEW(r->arena, Roots, 1));
  if (roots->is_unknown) return;
  int before = roots->bases.count;
  FOR_EACH (base, more.bases)
    if (!has_base(*roots, *base)) PUSH(r->arena, roots->bases, *base);
  roots->is_unknown = more.is_unknown || roots->bases.count > MAX_BASES_KEPT;
  if (roots->is_unknown || roots->bases.count > before) PUSH(r->arena, r->changed, value);
}

static void spread(PointerRoots *r, Value start, Roots roots) {
  add_roots(r, start, roots);
  while (r->changed.count) {
    Value value = POP(r->changed);
    const Values *receivers = map_get(&r->receivers, value.ptr);
    if (receivers)
      FOR_EACH (receiver, *receivers) add_roots(r, *receiver, roots_of(r, value));
  }
}

static bool is_base(Value value, const Map *called) {
  Op op = defining_op(value), holder = block_parent(value_block(value));
  if (exists(op)) return op_kind(op) == OP_TTG_GLOBAL_SCRATCH_ALLOC;
  return op_kind(holder) == OP_TT_FUNC && same(value_block(value), op_body(holder, 0)) &&
         is_address(value) && !set_has(called, tt_func_sym_name(holder));
}

static Values values_under(Arena *arena, Ops ops) {
  Values values = {0};
  FOR_EACH (op, ops) {
    Block block = op_block(*op);
    for (int i = 0; !exists(op_previous(*op)) && i < argument_count(block); i++)
      PUSH(arena, values, block_argument(block, i));
    for (int i = 0; i < result_count(*op); i++) PUSH(arena, values, op_result(*op, i));
  }
  return values;
}

PointerRoots *analyze_roots(Arena *arena, Op module) {
  PointerRoots *r = NEW(arena, PointerRoots, 1);
  *r = (PointerRoots){arena, .of_value.arena = arena, .receivers.arena = arena};
  Flow flow = flow_of(arena, module);
  Map called = called_functions(arena, module);
  Ops ops = ops_under(arena, module);
  Values values = values_under(arena, ops);
  FOR_EACH (value, values) join_sources(r, &flow, *value);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TTNG_TENSORMAP_CREATE) join_tensor_map(r, *op);

  FOR_EACH (value, values)
    if (is_base(*value, &called)) spread(r, *value, (Roots){VALUES(*value)});
  // The distance between two addresses may go on to be added to any other.
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_ARITH_SUBI && has_roots(roots_of(r, arith_subi_rhs(*op))))
      spread(r, op_result(*op, 0), (Roots){.is_unknown = true});
  FOR_EACH (value, values) {
    if (!is_address(*value) || map_get(&r->of_value, value->ptr)) continue;
    spread(r, *value, (Roots){.is_unknown = !exists(defined_by(*value, OP_UB_POISON))});
  }
  return r;
}
