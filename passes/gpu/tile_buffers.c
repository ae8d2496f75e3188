// A transposed view moves no data: its swizzle names the same dimensions by their new numbers.
#include "passes/gpu/tile_buffers.h"

#include "dialects/ops.h"

typedef struct Permutation {
  int source_of[MAX_RANK], result_of[MAX_RANK];
} Permutation;

static Permutation permutation_of(Attr order) {
  Permutation permutation = {0};
  for (int dim = 0; dim < attr_length(order); dim++) {
    permutation.source_of[dim] = (int)attr_int_item(order, dim);
    permutation.result_of[permutation.source_of[dim]] = dim;
  }
  return permutation;
}

Type tile_buffer_type(Type tensor, const Swizzle *swizzle, bool is_mutable) {
  Attr encoding = swizzled_encoding(type_context(tensor), rank_of(tensor), swizzle);
  return memdesc_type(
      &(MemDesc){shape_of(tensor), element_type(tensor), encoding, .is_mutable = is_mutable});
}

int contiguous_dim(Value tile) {
  Encoding fields = encoding_fields(encoding_of(type_of(tile)));
  return fields.kind == ENCODING_BLOCKED ? (int)attr_int_item(fields.order, 0)
                                         : rank_of(type_of(tile)) - 1;
}

Value build_transposed_view(Builder *b, Value buffer, Attr order) {
  Permutation permutation = permutation_of(order);
  MemDesc source = memdesc_of(type_of(buffer)), view = source;
  Swizzle swizzle = swizzle_of(source.encoding);
  for (int i = 0; i < source.shape.rank; i++) {
    view.shape.size[i] = source.shape.size[permutation.source_of[i]];
    swizzle.order[i] = permutation.result_of[swizzle.order[i]];
  }
  view.alloc_shape = view.shape;
  view.encoding = swizzled_encoding(b->context, view.shape.rank, &swizzle);
  return build_ttg_memdesc_trans(b, memdesc_type(&view), buffer, order);
}

Value build_transposed(Builder *b, Value tensor, Attr order) {
  Layout layout = layout_of(type_of(tensor));
  layout = layout_after_transpose(&layout, order);
  Shape shape = layout_shape(&layout);
  Attr encoding = encoding_from_layout(b->context, &layout);
  return build_tt_trans(b, tensor_type(&shape, element_type(type_of(tensor)), encoding), tensor,
                        order);
}

Layout layout_after_transpose(const Layout *source, Attr order) {
  Permutation permutation = permutation_of(order);
  return layout_transpose(source, permutation.source_of);
}

Layout layout_before_transpose(const Layout *result, Attr order) {
  Permutation permutation = permutation_of(order);
  return layout_transpose(result, permutation.result_of);
}
