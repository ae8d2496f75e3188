// All the tools are one program, which acts on the name that it was started under.
#include "tools/common/flags.h"
#include "tools/tools.h"
#include "utils/platform.h"

#include <stdio.h>
#include <string.h>

static const struct {
  const char *name;
  int (*main)(int argc, char **argv);
} tools[] = {{"tt-compile", tt_compile_main},
             {"tt-run", tt_run_main},
             {"tt-bisect", tt_bisect_main},
             {"tt-reduce", tt_reduce_main}};

static int run_tool(int argc, char **argv) {
  const char *name = argc ? path_name(argv[0]) : "";
  for (int i = 0; i < COUNT_OF(tools); i++)
    if (!strncmp(name, tools[i].name, strlen(tools[i].name))) return tools[i].main(argc, argv);
  return tt_opt_main(argc, argv);
}

int main(int argc, char **argv) {
  prepare_process();
  int status = run_tool(argc, argv);
  if (status != STATUS_OK || (fflush(stdout) == 0 && !ferror(stdout))) return status;
  fputs("error: cannot write to standard output\n", stderr);
  return STATUS_FAILED;
}
