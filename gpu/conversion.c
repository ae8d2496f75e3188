// A conversion permutes the roles of the element index's bits, so a plan is made bit by bit: where
// each one lies before (register, lane, warp or block) and where after.
//
//   before   registers: c0    lanes: c1 c2 r0 r1 r2    warps: r3
//   after    registers: r0    lanes: c1 c2 c0 r1 r2    warps: r3
//
// Here r3 stays in the warps, so shuffles do: c0 and r0 are exchanged through the third lane bit.
#include "gpu/conversion.h"

#include "utils/bits.h"

// TUNING: estimates, not measurements. Each exchange costs two selects for every register, so past
// two, shared memory is taken to be quicker. A barrier counts as this many issue slots.
enum { MAX_PROFITABLE_EXCHANGES = 2, BARRIER_COST = 32 };
// TUNING: an estimate too: a warp that is alone has nobody to wait for.
enum { LONE_WARP_BARRIER_COST = 8 };
// TUNING: an estimate too: a word that goes to another block, against one that stays.
enum { PEER_STORE_FACTOR = 4 };

static uint32_t lowest_bit(uint32_t bits) { return bits & -bits; }

// Finds the lane bit that will send a bit leaving registers: one that holds copies, else one whose
// own element bit is wanted in registers. The receiver's own position saves the shuffle.
static int choose_sender(uint32_t copying_lanes, uint32_t arriving_lanes, int receiver) {
  uint32_t candidates = arriving_lanes ? arriving_lanes : copying_lanes;
  if ((copying_lanes | arriving_lanes) >> receiver & 1) return receiver;
  return candidates ? trailing_zeros(candidates) : -1;
}

bool plan_shuffle(const Layout *from, const Layout *to, ShufflePlan *plan) {
  Bases holding = layout_team_warps(from), wanting = layout_team_warps(to);
  for (int i = 0; i < holding.count; i++)
    if (holding.at[i] && holding.at[i] != wanting.at[i]) return false;

  uint32_t held = bases_mask(&from->registers), wanted = bases_mask(&to->registers);
  uint32_t copying_lanes = layout_copy_mask(from) % WARP_SIZE;
  uint32_t arriving_lanes = bases_invert(&from->lanes, wanted);
  Bases receivers = layout_threads(to);
  *plan = (ShufflePlan){.staying = bases_within(&to->registers, held),
                        .arriving = bases_within(&to->registers, ~held)};
  for (int receiver = 0; receiver < receivers.count; receiver++) {
    uint32_t bit = receivers.at[receiver], source = bases_invert(&from->lanes, bit);
    if (bit & held) {
      int sender = receiver;
      if (receiver < LANE_BITS) {
        sender = choose_sender(copying_lanes, arriving_lanes, receiver);
        if (sender < 0) return false;
        source = 1U << sender;
        copying_lanes &= ~source;
        arriving_lanes &= ~source;
      }
      plan->exchanges[plan->exchange_count++] =
          (Exchange){bit, bases_apply(&from->lanes, source), sender, receiver};
    }
    bases_push(&plan->source_lane, source);
  }
  // Among copies that are left, any will do; the receiver's own may save the shuffle.
  for (int lane = 0; lane < LANE_BITS; lane++)
    plan->source_lane.at[lane] |= copying_lanes & 1U << lane;
  return true;
}

// A shuffle brings one word, and a load from shared memory four. Where each element goes to many
// threads there is little to store, so the loads save more than the barrier costs.
static bool spreads_many_copies(const Layout *from, const Layout *to) {
  int written = layout_register_count(from), read = layout_register_count(to);
  int barrier = from->warps.count ? BARRIER_COST : LONE_WARP_BARRIER_COST;
  return read >= 4 * written && written + read / 4 + barrier < read;
}

ConversionKind conversion_kind(const Layout *from, const Layout *to) {
  if (layout_same_threads(from, to)) return CONVERT_RENAME;
  ConversionKind through_memory = layout_same_blocks(from, to) ? CONVERT_SHARED : CONVERT_PEERS;
  ShufflePlan plan;
  if (!plan_shuffle(from, to, &plan)) return through_memory;
  int swaps = 0;
  for (int i = 0; i < plan.exchange_count; i++) swaps += plan.exchanges[i].arriving != 0;
  bool is_dear = swaps > MAX_PROFITABLE_EXCHANGES || spreads_many_copies(from, to);
  return is_dear && through_memory == CONVERT_SHARED ? CONVERT_SHARED : CONVERT_SHUFFLE;
}

// The element bits that vary within a block.
static uint32_t covered_bits(const Layout *layout) {
  return bases_mask(&layout->registers) | bases_mask(&layout->lanes) | bases_mask(&layout->warps);
}

// Takes high bits that are in registers on both sides first, as their rounds waste nothing; then
// the reader's registers, so that nothing is loaded twice; then any. The reader's first vector is
// cut last.
static Bases choose_rounds(const Layout *from, const Layout *to, int element_bytes, int needed) {
  int vector_bits =
      MIN(to->registers.count, floor_log2((uint64_t)(MAX_VECTOR_BYTES / element_bytes)));
  Bases beyond_vector = bases_slice(&to->registers, vector_bits, to->registers.count);
  uint32_t reader = bases_mask(&to->registers), spare = bases_mask(&beyond_vector);
  uint32_t writer = bases_mask(&from->registers);
  const uint32_t preferences[] = {spare & writer, spare & ~bases_mask(&from->lanes),
                                  reader & writer, reader, covered_bits(to)};
  Bases rounds = {0};
  for (int i = 0; i < COUNT_OF(preferences); i++)
    for (int bit = MAX_BASES - 1; bit >= 0 && rounds.count < needed; bit--)
      if ((preferences[i] & ~bases_mask(&rounds)) >> bit & 1) bases_push(&rounds, 1U << bit);
  return rounds;
}

// Appends the candidates that are new, up to a total of `limit`.
static void take(Bases *order, const Bases *candidates, int limit) {
  FOR_EACH (bit, *candidates)
    if (*bit && order->count < limit && bases_find(order, *bit) < 0) bases_push(order, *bit);
}

// The element bits that tell apart the addresses served in one pass over the banks, when `chunk`
// is contiguous: the lanes that remain, after the register that a transposed matrix starts with.
static Bases bits_served_together(const Layout *layout, const SharedLayout *unswizzled,
                                  const Bases *chunk, bool matrices) {
  SharedAccess access = plan_shared_access(layout, unswizzled, matrices);
  Bases served = {0};
  if (access.kind == ACCESS_MATRIX_TRANSPOSED)
    bases_push(&served, access.inner.at[unswizzled->element_bytes == 1]);
  int bytes = MAX(BANK_BYTES, unswizzled->element_bytes << access.inner.count);
  int lanes =
      access.kind == ACCESS_VECTOR ? floor_log2((uint64_t)(BANK_ROW_BYTES / bytes)) : LANE_BITS;
  for (int lane = 0; lane < lanes; lane++) bases_push(&served, layout->lanes.at[lane]);
  return bases_within(&served, ~bases_mask(chunk));
}

// Lays out `order` from the lowest offset bit up, and then every other bit of the layout.
static SharedLayout lay_out(Bases order, const Layout *layout, int element_bytes) {
  take(&order, &layout->lanes, MAX_BASES);
  take(&order, &layout->registers, MAX_BASES);
  take(&order, &layout->warps, MAX_BASES);
  take(&order, &layout->blocks, MAX_BASES);
  SharedLayout shared = {.offsets.count = MAX_BASES, .element_bytes = element_bytes};
  for (int i = 0; i < order.count; i++)
    shared.offsets.at[floor_log2(order.at[i])] = (uint32_t)element_bytes << i;
  return shared;
}

// The buffer starts with `chunk`. Above it the writer's lanes choose the bank, and each of the
// reader's that lies higher also flips a bank bit that the reader does not use otherwise.
static SharedLayout swizzle_around(const Bases *chunk, const Layout *from, const Layout *to,
                                   int element_bytes, const Target *target) {
  SharedLayout plain = lay_out(*chunk, from, element_bytes);
  Bases writing = bits_served_together(from, &plain, chunk, target_has(target, FEATURE_STMATRIX));
  Bases reading = bits_served_together(to, &plain, chunk, target_has(target, FEATURE_LDMATRIX));
  Bases order = *chunk;
  take(&order, &writing, MAX_BASES);
  take(&order, &reading, MAX_BASES);
  SharedLayout shared = lay_out(order, from, element_bytes);

  uint32_t chunk_bytes = (uint32_t)element_bytes << chunk->count;
  uint32_t free_banks = (BANK_ROW_BYTES - 1) & -MAX(chunk_bytes, BANK_BYTES);
  free_banks &= ~bases_apply(&shared.offsets, bases_mask(&reading));
  FOR_EACH (bit, reading) {
    uint32_t *offset = &shared.offsets.at[floor_log2(*bit)];
    if (*offset < BANK_ROW_BYTES) continue;
    *offset |= lowest_bit(free_banks);
    free_banks &= free_banks - 1;
  }
  return shared;
}

// What one side would like at the start of the buffer: a vector, or a row of a matrix.
static Bases preferred_chunk(const Layout *side, const Bases *common, int element_bytes,
                             AccessKind kind) {
  if (kind == ACCESS_MATRIX_TRANSPOSED) {
    Bases columns = {0}, lanes = bases_slice(&side->lanes, 2, LANE_BITS);
    take(&columns, common, element_bytes == 1);
    take(&columns, &lanes, MAX_BASES);
    return columns;
  }
  int widest = floor_log2((uint64_t)(MAX_VECTOR_BYTES / element_bytes));
  int in_registers = kind == ACCESS_VECTOR ? widest : widest - 2;
  Bases chunk = {0};
  take(&chunk, common, in_registers);
  take(&chunk, &side->registers, in_registers);
  if (kind == ACCESS_MATRIX) take(&chunk, &side->lanes, widest);
  return chunk;
}

int scratch_size(const Layout *to, int element_bytes, int budget_bytes) {
  int bits_that_fit = floor_log2((uint64_t)(budget_bytes / element_bytes));
  return element_bytes << MIN(count_ones(covered_bits(to)), bits_that_fit);
}

ScratchPlan plan_scratch(const Layout *from, const Layout *to, int element_bytes, int budget_bytes,
                         const Target *target) {
  ScratchPlan best = {.bytes = scratch_size(to, element_bytes, budget_bytes)};
  int bits_that_fit = floor_log2((uint64_t)(best.bytes / element_bytes));
  best.rounds =
      choose_rounds(from, to, element_bytes, count_ones(covered_bits(to)) - bits_that_fit);
  uint32_t elsewhere = bases_mask(&best.rounds) | bases_mask(&to->blocks);
  Layout writer = layout_without(*from, elsewhere), reader = layout_without(*to, elsewhere);
  Bases common = bases_within(&writer.registers, bases_mask(&reader.registers));

  Bases chunks[1 + 2 * (ACCESS_MATRIX_TRANSPOSED + 1)] = {0};
  int count = 0;
  take(&chunks[count++], &common, floor_log2((uint64_t)(MAX_VECTOR_BYTES / element_bytes)));
  // Ties go to the reader's matrices, which land in the registers that a dot wants.
  const AccessKind kinds[] = {ACCESS_MATRIX, ACCESS_MATRIX_TRANSPOSED, ACCESS_VECTOR};
  for (int side = 0; side < 2; side++)
    for (int i = 0; i < COUNT_OF(kinds); i++)
      chunks[count++] = preferred_chunk(side ? &writer : &reader, &common, element_bytes, kinds[i]);
  // A round that only some lanes take part in cannot use an instruction of the whole warp.
  bool stmatrix = target_has(target, FEATURE_STMATRIX) &&
                  !(bases_mask(&from->lanes) & bases_mask(&best.rounds));
  for (int i = 0; i < count; i++) {
    ScratchPlan plan = best;
    plan.shared = swizzle_around(&chunks[i], &writer, &reader, element_bytes, target);
    plan.store = plan_shared_access(&writer, &plan.shared, stmatrix);
    plan.load = plan_shared_access(&reader, &plan.shared, target_has(target, FEATURE_LDMATRIX));
    if (i == 0 || plan.store.cost + plan.load.cost < best.store.cost + best.load.cost) best = plan;
  }
  shared_follow_blocks(&best.shared, to);
  return best;
}

int64_t conversion_cost(const Layout *from, const Layout *to, int element_bytes) {
  int64_t written = ceil_div((int64_t)layout_register_count(from) * element_bytes, BANK_BYTES);
  int64_t read = ceil_div((int64_t)layout_register_count(to) * element_bytes, BANK_BYTES);
  switch (conversion_kind(from, to)) {
  case CONVERT_RENAME: return 0;
  case CONVERT_SHUFFLE: return written + 2 * read;
  case CONVERT_SHARED: return BARRIER_COST + 2 * (written + read);
  default: return CROSS_BLOCK_COST + 2 * (PEER_STORE_FACTOR * written + read);
  }
}
