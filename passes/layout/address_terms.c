#include "passes/layout/address_terms.h"

#include "analysis/alignment.h"
#include "ir/bridge/core.h"
#include "passes/layout/layout_graph.h"
#include "utils/bits.h"

// TUNING: several times what a block pointer's address and mask come to.
enum { MAX_COUNTED_OPS = 256 };
// TUNING: on an H100, convolutions that would save less than this took up to 1.2 times as long.
enum { LEAST_SAVED_PERCENT = 40 };

typedef struct Terms {
  int64_t cost[MAX_RANK]; // For each row or column of a thread.
  Map seen[MAX_RANK + 1]; // A range may serve the rows and the columns too.
  int ops_left;
} Terms;

static int only_long_dim(Type type) {
  for (int dim = 0; dim < rank_of(type); dim++)
    if (dim_size(type, dim) == element_count(type)) return dim;
  return NO_DIM;
}

static bool is_costly(Op op) {
  OpKind kind = op_kind(op);
  return kind == OP_TT_LOAD || kind == OP_ARITH_DIVSI || kind == OP_ARITH_DIVUI ||
         kind == OP_ARITH_REMSI || kind == OP_ARITH_REMUI;
}

// The loop's first value stands for all that it carries.
static Op op_behind(Value value) {
  Op loop = exists(defining_op(value)) ? NO_OP : block_parent(value_block(value));
  if (op_kind(loop) != OP_SCF_FOR) return defining_op(value);
  return op_behind(
      op_operand(loop, operand_count(loop) - result_count(loop) + value_index(value) - 1));
}

// `dim` is the one dimension of the access along which the value varies, once that is known.
static void add_terms(Terms *terms, Value value, int dim) {
  if (!is_tensor(type_of(value)) || element_count(type_of(value)) == 1) return;
  if (dim == NO_DIM) dim = only_long_dim(type_of(value));
  Op op = op_behind(value);
  if (!exists(op) || !set_add(&terms->seen[dim + 1], op.ptr) || --terms->ops_left < 0) return;
  OpKind kind = op_kind(op);
  bool computes = op_is_elementwise(op) || kind == OP_TT_LOAD;
  if (computes && dim != NO_DIM) terms->cost[dim] += is_costly(op) ? SLOW_OP_COST : 1;
  if (computes || kind == OP_TT_BROADCAST || kind == OP_TTG_CONVERT_LAYOUT ||
      (kind == OP_TT_EXPAND_DIMS && dim != NO_DIM))
    for (int i = 0; i < operand_count(op); i++) add_terms(terms, op_operand(op, i), dim);
}

static int64_t repeats_along(const Blocking *b, const Shape *part, int dim) {
  int64_t covered =
      (int64_t)b->size_per_thread[dim] * b->threads_per_warp[dim] * b->warps_per_cta[dim];
  return MAX(1, part->size[dim] / covered);
}

static int64_t cost_of(const Terms *terms, const Blocking *b, const Shape *part) {
  int64_t cost = 0;
  for (int dim = 0; dim < b->rank; dim++) cost += terms->cost[dim] * repeats_along(b, part, dim);
  return cost;
}

static Blocking cheapest(const Terms *terms, Blocking best, const Shape *part) {
  int fastest = best.order[0];
  for (int i = 1; i < best.rank; i++)
    while (best.warps_per_cta[fastest] > 1 && repeats_along(&best, part, best.order[i]) > 1) {
      Blocking moved = best;
      moved.warps_per_cta[fastest] /= 2;
      moved.warps_per_cta[best.order[i]] *= 2;
      if (cost_of(terms, &moved, part) >= cost_of(terms, &best, part)) break;
      best = moved;
    }
  return best;
}

void share_address_terms(Blocking *blocking, Op access) {
  if (blocking->rank < 2 || blocking->warps_per_cta[blocking->order[0]] == 1) return;
  Arena arena = {0};
  Terms terms = {.ops_left = MAX_COUNTED_OPS};
  for (int i = 0; i < COUNT_OF(terms.seen); i++) terms.seen[i].arena = &arena;
  add_terms(&terms, op_operand(access, 0), NO_DIM);
  add_terms(&terms, access_mask(access), NO_DIM);
  arena_free(&arena);
  Shape part = cuts_part(&blocking->cuts, shape_of(operand_type(access, 0)));
  Blocking best = cheapest(&terms, *blocking, &part);
  if (100 * cost_of(&terms, &best, &part) <=
      (100 - LEAST_SAVED_PERCENT) * cost_of(&terms, blocking, &part))
    *blocking = best;
}
