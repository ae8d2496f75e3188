// Follows plan_shared_access. Data travels in 32-bit words wherever an access is that wide.
#include "codegen/lower/shared_memory.h"

#include "analysis/scratch.h"
#include "utils/bits.h"

SharedView allocated_view(Emitter *e, Op op, int64_t offset, const SharedLayout *layout) {
  Attr symbol = attr_symbol(e->b.context, SHARED_MEMORY_SYMBOL);
  Value start = emit_value(e, (Instruction){LLVM_ADDRESSOF, TYPES(e->shared_pointer),
                                            .attrs = ATTRS({"global_name", symbol})});
  offset += attr_int_or(op_attr(op, OFFSET_ATTRIBUTE), 0);
  return (SharedView){emit_offset(e, start, emit_i32(e, offset), 1), emit_i32(e, 0), *layout};
}

// Where the element's offset and the thread's have no bit in common their XOR is a sum, which the
// instruction's immediate field adds for free.
Value emit_shared_address(Emitter *e, const SharedView *view, const SharedAccess *access,
                          uint32_t element) {
  uint32_t offset = bases_apply(&view->layout.offsets, element);
  uint32_t varying = bases_mask(&access->addresses);
  int64_t flipped = 0;
  Value own = emit_linear_map(e, &access->addresses, emit_thread_id(e));
  if (emitted_int(view->flipped, &flipped)) {
    offset ^= (uint32_t)flipped;
  } else {
    own = emit_xor(e, own, view->flipped);
    varying |= view->layout.view_bits;
  }
  own = emit_xor(e, own, emit_i32(e, offset & varying));
  return emit_offset(e, emit_offset(e, view->base, own, 1), emit_i32(e, offset & ~varying), 1);
}

// One instruction's worth of data.
typedef struct Piece {
  int bytes, word_count;
  Type word, whole;
  NamedAttr alignment;
} Piece;

static Piece piece_of(const Emitter *e, const SharedView *view, const SharedAccess *access) {
  Piece piece = {.bytes = view->layout.element_bytes << access->inner.count};
  piece.word_count = MAX(1, piece.bytes / BANK_BYTES);
  piece.word = int_type(e->b.context, 8 * piece.bytes / piece.word_count);
  piece.whole = piece.word_count > 1 ? vector_type(piece.word, piece.word_count) : piece.word;
  piece.alignment = (NamedAttr){"alignment", attr_int(e->i64, piece.bytes)};
  return piece;
}

// The form of ldmatrix or stmatrix that moves the piece, given the plain one for one word.
static Opcode matrix_form(Opcode first, const SharedAccess *access, const Piece *piece) {
  int transposed = access->kind == ACCESS_MATRIX ? 0 : NVVM_LDMATRIX_X1_TRANS - NVVM_LDMATRIX_X1;
  return first + transposed + floor_log2(piece->word_count);
}

static void store_piece(Emitter *e, const SharedAccess *access, const Piece *piece, Value address,
                        Values elements) {
  Values words = emit_repack(e, elements, piece->word);
  if (access->kind == ACCESS_VECTOR) {
    Value data = words.count > 1 ? emit_vector(e, words) : words.at[0];
    Values copies = emit_shared_copies(e, address);
    FOR_EACH (copy, copies)
      emit(e, (Instruction){LLVM_STORE, .operands = VALUES(data, *copy), ATTRS(piece->alignment)});
  } else {
    emit(e, (Instruction){matrix_form(NVVM_STMATRIX_X1, access, piece),
                          .operands = values_concat(e->b.arena, VALUES(address), words)});
  }
}

static Values load_piece(Emitter *e, const SharedAccess *access, const Piece *piece,
                         Value address) {
  if (access->kind == ACCESS_VECTOR) {
    Instruction load = {LLVM_LOAD, TYPES(piece->whole), VALUES(address), ATTRS(piece->alignment)};
    return emit_repack(e, emit(e, load), piece->word);
  }
  Types words = TYPES(e->i32, e->i32, e->i32, e->i32);
  words.count = piece->word_count;
  return emit(e,
              (Instruction){matrix_form(NVVM_LDMATRIX_X1, access, piece), words, VALUES(address)});
}

// Whether this thread's elements are the round's, and its `copies` bits are zero.
static Value emit_takes_part(Emitter *e, const Layout *layout, Round round, uint32_t copies) {
  Bases threads = layout_threads(layout);
  return emit_bits_equal(e, emit_thread_id(e), bases_invert(&threads, round.mask) | copies,
                         bases_invert(&threads, round.value));
}

void store_round(Emitter *e, const SharedView *view, const Layout *layout, Values registers,
                 Round round) {
  Layout part = layout_without(*layout, round.mask);
  bool whole_warps = !(bases_mask(&layout->lanes) & round.mask);
  bool matrices = whole_warps && target_has(e->target, FEATURE_STMATRIX) && e->cluster_blocks == 1;
  SharedAccess access = plan_shared_access(&part, &view->layout, matrices);
  Piece piece = piece_of(e, view, &access);
  Values elements = values_new(e->b.arena, 1 << access.inner.count);

  // Lanes with copies store the same bytes in one pass; warps with copies would add passes.
  uint32_t copying_warps = layout_copy_mask(layout) & -WARP_SIZE;
  Block join = emit_if(e, emit_takes_part(e, layout, round, copying_warps), (Values){0});
  for (uint32_t outer = 0; outer < 1U << access.outer.count; outer++) {
    uint32_t first = bases_apply(&access.outer, outer);
    for (int i = 0; i < elements.count; i++) {
      uint32_t element = round.value | first | bases_apply(&access.inner, (uint32_t)i);
      elements.at[i] = registers.at[layout_register_of(layout, element)];
    }
    store_piece(e, &access, &piece, emit_shared_address(e, view, &access, first), elements);
  }
  emit_end_if(e, join, (Values){0});
}

void load_round(Emitter *e, const SharedView *view, const Layout *layout, Type element,
                Values registers, Round round) {
  Layout part = layout_without(*layout, round.mask);
  SharedAccess access =
      plan_shared_access(&part, &view->layout, target_has(e->target, FEATURE_LDMATRIX));
  Piece piece = piece_of(e, view, &access);
  Value mine = emit_takes_part(e, layout, round, 0);
  for (uint32_t outer = 0; outer < 1U << access.outer.count; outer++) {
    uint32_t first = bases_apply(&access.outer, outer);
    Value address = emit_shared_address(e, view, &access, first);
    Values loaded = emit_repack(e, load_piece(e, &access, &piece, address), element);
    for (int i = 0; i < loaded.count; i++) {
      uint32_t index = round.value | first | bases_apply(&access.inner, (uint32_t)i);
      Value *slot = &registers.at[layout_register_of(layout, index)];
      *slot = exists(*slot) ? emit_select(e, mine, loaded.at[i], *slot) : loaded.at[i];
    }
  }
}

void store_to_shared(Emitter *e, const SharedView *view, const Layout *layout, Values registers) {
  store_round(e, view, layout, registers, (Round){0});
}

Values load_from_shared(Emitter *e, const SharedView *view, const Layout *layout, Type element) {
  Values registers = values_new(e->b.arena, layout_register_count(layout));
  load_round(e, view, layout, element, registers, (Round){0});
  return registers;
}
