// Volta and Turing have tensor cores for f16 but not for bf16. Times a power of two, f16 holds
// every bf16 number of a tile exactly, unless one is over 2^32 times smaller than the largest. So
// each tile is measured:
//
//   sum = dot(a, b, sum)    ->    if both fit:  sum += dot(f16(a * s), f16(b * t)) / (s * t)
//                                 else:         sum = dot(a, b, sum)
#include "analysis/rare_paths.h"
#include "dialects/ops.h"
#include "dialects/ttg/dot.h"
#include "gpu/multiply.h"
#include "ir/rewrite.h"
#include "passes/compare.h"
#include "passes/list.h"
#include "passes/ttir/frugal_path.h"
#include "utils/bits.h"

// Exponents are as f32 stores them.
enum {
  FRACTION_BITS = 23,
  BIAS = 127,
  SCALED_TOP = BIAS + 15, // Where the largest element goes.
  WIDEST_SPAN = 32,       // From there, the last bit of a bf16 is the least f16.
  // Between these, the product of two tiles' factors is a normal number.
  LEAST_TOP = SCALED_TOP - BIAS / 2,
  MOST_TOP = SCALED_TOP + BIAS / 2,
};

// TUNING: instructions to measure and scale an element, and for the rest, in sm_75's machine code.
enum { COST_OF_ELEMENT = 7, FIXED_COST = 128 };

typedef struct Measured {
  Value wide, top, fits;
} Measured;

// The largest of the magnitudes, and one less than the least that is not zero.
static Op build_extremes(Builder *b, Value magnitudes) {
  Type i32 = element_type(type_of(magnitudes));
  Type list = tensor_type(&(Shape){1, {element_count(type_of(magnitudes))}}, i32, NO_ATTR);
  Value all = build_tt_reshape(b, list, magnitudes);
  Value lowered = build_arith_subi(b, all, build_int(b, list, 1));
  Op reduce = build_tt_reduce(b, TYPES(i32, i32), VALUES(all, lowered), 0);
  Block body = append_block(op_region(reduce, 0), TYPES(i32, i32, i32, i32), b->loc);
  Builder inside = builder_at_end(b->arena, body, b->loc);
  Value most = build_arith_maxui(&inside, block_argument(body, 0), block_argument(body, 2));
  Value least = build_arith_minui(&inside, block_argument(body, 1), block_argument(body, 3));
  build_tt_reduce_return(&inside, VALUES(most, least));
  return reduce;
}

static Value build_at_most(Builder *b, Value x, Value y) {
  return build_compare(b, CMPI_SLE, x, y);
}

// Beside the tile, so that a loop does not measure one that it never changes.
static Measured measure(Arena *arena, Value tile) {
  Builder at = builder_after_value(arena, tile), *b = &at;
  Type floats = with_element(type_of(tile), scalar_type(b->context, SCALAR_F32));
  Type words = with_element(floats, int_type(b->context, 32));
  Value wide = build_arith_extf(b, floats, tile);
  Op extremes = build_extremes(
      b, build_arith_andi(b, build_arith_bitcast(b, words, wide), build_int(b, words, INT32_MAX)));
  Value top = build_arith_shrui(b, op_result(extremes, 0), build_i32(b, FRACTION_BITS));
  Value bottom = build_arith_shrui(b, op_result(extremes, 1), build_i32(b, FRACTION_BITS));
  top = build_arith_maxsi(b, top, build_i32(b, LEAST_TOP));
  Value most = build_arith_minsi(b, build_arith_addi(b, bottom, build_i32(b, WIDEST_SPAN)),
                                 build_i32(b, MOST_TOP));
  return (Measured){wide, top, build_at_most(b, top, most)};
}

static Value build_times_biased_power(Builder *b, Value x, Value exponent) {
  Value bits = build_arith_shli(b, exponent, build_i32(b, FRACTION_BITS));
  Value power = build_arith_bitcast(b, element_type(type_of(x)), bits);
  return build_arith_mulf(b, x, build_tt_splat(b, type_of(x), power));
}

static Value build_scaled(Arena *arena, Measured tile) {
  Builder b = builder_after_value(arena, tile.fits);
  Value exponent = build_arith_subi(&b, build_i32(&b, SCALED_TOP + BIAS), tile.top);
  Type halves = with_element(type_of(tile.wide), scalar_type(b.context, SCALAR_F16));
  return build_arith_truncf(&b, halves, build_times_biased_power(&b, tile.wide, exponent));
}

static void multiply_in_f16(Arena *arena, Op dot) {
  Measured left = measure(arena, tt_dot_a(dot)), right = measure(arena, tt_dot_b(dot));
  Builder b = builder_before(arena, dot);
  Value both_fit = build_arith_andi(&b, left.fits, right.fits);
  Builder then = build_fast_path_before(arena, dot, op_results(arena, dot), both_fit);
  Type sums = result_type(dot, 0);
  Value product = build_tt_dot(&then, sums, build_scaled(arena, left), build_scaled(arena, right),
                               build_number(&then, sums, 0));
  Value exponent = build_arith_subi(&then, build_arith_addi(&then, left.top, right.top),
                                    build_i32(&then, 2 * SCALED_TOP - BIAS));
  product = build_times_biased_power(&then, product, exponent);
  build_scf_yield(&then, VALUES(build_arith_addf(&then, product, tt_dot_c(dot))));
}

static bool lacks_only_the_range(Op dot, const Target *target) {
  Product product = dot_product(dot), in_f16 = {SCALAR_F16, SCALAR_F16, SCALAR_F32, .k = product.k};
  return product.a == SCALAR_BF16 && product.b == SCALAR_BF16 &&
         product.accumulator == SCALAR_F32 &&
         best_multiply_row(target, product)->unit == UNIT_THREAD &&
         best_multiply_row(target, in_f16)->unit != UNIT_THREAD;
}

static bool pays(Op dot, int warps) {
  int64_t sums = element_count(result_type(dot, 0));
  int64_t elements = element_count(operand_type(dot, 0)) + element_count(operand_type(dot, 1));
  return sums * dot_product(dot).k >
         COST_OF_ELEMENT * elements + sums + (int64_t)FIXED_COST * WARP_SIZE * warps;
}

static bool bf16_in_f16(PassRun *run) {
  Ops ops = ops_under(run->arena, run->module);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TT_DOT && !exists(encoding_of(result_type(*op, 0))) &&
        !runs_rarely(*op) && lacks_only_the_range(*op, run->target) && pays(*op, run->num_warps) &&
        pass_allows_rewrite(run, *op))
      multiply_in_f16(run->arena, *op);
  return true;
}

const Pass bf16_in_f16_pass = {
    .flag = "bf16-in-f16",
    .summary = "Put bf16 dots on the f16 tensor cores of Volta and Turing",
    .description =
        "Scales each operand of a bf16 `tt.dot` by a power of two and multiplies in f16, if a test "
        "shows that this changes no element. Tiles whose nonzero elements span more than 2^32, or "
        "that hold a NaN or a number beyond about 2^80 either way, go to the dot as it was. Small "
        "dots are left alone.",
    .uses = USES_TARGET | USES_NUM_WARPS,
    .run = bf16_in_f16,
};
