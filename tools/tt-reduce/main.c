// tt-reduce: finds the failure as tt-bisect does, shrinks it, and keeps the output file current, so
// that it can be stopped at any time.
#include "debug/kernels.h"
#include "debug/reduce/reduction.h"
#include "debug/report.h"
#include "tools/common/judge_flags.h"
#include "tools/tools.h"
#include "utils/platform.h"

static const char TOOL[] = "tt-reduce";

typedef struct {
  JudgeRequest judge;
  const char *output;
  const char *settings; // As flags.
  double start;
  bool has_failed;
} Request;

static bool parse_request(Arena *arena, int argc, char **argv, Request *request, int *status) {
  JudgeRequest *judge = &request->judge;
  CommandLine line = {arena, TOOL, "FILE [passes | --target T] [options]",
                      "Shrinks a module and its passes while they fail in the same way, and writes "
                      "a lit test.\nCtrl-C keeps the best result so far."};
  const Flag flags[] = {
      {"-o", "FILE", "Where to write the test (default: standard output)",
       .string = &request->output},
      {"--test", "CMD",
       "Gets the path of the module, after any passes; 0 means that it still fails",
       .string = &judge->options.test},
  };
  flags_add(&line, flags, COUNT_OF(flags));
  judge_add_flags(&line, judge);
  if (!flags_parse(&line, argc, argv, &judge->input, status)) return false;
  Error error;
  bool is_valid = judge_check_request(arena, judge, &error);
  if (!is_valid) *status = usage_error(TOOL, "%s", error.message);
  return is_valid;
}

static int report_problem(const char *message) {
  fprintf(stderr, "%s: error: %s\n", TOOL, message);
  return STATUS_FAILED;
}

static bool write_test(const Reduction *r, Request *request) {
  Arena arena = {0};
  Error error;
  request->has_failed =
      !write_text(request->output, reduction_test(&arena, r, request->settings), &error);
  if (request->has_failed) report_problem(error.message);
  arena_free(&arena);
  return !request->has_failed;
}

static bool note_progress(const Reduction *r, const char *edit, void *data) {
  Request *request = data;
  fprintf(stderr, "%6.1f s %5d ops %3d passes  %s\n", monotonic_seconds() - request->start,
          count_ops(r->module), r->passes.count, edit);
  return path_is_stream(request->output) || write_test(r, request);
}

static int reduce(Reduction *r, Request *request) {
  int first_ops = count_ops(r->module);
  r->on_progress = note_progress;
  r->data = request;
  catch_interrupts();
  const char *failure = r->failure ? arena_format(r->arena, "--%s: %s", r->culprit,
                                                  verdict_text(r->arena, r->failure))
                                   : "the test holds";
  if (note_progress(r, failure, request)) reduction_run(r);
  if (request->has_failed || !write_test(r, request)) return STATUS_FAILED;
  fprintf(stderr, "%s from %d to %d ops, and from %d to %d passes, in %d trials\n",
          was_interrupted() ? "interrupted; so far reduced" : "reduced", first_ops,
          count_ops(r->module), request->judge.passes.count, r->passes.count, r->trials);
  return STATUS_OK;
}

static int reduce_by_test(Arena *arena, Op module, Request *request) {
  Reduction r = reduction_of_test(arena, &request->judge.options, module, request->judge.passes);
  int status = reduction_start(&r)
                   ? reduce(&r, request)
                   : report_problem("the failure is not there to begin with: the passes must "
                                    "succeed on the input, and --test must then exit with 0");
  reduction_free(&r);
  return status;
}

static int find_and_reduce(Arena *arena, Compilation *input, Request *request) {
  const Bisection *b = judge_bisect(arena, &request->judge, input);
  if (b->has_failed) return report_problem(b->error.message);
  if (!b->culprit) {
    fputs(short_report(b), stderr);
    if (bisection_conclusion(b) == CONCLUSION_UNJUDGED) return STATUS_UNJUDGED;
    return report_problem("no pass fails, so there is nothing to reduce");
  }
  if (b->kernel) choose_kernel(arena, b->options, compilation_module(input), b->kernel);
  Reduction r = reduction_of_failure(b, compilation_module(input));
  int status = reduce(&r, request);
  reduction_free(&r);
  return status;
}

// A test runs from another directory.
static void resolve_paths(Arena *arena, Strings paths) {
  FOR_EACH (path, paths)
    if (path_is_file(*path)) *path = path_resolve(arena, *path);
}

static int serve(Arena *arena, Request *request) {
  JudgeRequest *judge = &request->judge;
  Error error;
  if (!input_flags_read(arena, &judge->given, &judge->options.inputs, &error))
    return report_problem(error.message);
  Outputs outputs = {arena};
  judge_protect_inputs(judge, &outputs);
  if (!outputs_plan(&outputs, "-o", request->output, &error))
    return usage_error(TOOL, "%s", error.message);
  resolve_paths(arena, judge->options.compile.plugins);
  resolve_paths(arena, judge->options.compile.backend.libraries);
  bool names_passes = judge->passes.count || judge->options.compile.settings.target;
  Compilation *compilation = judge_open_input(arena, judge);
  if (!compilation) return STATUS_FAILED;
  if (judge->uses_triton || (judge->options.test && !names_passes)) judge->passes = (PassList){0};
  request->settings = compilation_settings_flags(compilation);
  int status = judge->options.test ? reduce_by_test(arena, compilation_module(compilation), request)
                                   : find_and_reduce(arena, compilation, request);
  compilation_close(compilation);
  return status;
}

int tt_reduce_main(int argc, char **argv) {
  Arena arena = {0};
  Request request = {.output = "-", .start = monotonic_seconds()};
  int status = STATUS_OK;
  if (parse_request(&arena, argc, argv, &request, &status)) status = serve(&arena, &request);
  judge_finish(&request.judge);
  arena_free(&arena);
  return status;
}
