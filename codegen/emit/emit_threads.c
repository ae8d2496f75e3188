// A thread's place in its region, and how it talks to other threads.
#include "codegen/emit/emit.h"

#include "utils/bits.h"

#include <mlir-c/Dialect/LLVM.h>

static Value emit_special_register(Emitter *e, Opcode opcode) {
  return emit_value(e, (Instruction){opcode, TYPES(e->i32)});
}

Value emit_block_rank(Emitter *e) {
  return e->cluster_blocks > 1 ? emit_special_register(e, NVVM_CLUSTER_RANK) : emit_i32(e, 0);
}

// A thread's or a warp's number in the cluster, from that among the `count` of its block.
static Value emit_in_cluster(Emitter *e, Value in_block, int count) {
  if (e->cluster_blocks == 1) return in_block;
  return emit_or(e, in_block, emit_shift(e, emit_block_rank(e), floor_log2((uint64_t)count)));
}

static Value emit_less(Emitter *e, Value number, int first) {
  return first ? emit_sub(e, number, emit_i32(e, first)) : number;
}

Value emit_thread_in_block(Emitter *e) {
  return emit_less(e, emit_special_register(e, NVVM_TID), e->threads.first_warp * WARP_SIZE);
}

Value emit_thread_id(Emitter *e) {
  return emit_in_cluster(e, emit_thread_in_block(e), e->threads.warps * WARP_SIZE);
}

Value emit_program_id(Emitter *e, int axis) {
  return emit_special_register(e, (e->cluster_blocks > 1 ? NVVM_CLUSTERID_X : NVVM_CTAID_X) + axis);
}

Value emit_program_count(Emitter *e, int axis) {
  return emit_special_register(e,
                               (e->cluster_blocks > 1 ? NVVM_NCLUSTERID_X : NVVM_NCTAID_X) + axis);
}

Value emit_peer_address(Emitter *e, Value address, Value rank) {
  Type remote = mlirLLVMPointerTypeGet(e->b.context, CLUSTER_SPACE);
  return emit_value(e, (Instruction){NVVM_MAPA, TYPES(remote), VALUES(address, rank)});
}

Values emit_shared_copies(Emitter *e, Value address) {
  Values copies = values_new(e->b.arena, e->cluster_blocks);
  for (int rank = 0; rank < copies.count; rank++)
    copies.at[rank] = copies.count > 1 ? emit_peer_address(e, address, emit_i32(e, rank)) : address;
  return copies;
}

// Read through a shuffle, which tells ptxas that it is the same for the whole warp.
static Value emit_hardware_warp(Emitter *e) {
  if (!exists(e->warp_id)) {
    Builder here = e->b;
    e->b = builder_at_start(here.arena, e->entry, here.loc);
    e->warp_id = emit_special_register(e, PTX_WARP_ID);
    e->b = here;
  }
  return e->warp_id;
}

Value emit_warp_id(Emitter *e) {
  Value in_block = emit_less(e, emit_hardware_warp(e), e->threads.first_warp);
  return emit_in_cluster(e, in_block, e->threads.warps);
}

Value emit_is_among(Emitter *e, int first_warp, int warps) {
  return emit_icmp(e, IS_ULT, emit_less(e, emit_hardware_warp(e), first_warp), emit_i32(e, warps));
}

// Input bits that move by the same distance share one mask and one shift.
Value emit_linear_map(Emitter *e, const Bases *bases, Value input) {
  Value image = emit_i32(e, 0);
  uint64_t written = 0;
  for (int distance = 1 - bases->count; distance < MAX_BASES; distance++) {
    uint64_t moving = 0;
    for (int bit = MAX(0, -distance); bit < bases->count; bit++)
      moving |= ((uint64_t)bases->at[bit] >> (bit + distance) & 1) << bit;
    if (!moving) continue;
    uint64_t reached = distance < 0 ? moving >> -distance : moving << distance;
    Value moved = emit_shift(e, emit_mask(e, input, moving), distance);
    image = reached & written ? emit_xor(e, image, moved) : emit_or(e, image, moved);
    written |= reached;
  }
  return image;
}

void emit_block_barrier(Emitter *e) {
  if (e->threads.warps == e->plan.warps) {
    emit(e, (Instruction){NVVM_BARRIER});
    return;
  }
  Values named = VALUES(emit_i32(e, e->threads.barrier), emit_i32(e, e->threads.warps * WARP_SIZE));
  emit(e, (Instruction){NVVM_NAMED_BARRIER, .operands = named});
}

void emit_barrier(Emitter *e) {
  if (e->cluster_blocks == 1 || e->threads.warps < e->plan.warps) {
    emit_block_barrier(e);
    return;
  }
  NamedAttrs whole_warps = ATTRS({"aligned", attr_unit(e->b.context)});
  emit(e, (Instruction){NVVM_CLUSTER_ARRIVE, .attrs = whole_warps});
  emit(e, (Instruction){NVVM_CLUSTER_WAIT, .attrs = whole_warps});
}

Values emit_shuffle(Emitter *e, Opcode shuffle, Values values, Value lane) {
  Value all_lanes = emit_i32(e, -1), last_lane = emit_i32(e, WARP_SIZE - 1);
  Values words = emit_repack(e, values, e->i32);
  FOR_EACH (word, words) {
    Values arguments = VALUES(all_lanes, *word, lane, last_lane);
    *word = emit_value(e, (Instruction){shuffle, TYPES(e->i32), arguments});
  }
  return values_slice(emit_repack(e, words, type_of(values.at[0])), 0, values.count);
}

Value emit_is_first_warp(Emitter *e) {
  return emit_icmp(e, IS_ULT, emit_thread_in_block(e), emit_i32(e, WARP_SIZE));
}

// From an election ptxas knows that one lane runs the instruction, and needs no loop over lanes.
Value emit_is_elected(Emitter *e) {
  return emit(e, (Instruction){NVVM_ELECT, TYPES(e->i32, e->i1), VALUES(emit_i32(e, -1))}).at[1];
}

Value emit_is_leader(Emitter *e) {
  if (!target_has(e->target, FEATURE_CLUSTERS))
    return emit_icmp(e, IS_EQ, emit_thread_in_block(e), emit_i32(e, 0));
  Value is_elected = emit_is_elected(e);
  return emit_and(e, emit_is_first_warp(e), is_elected);
}

// From the warp's number, which ptxas knows to be uniform.
Value emit_warp_in_block(Emitter *e) {
  return emit_mask(e, emit_warp_id(e), (uint64_t)e->threads.warps - 1);
}

Block emit_if_among_first_warps(Emitter *e, int warps) {
  return emit_if(e, emit_icmp(e, IS_ULT, emit_warp_in_block(e), emit_i32(e, warps)), (Values){0});
}
