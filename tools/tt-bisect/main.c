// tt-bisect: names the first pass that goes wrong, among ours or in a log of Triton's.
#include "debug/finding.h"
#include "debug/report.h"
#include "debug/triton/log.h"
#include "tools/common/judge_flags.h"
#include "tools/tools.h"
#include "utils/platform.h"

static const char TOOL[] = "tt-bisect";

typedef struct {
  JudgeRequest judge;
  LogRequest log;
  const char *json, *html;
  Outputs outputs;
} Request;

static bool check_log_request(const Request *request, Error *error) {
  const JudgeRequest *judge = &request->judge;
  const LogRequest *log = &request->log;
  if (!log->log) {
    if (log->ptx || log->metadata) return fail(error, "--ptx and --metadata go with --dump-log");
    return judge->input || fail(error, "no input file, and no --dump-log");
  }
  if (judge->input || judge->passes.count || judge->uses_triton)
    return fail(error, "--dump-log has its own input and passes");
  if (!log->ptx != !log->metadata) return fail(error, "--ptx and --metadata go together");
  return !log->ptx || !judge->options.test || fail(error, "--test judges IR, not --ptx");
}

// --json alone means standard output, so it cannot take its value from the next word.
static void complete_json_flag(int argc, char **argv) {
  static char TO_STANDARD_OUTPUT[] = "--json=-";
  for (int i = 1; i < argc; i++) {
    const char *suffix = i + 1 < argc && argv[i + 1][0] != '-' ? strrchr(argv[i + 1], '.') : NULL;
    bool has_value =
        i + 1 < argc && (!strcmp(argv[i + 1], "-") || (suffix && !strcmp(suffix, ".json")));
    if (!strcmp(argv[i], "--json") && !has_value) argv[i] = TO_STANDARD_OUTPUT;
  }
}

static bool parse_request(Arena *arena, int argc, char **argv, Request *request, int *status) {
  CommandLine line = {
      arena, TOOL,
      "FILE [passes | --target T] [options]\n       tt-bisect --dump-log LOG [options]",
      "Finds the first pass that crashes, hangs, breaks the verifier, changes the answer or trips\n"
      "a sanitizer, and then the one rewrite in it. Exits with 1 if there is such a pass, with 0\n"
      "if there is none, and with 3 if some pass could not be judged.",
      .input_is_optional = true};
  const Flag flags[] = {
      {"--dump-log", "LOG", "Bisect Triton's passes, from its log under MLIR_ENABLE_DUMP=1",
       .string = &request->log.log},
      {"--ptx", "FILE", "With a log, also judge Triton's PTX", .string = &request->log.ptx},
      {"--metadata", "FILE", "The JSON that Triton caches beside that PTX",
       .string = &request->log.metadata},
      {"--test", "CMD", "Judge each module by a command that gets its path: 0 good, 125 skip",
       .string = &request->judge.options.test},
      {"--json", "[FILE.json]", "Write the finding as JSON (default: in place of the report)",
       .string = &request->json},
      {"--html", "FILE", "Write the finding as a page", .string = &request->html},
  };
  flags_add(&line, flags, COUNT_OF(flags));
  judge_add_flags(&line, &request->judge);
  complete_json_flag(argc, argv);
  if (!flags_parse(&line, argc, argv, &request->judge.input, status)) return false;
  Error error;
  if (judge_check_request(arena, &request->judge, &error) && check_log_request(request, &error))
    return true;
  *status = usage_error(TOOL, "%s", error.message);
  return false;
}

static bool is_standard_output(const char *path) { return path && !strcmp(path, "-"); }

static bool plan_documents(Request *request, Error *error) {
  Outputs *outputs = &request->outputs;
  judge_protect_inputs(&request->judge, outputs);
  outputs_protect(outputs, request->log.log);
  outputs_protect(outputs, request->log.ptx);
  outputs_protect(outputs, request->log.metadata);
  return outputs_plan(outputs, "--json", request->json, error) &&
         outputs_plan(outputs, "--html", request->html, error);
}

static void add_document(Outputs *outputs, const char *flag, const char *path, const char *text) {
  outputs_add(outputs, flag, path, text, strlen(text));
}

// A document on standard output has it to itself, and the report goes to standard error.
static int present(const Bisection *b, Request *request, const char *command) {
  if (b->has_failed) return report_failure(TOOL, &b->error);
  Outputs *outputs = &request->outputs;
  if (request->json) add_document(outputs, "--json", request->json, finding_json(b, command));
  if (request->html) add_document(outputs, "--html", request->html, finding_html(b, command));
  Error error;
  bool is_written = outputs_write(outputs, &error);
  if (!is_written) report_failure(TOOL, &error);
  fputs(full_report(b, command),
        is_standard_output(request->json) || is_standard_output(request->html) ? stderr : stdout);
  return is_written ? status_of(bisection_conclusion(b)) : STATUS_FAILED;
}

static int bisect_passes(Arena *arena, Request *request) {
  Compilation *input = judge_open_input(arena, &request->judge);
  if (!input) return STATUS_FAILED;
  Bisection *b = judge_bisect(arena, &request->judge, input);
  bool has_finding = !b->has_failed && bisection_find_rewrite(b) && b->culprit;
  int status = present(b, request,
                       has_finding ? finding_command(b, compilation_settings_flags(input)) : NULL);
  compilation_close(input);
  return status;
}

// Triton ships no tool that runs one of its passes, so this is the search itself.
static const char *log_command(Arena *arena, const Request *request) {
  const char *const given[][2] = {
      {"--dump-log", request->log.log},      {"--kernel", request->judge.options.kernel},
      {"--ptx", request->log.ptx},           {"--metadata", request->log.metadata},
      {"--device", request->judge.device},   {"--test", request->judge.options.test},
      {"--timeout", request->judge.timeout},
  };
  const char *command = TOOL;
  for (int i = 0; i < COUNT_OF(given); i++)
    if (given[i][1])
      command =
          arena_format(arena, "%s %s %s", command, given[i][0], shell_quote(arena, given[i][1]));
  return arena_format(arena, "%s%s%s", command,
                      compile_code_flags(arena, request->judge.options.compile),
                      request_flags(arena, &request->judge.options.inputs));
}

static int serve(Arena *arena, Request *request) {
  JudgeRequest *judge = &request->judge;
  Error error;
  if (!input_flags_read(arena, &judge->given, &judge->options.inputs, &error))
    return report_failure(TOOL, &error);
  if (!plan_documents(request, &error)) return usage_error(TOOL, "%s", error.message);
  if (!request->log.log) return bisect_passes(arena, request);
  Log log;
  if (!read_log_files(arena, &request->log, &log, &error)) return report_failure(TOOL, &error);
  return present(bisect_log(arena, &judge->options, &log), request, log_command(arena, request));
}

int tt_bisect_main(int argc, char **argv) {
  if (argc == 2 && !strcmp(argv[1], WORKER_FLAG)) return serve_trials() ? STATUS_OK : STATUS_FAILED;
  Arena arena = {0};
  Request request = {.outputs = {&arena}};
  int status = STATUS_OK;
  if (parse_request(&arena, argc, argv, &request, &status)) status = serve(&arena, &request);
  judge_finish(&request.judge);
  arena_free(&arena);
  return status;
}
