#include "analysis/staggering.h"

#include "analysis/global_memory.h"
#include "analysis/scratch.h"
#include "dialects/effects.h"
#include "dialects/ops.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/threads.h"
#include "dialects/ttg/tma_format.h"
#include "ir/bridge/core.h"

bool is_staggered(Op op) {
  return op_kind(op) == OP_SCF_FOR && exists(op_attr(op, STAGGERED_ATTRIBUTE));
}

bool can_stagger_warps(Op loop) {
  return module_num_warps(loop) % (2 * WARP_GROUP_WARPS) == 0 && module_num_ctas(loop) == 1 &&
         !exists(enclosing_op(loop, OP_TTG_WARP_SPECIALIZE_PARTITIONS));
}

static bool is_private(Op op) {
  OpEffects effects = op_effects(op);
  FOR_EACH (effect, effects)
    if (effect->action != READS || effect->memory != IN_GLOBAL_MEMORY || effect->queue)
      return false;
  return !scratch_bytes(op) && !is_tma_access(op);
}

bool keeps_to_its_warp(Arena *arena, Op op) {
  Ops nested = ops_under(arena, op);
  FOR_EACH (inner, nested)
    if (!is_private(*inner)) return false;
  return is_private(op);
}

// Whether the op's Step says all that it needs of barriers.
static bool is_described_by_step(Op op) {
  switch (op_kind(op)) {
  case OP_GPU_BARRIER:
  case OP_TTG_LOCAL_LOAD:
  case OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL:
  case OP_TTG_ASYNC_COMMIT_GROUP:
  case OP_TTG_ASYNC_WAIT:
  case OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL:
  case OP_TTNG_BARRIER_EXPECT:
  case OP_TTNG_FENCE_ASYNC_SHARED:
  case OP_TTNG_WAIT_BARRIER:
  case OP_TTNG_WARP_GROUP_DOT:
  case OP_TTNG_WARP_GROUP_DOT_WAIT: return true;
  case OP_TTNG_ARRIVE_BARRIER: return arrives_by_warps(op);
  default: return false;
  }
}

static bool is_copy(Op op) { return op_kind(op) == OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL; }

// Copies of one type into one buffer give each byte to the same thread, so they cannot race.
static bool has_one_kind_of_writer(const Lifetimes *memory, const Step *steps, Op copy) {
  const Step *own = &steps[flow_start(&memory->flow, copy)->index];
  FOR_EACH (point, memory->flow.points) {
    Op other = (*point)->op;
    if ((*point)->kind != POINT_OP || !is_copy(other) ||
        !accesses_race(&own->first, &steps[(*point)->index].first))
      continue;
    Buffers mine = buffers_used_by(memory, copy);
    Buffers theirs = buffers_used_by(memory, other);
    if (mine.count != 1 || theirs.count != 1) return false;
    bool is_alike = same(operand_type(copy, 0), operand_type(other, 0)) &&
                    same(operand_type(copy, 1), operand_type(other, 1));
    if (mine.at[0] == theirs.at[0] && !is_alike) return false;
  }
  return true;
}

static bool races_across_one_barrier(const Lifetimes *memory, const Step *steps, Op op) {
  const Access *access = &steps[flow_start(&memory->flow, op)->index].last;
  Op later = op;
  for (int barriers = 0; access->ranges.count;) {
    later = op_is_terminator(later) ? first_op(op_block(op)) : op_next(later);
    const Step *step = &steps[flow_start(&memory->flow, later)->index];
    barriers += step->gets_barrier + step->holds_barrier;
    if (barriers >= 2) break;
    if (accesses_race(access, &step->first) &&
        !(op_kind(op) == OP_TTG_ASYNC_WAIT && is_copy(later) &&
          has_one_kind_of_writer(memory, steps, later)))
      return true;
    if (same(later, op) && !barriers) break;
  }
  return false;
}

bool can_be_staggered(const Lifetimes *memory, const Step *steps, Op loop) {
  if (!can_stagger_warps(loop)) return false;
  FOR_OPS (op, op_body(loop, 0)) {
    if (!is_described_by_step(op) && !keeps_to_its_warp(memory->arena, op)) return false;
    if (steps[flow_start(&memory->flow, op)->index].gets_fence ||
        races_across_one_barrier(memory, steps, op))
      return false;
  }
  return true;
}
