// Exchanges among the lanes of a warp. By the time one runs, its lanes have gathered (see warp.c).
// Results are collected first and written after, since a result may be a source's register.
#include "exec/sim/combine.h"
#include "exec/sim/reals.h"

// The lanes that take part with `lane`: its member mask's, or before sm_70 all that are active.
static LaneMask members_of(const Step *step, unsigned lane) {
  const Instruction *instruction = step->instruction;
  if (!(instruction->reading->form->traits & FORM_MEMBER_MASK)) return step->lanes;
  return step->lanes & member_mask(step, lane);
}

typedef struct {
  uint64_t value;
  bool predicate;
} Share;

static inline __attribute__((always_inline)) bool
exchange(Step *step, Share (*compute)(const Step *step, unsigned lane, LaneMask members)) {
  Share shares[LANES];
  FOR_LANES (lane, step->lanes) {
    LaneMask members = members_of(step, lane);
    if (!has_lane(members, lane))
      return fault_set(fault_of(step), FAULT_INVALID, "thread %d is not in its own member mask",
                       thread_of(step, lane));
    shares[lane] = compute(step, lane, members);
  }
  FOR_LANES (lane, step->lanes) {
    step->out[0][lane] = shares[lane].value;
    if (step->instruction->result_count > 1) step->out[1][lane] = shares[lane].predicate;
  }
  return true;
}

// The third source holds a segment mask in bits 8 to 12, and a bound in bits 0 to 4.
static Share shuffle(const Step *step, unsigned lane, LaneMask members) {
  int self = (int)lane, operand = (int)(step->in[1][lane] % LANES);
  int segment = (int)((step->in[2][lane] >> 8) % LANES);
  int first = self & segment, bound = first | ((int)(step->in[2][lane] % LANES) & ~segment);
  Mode mode = step->modifiers->mode;
  int from = mode == MODE_UP     ? self - operand
             : mode == MODE_DOWN ? self + operand
             : mode == MODE_BFLY ? self ^ operand
                                 : first | (operand & ~segment);
  bool in_range = mode == MODE_UP ? from >= bound : from <= bound;
  if (!in_range) from = self;
  return (Share){has_lane(members, (unsigned)from) ? step->in[0][from] : POISON, in_range};
}

static Share vote(const Step *step, unsigned lane, LaneMask members) {
  (void)lane;
  LaneMask ayes = 0;
  FOR_LANES (member, members) ayes |= (LaneMask)(step->in[0][member] & 1) << member;
  switch (step->modifiers->mode) {
  case MODE_ALL: return (Share){.value = ayes == members};
  case MODE_ANY: return (Share){.value = ayes != 0};
  case MODE_UNI: return (Share){.value = ayes == members || ayes == 0};
  default: return (Share){.value = ayes};
  }
}

static Share match(const Step *step, unsigned lane, LaneMask members) {
  LaneMask same = 0;
  FOR_LANES (member, members)
    if (extend(step->modifiers->types, step->in[0][member] ^ step->in[0][lane]) == 0)
      same |= 1U << member;
  bool all = same == members;
  return (Share){all || step->modifiers->mode == MODE_ANY ? same : 0, all};
}

static Share reduce(const Step *step, unsigned lane, LaneMask members) {
  uint64_t total = step->in[0][lane];
  FOR_LANES (member, members & ~(1U << lane))
    total =
        combine_integers(step->modifiers->mode, step->modifiers->types, total, step->in[0][member]);
  return (Share){.value = total};
}

static Share reduce_floats(const Step *step, unsigned lane, LaneMask members) {
  const Modifiers *modifiers = step->modifiers;
  double best = NAN;
  FOR_LANES (member, members | 1U << lane) {
    double value = read_real(FLOAT_F32, step->in[0][member], false);
    if (isnan(value) && has_flag(modifiers, FLAG_NAN)) return (Share){.value = F32_NAN_BITS};
    if (has_flag(modifiers, FLAG_ABS)) value = fabs(value);
    best = modifiers->mode == MODE_MIN ? real_min(best, value) : real_max(best, value);
  }
  return (Share){.value = write_real(FLOAT_F32, best)};
}

static bool run_shuffle(Step *step) { return exchange(step, shuffle); }
static bool run_vote(Step *step) { return exchange(step, vote); }
static bool run_match(Step *step) { return exchange(step, match); }
static bool run_reduce(Step *step) { return exchange(step, reduce); }
static bool run_reduce_floats(Step *step) { return exchange(step, reduce_floats); }

static bool run_elect(Step *step) {
  Row leaders;
  FOR_LANES (lane, step->lanes) leaders[lane] = (uint64_t)trailing_zeros(members_of(step, lane));
  FOR_LANES (lane, step->lanes) {
    step->out[0][lane] = leaders[lane];
    step->out[1][lane] = leaders[lane] == lane;
  }
  return true;
}

static bool run_active_mask(Step *step) {
  FOR_LANES (lane, step->lanes) step->out[0][lane] = step->lanes;
  return true;
}

#define SYNCED(words, operands, run, sm, ptx)                                                      \
  FORM(words, operands " u", run, .since = {sm, ptx}, .traits = FORM_MEMBER_MASK)

const Form ptx_collective_forms[] = {
    SYNCED("shfl sync up|down|bfly|idx b32", "=0| 0 u u", run_shuffle, 0, 60),
    SYNCED("vote sync all|any|uni pred", "=p p", run_vote, 0, 60),
    SYNCED("vote sync ballot b32", "=0 p", run_vote, 0, 60),
    SYNCED("match sync any b32|b64", "=u 0", run_match, 70, 60),
    SYNCED("match sync all b32|b64", "=u| 0", run_match, 70, 60),
    SYNCED("redux sync add|min|max u32|s32", "=0 0", run_reduce, 80, 70),
    SYNCED("redux sync and|or|xor b32", "=0 0", run_reduce, 80, 70),
    FORM("redux sync min|max abs? NaN? f32", "=0 0 u", run_reduce_floats, .since = {100, 86},
         .traits = FORM_MEMBER_MASK | FORM_SPECIFIC),
    SYNCED("elect sync", "=u|", run_elect, 90, 80),
    FORM("shfl up|down|bfly|idx b32", "=0| 0 u u", run_shuffle, .traits = FORM_BEFORE_VOLTA),
    FORM("vote all|any|uni pred", "=p p", run_vote, .traits = FORM_BEFORE_VOLTA),
    FORM("vote ballot b32", "=0 p", run_vote, .traits = FORM_BEFORE_VOLTA),
    FORM("activemask b32", "=0", run_active_mask, .since = {0, 62}),
    {0},
};
