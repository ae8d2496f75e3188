// Tensor maps for tiles that lie anywhere in memory. Such a map has two dimensions besides the
// tile's, whose coordinates spell the tile's distance from the map itself, modulo 2^64:
//
//   dimension   columns      rows    low     high
//   stride      an element   pitch   16      2^34
//
// So it depends on nothing but the pitch, and can serve every block of every launch. Each op that
// looks for one has a table in the module. An entry is written once and never changes, so all
// threads get the same answer and nothing is given back. With a full table there is no map.
#include "codegen/lower/tile_maps.h"

#include "codegen/emit/ptx.h"
#include "codegen/lower/tma.h"
#include "dialects/ttg/tma_format.h"

#include <mlir-c/BuiltinAttributes.h>

enum { LOW_SHIFT = 4, HIGH_SHIFT = 34 };
// TUNING: not measured. A model's layers have a few pitches, and each probe is a trip to memory.
enum { ENTRY_BITS = 5, ENTRIES = 1 << ENTRY_BITS, PROBES = 4 };
// The table holds the maps and then their keys. A key is a pitch in bytes, or one of these.
enum { FREE = 0, BEING_MADE = 1, KEY_BYTES = 8 };

static Value emit_table(Lowering *l) {
  Emitter *e = l->e;
  Context context = e->b.context;
  const char *name = arena_format(l->arena, "__tt_tile_maps_%d", l->tile_map_tables++);
  Attr table = emit_global(e, name, ENTRIES * (TENSOR_MAP_SIZE + KEY_BYTES),
                           ATTRS({"value", attr_parse(context, "#llvm.zero")},
                                 {"alignment", attr_i64(context, TENSOR_MAP_SIZE)}));
  return emit_value(e, (Instruction){LLVM_ADDRESSOF, TYPES(e->global_pointer),
                                     .attrs = ATTRS({"global_name", table})});
}

static void emit_map(Emitter *e, Value map, Type descriptor, Value pitch) {
  TmaFormat format = tma_format(descriptor);
  Shape block = shape_of(tensordesc_block(descriptor));
  Value one = emit_i32(e, 1), ample = emit_i32(e, 1 << (HIGH_SHIFT - LOW_SHIFT));
  MapDraft draft = {e, map};
  draft_tensor(
      &draft, emit_bitcast(e, map, e->i64),
      VALUES(emit_i32(e, block.size[1]), emit_i32(e, block.size[0]), ample, ample),
      VALUES(pitch, emit_int(e, e->i64, 1 << LOW_SHIFT), emit_int(e, e->i64, 1LL << HIGH_SHIFT)));
  draft_box(&draft,
            VALUES(emit_i32(e, format.box.size[1]), emit_i32(e, format.box.size[0]), one, one),
            VALUES(one, one, one, one));
  draft_number(&draft, "elemtype", format.element);
  draft_number(&draft, "swizzle_mode", format.swizzle_mode);
  emit(e, (Instruction){PTX_TENSORMAP_RELEASE});
}

// Whichever thread finds the entry free makes its map, while the others keep looking.
static void emit_claim(Emitter *e, Value key, Value seen, Value map, Type descriptor, Value pitch) {
  Value free = emit_int(e, e->i64, FREE), being_made = emit_int(e, e->i64, BEING_MADE);
  Value before =
      emit_ptx_if(e, emit_icmp(e, IS_EQ, seen, free), PTX_ATOM, ptx_text(".global.relaxed.gpu"),
                  ptx_text(".cas.b64"), ptx_outs(VALUES(being_made)), ptx_in(key), ptx_in(free),
                  ptx_in(being_made))
          .at[0];
  Block join = emit_if(e, emit_icmp(e, IS_EQ, before, free), (Values){0});
  emit_map(e, map, descriptor, pitch);
  emit_ptx(e, PTX_ST, ptx_text(".global.release.gpu.b64"), ptx_in(key), ptx_in(pitch), PTX_NONE);
  emit_end_if(e, join, (Values){0});
}

static Value emit_first_entry(Emitter *e, Value pitch) {
  const int64_t golden_ratio = 0x9E3779B9;
  Value units = emit_resize(e, emit_shift(e, pitch, -LOW_SHIFT), e->i32, false);
  return emit_shift(e, emit_mul(e, units, emit_i32(e, (int32_t)golden_ratio)), ENTRY_BITS - 32);
}

static Value emit_search(Lowering *l, Type descriptor, Value pitch) {
  Emitter *e = l->e;
  Value table = emit_table(l), first = emit_first_entry(e, pitch), none = emit_int(e, e->i64, 0);
  Block probe = emit_block(e, TYPES(e->i32)), done = emit_block(e, TYPES(e->i64));
  emit_jump(e, probe, VALUES(emit_i32(e, 0)));

  emit_continue_in(e, probe);
  emit_scope_begin(e);
  Value passed = block_argument(probe, 0);
  Value entry = emit_mask(e, emit_add(e, first, passed), ENTRIES - 1);
  Value map = emit_offset(e, table, entry, TENSOR_MAP_SIZE);
  Value keys = emit_offset(e, table, emit_i32(e, ENTRIES), TENSOR_MAP_SIZE);
  Value key = emit_offset(e, keys, entry, KEY_BYTES);
  Value seen = emit_ptx(e, PTX_LD_ACQUIRE, ptx_out(e, e->i64), ptx_in(key)).at[0];
  emit_claim(e, key, seen, map, descriptor, pitch);
  Value is_found = emit_icmp(e, IS_EQ, seen, pitch);
  Value is_taken = emit_icmp(e, IS_UGT, seen, emit_int(e, e->i64, BEING_MADE));
  passed = emit_add(e, passed, emit_resize(e, is_taken, e->i32, false));
  emit_ptx_if(e, is_found, PTX_TENSORMAP_ACQUIRE,
              ptx_in(emit_convert(e, LLVM_ADDRSPACECAST, map, e->generic_pointer)));
  emit_branch(e, emit_or(e, is_found, emit_icmp(e, IS_EQ, passed, emit_i32(e, PROBES))), done,
              VALUES(emit_select(e, is_found, emit_bitcast(e, map, e->i64), none)), probe,
              VALUES(passed));
  emit_scope_end(e);

  emit_continue_in(e, done);
  emit_bulk_drain(e);
  return block_argument(done, 0);
}

static void lower_find(Lowering *l, Op op) {
  Emitter *e = l->e;
  Type descriptor = mlirTypeAttrGetValue(ttng_find_tile_map_descriptor(op));
  Value map = emit_int(e, e->i64, 0), elements = lowered_at(l, op_operand(op, 0), 0);
  if (target_has(l->target, FEATURE_MAP_STRIDES)) {
    Value pitch = emit_mul(e, elements, emit_int(e, e->i64, tma_format(descriptor).element_bytes));
    Value suits =
        emit_and(e, emit_bits_equal(e, elements, ~(uint64_t)tma_stride_bits(descriptor), 0),
                 emit_icmp(e, IS_NE, elements, map));
    Block join = emit_if(e, suits, VALUES(map));
    map = emit_end_if(e, join, VALUES(emit_search(l, descriptor, pitch))).at[0];
  }
  set_lowered(l, op_result(op, 0), VALUES(map));
}

static void lower_descriptor(Lowering *l, Op op) {
  Emitter *e = l->e;
  Value map = lowered_at(l, ttng_tile_descriptor_map(op), 0);
  Value corner = emit_bitcast(e, lowered_at(l, ttng_tile_descriptor_corner(op), 0), e->i64);
  Value distance = emit_sub(e, corner, map);
  Value low = emit_shift(e, emit_mask(e, distance, (1ULL << HIGH_SHIFT) - 1), -LOW_SHIFT);
  Value address = emit_bitcast(e, map, e->global_pointer);
  set_lowered(l, op_result(op, 0),
              VALUES(emit_convert(e, LLVM_ADDRSPACECAST, address, e->generic_pointer),
                     emit_i32(e, INT32_MAX), emit_resize(e, low, e->i32, false),
                     emit_resize(e, emit_shift(e, distance, -HIGH_SHIFT), e->i32, false)));
}

void lower_tile_map(Lowering *l, Op op) {
  (op_kind(op) == OP_TTNG_FIND_TILE_MAP ? lower_find : lower_descriptor)(l, op);
}

bool check_tile_descriptor(Op op) {
  FOR_USES (use, op_result(op, 0)) {
    OpKind kind = op_kind(use_op(use));
    if (kind != OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL &&
        kind != OP_TTNG_ASYNC_TMA_COPY_LOCAL_TO_GLOBAL)
      return op_error(op, "can only serve a load or a store, not %s", op_name(use_op(use)));
    if (kind == OP_TTNG_ASYNC_TMA_COPY_LOCAL_TO_GLOBAL &&
        !(is_zero_constant(op_operand(use_op(use), 1)) &&
          is_zero_constant(op_operand(use_op(use), 2))))
      return op_error(use_op(use), "must store at 0, 0 through a ttng.tile_descriptor");
  }
  return true;
}
