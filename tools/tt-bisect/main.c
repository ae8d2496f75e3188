// tt-bisect: names the first pass that goes wrong, among ours or in a log of Triton's.
#include "debug/dump_log.h"
#include "debug/finding.h"
#include "debug/report.h"
#include "tools/common/judge_flags.h"
#include "tools/tools.h"
#include "utils/platform.h"

static const char TOOL[] = "tt-bisect";

typedef struct {
  JudgeRequest judge;
  LogRequest log;
  const char *json, *html;
} Request;

static bool check_log_request(const Request *request, Error *error) {
  const JudgeRequest *judge = &request->judge;
  const LogRequest *log = &request->log;
  if (!log->log) {
    if (log->ptx || log->metadata || log->kernel)
      return fail(error, "--ptx, --metadata and --kernel go with --dump-log");
    return judge->input || fail(error, "no input file, and no --dump-log");
  }
  if (judge->input || judge->passes.count)
    return fail(error, "--dump-log has its own input and passes");
  if (!log->ptx != !log->metadata) return fail(error, "--ptx and --metadata go together");
  if (log->ptx && judge->options.test) return fail(error, "--test judges IR, not --ptx");
  return log->ptx || judge->options.device == DEVICE_REF ||
         fail(error, "a log's IR is run in ref; --device is for its --ptx");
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
      "a sanitizer, and then the one rewrite in it. Exits with 1 if there is such a pass.",
      .input_is_optional = true};
  const Flag flags[] = {
      {"--dump-log", "LOG", "Bisect Triton's passes, from its log under MLIR_ENABLE_DUMP=1",
       .string = &request->log.log},
      {"--ptx", "FILE", "With a log, also judge Triton's PTX", .string = &request->log.ptx},
      {"--metadata", "FILE", "The JSON that Triton caches beside that PTX",
       .string = &request->log.metadata},
      {"--kernel", "NAME", "Which kernel of the log (default: all)",
       .string = &request->log.kernel},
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

// A document on standard output has it to itself, and the report goes to standard error.
static int present(const Bisection *b, const Request *request, const char *command) {
  if (b->has_failed) return report_failure(TOOL, &b->error);
  Error error;
  bool is_written =
      (!request->json || write_text(request->json, finding_json(b, command), &error)) &&
      (!request->html || write_text(request->html, finding_html(b, command), &error));
  if (!is_written) report_failure(TOOL, &error);
  FILE *stream =
      is_standard_output(request->json) || is_standard_output(request->html) ? stderr : stdout;
  print_verdicts(b, stream);
  fputc('\n', stream);
  if (b->culprit) {
    print_failure(b, stream);
    fprintf(stream, "\nTo reproduce:\n  %s\n\n", command);
  }
  print_caveats(b, stream);
  fprintf(stream, "%s\n", conclusion_text(b));
  return b->culprit || !is_written ? STATUS_FAILED : STATUS_OK;
}

static const char *pass_command(const Bisection *b, Compilation *compilation, const char *input) {
  if (!b->culprit) return NULL;
  PassList passes = bisection_passes(b, b->culprit);
  const Judgement *failure = b->snapshots.at[b->culprit].judgement;
  if (b->narrowing.rewrite.number) {
    LAST(passes).is_limited = true;
    LAST(passes).rewrite_limit = b->narrowing.rewrite.number;
    failure = b->narrowing.after.judgement;
  }
  return reproducer_command(b->arena, b->options, shell_word(b->arena, input),
                            compilation_settings_flags(compilation), passes, failure);
}

static int bisect_passes(Arena *arena, Request *request) {
  JudgeRequest *judge = &request->judge;
  Compilation *compilation = judge_open_input(arena, judge);
  if (!compilation) return STATUS_FAILED;
  Bisection *b = bisection_create(arena, &judge->options, judge->input,
                                  compilation_module(compilation), judge->passes);
  if (bisection_find_pass(b)) bisection_find_rewrite(b);
  int status =
      present(b, request, b->has_failed ? NULL : pass_command(b, compilation, judge->input));
  bisection_free(b);
  compilation_close(compilation);
  return status;
}

// Triton ships no tool that runs one of its passes, so this is the search itself.
static const char *log_command(Arena *arena, const Request *request) {
  const char *const given[][2] = {
      {"--dump-log", request->log.log},    {"--kernel", request->log.kernel},
      {"--ptx", request->log.ptx},         {"--metadata", request->log.metadata},
      {"--device", request->judge.device}, {"--test", request->judge.options.test},
  };
  const char *command = TOOL;
  for (int i = 0; i < COUNT_OF(given); i++)
    if (given[i][1])
      command =
          arena_format(arena, "%s %s %s", command, given[i][0], shell_word(arena, given[i][1]));
  return arena_format(arena, "%s%s", command,
                      input_flags_text(arena, &request->judge.options.inputs));
}

static int serve(Arena *arena, Request *request) {
  JudgeRequest *judge = &request->judge;
  Error error;
  if (!input_flags_read(arena, &judge->given, &judge->options.inputs, &error))
    return report_failure(TOOL, &error);
  if (!request->log.log) return bisect_passes(arena, request);
  Bisection *b = bisect_dump_log(arena, &judge->options, &request->log);
  int status = present(b, request, log_command(arena, request));
  bisection_free(b);
  return status;
}

int tt_bisect_main(int argc, char **argv) {
  Arena arena = {0};
  Request request = {0};
  int status = STATUS_OK;
  if (parse_request(&arena, argc, argv, &request, &status)) status = serve(&arena, &request);
  arena_free(&arena);
  return status;
}
