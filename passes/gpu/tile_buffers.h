// Buffers that hold a tensor on its way through shared memory, and transposed views of them.
#pragma once

#include "dialects/ttg/encoding.h"
#include "utils/builder.h"

// A memdesc for one tensor of this type.
Type tile_buffer_type(Type tensor, const Swizzle *swizzle, bool is_mutable);

// The dimension that changes fastest in a tile's layout: after --coalesce, that of its memory.
int contiguous_dim(Value tile);

// `order` is that of a tt.trans or a ttg.memdesc_trans.
Value build_transposed_view(Builder *b, Value buffer, Attr order);
// A tt.trans that moves nothing.
Value build_transposed(Builder *b, Value tensor, Attr order);
// The same threads' hold on the elements after the transposition, and before it.
Layout layout_after_transpose(const Layout *source, Attr order);
Layout layout_before_transpose(const Layout *result, Attr order);
