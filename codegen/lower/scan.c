// tt.scan by recursion on the bits of its axis, lowest first: combine the pairs that differ in that
// bit, scan the pairs' totals, and carry the result into both members. A pair lies in one thread or
// in two lanes; at the first bit in warps or blocks, every warp gets a copy of all totals.
//
// The combiner has no known identity, so "everything before" is not defined for the first element.
// Such a value is computed anyway and never selected.
#include "codegen/lower/combine.h"

// The value that the element bits `bits` have in the first element of the scan.
static uint32_t start_of(Op op, uint32_t bits) { return tt_scan_reverse(op) ? bits : 0; }

// Whether a register's element is the first, judged by `bits` alone.
static Value emit_is_first(Lowering *l, Op op, const Layout *layout, int reg, uint32_t bits) {
  uint32_t in_registers = bits & bases_mask(&layout->registers);
  if ((layout_element(layout, reg, 0) & bits) != start_of(op, in_registers))
    return emit_bool(l->e, false);
  Bases threads = layout_threads(layout);
  uint32_t thread_bits = bases_invert(&threads, bits);
  return emit_bits_equal(l->e, emit_thread_id(l->e), thread_bits, start_of(op, thread_bits));
}

static Values carry_into(Lowering *l, Op op, const Tuples *before, int reg, uint32_t bits,
                         Values own) {
  Value is_first = emit_is_first(l, op, &before->layout, reg, bits);
  if (emitted_is(is_first, 1)) return own;
  return select_tuple(l, is_first, own, combine(l, op, before->at[reg], own));
}

static Tuples everything_before(Lowering *l, Op op, const Tuples *tuples, uint32_t bits);

static Tuples before_in_registers(Lowering *l, Op op, const Tuples *tuples, uint32_t bit,
                                  uint32_t rest) {
  Tuples totals = tuples_new(l, layout_without(tuples->layout, bit));
  int count = layout_register_count(&totals.layout);
  for (int reg = 0; reg < count; reg++) {
    uint32_t first = layout_element(&totals.layout, reg, 0) | start_of(op, bit);
    totals.at[reg] = combine(l, op, tuple_of(tuples, first), tuple_of(tuples, first ^ bit));
  }
  Tuples carried = everything_before(l, op, &totals, rest), before = tuples_new(l, tuples->layout);
  for (int reg = 0; reg < count; reg++) {
    uint32_t first = layout_element(&totals.layout, reg, 0) | start_of(op, bit);
    before.at[layout_register_of(&before.layout, first)] = carried.at[reg];
    before.at[layout_register_of(&before.layout, first ^ bit)] =
        carry_into(l, op, &carried, reg, rest, tuple_of(tuples, first));
  }
  return before;
}

static Tuples before_in_lanes(Lowering *l, Op op, const Tuples *tuples, uint32_t bit,
                              uint32_t rest) {
  Tuples totals = tuples_new(l, layout_without(tuples->layout, bit));
  Tuples partners = tuples_new(l, tuples->layout);
  Value is_first = emit_is_first(l, op, &tuples->layout, 0, bit);
  int count = layout_register_count(&totals.layout);
  for (int reg = 0; reg < count; reg++) {
    Values own = tuples->at[reg];
    partners.at[reg] = exchange_tuples(l, &own, bases_invert(&tuples->layout.lanes, bit));
    totals.at[reg] = combine_lanes(l, op, own, partners.at[reg], is_first);
  }
  Tuples carried = everything_before(l, op, &totals, rest), before = tuples_new(l, tuples->layout);
  for (int reg = 0; reg < count; reg++)
    before.at[reg] = select_tuple(l, is_first, carried.at[reg],
                                  carry_into(l, op, &carried, reg, rest, partners.at[reg]));
  return before;
}

// For each element, the combination of those that precede it along `bits`.
static Tuples everything_before(Lowering *l, Op op, const Tuples *tuples, uint32_t bits) {
  if (!bits) return *tuples;
  uint32_t bit = bits & -bits;
  if (bit & bases_mask(&tuples->layout.registers))
    return before_in_registers(l, op, tuples, bit, bits ^ bit);
  if (bit & bases_mask(&tuples->layout.lanes))
    return before_in_lanes(l, op, tuples, bit, bits ^ bit);
  Layout layout = with_warps_in_registers(&tuples->layout, bits);
  Tuples gathered = transfer_tuples(l, op, tuples, &layout);
  Tuples before = everything_before(l, op, &gathered, bits);
  return transfer_tuples(l, op, &before, &tuples->layout);
}

void lower_scan(Lowering *l, Op op) {
  Tuples tuples = operand_tuples(l, op);
  uint32_t axis = layout_dim_mask(&tuples.layout, tt_scan_axis(op));
  Tuples before = everything_before(l, op, &tuples, axis), scanned = tuples_new(l, tuples.layout);
  for (int reg = 0; reg < layout_register_count(&tuples.layout); reg++)
    scanned.at[reg] = carry_into(l, op, &before, reg, axis, tuples.at[reg]);
  set_result_tuples(l, op, &scanned);
}
