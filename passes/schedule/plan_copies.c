// Which loads are copied to shared memory, and how their slots are swizzled.
#include "analysis/async_copy.h"
#include "analysis/pressure.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/tma_format.h"
#include "passes/dot/tile_buffers.h"
#include "passes/schedule/plan.h"
#include "passes/schedule/running_ahead.h"

bool can_be_tight(const Copy *copy) { return !staged_swizzle(op_result(copy->load, 0)).panel; }

static bool is_worth_copying(Op load) {
  Type type = result_type(load, 0);
  if (!is_register_encoding(encoding_of(type)) || rank_of(type) == MAX_RANK ||
      number_bits(element_type(type)) <= 1 || !fills_with_zero_bits(tt_load_other(load)))
    return false;
  FOR_USES (use, op_result(load, 0))
    if (only_stages_tile(use_op(use)) || op_kind(use_op(use)) == OP_TTG_CONVERT_LAYOUT) return true;
  return registers_for(type) >= FEW_REGISTERS;
}

// cp.async cannot fill another block's slots, so each block must load all that it reads, and that
// must be a part which a buffer's layout can name.
static bool stays_in_its_blocks(Arena *arena, Value tile) {
  Layout writer = layout_of(type_of(tile));
  Cuts cuts = layout_cuts(&writer);
  Layouts readers = {0};
  add_tile_readers(arena, tile, &readers);
  for (int bit = 0; bit < cuts.count; bit++) {
    uint32_t basis = writer.blocks.at[bit];
    if (basis && cuts.at[bit].dim == NO_DIM) return false;
    FOR_EACH (reader, readers)
      if (basis && reader->blocks.at[bit] != basis) return false;
  }
  return true;
}

void choose_copies(const PassRun *run, const Alignments *alignments, Plan *plan,
                   const LoopSlice *kept) {
  if (!target_has(run->target, FEATURE_ASYNC_COPY)) return;
  // Only the last stage reads slots, so a load that gives an address stays in registers.
  LoopSlice addresses = slice_new(run->arena, plan->loop);
  FOR_EACH (load, plan->loads) slice_add_inputs(&addresses, *load);
  FOR_EACH (load, plan->loads) {
    if (slice_has_op(&addresses, *load) || slice_has_op(kept, *load)) continue;
    // A schedule keeps a slot for a wgmma only if it issues that itself.
    if (has_issued_reader(op_result(*load, 0))) continue;
    if (is_tma_load(*load)) {
      PUSH(run->arena, plan->copies, (Copy){*load, BY_TMA, access_swizzle(*load)});
    } else if (is_worth_copying(*load) && stays_in_its_blocks(run->arena, op_result(*load, 0))) {
      AccessWidth width = access_width(alignments, *load);
      Value tile = op_result(*load, 0);
      if (width.elements * stored_bytes(type_of(tile)) < MIN_COPY_BYTES) continue;
      Layout layout = layout_of(type_of(tile));
      Copy copy = {*load, BY_CP_ASYNC, swizzle_for_copy(run->arena, tile, width.dim, run->target),
                   width.elements};
      copy.swizzle.cuts = layout_cuts(&layout);
      PUSH(run->arena, plan->copies, copy);
    }
  }
}

LoopSlice copied_slice(Arena *arena, const Plan *plan) {
  LoopSlice slice = slice_new(arena, plan->loop);
  FOR_EACH (copy, plan->copies) slice_add_op(&slice, copy->load);
  return slice;
}

// Each access has an address of two registers.
int64_t registers_to_load(Arena *arena, const Alignments *alignments, const Plan *plan) {
  LoopSlice copied = copied_slice(arena, plan);
  int64_t registers = 0;
  FOR_OPS (op, op_body(plan->loop, 0)) {
    if (!is_plain_load(op) || !is_tensor(result_type(op, 0)) || slice_has_op(&copied, op)) continue;
    Layout layout = layout_of(result_type(op, 0));
    registers += 2 * layout_register_count(&layout) / access_width(alignments, op).elements;
  }
  return registers;
}
