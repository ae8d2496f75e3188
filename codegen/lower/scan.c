// tt.scan by recursion on the bits of its axis. The lowest make a group that lies in one thread, or
// in some lanes of a warp. Each group is combined, the totals are scanned in the same way, and what
// comes before a group is carried into it. With two elements in each of three threads:
//
//   elements       1 2   3 4   5 6
//   totals          3     7    11
//   before them     -     3    10
//   result         1 3   6 10  15 21
//
// Lanes with many registers first trade some, so that the next bit lies in one thread. At the first
// bit that lies in warps or blocks, every warp gets a copy of all totals.
//
// The combiner has no known identity, so "everything before" is not defined for the first element.
// Such a value is never selected, and is given only to a combiner that can do no harm with it.
#include "codegen/lower/combine.h"

#include "utils/bits.h"

typedef enum Extent { UP_TO_EACH, BEFORE_EACH } Extent;

// One step of the recursion, which scans along the element bits `group` and then `rest`.
typedef struct Level {
  Lowering *l;
  Op op;
  const Tuples *tuples;
  Extent extent;
  Bases group;
  uint32_t rest;
} Level;

static Tuples scan(Lowering *l, Op op, const Tuples *tuples, uint32_t bits, Extent extent);

// The value that the bits `bits` have at the start of the scan.
static uint32_t start_of(Op op, uint32_t bits) { return tt_scan_reverse(op) ? bits : 0; }

// Whether a register's element is the first, judged by `bits` alone.
static Value emit_is_first(const Level *s, const Layout *layout, int reg, uint32_t bits) {
  Emitter *e = s->l->e;
  uint32_t in_registers = bits & bases_mask(&layout->registers);
  if ((layout_element(layout, reg, 0) & bits) != start_of(s->op, in_registers))
    return emit_bool(e, false);
  Bases threads = layout_threads(layout);
  uint32_t thread_bits = bases_invert(&threads, bits);
  return emit_bits_equal(e, emit_thread_id(e), thread_bits, start_of(s->op, thread_bits));
}

// Puts all that is before a group ahead of `own`.
static Values carry_into(const Level *s, const Tuples *before, int reg, Values own) {
  if (!s->rest) return own;
  Value is_first = emit_is_first(s, &before->layout, reg, s->rest);
  return combine_unless(s->l, s->op, is_first, before->at[reg], own);
}

// Within its group, nothing is before the first member.
static Values carry_into_all_but(const Level *s, Value is_first, const Tuples *before, int reg,
                                 Values own) {
  if (is_harmless(s->op))
    return select_tuple(s->l, is_first, before->at[reg], carry_into(s, before, reg, own));
  Block join = emit_if(s->l->e, emit_not(s->l->e, is_first), before->at[reg]);
  return emit_end_if(s->l->e, join, carry_into(s, before, reg, own));
}

// The register of a group's member, counted in the direction of the scan.
static int member(const Level *s, const Layout *groups, int group, int index) {
  uint32_t within =
      bases_apply(&s->group, (uint32_t)index) ^ start_of(s->op, bases_mask(&s->group));
  return layout_register_of(&s->tuples->layout, layout_element(groups, group, 0) | within);
}

// A second run through the group, from what is before it, needs one select for all its members.
static Tuples scan_registers(const Level *s) {
  const Values *in = s->tuples->at;
  Tuples totals = tuples_new(s->l, layout_without(s->tuples->layout, bases_mask(&s->group)));
  const Layout *groups = &totals.layout;
  int size = 1 << s->group.count;
  for (int group = 0; group < layout_register_count(groups); group++) {
    totals.at[group] = in[member(s, groups, group, 0)];
    for (int i = 1; s->rest && i < size; i++)
      totals.at[group] = combine(s->l, s->op, totals.at[group], in[member(s, groups, group, i)]);
  }
  Tuples before = scan(s->l, s->op, &totals, s->rest, BEFORE_EACH);
  Tuples out = tuples_new(s->l, s->tuples->layout);
  for (int group = 0; group < layout_register_count(groups); group++) {
    Values running = before.at[group];
    for (int i = 0; i < size; i++) {
      int reg = member(s, groups, group, i);
      out.at[reg] = running;
      if (s->extent == BEFORE_EACH && i == size - 1) break;
      running = i ? combine(s->l, s->op, running, in[reg]) : carry_into(s, &before, group, in[reg]);
      if (s->extent == UP_TO_EACH) out.at[reg] = running;
    }
  }
  return out;
}

// This thread's lane, but for the bits `changed`, which are as in `value`.
static Value emit_lane_with(Emitter *e, uint32_t changed, Value value) {
  return emit_or(e, emit_mask(e, emit_thread_id(e), (WARP_SIZE - 1) & ~changed), value);
}

// In each step, the later half of some lanes takes in the last total of the earlier half.
static Values scan_within_lanes(const Level *s, const Bases *lanes, Values own) {
  Emitter *e = s->l->e;
  uint32_t lower = 0;
  FOR_EACH (lane, *lanes) {
    uint32_t both = lower | *lane;
    Value source = emit_lane_with(e, both, emit_i32(e, lower ^ start_of(s->op, both)));
    Values earlier = shuffle_tuple(s->l, NVVM_SHUFFLE_INDEX, own, source);
    Value is_earlier = emit_bits_equal(e, emit_thread_id(e), *lane, start_of(s->op, *lane));
    own = combine_unless(s->l, s->op, is_earlier, earlier, own);
    lower = both;
  }
  return own;
}

// `lanes` maps a place in the group to a lane's bits.
static Value emit_previous_lane(const Level *s, const Bases *lanes) {
  Emitter *e = s->l->e;
  Bases to_place = {0};
  for (int bit = 0; bit < LANE_BITS; bit++) bases_push(&to_place, bases_invert(lanes, 1U << bit));
  Value place = emit_linear_map(e, &to_place, emit_thread_id(e));
  Value previous = emit_add(e, place, emit_i32(e, tt_scan_reverse(s->op) ? 1 : -1));
  return emit_lane_with(e, bases_mask(lanes), emit_linear_map(e, lanes, previous));
}

static Tuples scan_lanes(const Level *s) {
  Lowering *l = s->l;
  const Layout *layout = &s->tuples->layout;
  Bases lanes = {0};
  FOR_EACH (bit, s->group) bases_push(&lanes, bases_invert(&layout->lanes, *bit));
  uint32_t all = bases_mask(&lanes);
  Value last = emit_lane_with(l->e, all, emit_i32(l->e, all ^ start_of(s->op, all)));

  Tuples out = tuples_new(l, *layout);
  Tuples totals = tuples_new(l, layout_without(*layout, bases_mask(&s->group)));
  for (int reg = 0; reg < layout_register_count(layout); reg++) {
    Values own = scan_within_lanes(s, &lanes, s->tuples->at[reg]);
    totals.at[reg] = s->rest ? shuffle_tuple(l, NVVM_SHUFFLE_INDEX, own, last) : own;
    out.at[reg] = s->extent == UP_TO_EACH
                      ? own
                      : shuffle_tuple(l, NVVM_SHUFFLE_INDEX, own, emit_previous_lane(s, &lanes));
  }
  if (!s->rest) return out;
  Tuples before = scan(l, s->op, &totals, s->rest, BEFORE_EACH);
  Value is_first = emit_is_first(s, layout, 0, bases_mask(&s->group));
  for (int reg = 0; reg < layout_register_count(layout); reg++) {
    if (s->extent == UP_TO_EACH) out.at[reg] = carry_into(s, &before, reg, out.at[reg]);
    else out.at[reg] = carry_into_all_but(s, is_first, &before, reg, out.at[reg]);
  }
  return out;
}

static Tuples scan(Lowering *l, Op op, const Tuples *tuples, uint32_t bits, Extent extent) {
  if (!bits) return *tuples;
  Layout traded = tuples->layout;
  if (trade_first_lane(&traded, bits)) {
    Tuples paired = shuffle_tuples(l, op, tuples, &traded);
    Tuples scanned = scan(l, op, &paired, bits, extent);
    return shuffle_tuples(l, op, &scanned, &tuples->layout);
  }
  for (Axis axis = AXIS_REGISTER; axis <= AXIS_LANE; axis++) {
    Level level = {l, op, tuples, extent, .rest = bits};
    uint32_t here = bases_mask(&tuples->layout.axis[axis]);
    for (; level.rest & -level.rest & here; level.rest &= level.rest - 1)
      bases_push(&level.group, level.rest & -level.rest);
    if (level.group.count) return axis == AXIS_LANE ? scan_lanes(&level) : scan_registers(&level);
  }
  Layout layout = totals_in_each_warp(op, &tuples->layout, bits);
  Tuples gathered = transfer_tuples(l, op, tuples, &layout);
  Tuples scanned = scan(l, op, &gathered, bits, extent);
  return shuffle_tuples(l, op, &scanned, &tuples->layout);
}

void lower_scan(Lowering *l, Op op) {
  Tuples tuples = operand_tuples(l, op);
  Tuples scanned =
      scan(l, op, &tuples, layout_dim_mask(&tuples.layout, tt_scan_axis(op)), UP_TO_EACH);
  set_result_tuples(l, op, &scanned);
}
