// Gives a loop's multiplier a partition. For a persistent matmul, whose sums have two slots:
//
//   default {                        partition1 {
//     for tile {                       for tile {
//                                        wait for sums_empty[s]
//                                        for k {
//                                          wait for full[slot]
//                                          tc_gen5_mma ..., sums[s]
//                                          commit to empty[slot]
//                                        }
//       wait for sums_full[s]            commit to sums_full[s]
//       load sums[s]                   }
//       arrive at sums_empty[s]      }
//       the epilogue
//     }
//   }
//
// The multiplier never waits for a product, since the tensor cores themselves give the slots on.
#include "passes/schedule/multiplier.h"

#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/module.h"
#include "dialects/ttng/products.h"
#include "passes/loops.h"
#include "passes/schedule/count_runs.h"
#include "passes/schedule/expansion.h"
#include "passes/tma/tma_copies.h"
#include "passes/tmem/keep_sums.h"
#include "passes/tmem/products_of_dots.h"

// TUNING: the least that setmaxnreg gives. Descriptors are computed in uniform registers.
enum { MULTIPLIER_REGISTERS = 24 };

// The ring through which one dot's sums pass.
typedef struct Sums {
  Op dot;
  Type slot;
  int slots;
  bool is_for_whole_run; // Else each iteration has a slot.
  Value buffer, full, empty;
} Sums;
typedef VEC(Sums) AllSums;

static Sums build_sums(Arena *arena, Op fork, Op dot) {
  Builder b = builder_before(arena, fork), after = builder_after(arena, fork);
  b.loc = after.loc = op_loc(dot);
  Sums sums = {dot, sums_buffer_type(result_type(dot, 0)),
               (int)attr_int_or(op_attr(dot, SUM_SLOTS_ATTRIBUTE), 1), position_of_sums(dot) >= 0};
  MemDesc all = memdesc_of(sums.slot);
  all.alloc_shape = all.shape = shape_insert(all.shape, 0, sums.slots);
  sums.buffer = build_tmem_buffer(&b, memdesc_type(&all), NO_VALUE);
  sums.full = build_mbarriers(&b, sums.slots);
  sums.empty = build_mbarriers(&b, sums.slots);
  build_init_mbarriers(&b, sums.full, 1);
  build_init_mbarriers(&b, sums.empty, module_num_warps(dot));
  build_inval_mbarriers(&after, sums.full);
  build_inval_mbarriers(&after, sums.empty);
  return sums;
}

// The fork

static Attr appended(Arena *arena, Attr numbers, int32_t last) {
  int count = attr_length(numbers);
  int32_t *all = NEW(arena, int32_t, count + 1);
  for (int i = 0; i < count; i++) all[i] = (int32_t)attr_int_item(numbers, i);
  all[count] = last;
  return attr_i32_array(mlirAttributeGetContext(numbers), all, count + 1);
}

// Every partition is handed all of the fork's operands.
static void capture(Arena *arena, Op fork, Values values) {
  Block producer = op_body(first_op(op_body(fork, 1)), 0);
  FOR_EACH (value, values) {
    if (op_uses(fork, *value)) continue;
    set_operands(fork, values_concat(arena, op_operands(arena, fork), VALUES(*value)));
    mlirBlockAddArgument(producer, type_of(*value), op_loc(fork));
  }
}

static Block add_partition(Arena *arena, Op fork) {
  ttg_warp_specialize_set_partition_num_warps(
      fork, appended(arena, ttg_warp_specialize_partition_num_warps(fork), 1));
  if (exists(ttg_warp_specialize_requested_registers(fork)))
    ttg_warp_specialize_set_requested_registers(
        fork, appended(arena, ttg_warp_specialize_requested_registers(fork), MULTIPLIER_REGISTERS));
  Op before = first_op(op_body(fork, 1));
  Builder b = builder_before(arena, before);
  Op holder = build_op(&b, (OpSpec){op_name(before), .regions = 2});
  mlirRegionTakeBody(op_region(holder, 0), op_region(before, 0));
  erase_op(before);
  return append_block(op_region(holder, 1), types_of(arena, op_operands(arena, fork)), b.loc);
}

// The multiplier

typedef struct Multiplier {
  Arena *arena;
  Copier copier;
  Block body; // Of its own loop.
} Multiplier;

static Value own(const Multiplier *m, Value value) { return mapped(&m->copier.values, value); }

static Value build_own_mbarrier(const Multiplier *m, Builder *b, Value mbarriers, Value slot) {
  return build_mbarrier(b, own(m, mbarriers), slot);
}

// The first op after the dot that the multiplier has a copy of: at the latest, a ring's release.
static Op place_of_product(const Multiplier *m, Op dot) {
  while (!exists(copy_of(&m->copier, dot))) dot = op_next(dot);
  return copy_of(&m->copier, dot);
}

static void build_product(const Multiplier *m, const Sums *sums) {
  Op dot = sums->dot, place = place_of_product(m, dot);
  Builder b = builder_before(m->arena, place);
  b.loc = op_loc(dot);
  Type i1 = int_type(b.context, 1);
  Value adds = sums->is_for_whole_run ? build_is_later_trip(&b, block_parent(m->body))
                                      : build_int(&b, i1, false);
  // The slot is taken and handed on around the product, or around its loop.
  Builder first = builder_before(m->arena, sums->is_for_whole_run ? block_parent(m->body) : place);
  Op marker = defining_op(build_i32(&first, 0));
  Turn turn = count_runs(m->arena, marker, sums->slots, 1);
  first = builder_after(m->arena, marker);
  build_mbarrier_wait(&first, build_own_mbarrier(m, &first, sums->empty, turn.slot), turn.phase);
  Value slot = build_ttg_memdesc_index(&first, sums->slot, own(m, sums->buffer), turn.slot);

  Values factors = mapped_values(&m->copier.values, factors_of(m->arena, dot));
  Op product = build_product_for(&b, dot, factors, slot, adds);
  op_set_attr(product, "is_async", attr_unit(b.context));
  Builder last = builder_after(m->arena, sums->is_for_whole_run ? op_parent(product) : product);
  build_ttng_tc_gen5_commit(&last, build_own_mbarrier(m, &last, sums->full, turn.slot), NO_VALUE);
}

static void empty_ring(const Multiplier *m, const Handover *handover) {
  Op wait = copy_of(&m->copier, handover->ring.wait);
  Op release = copy_of(&m->copier, handover->ring.release);
  Turn turn = count_runs(m->arena, wait, handover->ring.depth, 0);
  Builder b = builder_before(m->arena, wait);
  build_mbarrier_wait(&b, build_own_mbarrier(m, &b, handover->full, turn.slot), turn.phase);
  for (int i = 0; i < result_count(wait); i++)
    replace_uses(op_result(wait, i), build_slot_view(&b, op_result(wait, i), turn.slot));
  b = builder_before(m->arena, release);
  build_ttng_tc_gen5_commit(&b, build_own_mbarrier(m, &b, handover->empty, turn.slot), NO_VALUE);
  erase_op(wait);
  erase_op(release);
}

// All that it runs but the products. The fork captures what both need.
static Production plan_multiplier(Arena *arena, Op fork, Block body, Rings rings, AllSums all) {
  Op loop = block_parent(body);
  LoopSlice slice = slice_new(arena, loop);
  FOR_EACH (ring, rings) {
    slice_add_op(&slice, (*ring)->wait);
    slice_add_op(&slice, (*ring)->release);
  }
  FOR_EACH (sums, all) {
    capture(arena, fork, VALUES(sums->buffer, sums->full, sums->empty));
    Values factors = factors_of(arena, sums->dot);
    FOR_EACH (factor, factors)
      if (value_is_defined_inside(*factor, loop)) slice_add_value(&slice, *factor);
      else capture(arena, fork, VALUES(*factor));
  }
  Production production = production_of(arena, slice, op_kind(op_parent(loop)) == OP_SCF_FOR);
  capture(arena, fork, production.captures);
  return production;
}

static void build_multiplier(Arena *arena, Op fork, const Production *production, AllSums all,
                             Handovers handovers) {
  Builder b = builder_at_end(arena, add_partition(arena, fork), op_loc(fork));
  Multiplier m = {arena, copy_production(&b, production, fork)};
  build_ttg_warp_return(&b);
  m.body = op_body(copy_of(&m.copier, block_parent(production->fills.body)), 0);
  FOR_OPS (op, m.body) clear_timing(op);
  FOR_EACH (sums, all) build_product(&m, sums);
  FOR_EACH (handover, handovers)
    if (handover->is_for_multiplier) empty_ring(&m, handover);
}

// The consumers

// Before `place`. Returns the load.
static Op receive_sums(Arena *arena, const Sums *sums, Op place) {
  Turn turn = count_runs(arena, place, sums->slots, 0);
  Builder b = builder_before(arena, place);
  b.loc = op_loc(sums->dot);
  build_mbarrier_wait(&b, build_mbarrier(&b, sums->full, turn.slot), turn.phase);
  Value slot = build_ttg_memdesc_index(&b, sums->slot, sums->buffer, turn.slot);
  Op load = build_ttng_tmem_load(&b, TYPES(result_type(sums->dot, 0)), slot, NO_VALUE);
  Op arrive = build_warps_arrive(&b, build_mbarrier(&b, sums->empty, turn.slot), NO_VALUE);
  op_set_attr(arrive, RETURNS_SUMS_ATTRIBUTE, attr_unit(b.context));
  return load;
}

static void replace_dot(Op dot, Value sum) {
  Op wait = only_user(op_result(dot, 0));
  if (op_kind(wait) == OP_TTNG_WARP_GROUP_DOT_WAIT && operand_count(wait) == 1)
    replace_op(wait, VALUES(sum));
  replace_op(dot, VALUES(sum));
}

static void consume_each_iteration(Arena *arena, const Sums *sums) {
  Op dot = sums->dot, load = receive_sums(arena, sums, dot);
  for (Op op = op_previous(dot); exists(op) && !has_timing(op); op = op_previous(op))
    set_timing(op, timing_of(dot));
  replace_dot(dot, op_result(load, 0));
}

static void consume_whole_run(Arena *arena, const Sums *sums) {
  Op dot = sums->dot, load = receive_sums(arena, sums, op_next(op_parent(dot)));
  Carried carried = carried_as(dot_addend(dot));
  store_zeros_unless_run(arena, op_parent(dot), carried.initial, ttng_tmem_load_src(load), load);
  replace_uses(carried.result, op_result(load, 0));
  replace_dot(dot, carried.argument);
}

static void erase_with_users(Op op) {
  for (int i = 0; i < result_count(op); i++)
    while (is_used(op_result(op, i))) erase_with_users(use_op(first_use(op_result(op, i))));
  erase_op(op);
}

void split_off_multiplier(Arena *arena, Op fork, Block body, Handovers handovers) {
  AllSums all = {0};
  FOR_OPS (op, body)
    if (is_multiplied_apart(op)) PUSH(arena, all, build_sums(arena, fork, op));
  Rings rings = {0};
  FOR_EACH (handover, handovers)
    if (handover->is_for_multiplier) PUSH(arena, rings, &handover->ring);
  if (!rings.count) return;
  Production production = plan_multiplier(arena, fork, body, rings, all);
  build_multiplier(arena, fork, &production, all, handovers);

  FOR_EACH (sums, all)
    (sums->is_for_whole_run ? consume_whole_run : consume_each_iteration)(arena, sums);
  FOR_EACH (ring, rings) {
    erase_with_users((*ring)->wait);
    erase_op((*ring)->release);
  }
  rebuild_loop(arena, block_parent(body), (CarriedValues){0});
}
