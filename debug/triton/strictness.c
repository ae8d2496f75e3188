// Early stages lack their fences by design, Triton leaves out some that the ISA asks for, and a
// kernel may race by its own fault. So a stage is held to a rule only once Triton's pass for it has
// run, or if the stage has lost a barrier, a fence or a wait and the one before it kept it.
#include "debug/triton/strictness.h"

#include "debug/diff.h"
#include "debug/trial.h"
#include "utils/bits.h"

// An op as TTGIR and the LLVM dialect spell it, and a rule that it may be needed for.
typedef struct {
  const char *in_ttgir, *in_llvm;
  Strictness rule;
} Demand;

// Of those for one op, the strictest comes first.
static const Demand DEMANDS[] = {
    {".barrier", ".barrier", {.keeps_order = true, FENCES_BEFORE_READS}},
    {"ttg.async_wait", NULL, {.fence_rule = FENCES_BEFORE_READS, .awaits_copies = true}},
    {"tma_store_wait",
     "bulk.wait_group",
     {.fence_rule = FENCES_BEFORE_READS, .awaits_copies = true}},
    {"local_to_global", "bulk.commit", {.fence_rule = FENCES_BEFORE_READS, .awaits_copies = true}},
    {NULL, "tcgen05.fence", {.fence_rule = FENCES_OF_THE_ISA}},
    {"fence_async_shared", "fence.proxy", {true, .fence_rule = FENCES_AFTER_LOADS}},
    {"fence_async_shared", "fence.proxy", {true, .fence_rule = FENCES_AFTER_STORES}},
    {"fence_async_shared", NULL, {true, .fence_rule = FENCES_BEFORE_READS}},
};

Judgement *run_stage(Bisection *b, const Snapshot *snapshot) {
  Device device = snapshot->stage == STAGE_LLVM ? ptx_device(b->options) : DEVICE_REF;
  return trial_on_device(b, snapshot, device);
}

static bool keeps_to(Bisection *b, Snapshot snapshot, Strictness rule) {
  snapshot.strictness = rule;
  return run_stage(b, &snapshot)->verdict == VERDICT_GOOD;
}

static int occurrences(const char *text, const char *word) {
  int count = 0;
  for (; text && (text = strstr(text, word)); text++) count++;
  return count;
}

static int count_equal(Strings strings, const char *wanted) {
  int count = 0;
  FOR_EACH (string, strings) count += !strcmp(*string, wanted);
  return count;
}

// The lowering adds barriers of its own, so those that it was given are told by their locations.
static bool lowering_has_lost(Arena *arena, const Snapshot *snapshot, const Demand *demand) {
  Strings given = locations_of(arena, snapshot[-1].text, demand->in_ttgir);
  Strings made = given.count ? locations_of(arena, snapshot->text, demand->in_llvm) : given;
  FOR_EACH (location, given)
    if (count_equal(made, *location) < count_equal(given, *location)) return true;
  return false;
}

static const char *spelling(const Demand *demand, const Snapshot *snapshot) {
  return snapshot->stage == STAGE_LLVM ? demand->in_llvm : demand->in_ttgir;
}

static bool has_lost(Arena *arena, const Snapshot *snapshot, const Demand *demand) {
  const char *before = spelling(demand, snapshot - 1), *after = spelling(demand, snapshot);
  if (!snapshot[-1].text || !before || !after) return false;
  if (snapshot->stage == STAGE_LLVM && snapshot[-1].stage != STAGE_LLVM)
    return lowering_has_lost(arena, snapshot, demand);
  return occurrences(snapshot->shown, after) < occurrences(snapshot[-1].shown, before);
}

// Triton's second pass for fences looks at loads too, but sees nothing outside a partition.
static Strictness due_by_now(const Snapshot *snapshot) {
  const char *flag = snapshot->pass.flag;
  const char *ttgir = snapshot->stage == STAGE_LLVM ? snapshot->before_lowering : snapshot->text;
  Strictness due = {snapshot[-1].strictness.has_fences || strstr(flag, "fence-insertion"),
                    .fence_rule = FENCES_BEFORE_READS};
  if (ttgir && strstr(ttgir, "ttg.warp_specialize(")) return due;
  if (snapshot->stage == STAGE_LLVM) due.fence_rule = FENCES_AFTER_STORES;
  else if (strstr(flag, "proxy-fence-insertion")) due.fence_rule = FENCES_AFTER_LOADS;
  return due;
}

static bool implies(Strictness strict, Strictness rule) {
  return !rule.keeps_order && !rule.awaits_copies && strict.has_fences &&
         strict.fence_rule >= rule.fence_rule;
}

Strictness strictness_of(Bisection *b, const Snapshot *snapshot) {
  Strictness strict = due_by_now(snapshot);
  for (const Demand *demand = DEMANDS; demand < DEMANDS + COUNT_OF(DEMANDS); demand++) {
    Strictness rule = demand->rule;
    if (implies(strict, rule) || !has_lost(b->arena, snapshot, demand) ||
        !keeps_to(b, snapshot[-1], rule))
      continue;
    strict.has_fences |= rule.has_fences;
    strict.keeps_order |= rule.keeps_order;
    strict.awaits_copies |= rule.awaits_copies;
    strict.fence_rule = MAX(strict.fence_rule, rule.fence_rule);
  }
  return strict;
}

// LLVM copies and merges code, so there is no counting what it has lost.
Judgement *run_final_ptx(Bisection *b, Ptx ptx, const Snapshot *last_llvm) {
  Device device = ptx_device(b->options);
  Strictness due = last_llvm ? due_by_now(last_llvm) : (Strictness){0};
  Judgement *judgement = trial_of_ptx(b, ptx, device, due);
  if (!last_llvm || judgement->verdict != VERDICT_GOOD || device != DEVICE_SIM) return judgement;
  for (const Demand *demand = DEMANDS; demand < DEMANDS + COUNT_OF(DEMANDS); demand++) {
    if (!demand->in_llvm || implies(due, demand->rule) ||
        !strstr(last_llvm->shown, demand->in_llvm))
      continue;
    Judgement *strictly = trial_of_ptx(b, ptx, device, demand->rule);
    if (verdict_is_bad(strictly->verdict) && keeps_to(b, *last_llvm, demand->rule)) return strictly;
  }
  return judgement;
}
