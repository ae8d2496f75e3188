// Reads tt-run's flags, and refuses what is wrong whatever the files hold.
#include "tools/tt-run/request.h"

#include "exec/launch/files.h"

#include <ctype.h>
#include <stdlib.h>

const char RUN_TOOL[] = "tt-run";

static bool parse_device(const char *name, RunRequest *request, Error *error) {
  request->device = request->input_is_ptx ? DEVICE_SIM : DEVICE_REF;
  return !name || device_parse(name, &request->device, error);
}

static bool parse_grid(const char *text, RunRequest *request, Error *error) {
  request->has_grid = text != NULL;
  for (int axis = 0; axis < 3; axis++) request->grid[axis] = 1;
  const char *rest = text;
  for (int axis = 0; text && axis < 3 && isdigit((unsigned char)*rest); axis++) {
    char *end;
    unsigned long long size = strtoull(rest, &end, 10);
    if (size > grid_limit(axis))
      return fail(error, "--grid: axis %d has at most %u programs", axis, grid_limit(axis));
    request->grid[axis] = (uint32_t)size;
    if (*end == '\0') return true;
    if (*end != ',' && *end != 'x') break;
    rest = end + 1;
  }
  return !text || fail(error, "--grid takes X, X,Y or X,Y,Z, not '%s'", text);
}

static bool check_request(const RunRequest *request, Error *error) {
  FOR_EACH (argument, request->arguments)
    if (!strchr(*argument, '=')) return fail(error, "--arg takes NAME=VALUE, not '%s'", *argument);
  if (request->out && !*request->out) return fail(error, "--out needs a directory");
  if (request->input_is_ptx && request->device == DEVICE_REF)
    return fail(error, "ref runs IR, not PTX; use --device sim or --device cuda");
  return compile_check_options(&request->options, error);
}

bool parse_run_request(Arena *arena, int argc, char **argv, RunRequest *request, int *status) {
  const char *device = NULL;
  const char *grid = NULL;
  *request = (RunRequest){.max_steps = DEFAULT_STEP_LIMIT};
  CommandLine line = {arena, RUN_TOOL, "FILE [options]",
                      "Runs a kernel, in Triton IR of any stage or in PTX, and checks it as it "
                      "goes.\nWithout --launch it generates the inputs."};
  const Flag flags[] = {
      {"--device", "DEVICE",
       "ref (interprets IR; the default), sim (simulates PTX) or cuda (a GPU)", .string = &device},
      {"--launch", "FILE", "The grid, arguments and buffers, as JSON",
       .string = &request->launch_file},
      {"--out", "DIR", "Write every buffer there (default: summarize those that changed)",
       .string = &request->out},
      {"--metadata", "FILE", "The compiler's JSON for a PTX file (default: the .json beside it)",
       .string = &request->metadata_file},
      {"--grid", "X[,Y[,Z]]", "The number of programs", .string = &grid},
      {"--arg", "NAME=VALUE", "One argument, by name or index: a number, FILE.npy or zeros",
       .strings = &request->arguments},
      {"--seed", "N", "Selects the contents of generated buffers (default: 0)",
       .large = &request->seed},
      {"--max-steps", "N", "Stop a program after this many steps (default: 100000000)",
       .large = &request->max_steps},
      {"--threads", "N", "Host threads; results never depend on it (default: one for each core)",
       .count = &request->threads},
  };
  flags_add(&line, flags, COUNT_OF(flags));
  compile_add_flags(&line, &request->options);
  if (!flags_parse(&line, argc, argv, &request->input, status)) return false;
  const char *suffix = strrchr(request->input, '.');
  request->input_is_ptx = request->metadata_file || (suffix && strcmp(suffix, ".ptx") == 0);
  Error error;
  if (parse_device(device, request, &error) && parse_grid(grid, request, &error) &&
      check_request(request, &error))
    return true;
  *status = usage_error(RUN_TOOL, "%s", error.message);
  return false;
}
