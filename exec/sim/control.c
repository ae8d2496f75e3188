// Branches, calls and exits. A call copies its arguments within local memory and leaves its own
// index in the callee's return row; a return finds there where to go and where the results belong.
#include "exec/sim/machine.h"

bool sim_do_nothing(Step *step) {
  (void)step;
  return true;
}

static void jump(Warp *warp, unsigned lane, int target, Position levels) {
  warp->positions[lane] += target - instruction_at(warp->positions[lane]) + levels;
}

static bool run_branch(Step *step) {
  FOR_LANES (lane, step->lanes) jump(step->warp, lane, step->instruction->target, 0);
  return true;
}

static bool run_indexed_branch(Step *step) {
  const Instruction *table = &module_of(step)->code.at[step->instruction->target];
  FOR_LANES (lane, step->lanes) {
    uint32_t index = (uint32_t)step->in[0][lane];
    if (index >= (uint32_t)table->table_size)
      return fault_set(fault_of(step), FAULT_OUT_OF_BOUNDS,
                       "thread %d takes entry %u of a jump table of %d", thread_of(step, lane),
                       index, table->table_size);
    jump(step->warp, lane, table[1 + index].target, 0);
  }
  return true;
}

static void copy_variables(const Step *step, unsigned lane, Indices to, Indices from) {
  const SimModule *module = module_of(step);
  uint8_t *local = step->warp->local + lane * module->local_bytes;
  for (int i = 0; i < to.count; i++) {
    const Variable *source = &module->variables.at[from.at[i]];
    memmove(local + module->variables.at[to.at[i]].address, local + source->address, source->size);
  }
}

static bool run_call(Step *step) {
  const SimModule *module = module_of(step);
  const Call *call = step->instruction->call;
  const Function *callee = &module->functions.at[call->callee];
  FOR_LANES (lane, step->lanes) {
    if (callee->library) {
      if (!callee->library(step, call, (int)lane)) return false;
      continue;
    }
    uint64_t *caller = &step->warp->rows[callee->return_row][lane];
    if (*caller != POISON)
      return fault_set(fault_of(step), FAULT_UNSUPPORTED,
                       "'%s' recurses, which the simulator does not run", callee->kernel.name);
    *caller = (uint64_t)(step->instruction - module->code.at);
    copy_variables(step, lane, callee->parameters, call->arguments);
    jump(step->warp, lane, callee->start, -CALL_LEVEL);
  }
  return true;
}

static bool run_return(Step *step) {
  const SimModule *module = module_of(step);
  const Function *function = &module->functions.at[step->instruction->function];
  if (function->is_entry) return sim_exit_lanes(step);
  uint64_t *callers = step->warp->rows[function->return_row];
  FOR_LANES (lane, step->lanes) {
    copy_variables(step, lane, module->code.at[callers[lane]].call->results, function->results);
    jump(step->warp, lane, (int)callers[lane] + 1, CALL_LEVEL);
    callers[lane] = POISON;
  }
  return true;
}

static bool run_trap(Step *step) {
  return fault_set(fault_of(step), FAULT_ASSERT, "thread %d reached a trap",
                   thread_of(step, (unsigned)trailing_zeros(step->lanes)));
}

const Form ptx_control_forms[] = {
    FORM("bra uni?", "l", run_branch, .traits = FORM_JUMPS | FORM_BRANCHES),
    FORM("brx idx uni?", "u l", run_indexed_branch, .since = {0, 60}, .traits = FORM_JUMPS),
    FORM("call uni?", "", run_call, .traits = FORM_JUMPS), // its operands have their own syntax
    FORM("ret uni?", "", run_return, .traits = FORM_JUMPS),
    FORM("exit", "", sim_exit_lanes, .traits = FORM_JUMPS),
    FORM("trap", "", run_trap),
    FORM("brkpt", "", run_trap),
    FORM("nanosleep u32", "0", sim_do_nothing, .since = {70, 62}),
    FORM("pmevent mask?", "u", sim_do_nothing),
    FORM("griddepcontrol launch_dependents|wait", "", sim_do_nothing, .since = {90, 78}),
    {0},
};
