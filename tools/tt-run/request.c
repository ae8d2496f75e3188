// Reads tt-run's flags, and refuses what is wrong whatever the files hold.
#include "tools/tt-run/request.h"

const char RUN_TOOL[] = "tt-run";

static bool parse_device(const char *name, RunRequest *request, Error *error) {
  request->device = request->input_is_ptx ? DEVICE_SIM : DEVICE_REF;
  return !name || device_parse(name, &request->device, error);
}

static bool check_request(const RunRequest *request, Error *error) {
  if (request->out && !*request->out) return fail(error, "--out needs a directory");
  if (request->input_is_ptx && request->device == DEVICE_REF)
    return fail(error, "ref runs IR, not PTX; use --device sim or --device cuda");
  return compile_check_options(&request->options, error);
}

bool parse_run_request(Arena *arena, int argc, char **argv, RunRequest *request, int *status) {
  const char *device = NULL;
  *request = (RunRequest){.max_steps = DEFAULT_STEP_LIMIT};
  CommandLine line = {arena, RUN_TOOL, "FILE [options]",
                      "Runs a kernel, in Triton IR of any stage or in PTX, and checks it as it "
                      "goes.\nWithout --launch it generates the inputs."};
  const Flag flags[] = {
      {"--device", "DEVICE",
       "ref (interprets IR; the default), sim (simulates PTX) or cuda (a GPU)", .string = &device},
      {"--out", "DIR", "Write every buffer there (default: summarize those that changed)",
       .string = &request->out},
      {"--metadata", "FILE", "The compiler's JSON for a PTX file (default: the .json beside it)",
       .string = &request->metadata_file},
      {"--max-steps", "N", "Stop a program after this many steps (default: 100000000)",
       .large = &request->max_steps},
      {"--threads", "N", "Host threads; results never depend on it (default: one for each core)",
       .count = &request->threads},
  };
  flags_add(&line, flags, COUNT_OF(flags));
  input_flags_add(&line, &request->given);
  compile_add_flags(&line, &request->options);
  request->options.on_diagnostic = print_diagnostic;
  if (!flags_parse(&line, argc, argv, &request->input, status)) return false;
  const char *suffix = strrchr(request->input, '.');
  request->input_is_ptx = request->metadata_file || (suffix && strcmp(suffix, ".ptx") == 0);
  Error error;
  if (parse_device(device, request, &error) &&
      input_flags_check(arena, &request->given, &request->inputs, &error) &&
      check_request(request, &error))
    return true;
  *status = usage_error(RUN_TOOL, "%s", error.message);
  return false;
}
