// The layout algebra against enumeration, on random layouts.
#include "gpu/conversion.h"
#include "test/unit/check.h"
#include "test/unit/random_layout.h"

#include <string.h>

enum { TRIALS = 300, WARPS = 4, THREADS = WARPS * WARP_SIZE, MAX_SIDE_BITS = 6 };
enum { MAX_ELEMENTS = 1 << (2 * MAX_SIDE_BITS) };

static Shape random_shape(uint64_t *seed) {
  int64_t rows = 1 << random_below(seed, MAX_SIDE_BITS + 1);
  return (Shape){2, {rows, 1 << random_below(seed, MAX_SIDE_BITS + 1)}};
}

static void check_every_element_has_one_owner(const Layout *layout, const Shape *shape) {
  int owners[MAX_ELEMENTS] = {0};
  for (int thread = 0; thread < THREADS; thread++)
    for (int reg = 0; reg < layout_register_count(layout); reg++) {
      uint32_t element = layout_element(layout, reg, thread);
      owners[element] += !((uint32_t)thread & layout_copy_mask(layout));
      CHECK_EQ(layout_register_of(layout, element), reg);
    }
  for (int element = 0; element < shape_elements(shape); element++) CHECK_EQ(owners[element], 1);
}

static void check_transpose_swaps_coordinates(const Layout *layout) {
  Layout transposed = layout_transpose(layout, (int[]){1, 0});
  for (int thread = 0; thread < THREADS; thread++)
    for (int reg = 0; reg < layout_register_count(layout); reg++)
      for (int dim = 0; dim < 2; dim++)
        CHECK_EQ(layout_coordinate(&transposed, layout_element(&transposed, reg, thread), 1 - dim),
                 layout_coordinate(layout, layout_element(layout, reg, thread), dim));
}

static void check_scratch_holds_a_round(const Layout *from, const Layout *to, int element_bytes,
                                        int budget) {
  ScratchPlan plan = plan_scratch(from, to, element_bytes, budget, target_default());
  Shape shape = layout_shape(from);
  static bool used[MAX_ELEMENTS * sizeof(double)];
  memset(used, 0, sizeof used);
  CHECK(plan.bytes <= budget);
  for (uint32_t element = 0; element < shape_elements(&shape); element++) {
    if (element & bases_mask(&plan.rounds)) continue;
    uint32_t offset = bases_apply(&plan.shared.offsets, element);
    if (!CHECK(offset < (uint32_t)plan.bytes && offset % (uint32_t)element_bytes == 0)) return;
    CHECK(!used[offset]);
    used[offset] = true;
  }
}

// With whole words and no vectors to keep together, a swizzle can always avoid conflicts.
static void check_words_move_without_conflicts(const Layout *from, const Layout *to) {
  if (bases_mask(&from->registers) | bases_mask(&to->registers)) return;
  ScratchPlan plan = plan_scratch(from, to, 4, SCRATCH_BUDGET_BYTES, target_default());
  CHECK_EQ(plan.store.conflicts, 1);
  CHECK_EQ(plan.load.conflicts, 1);
}

static Layout layout_from(const Shape *shape, Bases registers, Bases lanes, Bases warps) {
  return layout_reshape((Layout){.registers = registers, .lanes = lanes, .warps = warps}, shape);
}

// A 64x64 f16 tile, loaded in rows of 16 bytes, on its way to being operand B.
static void check_operand_gets_ldmatrix(void) {
  Shape shape = {2, {64, 64}};
  Layout rows = layout_from(&shape, (Bases){5, {1, 2, 4, 1024, 2048}},
                            (Bases){5, {8, 16, 32, 64, 128}}, (Bases){2, {256, 512}});
  Layout operand = layout_from(&shape, (Bases){6, {64, 512, 16, 32, 1024, 2048}},
                               (Bases){5, {128, 256, 1, 2, 4}}, (Bases){2, {8, 0}});
  Swizzle swizzle = choose_swizzle(&rows, &operand, 2, 1, target_default());
  SharedLayout shared = shared_layout_swizzled(&shape, 2, &swizzle);
  SharedAccess load = plan_shared_access(&operand, &shared, true);
  CHECK_EQ(load.kind, ACCESS_MATRIX_TRANSPOSED);
  CHECK_EQ(load.conflicts, 1);
  CHECK_EQ(plan_shared_access(&rows, &shared, false).inner.count, 3);

  ScratchPlan plan = plan_scratch(&rows, &operand, 2, SCRATCH_BUDGET_BYTES, target_default());
  CHECK_EQ(plan.load.kind, ACCESS_MATRIX_TRANSPOSED);
  CHECK_EQ(plan.load.conflicts * plan.store.conflicts, 1);
  CHECK_EQ(plan.store.inner.count, 3);
}

int main(void) {
  uint64_t seed = 1;
  for (int trial = 0; trial < TRIALS; trial++) {
    Shape shape = random_shape(&seed);
    Layout from = random_layout(&seed, &shape, WARPS), to = random_layout(&seed, &shape, WARPS);
    check_every_element_has_one_owner(&from, &shape);
    check_transpose_swaps_coordinates(&from);
    CHECK_EQ(conversion_kind(&from, &from), CONVERT_RENAME);
    check_words_move_without_conflicts(&from, &to);
    int element_bytes = 1 << random_below(&seed, 4);
    check_scratch_holds_a_round(&from, &to, element_bytes,
                                BANK_ROW_BYTES << random_below(&seed, 8));
  }
  check_operand_gets_ldmatrix();
  return check_status();
}
