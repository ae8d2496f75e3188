// All the tools are one program, which acts on the name that it was started under.
#include "compiler/triton_flags.h"
#include "tools/common/flags.h"
#include "tools/tools.h"

#include <stdio.h>
#include <string.h>

typedef struct Tool {
  const char *name;
  int (*main)(int argc, char **argv);
  bool takes_passes;
} Tool;

// The first also answers to any other name.
static const Tool tools[] = {
    {"tt-opt", tt_opt_main, true},
    {"tt-compile", tt_compile_main},
    {"tt-run", tt_run_main},
    {"tt-bisect", tt_bisect_main, true},
    {"tt-reduce", tt_reduce_main, true},
    {"tt-layout", tt_layout_main},
    {"tt-lsp", tt_lsp_main},
};

static const Tool *tool_named(const char *name) {
  for (int i = 0; i < COUNT_OF(tools); i++)
    if (!strncmp(name, tools[i].name, strlen(tools[i].name))) return &tools[i];
  return tools;
}

static int run_tool(int argc, char **argv) {
  const Tool *tool = tool_named(argc ? path_name(argv[0]) : "");
  Arena arena = {0};
  Error error;
  Aliases aliases = {&arena};
  bool is_valid = !tool->takes_passes || translate_arguments(&aliases, &argc, &argv, &error);
  print_notes(tool->name, aliases.notes);
  int status = is_valid ? tool->main(argc, argv) : usage_error(tool->name, "%s", error.message);
  arena_free(&arena);
  return status;
}

int main(int argc, char **argv) {
  prepare_process(&argc, &argv);
  int status = run_tool(argc, argv);
  if (status != STATUS_OK || (fflush(stdout) == 0 && !ferror(stdout))) return status;
  fputs("error: cannot write to standard output\n", stderr);
  return STATUS_FAILED;
}
