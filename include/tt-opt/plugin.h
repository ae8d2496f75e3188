// Pass plugins for tt-opt, tt-compile and their siblings; see docs/library.md.
//
// A plugin is a shared library in C. It includes this header and MLIR's C API, links nothing, and
// names its passes once:
//
//   static const TtPass passes[] = {{.flag = "my-pass", .summary = "...", .run = my_pass}};
//   TT_PLUGIN(passes)
#pragma once

#include <mlir-c/IR.h>
#include <stdbool.h>

// A tool loads the plugins of its own version and of every earlier one.
enum { TT_PLUGIN_VERSION = 1, TT_MAX_PASS_OPTIONS = 8 };

// One run of one pass. It and its strings live until the pass returns.
typedef struct TtPassRun {
  MlirOperation module;
  // The value of one of the pass's options; null for any other name.
  const char *(*option)(const struct TtPassRun *run, const char *name);
  // Ask before each rewrite, and skip it on false: tt-bisect can then name the one that is wrong.
  bool (*allows_rewrite)(const struct TtPassRun *run, MlirOperation op);
} TtPassRun;

typedef struct TtPassOption {
  const char *name, *default_value, *help;
} TtPassOption;

typedef struct TtPass {
  const char *flag;    // "trace-loads"
  const char *summary; // One line, for --help.
  // Returns false after reporting why, with mlirEmitError.
  bool (*run)(const TtPassRun *run);
  TtPassOption options[TT_MAX_PASS_OPTIONS];
} TtPass;

typedef struct TtPlugin {
  int version, pass_count;
  const TtPass *passes;
} TtPlugin;

#ifdef _WIN32
#define TT_PLUGIN_EXPORT __declspec(dllexport)
#else
#define TT_PLUGIN_EXPORT __attribute__((visibility("default")))
#endif

// Defines the plugin's entry point from a static array of TtPass.
#define TT_PLUGIN(array)                                                                           \
  TT_PLUGIN_EXPORT const TtPlugin *tt_plugin(void);                                                \
  const TtPlugin *tt_plugin(void) {                                                                \
    static const TtPlugin plugin = {TT_PLUGIN_VERSION, sizeof(array) / sizeof(TtPass), array};     \
    return &plugin;                                                                                \
  }
