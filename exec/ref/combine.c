// Ops that apply a scalar region to tensors: reduce, scan and map_elementwise.
//
// Each hands the region whole vectors of independent arguments. A region of plain arithmetic runs
// once on those; one that branches or calls runs for each lane.
#include "exec/ref/combine.h"

// The verifier matches a region's arguments and results with its op's, which the analyzer cannot
// see. NOLINTBEGIN(clang-analyzer-security.ArrayBound, clang-analyzer-core.*)

static bool apply_at_once(Interpreter *in, const Body *body, Tensor **arguments, int64_t lanes,
                          Tensor **results) {
  Slots slots = body->at[0].arguments;
  for (int i = 0; i < slots.count; i++) set_slot(in, slots.at[i], retain(arguments[i]));
  const Step *end = ref_run_body(in, body);
  for (int i = 0; end && i < end->operands.count; i++)
    results[i] = widened(in, operand(in, end, i), lanes);
  return end != NULL;
}

static bool apply_by_lane(Interpreter *in, const Body *body, Tensor **arguments, int64_t lanes,
                          Tensor **results) {
  Slots slots = body->at[0].arguments;
  for (int64_t lane = 0; lane < lanes; lane++) {
    Walk one = run_walk(lane, 1, 0, 1);
    for (int i = 0; i < slots.count; i++)
      set_slot(in, slots.at[i], ref_take(in, arguments[i], &one));
    const Step *end = ref_run_body(in, body);
    if (!end) return false;
    for (int i = 0; i < end->operands.count; i++) {
      if (lane == 0) results[i] = new_tensor(in, lanes);
      ref_put(in, results[i], &one, operand(in, end, i));
    }
  }
  return true;
}

bool ref_combine(Interpreter *in, const Step *step, Tensor **arguments, int64_t lanes,
                 Tensor **results) {
  const Combining *plan = step->plan;
  bool applied = plan->lanewise ? apply_at_once(in, step->regions, arguments, lanes, results)
                                : apply_by_lane(in, step->regions, arguments, lanes, results);
  for (int i = 0; i < step->regions->at[0].arguments.count; i++) release(in, arguments[i]);
  return applied;
}

// Combines neighbours, halving the axis each time. That keeps the order, and rounds little.
static bool run_reduce(Interpreter *in, const Step *step) {
  AroundAxis around = ((const Combining *)step->plan)->around;
  int count = step->operands.count;
  Tensor *partial[count];
  Tensor *pairs[2 * count];
  for (int i = 0; i < count; i++) partial[i] = retain(operand(in, step, i));
  for (int64_t half = around.size / 2; half > 0; half /= 2) {
    Walk even = run_walk(0, around.outer * half, 2 * around.inner, around.inner);
    Walk odd = even;
    odd.start = around.inner;
    for (int i = 0; i < count; i++) {
      pairs[i] = ref_take(in, partial[i], &even);
      pairs[count + i] = ref_take(in, partial[i], &odd);
      release(in, partial[i]);
    }
    if (!ref_combine(in, step, pairs, around.outer * half * around.inner, partial)) return false;
  }
  for (int i = 0; i < count; i++) give(in, step, i, partial[i]);
  return true;
}

// Doubles the length of finished runs: the last element of each even run is combined into every
// element of the run after it.
static bool extend_runs(Interpreter *in, const Step *step, Tensor **totals, int64_t run) {
  const Combining *plan = step->plan;
  AroundAxis around = plan->around;
  int64_t next = plan->reverse ? -around.inner : around.inner;
  int64_t first = plan->reverse ? (around.size - 1) * around.inner : 0;
  Walk later = {first + run * next,
                {4, {around.outer, around.size / (2 * run), run, around.inner}},
                {around.size * around.inner, 2 * run * next, next, 1}};
  Walk earlier = later;
  earlier.start -= next;
  earlier.strides[2] = 0;
  int count = step->operands.count;
  Tensor *pairs[2 * count];
  Tensor *combined[count];
  for (int i = 0; i < count; i++) {
    pairs[i] = ref_take(in, totals[i], &earlier);
    pairs[count + i] = ref_take(in, totals[i], &later);
  }
  if (!ref_combine(in, step, pairs, shape_elements(&later.shape), combined)) return false;
  for (int i = 0; i < count; i++) {
    ref_put(in, totals[i], &later, combined[i]);
    release(in, combined[i]);
  }
  return true;
}

static bool run_scan(Interpreter *in, const Step *step) {
  int count = step->operands.count;
  Tensor *totals[count];
  Walk all = run_walk(0, 1, 0, operand(in, step, 0)->count);
  for (int i = 0; i < count; i++) totals[i] = ref_take(in, operand(in, step, i), &all);
  for (int64_t run = 1; run < ((const Combining *)step->plan)->around.size; run *= 2)
    if (!extend_runs(in, step, totals, run)) return false;
  for (int i = 0; i < count; i++) give(in, step, i, totals[i]);
  return true;
}

// A tensor smaller than a pack is repeated to fill it.
static bool run_map(Interpreter *in, const Step *step) {
  int pack = ((const Combining *)step->plan)->pack;
  int64_t size = operand(in, step, 0)->count;
  int64_t lanes = ceil_div(size, pack);
  Tensor *arguments[step->operands.count * pack];
  Tensor *parts[step->results.count * pack + 1];
  for (int i = 0; i < step->operands.count * pack; i++) {
    Walk walk = run_walk(i % pack % size, lanes, pack, 1);
    arguments[i] = ref_take(in, operand(in, step, i / pack), &walk);
  }
  if (!ref_combine(in, step, arguments, lanes, parts)) return false;
  for (int i = 0; i < step->results.count; i++) {
    Tensor *result = new_tensor(in, size);
    for (int j = 0; j < pack; j++) {
      Walk walk = run_walk(j, lanes, pack, 1);
      if (j < size) ref_put(in, result, &walk, parts[i * pack + j]);
      release(in, parts[i * pack + j]);
    }
    give(in, step, i, result);
  }
  return true;
}

// NOLINTEND(clang-analyzer-security.ArrayBound, clang-analyzer-core.*)

static bool is_lanewise(const Body *body) {
  FOR_EACH (step, body->at[0].steps) {
    if (!step->run) continue;
    if (!step->is_lanewise || is_tensor(result_type(step->op, 0))) return false;
  }
  return true;
}

void ref_decode_combining(Decoder *decoder, Step *step) {
  Combining plan = {0};
  if (step->kind == OP_TT_MAP_ELEMENTWISE) {
    plan.pack = tt_map_elementwise_pack(step->op);
    if (is_power_of_two(plan.pack)) step->run = run_map;
  } else if (step->kind == OP_TT_REDUCE || step->kind == OP_TT_SCAN) {
    Shape shape = shape_of(operand_type(step->op, 0));
    plan.around = ref_around_axis(&shape, (int)attr_int_or(op_attr(step->op, "axis"), 0));
    plan.reverse = step->kind == OP_TT_SCAN && tt_scan_reverse(step->op);
    if (is_power_of_two(plan.around.size))
      step->run = step->kind == OP_TT_SCAN ? run_scan : run_reduce;
  }
  if (!step->run) return;
  plan.lanewise = is_lanewise(step->regions);
  step->plan = arena_copy(decoder->arena, &plan, 1, sizeof plan);
}
