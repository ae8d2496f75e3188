#include "exec/sim/sightings.h"

typedef struct {
  uint32_t copy;
  uint64_t phase;
  int previous; // of the same mbarrier, counting from 1
} Load;

typedef struct {
  uint32_t copy;
  int warp;
  uint32_t lane, group;
} Store;

struct Sightings {
  Arena *arena;
  int warps;
  VEC(uint32_t) times; // by copy and then by warp, on that warp's clock; 0 if it has not seen it
  VEC(Load) loads;
  VEC(Store) stores; // that have not been waited for
};

Sightings *sightings_create(Arena *arena, const Grid *grid) {
  Sightings *sightings = NEW(arena, Sightings, 1);
  *sightings = (Sightings){arena, warp_total(grid)};
  return sightings;
}

void sightings_reset(Sightings *sightings) {
  sightings->times.count = sightings->loads.count = sightings->stores.count = 0;
}

static void start_copy(Sightings *sightings) {
  for (int warp = 0; warp < sightings->warps; warp++) PUSH(sightings->arena, sightings->times, 0);
}

uint32_t sightings_current(const Sightings *sightings) {
  return (uint32_t)(sightings->times.count / sightings->warps - 1);
}

void sightings_start_load(Step *step) { start_copy(step->program->sightings); }

void sightings_start_store(Step *step, unsigned lane) {
  Sightings *sightings = step->program->sightings;
  start_copy(sightings);
  PUSH(sightings->arena, sightings->stores,
       (Store){sightings_current(sightings), step->warp->index, lane,
               step->warp->queues[QUEUE_BULK_STORES].committed[lane]});
}

void sightings_link(Sightings *sightings, Mbarrier *mbarrier) {
  uint32_t copy = sightings_current(sightings);
  if (mbarrier->last_load && sightings->loads.at[mbarrier->last_load - 1].copy == copy) return;
  PUSH(sightings->arena, sightings->loads,
       (Load){copy, mbarrier->phases.completed, mbarrier->last_load});
  mbarrier->last_load = sightings->loads.count;
}

static uint32_t *times_of(const Sightings *sightings, uint32_t copy) {
  return &sightings->times.at[(size_t)copy * (size_t)sightings->warps];
}

// False if the warp had seen it before.
static bool see(const Step *step, uint32_t copy) {
  int warp = step->warp->index;
  uint32_t *time = &times_of(step->program->sightings, copy)[warp];
  if (*time) return false;
  *time = clocks_time(step->program->clocks, warp, warp);
  return true;
}

void sightings_see_loads(Step *step, const Mbarrier *mbarrier) {
  for (int number = mbarrier->last_load; number;) {
    const Load *load = &step->program->sightings->loads.at[number - 1];
    if (load->phase < mbarrier->phases.completed && !see(step, load->copy)) return;
    number = load->previous;
  }
}

void sightings_see_stores(Step *step, uint32_t pending) {
  Sightings *sightings = step->program->sightings;
  const uint32_t *committed = step->warp->queues[QUEUE_BULK_STORES].committed;
  int kept = 0;
  FOR_EACH (store, sightings->stores) {
    bool is_covered = store->warp == step->warp->index && has_lane(step->lanes, store->lane) &&
                      committed[store->lane] - store->group > pending;
    if (is_covered) see(step, store->copy);
    else sightings->stores.at[kept++] = *store;
  }
  sightings->stores.count = kept;
}

bool sightings_show_end(const Step *step, uint32_t copy) {
  const Program *program = step->program;
  const uint32_t *times = times_of(program->sightings, copy);
  for (int warp = 0; warp < program->sightings->warps; warp++)
    if (times[warp] && times[warp] <= clocks_time(program->clocks, step->warp->index, warp))
      return true;
  return false;
}
