// Splits a loop that has a producer into two that run at once. Each ring gets two mbarriers a slot:
//
//   ttg.warp_specialize
//   default {                            partition0 {
//     for i {                              for i {
//       wait for full[slot]                  wait for empty[slot]
//       use the slot                         start the copies, which signal full[slot]
//       each warp arrives at empty[slot]
//     }                                    }
//   }                                    }
//
// Both loops keep their schedules, without the rings, and are then expanded like any other. Those
// of a flattened loop keep their place in the rings from run to run, so the producer fills the
// slots for the next tile while the consumers are in the epilogue of this one.
#include "analysis/global_memory.h"
#include "analysis/scratch.h"
#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/tma_format.h"
#include "passes/schedule/expansion.h"
#include "passes/schedule/multiplier.h"
#include "passes/tma/tma_copies.h"

// The producer's loops

static Op copy_loop(Copier *c, Builder *b, const LoopSlice *slice) {
  Op loop = block_parent(slice->body), inner = block_parent(c->production->fills.body);
  Values arguments = {0}, operands = {0}, next = {0};
  PUSH(b->arena, arguments, block_argument(slice->body, 0));
  Values bounds = VALUES(scf_for_lower_bound(loop), scf_for_upper_bound(loop), scf_for_step(loop));
  FOR_EACH (bound, bounds) PUSH(b->arena, operands, mapped(&c->values, *bound));
  CarriedValues carried = loop_carried_values(b->arena, loop);
  FOR_EACH (value, carried) {
    if (!slice_has_argument(slice, value->argument)) continue;
    PUSH(b->arena, arguments, value->argument);
    PUSH(b->arena, operands, mapped(&c->values, value->initial));
    PUSH(b->arena, next, value->next);
  }
  b->loc = op_loc(loop);
  Op copy = build_like(b, loop, types_of(b->arena, next), operands);
  Block body = append_block(op_region(copy, 0), types_of(b->arena, arguments), b->loc);
  map_values(&c->values, arguments, block_arguments(b->arena, body));

  Builder inside = builder_at_end(b->arena, body, b->loc);
  FOR_OPS (op, slice->body)
    if (same(op, inner)) copy_loop(c, &inside, &c->production->fills);
    else if (slice_has_op(slice, op))
      map_put(&c->ops, op.ptr, clone_op(&inside, op, &c->values).ptr);
  build_scf_yield(&inside, mapped_values(&c->values, next));
  map_put(&c->ops, loop.ptr, copy.ptr);
  return copy;
}

Copier copy_production(Builder *b, const Production *production, Op fork) {
  Copier c = {production, {.arena = b->arena}, {.arena = b->arena}};
  map_values(&c.values, op_operands(b->arena, fork), block_arguments(b->arena, b->block));
  FOR_EACH (op, production->repeated) clone_op(b, *op, &c.values);
  copy_loop(&c, b, exists(production->outer.body) ? &production->outer : &production->fills);
  return c;
}

static void change_warps(Arena *arena, Op op, int warps) {
  Attr constant = op_kind(op) == OP_ARITH_CONSTANT ? uniform_constant(op_result(op, 0)) : NO_ATTR;
  Values values = op_results(arena, op);
  if (op_kind(op) == OP_SCF_FOR)
    values = values_concat(arena, values, block_arguments(arena, op_body(op, 0)));
  FOR_EACH (value, values) set_type(*value, with_warps(type_of(*value), warps));
  if (exists(constant)) op_set_attr(op, "value", attr_splat(result_type(op, 0), constant));
}

// Its ring's ops as the producer has them.
static Handover in_producer(Arena *arena, const Copier *c, const Handover *handover) {
  Handover copy = *handover;
  copy.full = mapped(&c->values, handover->full);
  copy.empty = mapped(&c->values, handover->empty);
  copy.ring.acquire = copy_of(c, handover->ring.acquire);
  copy.ring.commit = copy_of(c, handover->ring.commit);
  copy.ring.stores = (Ops){0};
  FOR_EACH (store, handover->ring.stores) PUSH(arena, copy.ring.stores, copy_of(c, *store));
  return copy;
}

static void build_producer(const Schedule *schedule, const Production *production, Op fork,
                           Handovers handovers, const Map *contiguities) {
  Arena *arena = schedule->arena;
  Loc loc = op_loc(schedule->loop);
  Builder b = builder_at_end(arena, append_block(op_region(fork, 1), (Types){0}, loc), loc);
  Op holder = build_op(&b, (OpSpec){op_kind_name(OP_TTG_WARP_SPECIALIZE_PARTITIONS), .regions = 1});
  Values captures = op_operands(arena, fork);
  b = builder_at_end(arena, append_block(op_region(holder, 0), types_of(arena, captures), loc),
                     loc);
  Copier c = copy_production(&b, production, fork);

  Handovers own = {0};
  Map own_contiguities = {.arena = arena};
  bool has_groups = false;
  FOR_EACH (handover, handovers) {
    PUSH(arena, own, in_producer(arena, &c, handover));
    has_groups |= handover->ring.has_groups;
    FOR_EACH (store, handover->ring.stores)
      map_put(&own_contiguities, copy_of(&c, load_behind(*store)).ptr,
              map_get(contiguities, load_behind(*store).ptr));
  }
  fill_rings(arena, copy_of(&c, schedule->loop), own, &own_contiguities);
  if (has_groups) {
    build_ttg_async_commit_group(&b, token_type(b.context), (Values){0});
    build_ttg_async_wait(&b, token_type(b.context), (Values){0}, 0);
  }
  build_ttg_warp_return(&b);
  Ops ops = ops_under(arena, holder);
  FOR_EACH (op, ops) change_warps(arena, *op, partition_num_warps(holder, 0));
}

// The consumers' region

static bool is_used_only_in(Op op, Op fork) {
  for (int i = 0; i < result_count(op); i++)
    FOR_USES (use, op_result(op, i))
      if (!exists(op_ancestor_in(use_op(use), op_body(fork, 0)))) return false;
  return true;
}

// A dot must stay with the reads of its operands, or it could not take them from their buffers.
static bool can_enter_region(Op op) {
  if (is_dot(op)) return false;
  if (op_kind(op) == OP_TTG_LOCAL_ALLOC) return operand_count(op) == 1;
  return op_kind(op) == OP_TT_LOAD ||
         (op_has_no_effects(op) && !region_count(op) && !scratch_bytes(op));
}

// What only the consumers need, such as attention's queries, they load while the first slots fill.
static void take_in_openings(Op fork) {
  for (Op op = op_previous(fork), earlier; exists(op); op = earlier) {
    earlier = op_previous(op);
    bool only_prepares = op_kind(op) == OP_TTG_LOCAL_ALLOC || op_kind(op) == OP_TTNG_INIT_BARRIER;
    if (!only_prepares && op_may_write_memory(op)) return;
    if (can_enter_region(op) && op_kind(op) != OP_ARITH_CONSTANT && is_used_only_in(op, fork))
      move_before(op, first_op(op_body(fork, 0)));
  }
}

static Op build_fork(Builder *b, Op loop, Op extent, Values captures) {
  int32_t warps = (int32_t)attr_int_or(op_attr(loop, PRODUCER_WARPS_ATTRIBUTE), 1);
  int32_t registers = (int32_t)attr_int_or(op_attr(loop, PRODUCER_REGISTERS_ATTRIBUTE), 0);
  Values results = {0};
  for (int i = 0; i < result_count(extent); i++)
    if (is_used(op_result(extent, i))) PUSH(b->arena, results, op_result(extent, i));
  Op fork = build_ttg_warp_specialize(b, types_of(b->arena, results), captures,
                                      attr_i32_array(b->context, &warps, 1));
  if (registers)
    ttg_warp_specialize_set_requested_registers(fork, attr_i32_array(b->context, &registers, 1));
  for (int i = 0; i < results.count; i++) replace_uses(results.at[i], op_result(fork, i));
  Builder inside =
      builder_at_end(b->arena, append_block(op_region(fork, 0), (Types){0}, b->loc), b->loc);
  move_before(extent, build_ttg_warp_yield(&inside, results));
  return fork;
}

static Op split_off_producer(const Schedule *schedule, const Map *contiguities) {
  Arena *arena = schedule->arena;
  Op loop = schedule->loop;
  FOR_EACH (op, schedule->text) set_timing(*op, timing_in(schedule, *op));
  Production production = schedule_production(schedule);
  Builder before = builder_before(arena, production.extent);
  Handovers handovers = build_handovers(&before, schedule);
  Values captures = production.captures;
  FOR_EACH (handover, handovers)
    captures = values_concat(arena, captures, VALUES(handover->full, handover->empty));

  Op fork = build_fork(&before, loop, production.extent, captures);
  op_set_attr(loop, PRODUCER_WARPS_ATTRIBUTE, NO_ATTR);
  op_set_attr(loop, PRODUCER_REGISTERS_ATTRIBUTE, NO_ATTR);
  build_producer(schedule, &production, fork, handovers, contiguities);
  empty_rings(schedule, handovers);
  split_off_multiplier(arena, fork, schedule->body, handovers);
  Builder after = builder_after(arena, fork);
  FOR_EACH (handover, handovers) {
    build_inval_mbarriers(&after, handover->full);
    build_inval_mbarriers(&after, handover->empty);
  }
  return fork;
}

bool split_off_producers(const PassRun *run, Ops loops, const Map *contiguities) {
  Ops split = {0}, forks = {0};
  FOR_EACH (loop, loops)
    if (has_producer(*loop)) PUSH(run->arena, split, *loop);
  FOR_EACH (loop, split) {
    Schedule schedule;
    if (!read_schedule(run->arena, *loop, &schedule)) return false;
    PUSH(run->arena, forks, split_off_producer(&schedule, contiguities));
  }
  if (forks.count) erase_dead_ops(run->arena, run->module);
  FOR_EACH (fork, forks) take_in_openings(*fork);
  return true;
}
