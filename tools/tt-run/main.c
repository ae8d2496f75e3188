// tt-run: runs a kernel, checks it as it goes, and shows or saves its buffers.
#include "debug/run.h"
#include "tools/common/input_flags.h"
#include "tools/tools.h"

static const char TOOL[] = "tt-run";

typedef struct {
  RunRequest run;
  InputFlags given;
  const char *out;
} Request;

static bool parse_device(const char *name, RunRequest *request, Error *error) {
  request->device = request->input_is_ptx ? DEVICE_SIM : DEVICE_REF;
  return !name || device_parse(name, &request->device, error);
}

static bool check_request(const Request *request, Error *error) {
  if (request->out && !*request->out) return fail(error, "--out needs a directory");
  if (request->run.input_is_ptx && request->run.device == DEVICE_REF)
    return fail(error, "ref runs IR, not PTX; use --device sim or --device cuda");
  return compile_check_options(&request->run.options, error);
}

static bool parse_request(Arena *arena, int argc, char **argv, Request *request, int *status) {
  const char *device = NULL;
  RunRequest *run = &request->run;
  CommandLine line = {arena, TOOL, "FILE [options]",
                      "Runs a kernel, in Triton IR of any stage or in PTX, and checks it as it "
                      "goes.\nWithout --launch it generates the inputs."};
  const Flag flags[] = {
      {"--device", "DEVICE",
       "ref (interprets IR; the default), sim (simulates PTX) or cuda (a GPU)", .string = &device},
      {"--out", "DIR", "Write every buffer there (default: summarize those that changed)",
       .string = &request->out},
      {"--metadata", "FILE", "The compiler's JSON for a PTX file (default: the .json beside it)",
       .string = &run->metadata},
      {"--strict-fences", NULL, "Also ask for the fences of the ISA that Triton leaves out",
       .on = &run->is_strict},
      {"--max-steps", "N", "Stop a program after this many steps (default: 100000000)",
       .large = &run->max_steps},
      {"--threads", "N", "Host threads; results never depend on it (default: one for each core)",
       .count = &run->threads},
  };
  flags_add(&line, flags, COUNT_OF(flags));
  input_flags_add(&line, &request->given);
  compile_add_flags(&line, &run->options);
  run->options.on_diagnostic = print_diagnostic;
  if (!flags_parse(&line, argc, argv, &run->input, status)) return false;
  const char *suffix = strrchr(run->input, '.');
  run->input_is_ptx = run->metadata || (suffix && strcmp(suffix, ".ptx") == 0);
  Error error;
  if (parse_device(device, run, &error) &&
      input_flags_check(arena, &request->given, &run->inputs, &error) &&
      check_request(request, &error))
    return true;
  *status = usage_error(TOOL, "%s", error.message);
  return false;
}

static int report_run(const Run *run) {
  fflush(stdout);
  if (run->fault.kind == FAULT_NONE)
    return *run->error.message ? report_failure(TOOL, &run->error) : STATUS_FAILED;
  if (!run->fault.source.file[0] && !run->fault.code.file[0]) fprintf(stderr, "%s: ", TOOL);
  fault_print(&run->fault, stderr);
  return STATUS_FAILED;
}

static void announce(const Run *run, const Request *request) {
  const char *wanted = request->run.options.settings.target;
  if (request->run.input_is_ptx && wanted && target_parse(wanted, &(Error){0}) != run->target)
    fprintf(stderr, "%s: warning: the PTX is for %s, so --target is ignored\n", TOOL,
            run->target->name);
  FOR_EACH (warning, run->inputs.warnings) fprintf(stderr, "%s: warning: %s\n", TOOL, *warning);
  if (!request->given.launch_path && !request->out)
    printf("running %s with %s\n", run->signature.kernel,
           launch_flags(run->arena, &run->launch, &run->signature));
}

static bool finish(Run *run, const Request *request) {
  Outputs outputs = {run->arena};
  run_protect_inputs(run, &outputs);
  if (request->out && !plan_buffer_files(&run->inputs, request->out, &outputs, &run->error))
    return false;
  announce(run, request);
  if (!run_on_device(run)) return false;
  if (request->out) return write_buffer_files(&run->inputs, request->out, &outputs, &run->error);
  fputs(summarize_changes(run->arena, &run->inputs), stdout);
  return true;
}

static int serve(Arena *arena, Request *request) {
  Error error;
  if (!input_flags_read(arena, &request->given, &request->run.inputs, &error))
    return report_failure(TOOL, &error);
  Run run;
  bool succeeded = run_open(arena, &request->run, &run) && finish(&run, request);
  int status = succeeded ? STATUS_OK : report_run(&run);
  run_close(&run);
  return status;
}

int tt_run_main(int argc, char **argv) {
  Arena arena = {0};
  Request request = {{.max_steps = DEFAULT_STEP_LIMIT, .output = stdout}};
  int status = STATUS_OK;
  if (parse_request(&arena, argc, argv, &request, &status)) status = serve(&arena, &request);
  arena_free(&arena);
  return status;
}
