// CUDA calls these bytes opaque, but the hardware reads them, so no driver can move them. They are
// where ptxas stores them for tensormap.replace, alike on sm_90a, sm_100a and sm_120a.
#include "codegen/lower/tensor_map_fields.h"

#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/tma_format.h"

// Of 32-bit words. Lists start at the innermost dimension, which has no stride.
enum { FORMAT_WORD = 2, LOW_STRIDE_WORDS = 3, HIGH_STRIDES_WORD = 7, LAST_INDEX_WORDS = 8 };
enum { NAN_FILL_FLAG = 1 << 15, HIGH_STRIDE_BITS = 4 };

typedef struct MapReader {
  Emitter *e;
  Value map;
  bool may_change;
} MapReader;

static Value read_at(const MapReader *reader, int word, Type type) {
  Emitter *e = reader->e;
  Value address = emit_offset(e, reader->map, emit_i32(e, word), WORD_BYTES);
  Attr is_volatile = reader->may_change ? attr_unit(e->b.context) : NO_ATTR;
  return emit_value(
      e, (Instruction){LLVM_LOAD, TYPES(type), VALUES(address), ATTRS({"volatile_", is_volatile})});
}

// A stride is kept as 36 bits that count units of 16 bytes.
static Value read_stride(const MapReader *reader, int position) {
  Emitter *e = reader->e;
  Value low = read_at(reader, LOW_STRIDE_WORDS + position, e->i32);
  Value highs = read_at(reader, HIGH_STRIDES_WORD, e->i32);
  Value high =
      emit_mask(e, emit_shift(e, highs, -HIGH_STRIDE_BITS * position), (1 << HIGH_STRIDE_BITS) - 1);
  Value units = emit_or(e, emit_resize(e, low, e->i64, false),
                        emit_shift(e, emit_resize(e, high, e->i64, false), 32));
  return emit_mul(e, units, emit_int(e, e->i64, TMA_ALIGNMENT));
}

MapFields emit_map_fields(Emitter *e, Value map, Type descriptor, bool may_change) {
  const MapReader reader = {e, map, may_change};
  Type block = tensordesc_block(descriptor);
  MapFields fields = {emit_bitcast(e, read_at(&reader, 0, e->i64), e->global_pointer)};
  for (int inward = rank_of(block) - 1; inward >= 0; inward--) {
    Value last = read_at(&reader, LAST_INDEX_WORDS + inward, e->i32);
    PUSH(e->b.arena, fields.extents, emit_add(e, last, emit_i32(e, 1)));
    PUSH(e->b.arena, fields.strides,
         inward ? read_stride(&reader, inward - 1) : emit_int(e, e->i64, stored_bytes(block)));
  }
  fields.pads_with_nan =
      emit_bits_equal(e, read_at(&reader, FORMAT_WORD, e->i32), NAN_FILL_FLAG, NAN_FILL_FLAG);
  return fields;
}
