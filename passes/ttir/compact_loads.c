// Kernels for packed weights often load each word once for every weight in it. A copy to shared
// memory would then move all those repeats, so the load takes each word once:
//
//   w = load(p + k[:, None] // 8 * stride + n)          64x128, for k = arange(0, 64)
//
//   words = load(p + k[:, None] // 8 * stride + n)      8x128, for k = arange(0, 8) * 8
//   w = words[:, None, :].broadcast_to(8, 8, 128).reshape(64, 128)
#include "analysis/alignment.h"
#include "analysis/rare_paths.h"
#include "dialects/hints.h"
#include "dialects/tt/dimensions.h"
#include "dialects/tt/scaled_dot.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/loops.h"
#include "passes/schedule/loop_slice.h"
#include "utils/bits.h"

// Bounds the depth of the recursion.
enum { MAX_VALUES = 256 };

// Takes every `step`th element along one dimension of the tensors that make a load's operands.
typedef struct Sampler {
  Arena *arena;
  Op load;
  int dim, step;
  Map sampled[MAX_RANK]; // By the dimension that is `dim` in the value.
  int values;
  CarriedValues added;
} Sampler;

static bool stays_whole(Value value, int dim) {
  return !is_tensor(type_of(value)) || dim_size(type_of(value), dim) == 1;
}

static bool keeps_coordinates(Op op) {
  switch (op_kind(op)) {
  case OP_ARITH_CONSTANT: return exists(uniform_constant(op_result(op, 0)));
  case OP_TT_MAKE_RANGE:
  case OP_TT_SPLAT:
  case OP_TT_BROADCAST:
  case OP_TT_EXPAND_DIMS:
  case OP_TT_TRANS: return true;
  case OP_TT_ELEMENTWISE_INLINE_ASM: return false;
  default: return op_is_elementwise(op) && result_count(op) == 1 && is_index_arithmetic(op);
  }
}

static bool can_sample(Sampler *s, Value value, int dim) {
  if (stays_whole(value, dim) || !set_add(&s->sampled[dim], value.ptr)) return true;
  if (++s->values > MAX_VALUES) return false;
  Op op = defining_op(value);
  if (!exists(op)) {
    if (!same(value_block(value), op_block(s->load))) return false;
    Carried carried = carried_as(value);
    return can_sample(s, carried.initial, dim) && can_sample(s, carried.next, dim);
  }
  if (!keeps_coordinates(op)) return false;
  for (int i = 0; i < operand_count(op); i++)
    if (!can_sample(s, op_operand(op, i), operand_dim(op, dim))) return false;
  return true;
}

static Type sampled_type(const Sampler *s, Type type, int dim) {
  Shape shape = shape_of(type);
  shape.size[dim] /= s->step;
  return tensor_type(&shape, element_type(type), NO_ATTR);
}

static Value build_range(Builder *b, const Sampler *s, Op range, Type type) {
  Value counted = build_tt_make_range(b, type, 0, (int)element_count(type));
  return build_arith_addi(b, build_arith_muli(b, counted, build_int(b, type, s->step)),
                          build_int(b, type, tt_make_range_start(range)));
}

static Value sample(Sampler *s, Value value, int dim);

static Value sample_carried(Sampler *s, Value argument, int dim) {
  Carried carried = carried_as(argument);
  Value added =
      carry_value(s->arena, op_parent(s->load), &s->added, sample(s, carried.initial, dim));
  map_value(&s->sampled[dim], argument, added);
  Value next = sample(s, carried.next, dim);
  set_next_value(s->added, added, next);
  return added;
}

// Hints speak of the whole tensor, and are left behind.
static Value sample_op(Sampler *s, Op op, int dim) {
  Values operands = op_operands(s->arena, op);
  FOR_EACH (operand, operands) *operand = sample(s, *operand, operand_dim(op, dim));
  Builder b = builder_before(s->arena, op);
  Type type = sampled_type(s, result_type(op, 0), dim);
  if (op_kind(op) == OP_TT_MAKE_RANGE) return build_range(&b, s, op, type);
  if (op_kind(op) == OP_ARITH_CONSTANT)
    return build_constant(&b, type, uniform_constant(op_result(op, 0)));
  Op made = build_like(&b, op, TYPES(type), operands);
  drop_hints(made);
  return op_result(made, 0);
}

static Value sample(Sampler *s, Value value, int dim) {
  if (stays_whole(value, dim)) return value;
  Value known = {map_get(&s->sampled[dim], value.ptr)};
  if (exists(known)) return known;
  if (!exists(defining_op(value))) return sample_carried(s, value, dim);
  known = sample_op(s, defining_op(value), dim);
  map_value(&s->sampled[dim], value, known);
  return known;
}

static Value build_repeated(Builder *b, const Sampler *s, Value words, Type whole) {
  if (dim_size(type_of(words), s->dim) == 1) return build_tt_broadcast(b, whole, words);
  Shape shape = shape_insert(shape_of(type_of(words)), s->dim + 1, 1);
  Type element = element_type(whole);
  words = build_tt_expand_dims(b, tensor_type(&shape, element, NO_ATTR), words, s->dim + 1);
  shape.size[s->dim + 1] = s->step;
  return build_tt_reshape(b, whole,
                          build_tt_broadcast(b, tensor_type(&shape, element, NO_ATTR), words));
}

static void forget_samples(Sampler *s) {
  for (int dim = 0; dim < MAX_RANK; dim++) s->sampled[dim] = (Map){.arena = s->arena};
}

static void compact(Sampler *s) {
  Op load = s->load, loop = op_parent(load);
  forget_samples(s);
  Value words = sample_op(s, load, s->dim);
  Builder b = builder_before(s->arena, load);
  replace_op(load, VALUES(build_repeated(&b, s, words, result_type(load, 0))));
  if (s->added.count) extend_loop(s->arena, loop, s->added);
}

// The step is 1 if the load is to stay as it is.
static Sampler plan_load(Arena *arena, const Alignments *alignments, Op load) {
  Sampler s = {arena, load, .step = 1};
  for (int dim = 0; dim < 2; dim++) {
    int step = INT32_MAX;
    for (int i = 0; i < operand_count(load); i++)
      step = MIN(step, value_constancy(alignments, op_operand(load, i), dim));
    if (step > s.step) s = (Sampler){arena, load, dim, step};
  }
  forget_samples(&s);
  for (int i = 0; i < operand_count(load) && s.step > 1; i++)
    if (!can_sample(&s, op_operand(load, i), s.dim)) s.step = 1;
  return s;
}

static bool is_tile_of_dot_loop(Op op, const Map *multiplying) {
  if (op_kind(op) != OP_TT_LOAD || !set_has(multiplying, op_block(op).ptr)) return false;
  Type pointers = operand_type(op, 0);
  return rank_of(pointers) == 2 && !exists(encoding_of(pointers)) && !tt_load_is_volatile(op);
}

static bool compact_loads(PassRun *run) {
  Arena *arena = run->arena;
  Ops ops = ops_under(arena, run->module);
  Map multiplying = {.arena = arena};
  FOR_EACH (op, ops)
    if (is_dot(*op) && op_kind(op_parent(*op)) == OP_SCF_FOR)
      set_add(&multiplying, op_block(*op).ptr);
  if (!multiplying.count) return true;
  const Alignments *alignments = analyze_alignments(arena, run->module);
  VEC(Sampler) planned = {0};
  FOR_EACH (op, ops) {
    if (!is_tile_of_dot_loop(*op, &multiplying)) continue;
    Sampler s = plan_load(arena, alignments, *op);
    if (s.step > 1 && pass_allows_rewrite(run, *op)) PUSH(arena, planned, s);
  }
  FOR_EACH (s, planned) compact(s);
  if (planned.count) eliminate_dead_code(run->module);
  return true;
}

const Pass compact_loads_pass = {
    .flag = "compact-loads",
    .summary = "Load each word of a dot's packed weights once",
    .description =
        "In a loop with a dot, a `tt.load` whose neighbours along one dimension are proved to "
        "have one address and one mask becomes a smaller load and a broadcast.",
    .run = compact_loads,
};
