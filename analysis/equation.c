// Tries values from the largest stride down, but only those that the smaller strides can make up
// for. The strides of a tile are the digits of a number, so that seldom leaves a choice.
#include "analysis/equation.h"

#include "utils/bits.h"

#include <stdlib.h>

enum { MAX_TRIES = 512 };

typedef __int128 Wide;

// A summand, and what it and all after it can add up to.
typedef struct Level {
  Summand summand;
  Wide least, most;
  int64_t divisor;
  bool has_mark;
} Level;

int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : llabs(a); }

static Wide divide_down(Wide x, int64_t divisor) { return x / divisor - (x % divisor < 0); }
static Wide divide_up(Wide x, int64_t divisor) { return -divide_down(-x, divisor); }

static bool search(const Level *level, Wide min, Wide max, bool needs_mark, int *tries_left) {
  if (max < level->least || min > level->most || (needs_mark && !level->has_mark)) return false;
  if (!level->divisor) return true;
  if (divide_up(min, level->divisor) > divide_down(max, level->divisor)) return false;
  Summand s = level->summand;
  Wide first = divide_up(min - level[1].most, s.stride);
  Wide last = divide_down(max - level[1].least, s.stride);
  for (Wide v = MAX(first, s.min); v <= MIN(last, s.max); v++)
    if (--*tries_left < 0 || search(level + 1, min - v * s.stride, max - v * s.stride,
                                    needs_mark && !(s.is_marked && v), tries_left))
      return true;
  return false;
}

static int by_falling_stride(const void *a, const void *b) {
  const Summand *x = a, *y = b;
  if (x->stride == y->stride) return x->is_marked - y->is_marked;
  return x->stride < y->stride ? 1 : -1;
}

// With positive strides, in order, and with equal ones that have no mark joined.
static Summands tidied(Arena *arena, Summands given) {
  Summands all = {arena_copy(arena, given.at, given.count, sizeof(Summand)), given.count};
  FOR_EACH (s, all)
    if (s->stride < 0) *s = (Summand){-s->stride, -s->max, -s->min, s->is_marked};
  if (all.count) qsort(all.at, all.count, sizeof(Summand), by_falling_stride);
  Summands joined = {all.at};
  FOR_EACH (s, all) {
    if (joined.count && LAST(joined).stride == s->stride && !s->is_marked) {
      LAST(joined).min += s->min;
      LAST(joined).max += s->max;
    } else joined.at[joined.count++] = *s;
  }
  return joined;
}

bool sum_can_reach(Arena *arena, Summands summands, int64_t min, int64_t max, bool needs_mark) {
  summands = tidied(arena, summands);
  Level *levels = NEW(arena, Level, summands.count + 1);
  for (int i = summands.count - 1; i >= 0; i--) {
    Summand s = summands.at[i];
    const Level *rest = &levels[i + 1];
    levels[i] =
        (Level){s, rest->least + (Wide)s.stride * s.min, rest->most + (Wide)s.stride * s.max,
                common_divisor(s.stride, rest->divisor), rest->has_mark || s.is_marked};
  }
  return search(levels, min, max, needs_mark, &(int){MAX_TRIES});
}
