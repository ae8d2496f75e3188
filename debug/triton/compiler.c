// The other side is python/tt_opt/_triton_process.py. A request is two strings, the settings as
// JSON and the module; a reply is two more, the TTGIR or PTX and the metadata, both empty after a
// failure. A string is its length in 8 bytes, and then its bytes. The log goes to a file:
// Triton writes it a word at a time, and through a pipe each word would wake us.
#include "debug/triton/compiler.h"

#include "debug/input_sets.h"
#include "debug/trial.h"
#include "debug/triton/log.h"
#include "utils/platform.h"

static const char MODULE_FILE[] = "module.ttir", LOG_FILE[] = "log";

struct TritonProcess {
  const char *python;
  const char *directory; // For the log, and the module, as Triton reads only files.
  Arena life;            // Of one process.
  Child *child;
};

TritonProcess *triton_process_create(Arena *arena, const char *python) {
  return arena_copy(arena, &(TritonProcess){python}, 1, sizeof(TritonProcess));
}

const char *triton_process_flags(Arena *arena, const JudgeOptions *options) {
  Text flags = {.arena = arena};
  const char *python = options->triton->python;
  if (python) text_format(&flags, " --python=%s", shell_quote(arena, python));
  if (options->device == DEVICE_CUDA) text_format(&flags, " --device=cuda");
  return text_string(&flags);
}

static const char *own_file(TritonProcess *triton, const char *name) {
  return path_join(&triton->life, triton->directory, name);
}

static bool start(TritonProcess *triton, Error *error) {
  if (triton->child) return true;
  triton->directory = make_temporary_directory(&triton->life, error);
  if (!triton->directory) return false;
  const char *const argv[] = {triton->python ? triton->python : "python3",
                              "-m",
                              "tt_opt._triton_process",
                              own_file(triton, MODULE_FILE),
                              own_file(triton, LOG_FILE),
                              NULL};
  triton->child = child_start(&triton->life, argv[0], argv, error);
  return triton->child != NULL;
}

static void forget(TritonProcess *triton) {
  if (triton->directory) {
    remove_path(own_file(triton, MODULE_FILE));
    remove_path(own_file(triton, LOG_FILE));
    remove_path(triton->directory);
  }
  arena_free(&triton->life);
  *triton = (TritonProcess){triton->python};
}

void triton_process_stop(TritonProcess *triton) {
  if (!triton) return;
  if (triton->child) child_finish(triton->child, monotonic_seconds(), &(ProcessResult){0});
  forget(triton);
}

static void send_string(Child *child, const char *string) {
  uint64_t size = strlen(string);
  child_send(child, &size, sizeof size);
  child_send(child, string, size);
}

// Null if the process ends, or the time does.
static const char *receive_string(Child *child, Arena *arena, double deadline) {
  uint64_t size = 0;
  if (!child_receive(child, &size, sizeof size, deadline) || size > MAX_FILE_BYTES) return NULL;
  char *string = NEW(arena, char, size + 1);
  return child_receive(child, string, size, deadline) ? string : NULL;
}

// One compilation

typedef struct {
  const char *source;
  Stage last_stage;
  bool wants_log;
  const char *made, *metadata; // Null after a failure.
  Text log;
  ProcessResult end; // Of a process that did not reply.
} Compile;

static const char *settings_json(const Bisection *b, const Compile *compile) {
  const CompileOptions *options = &b->options->compile;
  const PassSettings *settings = &options->settings;
  const Target *target =
      settings->target ? target_parse(settings->target, &(Error){0}) : target_default();
  return arena_format(b->arena,
                      "{\"capability\": %d, \"num_warps\": %d, \"num_stages\": %d, \"num_ctas\": "
                      "%d, \"maxnreg\": %d, \"no_fma\": %d, \"last\": \"%s\", \"log\": %d}",
                      target->capability, settings->num_warps, settings->num_stages,
                      settings->num_ctas, options->backend.max_registers, options->backend.no_fma,
                      compile->last_stage == STAGE_LLVM ? "ptx" : "ttgir", compile->wants_log);
}

static bool run_triton(Bisection *b, Compile *compile) {
  TritonProcess *triton = b->options->triton;
  b->has_failed = !start(triton, &b->error);
  if (b->has_failed) return false;
  double deadline = deadline_after(compile->wants_log ? run_timeout(b->options) : test_timeout(b));
  send_string(triton->child, settings_json(b, compile));
  send_string(triton->child, compile->source);
  const char *made = receive_string(triton->child, b->arena, deadline);
  compile->metadata = made ? receive_string(triton->child, b->arena, deadline) : NULL;
  compile->made = compile->metadata && *made ? made : NULL;
  if (!compile->metadata) child_finish(triton->child, deadline, &compile->end);
  FileData log = {0};
  if (!read_file(b->arena, own_file(triton, LOG_FILE), &log, &(Error){0})) log = compile->end.err;
  compile->log = (Text){.arena = b->arena};
  text_format(&compile->log, "%s", log.at ? log.at : "");
  if (!compile->metadata) forget(triton);
  return true;
}

static Ptx ptx_of(const Compile *compile) {
  bool has_ptx = compile->made && compile->last_stage == STAGE_LLVM;
  return has_ptx ? (Ptx){"<Triton's PTX>", compile->made, compile->metadata} : (Ptx){0};
}

// Judging

static void judge_result(Bisection *b, const Compile *compile) {
  Snapshot *result = &LAST(b->snapshots);
  result->text = compile->made;
  result->strictness = (Strictness){.has_fences = true, .fence_rule = FENCES_BEFORE_READS};
  do {
    result->judgement = ptx_of(compile).text ? trial_of_ptx(b, ptx_of(compile),
                                                            ptx_device(b->options), (Strictness){0})
                                             : trial_on_device(b, result, DEVICE_REF);
    b->culprit = verdict_is_bad(result->judgement->verdict);
  } while (bisection_vary_inputs(b));
}

// A log cannot say how a process ended.
static void describe_end(Bisection *b, const Compile *compile) {
  Judgement *judgement = b->snapshots.at[b->culprit].judgement;
  if (compile->metadata || judgement->verdict != VERDICT_CRASH) return;
  judgement->status = compile->end.status;
  if (compile->end.timed_out) judgement_set(judgement, VERDICT_HANG, "Triton does not end");
  else
    judgement_set(judgement, VERDICT_CRASH, "Triton ended with %s",
                  process_status_text(b->arena, compile->end.status));
}

// Keeps what Triton says, without the module that it prints in between.
static void judge_failure(Bisection *b, const Compile *compile) {
  Text said = {.arena = b->arena};
  for (const char *line = compile->log.at; *line; line += *line == '\n') {
    int length = (int)strcspn(line, "\n");
    if (!strchr(" #{}", *line)) text_format(&said, "%.*s\n", length, line);
    line += length;
  }
  b->culprit = 1;
  Judgement *judgement = LAST(b->snapshots).judgement;
  judgement_set(judgement, VERDICT_CRASH, "Triton failed");
  snprintf(judgement->output, OUTPUT_BYTES, "%s", text_string(&said));
  describe_end(b, compile);
}

Bisection *judge_triton(Arena *arena, const JudgeOptions *options, const char *name,
                        const char *text, Stage last_stage) {
  Bisection *b = bisection_create_foreign(arena, options, name);
  bisection_add(b, (PassEntry){""})->text = text;
  bisection_add(b, (PassEntry){"all of Triton's passes"});
  Compile compile = {text, last_stage};
  if (!check_gpu(b) || !run_triton(b, &compile)) return b;
  if (compile.made) judge_result(b, &compile);
  else judge_failure(b, &compile);
  return b;
}

static Bisection *judge_log(Bisection *b, Compile *compile) {
  if (!strstr(compile->log.at, "IR Dump")) {
    b->has_failed =
        !fail(&b->error, "Triton did not start to compile %s:\n%s", b->name, compile->log.at);
    return b;
  }
  if (compile->made && !ptx_of(compile).text)
    text_format(&compile->log, "// -----// IR Dump After (the last) //----- //\n%s", compile->made);
  Log log = {b->name, compile->log.at, .ptx = ptx_of(compile), .ends_in_failure = !compile->made};
  b = bisect_log(b->arena, b->options, &log);
  if (b->culprit) describe_end(b, compile);
  return b;
}

// Only the log can tell a barrier or a wait that Triton has lost from one that was never there.
static bool may_lack_barrier(Bisection *b, const char *text) {
  const char *ptx = b->last_good_ptx.text;
  Strictness ordered = {.keeps_order = strstr(text, ".barrier"),
                        .awaits_copies = ptx && strstr(ptx, "bulk_group")};
  return ptx && (ordered.keeps_order || ordered.awaits_copies) &&
         verdict_is_bad(
             trial_of_ptx(b, b->last_good_ptx, ptx_device(b->options), ordered)->verdict);
}

Bisection *bisect_triton(Arena *arena, const JudgeOptions *options, const char *name,
                         const char *text, Stage last_stage) {
  Bisection *b = judge_triton(arena, options, name, text, last_stage);
  Compile compile = {text, last_stage, .wants_log = true};
  bool is_suspect = !b->has_failed && (b->culprit || may_lack_barrier(b, text));
  return is_suspect && run_triton(b, &compile) ? judge_log(b, &compile) : b;
}
