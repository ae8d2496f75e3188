// Looks up passes and their options.
#include "passes/registry.h"

#include "passes/list.h"
#include "utils/bits.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const Pass *const passes[] = {
#define PASS(name) &name##_pass,
#include "passes/list.def"
#undef PASS
    NULL,
};

int pass_count(void) { return COUNT_OF(passes) - 1; }
const Pass *pass_at(int index) { return passes[index]; }

const Pass *pass_find(const char *flag) {
  for (const Pass *const *pass = passes; *pass; pass++)
    if (strcmp((*pass)->flag, flag) == 0) return *pass;
  return NULL;
}

const PassOption shared_options[SHARED_OPTION_COUNT] = {
    {"target", OPTION_STRING, "", "The GPU to compile for (default: the module's, or sm_80)"},
    {"num-warps", OPTION_INT, "0", "Warps in a block (default: the module's, or 4)"},
    {"num-stages", OPTION_INT, "0", "Loop iterations whose loads are in flight (default: 3)"},
    {"num-ctas", OPTION_INT, "0", "Blocks in a program (default: the module's, or 1)"},
    {"remarks", OPTION_BOOL, "false", "Explain choices, such as each dot's instruction"},
    {"any-warps", OPTION_BOOL, "false",
     "Use more or fewer warps where that is faster; the metadata has their number"},
    {"no-fma", OPTION_BOOL, "false", "Never contract a multiply and an add"},
};

const PassOption *pass_option_at(const Pass *pass, int slot) {
  if (slot < SHARED_OPTION_COUNT) return pass->uses >> slot & 1 ? &shared_options[slot] : NULL;
  const PassOption *option = &pass->options[slot - SHARED_OPTION_COUNT];
  return option->name ? option : NULL;
}

static bool parse_int(const char *text, int *value) {
  char *end = NULL;
  errno = 0;
  long long parsed = strtoll(text, &end, 10);
  *value = (int)parsed;
  return end != text && !*end && !errno && parsed >= 0 && parsed <= INT_MAX;
}

// An option named without a value is on.
static bool is_true(const char *text) {
  return !*text || !strcmp(text, "true") || !strcmp(text, "1");
}
static bool is_false(const char *text) { return !strcmp(text, "false") || !strcmp(text, "0"); }

// 0 stands for a count that was not given.
static bool check_count(const char *name, int count, Error *error) {
  enum { MAX_WARPS = MAX_THREADS_PER_BLOCK / WARP_SIZE, MAX_CTAS = 16 };
  int limit = !strcmp(name, "num-warps") ? MAX_WARPS : !strcmp(name, "num-ctas") ? MAX_CTAS : 0;
  if (!limit || !count || (is_power_of_two(count) && count <= limit)) return true;
  return fail(error, "%s must be a power of two from 1 to %d, not %d", name, limit, count);
}

bool pass_option_check(const PassOption *option, const char *value, Error *error) {
  int number = 0;
  switch (option->kind) {
  case OPTION_INT:
    if (parse_int(value, &number)) return check_count(option->name, number, error);
    return fail(error, "%s takes a whole number, not '%s'", option->name, value);
  case OPTION_BOOL:
    if (is_true(value) || is_false(value)) return true;
    return fail(error, "%s takes true or false, not '%s'", option->name, value);
  case OPTION_STRING:
    return strcmp(option->name, "target") != 0 || !*value || target_parse(value, error);
  }
  return true;
}

const char *pass_option_string(const PassRun *run, const char *name) {
  for (int slot = 0; slot < MAX_OPTIONS; slot++) {
    const PassOption *option = pass_option_at(run->pass, slot);
    if (!option || strcmp(option->name, name) != 0) continue;
    return run->option_values ? run->option_values[slot] : option->default_value;
  }
  return NULL;
}

int pass_option_int(const PassRun *run, const char *name) {
  const char *text = pass_option_string(run, name);
  int value = 0;
  return text && parse_int(text, &value) ? value : 0;
}

bool pass_option_bool(const PassRun *run, const char *name) {
  const char *text = pass_option_string(run, name);
  return text && is_true(text);
}
