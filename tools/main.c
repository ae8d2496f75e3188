// All the tools are one program, which acts on the name that it was started under.
#include "tools/tools.h"
#include "utils/platform.h"

#include <string.h>

static const struct {
  const char *name;
  int (*main)(int argc, char **argv);
} tools[] = {{"tt-compile", tt_compile_main},
             {"tt-run", tt_run_main},
             {"tt-bisect", tt_bisect_main},
             {"tt-reduce", tt_reduce_main}};

int main(int argc, char **argv) {
  const char *name = argc ? path_name(argv[0]) : "";
  for (int i = 0; i < COUNT_OF(tools); i++)
    if (!strncmp(name, tools[i].name, strlen(tools[i].name))) return tools[i].main(argc, argv);
  return tt_opt_main(argc, argv);
}
