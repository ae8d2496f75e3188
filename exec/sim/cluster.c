// The barrier of a cluster, and addresses in its other blocks' shared memory.
#include "exec/sim/access.h"

static bool has_arrived(const Program *program, const Warp *warp) {
  return warp->cluster_phase > program->cluster_barrier.completed;
}

void sim_check_cluster_barrier(Program *program) {
  Phases *barrier = &program->cluster_barrier;
  bool is_awaited = false;
  for (int i = 0; i < warp_total(program->grid); i++) {
    const Warp *warp = &program->warps[i];
    if (warp->live && !has_arrived(program, warp)) return;
    is_awaited |= warp->live != 0;
  }
  if (!is_awaited) return;
  for (int i = 0; i < warp_total(program->grid); i++)
    if (!program->warps[i].live) clocks_arrive(program->clocks, i, &barrier->arrivals);
  barrier->completed++;
  barrier->released = barrier->arrivals;
  sim_wake(program);
}

static bool run_arrive(Step *step) {
  Program *program = step->program;
  if (has_arrived(program, step->warp))
    return fault_set(fault_of(step), FAULT_INVALID,
                     "warp %d arrives at the cluster's barrier twice without waiting",
                     warp_in_block(step->warp));
  step->warp->cluster_phase = program->cluster_barrier.completed + 1;
  clocks_arrive(program->clocks, step->warp->index, &program->cluster_barrier.arrivals);
  sim_check_cluster_barrier(program);
  return true;
}

static bool run_wait(Step *step) {
  Program *program = step->program;
  if (!step->warp->cluster_phase || has_arrived(program, step->warp)) {
    sim_sleep(step);
    return true;
  }
  step->warp->cluster_phase = 0;
  clocks_leave(program->clocks, step->warp->index, 1, &program->cluster_barrier.released);
  return true;
}

static bool run_map(Step *step) {
  uint64_t window = step->modifiers->space == SPACE_GENERIC ? window_of(SPACE_SHARED) : 0;
  int blocks = step->program->grid->block_count;
  FOR_LANES (lane, step->lanes) {
    // The rank is checked only if the address is used.
    uint32_t rank = MIN((uint32_t)step->in[1][lane], (uint32_t)blocks);
    step->out[0][lane] = window + address_in_block(step->in[0][lane], rank);
  }
  return true;
}

static bool run_rank(Step *step) {
  FOR_LANES (lane, step->lanes) step->out[0][lane] = rank_at(step, step->in[0][lane]);
  return true;
}

const Form ptx_cluster_forms[] = {
    FORM("barrier cluster arrive release|relaxed? aligned?", "", run_arrive,
         .traits = FORM_WHOLE_WARP),
    FORM("barrier cluster wait acquire? aligned?", "", run_wait,
         .traits = FORM_WHOLE_WARP | FORM_JUMPS),
    FORM("mapa shared::cluster u32|u64", "=0 0 u", run_map),
    FORM("mapa u64", "=0 0 u", run_map, .since = {90, 78}),
    FORM("getctarank shared::cluster u32|u64", "=u 0", run_rank),
    FORM("getctarank u64", "=u 0", run_rank, .since = {90, 78}),
    {0},
};
