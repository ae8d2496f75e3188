// Buffers that hold a tensor on its way through shared memory, and transposed views of them.
#pragma once

#include "analysis/lifetimes.h"
#include "dialects/ops.h"
#include "dialects/ttg/encoding.h"
#include "ir/builder.h"

// A memdesc for one tensor of this type.
Type tile_buffer_type(Type tensor, const Swizzle *swizzle, bool is_mutable);

// For a matrix of scales that has a copied_scales_type.
Swizzle scales_swizzle(void);
// Written where the tile is made, so once for all its dots, and outside any loop that does not
// change it.
Value build_tile_buffer(Arena *arena, Value tile, const Swizzle *swizzle);

// Whether the op shows a whole tile's buffer in another order.
static inline bool is_tile_view(Op op) {
  return op_kind(op) == OP_TTG_MEMDESC_TRANS || op_kind(op) == OP_TTG_MEMDESC_REINTERPRET;
}

static inline Value before_views(Value view) {
  while (is_tile_view(defining_op(view))) view = op_operand(defining_op(view), 0);
  return view;
}

// The dimension that changes fastest in a tile's layout: after --coalesce, that of its memory.
int contiguous_dim(Value tile);

static inline Attr matrix_transposition(Context context) {
  return attr_i32_array(context, (int32_t[]){1, 0}, 2);
}

// `order` is that of a tt.trans or a ttg.memdesc_trans.
Type transposed_view_type(Type buffer, Attr order);
Value build_transposed_view(Builder *b, Value buffer, Attr order);
// A tt.trans that moves nothing.
Value build_transposed(Builder *b, Value tensor, Attr order);
// The same threads' hold on the elements after the transposition, and before it.
Layout layout_after_transpose(const Layout *source, Attr order);
Layout layout_before_transpose(const Layout *result, Attr order);

// A loaded tile that is copied straight to a buffer

// Whether a user of the tile only puts it in a buffer to be read, so that the copy's can serve.
bool only_stages_tile(Op user);
// Whether a wgmma that is already issued reads a buffer of the tile, or a view of one.
bool has_issued_reader(Value tile);
typedef VEC(Layout) Layouts;
// Adds the layouts into which a tile or a view of it is read, in its own coordinates.
void add_tile_readers(Arena *arena, Value tile, Layouts *readers);
// The swizzle in which tensor cores read the tile from shared memory; it has no panel if none do.
Swizzle staged_swizzle(Value tile);
// That one, or of the swizzles that are best for one reader, the best for all.
Swizzle swizzle_for_copy(Arena *arena, Value tile, int copied_dim, const Target *target);
// Adds the buffers and the scratch that the tile's users will no longer need.
void add_tile_buffers(const Lifetimes *memory, Value tile, Buffers *replaced);
// Makes the users read the buffer: where they are if they stage or convert, else at the builder.
void read_tile_from(Builder *b, Value tile, Value buffer);
