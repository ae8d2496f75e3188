// cp.async. The bytes move at once, but the shadow treats them as owned by the copy until its lane
// has waited for its group, and from then on as that warp's write.
#include "exec/sim/queue.h"
#include "exec/sim/races.h"

enum { MAX_COPY_BYTES = 16, DESTINATION = 0, SOURCE = 1, COPY_SIZE = 2, SOURCE_SIZE = 3 };

// Copies `source_size` bytes, and fills the rest with zeros.
static bool start_copy(Step *step, unsigned lane, uint32_t source_size) {
  uint32_t size = (uint32_t)step->in[COPY_SIZE][lane];
  if (source_size > size)
    return fault_set(fault_of(step), FAULT_INVALID,
                     "thread %d gives a copy of %u bytes a source of %u", thread_of(step, lane),
                     size, source_size);
  uint8_t bytes[MAX_COPY_BYTES] = {0};
  if (source_size > 0) {
    Request read = {SPACE_GLOBAL, USE_READ, source_size, size, NULL};
    const uint8_t *from = sim_reach(step, &read, lane, step->in[SOURCE][lane]);
    if (!from || !sim_watch(step, &read, lane, step->in[SOURCE][lane], from)) return false;
    memcpy(bytes, from, source_size);
  }
  Request write = {SPACE_SHARED, USE_COPY, size, size, bytes};
  uint32_t address = (uint32_t)step->in[DESTINATION][lane];
  uint8_t *to = sim_reach(step, &write, lane, address);
  if (!to) return false;
  memcpy(to, bytes, size);
  queue_hold(step, QUEUE_COPIES, lane, to, size);
  return true;
}

static bool run_whole_copy(Step *step) {
  FOR_LANES (lane, step->lanes)
    if (!start_copy(step, lane, (uint32_t)step->in[COPY_SIZE][lane])) return false;
  return true;
}

static bool run_partial_copy(Step *step) {
  FOR_LANES (lane, step->lanes)
    if (!start_copy(step, lane, (uint32_t)step->in[SOURCE_SIZE][lane])) return false;
  return true;
}

static bool run_copy_unless(Step *step) {
  FOR_LANES (lane, step->lanes) {
    bool ignores_source = step->in[SOURCE_SIZE][lane] & 1;
    if (!start_copy(step, lane, ignores_source ? 0 : (uint32_t)step->in[COPY_SIZE][lane]))
      return false;
  }
  return true;
}

bool queue_wait(Step *step, QueueKind kind, uint32_t pending) {
  Queue *queue = &step->warp->queues[kind];
  Use use = kind == QUEUE_COPIES || kind == QUEUE_TENSOR_STORES ? USE_LAND : USE_RETURN;
  int kept = 0;
  uint32_t ticket = 0;
  FOR_EACH (hold, queue->holds) {
    if (!has_lane(step->lanes, hold->lane) ||
        queue->committed[hold->lane] - hold->group <= pending) {
      queue->holds.at[kept++] = *hold;
      continue;
    }
    if (hold->ticket != ticket) next_touch(step);
    ticket = hold->ticket;
    if (!sim_release(step, step->warp->index, use, *hold)) return false;
  }
  queue->holds.count = kept;
  return true;
}

static bool run_commit(Step *step) { return queue_commit(step, QUEUE_COPIES); }
static bool run_wait(Step *step) {
  return queue_wait(step, QUEUE_COPIES, (uint32_t)step->in[0][0]);
}
static bool run_wait_all(Step *step) {
  return run_commit(step) && queue_wait(step, QUEUE_COPIES, 0);
}

#define COPY(cache, sizes)                                                                         \
  FORM("cp async " cache COPY_WORDS, "s g " sizes " h", run_whole_copy, .since = {80, 70}),        \
      FORM("cp async " cache COPY_WORDS, "s g " sizes " u h", run_partial_copy,                    \
           .since = {80, 70}),                                                                     \
      FORM("cp async " cache COPY_WORDS, "s g " sizes " p h", run_copy_unless, .since = {80, 75})
#define COPY_WORDS " " SHARED_SPACE " global L2::cache_hint? " PREFETCH_SIZES "?"

const Form ptx_async_forms[] = {
    COPY("ca", "i=4,8,16"),
    COPY("cg", "i=16"),
    FORM("cp async commit_group", "", run_commit, .since = {80, 70}),
    FORM("cp async wait_group", "i", run_wait, .since = {80, 70}),
    FORM("cp async wait_all", "", run_wait_all, .since = {80, 70}),
    {0},
};
