// Moves, packing and unpacking, and conversions between generic addresses and those of a space.
#include "exec/sim/access.h"

LANEWISE(move) { return x.a; }

// The result may name the source's registers in another order.
static bool run_move_vector(Step *step) {
  int count = step->modifiers->vector;
  Row rows[MAX_VECTOR];
  for (int i = 0; i < count; i++) memcpy(rows[i], step->in[i], sizeof(Row));
  for (int i = 0; i < count; i++) write_lanes(step, i, rows[i]);
  return true;
}

static bool run_pack(Step *step) {
  int parts = step->instruction->source_count, width = step->modifiers->types[0].bits / parts;
  FOR_LANES (lane, step->lanes) {
    uint64_t whole = 0;
    for (int i = parts - 1; i >= 0; i--)
      whole = whole << width | (step->in[i][lane] & low_mask(width));
    step->out[0][lane] = whole;
  }
  return true;
}

static bool run_unpack(Step *step) {
  int parts = step->instruction->result_count, width = step->modifiers->types[0].bits / parts;
  for (int i = 0; i < parts; i++)
    FOR_LANES (lane, step->lanes) step->out[i][lane] = step->in[0][lane] >> i * width;
  return true;
}

LANEWISE(to_generic) {
  Space space = x.modifiers->space;
  return space == SPACE_GLOBAL ? x.a : window_of(space) + (uint32_t)x.a;
}

LANEWISE(from_generic) { return x.a - window_of(x.modifiers->space); }
LANEWISE(is_in_space) { return space_at(x.a) == x.modifiers->space; }

#define SPACES "global|local|const|" CLUSTER_SPACE

const Form ptx_move_forms[] = {
    FORM("mov pred|" REGISTER_TYPES, UNARY, run_move, .traits = FORM_MOVES),
    FORM("mov v2|v4 " REGISTER_TYPES, "=v v", run_move_vector, .traits = FORM_MOVES),
    FORM("mov " BIT_TYPES, "=0 k", run_pack, .traits = FORM_MOVES),
    FORM("mov " BIT_TYPES, "=k 0", run_unpack, .traits = FORM_MOVES),
    FORM("cvta " SPACES " u64", UNARY, run_to_generic),
    FORM("cvta param|param::entry u64", UNARY, run_to_generic, .since = {70, 77}),
    FORM("cvta to " SPACES " u64", UNARY, run_from_generic),
    FORM("cvta to param|param::entry u64", UNARY, run_from_generic, .since = {70, 77}),
    FORM("isspacep " SPACES, "=p q", run_is_in_space),
    {0},
};
