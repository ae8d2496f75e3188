#include "dialects/support.h"
#include "passes/list.h"

static bool run_check(PassRun *run) { return check_support(run->module); }

const Pass check_support_pass = {
    .flag = "check-support",
    .summary = "Refuse IR that Triton's verifier admits but that has no meaning here",
    .description = "Changes nothing. Each of our passes begins with this check, and so do "
                   "`tt-compile` and `tt-run`; [Triton's versions](versions.md) lists its rules.",
    .run = run_check,
};
