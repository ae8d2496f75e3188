// Lets a producer move tiles by TMA, although the kernel loads them through pointers:
//
//   cp.async %pointers -> %slot               if %map and the tile is dense and unmasked:
//   arrive at %full when it is there    =>      TMA from its corner -> %slot, signalling %full
//                                             else:
//                                               cp.async %pointers -> %slot; arrive at %full
//
// So a tile at an edge costs what it always did. The map is looked for only once the ring is full,
// when the producer would wait anyway, and a short loop never pays for it.
#include "passes/tma/copy_dense_tiles.h"

#include "analysis/rare_paths.h"
#include "dialects/effects.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/tma_format.h"
#include "passes/dot/tile_buffers.h"
#include "passes/layout/carried_offsets.h"
#include "passes/list.h"
#include "passes/schedule/loop_slice.h"
#include "passes/tma/affine.h"

// The tensor map for a tile in such a buffer, with the contiguous dimension last.
static Type map_for(Type buffer) {
  MemDesc slot = memdesc_of(buffer);
  Swizzle swizzle = swizzle_of(slot.encoding);
  Shape block = {AFFINE_RANK,
                 {slot.shape.size[swizzle.order[1]], slot.shape.size[swizzle.order[0]]}};
  Type descriptor = tensordesc_type(tensor_type(&block, slot.element, NO_ATTR));
  return as_swizzled_map(descriptor, (Cuts){0}, swizzle_bytes(&swizzle));
}

static bool tma_can_fill(Type buffer) {
  // TUNING: not measured. Four warps copy less than this with one instruction each.
  enum { LEAST_BYTES = 2048 };
  MemDesc slot = memdesc_of(buffer);
  if (slot.shape.rank != AFFINE_RANK || encoding_kind(slot.encoding) != ENCODING_NVMMA_SHARED ||
      scalar_of(slot.element) == SCALAR_OTHER || shared_bytes(buffer) < LEAST_BYTES)
    return false;
  Swizzle swizzle = swizzle_of(slot.encoding);
  return !swizzle.is_padded && !swizzle.cuts.count && swizzle_bytes(&swizzle) &&
         !tensor_map_problem(map_for(buffer));
}

static bool has_affine_access(Arena *arena, Value pointers, Value mask, bool follows_loops) {
  return is_affine(arena, pointers, follows_loops) &&
         (!exists(mask) || is_affine(arena, mask, follows_loops));
}

bool may_be_dense(Arena *arena, Op load, int width, Swizzle *swizzle) {
  Type tile = result_type(load, 0);
  int bytes = stored_bytes(tile), along = swizzle->order[0];
  if (rank_of(tile) != AFFINE_RANK || width * bytes != TMA_ALIGNMENT ||
      along != contiguous_dim(op_result(load, 0)))
    return false;
  Swizzle wanted = swizzle->panel
                       ? *swizzle
                       : panel_swizzle(AFFINE_RANK, along == 0, bytes,
                                       widest_swizzle_bytes(dim_size(tile, along) * bytes));
  if (!tma_can_fill(tile_buffer_type(tile, &wanted, true)) ||
      !has_affine_access(arena, tt_load_ptr(load), tt_load_mask(load), true))
    return false;
  *swizzle = wanted;
  return true;
}

// The tile

typedef struct Tile {
  Value corner, pitch;
  Value is_dense;
} Tile;

static Value build_is(Builder *b, Value x, int64_t number) {
  return build_arith_cmpi(b, int_type(b->context, 1), x, build_int(b, type_of(x), number), CMPI_EQ);
}

// Its pitch is null if it is the same along a dimension.
static Tile build_tile(Builder *b, Op copy, int along) {
  AffineBuilder forms = affine_builder(b);
  Affine pointers = build_affine(&forms, ttg_async_copy_global_to_local_src(copy));
  Value mask = ttg_async_copy_global_to_local_mask(copy);
  if (!exists(pointers.steps[along])) return (Tile){0};
  if (exists(mask)) affine_require(&forms, build_affine(&forms, mask).origin);
  affine_require(&forms, build_is(b, pointers.steps[along], 1));
  return (Tile){pointers.origin, pointers.steps[1 - along], forms.holds};
}

// Moves what the scalar is computed from out of the loop, and returns whether it all could go.
static bool hoist(Value scalar, Op loop) {
  if (!value_is_defined_inside(scalar, loop)) return true;
  Op op = defining_op(scalar);
  if (!exists(op) || region_count(op) || !op_has_no_effects(op)) return false;
  for (int i = 0; i < operand_count(op); i++)
    if (!hoist(op_operand(op, i), loop)) return false;
  move_before(op, loop);
  return true;
}

// The map

// The copy's loop, and the one around it if the pitch does not change there either.
static Ops loops_with_one_pitch(Arena *arena, Op copy, Value pitch) {
  Ops loops = {0};
  for (Op op = op_parent(copy); op_kind(op) == OP_SCF_FOR && hoist(pitch, op); op = op_parent(op))
    PUSH(arena, loops, op);
  return loops;
}

static Builder branch(Builder *b, Op choice, int region) {
  return builder_at_end(b->arena, append_block(op_region(choice, region), (Types){0}, b->loc),
                        b->loc);
}

// Takes the map and whether it has been looked for, and gives those of the next iteration.
static Values build_search(Builder *b, Op copy, Type map_type, Value pitch, Values known) {
  Op view = defining_op(ttg_async_copy_global_to_local_result(copy));
  Value fills_last = build_is(b, ttg_memdesc_index_index(view),
                              memdesc_of(operand_type(view, 0)).shape.size[0] - 1);
  Value is_due = build_arith_andi(b, fills_last, build_is(b, known.at[1], false));
  Op choice = build_scf_if(b, TYPES(type_of(known.at[0])), is_due);
  Builder now = branch(b, choice, 0), later = branch(b, choice, 1);
  build_scf_yield(&now, VALUES(build_ttng_find_tile_map(&now, type_of(known.at[0]), pitch,
                                                        attr_type(map_type))));
  build_scf_yield(&later, VALUES(known.at[0]));
  return values_concat(b->arena, op_results(b->arena, choice),
                       VALUES(build_arith_ori(b, known.at[1], fills_last)));
}

// Returns the map as an iteration finds it. Replaces the loops.
static Value carry_map(Arena *arena, Ops loops, Op copy, Type map_type, Value pitch) {
  Builder b = builder_before(arena, LAST(loops));
  Values known = VALUES(build_int(&b, type_of(pitch), 0), build_int(&b, int_type(b.context, 1), 0));
  CarriedValues *added = NEW(arena, CarriedValues, loops.count);
  for (int i = loops.count - 1; i >= 0; i--)
    FOR_EACH (value, known) *value = carry_value(arena, loops.at[i], &added[i], *value);
  b = builder_before(arena, last_op(op_block(copy)));
  Values next = build_search(&b, copy, map_type, pitch, known);
  for (int i = 0; i < loops.count; i++) {
    for (int j = 0; j < next.count; j++) added[i].at[j].next = next.at[j];
    Values results = op_results(arena, extend_loop(arena, loops.at[i], added[i]));
    next = values_from(results, results.count - next.count);
  }
  return known.at[0];
}

// The copy

static void build_bulk_copy(Builder *b, Op copy, Value descriptor, Value mbarrier, int along) {
  Value slot = ttg_async_copy_global_to_local_result(copy), zero = build_i32(b, 0);
  Value always = build_int(b, int_type(b->context, 1), true);
  Op expect = build_ttng_barrier_expect(b, mbarrier, always, (int)shared_bytes(type_of(slot)));
  op_set_attr(expect, NO_ARRIVAL_ATTRIBUTE, attr_unit(b->context));
  if (along == 0) slot = build_transposed_view(b, slot, matrix_transposition(b->context));
  Op bulk = build_ttng_async_tma_copy_global_to_local(b, descriptor, VALUES(zero, zero), mbarrier,
                                                      slot, always);
  ttng_async_tma_copy_global_to_local_set_evict(bulk, ttg_async_copy_global_to_local_evict(copy));
}

static bool copy_if_dense(Arena *arena, Op copy) {
  Op arrival = op_next(copy);
  Type buffer = type_of(ttg_async_copy_global_to_local_result(copy)), map_type = map_for(buffer);
  int along = swizzle_of(memdesc_of(buffer).encoding).order[0];
  Builder b = builder_before(arena, copy);
  Tile tile = build_tile(&b, copy, along);
  Ops loops = exists(tile.pitch) ? loops_with_one_pitch(arena, copy, tile.pitch) : (Ops){0};
  if (!loops.count) return false;
  Value map = carry_map(arena, loops, copy, map_type, tile.pitch);

  b = builder_before(arena, copy);
  Value has_map = build_is(&b, build_is(&b, map, 0), false);
  Op choice = build_scf_if(&b, (Types){0}, build_arith_andi(&b, has_map, tile.is_dense));
  Builder dense = branch(&b, choice, 0), otherwise = branch(&b, choice, 1);
  build_bulk_copy(&dense, copy,
                  build_ttng_tile_descriptor(&dense, map_type, map, tile.corner, tile.pitch),
                  op_operand(arrival, 0), along);
  build_scf_yield(&dense, (Values){0});
  move_before(arrival, build_scf_yield(&otherwise, (Values){0}));
  move_before(copy, arrival);
  return true;
}

static bool is_offered(Op op) {
  if (op_kind(op) != OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL || !exists(op_attr(op, MAY_BE_DENSE)))
    return false;
  Value slot = ttg_async_copy_global_to_local_result(op);
  return op_kind(op_parent(op)) == OP_SCF_FOR && !op_is_used(op) &&
         op_kind(op_next(op)) == OP_TTNG_ASYNC_COPY_MBARRIER_ARRIVE &&
         exists(defined_by(slot, OP_TTG_MEMDESC_INDEX)) && tma_can_fill(type_of(slot)) &&
         ttg_async_copy_global_to_local_contiguity(op) * stored_bytes(type_of(slot)) ==
             TMA_ALIGNMENT;
}

static bool copy_dense_tiles(PassRun *run) {
  Ops ops = ops_under(run->arena, run->module), copies = {0};
  FOR_EACH (op, ops)
    if (is_offered(*op) && pass_allows_rewrite(run, *op)) PUSH(run->arena, copies, *op);
  FOR_EACH (copy, copies) {
    op_set_attr(*copy, MAY_BE_DENSE, NO_ATTR);
    carry_all_as_scalars(run->arena, op_parent(*copy));
    if (has_affine_access(run->arena, ttg_async_copy_global_to_local_src(*copy),
                          ttg_async_copy_global_to_local_mask(*copy), false) &&
        copy_if_dense(run->arena, *copy) && run->remarks)
      report(op_loc(*copy), SEVERITY_REMARK, "copied by TMA where the tile is dense and unmasked");
  }
  if (copies.count) erase_dead_ops(run->arena, run->module);
  return true;
}

const Pass copy_dense_tiles_pass = {
    .flag = "copy-dense-tiles",
    .summary = "Let a producer move dense tiles of pointers by TMA",
    .description =
        "Applies to the copies that `--pipeline` has marked `ttng.may_be_dense`. Each gets a test "
        "of its tile's corner, steps and mask, and a bulk copy in front of its `cp.async`. The "
        "tensor maps live in the kernel's module, so the launch provides nothing.",
    .uses = USES_REMARKS,
    .run = copy_dense_tiles,
};
