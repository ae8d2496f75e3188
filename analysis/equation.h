// Whether a linear equation has a solution in bounded integers.
#pragma once

#include "utils/vec.h"

#include <stdbool.h>
#include <stdint.h>

// Stands for no bound at all.
#define UNBOUNDED ((int64_t)1 << 40)

// stride * v, for some v from `min` to `max`.
typedef struct Summand {
  int64_t stride, min, max;
  bool is_marked;
} Summand;
typedef VEC(Summand) Summands;

// Whether the sum can lie from `min` to `max`, and if `needs_mark`, with a marked v that is not 0.
// Where the search would take long, the answer is true.
bool sum_can_reach(Arena *arena, Summands summands, int64_t min, int64_t max, bool needs_mark);

int64_t common_divisor(int64_t a, int64_t b);
