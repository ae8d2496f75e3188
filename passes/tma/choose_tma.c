// Decides which descriptors become tensor maps, and says so by giving their block a shared layout.
// All descriptors of one type go the same way, so nothing that passes them on needs to change but
// its type. TMA is chosen only where it does what masked loads and stores would do.
#include "analysis/alignment.h"
#include "analysis/global_memory.h"
#include "analysis/scratch.h"
#include "analysis/shared_memory.h"
#include "dialects/ops.h"
#include "dialects/ttg/tma_format.h"
#include "ir/rewrite.h"
#include "passes/list.h"

#include <mlir-c/BuiltinAttributes.h>

enum { MAX_INDEX_DEPTH = 4 };

typedef struct Choice {
  const PassRun *run;
  const Alignments *alignments;
  Flow flow;
  Walk walk;
  Map refused; // Types.
  Map called;  // Names of functions.
} Choice;

static void refuse(Choice *c, Value descriptor, Loc loc, const char *reason) {
  if (reason && set_add(&c->refused, type_of(descriptor).ptr) && c->run->remarks)
    report(loc, SEVERITY_REMARK, "descriptors of this type use pointers, not TMA: %s", reason);
}

// Whether an op that passes the test can run after this one, or before it.
typedef bool Test(Op other, Op op);
static bool is_reached(Choice *c, Op op, bool forward, Test *test) {
  Point *point = flow_start(&c->flow, op);
  walk_restart(&c->walk);
  do walk_add_all(&c->walk, forward ? point->next : point->previous);
  while ((point = walk_next(&c->walk)) && !test(point->op, op));
  return point != NULL;
}

static bool is_itself(Op other, Op op) { return same(other, op); }

static bool is_descriptor_store(Op op) {
  return op_kind(op) == OP_TT_DESCRIPTOR_STORE || op_kind(op) == OP_TT_DESCRIPTOR_REDUCE;
}

// TMA goes its own way to memory, which barriers and atomics do not order.
static bool feeds_load(Op other, Op load) {
  OpKind kind = op_kind(other);
  if (is_descriptor_store(other)) return same(op_operand(other, 0), op_operand(load, 0));
  return orders_loads(other) && kind != OP_TT_ASSERT && kind != OP_CF_ASSERT && kind != OP_TT_CALL;
}

static bool follows_store(Op other, Op store) {
  return publishes_stores(other) || (op_kind(other) == OP_TT_DESCRIPTOR_LOAD &&
                                     same(op_operand(other, 0), op_operand(store, 0)));
}

static bool is_whole_chunks(const Choice *c, Value elements, Type descriptor) {
  int bytes = element_bits(tensordesc_block(descriptor)) / 8;
  return value_divisibility(c->alignments, elements, 0) >= TMA_ALIGNMENT / (bytes ? bytes : 1);
}

// No proof is to be had that a tile's index is not negative, but a halo's gives itself away.
static bool looks_negative(Value index, int depth) {
  int64_t constant;
  if (match_int(index, &constant)) return constant < 0;
  Op op = defining_op(index);
  OpKind kind = op_kind(op);
  if (kind == OP_ARITH_SUBI) return true;
  return (kind == OP_ARITH_ADDI || kind == OP_ARITH_MULI) && depth < MAX_INDEX_DEPTH &&
         (looks_negative(op_operand(op, 0), depth + 1) ||
          looks_negative(op_operand(op, 1), depth + 1));
}

static bool has_reduction(DescriptorReduce kind, TmaElement element) {
  bool is_integer = element >= TMA_U32 && element <= TMA_S64;
  bool is_half = element == TMA_F16 || element == TMA_BF16;
  switch (kind) {
  case DESCRIPTOR_REDUCE_ADD:
    return (is_integer && element != TMA_S64) || is_half || element == TMA_F32;
  case DESCRIPTOR_REDUCE_MIN:
  case DESCRIPTOR_REDUCE_MAX: return is_integer || is_half;
  case DESCRIPTOR_REDUCE_INC:
  case DESCRIPTOR_REDUCE_DEC: return false;
  // The PTX ISA lists these for 64 bits too, but a Hopper faults on a signed 64-bit map.
  default: return is_integer && element != TMA_S64 && element != TMA_U64;
  }
}

static const char *store_problem(Choice *c, Op op) {
  Type map = as_tensor_map(operand_type(op, 0));
  if (op_kind(op) == OP_TT_DESCRIPTOR_REDUCE &&
      !has_reduction(tt_descriptor_reduce_kind(op), tma_format(map).element))
    return "TMA lacks this reduction for this element type";
  for (int i = 2; i < operand_count(op); i++)
    if (looks_negative(op_operand(op, i), 0)) return "this store's index may be negative";
  return is_reached(c, op, true, follows_store)
             ? "a later barrier, atomic or load may rely on this store"
             : NULL;
}

static const char *access_problem(Choice *c, Op op) {
  if (!flow_start(&c->flow, op)) return "this access is in a region that not all threads run";
  if (!is_whole_chunks(c, op_operand(op, operand_count(op) - 1), operand_type(op, 0)))
    return "the last index of this access is not known to be a multiple of 16 bytes";
  if (is_descriptor_store(op)) return store_problem(c, op);
  return is_reached(c, op, false, feeds_load)
             ? "this load may rely on an earlier barrier, atomic or store"
             : NULL;
}

static bool is_in_called_function(const Choice *c, Op op) {
  return set_has(&c->called, tt_func_sym_name(enclosing_op(op, OP_TT_FUNC)));
}

// Every stride but the last is whole by the rules of descriptors, and so is a row as long as one.
static bool has_whole_rows(const Choice *c, Op maker) {
  Values shape = tt_make_tensor_descriptor_shape(c->run->arena, maker);
  Value length = LAST(shape);
  Values strides = tt_make_tensor_descriptor_strides(c->run->arena, maker);
  for (int dim = 0; dim < strides.count - 1; dim++) {
    Op widened = defined_by(strides.at[dim], OP_ARITH_EXTSI);
    if (exists(widened) && same(op_operand(widened, 0), length)) return true;
  }
  return is_whole_chunks(c, length, result_type(maker, 0));
}

static const char *maker_problem(Choice *c, Op op) {
  Value descriptor = op_result(op, 0);
  Type block = tensordesc_block(type_of(descriptor));
  if (!flow_start(&c->flow, op) || is_in_called_function(c, op))
    return "only the kernel itself has room for tensor maps";
  if (tt_make_tensor_descriptor_padding(op) == PADDING_OPTION_NAN && element_bits(block) == 8)
    return "TMA cannot pad 8-bit floats with NaN";
  bool is_passed_on = false, is_stored = false;
  FOR_USES (use, descriptor) {
    is_stored |= is_descriptor_store(use_op(use));
    is_passed_on |=
        op_kind(use_op(use)) != OP_TT_DESCRIPTOR_LOAD && !is_descriptor_store(use_op(use));
  }
  // The op has one place for its map.
  if (is_passed_on && is_reached(c, op, true, is_itself))
    return "this one may still be in use when its loop makes the next";
  if ((is_stored || is_passed_on) && !has_whole_rows(c, op))
    return "a store could write past a row whose length is not known to be a multiple of 16 bytes";
  return NULL;
}

static const char *type_problem(const Choice *c, Type descriptor) {
  Type block = tensordesc_signless_block(descriptor);
  if (element_bits(block) < 8 || scalar_of(block) == SCALAR_OTHER || !rank_of(block))
    return "TMA has no such elements";
  if (shared_bytes(block) < SHARED_ALIGNMENT) return "the block is under 128 bytes";
  if (shared_bytes(block) > c->run->target->shared_bytes * 3 / 4)
    return "the block would take most of shared memory";
  return tensor_map_problem(as_tensor_map(descriptor));
}

static bool is_undecided(Value value) {
  return is_tensordesc(type_of(value)) && !is_tensor_map(type_of(value));
}

static void check_op(Choice *c, Op op) {
  Value used = op_operand(op, 0), made = op_result(op, 0);
  Value descriptor = op_kind(op) == OP_TT_MAKE_TENSOR_DESCRIPTOR ? made : used;
  if (!is_undecided(descriptor) || set_has(&c->refused, type_of(descriptor).ptr)) return;
  const char *problem = NULL;
  switch (op_kind(op)) {
  case OP_TT_MAKE_TENSOR_DESCRIPTOR: problem = maker_problem(c, op); break;
  case OP_TT_DESCRIPTOR_LOAD:
  case OP_TT_DESCRIPTOR_STORE:
  case OP_TT_DESCRIPTOR_REDUCE: problem = access_problem(c, op); break;
  case OP_TT_DESCRIPTOR_GATHER:
  case OP_TT_DESCRIPTOR_SCATTER: problem = "Hopper's TMA cannot gather or scatter"; break;
  default: break;
  }
  refuse(c, descriptor, op_loc(op), problem);
}

// A launcher passes either all of a kernel's descriptors as tensor maps, or none.
static bool refuse_parameters_together(Choice *c, Op function) {
  if (!exists(op_body(function, 0)) || set_has(&c->called, tt_func_sym_name(function)))
    return false;
  Values parameters = block_arguments(c->run->arena, op_body(function, 0));
  size_t before = c->refused.count;
  bool any_refused = false;
  FOR_EACH (parameter, parameters) any_refused |= set_has(&c->refused, type_of(*parameter).ptr);
  FOR_EACH (parameter, parameters)
    if (any_refused && is_undecided(*parameter))
      refuse(c, *parameter, op_loc(function), "another parameter of the kernel does");
  return c->refused.count > before;
}

static Values find_descriptors(Arena *arena, Ops ops) {
  Values found = {0};
  FOR_EACH (op, ops) {
    for (int i = 0; i < result_count(*op); i++)
      if (is_undecided(op_result(*op, i))) PUSH(arena, found, op_result(*op, i));
    for (int region = 0; region < region_count(*op); region++)
      FOR_BLOCKS (block, op_region(*op, region))
        for (int i = 0; i < argument_count(block); i++)
          if (is_undecided(block_argument(block, i))) PUSH(arena, found, block_argument(block, i));
  }
  return found;
}

static Types with_chosen(const Map *chosen, Types types) {
  FOR_EACH (type, types)
    if (set_has(chosen, type->ptr)) *type = as_tensor_map(*type);
  return types;
}

static void retype_function(Arena *arena, const Map *chosen, Op function) {
  Type old = mlirTypeAttrGetValue(tt_func_function_type(function));
  Type now = function_type(op_context(function), with_chosen(chosen, function_inputs(arena, old)),
                           with_chosen(chosen, function_results(arena, old)));
  tt_func_set_function_type(function, attr_type(now));
}

static bool choose_tma(PassRun *run) {
  if (!target_has(run->target, FEATURE_TMA) || run->num_ctas > 1) return true;
  Arena *arena = run->arena;
  Ops ops = ops_under(arena, run->module), functions = {0};
  Values descriptors = find_descriptors(arena, ops);
  if (!descriptors.count || !pass_allows_rewrite(run, run->module)) return true;

  Map empty = {.arena = arena}, chosen = empty;
  Choice c = {run, analyze_alignments(arena, run->module), flow_of(arena, run->module),
              .refused = empty, .called = called_functions(arena, run->module)};
  c.walk = walk_new(arena, &c.flow);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TT_FUNC) PUSH(arena, functions, *op);
  FOR_EACH (value, descriptors)
    refuse(&c, *value, value_loc(*value), type_problem(&c, type_of(*value)));
  FOR_EACH (op, ops) check_op(&c, *op);
  for (bool changed = true; changed;) {
    changed = false;
    FOR_EACH (function, functions) changed |= refuse_parameters_together(&c, *function);
  }

  FOR_EACH (value, descriptors) {
    if (set_has(&c.refused, type_of(*value).ptr)) continue;
    set_add(&chosen, type_of(*value).ptr);
    set_type(*value, as_tensor_map(type_of(*value)));
  }
  FOR_EACH (function, functions) retype_function(arena, &chosen, *function);
  return true;
}

const Pass choose_tma_pass = {
    .flag = "choose-tma",
    .summary = "Keep the descriptors that Hopper's TMA can serve",
    .description =
        "On sm_90a, gives a descriptor's block an `nvmma_shared` layout, which makes it a tensor "
        "map: `--rewrite-tensor-descriptor` leaves it alone, and `--pipeline` and `--lower-tma` "
        "turn its accesses into bulk copies. With `remarks`, it says why a descriptor is left to "
        "pointers.",
    .uses = USES_TARGET | USES_NUM_CTAS | USES_REMARKS,
    .run = choose_tma,
};
