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
  Values elected = emit_intrinsic(e, "llvm.nvvm.elect.sync", TYPES(e->i32, e->i1),
                                  VALUES(emit_i32(e, -1)), HAS_EFFECTS);
  return emit_and(e, emit_is_first_warp(e), elected.at[1]);
}

void emit_plain_instruction(Emitter *e, Value predicate, const char *text) {
  Instruction instruction = instruction_begin(e, predicate);
  instruction_text(&instruction, "%s", text);
  instruction_end(&instruction);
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

// `number` is left out if negative.
static void emit_on_mbarrier(Lowering *l, Op op, Value condition, const char *opcode,
                             int64_t number) {
  Instruction instruction = instruction_begin(l->e, emit_leader_if(l, condition));
  instruction_text(&instruction, "mbarrier.%s [%s]", opcode,
                   instruction_input(&instruction, mbarrier_address(l, op_operand(op, 0))));
  if (number >= 0) instruction_text(&instruction, ", %d", (int)number);
  instruction_end(&instruction);
}

static void emit_mbarrier_wait(Lowering *l, Op op) {
  Emitter *e = l->e;
  Values operands =
      VALUES(mbarrier_address(l, op_operand(op, 0)), lowered_at(l, ttng_wait_barrier_phase(op), 0));
  Value condition = emit_condition(l, ttng_wait_barrier_pred(op));
  Block join = emitted_is(condition, 1) ? (Block){NULL} : emit_if(e, condition, (Values){0});
  emit_asm(e,
           "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1; "
           "@!done bra.uni again; }",
           "r,r", (Types){0}, operands, HAS_EFFECTS);
  if (exists(join)) emit_end_if(e, join, (Values){0});
}

void lower_mbarrier(Lowering *l, Op op) {
  switch (op_kind(op)) {
  case OP_TTNG_INIT_BARRIER:
    emit_on_mbarrier(l, op, NO_VALUE, "init.shared::cta.b64", ttng_init_barrier_count(op));
    break;
  case OP_TTNG_INVAL_BARRIER: emit_on_mbarrier(l, op, NO_VALUE, "inval.shared::cta.b64", -1); break;
  case OP_TTNG_BARRIER_EXPECT:
    emit_on_mbarrier(l, op, ttng_barrier_expect_pred(op), "arrive.expect_tx.shared::cta.b64 _,",
                     ttng_barrier_expect_size(op));
    break;
  case OP_TTNG_ARRIVE_BARRIER:
    emit_barrier(l->e); // The leader arrives for all.
    emit_on_mbarrier(l, op, ttng_arrive_barrier_pred(op), "arrive.shared::cta.b64 _,",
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

static Boxes emit_boxes(Lowering *l, Op op, Value buffer) {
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
      PUSH(l->arena, box.coordinates,
           emit_add(e, lowered_at(l, op_operand(op, 1 + dim), 0), emit_i32(e, start)));
    }
    uint32_t offset = bases_apply(&view.layout.offsets, first_element);
    box.address = emit_offset(e, view.base, emit_or(e, view.flipped, emit_i32(e, offset)), 1);
    PUSH(l->arena, boxes, box);
  }
  return boxes;
}

static void write_map_operand(Lowering *l, Instruction *copy, Op op, const Box *box) {
  instruction_text(copy, "[%s, ", instruction_input(copy, lowered_at(l, op_operand(op, 0), 0)));
  for (int i = 0; i < box->coordinates.count; i++)
    instruction_text(copy, "%s%s", i ? ", " : "{", instruction_input(copy, box->coordinates.at[i]));
  instruction_text(copy, "}]");
}

static void emit_bulk_load(Lowering *l, Op op) {
  Boxes boxes = emit_boxes(l, op, ttng_async_tma_copy_global_to_local_result(op));
  Value mbarrier = mbarrier_address(l, ttng_async_tma_copy_global_to_local_barrier(op));
  Value policy = emit_cache_policy(l->e, ttng_async_tma_copy_global_to_local_evict(op));
  Value runs = emit_leader_if(l, ttng_async_tma_copy_global_to_local_pred(op));
  FOR_EACH (box, boxes) {
    Instruction copy = instruction_begin(l->e, runs);
    instruction_text(
        &copy,
        "cp.async.bulk.tensor.%dd.shared::cluster.global.mbarrier::complete_tx::bytes%s [%s], ",
        box->coordinates.count, exists(policy) ? ".L2::cache_hint" : "",
        instruction_input(&copy, box->address));
    write_map_operand(l, &copy, op, box);
    instruction_text(&copy, ", [%s]", instruction_input(&copy, mbarrier));
    if (exists(policy)) instruction_text(&copy, ", %s", instruction_input(&copy, policy));
    instruction_end(&copy);
  }
}

static const char *const reductions[] = {
    [DESCRIPTOR_REDUCE_ADD] = ".add", [DESCRIPTOR_REDUCE_MIN] = ".min",
    [DESCRIPTOR_REDUCE_MAX] = ".max", [DESCRIPTOR_REDUCE_INC] = ".inc",
    [DESCRIPTOR_REDUCE_DEC] = ".dec", [DESCRIPTOR_REDUCE_AND] = ".and",
    [DESCRIPTOR_REDUCE_OR] = ".or",   [DESCRIPTOR_REDUCE_XOR] = ".xor",
};

static void emit_bulk_store(Lowering *l, Op op) {
  bool reduces = op_kind(op) == OP_TTNG_ASYNC_TMA_REDUCE;
  Boxes boxes = emit_boxes(l, op, op_operand(op, operand_count(op) - 1));
  Value runs = emit_is_leader(l->e);
  FOR_EACH (box, boxes) {
    Instruction copy = instruction_begin(l->e, runs);
    instruction_text(&copy, "cp%s.async.bulk.tensor.%dd.global.shared::cta%s.bulk_group ",
                     reduces ? ".reduce" : "", box->coordinates.count,
                     reduces ? reductions[ttng_async_tma_reduce_kind(op)] : "");
    write_map_operand(l, &copy, op, box);
    instruction_text(&copy, ", [%s]", instruction_input(&copy, box->address));
    instruction_end(&copy);
  }
  emit_plain_instruction(l->e, emit_bool(l->e, true), "cp.async.bulk.commit_group");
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
  emit_plain_instruction(l->e, emit_bool(l->e, true),
                         arena_format(l->arena, "cp.async.bulk.wait_group%s %d",
                                      ends_kernel(l, op) ? ".read" : "",
                                      (int)ttng_async_tma_store_wait_pendings(op)));
}

void lower_bulk_copy(Lowering *l, Op op) {
  if (op_kind(op) == OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL) emit_bulk_load(l, op);
  else if (op_kind(op) == OP_TTNG_ASYNC_TMA_STORE_WAIT) emit_store_wait(l, op);
  else emit_bulk_store(l, op);
}

void emit_proxy_fence(Emitter *e, bool across_cluster) {
  emit_plain_instruction(e, emit_bool(e, true),
                         across_cluster ? "fence.proxy.async.shared::cluster"
                                        : "fence.proxy.async.shared::cta");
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
