#include "debug/input_sets.h"

#include "debug/trial.h"

typedef struct {
  Contents values;
  bool is_varied;
  int negated;
} InputSet;

static const InputSet SETS[] = {
    {CONTENTS_RANDOM},    {CONTENTS_RANDOM, true}, {CONTENTS_RANDOM, true},
    {CONTENTS_SPRINKLED}, {CONTENTS_SIGNED},       {CONTENTS_EXTREME},
};

// A kernel that stores few elements meets few values, so the last sets come again with other seeds.
// TUNING: one extreme float in nine is a NaN, so a kernel on two scalars all but surely meets a
// lone NaN in the 30 extreme sets that this allows.
enum { REPEATED_SETS = 2, MAX_SETS = 64, ENOUGH_ELEMENTS = 4096 };

// After MAX_SETS comes a set for each bound, in which it alone is negative: a mask is often a
// conjunction, which one false part hides.
static InputSet kind_of_set(int number) {
  if (number >= MAX_SETS) return (InputSet){.negated = number - MAX_SETS + 1};
  int first_repeated = COUNT_OF(SETS) - REPEATED_SETS;
  return SETS[number < first_repeated ? number
                                      : first_repeated + (number - first_repeated) % REPEATED_SETS];
}

InputRequest input_set(const InputRequest *given, int number) {
  InputRequest request = *given;
  InputSet set = kind_of_set(number);
  request.seed += (uint64_t)number;
  request.is_varied = set.is_varied;
  request.negated = set.negated;
  if (set.values != CONTENTS_RANDOM) request.values = set.values;
  return request;
}

// Varied strides may make rows overlap, and then threads would race; so only ref runs those.
static bool shows_fault(Bisection *probe) {
  const Snapshot module = {.text = probe->last_good_module};
  Ptx ptx = probe->last_good_ptx;
  bool runs_ptx = ptx.text && !kind_of_set(probe->reference.input_set).is_varied;
  if (!module.text && !runs_ptx) return false;
  trial_of_reference(probe);
  if (!probe->reference.has_answer) return false;
  if (module.text && verdict_is_bad(trial_on_device(probe, &module, DEVICE_REF)->verdict))
    return true;
  if (!runs_ptx) return false;
  // Threads that hold copies of an undefined element may differ, and then seem to race to store it.
  // A missing barrier does not depend on the data, and would have shown already.
  const Judgement *judgement = trial_of_ptx(probe, ptx, ptx_device(probe->options),
                                            (Strictness){.fence_rule = FENCES_BEFORE_READS});
  return verdict_is_bad(judgement->verdict) && judgement->fault.kind != FAULT_RACE;
}

static bool fails_with_set(Bisection *b, int number) {
  Arena arena = {0};
  Bisection probe = *b;
  probe.arena = &arena;
  probe.reference.input_set = number;
  bool fails = shows_fault(&probe);
  b->compared = probe.compared;
  arena_free(&arena);
  return fails;
}

static bool is_worth_trying(const Bisection *b, int number) {
  if (number >= MAX_SETS) return b->reference.bounds >> (number - MAX_SETS) & 1;
  return number < COUNT_OF(SETS) || b->compared < ENOUGH_ELEMENTS;
}

bool bisection_vary_inputs(Bisection *b) {
  if (b->culprit || b->has_failed || b->options->inputs.file || b->options->keeps_input_set)
    return false;
  for (int number = b->reference.input_set + 1; number < MAX_SETS + MAX_BOUNDS; number++) {
    if (!is_worth_trying(b, number) || !fails_with_set(b, number)) continue;
    b->reference = (Reference){.input_set = number};
    b->notes = (Strings){0};
    return true;
  }
  return false;
}
