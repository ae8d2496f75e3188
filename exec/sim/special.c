// Special registers. Clusters lie along x, there is one multiprocessor, and clocks
// count the program's steps, so that a run can be repeated.
#include "exec/sim/machine.h"

typedef enum {
  THREAD_ID,
  THREAD_COUNT,
  BLOCK_ID,
  BLOCK_COUNT,
  RANK,
  RANK_COUNT,
  PROGRAM_ID,
  PROGRAM_COUNT,
  LANE_ID,
  WARP_ID,
  WARP_COUNT,
  LANES_RELATED, // those whose id stands in the detail's relation to this one
  STEP_COUNT,
  DYNAMIC_SHARED_BYTES,
  TOTAL_SHARED_BYTES,
  FIXED, // the detail is the value
} Quantity;

#define EACH_AXIS(name, quantity, ...)                                                             \
  {name ".x", quantity, 0, __VA_ARGS__}, {name ".y", quantity, 1, __VA_ARGS__}, {                  \
    name ".z", quantity, 2, __VA_ARGS__                                                            \
  }

static const struct {
  const char *name;
  Quantity quantity;
  unsigned detail; // an axis, unless the quantity says otherwise
  Since since;
} SPECIALS[] = {
    EACH_AXIS("%tid", THREAD_ID, {0}),
    EACH_AXIS("%ntid", THREAD_COUNT, {0}),
    EACH_AXIS("%ctaid", BLOCK_ID, {0}),
    EACH_AXIS("%nctaid", BLOCK_COUNT, {0}),
    EACH_AXIS("%clusterid", PROGRAM_ID, {90, 78}),
    EACH_AXIS("%nclusterid", PROGRAM_COUNT, {90, 78}),
    EACH_AXIS("%cluster_ctaid", RANK, {90, 78}),
    EACH_AXIS("%cluster_nctaid", RANK_COUNT, {90, 78}),
    {"%cluster_ctarank", RANK, 0, {90, 78}},
    {"%cluster_nctarank", RANK_COUNT, 0, {90, 78}},
    {"%laneid", LANE_ID, 0, {0}},
    {"%warpid", WARP_ID, 0, {0}},
    {"%nwarpid", WARP_COUNT, 0, {0}},
    {"%smid", FIXED, 0, {0}},
    {"%nsmid", FIXED, 1, {0}},
    {"%gridid", FIXED, 0, {0}},
    {"%lanemask_eq", LANES_RELATED, EQUAL, {0}},
    {"%lanemask_lt", LANES_RELATED, LESS, {0}},
    {"%lanemask_le", LANES_RELATED, LESS | EQUAL, {0}},
    {"%lanemask_gt", LANES_RELATED, GREATER, {0}},
    {"%lanemask_ge", LANES_RELATED, GREATER | EQUAL, {0}},
    {"%clock", STEP_COUNT, 0, {0}},
    {"%clock_hi", FIXED, 0, {0}},
    {"%clock64", STEP_COUNT, 0, {0}},
    {"%globaltimer", STEP_COUNT, 0, {0}},
    {"%globaltimer_lo", STEP_COUNT, 0, {0}},
    {"%globaltimer_hi", FIXED, 0, {0}},
    {"%dynamic_smem_size", DYNAMIC_SHARED_BYTES, 0, {0}},
    {"%total_smem_size", TOTAL_SHARED_BYTES, 0, {0}},
};

int ptx_special_register(Name name, Since *since) {
  *since = (Since){0};
  for (int i = 0; i < COUNT_OF(SPECIALS); i++) {
    if (!name_is(name, SPECIALS[i].name)) continue;
    *since = SPECIALS[i].since;
    return i;
  }
  return -1;
}

static uint64_t thread_id(const int shape[3], int thread, unsigned axis) {
  for (unsigned i = 0; i < axis; i++) thread /= shape[i];
  return (uint64_t)(thread % shape[axis]);
}

static LaneMask lanes_related(unsigned lane, unsigned relation) {
  LaneMask self = 1U << lane, below = self - 1;
  return (relation & LESS ? below : 0) | (relation & EQUAL ? self : 0) |
         (relation & GREATER ? ~(below | self) : 0);
}

static uint64_t read_lane(const Step *step, Quantity quantity, unsigned detail, unsigned lane) {
  const Program *program = step->program;
  const Grid *grid = program->grid;
  uint64_t rank = detail == 0 ? (uint64_t)step->warp->block->rank : 0;
  uint64_t ranks = detail == 0 ? (uint64_t)grid->block_count : 1;
  switch (quantity) {
  case BLOCK_ID: return program->worker->program[detail] * ranks + rank;
  case BLOCK_COUNT: return grid->launch->grid[detail] * ranks;
  case RANK: return rank;
  case RANK_COUNT: return ranks;
  case THREAD_ID: return thread_id(grid->shape, thread_of(step, lane), detail);
  case THREAD_COUNT: return (uint64_t)grid->shape[detail];
  case PROGRAM_ID: return program->worker->program[detail];
  case PROGRAM_COUNT: return grid->launch->grid[detail];
  case LANE_ID: return lane;
  case WARP_ID: return (uint64_t)warp_in_block(step->warp);
  case WARP_COUNT: return MAX_WARPS;
  case LANES_RELATED: return lanes_related(lane, detail);
  case STEP_COUNT: return program->steps;
  case DYNAMIC_SHARED_BYTES: return grid->launch->metadata.shared;
  case TOTAL_SHARED_BYTES: return grid->shared_bytes;
  default: return detail;
  }
}

void sim_read_special(const Step *step, int index, uint64_t *row) {
  for (unsigned lane = 0; lane < LANES; lane++)
    row[lane] = read_lane(step, SPECIALS[index].quantity, SPECIALS[index].detail, lane);
}
