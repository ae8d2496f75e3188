#include "passes/dot/dot_remarks.h"

#include "dialects/ops.h"
#include "dialects/ttg/dot.h"
#include "passes/dot/split_tf32.h"

#include <inttypes.h>

static bool is_native(const MultiplyRow *row, const Product *product) {
  return row->unit != UNIT_THREAD && scalar_bits(row->a) == scalar_bits(product->a);
}

// The oldest target whose tensor cores take the operands as they are; null if there is none.
static const Target *first_native_target(const Product *product) {
  for (int i = 0; i < target_count(); i++)
    if (is_native(best_multiply_row(target_at(i), *product), product)) return target_at(i);
  return NULL;
}

static void explain_types(Text *text, const MultiplyRow *row, const Product *product,
                          const Target *target) {
  const Target *native = first_native_target(product);
  const char *name = product->a == SCALAR_F32 ? "tf32" : scalar_name(product->a);
  if (product->a == SCALAR_F32 && !product->allows_tf32 && !native)
    text_format(text, ": tensor cores would round its f32 operands, which its inputPrecision "
                      "does not allow; from sm_80 on, tf32 and tf32x3 do");
  else if (native)
    text_format(text, ": %s has no %s tensor cores, as %s has", target->name, name, native->name);
  else text_format(text, ": no tensor core takes %s", name);
  if (row->a != product->a) text_format(text, "; operands are widened to %s", scalar_name(row->a));
}

static void explain_padding(Text *text, const char *name, int64_t size, int64_t needed) {
  if (size < needed)
    text_format(text, "; %s is padded from %" PRId64 " to %" PRId64, name, size, needed);
}

void remark_on_dot(Arena *arena, Op dot, const MultiplyRow *row, const Target *target) {
  Product product = product_after_split(dot);
  Text text = {.arena = arena};
  text_format(&text, "this dot runs on %s", row->instruction);
  const MultiplyRow *group_row = multiply_row(target, UNIT_WARP_GROUP, product);
  if (row->unit == UNIT_WARP_GROUP && needs_precise_sums(dot, group_row))
    text_format(&text, ": the fp8 instruction sums 32 products with fewer bits than f32, more than "
                       "its maxNumImpreciseAcc allows; operands are widened to f16");
  else if (!is_native(row, &product)) explain_types(&text, row, &product, target);
  else if (row->unit == UNIT_WARP && group_row)
    text_format(&text, ": wgmma needs 4 warps or more, no batch, 64 rows, 8 columns, 32 bytes "
                       "along K, and room for its operands in shared memory");
  else if (row->unit == UNIT_WARP && multiply_row(target, UNIT_BLOCK, product))
    text_format(&text,
                ": tcgen05 needs 4 warps or more of a kernel, no batch, 64 rows, 16 columns, "
                "32 bytes along K, and room in shared and tensor memory");
  Type result = result_type(dot, 0);
  if (row->c_fragment) {
    explain_padding(&text, "M", dim_size(result, rank_of(result) - 2), row_extent(row, DIM_M));
    explain_padding(&text, "N", dim_size(result, rank_of(result) - 1), row_extent(row, DIM_N));
  }
  explain_padding(&text, "K", product.k, row->k);
  report(op_loc(dot), SEVERITY_REMARK, "%s", text.at);
}
