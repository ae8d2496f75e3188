// TMA and mbarriers. One elected thread of warp 0, the leader, makes the tensor maps, sets up the
// mbarriers, and starts and waits for the bulk copies, so these need no barrier among themselves.
// All threads wait on an mbarrier.
#include "codegen/lower/tma.h"

#include "codegen/emit/ptx.h"
#include "codegen/lower/global_access.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/tma_format.h"
#include "utils/bits.h"

Value emit_is_first_warp(Emitter *e) {
  return emit_icmp(e, IS_ULT, emit_thread_id(e), emit_i32(e, WARP_SIZE));
}

// From an election ptxas knows that one lane runs the instruction, and needs no loop over lanes.
Value emit_is_leader(Emitter *e) {
  Values elected =
      emit(e, (Instruction){NVVM_ELECT, TYPES(e->i32, e->i1), VALUES(emit_i32(e, -1))});
  return emit_and(e, emit_is_first_warp(e), elected.at[1]);
}

static Value emit_condition(Lowering *l, Value optional) {
  return exists(optional) ? lowered_at(l, optional, 0) : emit_bool(l->e, true);
}

static Value emit_leader_if(Lowering *l, Value optional) {
  return emit_and(l->e, emit_is_leader(l->e), emit_condition(l, optional));
}

// mbarriers

static Value mbarrier_address(Lowering *l, Value memdesc) {
  SharedView view = shared_view(l, memdesc);
  return emit_offset(l->e, view.base, view.flipped, 1);
}

static void emit_on_mbarrier(Lowering *l, Op op, Value condition, Opcode opcode, int64_t number) {
  Value runs = emit_leader_if(l, condition);
  emit_ptx_if(l->e, runs, opcode, ptx_in(mbarrier_address(l, op_operand(op, 0))),
              ptx_number(number));
}

static void emit_mbarrier_wait(Lowering *l, Op op) {
  Emitter *e = l->e;
  Values operands =
      VALUES(mbarrier_address(l, op_operand(op, 0)), lowered_at(l, ttng_wait_barrier_phase(op), 0));
  Value condition = emit_condition(l, ttng_wait_barrier_pred(op));
  Block join = emitted_is(condition, 1) ? (Block){NULL} : emit_if(e, condition, (Values){0});
  emit(e, (Instruction){PTX_MBARRIER_WAIT, .operands = operands});
  if (exists(join)) emit_end_if(e, join, (Values){0});
}

void lower_mbarrier(Lowering *l, Op op) {
  switch (op_kind(op)) {
  case OP_TTNG_INIT_BARRIER:
    emit_on_mbarrier(l, op, NO_VALUE, PTX_MBARRIER_INIT, ttng_init_barrier_count(op));
    break;
  case OP_TTNG_INVAL_BARRIER: emit_on_mbarrier(l, op, NO_VALUE, PTX_MBARRIER_INVAL, 0); break;
  case OP_TTNG_BARRIER_EXPECT:
    emit_on_mbarrier(l, op, ttng_barrier_expect_pred(op), PTX_MBARRIER_EXPECT,
                     ttng_barrier_expect_size(op));
    break;
  case OP_TTNG_ARRIVE_BARRIER:
    emit_barrier(l->e); // The leader arrives for all.
    emit_on_mbarrier(l, op, ttng_arrive_barrier_pred(op), PTX_MBARRIER_ARRIVE,
                     ttng_arrive_barrier_count(op));
    break;
  default: emit_mbarrier_wait(l, op);
  }
}

// Bulk copies

// The part of a block that one instruction moves.
typedef struct Box {
  Value address;
  Values coordinates; // Innermost first.
} Box;
typedef VEC(Box) Boxes;

static Boxes emit_boxes(Lowering *l, Op op, Value buffer, Value outermost_index) {
  Emitter *e = l->e;
  Shape block = shape_of(tensordesc_block(operand_type(op, 0)));
  Shape extent = tma_format(operand_type(op, 0)).box;
  Layout tensor = layout_empty(&block);
  SharedView view = shared_view(l, buffer);
  Boxes boxes = {0};
  for (int64_t number = 0; number < shape_elements(&block) / shape_elements(&extent); number++) {
    Box box = {0};
    uint32_t first_element = 0;
    int64_t rest = number;
    for (int dim = block.rank - 1; dim >= 0; dim--) {
      int64_t count = block.size[dim] / extent.size[dim], start = rest % count * extent.size[dim];
      rest /= count;
      first_element |= (uint32_t)start << layout_dim_shift(&tensor, dim);
      Value index = dim ? lowered_at(l, op_operand(op, 1 + dim), 0) : outermost_index;
      PUSH(l->arena, box.coordinates, emit_add(e, index, emit_i32(e, start)));
    }
    uint32_t offset = bases_apply(&view.layout.offsets, first_element);
    box.address = emit_offset(e, view.base, emit_or(e, view.flipped, emit_i32(e, offset)), 1);
    PUSH(l->arena, boxes, box);
  }
  return boxes;
}

// A map cannot be empty, so an empty tensor's has one element. A load from it is moved past that.
static void emit_bulk_load(Lowering *l, Op op) {
  Value index = emit_select(l->e, emit_is_empty(l, op_operand(op, 0)),
                            emit_i32(l->e, TMA_ALIGNMENT), lowered_at(l, op_operand(op, 1), 0));
  Boxes boxes = emit_boxes(l, op, ttng_async_tma_copy_global_to_local_result(op), index);
  Value mbarrier = mbarrier_address(l, ttng_async_tma_copy_global_to_local_barrier(op));
  Value policy = emit_cache_policy(l->e, ttng_async_tma_copy_global_to_local_evict(op));
  Value runs = emit_leader_if(l, ttng_async_tma_copy_global_to_local_pred(op));
  FOR_EACH (box, boxes)
    emit_ptx_if(l->e, runs, PTX_BULK_LOAD, ptx_number(box->coordinates.count),
                ptx_text(exists(policy) ? ".L2::cache_hint" : ""), ptx_in(box->address),
                ptx_in(lowered_at(l, op_operand(op, 0), MAP_ADDRESS)),
                ptx_braced(ptx_ins(box->coordinates)), ptx_in(mbarrier), ptx_in(policy));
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
  Value is_done = emit_edge_store(l, op);
  Boxes boxes =
      emit_boxes(l, op, op_operand(op, operand_count(op) - 1), lowered_at(l, op_operand(op, 1), 0));
  Value runs = emit_and(l->e, emit_is_leader(l->e), emit_not(l->e, is_done));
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
  emit_proxy_fence(l->e, ttng_fence_async_shared_b_cluster(op));
}

bool check_bulk_copy(Op op) {
  Type map = operand_type(op, 0);
  bool loads = op_kind(op) == OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL;
  Type buffer = loads ? type_of(ttng_async_tma_copy_global_to_local_result(op))
                      : operand_type(op, operand_count(op) - 1);
  Shape block = shape_of(tensordesc_block(map));
  Swizzle swizzle = tma_swizzle(map, block.rank);
  SharedLayout wanted = shared_layout_swizzled(&block, stored_bytes(buffer), &swizzle);
  SharedLayout present = buffer_layout(buffer);
  bool agree = wanted.offsets.count == present.offsets.count &&
               !(present.view_bits & bases_mask(&wanted.offsets)) &&
               encoding_kind(memdesc_of(buffer).encoding) == ENCODING_NVMMA_SHARED;
  for (int i = 0; agree && i < wanted.offsets.count; i++)
    agree = wanted.offsets.at[i] == present.offsets.at[i];
  return agree || op_error(op, "needs a buffer that is laid out as its descriptor's block");
}
