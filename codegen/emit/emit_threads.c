// A thread's place in its block, and how it talks to other threads.
#include "codegen/emit/emit.h"

#include "utils/bits.h"

#include <mlir-c/Dialect/LLVM.h>

Value emit_special_register(Emitter *e, const char *name) {
  const char *op = arena_format(e->b.arena, "nvvm.read.ptx.sreg.%s", name);
  return emit_pure(e, (OpSpec){op, TYPES(e->i32)});
}

Value emit_thread_id(Emitter *e) {
  Value in_block = emit_pure(e, (OpSpec){"nvvm.read.ptx.sreg.tid.x", TYPES(e->i32)});
  if (e->cluster_blocks == 1) return in_block;
  Value rank = emit_special_register(e, "cluster.ctarank");
  return emit_or(e, in_block, emit_shift(e, rank, floor_log2(e->block_threads)));
}

static Value emit_grid_register(Emitter *e, const char *prefix, int axis) {
  const char *unit = e->cluster_blocks > 1 ? "clusterid" : "ctaid";
  return emit_special_register(e, arena_format(e->b.arena, "%s%s.%c", prefix, unit, "xyz"[axis]));
}

Value emit_program_id(Emitter *e, int axis) { return emit_grid_register(e, "", axis); }
Value emit_program_count(Emitter *e, int axis) { return emit_grid_register(e, "n", axis); }

Values emit_shared_copies(Emitter *e, Value address) {
  Values copies = values_new(e->b.arena, e->cluster_blocks);
  copies.at[0] = address;
  if (copies.count == 1) return copies;
  Type remote = mlirLLVMPointerTypeGet(e->b.context, CLUSTER_SPACE);
  for (int rank = 0; rank < copies.count; rank++)
    copies.at[rank] =
        emit_pure(e, (OpSpec){"nvvm.mapa", TYPES(remote), VALUES(address, emit_i32(e, rank))});
  return copies;
}

// Read through a shuffle, which tells ptxas that it is the same for the whole warp.
Value emit_warp_id(Emitter *e) {
  if (!exists(e->warp_id)) {
    Builder here = e->b;
    e->b = builder_at_start(here.arena, e->entry, here.loc);
    const char *text = "{ .reg .b32 t; mov.u32 t, %tid.x; shr.u32 t, t, 5; "
                       "shfl.sync.idx.b32 $0, t, 0, 31, -1; }";
    e->warp_id = emit_asm(e, text, "=r", TYPES(e->i32), (Values){0}, HAS_EFFECTS).at[0];
    e->b = here;
  }
  return e->warp_id;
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

void emit_barrier(Emitter *e) {
  if (e->cluster_blocks == 1) {
    emit_op(e, (OpSpec){"nvvm.barrier0"});
    return;
  }
  NamedAttrs whole_warps = ATTRS({"aligned", attr_unit(e->b.context)});
  emit_op(e, (OpSpec){"nvvm.cluster.arrive", .attrs = whole_warps});
  emit_op(e, (OpSpec){"nvvm.cluster.wait", .attrs = whole_warps});
}

Values emit_shuffle(Emitter *e, ShuffleKind kind, Values values, Value lane) {
  const char *name =
      kind == SHUFFLE_XOR ? "llvm.nvvm.shfl.sync.bfly.i32" : "llvm.nvvm.shfl.sync.idx.i32";
  Value all_lanes = emit_i32(e, -1), last_lane = emit_i32(e, WARP_SIZE - 1);
  Values words = emit_repack(e, values, e->i32);
  FOR_EACH (word, words) {
    Values arguments = VALUES(all_lanes, *word, lane, last_lane);
    *word = emit_intrinsic(e, name, TYPES(e->i32), arguments, HAS_EFFECTS).at[0];
  }
  return values_slice(emit_repack(e, words, type_of(values.at[0])), 0, values.count);
}
