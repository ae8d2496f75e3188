// generate-ops RECORDS.json OUTPUT-NAME prints one of the files that follow from the op
// definitions.
#include "dialects/generator/write.h"

#include <stdio.h>
#include <string.h>

static const struct {
  const char *name;
  void (*write)(Arena *arena, const Definitions *definitions);
} OUTPUTS[] = {
    {"ops.h.inc", write_declarations},
    {"ops.c.inc", write_definitions},
    {"effects.c.inc", write_effects},
    {"ops.md", write_reference},
};

int main(int argc, char **argv) {
  for (int i = 0; argc == 3 && i < COUNT_OF(OUTPUTS); i++) {
    if (strcmp(argv[2], OUTPUTS[i].name) != 0) continue;
    Arena arena = {0};
    Definitions definitions = {0};
    bool ok = read_definitions(&arena, argv[1], &definitions);
    if (ok) OUTPUTS[i].write(&arena, &definitions);
    else fprintf(stderr, "generate-ops: %s holds no op definitions\n", argv[1]);
    arena_free(&arena);
    return ok && fflush(stdout) == 0 ? 0 : 1;
  }
  fprintf(stderr, "usage: generate-ops RECORDS.json OUTPUT-NAME\n");
  return 2;
}
