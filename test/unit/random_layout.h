// Seeded random register layouts, for property tests.
#pragma once

#include "gpu/layout.h"
#include "utils/bits.h"

static inline int random_below(uint64_t *seed, int bound) {
  *seed = hash_combine(*seed, 0x2545F4914F6CDD1DULL) + 1;
  return (int)(*seed >> 33) % bound;
}

// Each thread bit takes an element bit that is left, or now and then makes copies.
static inline Layout random_layout(uint64_t *seed, const Shape *shape, int num_warps) {
  Layout layout = layout_reshape(layout_uniform((Team){num_warps, 1}), shape);
  Bases left = {0};
  for (int bit = 0; bit < layout_dim_shift(&layout, -1); bit++) {
    bases_push(&left, 1U << bit);
    int other = random_below(seed, left.count);
    left.at[bit] = left.at[other];
    left.at[other] = 1U << bit;
  }
  for (Axis axis = AXIS_LANE; axis < AXIS_COUNT; axis++)
    FOR_EACH (basis, layout.axis[axis])
      if (left.count && random_below(seed, 6)) *basis = POP(left);
  layout.registers = bases_slice(&left, 0, left.count);
  return layout;
}
