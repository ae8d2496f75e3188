#include "passes/schedule/running_ahead.h"

#include "analysis/lifetimes.h"
#include "analysis/pressure.h"
#include "analysis/scratch.h"
#include "analysis/user_code.h"
#include "dialects/ops.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/tma_format.h"
#include "ir/rewrite.h"
#include "utils/bits.h"

bool is_tma_load(Op op) {
  return is_tma_access(op) && result_count(op) && exists(encoding_of(result_type(op, 0))) &&
         !tensor_map_problem(operand_type(op, 0)) &&
         shared_bytes(result_type(op, 0)) >= SHARED_ALIGNMENT;
}

static bool is_harmless_to_repeat(Op op) {
  switch (op_kind(op)) {
  case OP_TT_MAKE_TENSOR_DESCRIPTOR: // It has one place for its map.
  case OP_SCF_FOR:
  case OP_SCF_WHILE:
  case OP_SCF_EXECUTE_REGION: // These may never end.
  case OP_TT_GATHER:          // Its indices may be out of range.
  case OP_TT_DOT:
  case OP_TT_DOT_SCALED: return false;
  default:
    return op_has_no_effects(op) && !is_memdesc(result_type(op, 0)) && !loads_by_assembly(op);
  }
}

bool can_run_ahead(Arena *arena, Op op) {
  Ops nested = ops_under(arena, op);
  FOR_EACH (inner, nested)
    if (!is_harmless_to_repeat(*inner)) return false;
  return is_plain_load(op) || is_harmless_to_repeat(op);
}

int64_t registers_in_flight(const Alignments *alignments, Op load) {
  Type type = result_type(load, 0);
  if (!is_register_encoding(encoding_of(type))) return registers_for(type);
  Layout layout = layout_of(type);
  return MAX(registers_for(type),
             layout_register_count(&layout) / access_width(alignments, load).elements);
}

Hazards hazards_in(GlobalMemory *memory, Op loop) {
  Ops ops = ops_under(memory->arena, loop);
  FOR_EACH (op, ops)
    if (orders_loads(*op)) return (Hazards){memory, loop, *op};
  return (Hazards){memory, loop};
}

const char *obstacle_to(const Hazards *hazards, Ops ops) {
  Arena *arena = hazards->memory->arena;
  if (exists(hazards->fence))
    return arena_format(arena, "no load may pass its %s", op_name(hazards->fence));
  FOR_EACH (op, ops) {
    if (!is_plain_load(*op) && !is_tma_access(*op)) continue;
    if (exists(op_attr(*op, TESTED_ATTRIBUTE)) && same(op_parent(*op), hazards->loop)) continue;
    Footprints missed = writes_missed_by(hazards->memory, hazards->loop, *op, hazards->aliasing, 1);
    if (missed.count)
      return arena_format(arena, "its %s may write what a later iteration loads",
                          op_name(missed.at[0].op));
  }
  return NULL;
}

LoopSlice opening_inputs(Arena *arena, const LoopSlice *inner) {
  LoopSlice inputs = slice_new(arena, op_parent(block_parent(inner->body)));
  Values needed = slice_inputs(arena, inner);
  FOR_EACH (value, needed) slice_add_value(&inputs, *value);
  return inputs;
}

// One copy of it might be and another not, and they would then disagree on a number of trips.
static bool may_be_fused(Op op) {
  return (op_kind(op) == OP_ARITH_ADDF || op_kind(op) == OP_ARITH_SUBF) &&
         !is_tensor(result_type(op, 0));
}

const char *obstacle_to_flattening(GlobalMemory *memory, const LoopSlice *inner) {
  Arena *arena = memory->arena;
  LoopSlice inputs = opening_inputs(arena, inner);
  Ops early = slice_ops(&inputs), ahead = slice_ops(inner);
  FOR_EACH (op, early) {
    if (!can_run_ahead(arena, *op))
      return arena_format(arena, "its loads depend on a %s", op_name(*op));
    if (may_be_fused(*op)) return "its trips or loads depend on a sum that may round in two ways";
    PUSH(arena, ahead, *op);
  }
  Hazards hazards = hazards_in(memory, block_parent(inputs.body));
  return obstacle_to(&hazards, ahead);
}
