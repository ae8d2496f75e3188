// Moves ops whose results take more registers than their operands down to their first use. Blocks
// are walked backwards, so that a chain of such ops sinks together. Nothing enters a loop, and
// nothing that uses shared memory passes another op that might write or need some.
#include "analysis/scratch.h"
#include "dialects/effects.h"
#include "dialects/ops.h"
#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/tma_format.h"
#include "ir/rewrite.h"
#include "passes/layout/sink.h"
#include "passes/list.h"
#include "passes/schedule/early_loads.h"

typedef struct Reorder {
  Map from_scalars; // Tensors that scalars alone decide: addresses and masks, mostly.
  Map sunk;
} Reorder;

static bool is_pure_tensor_op(Op op) {
  OpKind kind = op_kind(op);
  if (result_count(op) != 1 || !exists(encoding_of(result_type(op, 0)))) return false;
  return kind == OP_ARITH_CONSTANT || kind == OP_TT_MAKE_RANGE || kind == OP_TT_SPLAT ||
         kind == OP_TT_EXPAND_DIMS || kind == OP_TT_BROADCAST || kind == OP_TTG_CONVERT_LAYOUT ||
         (op_is_elementwise(op) && op_has_no_effects(op) && kind != OP_TT_ELEMENTWISE_INLINE_ASM);
}

static bool is_made_from_scalars(const Reorder *r, Op op) {
  if (!is_pure_tensor_op(op)) return false;
  for (int i = 0; i < operand_count(op); i++)
    if (is_tensor(operand_type(op, i)) && !set_has(&r->from_scalars, op_operand(op, i).ptr))
      return false;
  return true;
}

static int64_t bits_per_thread(Type tensor) {
  Layout layout = layout_of(tensor);
  return (int64_t)layout_register_count(&layout) * element_bits(tensor);
}

static bool is_worth_sinking(const Reorder *r, Op op) {
  if (op_kind(op) == OP_TTG_LOCAL_LOAD) return true;
  if (op_kind(op) == OP_ARITH_CONSTANT || !is_pure_tensor_op(op)) return false;
  if (set_has(&r->from_scalars, op_result(op, 0).ptr)) return true;
  if (operand_count(op) != 1) return false;
  if (op_kind(op) == OP_TTG_CONVERT_LAYOUT)
    return bits_per_thread(result_type(op, 0)) >= bits_per_thread(operand_type(op, 0));
  return element_bits(result_type(op, 0)) > element_bits(operand_type(op, 0));
}

// Whether the op may change shared memory, or how much of it is in use.
static bool disturbs_shared_memory(Op op) {
  if (region_count(op) || scratch_bytes(op) || is_tma_access(op)) return true;
  OpEffects effects = op_effects(op);
  FOR_EACH (effect, effects) {
    bool stores_plainly = effect->action == WRITES && effect->memory == IN_GLOBAL_MEMORY;
    if (effect->queue || (effect->action != READS && !stores_plainly)) return true;
  }
  return false;
}

// The first op on the way down to `place` that a user of shared memory must not pass.
static Op first_obstacle(Op op, Op place) {
  Op at = op_next(op);
  while (!same(at, place))
    if (op_is_inside(place, at))
      at = first_op(op_body(at, exists(op_ancestor_in(place, op_body(at, 0))) ? 0 : 1));
    else if (disturbs_shared_memory(at)) break;
    else at = op_next(at);
  return at;
}

// A copy that follows a dot starts the sooner for having its addresses from before that.
static bool passes_dot_to_copy(Op op, Op place) {
  if (op_starts(place) != COPY_QUEUE || !same(op_block(op), op_block(place))) return false;
  while (!same(op, place) && !is_dot(op)) op = op_next(op);
  return !same(op, place);
}

static void sink(Reorder *r, Op op) {
  Op place = latest_place(op);
  // What a loop hands to its next iteration was started early on purpose.
  if (!exists(place) || op_is_terminator(place) || passes_dot_to_copy(op, place)) return;
  bool uses_shared = op_kind(op) == OP_TTG_LOCAL_LOAD || scratch_bytes(op);
  if (uses_shared) place = first_obstacle(op, place);
  // Ops that sink to one place keep their order.
  while (exists(op_previous(place)) && set_has(&r->sunk, op_previous(place).ptr))
    place = op_previous(place);
  move_before(op, place);
  set_add(&r->sunk, op.ptr);
}

static bool reorder_instructions(PassRun *run) {
  Reorder r = {{.arena = run->arena}, {.arena = run->arena}};
  Ops ops = ops_under(run->arena, run->module);
  FOR_EACH (op, ops)
    if (is_made_from_scalars(&r, *op)) set_add(&r.from_scalars, op_result(*op, 0).ptr);
  for (int i = ops.count - 1; i >= 0; i--)
    if (is_worth_sinking(&r, ops.at[i]) && pass_allows_rewrite(run, ops.at[i])) sink(&r, ops.at[i]);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_SCF_FOR) start_loads_early(run, *op);
  return true;
}

const Pass reorder_instructions_pass = {
    .flag = "reorder-instructions",
    .summary = "Shorten the lives of large values to save registers",
    .description =
        "Moves address and mask arithmetic, widening casts, `ttg.local_load` and conversions that "
        "do not shrink a tensor down to their first use: past loops and into branches, but never "
        "into a loop. An op that uses shared memory stops before any op that may write, free or "
        "allocate some. Loads of up to 32 bytes a thread that follow a loop with a dot move before "
        "it, unless something on the way writes global memory or orders loads.",
    .run = reorder_instructions,
};
