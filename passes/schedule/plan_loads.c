// Which loads run ahead, and how far. A copy runs as far ahead as its ring allows. Any other load
// runs one iteration ahead of its user, if there are registers for it. So with three stages:
//
//   index = load(table + i)    lead 3, in registers
//   a = load(base + index)     lead 2, through a ring
//   scale = load(scales + i)   lead 1, in registers
//   sum += dot(a, b) * scale   lead 0
#include "analysis/global_memory.h"
#include "analysis/pressure.h"
#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "passes/schedule/arrays_apart.h"
#include "passes/schedule/plan.h"
#include "passes/schedule/running_ahead.h"
#include "utils/bits.h"

// Each link of a chain of dependent loads lengthens the prologue.
enum { MAX_LEAD_PAST_COPIES = 3 };

// The loop loads it for the next iteration as it is.
static bool is_ahead_already(Op op) {
  return op_kind(op) == OP_TT_LOAD && same(only_user(op_result(op, 0)), last_op(op_block(op)));
}

static LoopSlice dot_inputs(Arena *arena, Op loop) {
  LoopSlice inputs = slice_new(arena, loop);
  Ops ops = ops_under(arena, loop);
  FOR_EACH (op, ops) {
    if (!is_dot(*op)) continue;
    if (same(op_block(*op), inputs.body)) {
      for (int i = 0; i < operand_count(*op); i++)
        if (i != DOT_ACCUMULATOR) slice_add_value(&inputs, op_operand(*op, i));
    } else {
      slice_add_inputs(&inputs, op_ancestor_in(*op, inputs.body));
    }
  }
  return inputs;
}

// Copies do not count, since spread_small_loads can do away with them.
static bool is_small(Type type) {
  if (registers_for(type) <= FEW_REGISTERS) return true;
  int64_t threads = team_threads(encoding_team(encoding_of(type)));
  return element_count(type) * stored_bytes(type) <= threads * MAX_VECTOR_BYTES;
}

// The load and all that it needs; empty if any of that cannot run ahead.
static Ops early_slice(Arena *arena, Op loop, Op load) {
  LoopSlice inputs = slice_new(arena, loop);
  slice_add_inputs(&inputs, load);
  Ops ops = inputs.needed;
  FOR_EACH (op, ops)
    if (same(*op, load) || !can_run_ahead(arena, *op)) return (Ops){0};
  PUSH(arena, ops, load);
  return ops;
}

// The plan's `held` as a set, and the pairs that their test compares.
typedef struct Held {
  Map loads;
  int pairs;
} Held;

// Only if a test could clear them all.
static void hold_back(const Hazards *hazards, Plan *plan, Ops early, Held *held) {
  Ops loads = {0};
  int pairs = held->pairs;
  FOR_EACH (op, early) {
    if (set_has(&held->loads, op->ptr) || !obstacle_to(hazards, (Ops){op, 1})) continue;
    if (!can_be_tested(hazards, *op, &pairs)) return;
    PUSH(hazards->memory->arena, loads, *op);
  }
  held->pairs = pairs;
  FOR_EACH (load, loads) {
    set_add(&held->loads, load->ptr);
    PUSH(hazards->memory->arena, plan->held, *load);
  }
}

// Nobody asked for a recurrence to be pipelined, so there even an unlikely overlap counts.
Hazards planned_hazards(GlobalMemory *memory, const Plan *plan) {
  Hazards hazards = hazards_in(memory, plan->loop);
  hazards.aliasing = plan->is_recurrence ? ANY_TILES_MAY_ALIAS : SAME_TILES_MAY_ALIAS;
  return hazards;
}

void choose_loads(GlobalMemory *memory, Plan *plan, bool every_load) {
  Arena *arena = memory->arena;
  LoopSlice multiplied = dot_inputs(arena, plan->loop);
  Hazards hazards = planned_hazards(memory, plan);
  Held held = {.loads.arena = arena};
  FOR_OPS (op, multiplied.body) {
    if (!(is_plain_load(op) || is_tma_load(op)) || !op_is_used(op) || is_ahead_already(op))
      continue;
    bool is_tile = is_tma_load(op) || slice_has_op(&multiplied, op) || every_load;
    if (!is_tile && !is_small(result_type(op, 0))) continue;
    Ops early = early_slice(arena, plan->loop, op);
    const char *obstacle = early.count ? obstacle_to(&hazards, early) : NULL;
    if (early.count && !obstacle) PUSH(arena, plan->loads, op);
    if (!obstacle) continue;
    plan->obstacle = obstacle;
    // A small load is not worth a second version of the loop.
    if (is_tile && !exists(hazards.fence)) hold_back(&hazards, plan, early, &held);
  }
  if (!plan->obstacle && !plan->loads.count)
    plan->obstacle = "it has no load whose address can be computed early";
}

typedef struct Budget {
  Arena *arena;
  const Alignments *alignments;
  int64_t registers;
} Budget;

static bool takes_registers(Budget *budget, Op load) {
  int64_t needed = registers_in_flight(budget->alignments, load);
  if (needed > budget->registers) return false;
  budget->registers -= needed;
  return true;
}

// The slice has stopped at each of the `open` loads that it needs. Each either moves a layer
// further ahead, or stays and brings its own inputs into the slice.
static Ops move_loads_ahead(Budget *budget, LoopSlice *slice, Ops candidates, Map *open) {
  Ops moved = {0};
  Map settled = {.arena = budget->arena};
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    FOR_EACH (load, candidates) {
      if (!slice_has_op(slice, *load) || !set_add(&settled, load->ptr)) continue;
      if (takes_registers(budget, *load)) {
        PUSH(budget->arena, moved, *load);
      } else {
        map_put(open, load->ptr, NULL);
        slice_add_inputs(slice, *load);
        has_grown = true;
      }
    }
  }
  return moved;
}

static bool is_copied(const Plan *plan, Op load) {
  FOR_EACH (copy, plan->copies)
    if (same(copy->load, load)) return true;
  return false;
}

// The loop's own iteration moves only loads that are worth it. What those need is worth it too.
static Ops movable_loads(Arena *arena, const Plan *plan, int lead) {
  Ops loads = {0}, pool = plan->loads;
  if (lead >= plan->stages - 1 + MAX_LEAD_PAST_COPIES) return loads;
  if (lead > 0) {
    pool = (Ops){0};
    FOR_OPS (op, op_body(plan->loop, 0)) PUSH(arena, pool, op);
  }
  FOR_EACH (op, pool)
    if (is_plain_load(*op) && !is_ahead_already(*op) && !is_copied(plan, *op))
      PUSH(arena, loads, *op);
  return loads;
}

static void plan_layer(Budget *budget, Plan *plan, int lead) {
  Arena *arena = budget->arena;
  Layer *layer = &plan->layers[lead];
  Ops candidates = movable_loads(arena, plan, lead), roots = {0};
  Map *stops = NEW(arena, Map, 1);
  stops->arena = arena;
  FOR_EACH (load, candidates) set_add(stops, load->ptr);
  FOR_EACH (load, layer->loads) PUSH(arena, roots, *load);
  FOR_EACH (copy, plan->copies) {
    set_add(stops, copy->load.ptr);
    if (lead == plan->stages - 1) PUSH(arena, roots, copy->load);
  }
  layer->slice = slice_new(arena, plan->loop);
  layer->slice.stops = stops;
  if (lead == 0) slice_add_outcome(&layer->slice);
  FOR_EACH (root, roots) slice_add_inputs(&layer->slice, *root);
  plan->layers[lead + 1].loads = move_loads_ahead(budget, &layer->slice, candidates, stops);
  FOR_EACH (root, roots) slice_add_op(&layer->slice, *root);
  if (roots.count) plan->deepest = lead;
}

// A tile that is loaded element by element holds a register for each address all through the loop,
// and another for each element while it comes. The estimate of pressure counts neither.
static int64_t left_by_narrow_loads(const Budget *budget, const Plan *plan) {
  int64_t held = 0;
  FOR_OPS (op, op_body(plan->loop, 0)) {
    if (!is_plain_load(op) || is_copied(plan, op)) continue;
    int64_t in_flight = registers_in_flight(budget->alignments, op);
    if (in_flight > registers_for(result_type(op, 0))) held += in_flight;
  }
  return MAX(FEW_REGISTERS, tensor_registers_left(budget->arena, plan->loop) - held);
}

void plan_layers(Arena *arena, const Alignments *alignments, Plan *plan) {
  Budget budget = {arena, alignments, spare_registers(arena, plan->loop, FOR_LOADS_AHEAD)};
  budget.registers = MIN(budget.registers, left_by_narrow_loads(&budget, plan));
  FOR_OPS (op, op_body(plan->loop, 0))
    if (is_ahead_already(op)) budget.registers -= registers_in_flight(alignments, op);
  for (int lead = 0; lead < plan->stages + MAX_LEAD_PAST_COPIES; lead++)
    plan_layer(&budget, plan, lead);
}
