// One walk forwards. A proved stride is taken as it is, and the others are worked out as if nothing
// were negative, rare jumps never came, and each unknown number were of a usual size:
//
//   i = start + arange(0, 64)     1, 2, 4, 8, 16, 32
//   i % width                     1, 2, 4, 8, 16, 32      it seldom starts again
//   i // width * stride           0, 0, 0, 0, 16, 32      and as seldom moves on
//   i * stride                    16, 32, 64, ...
#include "analysis/distances.h"

#include "analysis/fact_rules.h"
#include "analysis/forwarding.h"
#include "ir/rewrite.h"
#include "utils/bits.h"

// TUNING: guesses. Triton makes a constant of an argument that is 1, so a size or stride that is
// still unknown is larger, and the more so if it is a round number. Indices that come from memory
// are scattered, but where no stride multiplies them they are taken to be nearer than that.
enum { SCATTERED = 8, USUAL_FACTOR = 16, MAX_ROUND_BITS = 8, FARTHEST = 1 << 30 };

// The distances of a value are kept as the strides of a Facts, so that `transfer` can move them
// through the ops that change a shape.
struct Distances {
  Arena *arena;
  const Alignments *alignments;
  Map guesses;
};

static int64_t magnitude(int64_t x) {
  return x < -FARTHEST || x > FARTHEST ? FARTHEST : MAX(x, -x);
}

static int64_t scattered(Type type, int bit) {
  int first = 0;
  for (int dim = rank_of(type) - 1; dim >= 0 && index_field(type, dim).first <= bit; dim--)
    first = index_field(type, dim).first;
  return SCATTERED * unit_step(type) << (bit - first);
}

int64_t distance_along(const Distances *d, Value value, int bit) {
  if (!is_tensor(type_of(value))) return 0;
  const Facts *guess = map_get(&d->guesses, value.ptr);
  return guess ? guess->stride[bit] : scattered(type_of(value), bit);
}

static int64_t usual_size(const Distances *d, Value value) {
  Facts facts = value_facts(d->alignments, value);
  if (facts_are_constant(&facts)) return magnitude(facts.min);
  return MIN((int64_t)USUAL_FACTOR << MIN(facts_zeros(&facts, 0), MAX_ROUND_BITS),
             MAX(magnitude(facts.min), magnitude(facts.max)));
}

// What a shift multiplies or divides by.
static int64_t usual_power(const Distances *d, Value count) {
  Facts facts = value_facts(d->alignments, count);
  return facts_are_constant(&facts) ? 1LL << MIN(magnitude(facts.min), floor_log2(FARTHEST))
                                    : USUAL_FACTOR;
}

// What is left of a distance by `% modulus`, or by `& mask`.
static int64_t remaining(const Distances *d, Op op, int64_t distance) {
  Facts y = value_facts(d->alignments, op_operand(op, 1));
  if (!facts_are_constant(&y) || y.min == 0) return distance;
  return op_kind(op) == OP_ARITH_ANDI ? distance & y.min : distance % magnitude(y.min);
}

static bool any_operand_moves(const Distances *d, Op op, int bit) {
  for (int i = 0; i < operand_count(op); i++)
    if (distance_along(d, op_operand(op, i), bit)) return true;
  return false;
}

// For an op whose tensor operands have the shape of its result.
static int64_t elementwise_distance(const Distances *d, Op op, int bit) {
  Value left = op_operand(op, 0), right = op_operand(op, 1);
  int64_t x = distance_along(d, left, bit), y = distance_along(d, right, bit);
  switch (op_kind(op)) {
  case OP_ARITH_EXTSI:
  case OP_ARITH_EXTUI:
  case OP_ARITH_TRUNCI:
  case OP_TT_BITCAST:
  case OP_TT_INT_TO_PTR:
  case OP_TT_PTR_TO_INT: return x;
  case OP_ARITH_ADDI:
  case OP_ARITH_SUBI:
  case OP_ARITH_ORI:
  case OP_ARITH_XORI: return x + y;
  case OP_TT_ADDPTR: return x + y * unit_step(type_of(left));
  case OP_ARITH_MULI: return x * usual_size(d, right) + y * usual_size(d, left);
  case OP_ARITH_SHLI: return x * usual_power(d, right) + y * USUAL_FACTOR;
  case OP_ARITH_SHRSI:
  case OP_ARITH_SHRUI: return x / usual_power(d, right) + y;
  case OP_ARITH_DIVSI:
  case OP_ARITH_DIVUI:
  case OP_ARITH_CEILDIVSI:
  case OP_ARITH_CEILDIVUI:
  case OP_ARITH_FLOORDIVSI: return x / MAX(1, usual_size(d, right)) + y;
  case OP_ARITH_REMSI:
  case OP_ARITH_REMUI:
  case OP_ARITH_ANDI: return remaining(d, op, x) + y;
  case OP_ARITH_MINSI:
  case OP_ARITH_MINUI:
  case OP_ARITH_MAXSI:
  case OP_ARITH_MAXUI: return MAX(x, y);
  case OP_ARITH_SELECT: return MAX(y, distance_along(d, op_operand(op, 2), bit));
  case OP_ARITH_CMPI: return 0;
  default: return any_operand_moves(d, op, bit) ? scattered(result_type(op, 0), bit) : 0;
  }
}

static bool only_moves_elements(Op op) {
  OpKind kind = op_kind(op);
  return kind == OP_TT_BROADCAST || kind == OP_TT_EXPAND_DIMS || kind == OP_TT_TRANS ||
         kind == OP_TT_RESHAPE || kind == OP_TTG_CONVERT_LAYOUT;
}

// `known` has the bits for which there is a guess.
static Facts guess_from_operands(const Distances *d, Value value, int index_bits) {
  Op op = defining_op(value);
  Facts guess = facts_unknown(POINTER_BITS, index_bits);
  if (!exists(op)) return guess;
  const Facts *source = operand_count(op) ? map_get(&d->guesses, op_operand(op, 0).ptr) : NULL;
  if (source && only_moves_elements(op))
    return transfer(value, (const Facts *[MAX_TRANSFER_INPUTS]){source});
  if (op_is_elementwise(op) || op_kind(op) == OP_TT_LOAD)
    for (int bit = 0; bit < index_bits; bit++)
      facts_set_stride(&guess, bit, elementwise_distance(d, op, bit));
  return guess;
}

static void estimate(Distances *d, Value value) {
  Type type = type_of(value);
  bool is_index = is_int(element_type(type)) || type_holds_pointers(type);
  if (!is_tensor(type) || !is_index || set_has(&d->guesses, value.ptr)) return;
  Facts proved = value_facts(d->alignments, value);
  Facts guessed = guess_from_operands(d, value, proved.index_bits);
  Facts *both = NEW(d->arena, Facts, 1);
  *both = facts_unknown(POINTER_BITS, proved.index_bits);
  for (int bit = 0; bit < proved.index_bits; bit++)
    facts_set_stride(both, bit,
                     magnitude(proved.known >> bit & 1    ? proved.stride[bit]
                               : guessed.known >> bit & 1 ? guessed.stride[bit]
                                                          : scattered(type, bit)));
  map_put(&d->guesses, value.ptr, both);
}

// Where control flow merges values, the first to arrive speaks for all.
static void forward(Distances *d, Op op) {
  const Destinations *to = forwarded_to(d->arena, op);
  for (int i = 0; i < operand_count(op); i++)
    FOR_EACH (value, to[i])
      if (exists(*value) && !set_has(&d->guesses, value->ptr))
        map_put(&d->guesses, value->ptr, map_get(&d->guesses, op_operand(op, i).ptr));
}

static void estimate_under(Distances *d, Op op) {
  if (region_count(op) || op_is_terminator(op)) forward(d, op);
  for (int region = 0; region < region_count(op); region++)
    FOR_BLOCKS (block, op_region(op, region)) {
      for (int i = 0; i < argument_count(block); i++) estimate(d, block_argument(block, i));
      FOR_OPS (inner, block) estimate_under(d, inner);
    }
  for (int i = 0; i < result_count(op); i++) estimate(d, op_result(op, i));
}

Distances *estimate_distances(Arena *arena, const Alignments *alignments, Op module) {
  Distances *d = NEW(arena, Distances, 1);
  *d = (Distances){arena, alignments, {.arena = arena}};
  estimate_under(d, module);
  return d;
}
