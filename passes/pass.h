// A pass is a constant descriptor: its flag, its help, its options and the function that runs it on
// a module. passes/list.def names each one, and passes/register.cpp hands them to MLIR.
#pragma once

#include "gpu/target.h"
#include "utils/arena.h"

#include <mlir-c/IR.h>

// Options that many passes share. A pass names those it reads, and gets a pass option for each.
// The value is the pass option's, else the tool's flag's, else the module's, else the default.
enum {
  USES_TARGET = 1 << 0,
  USES_NUM_WARPS = 1 << 1, // Only to choose layouts: once they exist, the module's count holds.
  USES_NUM_STAGES = 1 << 2,
  USES_NUM_CTAS = 1 << 3,
  USES_REMARKS = 1 << 4,
  USES_ANY_WARPS = 1 << 5,
  USES_NO_FMA = 1 << 6,
};

enum { DEFAULT_NUM_WARPS = 4, DEFAULT_NUM_STAGES = 3, DEFAULT_NUM_CTAS = 1, MAX_PASS_OPTIONS = 8 };

typedef enum OptionKind { OPTION_INT, OPTION_BOOL, OPTION_STRING } OptionKind;

typedef struct PassOption {
  const char *name; // "max-unroll"
  OptionKind kind;
  const char *default_value; // "8", "false"
  const char *help;
} PassOption;

// One run of one pass.
typedef struct PassRun {
  const struct Pass *pass;
  MlirOperation module;
  MlirContext context;
  Arena *arena; // Freed when the run ends.

  // Always valid. A target given as an option is also recorded on the module before the pass runs.
  const Target *target;
  int num_warps, num_stages, num_ctas;
  bool remarks;   // Whether to explain choices in remark diagnostics.
  bool any_warps; // Whether the launcher takes the number of warps from the metadata.
  bool no_fma;

  const char *const *option_values; // Read them with the getters below.
} PassRun;

typedef struct Pass {
  const char *flag;        // "coalesce"
  const char *summary;     // One line, for --help.
  const char *description; // Markdown, for the pass reference.
  bool required;           // False for an optimization, which any pipeline may leave out.
  unsigned uses;           // USES_TARGET | ...
  PassOption options[MAX_PASS_OPTIONS];
  // A module attribute that records the pass's success, for pass_require. Null for most passes.
  const char *mark;
  // Returns false after reporting an error diagnostic.
  bool (*run)(PassRun *run);
} Pass;

// The name must be in the pass's table. Values were checked against their kind before the run.
int pass_option_int(const PassRun *run, const char *name);
bool pass_option_bool(const PassRun *run, const char *name);
const char *pass_option_string(const PassRun *run, const char *name);

// Those of all of a program's blocks, for a pass that runs before there are layouts.
int64_t pass_program_threads(const PassRun *run);

// An optimization asks this before each rewrite, once its conditions hold, and skips the rewrite on
// false. That lets tt-bisect name the one rewrite that is wrong.
bool pass_allows_rewrite(const PassRun *run, MlirOperation op);

// Runs another pass inside this one, with the same target and counts and its default options.
bool pass_call(const PassRun *run, const Pass *other);

// The same, unless the module bears the other pass's mark and has not changed since. A mark holds a
// fingerprint of the ops, their types and their operands, so any pass that rewrites them, MLIR's
// included, voids it. Barriers and attributes are left out: deleting a barrier or editing an offset
// is a fault to be seen, not healed. A mark written by hand, without a value, always holds.
bool pass_require(const PassRun *run, const Pass *other);
