// tcgen05.cp brings scales from shared memory in step with the products, so no thread waits for
// them. It needs those of rows r, r + 32, r + 64 and r + 96 side by side. A plain matrix is copied
// into that order, four scales at a time. One that the kernel keeps so already is copied as it is:
//
//   %t = load : 1x1x32x4x4                     %buffer = local_alloc %t
//   %s = reshape (trans %t) : 128x4     ->     %s = local_load (memdesc_reinterpret %buffer)
#include "passes/dot/scale_buffers.h"

#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttng/scales.h"
#include "ir/rewrite.h"
#include "passes/dot/tile_buffers.h"
#include "passes/layout/layout_rules.h"

static bool rearranges(Op op) {
  OpKind kind = op_kind(op);
  return kind == OP_TT_TRANS || kind == OP_TT_BITCAST || kind == OP_TTG_CONVERT_LAYOUT ||
         (kind == OP_TT_RESHAPE && !tt_reshape_allow_reorder(op));
}

bool serves_as_scales(Value tile) {
  FOR_USES (use, tile) {
    Op user = use_op(use);
    if (rearranges(user) ? !serves_as_scales(op_result(user, 0))
                         : op_kind(user) != OP_TT_DOT_SCALED || use_index(use) <= DOT_ACCUMULATOR)
      return false;
  }
  return is_used(tile);
}

static Value before_rearranging(Value scales) {
  while (rearranges(defining_op(scales))) scales = op_operand(defining_op(scales), 0);
  return scales;
}

// Register bit i is the element of the scales at offset 2^i of the buffer that holds their source.
static Layout order_in(Type buffer, Value scales) {
  Op op = defining_op(scales);
  Shape shape = shape_of(type_of(scales));
  if (rearranges(op)) {
    Layout before = order_in(buffer, op_operand(op, 0));
    return op_kind(op) == OP_TT_TRANS ? layout_after_transpose(&before, tt_trans_order(op))
                                      : layout_reshape(before, &shape);
  }
  Layout order = layout_empty(&shape);
  Bases offsets = buffer_layout(buffer).offsets;
  for (int bit = 0; bit < offsets.count; bit++)
    bases_push(&order.registers, bases_invert(&offsets, 1U << bit));
  return order;
}

// Null unless tcgen05.cp can read the scales from their source's buffer with this swizzle.
static Value build_view_of_source(Builder *b, Value scales, const Swizzle *swizzle) {
  Value tile = before_rearranging(scales);
  Type buffer = tile_buffer_type(type_of(tile), swizzle, false);
  Layout order = order_in(buffer, scales);
  Type view = buffer_in_order(&order, element_type(type_of(scales)));
  if (!can_copy_scales(view)) return NO_VALUE;
  Value stored = build_tile_buffer(b->arena, tile, swizzle);
  return same(view, buffer) ? stored : build_ttg_memdesc_reinterpret(b, view, stored);
}

// Null if they are too few for tcgen05.cp.
static Value build_buffer(Builder *b, Value scales) {
  if (!exists(copied_scales_type(type_of(scales)))) return NO_VALUE;
  Value tile = before_rearranging(scales), view = NO_VALUE;
  Swizzle plain = panel_swizzle(rank_of(type_of(tile)), false, 1, 0), own = scales_swizzle();
  if (exists(copied_scales_type(type_of(tile)))) view = build_view_of_source(b, scales, &own);
  if (!exists(view) && rank_of(type_of(tile)) > 0) view = build_view_of_source(b, scales, &plain);
  return exists(view) ? view : build_tile_buffer(b->arena, scales, &own);
}

Value build_scales_for_tcgen05(Builder *b, Value scales, int index, Type sums) {
  Layout layout = stored_scales_layout(type_of(scales), index, sums);
  Attr encoding = encoding_from_layout(b->context, &layout);
  Value buffer = layout.blocks.count ? NO_VALUE : build_buffer(b, scales);
  return exists(buffer)
             ? build_ttg_local_load(b, with_encoding(type_of(scales), encoding), buffer, NO_VALUE)
             : build_in_encoding(b, scales, encoding);
}
