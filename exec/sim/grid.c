// Starts a launch: checks it against the kernel and the target, lays out parameters and variables,
// and hands the programs to the scheduler.
#include "exec/sim/machine.h"

static bool fit_target(Grid *grid, Fault *fault) {
  const Gpu *gpu = grid->module->gpu;
  GpuKind kind = {.name = gpu->name, .capability = gpu->sm, .shared_bytes = gpu->shared_bytes};
  grid->shared_bytes = (uint32_t)(grid->module->shared_bytes + grid->launch->metadata.shared);
  return launch_fits_gpu(grid->launch, &kind, grid->module->shared_bytes, fault);
}

static bool choose_shape(Grid *grid, Fault *fault) {
  const Function *entry = grid->entry;
  const char *name = entry->kernel.name;
  int warps = grid->warp_count = grid->launch->metadata.num_warps;
  int threads = warps * LANES, required = entry->kernel.required_threads;
  if (required && required != threads)
    return fault_set(fault, FAULT_INVALID, "'%s' needs %d threads, but the launch has %d", name,
                     required, threads);
  if (entry->max_threads && threads > entry->max_threads)
    return fault_set(fault, FAULT_INVALID, "'%s' allows %d threads, but the launch has %d", name,
                     entry->max_threads, threads);
  const int in_a_line[3] = {threads, 1, 1};
  memcpy(grid->shape, required ? entry->required_shape : in_a_line, sizeof grid->shape);
  return true;
}

static bool choose_cluster(Grid *grid, Fault *fault) {
  int blocks = grid->block_count = MAX(grid->launch->metadata.num_ctas, 1);
  int required = grid->entry->cluster_size;
  if (required && required != blocks)
    return fault_set(fault, FAULT_INVALID, "'%s' needs clusters of %d blocks, but num_ctas is %d",
                     grid->entry->kernel.name, required, blocks);
  return warp_total(grid) <= MAX_CLUSTER_WARPS ||
         fault_set(fault, FAULT_UNSUPPORTED, "the simulator runs at most %d warps in a cluster",
                   MAX_CLUSTER_WARPS);
}

static bool fill_parameters(Grid *grid, Arena *arena, Fault *fault) {
  const Function *entry = grid->entry;
  MachineArguments arguments;
  if (!launch_machine_arguments(arena, grid->launch, &arguments, fault)) return false;
  size_t declared = (size_t)entry->parameters.count;
  size_t own = arguments.count - SCRATCH_PARAMETER_COUNT;
  if (declared < own || declared > arguments.count)
    return fault_set(fault, FAULT_INVALID,
                     "'%s' has %zu parameters, but the launch gives %zu, and up to %d for scratch",
                     entry->kernel.name, declared, own, SCRATCH_PARAMETER_COUNT);
  grid->parameters = NEW(arena, uint8_t, entry->parameter_bytes);
  for (size_t i = 0; i < declared; i++) {
    const Variable *parameter = &grid->module->variables.at[entry->parameters.at[i]];
    const TensorMap *map = arguments.maps[i];
    if (map ? parameter->size != sizeof *map : parameter->size > sizeof arguments.at[i])
      return fault_set(
          fault, FAULT_INVALID, "the parameter '%s' has %llu bytes, but the launch gives %s",
          parameter->name, (unsigned long long)parameter->size, map ? "a tensor map" : "a number");
    memcpy(grid->parameters + parameter->address, map ? (const void *)map : &arguments.at[i],
           parameter->size);
  }
  return true;
}

static void initialize(const Grid *grid, const Variable *variable, uint8_t *bytes) {
  if (variable->initial_size) memcpy(bytes, variable->initial, variable->initial_size);
  FOR_EACH (relocation, variable->relocations)
    store_bits(bytes + relocation->offset, relocation->bytes,
               grid->addresses[relocation->variable] + relocation->addend);
}

// An initial value can name only earlier variables, so one pass is enough.
static bool place_variables(Grid *grid, Arena *arena, Fault *fault) {
  const SimModule *module = grid->module;
  grid->addresses = NEW(arena, uint64_t, module->variables.count);
  grid->constants = NEW(arena, uint8_t, module->const_bytes);
  for (int i = 0; i < module->variables.count; i++) {
    const Variable *variable = &module->variables.at[i];
    grid->addresses[i] = variable->address;
    if (variable->space == SPACE_CONST)
      initialize(grid, variable, grid->constants + variable->address);
    if (variable->space != SPACE_GLOBAL || !variable->is_used) continue;
    Buffer *buffer = memory_add(grid->launch->memory, variable->name, DATA_I8, variable->size);
    if (!buffer)
      return fault_set(fault, FAULT_UNSUPPORTED, "there is no memory for '%s'", variable->name);
    buffer->internal = true;
    grid->addresses[i] = buffer->address;
    initialize(grid, variable, buffer->bytes);
  }
  return true;
}

bool sim_run(const SimModule *module, const Launch *launch, Fault *fault) {
  *fault = (Fault){0};
  const SimKernel *kernel = sim_kernel(module, launch->metadata.name, fault);
  if (!kernel) return false;
  Grid grid = {.module = module, .entry = (const Function *)kernel, .launch = launch};
  Executor executor = {.kernel = &grid,
                       .communicates = module->traits & FORM_COMMUNICATES,
                       .create_state = sim_create_program,
                       .run_program = sim_run_program};
  Arena arena = {0};
  bool ran = fit_target(&grid, fault) && choose_shape(&grid, fault) &&
             choose_cluster(&grid, fault) && fill_parameters(&grid, &arena, fault) &&
             place_variables(&grid, &arena, fault) && run_programs(launch, &executor, fault);
  arena_free(&arena);
  return ran;
}
