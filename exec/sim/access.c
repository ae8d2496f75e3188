// Resolves an address in any state space, and words what is wrong with it.
#include "exec/sim/access.h"

static const char *const USE_NAMES[] = {
    [USE_READ] = "load",

    [USE_WRITE] = "store",

    [USE_ATOMIC] = "atomic", [USE_COPY] = "asynchronous copy", [USE_LAND] = "asynchronous copy",
};

// Memory that is not global: its addresses are offsets of 32 bits.
typedef struct {
  uint8_t *bytes;
  uint64_t size;
  bool is_writable;
} Region;

static Region region_of(const Step *step, Space space, unsigned lane) {
  const Grid *grid = step->program->grid;
  uint64_t local_bytes = grid->module->local_bytes;
  switch (space) {
  case SPACE_SHARED: return (Region){step->program->shared, grid->shared_bytes, true};
  case SPACE_LOCAL: return (Region){step->warp->local + lane * local_bytes, local_bytes, true};
  case SPACE_CONST: return (Region){grid->constants, grid->module->const_bytes, false};
  default: return (Region){grid->parameters, grid->entry->parameter_bytes, false};
  }
}

static uint8_t *reach_global(Step *step, const Request *request, uint64_t address) {
  const MemoryView *view = &step->program->worker->memory;
  const char *what = USE_NAMES[request->use];
  if (address & (request->alignment - 1)) {
    fault_misaligned(fault_of(step), view->memory, what, address, request->alignment);
    return NULL;
  }
  uint8_t *bytes = memory_access(view, address, request->size,
                                 request->use == USE_READ ? ACCESS_READ : ACCESS_WRITE);
  if (!bytes) fault_out_of_bounds(fault_of(step), view->memory, what, address, request->size);
  return bytes;
}

static bool report_hazard(Step *step, Use use, unsigned lane, const Hazard *hazard) {
  const SimModule *module = module_of(step);
  int thread = thread_of(step, lane);
  if (hazard->kind == HAZARD_UNWRITTEN)
    return fault_set(fault_of(step), FAULT_UNINITIALIZED,
                     "uninitialized shared memory: %s by thread %d of address 0x%x, which nothing "
                     "wrote",
                     USE_NAMES[use], thread, hazard->address);
  PlaceText other = ptx_place_text(module, &module->code.at[hazard->other]);
  if (hazard->kind == HAZARD_OWNED)
    return fault_set(fault_of(step), FAULT_ASYNC,
                     "%s by thread %d at shared address 0x%x, which an asynchronous copy by warp "
                     "%d (%s) still owns; a cp.async wait is missing",
                     USE_NAMES[use], thread, hazard->address, hazard->other_warp, other.at);
  step->instruction = &module->code.at[hazard->instruction]; // a copy's, rather than its wait's
  return fault_set(fault_of(step), FAULT_RACE,
                   "shared-memory race at address 0x%x: no barrier lies between this %s by warp "
                   "%d and the %s by warp %d (%s)",
                   hazard->address, step->instruction->reading->mnemonic, step->warp->index,
                   module->code.at[hazard->other].reading->mnemonic, hazard->other_warp, other.at);
}

static bool watch_shared(Step *step, const Request *request, unsigned lane, uint32_t address) {
  Program *program = step->program;
  Touch touch = {program->steps, step->warp->index,
                 (int)(step->instruction - module_of(step)->code.at), request->use};
  Hazard hazard;
  return shadow_touch(program->shadow, &touch, address, request->size, program->shared + address,
                      request->stored, &hazard) ||
         report_hazard(step, request->use, lane, &hazard);
}

static bool check_region(Step *step, const Request *request, unsigned lane, Space space,
                         Region region, uint32_t address) {
  const char *what = USE_NAMES[request->use];
  if (address & (request->alignment - 1))
    return fault_set(fault_of(step), FAULT_MISALIGNED,
                     "misaligned %s by thread %d: %s address 0x%x is not a multiple of %u", what,
                     thread_of(step, lane), ptx_space_name(space), address, request->alignment);
  if ((uint64_t)address + request->size > region.size)
    return fault_set(fault_of(step), FAULT_OUT_OF_BOUNDS,
                     "out-of-bounds %s of %u bytes by thread %d at %s address 0x%x; there are "
                     "%llu bytes",
                     what, request->size, thread_of(step, lane), ptx_space_name(space), address,
                     (unsigned long long)region.size);
  if (request->use != USE_READ &&
      (!region.is_writable || (request->use == USE_ATOMIC && space == SPACE_LOCAL)))
    return fault_set(fault_of(step), FAULT_INVALID, "%s memory allows no %s (address 0x%x)",
                     ptx_space_name(space), what, address);
  return space != SPACE_SHARED || watch_shared(step, request, lane, address);
}

uint8_t *sim_reach_any(Step *step, const Request *request, unsigned lane, uint64_t address) {
  Space space = request->space == SPACE_GENERIC ? space_at(address) : request->space;
  if (space == SPACE_GLOBAL) return reach_global(step, request, address);
  Region region = region_of(step, space, lane);
  uint32_t offset = (uint32_t)address;
  return check_region(step, request, lane, space, region, offset) ? region.bytes + offset : NULL;
}
