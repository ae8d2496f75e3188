// cp.async. The bytes move at once, but the shadow treats them as owned by the copy until its lane
// has waited for its group, and from then on as that warp's write.
#include "exec/sim/access.h"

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
    if (!from) return false;
    memcpy(bytes, from, source_size);
  }
  Request write = {SPACE_SHARED, USE_COPY, size, size, bytes};
  uint32_t address = (uint32_t)step->in[DESTINATION][lane];
  uint8_t *to = sim_reach(step, &write, lane, address);
  if (!to) return false;
  memcpy(to, bytes, size);
  Warp *warp = step->warp;
  PUSH(step->program->arena, warp->copies,
       (Copy){address, size, lane, warp->committed_groups[lane]});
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

static bool run_commit(Step *step) {
  FOR_LANES (lane, step->lanes) step->warp->committed_groups[lane]++;
  return true;
}

// Lands the copies of all but each lane's `pending` newest groups.
static bool wait_for_groups(Step *step, uint32_t pending) {
  Warp *warp = step->warp;
  int kept = 0;
  FOR_EACH (copy, warp->copies) {
    if (!has_lane(step->lanes, copy->lane) ||
        warp->committed_groups[copy->lane] - copy->group <= pending) {
      warp->copies.at[kept++] = *copy;
      continue;
    }
    Request land = {SPACE_SHARED, USE_LAND, copy->size, copy->size, NULL};
    if (!sim_reach(step, &land, copy->lane, copy->address)) return false;
  }
  warp->copies.count = kept;
  return true;
}

static bool run_wait(Step *step) { return wait_for_groups(step, (uint32_t)step->in[0][0]); }
static bool run_wait_all(Step *step) { return run_commit(step) && wait_for_groups(step, 0); }

#define COPY(cache, sizes)                                                                         \
  FORM("cp async " cache COPY_WORDS, "s m " sizes " h", run_whole_copy, .since = {80, 70}),        \
      FORM("cp async " cache COPY_WORDS, "s m " sizes " u h", run_partial_copy,                    \
           .since = {80, 70}),                                                                     \
      FORM("cp async " cache COPY_WORDS, "s m " sizes " p h", run_copy_unless, .since = {80, 75})
#define COPY_WORDS " " SHARED_SPACE " global L2::cache_hint? " PREFETCH_SIZES "?"

const Form ptx_async_forms[] = {
    COPY("ca", "i=4,8,16"),
    COPY("cg", "i=16"),
    FORM("cp async commit_group", "", run_commit, .since = {80, 70}),
    FORM("cp async wait_group", "i", run_wait, .since = {80, 70}),
    FORM("cp async wait_all", "", run_wait_all, .since = {80, 70}),
    {0},
};
