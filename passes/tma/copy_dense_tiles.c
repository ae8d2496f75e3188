// Lets a producer move tiles by TMA, although the kernel loads them through pointers:
//
//   cp.async %pointers -> %slot               if %map and the tile is dense and unmasked:
//   arrive at %full when it is there    =>      TMA from its corner -> %slot, signalling %full
//                                             else:
//                                               cp.async %pointers -> %slot; arrive at %full
//
// So a tile at an edge costs what it always did. The map is looked for only once the ring is full,
// when the producer would wait anyway, and only if the loop has far to go.
#include "passes/tma/copy_dense_tiles.h"

#include "dialects/effects.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/tma_format.h"
#include "passes/compare.h"
#include "passes/dot/tile_buffers.h"
#include "passes/layout/carried_offsets.h"
#include "passes/list.h"
#include "passes/schedule/loop_slice.h"
#include "passes/tma/affine.h"
#include "passes/tma/dense_tile.h"
#include "utils/bits.h"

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
  MemDesc slot = memdesc_of(buffer);
  if (slot.shape.rank != AFFINE_RANK || encoding_kind(slot.encoding) != ENCODING_NVMMA_SHARED ||
      scalar_of(slot.element) == SCALAR_OTHER || shared_bytes(buffer) < LEAST_DENSE_BYTES)
    return false;
  Swizzle swizzle = swizzle_of(slot.encoding);
  return !swizzle.is_padded && !swizzle.cuts.count && swizzle_bytes(&swizzle) &&
         !tensor_map_problem(map_for(buffer));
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
      !could_be_dense(arena, tt_load_ptr(load), tt_load_mask(load), true))
    return false;
  *swizzle = wanted;
  return true;
}

// The map

typedef struct Search {
  Op copy;
  Ops loops; // From the copy's own outwards, for all of which one map serves.
  Type descriptor;
  Value pitch;
  int least_trips;
} Search;

static Value build_way_left(Builder *b, Op loop) {
  return build_arith_subi(b, scf_for_upper_bound(loop), block_argument(op_body(loop, 0), 0));
}

static Value build_has_trips_left(Builder *b, Op loop, int trips) {
  Value left = build_way_left(b, loop);
  Value share = build_arith_divui(b, left, build_int(b, type_of(left), trips));
  return build_compare(b, CMPI_UGE, share, scf_for_step(loop));
}

static Value build_runs_again(Builder *b, Op loop) {
  return build_compare(b, CMPI_UGT, build_way_left(b, loop), scf_for_step(loop));
}

// Takes the map and whether its time has passed, and gives those of the next iteration.
static Values build_search(Builder *b, const Search *search, Values known) {
  Op view = defining_op(ttg_async_copy_global_to_local_result(search->copy));
  Value fills_last = build_equals(b, ttg_memdesc_index_index(view),
                                  memdesc_of(operand_type(view, 0)).shape.size[0] - 1);
  Value is_due = build_arith_andi(b, fills_last, build_equals(b, known.at[1], false));
  Value pays = build_has_trips_left(b, search->loops.at[0], MAX(1, search->least_trips));
  if (search->loops.count > 1)
    pays = build_arith_ori(b, pays, build_runs_again(b, search->loops.at[1]));
  is_due = build_arith_andi(b, is_due, pays);
  Type i64 = type_of(search->pitch);
  Op choice = build_scf_if(b, TYPES(i64), is_due);
  for (int region = 0; region < region_count(choice); region++) {
    Block block = append_block(op_region(choice, region), (Types){0}, b->loc);
    Builder inside = builder_at_end(b->arena, block, b->loc);
    Value map = region ? known.at[0]
                       : build_ttng_find_tile_map(&inside, i64, search->pitch,
                                                  attr_type(search->descriptor));
    build_scf_yield(&inside, VALUES(map));
  }
  return values_concat(b->arena, op_results(b->arena, choice),
                       VALUES(build_arith_ori(b, known.at[1], fills_last)));
}

// Returns the map as an iteration finds it. Replaces the loops.
static Value carry_map(Arena *arena, const Search *search) {
  Ops loops = search->loops;
  Builder b = builder_before(arena, LAST(loops));
  Values known =
      VALUES(build_int(&b, type_of(search->pitch), 0), build_int(&b, int_type(b.context, 1), 0));
  CarriedValues *added = NEW(arena, CarriedValues, loops.count);
  for (int i = loops.count - 1; i >= 0; i--)
    FOR_EACH (value, known) *value = carry_value(arena, loops.at[i], &added[i], *value);
  b = builder_before(arena, last_op(op_block(search->copy)));
  Values next = build_search(&b, search, known);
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

static bool copy_if_dense(const PassRun *run, Op copy) {
  Arena *arena = run->arena;
  carry_all_as_scalars(arena, op_parent(copy));
  Value pointers = ttg_async_copy_global_to_local_src(copy);
  Value mask = ttg_async_copy_global_to_local_mask(copy);
  if (!could_be_dense(arena, pointers, mask, false)) return false;
  Op arrival = op_next(copy);
  Type buffer = type_of(ttg_async_copy_global_to_local_result(copy));
  int along = swizzle_of(memdesc_of(buffer).encoding).order[0];
  Builder b = builder_before(arena, copy);
  DenseTile tile = build_dense_tile(&b, pointers, mask, along);
  Search search = {copy, loops_with_one_pitch(arena, copy, &tile), map_for(buffer), tile.pitch,
                   pass_option_int(run, "least-trips")};
  if (!search.loops.count) return false;
  TileChoice choice = build_tile_choice(&b, &tile, carry_map(arena, &search), search.descriptor);
  build_bulk_copy(&choice.dense, copy, choice.descriptor, op_operand(arrival, 0), along);
  move_before(copy, choice.otherwise.before);
  move_before(arrival, choice.otherwise.before);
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
    if (copy_if_dense(run, *copy) && run->remarks)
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
    // TUNING: on an H200, shorter loops lost up to a tenth by looking for a map.
    .options = {{"least-trips", OPTION_INT, "16",
                 "The trips that must be left, unless the loop is to run again"}},
    .run = copy_dense_tiles,
};
