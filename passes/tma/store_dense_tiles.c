// Lets a persistent loop's consumers hand a tile of pointers to TMA, and go on to their next dots
// while it is written:
//
//   %y = ttg.convert_layout %x                if %map and the tile is dense and unmasked:
//   tt.store %pointers, %y, %mask      =>       tt.descriptor_store at its corner, %x
//                                             else: as before
//
// --lower-tma then gives the tile a buffer that lives through the loop, so there must be room.
#include "analysis/alignment.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/tma_format.h"
#include "passes/dot/tile_buffers.h"
#include "passes/list.h"
#include "passes/tma/dense_tile.h"

static Type map_for(Op store) {
  Type tile = with_encoding(operand_type(store, 1), NO_ATTR);
  return as_tensor_map(tensordesc_type(tile), (Cuts){0});
}

static bool follows_inner_loop(Op op) {
  while (exists(op) && op_kind(op) != OP_SCF_FOR) op = op_previous(op);
  return exists(op);
}

// The body of an epilogue, in a loop that a producer runs ahead of.
static bool ends_persistent_tile(Op op) {
  Op loop = op_parent(op);
  return op_kind(op) == OP_TT_STORE && op_kind(loop) == OP_SCF_FOR &&
         op_kind(op_parent(loop)) == OP_TTG_WARP_SPECIALIZE && follows_inner_loop(op);
}

// TMA would ignore a cache operator or an eviction policy.
static bool suits_tma(Arena *arena, const Alignments *alignments, Op store) {
  Type tile = operand_type(store, 1);
  if (!could_be_dense(arena, tt_store_ptr(store), tt_store_mask(store), false) ||
      scalar_of(tile) == SCALAR_OTHER || tt_store_cache(store) != CACHE_MODIFIER_NONE ||
      tt_store_evict(store) != EVICTION_POLICY_NORMAL)
    return false;
  AccessWidth width = access_width(alignments, store);
  return width.dim == 1 && width.elements * stored_bytes(tile) == TMA_ALIGNMENT &&
         element_count(tile) * stored_bytes(tile) >= LEAST_DENSE_BYTES &&
         !tensor_map_problem(map_for(store));
}

// The buffer must not cost a resident block.
static bool find_room(Lifetimes *memory, const Target *target, Op store) {
  int64_t blocks = target_resident_blocks(target, pack_buffers(memory));
  Swizzle swizzle = tma_swizzle(map_for(store), 2);
  Type type = tile_buffer_type(operand_type(store, 1), &swizzle, true);
  Buffer *buffer = reserve_buffer(memory, shared_bytes(type), op_parent(store), op_parent(store));
  buffer->alignment = shared_alignment(memdesc_of(type).encoding);
  if (blocks && target_resident_blocks(target, pack_buffers(memory)) == blocks) return true;
  buffer->bytes = 0;
  return false;
}

static bool store_if_dense(Arena *arena, Op store) {
  Builder b = builder_before(arena, store);
  DenseTile tile = build_dense_tile(&b, tt_store_ptr(store), tt_store_mask(store), 1);
  Ops loops = loops_with_one_pitch(arena, store, &tile);
  if (!loops.count) return false;
  Builder before = builder_before(arena, LAST(loops));
  Value map =
      build_ttng_find_tile_map(&before, type_of(tile.pitch), tile.pitch, attr_type(map_for(store)));
  TileChoice choice = build_tile_choice(&b, &tile, map, map_for(store));
  Value value = tt_store_value(store), zero = build_i32(&choice.dense, 0);
  Op conversion = defined_by(value, OP_TTG_CONVERT_LAYOUT);
  if (exists(conversion) && exists(only_user(value))) {
    value = ttg_convert_layout_src(conversion);
    move_before(conversion, choice.otherwise.before);
  }
  move_before(store, choice.otherwise.before);
  // The fence that orders this store before a later one by TMA then goes here, not before those.
  build_gpu_barrier(&choice.otherwise);
  build_tt_descriptor_store(&choice.dense, choice.descriptor, value, VALUES(zero, zero));
  return true;
}

static bool store_dense_tiles(PassRun *run) {
  if (!target_has(run->target, FEATURE_WGMMA) || module_num_ctas(run->module) > 1) return true;
  Arena *arena = run->arena;
  Ops ops = ops_under(arena, run->module), stores = {0};
  const Alignments *alignments = NULL;
  Lifetimes *memory = NULL;
  FOR_EACH (op, ops) {
    if (!ends_persistent_tile(*op)) continue;
    if (!memory) alignments = analyze_alignments(arena, run->module);
    if (!memory) memory = shared_lifetimes(arena, run->module);
    if (suits_tma(arena, alignments, *op) && find_room(memory, run->target, *op) &&
        pass_allows_rewrite(run, *op))
      PUSH(arena, stores, *op);
  }
  FOR_EACH (store, stores)
    if (store_if_dense(arena, *store) && run->remarks)
      report(op_loc(*store), SEVERITY_REMARK, "stored by TMA where the tile is dense and unmasked");
  if (stores.count) erase_dead_ops(arena, run->module);
  return true;
}

const Pass store_dense_tiles_pass = {
    .flag = "store-dense-tiles",
    .summary = "Let a persistent loop store dense tiles of pointers by TMA",
    .description = "Applies on sm_90a to the epilogue of a loop whose producer runs ahead into the "
                   "next tile, if a buffer for the tile costs no resident block. The test and the "
                   "tensor maps are those of `--copy-dense-tiles`.",
    .uses = USES_TARGET | USES_REMARKS,
    .run = store_dense_tiles,
};
