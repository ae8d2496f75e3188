#include "exec/launch/contents.h"

#include "utils/arena.h"
#include "utils/bits.h"

#include <math.h>

static const char *const NAMES[] = {"tame", "signed", "extreme", "sprinkled"};

const char *contents_name(Contents contents) { return NAMES[contents]; }

bool contents_parse(const char *name, Contents *contents, Error *error) {
  for (*contents = 0; (int)*contents < COUNT_OF(NAMES); ++*contents)
    if (!strcmp(name, NAMES[*contents])) return true;
  return fail(error, "--values takes tame, signed, extreme or sprinkled, not '%s'", name);
}

static uint64_t encode(DataType type, double value) {
  return float_encode(data_format(type), value, ROUND_TOWARD_ZERO, OVERFLOW_IEEE);
}

// From -1 to 1.
static double fraction(uint64_t random) { return (double)(int64_t)random * 0x1p-63; }

static uint64_t tame_element(DataType type, uint64_t random, int wide_integer_bits) {
  enum { WIDE_BITS = 32 };
  if (data_is_float(type)) return encode(type, fraction(random));
  return random >> (64 - (data_width(type) < WIDE_BITS ? data_width(type) : wide_integer_bits));
}

// Floats are quarters, which compare equal and round to even often enough to matter.
static uint64_t signed_element(DataType type, uint64_t random) {
  enum { LARGEST = 16, QUARTERS = 4 };
  if (data_is_float(type))
    return encode(type, floor(fraction(random) * LARGEST * QUARTERS) / QUARTERS);
  return (uint64_t)(int64_t)floor(fraction(random) * LARGEST) & low_mask(data_width(type));
}

static uint64_t special_element(DataType type, uint32_t choice) {
  uint64_t all = low_mask(data_width(type));
  uint64_t sign = all ^ all >> 1;
  if (!data_is_float(type)) {
    const uint64_t specials[] = {0, 1, all, sign, sign - 1, sign + 1};
    return specials[choice % COUNT_OF(specials)] & all;
  }
  uint64_t largest = float_encode(data_format(type), INFINITY, ROUND_DOWN, OVERFLOW_SATURATE);
  const uint64_t specials[] = {encode(type, NAN),
                               encode(type, NAN),
                               encode(type, INFINITY),
                               encode(type, -INFINITY),
                               0,
                               sign,
                               largest,
                               largest | sign,
                               1 /* the least subnormal */};
  return specials[choice % COUNT_OF(specials)];
}

uint64_t contents_element(Contents contents, DataType type, uint64_t random) {
  enum { SMALL_BITS = 4, SPRINKLING = 256 };
  uint64_t other = hash_combine(random, contents);
  uint32_t choice = (uint32_t)(other >> 32);
  switch (contents) {
  case CONTENTS_ZEROS: return 0;
  case CONTENTS_INDICES: return tame_element(type, random, 1);
  case CONTENTS_SIGNED: return signed_element(type, random);
  case CONTENTS_EXTREME:
    return other % 2 ? special_element(type, choice) : random & low_mask(data_width(type));
  case CONTENTS_SPRINKLED:
    if (other % SPRINKLING == 0) return special_element(type, choice);
    break;
  case CONTENTS_RANDOM: break;
  }
  return tame_element(type, random, SMALL_BITS);
}
