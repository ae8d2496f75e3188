#include "passes/dot/fit_buffers.h"

#include "analysis/lifetimes.h"
#include "dialects/ops.h"
#include "dialects/ttg/encoding.h"
#include "gpu/conversion.h"
#include "ir/rewrite.h"
#include "utils/bits.h"

// Which ops need scratch is not settled yet, so there must be room for some at every point.
static bool fits(Lifetimes *memory, const Target *target) {
  FOR_EACH (buffer, memory->buffers)
    if ((*buffer)->is_scratch) (*buffer)->bytes = 0;
  return pack_buffers(memory) + SCRATCH_BUDGET_BYTES <= target->shared_bytes;
}

// The ops from a buffer's write to its last read, in the order of the text; 0 if it cannot move.
static int wait_of(const Flow *flow, Op alloc) {
  if (op_kind(alloc) != OP_TTG_LOCAL_ALLOC || memdesc_of(result_type(alloc, 0)).is_mutable)
    return 0;
  int wait = 0;
  FOR_USES (use, op_result(alloc, 0)) {
    Op reader = use_op(use);
    bool reads = op_kind(reader) == OP_TTG_LOCAL_LOAD || op_kind(reader) == OP_TTG_MEMDESC_TRANS;
    if (!reads || !flow_start(flow, reader)) return 0;
    wait = MAX(wait, flow_start(flow, reader)->index - flow_start(flow, alloc)->index);
  }
  return wait;
}

static Op longest_waiting(const Lifetimes *memory, const Map *settled) {
  Op found = NO_OP;
  int longest = 0;
  FOR_EACH (buffer, memory->buffers) {
    Op op = (*buffer)->op;
    int wait = set_has(settled, op.ptr) ? 0 : wait_of(&memory->flow, op);
    if (wait > longest) found = op;
    longest = MAX(longest, wait);
  }
  return found;
}

static void write_before_each_read(Arena *arena, Op alloc, Map *settled) {
  FOR_USES (use, op_result(alloc, 0)) {
    Builder b = builder_before(arena, use_op(use));
    Value buffer = build_ttg_local_alloc(&b, result_type(alloc, 0), ttg_local_alloc_src(alloc));
    set_operand(use_op(use), 0, buffer);
    set_add(settled, defining_op(buffer).ptr);
  }
  erase_op(alloc);
}

void fit_buffers(const PassRun *run) {
  for (Map settled = {.arena = run->arena};;) {
    Lifetimes *memory = shared_lifetimes(run->arena, run->module);
    Op alloc = fits(memory, run->target) ? NO_OP : longest_waiting(memory, &settled);
    if (!exists(alloc)) return;
    write_before_each_read(run->arena, alloc, &settled);
  }
}
