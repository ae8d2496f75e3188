// Checks rounding against its definition: for every pair of neighbouring values of each small
// format, the points on, between and beside them must go where the mode says.
#include "test/unit/check.h"
#include "utils/bits.h"
#include "utils/numbers.h"

#include <math.h>

static uint64_t encode(FloatFormat format, double value, Rounding rounding) {
  return float_encode(format, value, rounding, OVERFLOW_IEEE);
}

static bool rounds_between(FloatFormat format, uint64_t below) {
  uint64_t above = below + 1;
  uint64_t sign = 1ULL << (float_width(format) - 1);
  double low = float_decode(format, below);
  double high = float_decode(format, above);
  double tie = (low + high) / 2;
  return CHECK(low < high) && CHECK_EQ(encode(format, high, ROUND_UP), above) &&
         CHECK_EQ(encode(format, -high, ROUND_DOWN), above | sign) &&
         CHECK_EQ(encode(format, tie, ROUND_NEAREST_EVEN), below + (below & 1)) &&
         CHECK_EQ(encode(format, tie, ROUND_NEAREST_AWAY), above) &&
         CHECK_EQ(encode(format, nextafter(tie, 0), ROUND_NEAREST_AWAY), below) &&
         CHECK_EQ(encode(format, nextafter(tie, high), ROUND_NEAREST_EVEN), above) &&
         CHECK_EQ(encode(format, nextafter(high, 0), ROUND_TOWARD_ZERO), below) &&
         CHECK_EQ(encode(format, nextafter(high, 0), ROUND_DOWN), below) &&
         CHECK_EQ(encode(format, nextafter(low, high), ROUND_UP), above) &&
         CHECK_EQ(encode(format, -nextafter(low, high), ROUND_DOWN), above | sign) &&
         CHECK(float_decode(format, encode(format, -tie, ROUND_UP)) == -low);
}

static void test_every_value(FloatFormat format, double largest) {
  uint64_t last = float_encode(format, INFINITY, ROUND_NEAREST_EVEN, OVERFLOW_SATURATE);
  CHECK(float_decode(format, last) == largest);
  CHECK_EQ(encode(format, largest * 4, ROUND_TOWARD_ZERO), last);
  CHECK_EQ(encode(format, largest * 4, ROUND_DOWN), last);
  for (uint64_t bits = 0; bits < last; bits++)
    if (!rounds_between(format, bits)) return;
}

static void test_specials(void) {
  CHECK_EQ(encode(FLOAT_F16, 65520, ROUND_NEAREST_EVEN), 0x7C00);
  CHECK_EQ(encode(FLOAT_F16, 65519.99, ROUND_NEAREST_EVEN), 0x7BFF);
  CHECK_EQ(encode(FLOAT_F16, -INFINITY, ROUND_TOWARD_ZERO), 0xFC00);
  CHECK_EQ(encode(FLOAT_F16, -0.0, ROUND_UP), 0x8000);
  CHECK_EQ(encode(FLOAT_F32, -NAN, ROUND_UP), 0x7FFFFFFF);
  CHECK_EQ(encode(FLOAT_E4M3, 465, ROUND_NEAREST_EVEN), 0x7F);
  CHECK_EQ(encode(FLOAT_E4M3, 464, ROUND_NEAREST_EVEN), 0x7E);
  CHECK_EQ(encode(FLOAT_E4M3FNUZ, -1e-9, ROUND_NEAREST_EVEN), 0);
  CHECK(isnan(float_decode(FLOAT_E4M3, 0xFF)) && isnan(float_decode(FLOAT_E5M2FNUZ, 0x80)));
  CHECK(float_decode(FLOAT_E5M2, 0xFC) == -INFINITY);
  CHECK(e8m0_decode(0) == 0x1p-127 && e8m0_decode(130) == 8 && isnan(e8m0_decode(255)));
}

static void test_single_rounding(void) {
  uint64_t just_over_a_tie = (1ULL << 62) + (1ULL << 38) + 1;
  CHECK_EQ(float_from_integer(FLOAT_F32, just_over_a_tie, true, ROUND_NEAREST_EVEN, OVERFLOW_IEEE),
           f32_to_bits(-0x1.000002p62F));
  CHECK_EQ(encode(FLOAT_F32, sum_to_odd(1 + 0x1p-24, 0x1p-90), ROUND_NEAREST_EVEN), 0x3F800001);
  CHECK_EQ(encode(FLOAT_F32, sum_to_odd(1, -0x1p-90), ROUND_TOWARD_ZERO), 0x3F7FFFFF);
}

// The host's own conversions, and the inline ones, must agree with the general routine.
static void test_shortcuts(void) {
  for (uint32_t i = 0; i < 1U << 21; i++) {
    uint32_t low_bits[] = {0, 1, 0x7FF};
    float value = f32_from_bits(i << 11 | low_bits[hash_combine(0, i) % 3]);
    if (!CHECK_EQ(f32_to_f16(value), encode(FLOAT_F16, value, ROUND_NEAREST_EVEN)) ||
        !CHECK_EQ(f32_to_bf16(value), encode(FLOAT_BF16, value, ROUND_NEAREST_EVEN)))
      return;
    double wide = f64_from_bits(hash_combine(hash_combine(0, i), i));
    if (isnan(wide)) continue;
    if (!CHECK_EQ(f32_to_bits((float)wide), encode(FLOAT_F32, wide, ROUND_NEAREST_EVEN)) ||
        !CHECK_EQ(f64_to_bits(wide), encode(FLOAT_F64, wide, ROUND_UP)))
      return;
  }
  for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
    double value = float_decode(FLOAT_F16, bits);
    if (!CHECK(isnan(value) ? isnan(f16_to_f32(bits)) : value == f16_to_f32(bits))) return;
  }
}

int main(void) {
  test_every_value(FLOAT_F16, 65504);
  test_every_value(FLOAT_BF16, 0x1.FEp127);
  test_every_value(FLOAT_TF32, 0x1.FFCp127);
  test_every_value(FLOAT_E5M2, 57344);
  test_every_value(FLOAT_E4M3, 448);
  test_every_value(FLOAT_E5M2FNUZ, 57344);
  test_every_value(FLOAT_E4M3FNUZ, 240);
  test_every_value(FLOAT_E4M3B11FNUZ, 30);
  test_every_value(FLOAT_E2M1, 6);
  test_specials();
  test_single_rounding();
  test_shortcuts();
  return check_status();
}
