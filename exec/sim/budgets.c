// setmaxnreg. A block has only the registers that its threads started with, so a warp that wants
// more waits until others have given some up.
#include "exec/sim/machine.h"

enum { LEAST_BUDGET = 24, GREATEST_BUDGET = 256, BUDGET_STEP = 8 };

static bool change_budget(Step *step, bool increases) {
  Warp *warp = step->warp;
  int at_launch = step->program->grid->entry->max_registers;
  int wanted = (int)step->in[0][trailing_zeros(step->lanes)];
  if (wanted < LEAST_BUDGET || wanted > GREATEST_BUDGET || wanted % BUDGET_STEP)
    return fault_set(fault_of(step), FAULT_INVALID,
                     "a register budget must be a multiple of %d from %d to %d, not %d",
                     BUDGET_STEP, LEAST_BUDGET, GREATEST_BUDGET, wanted);
  if (!at_launch) return true; // ptxas then drops the instruction
  int present = at_launch + warp->borrowed_registers, more = wanted - present;
  if (increases ? more < 0 : more > 0)
    return fault_set(fault_of(step), FAULT_INVALID, "warp %d has %d registers, which %s to %d",
                     warp_in_block(warp), present, increases ? "cannot grow" : "cannot shrink",
                     wanted);
  if (more > warp->block->spare_registers) {
    sim_sleep(step);
    return true;
  }
  warp->borrowed_registers += more;
  warp->block->spare_registers -= more;
  sim_wake(step->program);
  return true;
}

static bool run_increase(Step *step) { return change_budget(step, true); }
static bool run_decrease(Step *step) { return change_budget(step, false); }

#define BUDGET(way, run)                                                                           \
  FORM("setmaxnreg " way " sync aligned u32", "i", run, .since = {90, 80},                         \
       .traits = FORM_SPECIFIC | FORM_WHOLE_WARP | FORM_JUMPS)

const Form ptx_budget_forms[] = {BUDGET("inc", run_increase), BUDGET("dec", run_decrease), {0}};
