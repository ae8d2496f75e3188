// Follows plan_shared_access. Data travels in 32-bit words wherever an access is that wide.
//
// In a cluster, an element lies in the blocks that its buffer's layout names. A thread uses its own
// block's copy if there is one, and stores to the others' only if they cannot do so themselves.
#include "codegen/lower/shared_memory.h"

#include "analysis/scratch.h"
#include "codegen/emit/ptx.h"
#include "utils/bits.h"

SharedView allocated_view(Emitter *e, Op op, int64_t offset, const SharedLayout *layout) {
  Attr symbol = attr_symbol(e->b.context, SHARED_MEMORY_SYMBOL);
  Value start = emit_value(e, (Instruction){LLVM_ADDRESSOF, TYPES(e->shared_pointer),
                                            .attrs = ATTRS({"global_name", symbol})});
  offset += attr_int_or(op_attr(op, OFFSET_ATTRIBUTE), 0);
  return (SharedView){emit_offset(e, start, emit_i32(e, offset), 1), emit_i32(e, 0), *layout};
}

static Value emit_past_gaps(Emitter *e, const SharedLayout *layout, Value offset) {
  Value moved = offset;
  for (int bit = 0; bit < layout->gaps.count; bit++)
    if (layout->gaps.at[bit])
      moved = emit_add(e, moved,
                       emit_mul(e, emit_shift(e, offset, -bit), emit_i32(e, layout->gaps.at[bit])));
  return moved;
}

Value emit_view_start(Emitter *e, const SharedView *view) {
  return emit_offset(e, view->base, emit_past_gaps(e, &view->layout, view->flipped), 1);
}

// Where the element's offset and the thread's have no bit in common their XOR is a sum, which the
// instruction's immediate field adds for free. So are the gaps before the two.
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
  return emit_offset(e, emit_offset(e, view->base, emit_past_gaps(e, &view->layout, own), 1),
                     emit_i32(e, shared_past_gaps(&view->layout, offset & ~varying)), 1);
}

// Blocks

// The rank bits along which one store must fill every copy.
static uint32_t spread_ranks(const Emitter *e, const SharedView *view, const Layout *layout) {
  if (!view->from_owners) return shared_spread_ranks(&view->layout, layout);
  return shared_copying_ranks(&view->layout, e->cluster_blocks);
}

static const MemorySpace *loaded_space(const SharedView *view, const Layout *layout) {
  return shared_is_at_hand(&view->layout, layout) ? &shared_space : &peer_space;
}

const MemorySpace *stored_space(const Emitter *e, const SharedView *view, const Layout *layout) {
  return spread_ranks(e, view, layout) ? &peer_space : loaded_space(view, layout);
}

void emit_barrier_for(Emitter *e, const MemorySpace *space) {
  if (space->ordering == ORDERED_BY_CLUSTER_BARRIER) emit_barrier(e);
  else emit_block_barrier(e);
}

void emit_peer_barrier(Emitter *e, const MemorySpace *space) {
  if (space->ordering == ORDERED_BY_CLUSTER_BARRIER) emit_barrier(e);
}

// The nearest block that has this thread's element with these register bits.
static Value emit_holder(Emitter *e, const SharedView *view, const Layout *layout,
                         uint32_t element) {
  const Bases *ranks = &view->layout.ranks;
  Bases threads = layout_threads(layout), by_thread = bases_compose(ranks, &threads);
  Value holder = emit_xor(e, emit_linear_map(e, &by_thread, emit_thread_id(e)),
                          emit_i32(e, bases_apply(ranks, element)));
  uint32_t copies = shared_copying_ranks(&view->layout, e->cluster_blocks);
  return emit_or(e, holder, emit_mask(e, emit_block_rank(e), copies));
}

// Every address that a store to the element must write.
static Values emit_destinations(Emitter *e, const SharedView *view, const Layout *layout,
                                const SharedAccess *access, uint32_t element) {
  Value address = emit_shared_address(e, view, access, element);
  Values all = {0};
  if (stored_space(e, view, layout) == &shared_space) {
    PUSH(e->b.arena, all, address);
    return all;
  }
  Value holder = emit_holder(e, view, layout, element);
  uint32_t spread = spread_ranks(e, view, layout);
  for (int other = 0; other < e->cluster_blocks; other++)
    if (!(other & ~spread))
      PUSH(e->b.arena, all, emit_peer_address(e, address, emit_xor(e, holder, emit_i32(e, other))));
  return all;
}

// The thread id bits in which only the first of those with copies stores. Lanes with copies store
// the same bytes in one pass, where warps would add passes. A block fills its own copy of a buffer.
static uint32_t idle_copies(const Emitter *e, const SharedView *view, const Layout *layout) {
  uint32_t filling_own =
      shared_copying_ranks(&view->layout, e->cluster_blocks) & ~spread_ranks(e, view, layout);
  return layout_copy_mask(layout) & -WARP_SIZE & ~(filling_own * e->threads.warps * WARP_SIZE);
}

Value emit_is_storer(Emitter *e, const SharedView *view, const Layout *layout) {
  uint32_t lanes = layout_copy_mask(layout) % WARP_SIZE;
  return emit_bits_equal(e, emit_thread_id(e), idle_copies(e, view, layout) | lanes, 0);
}

// Loads and stores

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

static void store_piece(Emitter *e, const SharedAccess *access, const Piece *piece,
                        Values addresses, Values elements) {
  Values words = emit_repack(e, elements, piece->word);
  if (access->kind == ACCESS_VECTOR) {
    Value data = words.count > 1 ? emit_vector(e, words) : words.at[0];
    FOR_EACH (copy, addresses)
      emit(e, (Instruction){LLVM_STORE, .operands = VALUES(data, *copy), ATTRS(piece->alignment)});
  } else {
    emit(e, (Instruction){matrix_form(NVVM_STMATRIX_X1, access, piece),
                          .operands = values_concat(e->b.arena, addresses, words)});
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
  bool matrices = whole_warps && target_has(e->target, FEATURE_STMATRIX) &&
                  stored_space(e, view, layout) == &shared_space;
  SharedAccess access = plan_shared_access(&part, &view->layout, matrices);
  Piece piece = piece_of(e, view, &access);
  Values elements = values_new(e->b.arena, 1 << access.inner.count);

  Block join =
      emit_if(e, emit_takes_part(e, layout, round, idle_copies(e, view, layout)), (Values){0});
  for (uint32_t outer = 0; outer < 1U << access.outer.count; outer++) {
    uint32_t first = bases_apply(&access.outer, outer);
    for (int i = 0; i < elements.count; i++) {
      uint32_t element = round.value | first | bases_apply(&access.inner, (uint32_t)i);
      elements.at[i] = registers.at[layout_register_of(layout, element)];
    }
    store_piece(e, &access, &piece, emit_destinations(e, view, layout, &access, first), elements);
  }
  emit_end_if(e, join, (Values){0});
}

void load_round(Emitter *e, const SharedView *view, const Layout *layout, Type element,
                Values registers, Round round) {
  Layout part = layout_without(*layout, round.mask);
  bool is_own = loaded_space(view, layout) == &shared_space;
  SharedAccess access =
      plan_shared_access(&part, &view->layout, is_own && target_has(e->target, FEATURE_LDMATRIX));
  Piece piece = piece_of(e, view, &access);
  Value mine = emit_takes_part(e, layout, round, 0);
  for (uint32_t outer = 0; outer < 1U << access.outer.count; outer++) {
    uint32_t first = bases_apply(&access.outer, outer);
    Value address = emit_shared_address(e, view, &access, first);
    if (!is_own) address = emit_peer_address(e, address, emit_holder(e, view, layout, first));
    Values loaded = emit_repack(e, load_piece(e, &access, &piece, address), element);
    for (int i = 0; i < loaded.count; i++) {
      uint32_t index = round.value | first | bases_apply(&access.inner, (uint32_t)i);
      Value *slot = &registers.at[layout_register_of(layout, index)];
      *slot = exists(*slot) ? emit_select(e, mine, loaded.at[i], *slot) : loaded.at[i];
    }
  }
}

void store_to_shared(Emitter *e, const SharedView *view, const Layout *layout, Values registers) {
  const MemorySpace *space = stored_space(e, view, layout);
  emit_peer_barrier(e, space);
  store_round(e, view, layout, registers, (Round){0});
  // The peer's own fence would not cover these writes.
  if (space == &peer_space && target_has(e->target, FEATURE_TMA))
    emit_ptx(e, PTX_PROXY_FENCE, ptx_text("cluster"));
  emit_peer_barrier(e, space);
}

Values load_from_shared(Emitter *e, const SharedView *view, const Layout *layout, Type element) {
  Values registers = values_new(e->b.arena, layout_register_count(layout));
  emit_peer_barrier(e, loaded_space(view, layout));
  load_round(e, view, layout, element, registers, (Round){0});
  emit_peer_barrier(e, loaded_space(view, layout));
  return registers;
}
