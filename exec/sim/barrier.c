// Barriers between warps and between lanes. A warp arrives once all its live lanes have, and counts
// as 32 threads. A barrier without a count also stops waiting for the warps that exit.
#include "exec/sim/races.h"

#include "utils/map.h"
#include "utils/text.h"

static const Instruction *instruction_before(const Program *program, const Warp *warp,
                                             unsigned lane) {
  return &program->grid->module->code.at[instruction_at(warp->positions[lane]) - 1];
}

static void give_votes(const Program *program, const Barrier *barrier, Warp *warp) {
  FOR_LANES (lane, warp->at_barrier) {
    const Instruction *instruction = instruction_before(program, warp, lane);
    if (instruction->result_count == 0) return;
    Mode mode = instruction->reading->modifiers.mode;
    int result = mode == MODE_AND  ? barrier->votes == barrier->voters
                 : mode == MODE_OR ? barrier->votes > 0
                                   : barrier->votes;
    warp->rows[instruction->results[0].index][lane] = (uint64_t)result;
  }
}

static void open_if_complete(Program *program, Block *block, Barrier *barrier) {
  uint32_t exited = 0;
  for (int i = 0; i < program->grid->warp_count; i++)
    if (!barrier->expected && !block->warps[i].live) exited |= 1U << i;
  int expected = barrier->expected ? barrier->expected : program->grid->warp_count * LANES;
  if (barrier->arrived == 0 || barrier->arrived + count_ones(exited) * LANES < expected) return;
  FOR_LANES (warp, exited)
    clocks_arrive(program->clocks, block->warps[warp].index, &barrier->clock);
  clocks_leave(program->clocks, block->warps->index, barrier->waiting | exited, &barrier->clock);
  FOR_LANES (warp, barrier->waiting) {
    give_votes(program, barrier, &block->warps[warp]);
    block->warps[warp].at_barrier = 0;
  }
  *barrier = (Barrier){0};
}

static bool arrive(Step *step, bool waits) {
  Program *program = step->program;
  const Warp *warp = step->warp;
  Barrier *barrier = &warp->block->barriers[warp->barrier];
  int all = program->grid->warp_count * LANES;
  int mine = warp->barrier_threads ? warp->barrier_threads : all;
  int theirs = barrier->expected ? barrier->expected : all;
  if (barrier->arrived && mine != theirs)
    return fault_set(fault_of(step), FAULT_DEADLOCK,
                     "deadlock: warp %d expects %d threads at barrier %d, but the warps there "
                     "expect %d",
                     warp->index, mine, warp->barrier, theirs);
  barrier->expected = warp->barrier_threads;
  barrier->arrived += LANES;
  if (waits) barrier->waiting |= 1U << warp_in_block(warp);
  clocks_arrive(program->clocks, warp->index, &barrier->clock);
  open_if_complete(program, warp->block, barrier);
  return true;
}

// Notes in the warp which barrier the first `operands` sources name.
static bool name_barrier(Step *step, int operands) {
  Warp *warp = step->warp;
  int lane = trailing_zeros(step->lanes);
  uint32_t id = (uint32_t)step->in[0][lane];
  uint32_t threads = operands > 1 ? (uint32_t)step->in[1][lane] : 0;
  if (id >= BARRIER_COUNT)
    return fault_set(fault_of(step), FAULT_INVALID, "there is no barrier %u; the last is %d", id,
                     BARRIER_COUNT - 1);
  if (threads % LANES || threads > MAX_WARPS * LANES)
    return fault_set(fault_of(step), FAULT_INVALID,
                     "a barrier's thread count must be a multiple of %d up to %d, not %u", LANES,
                     MAX_WARPS * LANES, threads);
  if (warp->at_barrier && warp->barrier != (int)id)
    return fault_set(fault_of(step), FAULT_DEADLOCK,
                     "deadlock: the threads of warp %d wait at both barrier %d and barrier %u",
                     warp->index, warp->barrier, id);
  warp->barrier = (int)id;
  warp->barrier_threads = (int)threads;
  return true;
}

static bool wait_at_barrier(Step *step) {
  Warp *warp = step->warp;
  warp->at_barrier |= step->lanes;
  return warp->at_barrier != warp->live || arrive(step, true);
}

static bool run_sync(Step *step) {
  return name_barrier(step, step->instruction->source_count) && wait_at_barrier(step);
}

static bool run_arrive(Step *step) { return name_barrier(step, 2) && arrive(step, false); }

static bool run_reduce(Step *step) {
  int vote = step->instruction->source_count - 1;
  if (!name_barrier(step, vote)) return false;
  Barrier *barrier = &step->warp->block->barriers[step->warp->barrier];
  barrier->voters += count_ones(step->lanes);
  FOR_LANES (lane, step->lanes) barrier->votes += (int)(step->in[vote][lane] & 1);
  return wait_at_barrier(step);
}

static void open_warp_barriers(Warp *warp) {
  LaneMask missing = warp->live & ~warp->at_warp_barrier;
  FOR_LANES (lane, warp->at_warp_barrier)
    if (!(warp->partners[lane] & missing)) warp->at_warp_barrier &= ~(1U << lane);
}

static bool run_warp_sync(Step *step) {
  FOR_LANES (lane, step->lanes) step->warp->partners[lane] = (LaneMask)step->in[0][lane];
  step->warp->at_warp_barrier |= step->lanes;
  races_sync_warp(step->program->races, step->warp->index);
  open_warp_barriers(step->warp);
  return true;
}

bool sim_exit_lanes(Step *step) {
  Warp *warp = step->warp;
  warp->live &= ~step->lanes;
  warp->gathering = 0; // they look again
  open_warp_barriers(warp);
  if (warp->live) return warp->at_barrier != warp->live || arrive(step, true);
  for (int i = 0; i < BARRIER_COUNT; i++)
    if (step->warp->block->barriers[i].arrived)
      open_if_complete(step->program, warp->block, &warp->block->barriers[i]);
  sim_check_cluster_barrier(step->program);
  return true;
}

// The lanes that wait for something other than a barrier of the block.
static LaneMask stuck_lanes(const Warp *warp) {
  LaneMask before = warp->gathering | warp->sleeping;
  return before ? before : warp->at_warp_barrier;
}

static unsigned waiting_lane(const Warp *warp) {
  return (unsigned)trailing_zeros(stuck_lanes(warp) ? stuck_lanes(warp) : warp->live);
}

static const Instruction *waiting_place(const Program *program, const Warp *warp) {
  bool is_past = !(warp->gathering | warp->sleeping);
  int next = instruction_at(warp->positions[waiting_lane(warp)]);
  return &program->grid->module->code.at[next - is_past];
}

// Says what the warp waits for. The first warp to do so gives the fault its place.
static void describe_wait(const Program *program, const Warp *warp, Text *text) {
  const SimModule *module = program->grid->module;
  LaneMask stuck = stuck_lanes(warp);
  unsigned lane = waiting_lane(warp);
  const Instruction *instruction = waiting_place(program, warp);
  if (text->length == 0) ptx_place_fault(module, instruction, &program->worker->fault);
  text_format(text, text->length ? "; " : "deadlock: ");
  if (stuck) {
    unsigned traits = instruction->reading->form->traits;
    text_format(text, "thread %d waits at %s (%s) for %s", warp_in_block(warp) * LANES + (int)lane,
                instruction->reading->mnemonic, ptx_place_text(module, instruction).at,
                !has_lane(warp->sleeping, lane) ? "other threads of its warp"
                : traits & FORM_SPECIFIC        ? "registers that no warp gives up"
                : traits & FORM_TENSOR_MEMORY   ? "columns that no warp frees"
                                                : "a phase that never completes");
    return;
  }
  const Barrier *barrier = &warp->block->barriers[warp->barrier];
  text_format(text, "warp %d waits at barrier %d (%s), which has %d of %d threads", warp->index,
              warp->barrier, ptx_place_text(module, instruction).at, barrier->arrived,
              barrier->expected ? barrier->expected : program->grid->warp_count * LANES);
}

bool sim_report_deadlock(Program *program) {
  Text text = {.arena = program->arena};
  Map described = {.arena = program->arena}; // one warp speaks for each place
  for (int i = 0; i < warp_total(program->grid); i++) {
    const Warp *warp = &program->warps[i];
    if (warp->live && set_add(&described, waiting_place(program, warp)))
      describe_wait(program, warp, &text);
  }
  return fault_set(&program->worker->fault, FAULT_DEADLOCK, "%s", text_string(&text));
}

// `bar` is `barrier.aligned`: all of a warp must execute the same one.
#define ALIGNED (FORM_JUMPS | FORM_WHOLE_WARP)
#define BARRIER_FORMS(words, operands, run, unaligned)                                             \
  FORM("bar " words, operands, run, .traits = ALIGNED),                                            \
      FORM("bar cta " words, operands, run, .since = {0, 78}, .traits = ALIGNED),                  \
      FORM("barrier aligned " words, operands, run, .since = {0, 60}, .traits = ALIGNED),          \
      FORM("barrier cta aligned " words, operands, run, .since = {0, 78}, .traits = ALIGNED),      \
      FORM("barrier " words, operands, run, .since = {0, 60}, .traits = (unaligned)),              \
      FORM("barrier cta " words, operands, run, .since = {0, 78}, .traits = (unaligned))

const Form ptx_barrier_forms[] = {
    BARRIER_FORMS("sync", "u u?", run_sync, FORM_JUMPS),
    BARRIER_FORMS("arrive", "u u", run_arrive, ALIGNED),
    BARRIER_FORMS("red popc u32", "=u u p", run_reduce, FORM_JUMPS),
    BARRIER_FORMS("red popc u32", "=u u u p", run_reduce, FORM_JUMPS),
    BARRIER_FORMS("red and|or pred", "=p u p", run_reduce, FORM_JUMPS),
    BARRIER_FORMS("red and|or pred", "=p u u p", run_reduce, FORM_JUMPS),
    FORM("bar warp sync", "u", run_warp_sync, .since = {0, 60}, .traits = FORM_JUMPS),
    FORM("membar cta|gl|sys", "", sim_do_nothing),
    FORM("fence sc|acq_rel? " SCOPES, "", sim_do_nothing, .since = {70, 60}),
    FORM("fence acquire|release " SCOPES, "", sim_do_nothing, .since = {70, 86}),
    {0},
};
