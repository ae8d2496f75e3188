// Runs one warp. Each lane has its own position, and the lanes at the lowest one run together until
// they jump or catch up with others, so that the two sides of a branch meet again where they join.
// An instruction that needs lanes which are elsewhere holds its own until they arrive.
#include "exec/sim/machine.h"

// How long lanes may run before others have a turn: a thread may be spinning on another's store.
enum { TURN_STEPS = 1 << 14, STEPS_AFTER_POLL = 16 };

typedef struct {
  LaneMask lanes;
  Position position;
  Position meeting; // of the next lanes ahead
} Path;

static bool choose_path(Warp *warp, Path *path) {
  LaneMask ready = ready_lanes(warp);
  if (!ready) return false;
  if (!(ready & ~warp->yielded)) warp->yielded = 0;
  *path = (Path){.position = INT64_MAX, .meeting = INT64_MAX};
  FOR_LANES (lane, ready & ~warp->yielded)
    path->position = MIN(path->position, warp->positions[lane]);
  FOR_LANES (lane, ready | warp->gathering) {
    Position position = warp->positions[lane];
    if (position == path->position) path->lanes |= 1U << lane;
    else if (position > path->position) path->meeting = MIN(path->meeting, position);
  }
  warp->gathering &= ~path->lanes;
  return true;
}

static void move_lanes(Warp *warp, LaneMask lanes, Position position) {
  FOR_LANES (lane, lanes) warp->positions[lane] = position;
}

static LaneMask guarded_lanes(const Warp *warp, const Instruction *instruction) {
  if (instruction->guard == SINK_ROW) return ALL_LANES;
  LaneMask lanes = 0;
  for (int lane = 0; lane < LANES; lane++)
    lanes |= (LaneMask)(warp->rows[instruction->guard][lane] & 1) << lane;
  return instruction->guard_negated ? ~lanes : lanes;
}

static const uint64_t *read_source(const Step *step, const Operand *operand,
                                   uint64_t *restrict row) {
  Row *rows = step->warp->rows;
  uint64_t value = operand->value;
  switch (operand->kind) {
  case OPERAND_REGISTER: return rows[operand->index];
  case OPERAND_NEGATED:
    for (int lane = 0; lane < LANES; lane++) row[lane] = ~rows[operand->index][lane];
    return row;
  case OPERAND_INDIRECT: {
    uint64_t mask = low_mask(operand->bits);
    for (int lane = 0; lane < LANES; lane++)
      row[lane] = (rows[operand->index][lane] + value) & mask;
    return row;
  }
  case OPERAND_SPECIAL: sim_read_special(step, operand->index, row); return row;
  case OPERAND_VARIABLE: value += step->program->grid->addresses[operand->index]; break;
  case OPERAND_CONSTANT: break;
  }
  for (int lane = 0; lane < LANES; lane++) row[lane] = value;
  return row;
}

static void read_operands(Step *step) {
  const Instruction *instruction = step->instruction;
  for (int i = 0; i < instruction->source_count; i++)
    step->last_in = step->in[i] = read_source(step, &instruction->sources[i], step->scratch[i]);
  for (int i = 0; i < instruction->result_count; i++)
    step->out[i] = step->warp->rows[instruction->results[i].index];
}

static bool lacks_lanes(const Step *step, unsigned traits) {
  LaneMask needed = traits & FORM_WHOLE_WARP ? ALL_LANES : 0;
  if (traits & FORM_MEMBER_MASK)
    FOR_LANES (lane, step->lanes) needed |= member_mask(step, lane);
  return (needed & step->warp->live & ~step->lanes) != 0;
}

typedef enum { PATH_GOES_ON, PATH_ENDS, PATH_FAILS } Outcome;

// Runs the step's instruction. If the path ends there, its lanes have their new positions.
static Outcome execute(Step *step, const Path *path) {
  const Form *form = step->instruction->reading->form;
  step->modifiers = &step->instruction->reading->modifiers;
  read_operands(step);
  if (step->warp->claims && !sim_check_claims(step)) return PATH_FAILS;
  step->program->touches++;
  if (!form->traits) return form->run(step) ? PATH_GOES_ON : PATH_FAILS;
  bool waits = lacks_lanes(step, form->traits);
  bool ends = waits || (form->traits & FORM_JUMPS);
  if (ends) move_lanes(step->warp, path->lanes, path->position + 1);
  if (waits) {
    move_lanes(step->warp, step->lanes, path->position);
    step->warp->gathering |= step->lanes;
  } else if (!form->run(step)) {
    return PATH_FAILS;
  }
  return ends ? PATH_ENDS : PATH_GOES_ON;
}

// A warp that is all together, and stays so, need not choose a path again.
static bool branches_together(const Step *step) {
  return (step->instruction->reading->form->traits & FORM_BRANCHES) &&
         step->lanes == step->warp->live && step->program->steps < step->program->end_of_turn;
}

static bool run_path(Step *step, Path path) {
  Program *program = step->program;
  const Instruction *code = module_of(step)->code.at;
  for (; path.position != path.meeting; path.position++) {
    step->instruction = &code[instruction_at(path.position)];
    step->lanes = path.lanes & guarded_lanes(step->warp, step->instruction);
    if (++program->steps > program->grid->launch->step_limit)
      return fault_step_limit(fault_of(step), program->grid->launch->step_limit);
    if (branches_together(step)) {
      path.position += step->instruction->target - instruction_at(path.position) - 1;
      continue;
    }
    Outcome outcome = step->lanes ? execute(step, &path) : PATH_GOES_ON;
    if (outcome != PATH_GOES_ON) return outcome == PATH_ENDS;
  }
  move_lanes(step->warp, path.lanes, path.position);
  return true;
}

void sim_sleep(Step *step) {
  FOR_LANES (lane, step->lanes) step->warp->positions[lane]--;
  step->warp->sleeping |= step->lanes;
}

void sim_wake(Program *program) {
  for (int i = 0; i < warp_total(program->grid); i++) {
    program->warps[i].sleeping = 0;
    program->warps[i].failed_wait = NULL;
  }
}

bool sim_poll(Step *step) {
  Program *program = step->program;
  program->end_of_turn = MIN(program->end_of_turn, program->steps + STEPS_AFTER_POLL);
  return step->instruction->space == SPACE_SHARED || worker_poll(program->worker);
}

bool sim_run_warp(Program *program, Warp *warp) {
  Step *step = program->step;
  step->warp = warp;
  program->end_of_turn = program->steps + TURN_STEPS;
  for (Path path; choose_path(warp, &path);) {
    if (!run_path(step, path)) return false;
    if (program->steps < program->end_of_turn) continue;
    warp->yielded |= path.lanes;
    break;
  }
  return true;
}
