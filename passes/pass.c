// Runs one pass: settles the target and the counts, calls the pass, and leaves its mark.
#include "dialects/ttg/module.h"
#include "ir/attrs.h"
#include "ir/bridge/actions.h"
#include "passes/fingerprint.h"
#include "passes/registry.h"

#include <string.h>

static int count_setting(const PassRun *run, const char *option, const char *attribute,
                         int otherwise) {
  int given = pass_option_int(run, option);
  if (given) return given;
  return attribute ? (int)attr_int_or(op_attr(run->module, attribute), otherwise) : otherwise;
}

static bool settle_target(PassRun *run) {
  const char *given = pass_option_string(run, "target");
  bool is_given = given && *given;
  run->target = module_choose_target(run->module, is_given ? given : NULL);
  if (run->target && is_given) module_set_target(run->module, run->target);
  return run->target;
}

static bool check_ctas(const PassRun *run) {
  bool is_for_target = run->pass->uses & (USES_TARGET | USES_NUM_CTAS);
  if (!is_for_target || run->num_ctas == 1 || target_has(run->target, FEATURE_CLUSTERS))
    return true;
  return loc_error(op_loc(run->module),
                   "num-ctas is %d, but %s has no thread block clusters, which came with sm_90; "
                   "compile with --num-ctas=1",
                   run->num_ctas, run->target->name);
}

int64_t pass_program_threads(const PassRun *run) {
  return (int64_t)run->num_warps * run->num_ctas * WARP_SIZE;
}

static bool run_in_own_arena(PassRun run) {
  Arena arena = {0};
  run.arena = &arena;
  bool succeeded = run.pass->run(&run);
  if (succeeded && run.pass->mark)
    op_set_attr(run.module, run.pass->mark,
                attr_string(run.context, module_fingerprint(&arena, run.module)));
  arena_free(&arena);
  return succeeded;
}

bool pass_execute(const Pass *pass, Op module, const char *const *values) {
  PassRun run = {
      .pass = pass, .module = module, .context = op_context(module), .option_values = values};
  run.num_warps = count_setting(&run, "num-warps", "ttg.num-warps", DEFAULT_NUM_WARPS);
  run.num_stages = count_setting(&run, "num-stages", NULL, DEFAULT_NUM_STAGES);
  run.num_ctas = count_setting(&run, "num-ctas", "ttg.num-ctas", DEFAULT_NUM_CTAS);
  run.any_warps = pass_option_bool(&run, "any-warps");
  run.no_fma = pass_option_bool(&run, "no-fma");
  run.remarks = pass_option_bool(&run, "remarks");
  return settle_target(&run) && check_ctas(&run) && run_in_own_arena(run);
}

bool pass_allows_rewrite(const PassRun *run, Op op) {
  return run->pass->required || rewrite_is_allowed(op);
}

bool pass_call(const PassRun *run, const Pass *other) {
  PassRun inner = *run;
  inner.pass = other;
  inner.option_values = NULL;
  return run_in_own_arena(inner);
}

bool pass_require(const PassRun *run, const Pass *other) {
  Attr mark = op_attr(run->module, other->mark);
  const char *fingerprint = attr_text(mark);
  bool holds = fingerprint ? !strcmp(fingerprint, module_fingerprint(run->arena, run->module))
                           : exists(mark);
  return holds || pass_call(run, other);
}
