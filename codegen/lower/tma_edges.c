// The stores that TMA would get wrong. It faults on an index that is negative or not a multiple of
// 16 bytes, and it writes a row's last 16 bytes whole, even past the row's end. One uniform test
// finds these, and the threads then copy the block themselves, in a loop that takes few registers.
#include "codegen/lower/tma.h"

#include "analysis/alignment.h"
#include "codegen/emit/ptx.h"
#include "codegen/lower/tensor_map_fields.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/tma_format.h"

typedef struct BlockStore {
  Lowering *l;
  Op op;
  Type descriptor;
  Shape block;
  int element_bytes;
  const char *update; // As `red` spells it; null for a plain store.
} BlockStore;

static Value index_along(const BlockStore *s, int dim) {
  return lowered_at(s->l, op_operand(s->op, 1 + dim), 0);
}

Value emit_row_limit(Emitter *e, Value is_empty, Value row_length, int element_bytes) {
  uint32_t within = (uint32_t)(TMA_ALIGNMENT / element_bytes) - 1;
  Value limit = emit_select(e, emit_bits_equal(e, row_length, within, 0), emit_i32(e, INT32_MAX),
                            emit_mask(e, row_length, ~within));
  return emit_select(e, is_empty, emit_i32(e, -1), limit);
}

Value emit_is_empty(Lowering *l, Value descriptor) {
  return emit_icmp(l->e, IS_SLT, lowered_at(l, descriptor, MAP_ROW_LIMIT), emit_i32(l->e, 0));
}

static Value emit_suits_tma(const BlockStore *s) {
  Emitter *e = s->l->e;
  int last = s->block.rank - 1, chunk = TMA_ALIGNMENT / s->element_bytes;
  Value limit = lowered_at(s->l, op_operand(s->op, 0), MAP_ROW_LIMIT);
  Value suits = emit_icmp(e, IS_SLE, index_along(s, last),
                          emit_sub(e, limit, emit_i32(e, s->block.size[last])));
  for (int dim = 0; dim <= last; dim++)
    if (value_facts(s->l->alignments, op_operand(s->op, 1 + dim)).min < 0)
      suits = emit_and(e, suits, emit_icmp(e, IS_SGE, index_along(s, dim), emit_i32(e, 0)));
  if (value_divisibility(s->l->alignments, op_operand(s->op, 1 + last), 0) < chunk)
    suits = emit_and(e, suits, emit_bits_equal(e, index_along(s, last), (uint32_t)chunk - 1, 0));
  return suits;
}

// `element` counts through the block in row-major order.
static void emit_element_store(const BlockStore *s, const MapFields *map, Value element) {
  Emitter *e = s->l->e;
  Layout tensor = layout_empty(&s->block);
  Value address = map->base, inside = emit_not(e, emit_is_empty(s->l, op_operand(s->op, 0)));
  for (int dim = 0; dim < s->block.rank; dim++) {
    Value within = emit_mask(e, emit_shift(e, element, -layout_dim_shift(&tensor, dim)),
                             (uint64_t)s->block.size[dim] - 1);
    Value at = emit_add(e, index_along(s, dim), within);
    inside = emit_and(e, inside, emit_icmp(e, IS_ULT, at, map->extents.at[dim]));
    address = emit_offset(e, address,
                          emit_mul(e, emit_resize(e, at, e->i64, false), map->strides.at[dim]), 1);
  }
  SharedView view = shared_view(s->l, op_operand(s->op, operand_count(s->op) - 1));
  Value offset = emit_xor(e, emit_linear_map(e, &view.layout.offsets, element), view.flipped);
  Value holder = emit_linear_map(e, &view.layout.ranks, element);
  inside = emit_and(e, inside, emit_icmp(e, IS_EQ, holder, emit_block_rank(e)));
  int bits = 8 * s->element_bytes;
  Value data = emit_value(e, (Instruction){LLVM_LOAD, TYPES(int_type(e->b.context, bits)),
                                           VALUES(emit_offset(e, view.base, offset, 1))});
  if (bits == 8) data = emit_resize(e, data, e->i16, false); // PTX has no narrower register.
  if (s->update)
    emit_ptx_if(e, inside, PTX_RED, ptx_text(s->update), ptx_in(address), ptx_in(data));
  else emit_ptx_if(e, inside, PTX_ST_ELEMENT, ptx_number(bits), ptx_in(address), ptx_in(data));
}

static void emit_store_by_threads(const BlockStore *s) {
  Emitter *e = s->l->e;
  emit_barrier(e); // Only the leader has waited for the bulk stores before.
  Value map = lowered_at(s->l, op_operand(s->op, 0), MAP_ADDRESS);
  MapFields fields = emit_map_fields(e, map, s->descriptor, /*may_change=*/true);
  Block test = emit_block(e, TYPES(e->i32));
  Block body = emit_block(e, (Types){0}), done = emit_block(e, (Types){0});
  emit_jump(e, test, VALUES(emit_thread_in_block(e)));

  emit_continue_in(e, test);
  Value element = block_argument(test, 0);
  Value is_left = emit_icmp(e, IS_ULT, element, emit_i32(e, shape_elements(&s->block)));
  emit_branch(e, is_left, body, (Values){0}, done, (Values){0});

  emit_continue_in(e, body);
  emit_scope_begin(e);
  emit_element_store(s, &fields, element);
  emit_jump(e, test, VALUES(emit_add(e, element, emit_i32(e, e->threads.warps * WARP_SIZE))));
  emit_scope_end(e);

  // To all that follows, this is a bulk store that has ended.
  emit_continue_in(e, done);
  emit(e, (Instruction){PTX_FULL_PROXY_FENCE});
  emit_barrier(e);
}

// Null where `red` has no such form, which is for the extremes of 16-bit floats.
static const char *update_text(Arena *arena, DescriptorReduce kind, TmaElement element) {
  static const char *const types[] = {
      [TMA_U32] = ".u32",       [TMA_S32] = ".s32", [TMA_U64] = ".u64",        [TMA_S64] = ".s64",
      [TMA_F16] = ".noftz.f16", [TMA_F32] = ".f32", [TMA_BF16] = ".noftz.bf16"};
  if (!tma_reduces_like_atomics(kind, element)) return NULL;
  bool is_bitwise = kind == DESCRIPTOR_REDUCE_AND || kind == DESCRIPTOR_REDUCE_OR ||
                    kind == DESCRIPTOR_REDUCE_XOR;
  return arena_format(arena, "%s%s", reduction_text(kind), is_bitwise ? ".b32" : types[element]);
}

Value emit_edge_store(Lowering *l, Op op) {
  Emitter *e = l->e;
  if (exists(defined_by(op_operand(op, 0), OP_TTNG_TILE_DESCRIPTOR))) return emit_bool(e, false);
  Type descriptor = copied_map(op), block = tensordesc_block(descriptor);
  BlockStore store = {l, op, descriptor, shape_of(block), stored_bytes(block)};
  if (op_kind(op) == OP_TTNG_ASYNC_TMA_REDUCE) {
    store.update =
        update_text(l->arena, ttng_async_tma_reduce_kind(op), tma_format(descriptor).element);
    if (!store.update) return emit_bool(e, false);
  }
  Value is_edge = emit_not(e, emit_suits_tma(&store));
  Block join = emit_if(e, is_edge, (Values){0});
  emit_store_by_threads(&store);
  emit_end_if(e, join, (Values){0});
  return is_edge;
}
