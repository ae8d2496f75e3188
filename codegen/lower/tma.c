// TMA. One elected thread of the region's first warp in each block, the leader, makes the tensor
// maps, sets up the mbarriers, and starts and waits for the bulk copies, so these need no barrier
// among themselves. Only behind one do other warps help with a load. In a cluster, each block
// copies the part of the tile that its buffer holds.
#include "codegen/lower/tma.h"

#include "codegen/emit/ptx.h"
#include "codegen/lower/global_access.h"
#include "dialects/effects.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/tma_format.h"
#include "utils/bits.h"

// The part of a block that one instruction moves.
typedef struct Box {
  Value address;
  Values coordinates; // Innermost first.
} Box;
typedef VEC(Box) Boxes;

// The bits of an element's index that lie inside one box.
static uint32_t box_bits(Type map) {
  Shape block = shape_of(tensordesc_block(map)), box = tma_format(map).box;
  Layout tensor = layout_empty(&block);
  uint32_t bits = 0;
  for (int dim = 0; dim < block.rank; dim++)
    bits |= (uint32_t)(box.size[dim] - 1) << layout_dim_shift(&tensor, dim);
  return bits;
}

// Where this block's part starts along a dimension of the tile.
static Value emit_part_start(Emitter *e, const SharedLayout *buffer, const Layout *tile, int dim) {
  Bases starts = {0};
  for (uint32_t rank = 1; rank < (uint32_t)e->cluster_blocks; rank *= 2)
    bases_push(&starts, (uint32_t)layout_coordinate(tile, bases_invert(&buffer->ranks, rank), dim));
  return emit_linear_map(e, &starts, emit_block_rank(e));
}

// The bits of an element's index that tell this block's boxes apart.
static Bases box_steps(Op op, Value buffer) {
  SharedLayout layout = buffer_layout(type_of(buffer));
  uint32_t inside = box_bits(copied_map(op));
  Bases steps = {0};
  for (int bit = 0; bit < layout.offsets.count; bit++)
    if (!(inside >> bit & 1) && !layout.ranks.at[bit]) bases_push(&steps, 1U << bit);
  return steps;
}

// The first `warp_bits` of the steps are taken by the warp's number.
static Boxes emit_boxes(Lowering *l, Op op, Value buffer, Value outermost_index, int warp_bits) {
  Emitter *e = l->e;
  Shape block = shape_of(tensordesc_block(copied_map(op)));
  Layout tile = layout_empty(&block);
  SharedView view = shared_view(l, buffer);
  Bases all = box_steps(op, buffer), by_warp = bases_slice(&all, 0, warp_bits);
  Bases steps = bases_slice(&all, warp_bits, all.count - warp_bits);
  Bases warp_offsets = bases_compose(&view.layout.offsets, &by_warp);
  Value warp = emit_warp_in_block(e);
  Value flipped = emit_or(e, view.flipped, emit_linear_map(e, &warp_offsets, warp));
  Boxes boxes = {0};
  for (uint32_t number = 0; number < 1U << steps.count; number++) {
    Box box = {0};
    uint32_t first = bases_apply(&steps, number);
    for (int dim = block.rank - 1; dim >= 0; dim--) {
      Value index = dim ? lowered_at(l, op_operand(op, 1 + dim), 0) : outermost_index;
      bool counts_halves = dim == block.rank - 1 && tma_format(operand_type(op, 0)).is_padded;
      Value part = emit_shift(e, emit_part_start(e, &view.layout, &tile, dim), counts_halves);
      Bases warp_starts = {0};
      for (int bit = 0; bit < warp_bits; bit++)
        bases_push(&warp_starts, (uint32_t)layout_coordinate(&tile, by_warp.at[bit], dim)
                                     << counts_halves);
      Value start = emit_add(e, emit_add(e, index, part), emit_linear_map(e, &warp_starts, warp));
      PUSH(l->arena, box.coordinates,
           emit_add(e, start, emit_i32(e, layout_coordinate(&tile, first, dim) << counts_halves)));
    }
    box.coordinates = values_concat(l->arena, box.coordinates,
                                    values_from(lowered(l, op_operand(op, 0)), MAP_PARTS));
    uint32_t offset = bases_apply(&view.layout.offsets, first);
    box.address = emit_offset(e, view.base, emit_or(e, flipped, emit_i32(e, offset)), 1);
    PUSH(l->arena, boxes, box);
  }
  return boxes;
}

// On sm_120a, ptxas makes a function call of a copy that might go to another block.
static const char *destination_space(const Target *target, bool is_multicast) {
  enum { FIRST_PTX_WITH_OWN_BLOCK = 86 };
  return !is_multicast && target->min_ptx_version >= FIRST_PTX_WITH_OWN_BLOCK ? "cta" : "cluster";
}

// The rank bits along which blocks hold copies of the buffer.
static uint32_t copying_ranks(const Emitter *e, Value buffer) {
  SharedLayout layout = buffer_layout(type_of(buffer));
  return shared_copying_ranks(&layout, e->cluster_blocks);
}

static Value emit_is_first_copy(Emitter *e, uint32_t copies) {
  return emit_bits_equal(e, emit_block_rank(e), copies, 0);
}

// The blocks that the first with a copy loads for, as a mask of ranks; null if each loads its own.
// It may write the others' buffers only once they have come here, which takes the cluster's
// barrier. One that also released global memory would double the time of a matmul.
static Value emit_multicast_targets(Emitter *e, Op op, uint32_t copies) {
  if (!copies || !exists(op_attr(op, "multicast")) || e->threads.warps < e->plan.warps)
    return NO_VALUE;
  if (target_has(e->target, FEATURE_SHARED_FENCE)) emit(e, (Instruction){PTX_SHARED_BARRIER});
  else emit_barrier(e);
  int64_t from_first = 0;
  for (int rank = 0; rank < e->cluster_blocks; rank++)
    from_first |= (int64_t)!(rank & ~copies) << rank;
  Value mask = emit_binary(e, LLVM_SHL, emit_i32(e, from_first), emit_block_rank(e));
  return emit_resize(e, mask, e->i16, false);
}

// A map cannot be empty, so a load from an empty tensor is moved to before its stand-in.
static Value emit_first_index(Lowering *l, Op op) {
  Value map = op_operand(op, 0);
  int64_t before = -TMA_ALIGNMENT * shape_of(tensordesc_block(type_of(map))).size[0];
  return emit_select(l->e, emit_is_empty(l, map), emit_i32(l->e, before),
                     lowered_at(l, op_operand(op, 1), 0));
}

static void emit_box_loads(Lowering *l, Op op, Value targets, int warp_bits) {
  Value buffer = ttng_async_tma_copy_global_to_local_result(op);
  Boxes boxes = emit_boxes(l, op, buffer, emit_first_index(l, op), warp_bits);
  Value mbarrier = mbarrier_address(l, ttng_async_tma_copy_global_to_local_barrier(op));
  Value policy = emit_cache_policy(l->e, ttng_async_tma_copy_global_to_local_evict(op));
  Value runs = emit_and(l->e, emit_is_elected(l->e),
                        lowered_at(l, ttng_async_tma_copy_global_to_local_pred(op), 0));
  if (exists(targets))
    runs = emit_and(l->e, runs, emit_is_first_copy(l->e, copying_ranks(l->e, buffer)));
  FOR_EACH (box, boxes)
    emit_ptx_if(l->e, runs, PTX_BULK_LOAD, ptx_number(box->coordinates.count),
                ptx_text(destination_space(l->target, exists(targets))),
                ptx_text(exists(targets) ? ".multicast::cluster" : ""),
                ptx_text(exists(policy) ? ".L2::cache_hint" : ""), ptx_in(box->address),
                ptx_in(lowered_at(l, op_operand(op, 0), MAP_ADDRESS)),
                ptx_braced(ptx_ins(box->coordinates)), ptx_in(mbarrier), ptx_in(targets),
                ptx_in(policy));
}

// The nearest op that is neither such a load nor an arrival that expects one. The arrival keeps its
// phase from ending, whenever the bytes come.
static OpKind kind_beside_loads(Op op, Op (*step)(Op)) {
  while (exists(op) &&
         (op_kind(op) == OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL || op_has_no_effects(op) ||
          (op_kind(op) == OP_TTNG_BARRIER_EXPECT && !only_expects(op))))
    op = step(op);
  return op_kind(op);
}

static bool is_from_host(const Lowering *l, Value map) {
  Op function = block_parent(value_block(map));
  return !exists(defining_op(map)) && op_kind(function) == OP_TT_FUNC &&
         same(value_block(map), op_body(function, 0)) &&
         exists(op_attr(block_parent(l->e->entry), "nvvm.kernel"));
}

// Other warps may help after a barrier, unless the leader has made the map and so must acquire it.
// TUNING: on an H100 a box for each warp gains up to 7% where the tile is awaited at once, and
// loses 1% where it is not.
static int warp_bits_for(const Lowering *l, Op op, Value buffer) {
  OpKind before = kind_beside_loads(op, op_previous);
  bool is_shared_out = (before == OP_GPU_BARRIER || before == OP_TTG_LOCAL_BARRIER) &&
                       kind_beside_loads(op, op_next) == OP_TTNG_WAIT_BARRIER &&
                       is_from_host(l, op_operand(op, 0)) && l->e->cluster_blocks == 1;
  return is_shared_out ? MIN(box_steps(op, buffer).count, floor_log2(l->e->threads.warps)) : 0;
}

// Behind a branch that it knows to be uniform, ptxas keeps the operands in uniform registers. Under
// a predicate alone, dozens of moves come before the first copy.
static void emit_bulk_load(Lowering *l, Op op) {
  Emitter *e = l->e;
  Value buffer = ttng_async_tma_copy_global_to_local_result(op);
  Value targets = emit_multicast_targets(e, op, copying_ranks(e, buffer));
  int warp_bits = warp_bits_for(l, op, buffer);
  Block join = emit_if_among_first_warps(e, 1 << warp_bits);
  emit_box_loads(l, op, targets, warp_bits);
  emit_end_if(e, join, (Values){0});
}

const char *reduction_text(DescriptorReduce kind) {
  static const char *const texts[] = {
      [DESCRIPTOR_REDUCE_ADD] = ".add", [DESCRIPTOR_REDUCE_MIN] = ".min",
      [DESCRIPTOR_REDUCE_MAX] = ".max", [DESCRIPTOR_REDUCE_INC] = ".inc",
      [DESCRIPTOR_REDUCE_DEC] = ".dec", [DESCRIPTOR_REDUCE_AND] = ".and",
      [DESCRIPTOR_REDUCE_OR] = ".or",   [DESCRIPTOR_REDUCE_XOR] = ".xor",
  };
  return texts[kind];
}

static void emit_bulk_store(Lowering *l, Op op) {
  bool reduces = op_kind(op) == OP_TTNG_ASYNC_TMA_REDUCE;
  Value buffer = op_operand(op, operand_count(op) - 1);
  Value is_done = emit_edge_store(l, op);
  Boxes boxes = emit_boxes(l, op, buffer, lowered_at(l, op_operand(op, 1), 0), 0);
  Value runs =
      emit_and(l->e, emit_is_leader(l->e), emit_is_first_copy(l->e, copying_ranks(l->e, buffer)));
  runs = emit_and(l->e, runs, emit_not(l->e, is_done));
  FOR_EACH (box, boxes)
    emit_ptx_if(l->e, runs, reduces ? PTX_BULK_REDUCE : PTX_BULK_STORE,
                ptx_number(box->coordinates.count),
                ptx_text(reduces ? reduction_text(ttng_async_tma_reduce_kind(op)) : ""),
                ptx_in(lowered_at(l, op_operand(op, 0), MAP_ADDRESS)),
                ptx_braced(ptx_ins(box->coordinates)), ptx_in(box->address));
  emit(l->e, (Instruction){PTX_BULK_COMMIT});
}

// Whether the kernel ends without another access to global memory.
static bool ends_kernel(Lowering *l, Op op) {
  if (op_kind(op_parent(op)) != OP_TT_FUNC ||
      !exists(op_attr(block_parent(l->e->entry), "nvvm.kernel")))
    return false;
  for (op = op_next(op); op_kind(op) != OP_TT_RETURN; op = op_next(op)) {
    OpKind kind = op_kind(op);
    if (kind != OP_TTG_LOCAL_DEALLOC && kind != OP_TTNG_INVAL_BARRIER && kind != OP_GPU_BARRIER &&
        kind != OP_TTNG_ASYNC_TMA_STORE_WAIT && (op_is_terminator(op) || !op_has_no_effects(op)))
      return false;
  }
  return true;
}

// The buffer is free once it is read, but only a finished store is ordered before the next.
static void emit_store_wait(Lowering *l, Op op) {
  emit_ptx(l->e, ends_kernel(l, op) ? PTX_BULK_WAIT_READ : PTX_BULK_WAIT,
           ptx_number(ttng_async_tma_store_wait_pendings(op)));
}

void lower_bulk_copy(Lowering *l, Op op) {
  if (op_kind(op) == OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL) emit_bulk_load(l, op);
  else if (op_kind(op) == OP_TTNG_ASYNC_TMA_STORE_WAIT) emit_store_wait(l, op);
  else emit_bulk_store(l, op);
}

void emit_proxy_fence(Emitter *e, bool across_cluster) {
  emit_ptx(e, PTX_PROXY_FENCE, ptx_text(across_cluster ? "cluster" : "cta"));
}

void lower_proxy_fence(Lowering *l, Op op) {
  if (op_effect(op, FENCES, IN_GLOBAL_MEMORY).action) emit_ptx(l->e, PTX_FULL_PROXY_FENCE);
  else emit_proxy_fence(l->e, ttng_fence_async_shared_b_cluster(op));
}

bool check_bulk_copy(Op op) {
  Type map = copied_map(op);
  bool loads = op_kind(op) == OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL;
  Type buffer = loads ? type_of(ttng_async_tma_copy_global_to_local_result(op))
                      : operand_type(op, operand_count(op) - 1);
  if (!loads && tma_format(map).is_padded) return op_error(op, "cannot store padded elements");
  SharedLayout wanted = tma_box_layout(map);
  SharedLayout present = buffer_layout(buffer);
  // Each box must be laid out as TMA writes one, and start where TMA can.
  uint32_t inside = box_bits(map), starts = present.view_bits;
  bool agree = encoding_kind(memdesc_of(buffer).encoding) == ENCODING_NVMMA_SHARED &&
               1LL << present.offsets.count == element_count(tensordesc_block(map));
  for (int bit = 0, next = 0; bit < present.offsets.count; bit++)
    if (inside >> bit & 1) agree &= present.offsets.at[bit] == wanted.offsets.at[next++];
    else starts |= present.offsets.at[bit];
  agree &= !(starts & (bases_mask(&wanted.offsets) | (BANK_ROW_BYTES - 1)));
  return agree || op_error(op, "needs a buffer that is laid out as its descriptor's block");
}
