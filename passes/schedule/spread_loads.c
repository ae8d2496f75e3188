// A vector of gates or scales is loaded in the layout of its users, where many threads hold each
// element. Registers can take it only one iteration ahead, which is less than memory needs if the
// loop is short. So each element goes to one thread, which copies it through a ring:
//
//   %g = tt.load %p : <64xf32, #columns_of_mma>       16 loads in each thread
//
//   %s = tt.load %p : <64xf32, #blocked>              one, in half of the threads
//   %g = ttg.convert_layout %s : #columns_of_mma
#include "passes/schedule/spread_loads.h"

#include "analysis/async_copy.h"
#include "dialects/ttg/buffer_layout.h"
#include "ir/rewrite.h"
#include "passes/layout/layout_rules.h"
#include "passes/layout/recompute.h"
#include "passes/schedule/running_ahead.h"
#include "utils/bits.h"

static bool has_copies(Type type) {
  Layout layout = layout_of(type);
  return layout_copy_mask(&layout) != 0;
}

static bool can_be_spread(const Alignments *alignments, Op load) {
  Type type = result_type(load, 0);
  if (!is_register_encoding(encoding_of(type)) || rank_of(type) == 0 || rank_of(type) == MAX_RANK ||
      number_bits(element_type(type)) <= 1 || !has_copies(type) ||
      widest_access(alignments, load).elements * stored_bytes(type) < MIN_COPY_BYTES)
    return false;
  for (int i = 0; i < operand_count(load); i++)
    if (!can_recompute(op_operand(load, i))) return false;
  return true;
}

static Attr spread_encoding(Type type, AccessWidth widest) {
  Shape shape = shape_of(type);
  Team team = encoding_team(encoding_of(type));
  Blocking blocking = unit_blocking(shape.rank);
  for (int i = shape.rank - 1 - widest.dim; i > 0; i--) blocking.order[i] = blocking.order[i - 1];
  blocking.order[0] = widest.dim;
  int64_t share =
      MAX(MIN_COPY_BYTES / stored_bytes(type), element_count(type) / team_threads(team));
  blocking.size_per_thread[widest.dim] = (int)MAX(1, MIN(widest.elements, share));
  blocking_spread_threads(&blocking, &shape, team.warps);
  return blocked_encoding(type_context(type), &blocking);
}

// A copy fills what is masked off with zeros, so anything else is put in by the users.
static void fill_afterwards(Arena *arena, Op load) {
  Value loaded = op_result(load, 0), other = tt_load_other(load);
  Builder before = builder_before(arena, load), after = builder_after_value(arena, loaded);
  Value filled = build_arith_select(&after, type_of(loaded), tt_load_mask(load), other, other);
  replace_uses(loaded, filled);
  set_operand(defining_op(filled), 1, loaded);
  set_operand(load, operand_count(load) - 1, build_number(&before, type_of(other), 0));
}

static void spread(Arena *arena, Op load, Attr encoding) {
  if (!fills_with_zero_bits(tt_load_other(load))) fill_afterwards(arena, load);
  for (int i = 0; i < operand_count(load); i++)
    set_operand(load, i, recompute_in(arena, op_operand(load, i), encoding));
  convert_result(arena, op_result(load, 0), encoding);
}

bool spread_small_loads(const PassRun *run, const Alignments *alignments, const Plan *plan) {
  if (plan->is_recurrence || !target_has(run->target, FEATURE_ASYNC_COPY) || run->num_ctas > 1)
    return false;
  LoopSlice addresses = slice_new(run->arena, plan->loop);
  FOR_EACH (load, plan->loads) {
    if (is_tma_load(*load)) return false;
    slice_add_inputs(&addresses, *load);
  }
  bool has_changed = false;
  FOR_EACH (load, plan->loads) {
    if (slice_has_op(&addresses, *load) || !can_be_spread(alignments, *load)) continue;
    Type type = result_type(*load, 0);
    Attr encoding = spread_encoding(type, widest_access(alignments, *load));
    if (same(encoding, encoding_of(type))) continue;
    spread(run->arena, *load, encoding);
    has_changed = true;
  }
  return has_changed;
}
