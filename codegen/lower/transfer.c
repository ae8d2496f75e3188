#include "codegen/lower/transfer.h"

#include "gpu/conversion.h"
#include "utils/bits.h"

static Values rename_registers(Emitter *e, const Transfer *transfer, Values registers) {
  Values renamed = values_new(e->b.arena, registers.count);
  for (int reg = 0; reg < renamed.count; reg++) {
    uint32_t element = bases_apply(&transfer->to.registers, (uint32_t)reg);
    renamed.at[reg] = registers.at[layout_register_of(&transfer->from, element)];
  }
  return renamed;
}

// Inside a warp. Registers that stay together are packed into a group of words, and the groups are
// numbered by the element bits that leave registers, or later by those that arrive.

typedef struct Groups {
  Bases bits;
  Values *words;
} Groups;

static Groups gather_groups(Emitter *e, const Layout *from, const ShufflePlan *plan,
                            Values registers) {
  Groups groups = {bases_within(&from->registers, ~bases_mask(&plan->staying))};
  groups.words = NEW(e->b.arena, Values, 1 << groups.bits.count);
  Values members = values_new(e->b.arena, 1 << plan->staying.count);
  for (uint32_t group = 0; group < 1U << groups.bits.count; group++) {
    for (int i = 0; i < members.count; i++) {
      uint32_t element =
          bases_apply(&groups.bits, group) | bases_apply(&plan->staying, (uint32_t)i);
      members.at[i] = registers.at[layout_register_of(from, element)];
    }
    groups.words[group] = emit_repack(e, members, e->i32);
  }
  return groups;
}

// In the threads with `thread_bit` set, swaps the groups that differ only in `element_bit`.
static void swap_groups(Emitter *e, Groups *groups, uint32_t element_bit, int thread_bit) {
  Value keeps = emit_bits_equal(e, emit_thread_id(e), 1U << thread_bit, 0);
  uint32_t step = bases_invert(&groups->bits, element_bit);
  for (uint32_t group = 0; group < 1U << groups->bits.count; group++) {
    if (group & step) continue;
    Values low = groups->words[group], high = groups->words[group | step];
    for (int i = 0; i < low.count; i++) {
      Value first = low.at[i];
      low.at[i] = emit_select(e, keeps, first, high.at[i]);
      high.at[i] = emit_select(e, keeps, high.at[i], first);
    }
  }
}

static bool reads_own_lane(const Bases *source_lane) {
  for (int bit = 0; bit < source_lane->count; bit++)
    if (source_lane->at[bit] != (1U << bit) % WARP_SIZE) return false;
  return true;
}

static Groups shuffle_groups(Emitter *e, const Layout *from, const ShufflePlan *plan,
                             const Groups *sent) {
  Groups received = {plan->arriving, NEW(e->b.arena, Values, 1 << plan->arriving.count)};
  Value source = emit_linear_map(e, &plan->source_lane, emit_thread_id(e));
  for (uint32_t group = 0; group < 1U << received.bits.count; group++) {
    uint32_t arriving = bases_apply(&received.bits, group), leaving = 0;
    for (int i = 0; i < plan->exchange_count; i++)
      if (plan->exchanges[i].arriving & arriving) leaving |= plan->exchanges[i].leaving;
    Values words = sent->words[bases_invert(&sent->bits, leaving)];
    Value lane = emit_xor(e, source, emit_i32(e, bases_invert(&from->lanes, arriving)));
    received.words[group] = group == 0 && reads_own_lane(&plan->source_lane)
                                ? words
                                : emit_shuffle(e, NVVM_SHUFFLE_INDEX, words, lane);
  }
  return received;
}

static Values shuffle_registers(Emitter *e, const Transfer *transfer, Values registers) {
  ShufflePlan plan;
  plan_shuffle(&transfer->from, &transfer->to, &plan);
  Groups sent = gather_groups(e, &transfer->from, &plan, registers);
  for (int i = 0; i < plan.exchange_count; i++)
    swap_groups(e, &sent, plan.exchanges[i].leaving, plan.exchanges[i].sender);
  Groups received = shuffle_groups(e, &transfer->from, &plan, &sent);
  for (int i = 0; i < plan.exchange_count; i++)
    if (plan.exchanges[i].arriving)
      swap_groups(e, &received, plan.exchanges[i].arriving, plan.exchanges[i].receiver);

  Values result = values_new(e->b.arena, layout_register_count(&transfer->to));
  for (uint32_t group = 0; group < 1U << received.bits.count; group++) {
    Values members = emit_repack(e, received.words[group], type_of(registers.at[0]));
    for (uint32_t i = 0; i < 1U << plan.staying.count; i++) {
      uint32_t element = bases_apply(&received.bits, group) | bases_apply(&plan.staying, i);
      result.at[layout_register_of(&transfer->to, element)] = members.at[i];
    }
  }
  return result;
}

// Through shared memory. Each tensor has its own part of the scratch, and its own rounds. In a
// cluster, each block's scratch gets the elements that the block is to have.

typedef struct Passenger {
  SharedView view;
  Bases rounds;
  Values arrived;
} Passenger;

static bool round_of(const Passenger *passenger, uint32_t index, Round *round) {
  *round = (Round){bases_mask(&passenger->rounds), bases_apply(&passenger->rounds, index)};
  // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): a count is not negative
  return index < 1U << passenger->rounds.count;
}

static void start_later_round(Emitter *e, const MemorySpace *space) {
  Op end_of_last = last_op(e->b.block);
  emit_barrier_for(e, space);
  PUSH(e->b.arena, e->rounds.later_starts, op_next(end_of_last));
}

static void transfer_through_shared(Emitter *e, const Transfer *transfer, Op op, Values *tensors,
                                    int count) {
  Passenger *passengers = NEW(e->b.arena, Passenger, count);
  int64_t offset = 0;
  int round_bits = 0;
  for (int i = 0; i < count; i++) {
    ScratchPlan plan =
        plan_scratch(&transfer->from, &transfer->to, packed_bits(type_of(tensors[i].at[0])) / 8,
                     transfer_budget(op, count), e->target);
    passengers[i] = (Passenger){allocated_view(e, op, offset, &plan.shared), plan.rounds,
                                values_new(e->b.arena, layout_register_count(&transfer->to))};
    passengers[i].view.from_owners = transfer->from_owners;
    offset += round_up(plan.bytes, BANK_ROW_BYTES);
    round_bits = MAX(round_bits, plan.rounds.count);
  }
  const MemorySpace *space = stored_space(e, &passengers[0].view, &transfer->from);
  emit_peer_barrier(e, space);
  e->rounds = (Rounds){0};
  for (uint32_t index = 0; index < 1U << round_bits; index++) {
    Round round;
    if (index > 0) start_later_round(e, space);
    for (int i = 0; i < count; i++)
      if (round_of(&passengers[i], index, &round))
        store_round(e, &passengers[i].view, &transfer->from, tensors[i], round);
    emit_barrier_for(e, space);
    for (int i = 0; i < count; i++)
      if (round_of(&passengers[i], index, &round))
        load_round(e, &passengers[i].view, &transfer->to, type_of(tensors[i].at[0]),
                   passengers[i].arrived, round);
  }
  for (int i = 0; i < count; i++) tensors[i] = passengers[i].arrived;
  if (count == 1) e->rounds.last_read = emitted_last_effect(e, last_op(e->b.block));
}

void emit_transfer(Emitter *e, const Transfer *transfer, Op op, Values *tensors, int count) {
  if (transfer->through_shared) {
    transfer_through_shared(e, transfer, op, tensors, count);
    return;
  }
  bool renames = layout_same_threads(&transfer->from, &transfer->to);
  for (int i = 0; i < count; i++)
    tensors[i] = renames ? rename_registers(e, transfer, tensors[i])
                         : shuffle_registers(e, transfer, tensors[i]);
}

Values shuffle_from_owners(Emitter *e, const Layout *layout, Values registers) {
  uint32_t owner_lanes = ~layout_copy_mask(layout) % WARP_SIZE;
  if (owner_lanes == WARP_SIZE - 1) return registers;
  return emit_shuffle(e, NVVM_SHUFFLE_INDEX, registers,
                      emit_mask(e, emit_thread_id(e), owner_lanes));
}
