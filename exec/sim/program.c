// Runs one program: its warps take turns until all have exited or none can go on.
//
// A read of unwritten or owned shared memory is often half of a race whose write has not run yet.
// So it stops only its own warp, and is reported only if the others find no race to report instead.
#include "exec/sim/races.h"
#include "exec/sim/sightings.h"

void *sim_create_program(void *grid, Worker *worker, Arena *arena) {
  Program *program = NEW(arena, Program, 1);
  *program = (Program){.grid = grid, .worker = worker, .arena = arena};
  const SimModule *module = program->grid->module;
  int warps = warp_total(program->grid), blocks = program->grid->block_count;
  uint32_t shared_bytes = shared_total(program->grid);
  uint32_t cells = module->traits & FORM_TENSOR_MEMORY ? (uint32_t)blocks * TENSOR_CELLS : 0;
  if (cells) program->tensor_memory = NEW(arena, uint32_t, cells);
  program->shared = NEW(arena, uint8_t, shared_bytes);
  program->clocks = clocks_create(arena, warps, cells > 0);
  program->shadow = shadow_create(
      arena, program->clocks,
      (ShadowOptions){shared_bytes, cells, module->traits & FORM_ASYNC_PROXY,
                      program->grid->launch->fence_rule, module->traits & FORM_THREAD_FENCE,
                      program->grid->launch->metadata.is_tritons});
  program->races = races_create(arena, grid);
  program->sightings = sightings_create(arena, grid);
  program->blocks = NEW(arena, Block, blocks);
  program->warps = NEW(arena, Warp, warps);
  for (int i = 0; i < warps; i++) {
    Warp *warp = &program->warps[i];
    warp->index = i;
    warp->block = &program->blocks[i / program->grid->warp_count];
    warp->rows = NEW(arena, Row, module->row_count);
    warp->local = NEW(arena, uint8_t, module->local_bytes *LANES);
    if (module->traits & FORM_SM_90A) warp->claims = NEW(arena, Claim, module->row_count);
  }
  Step *step = program->step = NEW(arena, Step, 1);
  step->program = program;
  for (int i = 0; i < MAX_SOURCES; i++) step->in[i] = step->scratch[i];
  return program;
}

static void start_warp(const Grid *grid, Warp *warp) {
  Warp old = *warp;
  *warp =
      (Warp){old.index, old.block, old.rows, old.local, .live = ALL_LANES, .claims = old.claims};
  for (int i = 0; i < QUEUE_COUNT; i++) {
    warp->queues[i].holds = old.queues[i].holds;
    warp->queues[i].holds.count = 0;
  }
  if (warp->claims) memset(warp->claims, 0, (size_t)grid->module->row_count * sizeof(Claim));
  memset(warp->rows, POISON_BYTE, (size_t)grid->module->row_count * sizeof(Row));
  memset(warp->local, POISON_BYTE, grid->module->local_bytes * LANES);
  for (int lane = 0; lane < LANES; lane++) warp->positions[lane] = grid->entry->start;
}

static void start_program(Program *program) {
  program->steps = 0;
  program->touches = 0;
  program->cluster_barrier = (Phases){0};
  program->mbarriers.count = program->bulk_loads.count = program->unacquired_maps.count = 0;
  clocks_reset(program->clocks);
  shadow_reset(program->shadow);
  sightings_reset(program->sightings);
  races_start_program(program->races, program->worker->program);
  const Grid *grid = program->grid;
  for (int rank = 0; rank < grid->block_count; rank++)
    program->blocks[rank] =
        (Block){.rank = rank, .warps = &program->warps[rank * grid->warp_count]};
  if (program->tensor_memory && grid->launch->metadata.is_tritons)
    memset(program->tensor_memory, POISON_BYTE,
           sizeof(uint32_t) * TENSOR_CELLS * (size_t)grid->block_count);
  for (int i = 0; i < warp_total(grid); i++) start_warp(grid, &program->warps[i]);
}

// Deals with a warp's fault. Returns whether the other warps should go on.
static bool survive(Program *program, Warp *warp, Fault *held) {
  Fault *fault = &program->worker->fault;
  if (fault->kind == FAULT_NONE) return false; // another program failed
  ptx_place_fault(program->grid->module, program->step->instruction, fault);
  if (fault->kind != FAULT_UNINITIALIZED && fault->kind != FAULT_ASYNC) {
    if (held->kind != FAULT_NONE && fault->kind != FAULT_RACE) *fault = *held;
    return false;
  }
  if (held->kind == FAULT_NONE) *held = *fault;
  *fault = (Fault){0};
  warp->is_stopped = true;
  return true;
}

static bool check_stores_awaited(Program *program) {
  for (int i = 0; program->grid->launch->awaits_copies && i < warp_total(program->grid); i++) {
    const Queue *stores = &program->warps[i].queues[QUEUE_BULK_STORES];
    if (!stores->holds.count) continue;
    Fault *fault = &program->worker->fault;
    fault_set(fault, FAULT_ASYNC, "the kernel ends while this copy may still read shared memory");
    ptx_place_fault(program->grid->module, stores->latest, fault);
    return false;
  }
  return true;
}

bool sim_run_program(void *state, Worker *worker) {
  Program *program = state;
  Fault held;
  held.kind = FAULT_NONE;
  start_program(program);
  LaneMask any_live = ALL_LANES;
  for (bool moved = true; moved;) {
    moved = false;
    any_live = 0;
    for (int i = 0; i < warp_total(program->grid); i++) {
      Warp *warp = &program->warps[i];
      any_live |= warp->live;
      if (warp->is_stopped || !ready_lanes(warp)) continue;
      moved = true;
      if (!sim_run_warp(program, warp) && !survive(program, warp, &held)) return false;
    }
  }
  if (held.kind == FAULT_NONE)
    return any_live ? sim_report_deadlock(program)
                    : sim_check_columns_freed(program) && check_stores_awaited(program);
  worker->fault = held;
  return false;
}
