// Resolves an address in any state space, and words what is wrong with it.
#include "exec/sim/access.h"

static const char *const USE_NAMES[] = {
    [USE_READ] = "load",

    [USE_WRITE] = "store",

    [USE_ATOMIC] = "atomic", [USE_COPY] = "asynchronous copy", [USE_BORROW] = "asynchronous read",
};

// Memory that is not global: its addresses are offsets of 32 bits.
typedef struct {
  uint8_t *bytes;
  uint64_t size;
  bool is_writable;
} Region;

static Region region_of(const Step *step, Space space, unsigned lane, uint32_t rank) {
  const Grid *grid = step->program->grid;
  uint64_t local_bytes = grid->module->local_bytes;
  switch (space) {
  case SPACE_SHARED:
    return (Region){step->program->shared + (size_t)rank * grid->shared_bytes, grid->shared_bytes,
                    true};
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

// "warp 3", or in a cluster "warp 3 of block 1".
typedef struct {
  char at[sizeof "warp -2147483648 of block -2147483648"];
} AgentText;

static AgentText agent_text(const Grid *grid, int agent) {
  AgentText text = {"the copy engine"};
  if (agent == warp_total(grid)) return text;
  agent %= warp_total(grid) + 1; // a pipeline goes by its warp's name
  int warp = agent % grid->warp_count, block = agent / grid->warp_count;
  if (grid->block_count == 1) snprintf(text.at, sizeof text.at, "warp %d", warp);
  else snprintf(text.at, sizeof text.at, "warp %d of block %d", warp, block);
  return text;
}

// "shared" and "0x40", or "tensor" and "0x200008 (lane 32, column 8)".
typedef struct {
  const char *space;
  char at[sizeof "0xffffffff (lane 4294967295, column 4294967295)"];
} AddressText;

static AddressText address_text(const Grid *grid, uint32_t in_shadow) {
  AddressText text = {in_shadow < shared_total(grid) ? "shared" : "tensor"};
  uint32_t cell = (in_shadow - shared_total(grid)) % TENSOR_CELLS;
  uint32_t lane = cell / TENSOR_COLUMNS, column = cell % TENSOR_COLUMNS;
  if (in_shadow < shared_total(grid))
    snprintf(text.at, sizeof text.at, "0x%x", in_shadow % grid->shared_bytes);
  else
    snprintf(text.at, sizeof text.at, "0x%x (lane %u, column %u)", lane << 16 | column, lane,
             column);
  return text;
}

static bool report_hazard(Step *step, const Hazard *hazard) {
  const Grid *grid = step->program->grid;
  step->instruction = &grid->module->code.at[hazard->instruction]; // a copy's, and not its wait's
  const Instruction *other = &grid->module->code.at[hazard->other];
  const char *mine = step->instruction->reading->mnemonic, *theirs = other->reading->mnemonic;
  AgentText me = agent_text(grid, step->warp->index), them = agent_text(grid, hazard->other_warp);
  PlaceText there = ptx_place_text(grid->module, other);
  AddressText address = address_text(grid, hazard->address);
  switch (hazard->kind) {
  case HAZARD_UNWRITTEN:
    return fault_set(fault_of(step), FAULT_UNINITIALIZED,
                     "uninitialized %s memory: %s by %s reads address %s, which nothing wrote",
                     address.space, mine, me.at, address.at);
  case HAZARD_OWNED:
    return fault_set(fault_of(step), FAULT_ASYNC,
                     "%s by %s uses %s address %s, which the asynchronous %s by %s (%s) still "
                     "owns; a wait is missing",
                     mine, me.at, address.space, address.at, theirs, them.at, there.at);
  case HAZARD_UNFENCED:
    return fault_set(fault_of(step), FAULT_ASYNC,
                     "%s by %s %s shared address %s with no fence.proxy.async since the %s by "
                     "%s (%s)",
                     mine, me.at, hazard->use == USE_COPY ? "overwrites" : "reads", address.at,
                     theirs, them.at, there.at);
  case HAZARD_NOT_HANDED:
  case HAZARD_NOT_TAKEN:
    return fault_set(fault_of(step), FAULT_ASYNC,
                     "%s by %s uses tensor address %s with no tcgen05.fence::%s_thread_sync since "
                     "the %s by %s (%s)",
                     mine, me.at, address.at, hazard->kind == HAZARD_NOT_TAKEN ? "after" : "before",
                     theirs, them.at, there.at);
  default:
    return fault_set(fault_of(step), FAULT_RACE,
                     "%s-memory race at address %s: no barrier lies between this %s by %s and "
                     "the %s by %s (%s)",
                     address.space, address.at, mine, me.at, theirs, them.at, there.at);
  }
}

static Proxy proxy_of(const Instruction *instruction) {
  unsigned traits = instruction->reading->form->traits;
  return traits & FORM_ASYNC_PROXY ? PROXY_ASYNC
         : traits & FORM_UNPROXIED ? PROXY_NONE
                                   : PROXY_GENERIC;
}

bool sim_touch(Step *step, int agent, Use use, Hold stretch, const uint8_t *before,
               const uint8_t *after) {
  Program *program = step->program;
  Touch touch = {program->touches,
                 agent,
                 (int)(step->instruction - module_of(step)->code.at),
                 use,
                 stretch.ticket,
                 proxy_of(step->instruction)};
  Hazard hazard;
  return shadow_touch(program->shadow, &touch, stretch.offset, stretch.size, before, after,
                      &hazard) ||
         report_hazard(step, &hazard);
}

bool sim_release(Step *step, int warp, Use use, Hold hold) {
  return sim_touch(step, warp, use, hold, NULL, NULL);
}

// Another block's memory needs an instruction that may reach it, and a block that is still there.
static bool check_rank(Step *step, const Request *request, unsigned lane, uint32_t address) {
  const Grid *grid = step->program->grid;
  uint32_t rank = rank_at(step, address);
  if (rank == (uint32_t)step->warp->block->rank) return true;
  if (rank >= (uint32_t)grid->block_count ||
      !(request->space == SPACE_GENERIC || has_flag(step->modifiers, FLAG_CLUSTER | FLAG_PAIR)))
    return fault_set(
        fault_of(step), FAULT_OUT_OF_BOUNDS,
        "out-of-bounds %s by thread %d: shared address 0x%x is in no block that it reaches",
        USE_NAMES[request->use], thread_of(step, lane), address);
  for (int i = 0; i < grid->warp_count; i++)
    if (step->program->blocks[rank].warps[i].live) return true;
  return fault_set(fault_of(step), FAULT_OUT_OF_BOUNDS,
                   "%s by thread %d at shared address 0x%x of block %u, which has exited",
                   USE_NAMES[request->use], thread_of(step, lane),
                   (uint32_t)(address & low_mask(RANK_SHIFT)), rank);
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
  if (space != SPACE_SHARED) return true;
  Hold bytes = {shared_offset(step, region.bytes + address), request->size,
                .ticket = current_ticket(step)};
  int agent = request->pipeline ? request->pipeline : step->warp->index;
  return sim_touch(step, agent, request->use, bytes, region.bytes + address, request->stored);
}

uint8_t *sim_reach_any(Step *step, const Request *request, unsigned lane, uint64_t address) {
  Space space = request->space == SPACE_GENERIC ? space_at(address) : request->space;
  if (space == SPACE_GLOBAL) return reach_global(step, request, address);
  uint32_t offset = (uint32_t)address;
  if (space == SPACE_SHARED && offset >> RANK_SHIFT) {
    if (!check_rank(step, request, lane, offset)) return NULL;
    offset &= low_mask(RANK_SHIFT);
  }
  Region region = region_of(step, space, lane, rank_at(step, address));
  return check_region(step, request, lane, space, region, offset) ? region.bytes + offset : NULL;
}
