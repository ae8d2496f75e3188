#include "dialects/ttg/tma_format.h"

#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "utils/bits.h"

enum { SWIZZLED_ROWS = 8 };

static Encoding layout_fields(Type descriptor) {
  return encoding_fields(encoding_of(tensordesc_block(descriptor)));
}

bool is_tensor_map(Type type) { return exists(encoding_of(tensordesc_block(type))); }

bool is_tma_access(Op op) {
  OpKind kind = op_kind(op);
  return (kind == OP_TT_DESCRIPTOR_LOAD || kind == OP_TT_DESCRIPTOR_STORE ||
          kind == OP_TT_DESCRIPTOR_REDUCE) &&
         is_tensor_map(operand_type(op, 0));
}

static TmaElement element_of(Type descriptor) {
  bool is_unsigned = tensordesc_is_unsigned(descriptor);
  switch (scalar_of(tensordesc_signless_block(descriptor))) {
  case SCALAR_I16: return TMA_U16;
  case SCALAR_I32: return is_unsigned ? TMA_U32 : TMA_S32;
  case SCALAR_I64: return is_unsigned ? TMA_U64 : TMA_S64;
  case SCALAR_F16: return TMA_F16;
  case SCALAR_BF16: return TMA_BF16;
  case SCALAR_F32: return TMA_F32;
  case SCALAR_F64: return TMA_F64;
  default: return TMA_U8;
  }
}

Swizzle tma_swizzle(Type tensor_map, int rank) {
  Type block = tensordesc_block(tensor_map);
  Swizzle swizzle =
      panel_swizzle(rank, false, stored_bytes(block), (int)layout_fields(tensor_map).swizzle_bytes);
  if (rank == encoding_rank(encoding_of(block))) swizzle.cuts = cuts_of(encoding_of(block));
  return swizzle;
}

Type accessed_tile(Op access) {
  return result_count(access) ? result_type(access, 0) : operand_type(access, 1);
}

Swizzle access_swizzle(Op access) {
  return tma_swizzle(operand_type(access, 0), rank_of(accessed_tile(access)));
}

// What one block of a cluster copies.
static Shape own_part(Type block) {
  Shape whole = shape_of(block);
  return block_part(encoding_of(block), &whole);
}

TmaFormat tma_format(Type tensor_map) {
  Type block = tensordesc_block(tensor_map);
  int rank = rank_of(block);
  Swizzle swizzle = tma_swizzle(tensor_map, rank);
  TmaFormat format = {own_part(block), stored_bytes(block), element_of(tensor_map),
                      floor_log2((uint64_t)swizzle.max_phase)};
  format.is_padded = layout_fields(tensor_map).fp4_padded;
  if (format.is_padded) format.element = TMA_PADDED_4_BITS;
  for (int dim = 0; dim < rank; dim++)
    format.box.size[dim] = MIN(
        format.box.size[dim], dim == rank - 1 ? swizzle.panel >> format.is_padded : MAX_BOX_EXTENT);
  return format;
}

Type copied_map(Op copy) {
  Type map = operand_type(copy, 0), block = tensordesc_block(map);
  int position = operand_count(copy) - 1;
  while (!is_memdesc(operand_type(copy, position))) position--;
  Shape part = memdesc_of(operand_type(copy, position)).shape;
  if (!is_tensor_map(map) || part.rank != rank_of(block) || cuts_of(encoding_of(block)).count)
    return map;
  Shape box = tma_format(map).box;
  for (int dim = 0; dim < part.rank; dim++)
    if (part.size[dim] < box.size[dim] || part.size[dim] > dim_size(block, dim)) return map;
  return tensordesc_type(tensor_type(&part, element_type(block), encoding_of(block)));
}

SharedLayout tma_box_layout(Type tensor_map) {
  Type block = tensordesc_block(tensor_map);
  Shape box = tma_format(tensor_map).box;
  Encoding undivided = layout_fields(tensor_map);
  undivided.blocks = cuts_attr(type_context(block), &(Cuts){0}, box.rank);
  return encoding_placement(encoding_create(type_context(block), &undivided), &box,
                            stored_bytes(block));
}

static int64_t row_length(Type block) { return dim_size(block, rank_of(block) - 1); }

Type as_tensor_map(Type descriptor, Cuts cuts) {
  Type block = tensordesc_block(descriptor);
  bool fills_a_pattern = element_count(block) >= SWIZZLED_ROWS * row_length(block);
  int widest = widest_swizzle_bytes(row_length(block) * stored_bytes(block));
  return as_swizzled_map(descriptor, cuts, fills_a_pattern ? widest : 0);
}

Type as_swizzled_map(Type descriptor, Cuts cuts, int swizzle_bytes) {
  Type block = tensordesc_block(descriptor);
  int rank = rank_of(block);
  Swizzle swizzle = panel_swizzle(rank, false, stored_bytes(block), swizzle_bytes);
  swizzle.cuts = cuts;
  return tensordesc_type(
      with_encoding(block, swizzled_encoding(type_context(block), rank, &swizzle)));
}

int64_t tma_stride_bits(Type tensor_map) {
  enum { STRIDE_BITS = 40 };
  return ((1LL << STRIDE_BITS) - TMA_ALIGNMENT) / stored_bytes(tensordesc_block(tensor_map));
}

int tensor_map_field_count(Type descriptor) {
  return 2 * rank_of(tensordesc_block(descriptor)) + 2;
}

Type tensor_map_field_type(Type descriptor, int field) {
  Type block = tensordesc_signless_block(descriptor);
  if (field == 0) return pointer_type(element_type(block));
  int rank = rank_of(block);
  return int_type(type_context(block), field <= rank ? 32 : field <= 2 * rank ? 64 : 1);
}

bool tma_reduces_like_atomics(DescriptorReduce kind, TmaElement element) {
  bool is_integer = element >= TMA_U32 && element <= TMA_S64;
  switch (kind) {
  case DESCRIPTOR_REDUCE_ADD:
    return (is_integer && element != TMA_S64) || element == TMA_F16 || element == TMA_BF16 ||
           element == TMA_F32;
  case DESCRIPTOR_REDUCE_MIN:
  case DESCRIPTOR_REDUCE_MAX: return is_integer;
  case DESCRIPTOR_REDUCE_INC:
  case DESCRIPTOR_REDUCE_DEC: return false;
  // The PTX ISA lists these for 64 bits too, but a Hopper faults on a signed 64-bit map.
  default: return element == TMA_U32 || element == TMA_S32;
  }
}

const char *tensor_map_problem(Type tensor_map) {
  Type whole = tensordesc_block(tensor_map);
  Shape part = own_part(whole);
  Type block = tensor_type(&part, element_type(whole), NO_ATTR);
  Encoding layout = layout_fields(tensor_map);
  int64_t row_bytes = row_length(block) * stored_bytes(block);
  if (layout.kind != ENCODING_NVMMA_SHARED || (layout.transposed && rank_of(block) > 1))
    return "its block needs an nvmma_shared layout that is not transposed";
  if (layout.element_bits != element_bits(block)) return "its elements are not whole bytes";
  if (layout.fp4_padded && (layout.swizzle_bytes != BANK_ROW_BYTES || layout.element_bits != 8))
    return "padded elements need bytes, and a swizzle of 128";
  if (row_bytes < TMA_ALIGNMENT) return "its block's rows are under 16 bytes";
  bool is_for_rows = rank_of(block) == 2 && dim_size(block, 0) == 1; // A gather's or a scatter's.
  if (layout.swizzle_bytes &&
      (row_bytes << layout.fp4_padded < layout.swizzle_bytes ||
       (!is_for_rows && element_count(block) < SWIZZLED_ROWS * row_length(block))))
    return "its block is too small for its swizzle";
  return NULL;
}
