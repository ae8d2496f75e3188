// mbarriers. Their state is kept beside shared memory, whose 8 bytes hold only a mark that shows
// whether they have been initialized and left alone since.
#include "exec/sim/mbarrier.h"

#include "exec/sim/queue.h"
#include "exec/sim/sightings.h"

enum { MBARRIER_BYTES = 8, MAX_COUNT = (1 << 20) - 1 };
static const uint8_t LIVE_MARK[MBARRIER_BYTES] = "barrier", DEAD_MARK[MBARRIER_BYTES] = {0};

static Mbarrier *mbarrier_at(Program *program, uint32_t offset) {
  FOR_EACH (mbarrier, program->mbarriers)
    if (mbarrier->offset == offset) return mbarrier;
  return NULL;
}

// Null after a fault.
static uint8_t *reach(Step *step, unsigned lane, Space space, uint64_t address,
                      const uint8_t *mark) {
  if (space == SPACE_GENERIC && space_at(address) != SPACE_SHARED) {
    fault_set(fault_of(step), FAULT_INVALID, "an mbarrier at 0x%llx is not in shared memory",
              (unsigned long long)address);
    return NULL;
  }
  Request request = {space, mark ? USE_WRITE : USE_ATOMIC, MBARRIER_BYTES, MBARRIER_BYTES, mark};
  uint8_t *bytes = sim_reach(step, &request, lane, address);
  if (bytes && mark) memcpy(bytes, mark, MBARRIER_BYTES);
  return bytes;
}

// Null after a fault.
static Mbarrier *find(Step *step, unsigned lane, Space space, uint64_t address) {
  const uint8_t *bytes = reach(step, lane, space, address, NULL);
  if (!bytes) return NULL;
  Mbarrier *mbarrier = mbarrier_at(step->program, shared_offset(step, bytes));
  if (mbarrier && memcmp(bytes, LIVE_MARK, MBARRIER_BYTES) == 0) return mbarrier;
  fault_set(fault_of(step), FAULT_UNINITIALIZED,
            "shared address 0x%x holds no mbarrier: it was never initialized, or was overwritten",
            (uint32_t)(address & low_mask(RANK_SHIFT)));
  return NULL;
}

static Mbarrier *operand_of(Step *step, unsigned lane) {
  return find(step, lane, step->instruction->space, step->in[0][lane]);
}

static bool run_init(Step *step) {
  Program *program = step->program;
  FOR_LANES (lane, step->lanes) {
    uint32_t count = (uint32_t)step->in[1][lane];
    if (count < 1 || count > MAX_COUNT)
      return fault_set(fault_of(step), FAULT_INVALID, "an mbarrier cannot count %u arrivals",
                       count);
    const uint8_t *bytes =
        reach(step, lane, step->instruction->space, step->in[0][lane], LIVE_MARK);
    if (!bytes) return false;
    Mbarrier fresh = {.offset = shared_offset(step, bytes), .expected = count, .pending = count};
    Mbarrier *old = mbarrier_at(program, fresh.offset);
    if (old) *old = fresh;
    else PUSH(program->arena, program->mbarriers, fresh);
  }
  return true;
}

static bool run_invalidate(Step *step) {
  FOR_LANES (lane, step->lanes)
    if (!reach(step, lane, step->instruction->space, step->in[0][lane], DEAD_MARK)) return false;
  return true;
}

static void complete_if_due(Program *program, Mbarrier *mbarrier) {
  if (mbarrier->pending > 0 || mbarrier->pending_bytes != 0) return;
  mbarrier->pending = mbarrier->expected;
  mbarrier->phases.completed++;
  clocks_join(program->clocks, &mbarrier->phases.released, &mbarrier->phases.arrivals);
  sim_wake(program);
}

static bool count_arrivals(Step *step, Mbarrier *mbarrier, int agent, unsigned lane,
                           uint32_t count) {
  mbarrier->pending -= count;
  if (mbarrier->pending < 0)
    return fault_set(fault_of(step), FAULT_INVALID,
                     "thread %d arrives at an mbarrier whose phase has all its %lld arrivals",
                     thread_of(step, lane), (long long)mbarrier->expected);
  clocks_arrive(step->program->clocks, agent, &mbarrier->phases.arrivals);
  next_touch(step);
  complete_if_due(step->program, mbarrier);
  return true;
}

// The state that an arrival returns is the number of its phase.
static bool arrive(Step *step, bool expects_bytes) {
  FOR_LANES (lane, step->lanes) {
    Mbarrier *mbarrier = operand_of(step, lane);
    if (!mbarrier) return false;
    uint32_t operand = step->instruction->source_count > 1 ? (uint32_t)step->in[1][lane] : 1;
    if (expects_bytes) mbarrier->pending_bytes += operand;
    step->out[0][lane] = mbarrier->phases.completed;
    if (!count_arrivals(step, mbarrier, step->warp->index, lane, expects_bytes ? 1 : operand))
      return false;
  }
  return true;
}

bool mbarrier_arrive_for(Step *step, int agent, unsigned lane, uint32_t address) {
  Mbarrier *mbarrier = find(step, lane, SPACE_SHARED, address);
  if (!mbarrier) return false;
  clocks_arrive(step->program->clocks, step->warp->index, &mbarrier->phases.arrivals);
  return count_arrivals(step, mbarrier, agent, lane, 1);
}

static bool run_arrive(Step *step) { return arrive(step, false); }
static bool run_arrive_expecting(Step *step) { return arrive(step, true); }

// The lanes' copies, committed or not, land here and so before the arrival.
static bool arrive_for_copies(Step *step, int arrivals) {
  queue_commit(step, QUEUE_COPIES);
  if (!queue_wait(step, QUEUE_COPIES, 0)) return false;
  FOR_LANES (lane, step->lanes) step->warp->queues[QUEUE_COPIES].committed[lane]--;
  next_touch(step);
  FOR_LANES (lane, step->lanes) {
    Mbarrier *mbarrier = operand_of(step, lane);
    if (!mbarrier) return false;
    mbarrier->pending -= arrivals;
    clocks_arrive(step->program->clocks, step->warp->index, &mbarrier->phases.arrivals);
    next_touch(step);
    complete_if_due(step->program, mbarrier);
  }
  return true;
}

// Without .noinc, an arrival first raises the number that the phase needs.
static bool run_copies_hold(Step *step) { return arrive_for_copies(step, 0); }
static bool run_copies_arrive(Step *step) { return arrive_for_copies(step, 1); }

static bool add_bytes(Step *step, int64_t sign) {
  FOR_LANES (lane, step->lanes) {
    Mbarrier *mbarrier = operand_of(step, lane);
    if (!mbarrier) return false;
    mbarrier->pending_bytes += sign * (uint32_t)step->in[1][lane];
    complete_if_due(step->program, mbarrier);
  }
  return true;
}

static bool run_expect(Step *step) { return add_bytes(step, 1); }
static bool run_complete(Step *step) { return add_bytes(step, -1); }

bool mbarrier_complete_copy(Step *step, unsigned lane, uint32_t address, const uint8_t *bytes,
                            uint32_t size, uint32_t moved) {
  Program *program = step->program;
  next_touch(step);
  Mbarrier *mbarrier = find(step, lane, SPACE_SHARED, address);
  if (!mbarrier) return false;
  next_touch(step);
  PUSH(program->arena, program->bulk_loads,
       (BulkLoad){shared_offset(step, bytes), size, step->warp->index, mbarrier->offset,
                  mbarrier->phases.completed});
  sightings_link(program->sightings, mbarrier);
  mbarrier->pending_bytes -= moved;
  complete_if_due(program, mbarrier);
  return true;
}

// Orders the warp after the phases that are complete, and lands their copies.
static bool acquire(Step *step, Mbarrier *mbarrier) {
  Program *program = step->program;
  int kept = 0;
  FOR_EACH (load, program->bulk_loads) {
    if (load->mbarrier != mbarrier->offset || load->phase >= mbarrier->phases.completed) {
      program->bulk_loads.at[kept++] = *load;
      continue;
    }
    clocks_complete_bulk(program->clocks, &mbarrier->phases.released);
    next_touch(step);
    Hold hold = {.offset = load->offset, .size = load->size};
    if (!sim_release(step, load->warp, USE_LAND_BULK, hold)) return false;
  }
  program->bulk_loads.count = kept;
  sightings_see_loads(step, mbarrier);
  clocks_leave(program->clocks, step->warp->index, 1, &mbarrier->phases.released);
  next_touch(step);
  return true;
}

// A state and a parity both name a phase by their lowest bit. A warp that fails the same test
// twice, with no phase completed in between, sleeps until one is.
static bool run_test(Step *step) {
  Warp *warp = step->warp;
  const Mbarrier *acquired = NULL;
  LaneMask passed = 0;
  FOR_LANES (lane, step->lanes) {
    Mbarrier *mbarrier = operand_of(step, lane);
    if (!mbarrier) return false;
    if ((mbarrier->phases.completed ^ step->in[1][lane]) % 2 == 0) continue;
    if (mbarrier != acquired && !acquire(step, mbarrier)) return false;
    acquired = mbarrier;
    passed |= 1U << lane;
  }
  if (!passed && warp->failed_wait == step->instruction) {
    sim_sleep(step);
    return true;
  }
  FOR_LANES (lane, step->lanes) step->out[0][lane] = has_lane(passed, lane);
  warp->failed_wait = passed ? NULL : step->instruction;
  return true;
}

#define OWN " " SHARED_SPACE "? b64"
#define MBARRIER(words, operands, run, sm, ptx)                                                    \
  FORM("mbarrier " words, operands, run, .since = {sm, ptx}, .traits = FORM_JUMPS | FORM_UNPROXIED)
// An order and a scope come together or not at all.
#define ORDERED(words, order, space, operands, run, sm, ptx)                                       \
  MBARRIER(words space, operands, run, sm, ptx),                                                   \
      MBARRIER(words " " order " cta|cluster" space, operands, run, sm, 80),                       \
      MBARRIER(words " relaxed cta|cluster" space, operands, run, 90, 86)
#define ANY " " CLUSTER_SPACE "? b64"

const Form ptx_mbarrier_forms[] = {
    MBARRIER("init" OWN, "m u", run_init, 80, 70),
    MBARRIER("inval" OWN, "m", run_invalidate, 80, 70),
    ORDERED("arrive", "release", ANY, "=q m", run_arrive, 80, 70),
    ORDERED("arrive", "release", ANY, "=q m u", run_arrive, 90, 78),
    MBARRIER("arrive noComplete" OWN, "=q m u", run_arrive, 80, 70),
    ORDERED("arrive expect_tx", "release", ANY, "=q m u", run_arrive_expecting, 90, 80),
    ORDERED("expect_tx", "relaxed", ANY, "m u", run_expect, 90, 80),
    ORDERED("complete_tx", "relaxed", ANY, "m u", run_complete, 90, 80),
    ORDERED("test_wait", "acquire", OWN, "=p m q", run_test, 80, 70),
    ORDERED("test_wait parity", "acquire", OWN, "=p m u", run_test, 80, 71),
    ORDERED("try_wait", "acquire", OWN, "=p m q u?", run_test, 90, 78),
    ORDERED("try_wait parity", "acquire", OWN, "=p m u u?", run_test, 90, 78),
    FORM("cp async mbarrier arrive" OWN, "m", run_copies_hold, .since = {80, 70}),
    FORM("cp async mbarrier arrive noinc" OWN, "m", run_copies_arrive, .since = {80, 70}),
    FORM("fence release sync_restrict::shared::cta cluster", "", sim_do_nothing, .since = {90, 86}),
    FORM("fence mbarrier_init release cluster", "", sim_do_nothing, .since = {90, 80}),
    {0},
};
