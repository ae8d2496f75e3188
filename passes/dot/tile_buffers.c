// A transposed view moves no data: its swizzle names the same dimensions by their new numbers.
#include "passes/dot/tile_buffers.h"

#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/timing.h"
#include "dialects/ttg/tma_format.h"
#include "dialects/ttng/scales.h"
#include "ir/rewrite.h"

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
  Swizzle in_cluster = *swizzle;
  cuts_fill(&in_cluster.cuts, encoding_team(encoding_of(tensor)).blocks);
  Attr encoding = swizzle->holds_scales
                      ? memdesc_of(copied_scales_type(tensor)).encoding
                      : swizzled_encoding(type_context(tensor), rank_of(tensor), &in_cluster);
  return memdesc_type(
      &(MemDesc){shape_of(tensor), element_type(tensor), encoding, .is_mutable = is_mutable});
}

Swizzle scales_swizzle(void) {
  return (Swizzle){1, 1, 1, {1, 0}, .panel = BANK_BYTES, .holds_scales = true};
}

static Swizzle swizzle_made_by(Op alloc) {
  Type buffer = result_type(alloc, 0);
  Attr encoding = memdesc_of(buffer).encoding;
  bool holds_scales =
      encoding_kind(encoding) == ENCODING_SHARED_LINEAR && same(buffer, copied_scales_type(buffer));
  return holds_scales ? scales_swizzle() : swizzle_of(encoding);
}

Value build_tile_buffer(Arena *arena, Value tile, const Swizzle *swizzle) {
  Type type = tile_buffer_type(type_of(tile), swizzle, false);
  Builder writer = builder_after_value(arena, tile);
  for (Op op = writer.before; op_kind(op) == OP_TTG_LOCAL_ALLOC; op = op_next(op))
    if (same(ttg_local_alloc_src(op), tile) && same(result_type(op, 0), type))
      return op_result(op, 0);
  return build_ttg_local_alloc(&writer, type, tile);
}

int contiguous_dim(Value tile) {
  Encoding fields = encoding_fields(encoding_of(type_of(tile)));
  bool tells = fields.kind == ENCODING_BLOCKED && !exists(defined_by(tile, OP_TT_DESCRIPTOR_LOAD));
  return tells ? (int)attr_int_item(fields.order, 0) : rank_of(type_of(tile)) - 1;
}

Type transposed_view_type(Type buffer, Attr order) {
  Permutation permutation = permutation_of(order);
  MemDesc source = memdesc_of(buffer), view = source;
  Swizzle swizzle = swizzle_of(source.encoding);
  for (int i = 0; i < source.shape.rank; i++) {
    view.shape.size[i] = source.shape.size[permutation.source_of[i]];
    swizzle.order[i] = permutation.result_of[swizzle.order[i]];
  }
  FOR_EACH (cut, swizzle.cuts)
    if (cut->dim != NO_DIM) cut->dim = permutation.result_of[cut->dim];
  view.alloc_shape = view.shape;
  view.encoding = swizzled_encoding(type_context(buffer), view.shape.rank, &swizzle);
  return memdesc_type(&view);
}

Value build_transposed_view(Builder *b, Value buffer, Attr order) {
  return build_ttg_memdesc_trans(b, transposed_view_type(type_of(buffer), order), buffer, order);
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

static bool is_only_read(Value view, bool may_transpose, bool may_reinterpret) {
  FOR_USES (use, view) {
    Op user = use_op(use);
    OpKind kind = op_kind(user);
    bool reads = kind == OP_TTG_LOCAL_LOAD || kind == OP_TTNG_WARP_GROUP_DOT;
    if (kind == OP_TTG_MEMDESC_TRANS)
      reads = may_transpose && is_only_read(op_result(user, 0), true, false);
    if (kind == OP_TTG_MEMDESC_REINTERPRET)
      reads = may_reinterpret && is_only_read(op_result(user, 0), false, false);
    if (!reads) return false;
  }
  return true;
}

// Whether the tile's other buffers in panels, if any, are like this one.
static bool has_one_staging(Op alloc) {
  FOR_USES (use, op_operand(alloc, 0)) {
    Op other = use_op(use);
    if (op_kind(other) == OP_TTG_LOCAL_ALLOC && swizzle_made_by(other).panel &&
        !same(result_type(other, 0), result_type(alloc, 0)))
      return false;
  }
  return true;
}

// A buffer in panels is for wgmma, so the copy's must be the same, and a copy cannot transpose.
bool only_stages_tile(Op user) {
  if (op_kind(user) != OP_TTG_LOCAL_ALLOC) return false;
  Value tile = op_operand(user, 0);
  Op tma = defined_by(tile, OP_TT_DESCRIPTOR_LOAD);
  Swizzle swizzle = swizzle_made_by(user);
  bool is_special = swizzle.is_padded || swizzle.holds_scales;
  bool is_exact = swizzle.panel && has_one_staging(user);
  bool may_transpose = !swizzle.holds_scales && (!exists(tma) || rank_of(type_of(tile)) == 2);
  if (!is_only_read(op_result(user, 0), may_transpose, is_exact) ||
      (is_special && (exists(tma) || !is_exact)))
    return false;
  return !swizzle.panel || (swizzle.order[0] == contiguous_dim(tile) &&
                            (!exists(tma) || swizzle.panel == access_swizzle(tma).panel));
}

bool has_issued_reader(Value tile) {
  FOR_USES (use, tile) {
    Op user = use_op(use);
    if (op_kind(user) == OP_TTNG_WARP_GROUP_DOT && is_memdesc(type_of(tile))) return true;
    if ((is_tile_view(user) || only_stages_tile(user)) && has_issued_reader(op_result(user, 0)))
      return true;
  }
  return false;
}

void add_tile_readers(Arena *arena, Value tile, Layouts *readers) {
  FOR_USES (use, tile) {
    Op user = use_op(use);
    OpKind kind = op_kind(user);
    if (kind == OP_TTG_MEMDESC_TRANS) {
      int first = readers->count;
      add_tile_readers(arena, op_result(user, 0), readers);
      for (int i = first; i < readers->count; i++)
        readers->at[i] = layout_before_transpose(&readers->at[i], ttg_memdesc_trans_order(user));
    } else if (kind == OP_TTG_MEMDESC_REINTERPRET) {
      continue; // Its readers have coordinates of their own.
    } else if (only_stages_tile(user)) {
      add_tile_readers(arena, op_result(user, 0), readers);
    } else {
      bool relays = kind == OP_TTG_LOCAL_LOAD || kind == OP_TTG_CONVERT_LAYOUT;
      Type read = relays ? result_type(user, 0) : type_of(tile);
      if (is_register_encoding(encoding_of(read))) PUSH(arena, *readers, layout_of(read));
    }
  }
}

Swizzle staged_swizzle(Value tile) {
  FOR_USES (use, tile) {
    if (!only_stages_tile(use_op(use))) continue;
    Swizzle staged = swizzle_made_by(use_op(use));
    if (staged.panel) return staged;
  }
  return (Swizzle){0};
}

Swizzle swizzle_for_copy(Arena *arena, Value tile, int copied_dim, const Target *target) {
  Swizzle staged = staged_swizzle(tile);
  if (staged.panel) return staged;
  Layout writer = layout_of(type_of(tile));
  Shape shape = shape_of(type_of(tile));
  int bytes = stored_bytes(type_of(tile));
  Layouts readers = {0};
  add_tile_readers(arena, tile, &readers);
  if (!readers.count) PUSH(arena, readers, writer);
  Swizzle best = {0};
  int64_t best_cost = INT64_MAX;
  FOR_EACH (favoured, readers) {
    Swizzle swizzle = choose_swizzle(&writer, favoured, bytes, copied_dim, target);
    SharedLayout shared = shared_layout_swizzled(&shape, bytes, &swizzle);
    int64_t cost = 0;
    FOR_EACH (reader, readers)
      cost += plan_shared_access(reader, &shared, target_has(target, FEATURE_LDMATRIX)).cost;
    if (cost >= best_cost) continue;
    best = swizzle;
    best_cost = cost;
  }
  return best;
}

void add_tile_buffers(const Lifetimes *memory, Value tile, Buffers *replaced) {
  FOR_USES (use, tile) {
    Op user = use_op(use);
    Buffer *buffer = buffer_made_by(memory, user);
    if (buffer && (only_stages_tile(user) || op_kind(user) == OP_TTG_CONVERT_LAYOUT))
      PUSH(memory->arena, *replaced, buffer);
  }
}

static Value build_same_view(Builder *b, Op model, Value buffer) {
  if (op_kind(model) == OP_TTG_MEMDESC_TRANS)
    return build_transposed_view(b, buffer, ttg_memdesc_trans_order(model));
  MemDesc view = memdesc_of(result_type(model, 0));
  view.is_mutable = memdesc_of(type_of(buffer)).is_mutable;
  return build_ttg_memdesc_reinterpret(b, memdesc_type(&view), buffer);
}

static void read_through(Arena *arena, Value old_view, Value view) {
  FOR_USES (use, old_view) {
    Op user = use_op(use);
    if (!is_tile_view(user)) {
      set_operand(user, use_index(use), view);
      continue;
    }
    Builder b = builder_before(arena, user);
    read_through(arena, op_result(user, 0), build_same_view(&b, user, view));
    erase_op(user);
  }
}

void read_tile_from(Builder *b, Value tile, Value buffer) {
  Value whole = build_ttg_local_load(b, type_of(tile), buffer, NO_VALUE);
  // Whether an op only stages the tile depends on the others that do.
  Map stagings = {.arena = b->arena};
  FOR_USES (use, tile)
    if (only_stages_tile(use_op(use))) set_add(&stagings, use_op(use).ptr);
  FOR_USES (use, tile) {
    Op user = use_op(use);
    if (set_has(&stagings, user.ptr)) {
      read_through(b->arena, op_result(user, 0), buffer);
      erase_op(user);
    } else if (op_kind(user) == OP_TTG_CONVERT_LAYOUT && !has_timing(user)) {
      // One that an inner loop's schedule may run ahead must not come to read memory.
      Builder there = builder_before(b->arena, user);
      replace_op(user,
                 VALUES(build_ttg_local_load(&there, result_type(user, 0), buffer, NO_VALUE)));
    }
  }
  if (is_used(tile)) replace_uses(tile, whole);
  else erase_op(defining_op(whole));
}
