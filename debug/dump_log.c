// A log is a series of dumps, each a header and a module, among whatever else went to stderr. The
// module "Before" a pass is what the pass before that one left. Passes that run inside another (the
// inliner's) and the steps that the pipeliner prints belong to the pass around them.
#include "debug/dump_log.h"

#include "debug/diff.h"
#include "debug/trial.h"
#include "dialects/reader/reader.h"
#include "utils/platform.h"
#include "utils/text.h"

static const char HEADER[] = "// -----// ";
static const char LOWERING[] = "convert-triton-gpu-to-llvm";

typedef struct {
  const char *flag;
  bool is_after, has_failed, is_nested;
  const char *module; // Null if the log is cut off in it.
  const char *rest;   // The other lines up to the next header.
} Dump;
typedef VEC(Dump) Dumps;

// Reading

static const char *next_line(const char *line) {
  line += strcspn(line, "\n");
  return line + (*line == '\n');
}

static bool is_alias(const char *line) { return *line == '#' || *line == '!'; }

// A module's own lines are indented, but for the first and the last; aliases surround it.
static void split_body(Arena *arena, const char *body, Dump *dump) {
  Text module = {.arena = arena};
  Text rest = {.arena = arena};
  enum { BEFORE, INSIDE, AFTER, PAST } place = BEFORE;
  for (const char *line = body, *end; *line; line = end) {
    end = next_line(line);
    bool opens = starts_with(line, "module") || starts_with(line, "\"builtin.module\"");
    if (place == BEFORE && opens) place = INSIDE;
    if (place == AFTER && !is_alias(line) && *line != '\n') place = PAST;
    bool is_ir = place == INSIDE || (place != PAST && is_alias(line));
    text_append(is_ir ? &module : &rest, line, (size_t)(end - line));
    if (place == INSIDE && *line == '}') place = AFTER;
  }
  dump->module = place >= AFTER ? module.at : NULL;
  dump->rest = text_string(&rest);
}

// "IR Dump Before Name (flag) ('builtin.module' operation) //----- //"; newer versions of MLIR have
// "Name: flag{options}".
static bool read_header(Arena *arena, const char *header, Dump *dump) {
  static const char BEFORE[] = "IR Dump Before ", AFTER[] = "IR Dump After ";
  dump->is_after = starts_with(header, AFTER);
  if (!dump->is_after && !starts_with(header, BEFORE)) return false;
  const char *name = header + strlen(dump->is_after ? AFTER : BEFORE);
  const char *parenthesis = strstr(name, " (");
  const char *colon = strstr(name, ": ");
  const char *flag = name;
  if (parenthesis && parenthesis[2] != '\'') flag = parenthesis + 2;
  if (colon && (!parenthesis || colon < parenthesis)) flag = colon + 2;
  dump->flag = arena_string(arena, flag, strcspn(flag, " ){"));
  dump->has_failed = strstr(name, " Failed") != NULL;
  dump->is_nested = strstr(name, "' operation") && !strstr(name, "'builtin.module' operation");
  return true;
}

static Dumps read_dumps(Arena *arena, const char *log) {
  Dumps dumps = {0};
  bool is_inlining = false;
  for (const char *header = strstr(log, HEADER), *next; header; header = next) {
    const char *body = next_line(header);
    next = strstr(body, HEADER);
    header += strlen(HEADER);
    Dump dump = {0};
    if (!read_header(arena, arena_string(arena, header, (size_t)(body - header)), &dump)) continue;
    if (dump.is_nested && is_inlining && !dump.has_failed) continue;
    is_inlining = !dump.is_after && strstr(dump.flag, "inline");
    split_body(arena, next ? arena_string(arena, body, (size_t)(next - body)) : body, &dump);
    PUSH(arena, dumps, dump);
  }
  return dumps;
}

static bool is_lowered(const char *module) {
  return strstr(module, "llvm.func") && !strstr(module, "tt.func");
}

static Stage stage_of(const char *module) {
  return is_lowered(module)               ? STAGE_LLVM
         : strstr(module, ".num-warps\"") ? STAGE_TTGIR
                                          : STAGE_TTIR;
}

// Empty if the module does not show it plainly.
static const char *kernel_of(Arena *arena, const char *module) {
  static const char PUBLIC[] = "tt.func public @";
  const char *name = module ? strstr(module, PUBLIC) : NULL;
  if (!name) return "";
  return arena_string(arena, name + strlen(PUBLIC), strcspn(name + strlen(PUBLIC), "("));
}

// Snapshots

// A compilation only moves forward, so one that goes back, or changes kernel, is the next one.
static int compilation_length(Arena *arena, const Dump *dumps, int count) {
  const char *kernel = kernel_of(arena, dumps->module);
  Stage stage = STAGE_TTIR;
  for (int i = 0; i < count; i++) {
    if (dumps[i].has_failed) return i + 1;
    if (!dumps[i].module) continue;
    const char *own = kernel_of(arena, dumps[i].module);
    if (stage_of(dumps[i].module) < stage || (*own && *kernel && strcmp(own, kernel) != 0))
      return i;
    stage = stage_of(dumps[i].module);
  }
  return count;
}

static void set_module(Bisection *b, Snapshot *snapshot, const char *module) {
  snapshot->text = module;
  snapshot->shown = module ? without_locations(b->arena, module) : NULL;
  snapshot->stage = module ? stage_of(module) : STAGE_TTIR;
}

// The errors come before the dump of the failed pass, or just after it.
static void record_failure(Snapshot *snapshot, const Dump *dump, const Dump *previous) {
  const char *output = previous && strstr(previous->rest, "error") ? previous->rest : dump->rest;
  output += strspn(output, "\n");
  judgement_set(snapshot->judgement, VERDICT_ERROR, "the log says that the pass failed");
  const char *reproducer = strstr(output, "\nmodule");
  int length = (int)(reproducer ? (size_t)(reproducer + 1 - output) : strlen(output));
  snprintf(snapshot->judgement->output, OUTPUT_BYTES, "%.*s", length, output);
}

static void add_snapshots(Bisection *b, const Dump *dumps, int count) {
  Snapshot *open = bisection_add(b, (PassEntry){""}); // Its module is yet to come.
  for (const Dump *dump = dumps; dump < dumps + count; dump++) {
    if (!dump->is_after) {
      if (open) set_module(b, open, dump->module);
      open = bisection_add(b, (PassEntry){dump->flag});
      continue;
    }
    // In a log of "After" dumps alone, the first must stand for the input.
    if (!open || (dump->has_failed && strcmp(open->pass.flag, dump->flag) != 0))
      open = bisection_add(b, (PassEntry){dump->flag});
    if (dump->has_failed) record_failure(open, dump, dump > dumps ? dump - 1 : NULL);
    else set_module(b, open, dump->module);
    open = NULL;
  }
}

// Judging

static void judge_snapshot(Bisection *b, Snapshot *snapshot, const Snapshot *previous) {
  Judgement *judgement = snapshot->judgement;
  if (verdict_is_bad(judgement->verdict)) return;
  bool is_same =
      previous && previous->shown && snapshot->shown && !strcmp(previous->shown, snapshot->shown);
  if (!snapshot->text) judgement_set(judgement, VERDICT_SKIPPED, "the log ends before its result");
  else if (is_same && previous->judgement->verdict == VERDICT_SKIPPED)
    snapshot->judgement = previous->judgement;
  else if (is_same) judgement->verdict = VERDICT_UNCHANGED;
  else if (b->options->test) snapshot->judgement = trial_by_test(b, snapshot);
  else if (snapshot->stage == STAGE_LLVM)
    judgement_set(judgement, VERDICT_SKIPPED, "Triton's LLVM dialect is not run");
  else if (b->answer) snapshot->judgement = trial_on_device(b, snapshot, DEVICE_REF);
  else {
    snapshot->judgement = trial_of_reading(b, snapshot);
    if (snapshot->judgement->verdict == VERDICT_SKIPPED) return;
    settle_answer(b, snapshot);
    if (previous || b->answer->fault.kind != FAULT_NONE)
      judgement_set(snapshot->judgement, VERDICT_SKIPPED, "there is no answer to compare with");
  }
}

static void judge_snapshots(Bisection *b) {
  for (int i = 0; i < b->snapshots.count && !b->culprit && !b->has_failed; i++) {
    Snapshot *snapshot = &b->snapshots.at[i];
    judge_snapshot(b, snapshot, i ? snapshot - 1 : NULL);
    if (!verdict_is_bad(snapshot->judgement->verdict)) continue;
    b->culprit = i;
    if (i == 0)
      b->has_failed = !fail(&b->error, "--test must exit with 0 on the log's first module");
  }
  const Snapshot *last = &LAST(b->snapshots);
  if (!b->culprit && !last->text && last != b->snapshots.at && last[-1].stage != STAGE_LLVM)
    PUSH(b->arena, b->notes,
         arena_format(b->arena, "the log ends in %s: if Triton crashed, that is where",
                      last->pass.flag));
}

// The first pass that leaves LLVM answers for all that follows it.
static int lowering_index(Bisection *b) {
  for (int i = 1; i < b->snapshots.count; i++) {
    const Snapshot *snapshot = &b->snapshots.at[i];
    if (snapshot->stage == STAGE_LLVM || !strcmp(snapshot->pass.flag, LOWERING)) return i;
  }
  bisection_add(b, (PassEntry){LOWERING});
  return b->snapshots.count - 1;
}

static void record_ptx(Bisection *b, Judgement *judgement) {
  int lowering = lowering_index(b);
  b->snapshots.at[lowering].judgement = judgement;
  b->snapshots.at[lowering].stage = STAGE_LLVM;
  if (judgement->verdict == VERDICT_GOOD)
    PUSH(b->arena, b->notes, "the PTX is good, which speaks for the LLVM passes that were skipped");
  if (!verdict_is_bad(judgement->verdict)) return;
  b->culprit = lowering;
  PUSH(b->arena, b->notes,
       "only the PTX is wrong, so the fault is in the lowering: this pass, the analyses and "
       "barriers that it relies on, or LLVM");
}

typedef struct {
  Dumps dumps;
  FileData ptx, metadata;
  const char *kernel; // Null for any.
} Files;

static bool read_files(Arena *arena, const LogRequest *request, Files *files, Error *error) {
  FileData log;
  if (!read_file(arena, request->log, &log, error)) return false;
  files->dumps = read_dumps(arena, decode_text(arena, log.at, log.size).at);
  files->kernel = request->kernel;
  if (files->dumps.count == 0)
    return fail(error,
                "%s has no IR dump; save stderr of a run with MLIR_ENABLE_DUMP=1 and "
                "TRITON_ALWAYS_COMPILE=1",
                request->log);
  if (!request->ptx) return true;
  KernelMetadata metadata;
  PtxHeader header;
  int scratch = 0;
  if (!read_file(arena, request->ptx, &files->ptx, error) ||
      !read_file(arena, request->metadata, &files->metadata, error) ||
      !parse_metadata(arena, request->metadata, files->metadata.at, &metadata, &scratch, error))
    return false;
  if (!read_ptx_header(arena, files->ptx.at, &metadata, scratch, &header, error))
    return fail(error, "%s: %s", request->ptx, error->message);
  if (!files->kernel) files->kernel = header.signature.kernel;
  return true;
}

typedef VEC(Dumps) Compilations;

static bool choose_compilations(Bisection *b, const Files *files, Compilations *chosen) {
  Strings kernels = {0};
  Text names = {.arena = b->arena};
  for (int first = 0, count; first < files->dumps.count; first += count) {
    Dump *dumps = files->dumps.at + first;
    count = compilation_length(b->arena, dumps, files->dumps.count - first);
    const char *kernel = kernel_of(b->arena, dumps->module);
    if (!files->kernel || !*kernel || !strcmp(kernel, files->kernel))
      PUSH(b->arena, *chosen, (Dumps){dumps, count});
    if (strings_contain(kernels, kernel)) continue;
    text_format(&names, "%s%s", kernels.count ? ", " : "", kernel);
    PUSH(b->arena, kernels, kernel);
  }
  if (chosen->count == 0)
    return fail(&b->error, "%s has no kernel '%s', only %s", b->name, files->kernel, names.at);
  if (!files->kernel && kernels.count > 1 && gives_arguments(&b->options->inputs))
    return fail(&b->error, "%s has several kernels (%s); say with --kernel which one is launched",
                b->name, names.at);
  return true;
}

static void judge_compilation(Bisection *b, Dumps dumps) {
  do {
    b->snapshots.count = 0;
    add_snapshots(b, dumps.at, dumps.count);
    judge_snapshots(b);
  } while (bisection_vary_inputs(b));
}

Bisection *bisect_dump_log(Arena *arena, const JudgeOptions *options, const LogRequest *request) {
  Bisection *b = bisection_create_foreign(arena, options, request->log);
  Files files = {0};
  Compilations chosen = {0};
  b->has_failed = !read_files(arena, request, &files, &b->error) ||
                  !choose_compilations(b, &files, &chosen) ||
                  (options->device == DEVICE_CUDA && !check_gpu(b));
  Device device = options->device == DEVICE_CUDA ? DEVICE_CUDA : DEVICE_SIM;
  Judgement *of_ptx = NULL;
  int number = 0;
  for (; number < chosen.count && !b->culprit && !b->has_failed; number++) {
    bisection_free(b);
    b = bisection_create_foreign(arena, options, request->log);
    judge_compilation(b, chosen.at[number]);
    // An autotuner compiles a kernel many times over, and the PTX may be that of any.
    if (request->ptx && b->answer && !b->culprit && (!of_ptx || of_ptx->verdict != VERDICT_GOOD))
      of_ptx = trial_of_ptx(b, request->ptx, files.ptx.at, files.metadata.at, device);
  }
  if (b->has_failed) return b;
  if (of_ptx && !b->culprit) record_ptx(b, of_ptx);
  if (chosen.count > 1)
    PUSH(arena, b->notes,
         arena_format(arena, "this is compilation %d of %d, of %s; none before it is bad", number,
                      chosen.count, kernel_of(arena, b->snapshots.at[0].text)));
  return b;
}
