// The other side is python/tt_opt/_triton_process.py. A request is two strings, the settings as
// JSON and the module; a reply is two more, the TTGIR or PTX and the metadata, both empty after a
// failure. A string is its length in 8 bytes, and then its bytes. The log is standard error.
#include "debug/triton/compiler.h"

#include "debug/input_sets.h"
#include "debug/trial.h"
#include "debug/triton/log.h"
#include "utils/platform.h"

struct TritonProcess {
  const char *python;
  const char *directory; // For the module, as Triton reads only files. Null until it is needed.
  Arena life;            // Of one process.
  Child *child;
};

TritonProcess *triton_process_create(Arena *arena, const char *python) {
  return arena_copy(arena, &(TritonProcess){python}, 1, sizeof(TritonProcess));
}

static const char *module_path(TritonProcess *triton) {
  return path_join(&triton->life, triton->directory, "module.ttir");
}

static bool start(TritonProcess *triton, Error *error) {
  if (triton->child) return true;
  triton->directory = make_temporary_directory(&triton->life, error);
  if (!triton->directory) return false;
  const char *const argv[] = {triton->python, "-m", "tt_opt._triton_process", module_path(triton),
                              NULL};
  triton->child = child_start(&triton->life, argv[0], argv, error);
  return triton->child != NULL;
}

static void forget(TritonProcess *triton) {
  if (triton->directory) {
    remove_path(module_path(triton));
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
  double deadline = deadline_after(run_timeout(b->options));
  send_string(triton->child, settings_json(b, compile));
  send_string(triton->child, compile->source);
  const char *made = receive_string(triton->child, b->arena, deadline);
  compile->metadata = made ? receive_string(triton->child, b->arena, deadline) : NULL;
  compile->made = compile->metadata && *made ? made : NULL;
  FileData printed = child_take_errors(triton->child, b->arena);
  compile->log = (Text){.arena = b->arena};
  text_append(&compile->log, printed.at, printed.size);
  if (compile->metadata) return true;
  child_finish(triton->child, deadline, &compile->end);
  text_append(&compile->log, compile->end.err.at, compile->end.err.size);
  forget(triton);
  return true;
}

static Ptx ptx_of(const Compile *compile) {
  bool has_ptx = compile->made && compile->last_stage == STAGE_LLVM;
  return has_ptx ? (Ptx){"<Triton's PTX>", compile->made, compile->metadata} : (Ptx){0};
}

// Judging

// Printing a log takes Triton longer than compiling, and most modules are good.
static void judge_result(Bisection *b, const Compile *compile) {
  bisection_add(b, (PassEntry){""})->text = compile->source;
  Snapshot *result = bisection_add(b, (PassEntry){"all of Triton's passes"});
  result->text = compile->made;
  result->strictness = (Strictness){.has_fences = true};
  do {
    result->judgement = ptx_of(compile).text
                            ? trial_of_ptx(b, ptx_of(compile), ptx_device(b->options))
                            : trial_on_device(b, result, DEVICE_REF);
    b->culprit = verdict_is_bad(result->judgement->verdict);
  } while (bisection_vary_inputs(b));
}

// The log cannot say how a process ended.
static void describe_end(Bisection *b, const Compile *compile) {
  Judgement *judgement = b->snapshots.at[b->culprit].judgement;
  if (compile->metadata || judgement->verdict != VERDICT_CRASH) return;
  judgement->status = compile->end.status;
  if (compile->end.timed_out) judgement_set(judgement, VERDICT_HANG, "Triton does not end");
  else
    judgement_set(judgement, VERDICT_CRASH, "Triton ended with %s",
                  process_status_text(b->arena, compile->end.status));
}

static Bisection *judge_log(Bisection *b, Compile *compile) {
  if (!strstr(text_string(&compile->log), "IR Dump")) {
    b->has_failed = !fail(&b->error, "Triton did not start to compile %s:\n%s", b->name,
                          text_string(&compile->log));
    return b;
  }
  if (compile->made && !ptx_of(compile).text)
    text_format(&compile->log, "// -----// IR Dump After (the last) //----- //\n%s", compile->made);
  Log log = {b->name, compile->log.at, .ptx = ptx_of(compile), .ends_in_failure = !compile->made};
  b = bisect_log(b->arena, b->options, &log);
  if (b->culprit) describe_end(b, compile);
  return b;
}

Bisection *bisect_triton(Arena *arena, const JudgeOptions *options, const char *name,
                         const char *text, Stage last_stage) {
  Bisection *b = bisection_create_foreign(arena, options, name);
  Compile compile = {text, last_stage};
  if (!check_gpu(b) || !run_triton(b, &compile)) return b;
  if (compile.made) judge_result(b, &compile);
  if (b->has_failed || (compile.made && !b->culprit)) return b;
  compile = (Compile){text, last_stage, .wants_log = true};
  return run_triton(b, &compile) ? judge_log(b, &compile) : b;
}
