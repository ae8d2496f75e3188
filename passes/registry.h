// What the tools and MLIR's pass manager need to list, configure and run our passes.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "passes/pass.h"

int pass_count(void);
const Pass *pass_at(int index);
// Null for a flag that is not ours.
const Pass *pass_find(const char *flag);

enum {
  SHARED_TARGET,
  SHARED_NUM_WARPS,
  SHARED_NUM_STAGES,
  SHARED_NUM_CTAS,
  SHARED_REMARKS,
  SHARED_ANY_WARPS,
  SHARED_NO_FMA,
  SHARED_OPTION_COUNT,
  MAX_OPTIONS = SHARED_OPTION_COUNT + MAX_PASS_OPTIONS
};

// The options that passes share, in the order of the USES_ bits. Tools offer each as a flag.
extern const PassOption shared_options[SHARED_OPTION_COUNT];

// A pass has MAX_OPTIONS slots: the shared options, then its own. Null for an empty slot.
const PassOption *pass_option_at(const Pass *pass, int slot);
bool pass_option_check(const PassOption *option, const char *value, Error *error);

// `values` has a checked value for each slot that is not empty.
bool pass_execute(const Pass *pass, MlirOperation module, const char *const *values);

// Registers every pass with MLIR; call it once. `tool_flag` gives the value of a shared option's
// flag, or null, and may itself be null. A pass whose flag MLIR already has gets the prefix "tt-".
// Without `checks_support`, whoever runs the passes calls check_support first.
void register_passes(const char *(*tool_flag)(int shared_option), bool checks_support);
// One more, which must outlive every use of MLIR. It reads no shared option.
void register_pass(const Pass *pass);
// Whether MLIR knows a pass or a pipeline of this name.
bool pass_is_registered(const char *flag);
// The same, or an option of LLVM's command line.
bool flag_is_taken(const char *flag);

#ifdef __cplusplus
}
#undef fail // The C++ library has a function of this name.
#endif
