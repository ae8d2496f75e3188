// Prints docs/passes.md from the passes' descriptors and the standard pipeline.
#include "compiler/pipeline.h"
#include "passes/registry.h"

#include <stdio.h>
#include <string.h>

enum { LINE_WIDTH = 100 };

// Breaks the text's lines at spaces.
static void write_wrapped(const char *text) {
  while (*text) {
    size_t length = strcspn(text, "\n");
    if (length > LINE_WIDTH) {
      size_t fitting = LINE_WIDTH;
      while (fitting && text[fitting] != ' ') fitting--;
      if (fitting) length = fitting;
    }
    printf("%.*s\n", (int)length, text);
    text += length + (text[length] != '\0');
  }
}

static void write_options(const Pass *pass) {
  const char *heading = "\n| Option | Meaning | Default |\n|---|---|---|\n";
  for (int slot = 0; slot < MAX_OPTIONS; slot++) {
    const PassOption *option = pass_option_at(pass, slot);
    if (!option) continue;
    bool is_shared = slot < SHARED_OPTION_COUNT;
    printf("%s| `%s` | %s | %s`%s%s` |\n", heading, option->name, option->help,
           is_shared ? "the tool's " : "", is_shared ? "--" : "",
           is_shared ? option->name : option->default_value);
    heading = "";
  }
}

static void write_pipeline(void) {
  printf("\n## The standard pipeline\n\n| Step | Pass | Does | May be left out "
         "|\n|---|---|---|---|\n");
  Pipeline pipeline = standard_pipeline();
  for (int i = 0; i < pipeline.count; i++) {
    const char *flag = pipeline.at[i].flag;
    const Pass *pass = pass_find(flag);
    printf("| %d | `--%s` | %s | %s |\n", i + 1, flag, pass ? pass->summary : "MLIR's own",
           is_optimization(flag) ? "yes" : "no");
  }
}

int main(void) {
  printf("# Passes\n\n`make docs` writes this page from the descriptors in `passes/`.\n");
  write_pipeline();
  for (int i = 0; i < pass_count(); i++) {
    const Pass *pass = pass_at(i);
    printf("\n## `--%s`\n\n%s.\n\n", pass->flag, pass->summary);
    write_wrapped(pass->description ? pass->description : "");
    write_options(pass);
  }
  return fflush(stdout) == 0 ? 0 : 1;
}
