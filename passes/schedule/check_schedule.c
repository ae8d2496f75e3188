// A schedule may come from anyone's hand. It is taken only if the loop is sure to compute what its
// text says, and otherwise refused at the op that is to blame.
#include "analysis/global_memory.h"
#include "dialects/tt/scaled_dot.h"
#include "ir/rewrite.h"
#include "passes/dot/tile_buffers.h"
#include "passes/schedule/multiplier.h"
#include "passes/schedule/running_ahead.h"
#include "passes/schedule/schedule.h"
#include "passes/schedule/wgmma.h"
#include "utils/bits.h"

static int stage_of(const Schedule *schedule, Op op) { return timing_in(schedule, op).stage; }

static bool check_precedes(const Schedule *schedule, Op first, Op op, const char *role) {
  if (runs_before(schedule, first, op, 0)) return true;
  Timing own = timing_in(schedule, op), other = timing_in(schedule, first);
  return op_error(op, "is scheduled at stage %d, order %d, before the %s %s, at stage %d, order %d",
                  own.stage, own.order, op_name(first), role, other.stage, other.order);
}

// Values

// The op that makes a carried value, through any others that it passes; null if none does.
static Op maker_of(const Schedule *schedule, Value argument) {
  for (int hops = argument_count(schedule->body); hops > 0 && value_index(argument) > 0; hops--) {
    argument = carried_as(argument).next;
    if (!same(value_block(argument), schedule->body)) break;
    if (exists(defining_op(argument))) return defining_op(argument);
  }
  return NO_OP;
}

static bool check_input(const Schedule *schedule, Op op, Value input) {
  if (!same(value_block(input), schedule->body)) return true;
  if (exists(defining_op(input)))
    return check_precedes(schedule, defining_op(input), op, "whose result it needs");
  Op maker = lead_of(schedule, op) > 0 ? maker_of(schedule, input) : NO_OP;
  return !exists(maker) || stage_of(schedule, maker) <= stage_of(schedule, op) ||
         op_error(op, "is scheduled at stage %d, but needs a carried value that a %s makes at %d",
                  stage_of(schedule, op), op_name(maker), stage_of(schedule, maker));
}

// Stages

static bool is_dot_wait(Op op) { return op_kind(op) == OP_TTNG_WARP_GROUP_DOT_WAIT; }

// Whether the wait's result is only carried on, and the next trip gets to it after the wait.
static bool precedes_next_users(const Schedule *schedule, Op wait) {
  if (!same(only_user(op_result(wait, 0)), last_op(schedule->body))) return false;
  FOR_USES (use, block_argument(schedule->body, use_index(first_use(op_result(wait, 0))) + 1)) {
    Op user = op_ancestor_in(use_op(use), schedule->body);
    if (op_is_terminator(user) || !runs_before(schedule, wait, user, 1)) return false;
  }
  return true;
}

// A wait that comes before its dot in a trip waits for all dots, so others may run meanwhile.
static bool check_deferred_wait(const PassRun *run, const Schedule *schedule, Op wait) {
  Op dot = defining_op(op_operand(wait, 0));
  bool is_own = lead_of(schedule, wait) == -1 && operand_count(wait) == 1 && is_dot(dot) &&
                same(op_block(dot), schedule->body) && same(only_user(op_result(dot, 0)), wait);
  bool comes_first = is_own && position_of(schedule, wait) < position_of(schedule, dot);
  if (!is_own || !(comes_first ? precedes_next_users(schedule, wait)
                               : accumulator_position(dot_addend(dot), op_result(wait, 0)) >= 0))
    return op_error(wait, "may be after the last stage only by one, and only if the loop just "
                          "accumulates with its tt.dot, or next uses the sum after this wait");
  FOR_EACH (op, schedule->text)
    if (!ring_of(schedule, *op) && !same(*op, dot) && !same(*op, wait) &&
        !(comes_first && (is_dot_wait(*op) || is_dot(*op))) &&
        disturbs_running_dot(schedule->arena, *op, run->target))
      return op_error(wait, "leaves its dot running across a %s", op_name(*op));
  return true;
}

static bool is_load(Op op) { return is_plain_load(op) || is_tma_load(op); }

static bool check_stage(const PassRun *run, const Schedule *schedule, const Hazards *hazards,
                        Op op) {
  int lead = lead_of(schedule, op);
  bool is_of_ring = ring_of(schedule, op);
  if (is_dot_wait(op) && is_dot(defining_op(op_operand(op, 0))) &&
      ttng_warp_group_dot_wait_pendings(op))
    return op_error(op, "needs pendings = 0 in a schedule, where its stage says what it waits for");
  if (lead < 0) return is_of_ring || check_deferred_wait(run, schedule, op);
  if (lead > 0 && !is_of_ring && !can_run_ahead(schedule->arena, op))
    return op_error(op,
                    "cannot run for an iteration that may never come, so it needs the last "
                    "stage, %d",
                    schedule->last_stage);
  const char *obstacle =
      is_load(op) && (lead > 0 || is_of_ring) ? obstacle_to(hazards, (Ops){&op, 1}) : NULL;
  return !obstacle || op_error(op, "cannot run ahead of its loop: %s", obstacle);
}

// Only a ring's own rules bind the reads of its slots.
static bool reads_slot(Op op) {
  return op_kind(op) == OP_TTG_LOCAL_LOAD &&
         exists(defined_by(before_views(ttg_local_load_src(op)), OP_TTG_RING_WAIT));
}

static bool can_go_anywhere(const Schedule *schedule, Op op) {
  if (ring_of(schedule, op) || lead_of(schedule, op) != 0 || reads_slot(op)) return true;
  return op_has_no_effects(op) && op_is_speculatable(op);
}

// In the last stage, an op that writes keeps its place among all that have effects. A wait only
// keeps them from passing its dot, which may still be reading.
static bool check_effects_keep_order(const Schedule *schedule) {
  Op last_writer = NO_OP, last_of_all = NO_OP;
  FOR_EACH (op, schedule->text) {
    if (can_go_anywhere(schedule, *op)) continue;
    bool writes = op_may_write_memory(*op) && !is_dot_wait(*op);
    Op earlier = writes ? last_of_all : last_writer;
    if (exists(earlier) && !check_precedes(schedule, earlier, *op, "that it follows in the text"))
      return false;
    if (writes) last_writer = *op;
    if (!exists(last_of_all) || runs_before(schedule, last_of_all, *op, 0)) last_of_all = *op;
  }
  return true;
}

// Rings

static bool check_read(const Schedule *schedule, const Ring *ring, Op reader) {
  Op holder = op_ancestor_in(reader, schedule->body);
  if (!op_is_before(holder, ring->release))
    return op_error(reader, "reads a slot after its ttg.ring_release");
  return check_precedes(schedule, holder, ring->release, "that still reads its slot");
}

// A dot that is waited for may read its operands' slots until then.
static bool check_waits_after(const Schedule *schedule, const Ring *ring, Op read) {
  FOR_USES (use, op_result(read, 0)) {
    Op wait = is_dot(use_op(use)) ? only_user(op_result(use_op(use), 0)) : NO_OP;
    if (is_dot_wait(wait) && !check_read(schedule, ring, wait)) return false;
  }
  return true;
}

static bool check_readers(const Schedule *schedule, const Ring *ring, Value view) {
  FOR_USES (use, view) {
    Op user = use_op(use);
    bool is_fine = is_tile_view(user) ? check_readers(schedule, ring, op_result(user, 0))
                   : op_kind(user) == OP_TTG_LOCAL_LOAD
                       ? check_read(schedule, ring, user) && check_waits_after(schedule, ring, user)
                       : op_error(user, "uses a ring's slot, which only ttg.local_load may read");
    if (!is_fine) return false;
  }
  return true;
}

static bool check_fill(const Schedule *schedule, const Ring *ring, Op store) {
  int stage = stage_of(schedule, ring->acquire);
  Op parts[] = {load_behind(store), store, ring->commit};
  for (int i = stands_for_copy(store) ? 0 : 1; i < COUNT_OF(parts); i++)
    if (stage_of(schedule, parts[i]) != stage)
      return op_error(parts[i], "needs the stage of its ttg.ring_acquire, %d", stage);
  return check_precedes(schedule, store, ring->commit, "that fills its slot");
}

// Until a copy is waited for, it could still see what its own iteration goes on to store.
static bool check_stores_follow(const Schedule *schedule, const Ring *ring) {
  FOR_OPS (op, schedule->body)
    if (may_write_global_memory_within(op) &&
        !check_precedes(schedule, ring->wait, op, "whose copies it could overtake"))
      return false;
  return true;
}

static bool check_ring(const PassRun *run, const Schedule *schedule, const Ring *ring) {
  FOR_EACH (store, ring->stores)
    if (!check_fill(schedule, ring, *store)) return false;
  if (!check_precedes(schedule, ring->commit, ring->wait, "that it waits for") ||
      !check_precedes(schedule, ring->wait, ring->release, "of its slot") ||
      !check_stores_follow(schedule, ring))
    return false;
  for (int i = 0; i < result_count(ring->wait); i++)
    if (!check_readers(schedule, ring, op_result(ring->wait, i))) return false;
  if (!runs_before(schedule, ring->release, ring->acquire, ring->depth))
    return op_error(ring->acquire,
                    "is scheduled at stage %d, when none of its ring's %d slots is free, since "
                    "they are released at stage %d",
                    stage_of(schedule, ring->acquire), ring->depth,
                    stage_of(schedule, ring->release));
  if (ring->tma_bytes && lead_of(schedule, ring->wait) > 0)
    return op_error(ring->wait, "waits for TMA, so it needs the last stage, %d",
                    schedule->last_stage);
  return !ring->tma_bytes || target_has(run->target, FEATURE_TMA) ||
         op_error(ring->acquire, "is filled by TMA, which needs sm_90");
}

static bool check_flattening(GlobalMemory *memory, const Schedule *schedule) {
  if (!exists(op_attr(schedule->loop, FLATTENED_ATTRIBUTE))) return true;
  LoopSlice fills = ring_fills(schedule);
  const char *obstacle =
      schedule->rings.count ? obstacle_to_flattening(memory, &fills) : "it has no ring";
  FOR_EACH (ring, schedule->rings)
    if (lead_of(schedule, (*ring)->acquire) == 0) obstacle = "a ring is filled in the last stage";
  return !obstacle || op_error(schedule->loop, "cannot be flattened: %s", obstacle);
}

// Producers

static const char *obstacle_in_rings(const Schedule *schedule) {
  if (!schedule->rings.count) return "it has no ring";
  int lead = lead_of(schedule, schedule->rings.at[0]->acquire);
  FOR_EACH (ring, schedule->rings) {
    if ((*ring)->depth < 2) return "a ring has only one slot";
    if (lead < 1 || lead_of(schedule, (*ring)->acquire) != lead)
      return "its rings are not all filled in one stage before the last";
    if (lead_of(schedule, (*ring)->wait) != 0 || lead_of(schedule, (*ring)->release) < -1)
      return "a ring is not waited for in the last stage, and released by the one after";
  }
  return NULL;
}

// Expanding a loop around it would change what the producer needs.
static const char *obstacle_in_nest(Arena *arena, Op loop, Op extent) {
  for (Op outer = op_parent(loop); exists(outer); outer = op_parent(outer))
    if (is_scheduled(outer)) return "a loop around it has a schedule";
  Ops ops = ops_under(arena, extent);
  FOR_EACH (op, ops)
    if (has_producer(*op) && !same(*op, loop)) return "another loop of its nest has one";
  return NULL;
}

static bool check_producer(const PassRun *run, GlobalMemory *memory, const Schedule *schedule) {
  Op loop = schedule->loop;
  if (!has_producer(loop)) return true;
  int warps = (int)attr_int_or(op_attr(loop, PRODUCER_WARPS_ATTRIBUTE), 0);
  if (!is_power_of_two(warps) || !target_has(run->target, FEATURE_TMA))
    return op_error(loop, "can have a producer only from sm_90 on, of a power of two of warps");
  Production production = schedule_production(schedule);
  Map copied = {.arena = schedule->arena};
  FOR_EACH (ring, schedule->rings)
    FOR_EACH (store, (*ring)->stores)
      if (stands_for_copy(*store)) set_add(&copied, load_behind(*store).ptr);
  const char *obstacle = obstacle_in_rings(schedule);
  if (!obstacle) obstacle = obstacle_in_nest(schedule->arena, loop, production.extent);
  KernelTraits traits = kernel_traits(schedule->arena, run->module);
  if (!obstacle) obstacle = obstacle_in_kernel(&traits, loop);
  if (!obstacle) obstacle = obstacle_to_producer(memory, &production, &copied, warps);
  return !obstacle || op_error(loop, "cannot have a producer: %s", obstacle);
}

bool check_schedule(const PassRun *run, GlobalMemory *memory, const Schedule *schedule) {
  Hazards hazards = hazards_in(memory, schedule->loop);
  FOR_EACH (op, schedule->text) {
    Values inputs = inputs_of(schedule->arena, *op);
    FOR_EACH (input, inputs)
      if (!check_input(schedule, *op, *input)) return false;
  }
  FOR_EACH (op, schedule->text)
    if (!check_stage(run, schedule, &hazards, *op)) return false;
  FOR_EACH (ring, schedule->rings)
    if (!check_ring(run, schedule, *ring)) return false;
  return check_effects_keep_order(schedule) && check_flattening(memory, schedule) &&
         check_producer(run, memory, schedule) && check_multiplier(run, memory, schedule);
}
