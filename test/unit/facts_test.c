// Checks the transfer functions against brute force. Random expressions are evaluated on real
// tensors, and every fact claimed about each result is compared with its elements.
#include "analysis/facts.h"
#include "test/unit/check.h"
#include "utils/bits.h"

enum { INDEX_BITS = 5, COUNT = 1 << INDEX_BITS, POOL = 8, PROGRAMS = 6000, STEPS = 40 };

typedef struct Sample {
  Facts facts;
  int64_t at[COUNT]; // Sign-extended.
} Sample;

static uint64_t pick(uint64_t *seed, uint64_t count) {
  *seed = hash_combine(*seed, 0x1234567);
  return count ? *seed % count : *seed;
}

static bool holds(const Sample *s) {
  const Facts *f = &s->facts;
  for (uint32_t i = 0; i < COUNT; i++) {
    if (s->at[i] < f->min || s->at[i] > f->max) return false;
    if (!(i & f->known) && (uint64_t)s->at[i] & low_mask(f->zeros)) return false;
    for (int bit = 0; bit < INDEX_BITS; bit++) {
      uint64_t step = (uint64_t)s->at[i | 1U << bit] - (uint64_t)s->at[i];
      if ((f->known & ~i) >> bit & 1 && sign_extend(step, f->width) != f->stride[bit]) return false;
    }
  }
  return true;
}

// Small numbers, powers of two and the ends of the type, where mistakes live.
static int64_t pick_number(uint64_t *seed, int width) {
  uint64_t power = 1ULL << pick(seed, (uint64_t)width), small = pick(seed, 13);
  const uint64_t choices[] = {small,         -small,        power,
                              power - 1,     -power,        4 * small,
                              small * power, pick(seed, 0), (1ULL << (width - 1)) - 4 * small};
  return sign_extend(choices[pick(seed, COUNT_OF(choices))], width);
}

// A constant, a range, or something of which only a part is known.
static Sample pick_leaf(uint64_t *seed, int width) {
  int64_t number = pick_number(seed, width);
  Sample s = {facts_constant(width, INDEX_BITS, number)};
  for (int i = 0; i < COUNT; i++) s.at[i] = number;
  switch (pick(seed, 5)) {
  case 0:
  case 1: break;
  case 2:
    s.facts = facts_opaque(width, INDEX_BITS, UINT32_MAX);
    s.facts.zeros = MIN(trailing_zeros((uint64_t)number), width);
    if (number >= 0 && pick(seed, 2)) s.facts.min = 0;
    break;
  case 3: {
    int64_t start = (int64_t)pick(seed, 9) * 8 - 32;
    Facts range = facts_range(INDEX_BITS, start);
    s.facts = facts_resize(&range, width, true);
    for (int i = 0; i < COUNT; i++) s.at[i] = start + i;
    break;
  }
  default:
    s.facts = facts_opaque(width, INDEX_BITS, (uint32_t)pick(seed, COUNT));
    for (uint32_t i = 0; i < COUNT; i++)
      s.at[i] = i & s.facts.known ? s.at[i & ~s.facts.known] : pick_number(seed, width);
  }
  return s;
}

// False where the result is undefined.
static bool evaluate(IntOp op, int64_t x, int64_t y, int width, uint64_t *result) {
  uint64_t ux = (uint64_t)x & low_mask(width), uy = (uint64_t)y & low_mask(width);
  bool divides = op >= INT_DIV_SIGNED && op <= INT_REM_UNSIGNED;
  bool shifts = op >= INT_SHIFT_LEFT && op <= INT_SHIFT_RIGHT_UNSIGNED;
  if (divides && (y == 0 || (y == -1 && ux == 1ULL << (width - 1)))) return false;
  if (shifts && uy >= (uint64_t)width) return false;
  switch (op) {
  case INT_ADD: *result = ux + uy; break;
  case INT_SUB: *result = ux - uy; break;
  case INT_MUL: *result = ux * uy; break;
  case INT_DIV_SIGNED: *result = (uint64_t)(x / y); break;
  case INT_DIV_UNSIGNED: *result = ux / uy; break;
  case INT_REM_SIGNED: *result = (uint64_t)(x % y); break;
  case INT_REM_UNSIGNED: *result = ux % uy; break;
  case INT_AND: *result = ux & uy; break;
  case INT_OR: *result = ux | uy; break;
  case INT_XOR: *result = ux ^ uy; break;
  case INT_SHIFT_LEFT: *result = ux << uy; break;
  case INT_SHIFT_RIGHT_SIGNED: *result = (uint64_t)(x >> uy); break;
  case INT_SHIFT_RIGHT_UNSIGNED: *result = ux >> uy; break;
  case INT_MIN_SIGNED: *result = (uint64_t)MIN(x, y); break;
  case INT_MIN_UNSIGNED: *result = MIN(ux, uy); break;
  case INT_MAX_SIGNED: *result = (uint64_t)MAX(x, y); break;
  default: *result = MAX(ux, uy);
  }
  return true;
}

static bool binary(IntOp op, const Sample *x, const Sample *y, Sample *result) {
  result->facts = facts_binary(op, &x->facts, &y->facts);
  for (int i = 0; i < COUNT; i++) {
    uint64_t bits;
    if (!evaluate(op, x->at[i], y->at[i], x->facts.width, &bits)) return false;
    result->at[i] = sign_extend(bits, x->facts.width);
  }
  return true;
}

static Sample compare(const Sample *x, const Sample *y, bool or_equal, bool is_signed) {
  Sample s = {(or_equal ? facts_at_most : facts_less)(&x->facts, &y->facts, is_signed)};
  for (int i = 0; i < COUNT; i++) {
    bool less = is_signed ? x->at[i] < y->at[i] : (uint64_t)x->at[i] < (uint64_t)y->at[i];
    s.at[i] = -(int64_t)(less || (or_equal && x->at[i] == y->at[i]));
  }
  return s;
}

static Sample resize(const Sample *x, int width, bool is_signed) {
  Sample s = {facts_resize(&x->facts, width, is_signed)};
  uint64_t kept = is_signed ? UINT64_MAX : low_mask(x->facts.width);
  for (int i = 0; i < COUNT; i++) s.at[i] = sign_extend((uint64_t)x->at[i] & kept, width);
  return s;
}

// Swaps two index bits, as a transpose does.
static Sample swap_bits(const Sample *x, int a, int b) {
  int source[INDEX_BITS];
  for (int bit = 0; bit < INDEX_BITS; bit++) source[bit] = bit == a ? b : bit == b ? a : bit;
  Sample s = {facts_rearrange(&x->facts, INDEX_BITS, source)};
  for (int i = 0; i < COUNT; i++) s.at[i] = x->at[(i >> a ^ i >> b) & 1 ? i ^ 1 << a ^ 1 << b : i];
  return s;
}

static Sample choose(const Sample *condition, const Sample *x, const Sample *y) {
  Sample s = {facts_select(facts_constant_bits(&condition->facts), &x->facts, &y->facts)};
  for (int i = 0; i < COUNT; i++) s.at[i] = condition->at[i] ? x->at[i] : y->at[i];
  return s;
}

static const int widths[] = {8, 16, 32, 64};

static Sample random_step(uint64_t *seed, const Sample *pool) {
  int width = pool->facts.width;
  Sample leaf = pick_leaf(seed, width), result, between;
  const Sample *x = &pool[pick(seed, POOL)], *y = pick(seed, 2) ? &leaf : &pool[pick(seed, POOL)];
  bool first = pick(seed, 2), second = pick(seed, 2);
  switch (pick(seed, 10)) {
  case 0:
    between = compare(x, y, first, second);
    CHECK(holds(&between));
    return pick(seed, 4) ? choose(&between, x, &pool[pick(seed, POOL)])
                         : resize(&between, width, first);
  case 1:
    between = resize(x, pick(seed, 8) ? widths[pick(seed, COUNT_OF(widths))] : 1, first);
    CHECK(holds(&between));
    return resize(&between, width, second);
  case 2: return swap_bits(x, (int)pick(seed, INDEX_BITS), (int)pick(seed, INDEX_BITS));
  case 3:
    result = first ? *x : *y;
    result.facts = facts_either(&x->facts, &y->facts);
    return result;
  case 4: return binary(INT_ADD, x, y, &result) ? result : leaf;
  case 5: return leaf;
  default: return binary((IntOp)pick(seed, INT_OP_COUNT), x, y, &result) ? result : leaf;
  }
}

static void test_against_brute_force(void) {
  for (uint64_t program = 0; program < PROGRAMS && !failed_checks; program++) {
    uint64_t seed = program;
    Sample pool[POOL];
    for (int i = 0; i < POOL; i++) pool[i] = pick_leaf(&seed, widths[program % COUNT_OF(widths)]);
    for (int step = 0; step < STEPS && !failed_checks; step++) {
      Sample result = random_step(&seed, pool);
      if (!CHECK(holds(&result))) fprintf(stderr, "  in program %d, step %d\n", (int)program, step);
      pool[pick(&seed, POOL)] = result;
    }
  }
}

// Soundness is easy without strength: these must be proved.

enum { BLOCK_BITS = 10, BLOCK = 1 << BLOCK_BITS };

static Facts with_number(IntOp op, Facts x, int64_t number) {
  Facts y = facts_constant(x.width, x.index_bits, number);
  return facts_binary(op, &x, &y);
}

// start + arange(BLOCK)
static Facts block_from(Facts start) {
  int repeated[BLOCK_BITS];
  for (int bit = 0; bit < BLOCK_BITS; bit++) repeated[bit] = -1;
  Facts splat = facts_rearrange(&start, BLOCK_BITS, repeated), range = facts_range(BLOCK_BITS, 0);
  return facts_binary(INT_ADD, &splat, &range);
}

static int run_length(Facts x, int64_t step) {
  return 1 << facts_run_bits(&x, 0, BLOCK_BITS, step);
}

static void test_index_arithmetic(void) {
  Facts index = block_from(with_number(INT_MUL, facts_between(32, 0, UINT16_MAX), BLOCK));
  CHECK_EQ(run_length(index, 1), BLOCK);
  Facts column = with_number(INT_REM_SIGNED, index, 96),
        row = with_number(INT_DIV_SIGNED, index, 96);
  CHECK_EQ(run_length(column, 1), 32);
  CHECK_EQ(run_length(row, 0), 32);
  Facts row_start = with_number(INT_MUL, row, 200);
  Facts offset = facts_binary(INT_ADD, &column, &row_start);
  CHECK_EQ(run_length(offset, 1), 32);
  CHECK_EQ(facts_zeros(&offset, 31), 3);
  CHECK_EQ(run_length(with_number(INT_AND, index, 63), 1), 64);
  CHECK_EQ(run_length(with_number(INT_SHIFT_RIGHT_SIGNED, index, 3), 0), 8);

  Facts bound = facts_constant(32, BLOCK_BITS, 400), last = facts_constant(32, BLOCK_BITS, 399);
  CHECK_EQ(run_length(facts_less(&index, &bound, true), 0), 16);
  CHECK_EQ(run_length(facts_at_most(&index, &last, true), 0), 16);
  CHECK_EQ(run_length(facts_at_most(&index, &bound, true), 0), 1);
}

static void test_what_may_be_negative(void) {
  Facts anywhere = block_from(with_number(INT_MUL, facts_unknown(32, 0), BLOCK));
  CHECK_EQ(run_length(with_number(INT_REM_SIGNED, anywhere, 16), 1), 1);
  CHECK_EQ(run_length(with_number(INT_DIV_SIGNED, anywhere, 16), 0), 1);
  CHECK_EQ(run_length(with_number(INT_REM_UNSIGNED, anywhere, 16), 1), 16);

  Facts program = facts_between(32, 0, INT32_MAX - 1), divisor = facts_unknown(32, 0);
  Facts wrapping = block_from(with_number(INT_MUL, program, BLOCK));
  CHECK_EQ(run_length(with_number(INT_REM_SIGNED, wrapping, 16), 1), 1);
  CHECK(facts_binary(INT_DIV_SIGNED, &program, &divisor).min < 0);
}

static void test_a_block_at_a_counter_does_not_wrap(void) {
  Facts zero = facts_constant(32, 0, 0), end = facts_unknown(32, 0);
  Facts step = facts_constant(32, 0, BLOCK);
  CHECK_EQ(block_from(facts_counter(&zero, &end, &step)).min, 0);
}

int main(void) {
  test_against_brute_force();
  test_index_arithmetic();
  test_what_may_be_negative();
  test_a_block_at_a_counter_does_not_wrap();
  return check_status();
}
