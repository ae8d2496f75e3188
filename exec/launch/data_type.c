// Scalar types, and their values to and from text.
#include "exec/launch/data_type.h"

#include "utils/bits.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const struct {
  const char *name;
  int width;
  FloatFormat format;
} DATA_TYPES[DATA_TYPE_COUNT] = {
    [DATA_I1] = {.name = "i1", .width = 1},
    [DATA_I8] = {.name = "i8", .width = 8},
    [DATA_I16] = {.name = "i16", .width = 16},
    [DATA_I32] = {.name = "i32", .width = 32},
    [DATA_I64] = {.name = "i64", .width = 64},
    [DATA_E4M3] = {"f8E4M3FN", 8, FLOAT_E4M3},
    [DATA_E5M2] = {"f8E5M2", 8, FLOAT_E5M2},
    [DATA_E4M3FNUZ] = {"f8E4M3FNUZ", 8, FLOAT_E4M3FNUZ},
    [DATA_E5M2FNUZ] = {"f8E5M2FNUZ", 8, FLOAT_E5M2FNUZ},
    [DATA_E4M3B11FNUZ] = {"f8E4M3B11FNUZ", 8, FLOAT_E4M3B11FNUZ},
    [DATA_F16] = {"f16", 16, FLOAT_F16},
    [DATA_BF16] = {"bf16", 16, FLOAT_BF16},
    [DATA_F32] = {"f32", 32, FLOAT_F32},
    [DATA_F64] = {"f64", 64, FLOAT_F64},
};

const char *data_name(DataType type) { return DATA_TYPES[type].name; }
int data_width(DataType type) { return DATA_TYPES[type].width; }
int data_bytes(DataType type) { return (DATA_TYPES[type].width + 7) / 8; }
FloatFormat data_format(DataType type) { return DATA_TYPES[type].format; }

bool data_from_name(const char *name, DataType *type) {
  for (int i = 0; i < DATA_TYPE_COUNT; i++) {
    if (strcmp(name, DATA_TYPES[i].name) != 0) continue;
    *type = (DataType)i;
    return true;
  }
  return false;
}

static int64_t to_integer(DataType type, uint64_t bits) {
  return type == DATA_I1 ? bits != 0 : sign_extend(bits, data_width(type));
}

double data_to_double(DataType type, uint64_t bits) {
  if (data_is_float(type)) return float_decode(data_format(type), bits);
  return (double)to_integer(type, bits);
}

static uint64_t nearest(DataType type, double value) {
  return float_encode(data_format(type), value, ROUND_NEAREST_EVEN, OVERFLOW_IEEE);
}

static bool parse_double(const char *text, double *value) {
  char *end;
  *value = strtod(text, &end);
  return end != text && *end == '\0';
}

// Also takes a whole number that is written as a float, such as 64.0 or 1e3.
static bool parse_magnitude(const char *digits, uint64_t *magnitude, bool *too_large) {
  if (!isdigit((unsigned char)digits[0])) return false;
  char *end;
  errno = 0;
  *magnitude = strtoull(digits, &end, tolower((unsigned char)digits[1]) == 'x' ? 16 : 10);
  *too_large = errno == ERANGE;
  if (*end == '\0') return true;
  double value;
  if (!parse_double(digits, &value) || value != floor(value) || value > 0x1p53) return false;
  *magnitude = (uint64_t)value;
  *too_large = false;
  return true;
}

static bool parse_integer(DataType type, const char *text, uint64_t *bits, Error *error) {
  bool negative = text[0] == '-';
  uint64_t magnitude;
  bool too_large;
  if (!parse_magnitude(text + (negative || text[0] == '+'), &magnitude, &too_large))
    return fail(error, "expected an integer (%s), got '%s'", data_name(type), text);
  uint64_t mask = low_mask(data_width(type));
  if (too_large || magnitude > (negative ? mask / 2 + 1 : mask))
    return fail(error, "%s does not fit in %s", text, data_name(type));
  *bits = (negative ? -magnitude : magnitude) & mask;
  return true;
}

bool data_parse(DataType type, const char *text, uint64_t *bits, Error *error) {
  if (strcmp(text, "true") == 0) text = "1";
  if (strcmp(text, "false") == 0) text = "0";
  if (!data_is_float(type)) return parse_integer(type, text, bits, error);
  double value;
  if (!parse_double(text, &value))
    return fail(error, "expected a number (%s), got '%s'", data_name(type), text);
  *bits = nearest(type, value);
  return true;
}

DataText data_text(DataType type, uint64_t bits) {
  DataText text;
  if (!data_is_float(type)) {
    snprintf(text.at, sizeof text.at, "%" PRId64, to_integer(type, bits));
    return text;
  }
  double value = data_to_double(type, bits);
  if (isnan(value)) return (DataText){"nan"};
  // Starting with all the whole digits of a modest number keeps 100 from becoming 1e+02.
  int whole_digits = fabs(value) >= 1 && fabs(value) < 1e9 ? (int)log10(fabs(value)) + 1 : 1;
  for (int digits = whole_digits; digits <= DBL_DECIMAL_DIG; digits++) {
    snprintf(text.at, sizeof text.at, "%.*g", digits, value);
    if (nearest(type, strtod(text.at, NULL)) == bits) break;
  }
  return text;
}
