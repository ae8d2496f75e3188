// Lowering writes an instruction for each element that a thread holds. With thousands, ptxas takes
// minutes and spills nearly all. So each store or reduction of such a tensor becomes a loop over
// tiles, which computes a tile of its operands afresh:
//
//   %x = load(p + range(0, 262144))      %part = load(p + range(0, 4096))
//   %s = reduce(%x)                  =>  for i in 4096, 8192, ...:
//   store(q + range(0, 262144), %x - %s)     %part += load(p + i + range(0, 4096))
//                                        %s = reduce(%part)
//                                        for i in 0, 4096, ...:
//                                            store(q + i + range(0, 4096), load(p + i + ...) - %s)
//
// A function is left as it is unless that rids it of all its large tensors.
#include "analysis/roots.h"
#include "dialects/effects.h"
#include "dialects/hints.h"
#include "dialects/tt/dimensions.h"
#include "dialects/ttg/buffer_layout.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "utils/bits.h"

// TUNING: a thread has 255 registers, so it cannot hold a large tensor, and can hold several tiles.
// On an H100, 16 kernels took 1.09 times as long with tiles of 32, and 1.07 with 128.
enum { LARGE_PER_THREAD = 512, TILE_PER_THREAD = 64 };
// TUNING: each loop may repeat the work of all before it, so this bounds the growth of the code.
enum { MAX_LOOPS = 16 };

typedef struct Rolling {
  Arena *arena;
  Ops ops; // Of the function, in the order of its text.
  int64_t threads;
  PointerRoots *roots;
} Rolling;

// One loop: a store or a reduction, and the ops that it repeats on each tile.
typedef struct Slice {
  Op sink;
  int64_t extent, step; // Along the dimension that is cut.
  Map cut_dims;         // From each of its ops to that dimension of the op's results, as an int.
  Ops unvisited;
  int dim; // Of the sink's operands.
} Slice;

static bool is_large(const Rolling *r, Type type) {
  return is_tensor(type) && element_count(type) >= LARGE_PER_THREAD * r->threads;
}

// Planning

// Whether a cut along `dim` of the op's results needs only the same cut of its operands.
static bool can_cut(Op op, int dim) {
  switch (op_kind(op)) {
  case OP_TT_SCAN: return dim != tt_scan_axis(op);
  case OP_ARITH_CONSTANT: return exists(uniform_constant(op_result(op, 0)));
  case OP_TT_LOAD: return is_tensor(operand_type(op, 0)) && !tt_load_is_volatile(op);
  case OP_TT_EXPAND_DIMS:
  case OP_TT_REDUCE:
  case OP_TT_TRANS:
  case OP_TT_MAKE_RANGE:
  case OP_TT_SPLAT:
  case OP_TT_BROADCAST: return true;
  case OP_TT_ELEMENTWISE_INLINE_ASM: return false;
  default: return op_is_elementwise(op) && op_has_no_effects(op);
  }
}

// A scalar, or the source of a broadcast along the cut, is used whole.
static bool is_cut(Value value, int dim) {
  return is_tensor(type_of(value)) && dim_size(type_of(value), dim) > 1;
}

static bool add_operands(Arena *arena, Slice *slice, Op op, int dim) {
  for (int i = 0; i < operand_count(op); i++) {
    if (!is_cut(op_operand(op, i), dim)) continue;
    Op source = defining_op(op_operand(op, i));
    if (!exists(source)) return false;
    const int *known = map_get(&slice->cut_dims, source.ptr);
    if (known && *known != dim) return false;
    if (known) continue;
    map_put(&slice->cut_dims, source.ptr, arena_copy(arena, &dim, 1, sizeof dim));
    PUSH(arena, slice->unvisited, source);
  }
  return true;
}

// Kernels are often given one buffer as both input and output.
static bool may_work_in_place(const Rolling *r, Op store, Op load) {
  Type stored = operand_type(store, 0);
  return is_large(r, stored) || element_count(stored) == element_count(result_type(load, 0));
}

// Whether the load reads the same if it is repeated, a tile at a time, at the sink.
static bool can_reload(const Rolling *r, Op load, Op sink) {
  if (!same(op_block(load), op_block(sink))) return false;
  for (Op op = load; !same(op, op_next(sink)); op = op_next(op)) {
    if (!op_may_write_memory(op)) continue;
    if (op_kind(op) != OP_TT_STORE || (!same(op, sink) && may_work_in_place(r, op, load)) ||
        roots_may_meet(roots_of(r->roots, tt_store_ptr(op)), roots_of(r->roots, tt_load_ptr(load))))
      return false;
  }
  return true;
}

static bool plan_slice(const Rolling *r, Op sink, int dim, Slice *slice) {
  Type type = operand_type(sink, 0);
  int64_t tiles = element_count(type) / (TILE_PER_THREAD * r->threads),
          extent = dim_size(type, dim);
  *slice = (Slice){sink, extent, extent / tiles, {.arena = r->arena}, .dim = dim};
  if (slice->step < 1 || (op_kind(sink) == OP_TT_REDUCE && dim != tt_reduce_axis(sink)) ||
      !add_operands(r->arena, slice, sink, dim))
    return false;
  while (slice->unvisited.count) {
    Op op = POP(slice->unvisited);
    int dim = *(const int *)map_get(&slice->cut_dims, op.ptr);
    int from = can_cut(op, dim) ? operand_dim(op, dim) : -1;
    if (from < 0 || !add_operands(r->arena, slice, op, from)) return false;
    if (op_kind(op) == OP_TT_LOAD && !can_reload(r, op, sink)) return false;
  }
  return true;
}

// Building

static Type tile_type(const Slice *slice, Type type, int dim) {
  Shape shape = shape_of(type);
  shape.size[dim] = slice->step;
  return tensor_type(&shape, element_type(type), NO_ATTR);
}

// Hints are dropped, as they speak of groups that a tile may cut.
static void build_tile_of(Builder *b, const Slice *slice, Op op, int dim, Value start, Map *tiles) {
  Value result = op_result(op, 0);
  Type type = tile_type(slice, type_of(result), dim);
  if (op_kind(op) == OP_ARITH_CONSTANT) {
    map_value(tiles, result, build_constant(b, type, uniform_constant(result)));
  } else if (op_kind(op) == OP_TT_MAKE_RANGE) {
    int first = tt_make_range_start(op);
    Value range = build_tt_make_range(b, type, first, first + (int)slice->step);
    map_value(tiles, result, build_arith_addi(b, range, build_tt_splat(b, type, start)));
  } else {
    Op copy = clone_op(b, op, tiles);
    drop_hints(copy);
    // Another op may need a tile of what this one takes whole.
    for (int i = 0; i < operand_count(op); i++)
      if (!is_cut(op_operand(op, i), operand_dim(op, dim))) set_operand(copy, i, op_operand(op, i));
    for (int i = 0; i < result_count(op); i++)
      set_type(op_result(copy, i), tile_type(slice, result_type(op, i), dim));
  }
}

// The tile of each of the sink's operands that begins at `start`.
static Values build_tiles(const Rolling *r, Builder *b, const Slice *slice, Value start) {
  Map tiles = {.arena = r->arena};
  FOR_EACH (op, r->ops) {
    const int *dim = map_get(&slice->cut_dims, op->ptr);
    if (!dim) continue;
    b->loc = op_loc(*op);
    build_tile_of(b, slice, *op, *dim, start, &tiles);
  }
  b->loc = op_loc(slice->sink);
  return mapped_values(&tiles, op_operands(r->arena, slice->sink));
}

// Applies the reduction's combiner to each pair of elements.
static Values build_combined(Builder *b, Op reduce, Values first, Values second) {
  Block combiner = op_body(reduce, 0);
  Op map = build_tt_map_elementwise(b, types_of(b->arena, first),
                                    values_concat(b->arena, first, second), 1);
  Block body = append_block(op_region(map, 0),
                            types_of(b->arena, block_arguments(b->arena, combiner)), b->loc);
  Builder inside = builder_at_end(b->arena, body, b->loc);
  Values combined =
      clone_body(&inside, combiner, block_arguments(b->arena, body), &(Map){.arena = b->arena});
  build_tt_map_elementwise_return(&inside, combined);
  return op_results(b->arena, map);
}

static bool is_followed_by_store(Op op) {
  while (exists(op = op_next(op)))
    if (op_may_write_memory(op)) return true;
  return false;
}

// A combiner has no known identity, so a reduction starts from its first tile.
static void roll(const Rolling *r, const Slice *slice) {
  Builder b = builder_before(r->arena, slice->sink);
  Type i32 = int_type(b.context, 32);
  bool reduces = op_kind(slice->sink) == OP_TT_REDUCE;
  Value zero = build_int(&b, i32, 0), step = build_int(&b, i32, slice->step);
  Values partial = reduces ? build_tiles(r, &b, slice, zero) : (Values){0};
  Op loop = build_scf_for(&b, types_of(r->arena, partial), reduces ? step : zero,
                          build_int(&b, i32, slice->extent), step, partial);
  Block body =
      append_block(scf_for_region(loop),
                   types_of(r->arena, values_concat(r->arena, VALUES(zero), partial)), b.loc);

  Builder inside = builder_at_end(r->arena, body, b.loc);
  Values tiles = build_tiles(r, &inside, slice, block_argument(body, 0));
  Values so_far = values_from(block_arguments(r->arena, body), 1);
  Op yield = build_scf_yield(&inside, reduces ? build_combined(&inside, slice->sink, so_far, tiles)
                                              : so_far);
  set_operands(slice->sink, reduces ? op_results(r->arena, loop) : tiles);
  if (!reduces) move_before(slice->sink, yield);
  b = builder_after(r->arena, loop);
  // A later store may work in place on what this loop loads again, in other threads.
  if (is_followed_by_store(loop)) build_gpu_barrier(&b);
}

// The pass

typedef VEC(Slice) Slices;

static bool is_in_a_slice(Slices slices, Op op) {
  FOR_EACH (slice, slices)
    if (set_has(&slice->cut_dims, op.ptr)) return true;
  return false;
}

static bool can_be_sink(Op op) {
  return op_kind(op) == OP_TT_STORE ||
         (op_kind(op) == OP_TT_REDUCE && !exists(next_block(op_body(op, 0))));
}

// Cutting an outer dimension keeps rows whole. Later ops go first, so that a reduction is no sink
// if the loop of a later op can repeat it for each tile.
static bool plan_function(const Rolling *r, Slices *slices) {
  for (int i = r->ops.count - 1; i >= 0; i--) {
    Op op = r->ops.at[i];
    bool touches_large = is_large(r, result_type(op, 0));
    for (int j = 0; j < operand_count(op); j++) touches_large |= is_large(r, operand_type(op, j));
    if (!touches_large || is_in_a_slice(*slices, op)) continue;
    if (!can_be_sink(op) || slices->count == MAX_LOOPS) return false;
    Slice slice;
    for (int dim = 0; !plan_slice(r, op, dim, &slice);)
      if (++dim == rank_of(operand_type(op, 0))) return false;
    PUSH(r->arena, *slices, slice);
  }
  return true;
}

// TUNING: with as many warps as --choose-warps then gives it, a block holds 65,536 numbers of 16
// bits. On an H100, nine such kernels were 1.4 to 2.5 times as fast unrolled, and one was slower.
static bool fits_in_a_block(Op op) {
  enum { MOST_ELEMENTS = 1 << 16, MOST_BYTES = 2 * MOST_ELEMENTS };
  Type type = result_type(op, 0);
  return element_count(type) <= MOST_ELEMENTS &&
         (op_kind(op) != OP_TT_LOAD || element_count(type) * stored_bytes(type) <= MOST_BYTES);
}

static bool needs_rolling(const Rolling *r, bool may_add_warps) {
  FOR_EACH (op, r->ops)
    if (is_large(r, result_type(*op, 0)) && !(may_add_warps && fits_in_a_block(*op)))
      return !exists(encoding_of(result_type(*op, 0)));
  return false;
}

static bool roll_large_tensors(PassRun *run) {
  FOR_OPS (function, op_body(run->module, 0)) {
    Rolling r = {run->arena, ops_under(run->arena, function), pass_program_threads(run)};
    if (!needs_rolling(&r, run->any_warps)) continue;
    r.roots = analyze_roots(run->arena, run->module);
    Slices slices = {0};
    if (!plan_function(&r, &slices) || !pass_allows_rewrite(run, function)) continue;
    FOR_EACH (slice, slices) roll(&r, slice);
    erase_dead_ops(run->arena, function);
  }
  return true;
}

const Pass roll_large_tensors_pass = {
    .flag = "roll-large-tensors",
    .summary = "Work through very large tensors a tile at a time",
    .description =
        "Where a thread would hold 512 or more elements of a tensor, each store and reduction "
        "becomes a loop that loads and computes its operands in tiles. The kernel compiles in a "
        "fraction of the time, and spills no registers. With `any-warps`, tensors of up to 65,536 "
        "elements and loads of up to 128 KB are left to `--choose-warps`.",
    .uses = USES_TARGET | USES_NUM_WARPS | USES_NUM_CTAS | USES_ANY_WARPS,
    .run = roll_large_tensors,
};
