// A producer is handed only scalars, since a tensor would have to pass through shared memory. It
// computes its addresses and masks again, in layouts for its own number of warps.
#include "passes/schedule/producer.h"

#include "analysis/flow.h"
#include "analysis/global_memory.h"
#include "analysis/scratch.h"
#include "analysis/thread_count.h"
#include "dialects/ops.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/threads.h"
#include "dialects/ttg/tma_format.h"
#include "ir/rewrite.h"
#include "passes/schedule/running_ahead.h"
#include "passes/schedule/schedule.h"

// What it runs

// A value to look at, or with a null one, an op all of whose inputs have been looked at.
typedef struct Need {
  Value value;
  Op op;
} Need;

static bool is_repeated(Value value) {
  Op op = defining_op(value);
  return exists(op) && (is_tensor(type_of(value)) || op_kind(op) == OP_ARITH_CONSTANT);
}

static void add_need(Arena *arena, Production *p, Map *seen, Value wanted) {
  VEC(Need) waiting = {0};
  PUSH(arena, waiting, (Need){wanted});
  while (waiting.count) {
    Need need = POP(waiting);
    if (exists(need.op)) PUSH(arena, p->repeated, need.op);
    if (exists(need.op) || value_is_defined_inside(need.value, p->extent)) continue;
    Op op = defining_op(need.value);
    if (!is_repeated(need.value)) {
      if (set_add(seen, need.value.ptr)) PUSH(arena, p->captures, need.value);
    } else if (set_add(seen, op.ptr)) {
      PUSH(arena, waiting, (Need){.op = op});
      Values inputs = can_run_ahead(arena, op) ? inputs_of(arena, op) : (Values){0};
      FOR_EACH (input, inputs) PUSH(arena, waiting, (Need){*input});
    }
  }
}

static void add_needs(Arena *arena, Production *p, Map *seen, const LoopSlice *slice) {
  Values needed = slice_inputs(arena, slice);
  FOR_EACH (value, needed) add_need(arena, p, seen, *value);
}

Production production_of(Arena *arena, LoopSlice fills, bool is_flattened) {
  Op loop = block_parent(fills.body);
  Production p = {is_flattened ? op_parent(loop) : loop, fills};
  Map seen = {.arena = arena};
  if (is_flattened) {
    p.outer = opening_inputs(arena, &fills);
    add_needs(arena, &p, &seen, &p.outer);
  }
  add_needs(arena, &p, &seen, &fills);
  return p;
}

static void add_with_nested(Arena *arena, Ops *all, Ops ops) {
  FOR_EACH (op, ops) {
    PUSH(arena, *all, *op);
    Ops nested = ops_under(arena, *op);
    FOR_EACH (inner, nested) PUSH(arena, *all, *inner);
  }
}

// In the order in which they first run, and with the ops in their regions.
static Ops production_ops(Arena *arena, const Production *production) {
  Ops all = {0};
  add_with_nested(arena, &all, production->repeated);
  add_with_nested(arena, &all, slice_ops(&production->outer));
  add_with_nested(arena, &all, slice_ops(&production->fills));
  return all;
}

// Layouts

// Warps leave the slowest dimension first, and join it, so a warp's accesses stay as they were.
static Attr encoding_with_warps(Attr encoding, int warps) {
  Encoding fields = encoding_fields(encoding);
  if (fields.kind == ENCODING_SLICE) {
    Attr parent = encoding_with_warps(fields.parent, warps);
    return exists(parent) ? slice_encoding(parent, (int)fields.dim) : NO_ATTR;
  }
  if (fields.kind != ENCODING_BLOCKED) return NO_ATTR;
  Blocking blocking = blocking_of(encoding);
  for (int i = 0; i < blocking.rank; i++) {
    int *along = &blocking.warps_per_cta[blocking.order[i]];
    if (*along > warps || i == blocking.rank - 1) *along = warps;
    warps /= *along;
  }
  return blocked_encoding(mlirAttributeGetContext(encoding), &blocking);
}

Type with_warps(Type tensor, int warps) {
  if (!is_tensor(tensor) || encoding_team(encoding_of(tensor)).warps == warps) return tensor;
  Attr encoding = encoding_with_warps(encoding_of(tensor), warps);
  return exists(encoding) ? with_encoding(tensor, encoding) : NO_TYPE;
}

// Whether the op means the same when all its layouts change alike.
static bool suits_any_warps(Op op) {
  switch (op_kind(op)) {
  case OP_ARITH_CONSTANT: return exists(uniform_constant(op_result(op, 0)));
  case OP_TT_LOAD:
  case OP_TT_MAKE_RANGE:
  case OP_TT_SPLAT:
  case OP_TT_EXPAND_DIMS:
  case OP_TT_BROADCAST: return true;
  default: return op_is_elementwise(op) || is_structured_control(op);
  }
}

static bool can_change_warps(Op op, int warps) {
  for (int i = 0; i < result_count(op); i++) {
    Type type = result_type(op, i), changed = with_warps(type, warps);
    if (!exists(changed) || (!same(changed, type) && !suits_any_warps(op))) return false;
  }
  return true;
}

int fewest_warps(Arena *arena, const Production *production) {
  int fewest = 1;
  Ops ops = production_ops(arena, production);
  FOR_EACH (op, ops) {
    if (!is_tensor(result_type(*op, 0)) || is_tma_access(*op)) continue;
    if (!can_change_warps(*op, WARP_GROUP_WARPS)) return module_num_warps(*op);
    fewest = WARP_GROUP_WARPS;
  }
  return fewest;
}

// Obstacles

KernelTraits kernel_traits(Arena *arena, Op module) {
  KernelTraits traits = {called_functions(arena, module)};
  Ops ops = ops_under(arena, module);
  FOR_EACH (op, ops) traits.may_count_threads |= may_count_threads(*op);
  return traits;
}

const char *obstacle_in_kernel(const KernelTraits *traits, Op loop) {
  if (set_has(&traits->called, tt_func_sym_name(enclosing_op(loop, OP_TT_FUNC))))
    return "it is in a function that is called";
  if (module_num_ctas(loop) > 1) return "its program is a cluster";
  return traits->may_count_threads
             ? "the kernel's assembly or library may rely on the number of its threads"
             : NULL;
}

// Nothing says when the producer's own loads run, so nothing may write what they read. The two
// sides could otherwise disagree even on the number of iterations.
static bool may_change(GlobalMemory *memory, Op load, Op scope) {
  if (exists(hazards_in(memory, scope).fence)) return true;
  Roots read = footprints_of(memory, load).at->roots;
  Ops ops = ops_under(memory->arena, scope);
  FOR_EACH (op, ops) {
    Footprints accesses = region_count(*op) ? (Footprints){0} : footprints_of(memory, *op);
    FOR_EACH (access, accesses)
      if (footprint_writes(access) && roots_may_meet(access->roots, read)) return true;
  }
  // A load from before the loop is repeated later, when its tile may have been replaced in place.
  if (op_kind(scope) == OP_TT_FUNC && may_change_loaded(memory, scope, load)) return true;
  return writes_missed_by(memory, scope, load, SAME_TILES_MAY_ALIAS, 1).count;
}

// Once the consumers have released, other programs may write too.
static bool may_release_first(Arena *arena, Op load, Op extent) {
  if (op_is_inside(load, extent)) return releases_within(arena, extent);
  Op last = op_ancestor_in(extent, op_block(load));
  if (!exists(last)) return releases_within(arena, enclosing_op(load, OP_TT_FUNC));
  for (Op op = load; !same(op, last); op = op_next(op))
    if (releases_within(arena, op)) return true;
  return releases_within(arena, last);
}

static const char *obstacle_in_op(GlobalMemory *memory, Op extent, Op op, int warps) {
  Arena *arena = memory->arena;
  if (is_ring_op(op) || op_kind(op) == OP_TTG_LOCAL_STORE || op_is_terminator(op)) return NULL;
  if (!can_run_ahead(arena, op) || scratch_bytes(op) ||
      op_kind(op) == OP_TT_ELEMENTWISE_INLINE_ASM || !can_change_warps(op, warps))
    return arena_format(arena, "its tiles depend on a %s that other warps cannot run", op_name(op));
  Op scope = op_is_inside(op, extent) ? extent : enclosing_op(extent, OP_TT_FUNC);
  if (op_kind(op) == OP_TT_LOAD &&
      (may_change(memory, op, scope) || may_release_first(arena, op, extent)))
    return "its tiles depend on a load of what the kernel may write";
  return NULL;
}

const char *obstacle_to_producer(GlobalMemory *memory, const Production *production,
                                 const Map *copied, int warps) {
  const char *obstacle = NULL;
  if (exists(enclosing_op(production->extent, OP_TTG_WARP_SPECIALIZE)) ||
      forks_under(memory->arena, production->extent).count)
    return "its warps are specialized already";
  FOR_EACH (value, production->captures)
    if (is_tensor(type_of(*value))) return "its tiles depend on a tensor that a loop carries";
  Ops ops = production_ops(memory->arena, production);
  for (int i = 0; i < ops.count && !obstacle; i++) {
    Op op = ops.at[i];
    if (!set_has(copied, op.ptr)) obstacle = obstacle_in_op(memory, production->extent, op, warps);
    else if (!is_tma_access(op) && !can_change_warps(op, warps))
      obstacle = "a tile's layout suits no other number of warps";
  }
  return obstacle;
}
