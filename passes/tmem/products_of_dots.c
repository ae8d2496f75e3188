#include "passes/tmem/products_of_dots.h"

#include "analysis/memory_spaces.h"
#include "dialects/tt/scaled_dot.h"
#include "dialects/ttng/products.h"
#include "dialects/ttng/scales.h"
#include "dialects/ttng/tensor_memory.h"
#include "utils/bits.h"

Value build_tmem_buffer(Builder *b, Type type, Value contents) {
  return op_result(build_ttng_tmem_alloc(b, TYPES(type), contents), 0);
}

Op build_product_for(Builder *b, Op dot, Values factors, Value sums, Value adds) {
  enum { A_SCALES = PRODUCT_B + 1, B_SCALES };
  const Value *at = factors.at;
  Value always = build_int(b, int_type(b->context, 1), true);
  if (op_kind(dot) == OP_TT_DOT)
    return build_ttng_tc_gen5_mma(b, (Types){0}, at[PRODUCT_A], at[PRODUCT_B], sums, NO_VALUE, adds,
                                  always, (Values){0}, (Values){0});
  return build_ttng_tc_gen5_mma_scaled(b, (Types){0}, at[PRODUCT_A], at[PRODUCT_B], sums, NO_VALUE,
                                       at[A_SCALES], at[B_SCALES], adds, always, (Values){0},
                                       (Values){0}, tt_dot_scaled_a_elem_type(dot),
                                       tt_dot_scaled_b_elem_type(dot));
}

int64_t columns_for_scales(Op op) {
  if (op_kind(op) != OP_TT_DOT_SCALED && op_kind(op) != OP_TTNG_TC_GEN5_MMA_SCALED) return 0;
  int64_t columns = 0;
  for (int i = PRODUCT_A; i <= PRODUCT_B; i++) {
    Type scales = type_of(scaled_operand(op, i).scale);
    if (exists(scales) && !in_tensor_memory(scales))
      columns +=
          round_up(tmem_extent(scales_buffer_type(scales, true)).columns, tensor_space.granule);
  }
  return columns;
}
