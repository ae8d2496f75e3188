#include "tools/common/input_flags.h"

#include <ctype.h>
#include <stdlib.h>

void input_flags_add(CommandLine *line, InputFlags *flags) {
  const Flag table[] = {
      {"--launch", "FILE", "The grid, arguments and buffers, as JSON (default: generated)",
       .string = &flags->launch_path},
      {"--grid", "X[,Y[,Z]]", "The number of programs", .string = &flags->grid},
      {"--arg", "NAME=VALUE", "One argument, by name or index: a number, FILE.npy or zeros",
       .strings = &flags->arguments},
      {"--seed", "N", "Selects the contents of generated buffers (default: 0)",
       .large = &flags->seed},
      {"--values", "KIND", "Generated data: tame (the default), signed, extreme or sprinkled",
       .string = &flags->values},
  };
  flags_add(line, table, COUNT_OF(table));
}

bool input_flags_are_given(const InputFlags *flags) {
  return flags->launch_path || flags->grid || flags->arguments.count || flags->seed ||
         flags->values;
}

static bool parse_grid(const char *text, uint32_t *grid, Error *error) {
  for (int axis = 0; axis < 3; axis++) grid[axis] = 1;
  const char *rest = text;
  for (int axis = 0; axis < 3 && isdigit((unsigned char)*rest); axis++) {
    char *end;
    unsigned long long size = strtoull(rest, &end, 10);
    if (size > grid_limit(axis))
      return fail(error, "--grid: axis %d has at most %u programs", axis, grid_limit(axis));
    grid[axis] = (uint32_t)size;
    if (*end == '\0') return true;
    if (*end != ',' && *end != 'x') break;
    rest = end + 1;
  }
  return fail(error, "--grid takes X, X,Y or X,Y,Z, not '%s'", text);
}

bool input_flags_check(Arena *arena, const InputFlags *flags, InputRequest *request, Error *error) {
  uint32_t *grid = flags->grid ? NEW(arena, uint32_t, 3) : NULL;
  *request =
      (InputRequest){.grid = grid, .settings = flags->arguments, .seed = (uint64_t)flags->seed};
  FOR_EACH (argument, flags->arguments)
    if (!strchr(*argument, '=')) return fail(error, "--arg takes NAME=VALUE, not '%s'", *argument);
  if (flags->values && !contents_parse(flags->values, &request->values, error)) return false;
  return !grid || parse_grid(flags->grid, grid, error);
}

bool input_flags_read(Arena *arena, const InputFlags *flags, InputRequest *request, Error *error) {
  if (!flags->launch_path) return true;
  LaunchFile *file = NEW(arena, LaunchFile, 1);
  request->file = file;
  return read_launch_file(arena, flags->launch_path, file, error);
}
