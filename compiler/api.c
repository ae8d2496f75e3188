// The public API of include/tt-opt/compile.h: one compilation from start to end.
#include "compiler/api.h"

#include "compiler/bridge.h"
#include "compiler/compile.h"
#include "dialects/register.h"
#include "ir/attrs.h"
#include "utils/bits.h"

#include <fenv.h>

// Analyses recurse along chains of values, and the longest that a module can hold needs more than
// the caller's stack may have. Only the pages that are reached cost memory.
enum { STACK_BYTES = 120 << 20 };

struct TtResult {
  Arena arena; // Holds the result too.
  bool succeeded;
  Artifacts artifacts;
};

typedef struct Job {
  const TtRequest *request;
  TtResult *result;
} Job;

static bool read_flags(Arena *arena, const char *const *words, CompileOptions *options,
                       Error *error) {
  CommandLine line = {arena};
  compile_add_flags(&line, options);
  int count = 0;
  while (words && words[count]) count++;
  for (int i = 0; i < count; i++)
    if (!flags_read_one(&line, count, (char **)words, &i, error)) return false;
  return compile_check_options(options, error);
}

static Compilation *refuse(Arena *arena, const TtRequest *request, const char *name, TtKind kind,
                           const char *message) {
  TtDiagnostic refusal = {TT_ERROR, kind, message,
                          arena_format(arena, "%s: error: %s\n", name, message)};
  if (request->on_diagnostic) request->on_diagnostic(&refusal, request->data);
  return NULL;
}

static Compilation *open_request(Arena *arena, const TtRequest *request, Context context) {
  const char *name = request->name ? request->name : "<input>";
  CompileOptions options = {
      .context = context, .on_diagnostic = request->on_diagnostic, .handler_data = request->data};
  Error error;
  if (!read_flags(arena, request->flags, &options, &error))
    return refuse(arena, request, name, TT_KIND_USAGE, error.message);
  if (request->wanted >> ARTIFACT_COUNT)
    return refuse(arena, request, name, TT_KIND_USAGE, "the request wants an unknown artefact");
  if (!request->module)
    return compilation_open_bytes(name, request->source, request->size, &options);
  if (!exists(*request->module) || !mlirOperationVerify(*request->module))
    return refuse(arena, request, name, TT_KIND_INVALID, "the module is null, or is not valid");
  // A copy in a context of our own leaves the caller's untouched.
  Text bytecode = {.arena = arena};
  mlirOperationWriteBytecode(*request->module, append_to_text, &bytecode);
  return compilation_open_bytes(name, bytecode.at, bytecode.length, &options);
}

TtResult *compile_in_context(const TtRequest *request, Context context) {
  Arena arena = {0}, scratch = {0};
  TtResult *result = NEW(&arena, TtResult, 1);
  result->arena = arena;
  Compilation *compilation = open_request(&scratch, request, context);
  result->succeeded =
      compilation && compilation_make(compilation, request->wanted, &result->artifacts);
  for (FileData *made = result->artifacts.at; made < result->artifacts.at + ARTIFACT_COUNT; made++)
    if (made->at) made->at = arena_string(&result->arena, made->at, made->size);
  compilation_close(compilation);
  arena_free(&scratch);
  return result;
}

static void run_job(void *data) {
  Job *job = data;
  // Constants are folded on this thread, which inherits the caller's rounding.
  fesetenv(FE_DFL_ENV);
  job->result = compile_in_context(job->request, (Context){0});
}

TtResult *tt_compile(const TtRequest *request) {
  Job job = {request};
  run_with_stack(STACK_BYTES, run_job, &job);
  return job.result;
}

bool tt_succeeded(const TtResult *result) { return result->succeeded; }

const char *tt_artifact(const TtResult *result, TtArtifact artifact, size_t *size) {
  bool is_known = is_power_of_two(artifact) && artifact_index(artifact) < ARTIFACT_COUNT;
  FileData made = is_known ? result->artifacts.at[artifact_index(artifact)] : (FileData){0};
  if (size) *size = made.size;
  return made.at;
}

void tt_free_result(TtResult *result) {
  if (!result) return;
  Arena arena = result->arena;
  arena_free(&arena);
}

void tt_load_dialects(const MlirContext *context) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  register_dialects(registry);
  mlirContextAppendDialectRegistry(*context, registry);
  mlirContextLoadAllAvailableDialects(*context);
  mlirDialectRegistryDestroy(registry);
}
