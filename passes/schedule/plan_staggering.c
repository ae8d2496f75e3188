// In attention each dot waits for the softmax, and the softmax for a dot, so the tensor cores and
// the other units take turns at being idle. If half the warps run half a trip behind, each half
// multiplies while the other does its softmax:
//
//   first half:   P·V, Q·K | softmax  | P·V, Q·K | softmax  |
//   second half:           | P·V, Q·K | softmax  | P·V, Q·K |
//
// Any two dependent dots in a row offer such a cut. The cheapest is taken, if it beats none.
#include "passes/schedule/plan_staggering.h"

#include "analysis/pressure.h"
#include "analysis/staggering.h"
#include "dialects/ttg/dot.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/threads.h"
#include "ir/rewrite.h"
#include "passes/schedule/wgmma.h"
#include "utils/bits.h"

// The cost

// What the tensor cores take for half the warps' share of the dot.
static int64_t dot_cycles(Op dot) {
  enum { ROWS = 64, BYTES_PER_CYCLE = 64 };
  int64_t depth_bytes = dot_product(dot).k * scalar_bits(dot_product(dot).a) / 8;
  return element_count(result_type(dot, 0)) / 2 / ROWS * depth_bytes / BYTES_PER_CYCLE;
}

// About one for each element that a thread works on, in each of a half's warp groups.
static int64_t cycles(Op op) {
  if (op_kind(op) == OP_TT_DOT) return dot_cycles(op);
  if (!op_is_elementwise(op) && op_kind(op) != OP_TT_REDUCE) return 0;
  Type type = operand_type(op, 0);
  if (encoding_kind(encoding_of(type)) != ENCODING_MMA) return 0;
  Layout layout = layout_of(type);
  return layout_register_count(&layout) * module_num_warps(op) / (2 * WARP_GROUP_WARPS);
}

static int64_t cycles_between(Op after, Op before) {
  int64_t sum = 0;
  for (Op op = op_next(after); !same(op, before); op = op_next(op)) sum += cycles(op);
  return sum;
}

// Only one half is in the cut at a time, where it has no other warps to hide its latencies.
static int64_t staggered_cycles(int64_t cut, int64_t rest) {
  // TUNING: set by hand on attention, so that turns pay if the rest takes 125% of the cut or more.
  enum { LONE_PERCENT = 225 };
  return MAX(rest, cut * LONE_PERCENT / 100);
}

// What a cut allows

static Value buffer_under(Value view) {
  while (exists(defined_by(view, OP_TTG_MEMDESC_TRANS))) view = op_operand(defining_op(view), 0);
  return view;
}

// False if one of the ring's buffers would be read in two phases, and so never be free to refill.
static bool note_read(Turns *turns, const Ring *ring, Value view, Phase phase, bool *is_noted) {
  Value buffer = buffer_under(view);
  if (!same(defining_op(buffer), ring->wait)) return true;
  int index = value_index(buffer);
  if (is_noted[index] && turns->phases[index] != phase) return false;
  is_noted[index] = true;
  turns->phases[index] = phase;
  return true;
}

static bool is_used_only_after(Op op, Op dot) {
  FOR_USES (use, op_result(op, 0))
    if (!op_is_before(dot, op_ancestor_in(use_op(use), op_block(dot)))) return false;
  return true;
}

static bool find_phases(const PassRun *run, const Ring *ring, Turns *turns) {
  int count = ring->stores.count;
  turns->phases = NEW(run->arena, Phase, count);
  turns->is_read = NEW(run->arena, bool, count);
  bool *is_noted = NEW(run->arena, bool, count);
  FOR_EACH (dot, turns->dots) {
    WgmmaForm form = wgmma_form(*dot, run->target);
    Phase phase = same(*dot, turns->first)           ? PHASE_CUT
                  : op_is_before(*dot, turns->first) ? PHASE_BEFORE
                                                     : PHASE_AFTER;
    if (!note_read(turns, ring, form.left, phase, is_noted) ||
        !note_read(turns, ring, form.right, phase, is_noted))
      return false;
  }
  FOR_EACH (read, turns->reads) {
    Value buffer = buffer_under(ttg_local_load_src(*read));
    bool is_slot = same(defining_op(buffer), ring->wait);
    if (!is_used_only_after(*read, turns->first) ||
        (is_slot && is_noted[value_index(buffer)] && !turns->is_read[value_index(buffer)]) ||
        !note_read(turns, ring, buffer, PHASE_BEFORE, is_noted))
      return false;
    if (is_slot) turns->is_read[value_index(buffer)] = true;
  }
  return true;
}

static bool fills_slot(const Ring *ring, Op op) {
  FOR_EACH (store, ring->stores)
    if (same(op, *store) || same(op, load_behind(*store))) return true;
  return false;
}

// Finds the dots and the reads. False if anything else relies on the warps being in step.
static bool sort_ops(const PassRun *run, Op loop, const Ring *ring, Turns *turns) {
  int64_t registers = 0;
  FOR_OPS (op, op_body(loop, 0)) {
    WgmmaForm form = wgmma_form(op, run->target);
    if (exists(form.right)) {
      if (!form.is_async) return false;
      PUSH(run->arena, turns->dots, op);
    } else if (op_kind(op) == OP_TTG_LOCAL_LOAD) {
      if (is_read_by_wgmma(op, run->target)) continue;
      PUSH(run->arena, turns->reads, op);
      registers += registers_for(result_type(op, 0));
    } else if (!is_ring_op(op) && !fills_slot(ring, op) && !keeps_to_its_warp(run->arena, op)) {
      return false;
    }
  }
  return !registers || has_producer(loop) ||
         registers <= spare_registers(run->arena, loop, FOR_TILES_READ_EARLY);
}

// A cp.async must have arrived two barriers before it is read, which takes a third slot. Slots that
// pass from run to run are refilled at no fixed place. A producer's slots need no barrier.
static bool can_take_turns(Op loop, const Ring *ring) {
  if (!can_stagger_warps(loop) || !ring->stores.count) return false;
  if (has_producer(loop)) return true;
  return ring->has_groups ? !ring->tma_bytes && ring->depth > 2
                          : !exists(op_attr(loop, FLATTENED_ATTRIBUTE));
}

Turns choose_turns(const PassRun *run, Op loop, const Ring *ring) {
  if (!target_has(run->target, FEATURE_WGMMA)) return (Turns){0};
  Turns best = {0}, found = {0};
  if (!can_take_turns(loop, ring) || !sort_ops(run, loop, ring, &found)) return best;
  Block body = op_body(loop, 0);
  int64_t total = cycles_between(first_op(body), last_op(body)), least = total;
  for (int i = 0; i + 1 < found.dots.count; i++) {
    found.first = found.dots.at[i];
    found.second = found.dots.at[i + 1];
    int64_t cut = cycles_between(found.first, found.second);
    int64_t cost = staggered_cycles(cut, total - cut);
    Map followers = ops_that_follow_from(run->arena, found.first);
    if (cost > least || !cut || !set_has(&followers, found.second.ptr) ||
        (!has_producer(loop) && !find_phases(run, ring, &found)))
      continue;
    best = found;
    least = cost;
  }
  return best;
}
