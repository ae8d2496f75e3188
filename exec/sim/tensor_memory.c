// Allocating tensor memory, and ordering the work on it. A multiply or a copy is done at once, but
// in the name of its warp's pipeline: an agent that others are ordered after only by waiting for an
// mbarrier that a tcgen05.commit has told.
#include "exec/sim/tensor_memory.h"

#include "exec/sim/fragments.h"
#include "exec/sim/mbarrier.h"

static size_t first_cell(Strip strip) {
  return (size_t)strip.rank * TENSOR_CELLS + (size_t)strip.lane * TENSOR_COLUMNS + strip.column;
}

// How many of the columns are allocated, in whole granules.
static uint32_t count_allocated(const Columns *columns, uint32_t first, uint32_t count) {
  uint32_t allocated = 0;
  for (uint32_t at = first; at < MIN(first + count, TENSOR_COLUMNS); at += COLUMN_GRANULE)
    allocated += columns->allocated_by[at / COLUMN_GRANULE] ? COLUMN_GRANULE : 0;
  return allocated;
}

uint32_t *find_strip(Step *step, Strip strip) {
  uint32_t skipped = strip.column % COLUMN_GRANULE, needed = skipped + strip.count;
  const Columns *columns = &step->program->blocks[strip.rank].columns;
  if (strip.lane < TENSOR_LANES &&
      count_allocated(columns, strip.column - skipped, needed) >= needed)
    return step->program->tensor_memory + first_cell(strip);
  fault_set(
      fault_of(step), FAULT_OUT_OF_BOUNDS,
      "out-of-bounds %s by warp %d: columns %u to %u of lane %u are not allocated tensor memory",
      step->instruction->reading->mnemonic, warp_in_block(step->warp), strip.column,
      strip.column + strip.count - 1, strip.lane);
  return NULL;
}

Hold strip_hold(const Step *step, Strip strip) {
  return (Hold){shared_total(step->program->grid) + (uint32_t)first_cell(strip), strip.count,
                current_ticket(step)};
}

uint32_t *pipe_strip(Step *step, Strip strip, Use use) {
  uint32_t *cells = find_strip(step, strip);
  int pipeline = clocks_issue(step->program->clocks, step->warp->index);
  next_touch(step);
  bool is_safe = cells && sim_touch(step, pipeline, use, strip_hold(step, strip), NULL, NULL);
  next_touch(step);
  return is_safe ? cells : NULL;
}

static bool has_group(Step *step) {
  return group_start(step) + group_size(step) <= step->program->grid->block_count ||
         fault_set(fault_of(step), FAULT_INVALID,
                   "'%s' needs a pair of blocks, but block %d has no peer",
                   step->instruction->reading->mnemonic, step->warp->block->rank);
}

bool issue_lanes(Step *step, bool (*run)(Step *step, unsigned lane)) {
  if (!has_group(step)) return false;
  step->warp->issuers |= step->lanes;
  FOR_LANES (lane, step->lanes)
    if (!run(step, lane)) return false;
  return true;
}

static bool read_size(Step *step, uint32_t *size) {
  *size = (uint32_t)step->last_in[0];
  if (!has_whole_warp(step) || !has_group(step)) return false;
  return (is_power_of_two(*size) && *size >= COLUMN_GRANULE && *size <= TENSOR_COLUMNS) ||
         fault_set(fault_of(step), FAULT_INVALID,
                   "tensor memory comes in a power of two from %d to %d columns, not %u",
                   COLUMN_GRANULE, TENSOR_COLUMNS, *size);
}

static void mark_columns(Columns *columns, uint32_t first, uint32_t count,
                         const Instruction *owner) {
  for (uint32_t at = first; at < first + count; at += COLUMN_GRANULE)
    columns->allocated_by[at / COLUMN_GRANULE] = owner;
}

// Takes the last free columns, so that a kernel cannot pass by taking its address to be 0.
static bool run_allocate(Step *step) {
  Columns *columns = &step->warp->block->columns;
  uint32_t size;
  if (!read_size(step, &size)) return false;
  if (columns->has_given_up_permit)
    return fault_set(fault_of(step), FAULT_INVALID,
                     "the block has given up its permit to allocate");
  if (columns->last_size && size > columns->last_size)
    return fault_set(fault_of(step), FAULT_INVALID,
                     "an allocation of %u columns follows one of only %u", size,
                     columns->last_size);
  uint32_t end = TENSOR_COLUMNS;
  while (end > 0 && count_allocated(columns, end - size, size)) end -= size;
  if (end == 0) {
    sim_sleep(step);
    return true;
  }
  uint8_t address[sizeof(uint32_t)];
  store_bits(address, sizeof address, end - size);
  const Request request = {step->instruction->space, USE_WRITE, sizeof address, sizeof address,
                           address};
  uint8_t *to = sim_reach(step, &request, 0, step->in[0][0]);
  if (!to) return false;
  memcpy(to, address, sizeof address);
  mark_columns(columns, end - size, size, step->instruction);
  columns->last_size = size;
  return true;
}

// Freeing counts as a store to every cell, since another block may be given them.
static bool run_free(Step *step) {
  Strip strip = strip_at(step->warp->block->rank, step->in[0][0], 0);
  if (!read_size(step, &strip.count)) return false;
  if (strip.lane || strip.column % COLUMN_GRANULE)
    return fault_set(fault_of(step), FAULT_INVALID, "no allocation starts at tensor address 0x%x",
                     (uint32_t)step->in[0][0]);
  for (; strip.lane < TENSOR_LANES; strip.lane++) {
    Hold cells = strip_hold(step, strip);
    next_touch(step);
    if (!find_strip(step, strip) ||
        !sim_touch(step, step->warp->index, USE_WRITE, cells, NULL, NULL))
      return false;
    shadow_forget(step->program->shadow, cells.offset, cells.size);
  }
  mark_columns(&step->warp->block->columns, strip.column, strip.count, NULL);
  sim_wake(step->program);
  return true;
}

static bool run_give_up_permit(Step *step) {
  step->warp->block->columns.has_given_up_permit = true;
  return true;
}

bool sim_check_columns_freed(Program *program) {
  for (int rank = 0; rank < program->grid->block_count; rank++) {
    const Columns *columns = &program->blocks[rank].columns;
    for (int i = 0; i < COUNT_OF(columns->allocated_by); i++) {
      if (!columns->allocated_by[i]) continue;
      Fault *fault = &program->worker->fault;
      fault_set(fault, FAULT_INVALID, "the kernel ends with no tcgen05.dealloc of this allocation");
      ptx_place_fault(program->grid->module, columns->allocated_by[i], fault);
      return false;
    }
  }
  return true;
}

// A thread's commit covers only what that thread has issued. Only the low bits of the address
// count: Triton gives a shared address where a generic one belongs.
static bool run_commit(Step *step) {
  Warp *warp = step->warp;
  bool is_multicast = step->instruction->source_count > 1;
  FOR_LANES (lane, step->lanes) {
    warp->issuers &= ~(1U << lane);
    int agent = warp->issuers ? warp->index : clocks_issue(step->program->clocks, warp->index);
    uint32_t address = (uint32_t)step->in[0][lane];
    FOR_LANES (rank, is_multicast ? (uint16_t)step->in[1][lane] : 1)
      if (!mbarrier_arrive_for(step, agent, lane,
                               is_multicast ? address_in_block(address, rank) : address))
        return false;
  }
  return true;
}

static bool run_fence_before(Step *step) {
  clocks_hand_over(step->program->clocks, step->warp->index);
  return true;
}

static bool run_fence_after(Step *step) {
  clocks_take_over(step->program->clocks, step->warp->index);
  return true;
}

#define BY_WARP " " CTA_GROUPS " sync aligned"
#define COMMIT "commit " CTA_GROUPS " mbarrier::arrive::one shared::cluster? b64"

const Form ptx_tensor_memory_forms[] = {
    TCGEN05("alloc" BY_WARP " shared::cta? b32", "m u", run_allocate,
            FORM_WHOLE_WARP | FORM_JUMPS | FORM_UNPROXIED),
    TCGEN05("dealloc" BY_WARP " b32", "u u", run_free, FORM_WHOLE_WARP),
    TCGEN05("relinquish_alloc_permit" BY_WARP, "", run_give_up_permit, FORM_WHOLE_WARP),
    TCGEN05(COMMIT, "m", run_commit, 0),
    TCGEN05(COMMIT " multicast::cluster", "m y", run_commit, 0),
    TCGEN05("fence::before_thread_sync", "", run_fence_before, FORM_THREAD_FENCE),
    TCGEN05("fence::after_thread_sync", "", run_fence_after, FORM_THREAD_FENCE),
    {0},
};
